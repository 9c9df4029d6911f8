"""Servers that stand in for web services."""

import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.conftest import unavailable


class Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


def self_signed(folder):
    """A certificate for the loopback address that nobody trusts, with its key beside it."""
    if shutil.which("openssl") is None:
        unavailable("openssl is not on the PATH")
    request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=loopback -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", folder / "server.key", "-out", folder / "server.pem"]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    return folder / "server.pem"


@contextmanager
def listening(handler, certificate=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
