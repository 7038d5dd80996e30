"""A Hugging Face Hub on loopback. Its repositories are example data."""

import hashlib
import importlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import huggingface_hub
import pytest
from huggingface_hub import constants

MODEL, DATASET = "acme/tiny", "acme/chats"
# Any name that is not served is missing. PRIVATE is served only to a request with TOKEN.
GATED, MISSING, SLOW, PRIVATE, FAILING = (
    "acme/gated",
    "acme/missing",
    "acme/slow",
    "acme/private",
    "acme/failing",
)
TOKEN = "hf_example"
ROWS = {"train": 12_000, "test": 500}
CONFIG = {
    "model_type": "llama",
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "max_position_embeddings": 8192,
    "tie_word_embeddings": True,
}
# Each word is one token.
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "WhitespaceSplit"},
    "model": {"type": "WordLevel", "vocab": {"<unk>": 0, "<s>": 1}, "unk_token": "<unk>"},
}


def splits(**rows):
    return [{"name": name, "num_examples": count} for name, count in rows.items()]


class Hub(BaseHTTPRequestHandler):
    """`server.models` has each model's files, and `server.datasets` has each dataset's card."""

    def do_GET(self):
        server, path = self.server, urlsplit(self.path).path
        server.asked.append((path, self.headers))
        repo, _, filename = path.removeprefix("/api/datasets").removeprefix("/").partition("/resolve/main/")
        is_hidden = repo == PRIVATE and self.headers["Authorization"] != f"Bearer {TOKEN}"
        if repo == SLOW:
            server.ended.wait()
        elif repo == FAILING:
            self._send(503)
        elif repo == GATED:
            self._send(401, error="GatedRepo")
        elif is_hidden or repo not in (server.models if filename else server.datasets):
            self._send(401, error="RepoNotFound")
        elif not filename:
            self._send(200, {"id": repo, "cardData": server.datasets[repo]})
        elif filename in server.models[repo]:
            self._send(200, server.models[repo][filename])
        else:
            self._send(404, error="EntryNotFound")

    do_HEAD = do_GET

    def _send(self, status, content=None, error=None):
        body = json.dumps(content or {}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        if error:
            self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def hub_environment(**variables):
    """Set variables for huggingface_hub, in this process and its children. It reads them only on import."""

    def reload():
        importlib.reload(constants)
        huggingface_hub.close_session()

    try:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, str(value))
            reload()
            yield
    finally:
        reload()


@contextmanager
def serving(folder):
    """Run the Hub with an empty cache in `folder`. `server.asked` records each request's path and headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        files = {"config.json": CONFIG, "tokenizer.json": TOKENIZER}
        card = {"dataset_info": {"splits": splits(**ROWS)}}
        server.models, server.datasets = {MODEL: files, PRIVATE: files}, {DATASET: card, PRIVATE: card}
        server.asked, server.ended = [], threading.Event()
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            with hub_environment(
                HF_ENDPOINT=server.address,
                HF_HOME=folder,
                HF_HUB_CACHE=folder / "hub",
                HF_HUB_OFFLINE=0,
                HF_TOKEN=TOKEN,
                no_proxy="127.0.0.1",
            ):
                yield server
        finally:
            server.ended.set()
            server.shutdown()
