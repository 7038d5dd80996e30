import json
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from costcore.catalog import prices
from flopsheet.cli import main
from tests.price_server import serving

TESTS = Path(__file__).parent
# Folders and files whose tests share a fixture that is slow to build.
SHARE_A_FIXTURE = {"slurm", "test_installed", "test_real_bars", "test_real_trainer"}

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
    monkeypatch.setenv("FLOPSHEET_PRICES", str(tmp_path / "prices"))
    # No test may reach the live price service.
    monkeypatch.setenv("GPUHUNT_CATALOG_DIR", str(tmp_path / "no catalog"))
    prices.use(prices.SHIPPED)
    # The launcher sets these, and a test that calls it must not leave them behind.
    for name in ("FLOPSHEET_DEMO", "FLOPSHEET_TEAM", "FLOPSHEET_LAUNCHED"):
        monkeypatch.setenv(name, "")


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
    """Runs the real command line. Strings are split into words; paths and the items of a list are kept whole."""

    def words_of(part):
        return part.split() if isinstance(part, str) else part if isinstance(part, list) else [str(part)]

    def run(*parts):
        words = [word for part in parts for word in words_of(part)]
        status = main(words)
        return Finished(status, *capsys.readouterr())

    return run


@pytest.fixture
def raise_prices(monkeypatch):
    """Call it to add a cent to every offer in the catalog, as a price update would."""

    def update():
        raised = tuple(
            replace(
                offer,
                on_demand=offer.on_demand and offer.on_demand + 0.01,
                spot=offer.spot and offer.spot + 0.01,
            )
            for offer in prices.offers()
        )
        monkeypatch.setattr(prices, "shipped", lambda: raised)
        forget_prices()

    def forget_prices():
        vars(prices.SHIPPED).pop("_prices", None)
        vars(prices.SHIPPED)["edition"] = hash(prices.shipped())

    yield update
    for cached in ("_prices", "edition"):
        vars(prices.SHIPPED).pop(cached, None)


@pytest.fixture
def price_server(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the browser and Slurm tests as slow, and keep tests that share a costly fixture on one worker."""
    for item in items:
        folder = item.path.parent.relative_to(TESTS).as_posix()
        if folder in ("browser", "slurm"):
            item.add_marker(pytest.mark.slow)
        for name in {folder, item.path.stem} & SHARE_A_FIXTURE:
            item.add_marker(pytest.mark.xdist_group(name))


def pytest_make_parametrize_id(val, argname):
    """Archives hold the time at which they were made, and parallel workers must name each test alike."""
    return argname if isinstance(val, bytes) else None
