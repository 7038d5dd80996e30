"""Benchmarks the size of a ledger after a year of nightly cumulative exports."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.ratios import Ratio
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.readers import read_usage
from flopsheet.ledger.readers.answers import Answers, build_batch

_NIGHTS = 365
_ROWS_A_DAY = 30
_DAY = 86_400
_NEW_YEAR = np.datetime64("2026-01-01T00:00:00")
# The share of a day's charges that a bill shows on the first, second and third night after it.
_BILLED_SO_FAR = np.array([0.6, 0.95, 1.0])


def sacct_export(night: int) -> str:
    """Return an export of every job so far. Jobs last up to a week, so many are running at some midnight."""
    rng, rows = np.random.default_rng(1), _NIGHTS * _ROWS_A_DAY
    start = np.sort(rng.integers(0, _NIGHTS * _DAY, rows))
    seconds = np.minimum(rng.lognormal(np.log(10 * 3600), 1.5, rows), 7 * _DAY).astype(int)
    users, now = rng.integers(0, 40, rows), night * _DAY
    is_running = start + seconds > now
    jobs = pd.DataFrame(
        {
            "JobID": np.arange(rows) + 1_000_000,
            "Cluster": "example",
            "User": [f"user-{user}" for user in users],
            "Account": [f"project-{user % 8}" for user in users],
            "State": np.where(is_running, "RUNNING", "COMPLETED"),
            "Submit": (_NEW_YEAR + start).astype(str),
            "Start": (_NEW_YEAR + start).astype(str),
            "End": np.where(is_running, "Unknown", (_NEW_YEAR + start + seconds).astype(str)),
            "ElapsedRaw": np.minimum(seconds, now - start),
            "Timelimit": "7-00:00:00",
            "AllocTRES": [f"gres/gpu={gpus},node=1" for gpus in rng.choice([1, 2, 4, 8], rows)],
            "JobName": [f"run-{number}" for number in rng.integers(0, 5000, rows)],
        }
    )
    return jobs[start < now].to_csv(sep="|", index=False)


def bill_export(night: int) -> str:
    """Return a FOCUS bill of every day so far. Each charge is revised twice before it is final."""
    rng, rows = np.random.default_rng(1), night * _ROWS_A_DAY
    day, resource = np.divmod(np.arange(rows), _ROWS_A_DAY)
    moment = _NEW_YEAR + day * _DAY
    month = moment.astype("datetime64[M]")
    bill = {
        "BilledCost": (rng.lognormal(3, 1, rows) * _BILLED_SO_FAR[np.minimum(night - 1 - day, 2)]).round(6),
        "BillingCurrency": "USD",
        "BillingPeriodStart": month.astype("datetime64[s]").astype(str),
        "BillingPeriodEnd": (month + 1).astype("datetime64[s]").astype(str),
        "ChargePeriodStart": moment.astype(str),
        "ProviderName": "Example",
        "SubAccountId": "111",
        "SubAccountName": "lab",
        "ResourceId": [f"instance-{number}" for number in resource],
    }
    return pd.DataFrame(bill).to_csv(index=False)


def _ratio(name: str, make_export: Callable[[int], str]) -> Ratio:
    with tempfile.TemporaryDirectory() as folder:
        nightly, once = Path(folder, "nightly.db"), Path(folder, "once.db")
        ledger, answers = Ledger(nightly), Answers.build(price=2.5)
        for night in range(1, _NIGHTS + 1):
            batch = build_batch(read_usage(make_export(night), "export.csv"), answers)
            ledger.import_batch(batch)
        Ledger(once).import_batch(batch)
        if ledger.totals("day") != Ledger(once).totals("day"):
            raise AssertionError(f"{name}: the two ledgers have different totals.")
        nightly_bytes, once_bytes = nightly.stat().st_size, once.stat().st_size
    basis = f"{nightly_bytes / 1e6:.2f} MB against {once_bytes / 1e6:.2f} MB"
    return Ratio(f"A year of nightly {name}, against the last alone", nightly_bytes / once_bytes, 1.5, basis)


def sizes() -> Iterator[Ratio]:
    """Yield the ledger's size after a year of nightly imports against the last import alone."""
    yield _ratio("sacct exports", sacct_export)
    yield _ratio("bills", bill_export)
