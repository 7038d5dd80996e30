"""A catalog server on loopback, laid out as gpuhunt reads it. Its prices are example data."""

import io
import threading
import zipfile
from contextlib import contextmanager
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HEADER = (
    "instance_name,location,price,cpu,memory,gpu_count,gpu_name,gpu_memory,spot,disk_size,gpu_vendor,flags"
)


def row(price, count=8, gpu="H100", memory=80, spot=False, name="node", location="east", flags=""):
    return f"{name},{location},{price},64,512,{count},{gpu},{memory},{spot},,nvidia,{flags}"


class Catalogs(BaseHTTPRequestHandler):
    """`server.catalogs` gives each provider's rows, or the name of a way to fail."""

    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        provider = self.path.split("/")[1]
        rows = server.catalogs.get(provider, server.others)
        if rows == "silence":
            server.ended.wait()
        elif rows == "drip":
            self._begin(10**6)
            while not server.ended.wait(0.05):
                self.wfile.write(b"0")
        elif rows == "error":
            self.send_error(503)
        elif rows == "web page":
            self._send(b"<html>\n<h1>Sign in to the guest network</h1></html>")
        elif self.path.endswith("/version"):
            self._send(f"{server.published:%Y%m%d}-7\n".encode())
        else:
            packed = io.BytesIO()
            with zipfile.ZipFile(packed, "w") as archive:
                lines = [row(8)] if rows == "cut" else rows
                archive.writestr(f"{provider}.csv", "\n".join([HEADER, *lines]))
            self._send(packed.getvalue(), cut=rows == "cut")

    def _begin(self, length):
        self.send_response(200)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def _send(self, body, cut=False):
        self._begin(len(body))
        self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 32

    def handle_error(self, *_):
        """A client that gives up is what some tests are about."""


@contextmanager
def serving(monkeypatch):
    with _Server(("127.0.0.1", 0), Catalogs) as server:
        server.catalogs, server.others, server.asked = {}, [], []
        server.published, server.ended = date.today(), threading.Event()
        server.address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.delenv("GPUHUNT_CATALOG_DIR", raising=False)
        monkeypatch.setenv("GPUHUNT_CATALOG_URL", server.address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
