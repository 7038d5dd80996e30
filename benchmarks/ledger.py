"""Benchmarks importing a million sacct rows, and the Budget page on the result."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import browser
from benchmarks.ratios import Ratio, against

_ROWS = 1_000_000


def write_sacct(path: Path, rows: int, tags: Sequence[str] = ("",)) -> None:
    """Write synthetic jobs of 200 users in 20 projects, all in this month, as the documented command would."""
    rng = np.random.default_rng(1)
    seconds = np.minimum(rng.lognormal(8, 1.7, rows), 3 * 86_400).astype(int)
    submit = np.datetime64(date.today().replace(day=1), "s") + np.sort(rng.integers(0, 24 * 86_400, rows))
    start, users, gpus = (
        submit + rng.integers(0, 7200, rows),
        rng.integers(0, 200, rows),
        rng.choice([1, 2, 4, 8], rows),
    )
    columns = {
        "JobID": np.arange(rows) + 1_000_000,
        "Cluster": "example",
        "User": [f"user-{user}" for user in users],
        "Account": [f"project-{user % 20}" for user in users],
        "State": rng.choice(["COMPLETED", "COMPLETED", "FAILED", "CANCELLED by 7", "TIMEOUT"], rows),
        **{
            name: moment.astype(str)
            for name, moment in (("Submit", submit), ("Start", start), ("End", start + seconds))
        },
        "Elapsed": [
            f"{f'{s // 86_400}-' if s >= 86_400 else ''}{s // 3600 % 24:02}:{s // 60 % 60:02}:{s % 60:02}"
            for s in seconds.tolist()
        ],
        "Timelimit": "3-00:00:00",
        "NNodes": 1,
        "AllocTRES": [
            f"billing=8,cpu={8 * n},gres/gpu:a100={n},gres/gpu={n},mem={64 * n}G,node=1" for n in gpus
        ],
        "Comment": rng.choice(tags, rows),
        "JobName": [f"run-{number}" for number in rng.integers(0, 5000, rows)],
    }
    pd.DataFrame(columns).to_csv(path, sep="|", index=False)


# A fresh process, timed from after its imports; it prints seconds and its peak memory in kilobytes.
_IMPORT = """
import contextlib, io, pathlib, re, resource, sys, time
import flopsheet.cli.ledger
from flopsheet.cli import main
start = time.perf_counter()
with contextlib.redirect_stdout(io.StringIO()):
    assert main(["ledger", "import", sys.argv[1], "--db", sys.argv[2], "--price", "2.5"]) == 0
status = pathlib.Path("/proc/self/status")
# On Linux, getrusage would report the larger parent that this process was forked from.
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
if status.exists():
    peak = re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]
print(time.perf_counter() - start, peak)
"""


def _import(file: Path) -> tuple[float, float]:
    """Return the seconds and the peak gigabytes that importing the file takes."""
    printed = subprocess.check_output(
        [sys.executable, "-c", _IMPORT, file, file.with_suffix(".db")], text=True
    )
    seconds, kilobytes = map(float, printed.split())
    return seconds, kilobytes * 1024 / 1e9


def _budget_update_seconds(db: Path) -> float:
    """Return the median seconds from choosing another project until the page is redrawn."""
    with browser.chromium() as chromium, browser.serve([*browser.FLOPSHEET, "--db", str(db)]) as server:
        page, times = browser.visit(chromium, f"{server.address}/budget"), []
        for turn in range(12):
            page.get_by_role("combobox", name="Project").click()
            option = page.get_by_role("option").nth(1 + turn % 3)
            name = option.inner_text()
            option.hover()
            start = time.perf_counter()
            option.dispatch_event("click")
            page.wait_for_function(
                "(name) => document.querySelector('.js-plotly-plot')?.closest('[data-testid=stMain]')"
                ".innerText.match(`${name}'s .*, by day`)",
                arg=name,
            )
            times.append(time.perf_counter() - start)
            browser.settle(page)
    return statistics.median(times[2:])


def imports() -> Iterator[Ratio]:
    """Yield how the import's time and memory grow, and the Budget page's speed on the result."""
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.txt"), Path(folder, "large.txt")
        write_sacct(small, _ROWS // 10)
        write_sacct(large, _ROWS)
        small_seconds, small_gigabytes = _import(small)
        seconds, gigabytes = _import(large)
        yield against("Import 1M rows, against 100k", seconds, small_seconds, 12)
        basis = f"{gigabytes:.2f} GB against {small_gigabytes:.2f} GB, for the whole process"
        yield Ratio("The same, in peak memory", gigabytes / small_gigabytes, 10, basis)
        full, example = (
            _budget_update_seconds(db) for db in (large.with_suffix(".db"), Path(folder, "none.db"))
        )
        yield against("Budget page with 1M rows, against the example", full, example, 3)
