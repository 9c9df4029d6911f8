"""Helpers that several files of tests share."""

import json
from contextlib import contextmanager

import numpy as np
from typer.testing import CliRunner

from composcope.cli import commands
from composcope.study.marked import Span, marked
from tests.loopback import Quiet, listening


def run(*arguments):
    result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


KEY = "sk-made-up-Zq81xW5vT3"


class Handler(Quiet):
    """Plays the server's script first. Then a text's vector is its length and its first letter, in reverse order."""

    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.requests.append(texts)
        self.server.keys.add(self.headers["Authorization"])
        data = [{"index": i, "embedding": [float(len(text)), float(ord(text[0]))]} for i, text in enumerate(texts)]
        scripted = self.server.script.pop(0) if self.server.script else None
        status, content = scripted or self.server.refusal(texts) or (200, {"data": data[::-1]})
        self.server.paid += texts if status == 200 else []
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", "0.01")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())


@contextmanager
def serving(monkeypatch, certificate=None):
    with listening(Handler, certificate) as server:
        server.requests, server.paid, server.script, server.keys = [], [], [], set()
        server.refusal = lambda texts: None
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def contexts(words):
    starts = np.cumsum([0, *(len(word) + 1 for word in words)])
    return [marked(" ".join(words), [Span(at, at + len(word))]) for at, word in zip(starts, words, strict=False)]
