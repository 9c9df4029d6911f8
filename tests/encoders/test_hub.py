"""Models by name, from a Hub on the loopback address. Its client reads the address once, so each test is a process."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from tests.loopback import Quiet, listening, self_signed

COMMIT = "a" * 40

CONVERSIONS = """
import os, threading, transformers
from composcope import encode

asked = []
transformers.modeling_utils.auto_conversion = lambda name, **_: asked.append(name)

def count():
    for thread in threading.enumerate():
        if "conversion" in thread.name:
            thread.join()
    return len(asked)

print(*encode(["cat"], "own/old").vectors.shape, count(), "DISABLE_SAFETENSORS_CONVERSION" in os.environ)
transformers.AutoModel.from_pretrained("own/old")
print(count())
"""

LOCATE = """
import time
time.sleep = lambda seconds: None  # between the client's retries
from composcope.encoders.locate import Encoder, InputError, locate
try:
    print(locate(Encoder("own/old")).commit)
except InputError as error:
    print(error)
"""


class Hub(Quiet):
    def do_HEAD(self):
        file = self.server.folder / self.path.rpartition("/")[2]
        content = file.read_bytes() if "/resolve/" in self.path and file.is_file() else b""
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Content-Length", str(len(content)))
        self.send_header(
            *("ETag", hashlib.sha256(content).hexdigest()) if content else ("X-Error-Code", "EntryNotFound")
        )
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


def printed(program, hub, home, **variables):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "DISABLE_SAFE"))}
    own = {"HF_ENDPOINT": hub.url, "HF_HOME": str(home), "HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}
    done = subprocess.run([sys.executable, "-c", program], env=kept | own | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_bin_weights_load_without_the_conversion_that_the_library_alone_starts(tiny, tmp_path):
    with listening(Hub) as hub:
        hub.folder = shutil.copytree(tiny["roberta"], tmp_path / "model")
        torch.save(load_file(f"{tiny['roberta']}/model.safetensors"), hub.folder / "pytorch_model.bin")
        (hub.folder / "model.safetensors").unlink()
        assert printed(CONVERSIONS, hub, tmp_path / "hub").splitlines() == ["1 16 0 False", "1"]


def test_a_certificate_is_named_as_the_fault_and_the_remedy_works(tiny, tmp_path):
    with listening(Hub, certificate := self_signed(tmp_path)) as hub:
        hub.folder = Path(tiny["bert"])
        said = printed(LOCATE, hub, tmp_path / "hub")
        assert "certificate is not trusted" in said and "SSL_CERT_FILE" in said
        assert printed(LOCATE, hub, tmp_path / "hub", SSL_CERT_FILE=str(certificate)).strip() == COMMIT
