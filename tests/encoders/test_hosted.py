import json
import logging
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from composcope.encoders import cache, hosted
from composcope.encoders.encode import encode
from composcope.errors import InputError

KEY = "sk-made-up-Zq81xW5vT3"
MODEL = "openai:small"


class Handler(BaseHTTPRequestHandler):
    """Plays the server's script first. Then a text's vector is its length and its first letter, in reverse order."""

    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.requests.append(texts)
        self.server.keys.add(self.headers["Authorization"])
        data = [{"index": i, "embedding": [float(len(text)), float(ord(text[0]))]} for i, text in enumerate(texts)]
        scripted = self.server.script.pop(0) if self.server.script else None
        status, content = scripted or (200, {"data": data[::-1]})
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", "0.01")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.script, server.keys = [], [], set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def failure(status, message="Slow down", kind="rate_limit"):
    return status, {"error": {"message": message, "type": kind}}


def test_results_are_placed_by_index_after_rate_limits(service, caplog):
    caplog.set_level(logging.DEBUG)
    service.script = [failure(429), failure(429), failure(503)]
    assert encode(MODEL, ["bb", "a", "ccc", "a"]).vectors.tolist() == [[2, 98], [1, 97], [3, 99], [1, 97]]
    assert len(service.requests) == 4 and service.keys == {f"Bearer {KEY}"}
    assert KEY not in caplog.text and KEY.encode() not in next(cache.folder().iterdir()).read_bytes()


def test_requests_keep_within_the_limits(service):
    encoded = encode(MODEL, [f"w{i}" for i in range(4200)] + [f"{i} " + "é" * 5000 for i in range(40)])
    sizes = [[len(text.encode()) for text in request] for request in service.requests]
    assert max(map(len, sizes)) == 2048 and max(map(sum, sizes)) <= 300_000 and max(map(max, sizes)) <= 8192
    assert sum(map(len, sizes)) == 4240 and encoded.notes[0].startswith("40 texts were truncated")


def test_a_spent_quota_is_not_retried_and_what_was_paid_for_is_kept(service, monkeypatch):
    monkeypatch.setattr(hosted, "INPUTS_IN_REQUEST", 1)
    service.script = [None, failure(429, kind="insufficient_quota")]
    with pytest.raises(InputError, match="quota is spent"):
        encode(MODEL, ["a", "b"])
    encode(MODEL, ["a", "b"])
    assert service.requests == [["a"], ["b"], ["b"]]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ([failure(401, f"Incorrect key {KEY}")], "refused the key"),
        ([failure(404, f"No such model for {KEY}, or sk-***{KEY[-4:]}")], "HTTP 404 .No such model"),
        ([failure(429)] * (hosted.RETRIES + 1), "limits the rate"),
        ([(200, {"data": [{"index": 1, "embedding": [1.0]}]})], "one vector for each text"),
        ([(200, {"status": KEY})], "no usable answer"),
    ],
)
def test_failures_are_explained_without_the_key(service, script, said):
    service.script = list(script)
    with pytest.raises(InputError, match=said) as caught:
        encode(MODEL, ["a", "b"])
    assert KEY[-4:] not in "".join(traceback.format_exception(caught.value)) and caught.value.__context__ is None


def test_nothing_is_sent_with_an_empty_text_or_no_key(service, monkeypatch):
    with pytest.raises(InputError, match="Text 2"):
        encode(MODEL, ["a", ""])
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        encode(MODEL, ["a"])
    assert not service.requests
