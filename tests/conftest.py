import json
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from flopsheet.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _private_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FLOPSHEET_DB", str(tmp_path / "ledger.db"))


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} in JSON"))

    def refused(self, *words):
        assert (self.status, self.out) == (2, "")
        assert self.err.count("\n") == 1
        for word in words:
            assert word in self.err


@pytest.fixture
def flopsheet(capsys):
    """Runs the real command line. Strings are split into words; paths are kept whole."""

    def run(*parts):
        words = [word for part in parts for word in (part.split() if isinstance(part, str) else [str(part)])]
        status = main(words)
        return Finished(status, *capsys.readouterr())

    return run
