"""Review's inbox on a large ledger, against an empty one."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import browser
from benchmarks.ledger import write_sacct
from benchmarks.ratios import Ratio, against, median_seconds
from costcore import Scenario
from costcore.planning.plan import Stage
from flopsheet.ledger import reservations
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests.request import Request
from flopsheet.requests.store import RequestStore

_REQUESTS, _ENTRIES, _PROJECTS = 10_000, 1_000_000, 20


def _flopsheet(*words: object) -> None:
    subprocess.run([sys.executable, "-m", "flopsheet", *map(str, words)], check=True, capture_output=True)


def fill(db: Path) -> None:
    """Fill a ledger with the hardest case: half of the requests wait, half are approved, and every job is tagged."""
    ledger, ids = Ledger(db), []
    with ledger.writing() as connection:
        for number in range(2 * _PROJECTS):
            project = f"project-{number // 2}"
            ledger.set_ceiling(project, 1e9)
            run = Scenario(params=1e9, tokens=(number + 1) * 1e11, gpus=64, price=2.5)
            request = Request(
                name=f"Example {number}",
                project=project,
                stages=(Stage(run=run),),
                payoff_usd=1e6,
                payoff_probability=0.5,
            )
            store = RequestStore(ledger)
            send = store.submit_and_approve if number % 2 else store.submit
            ids.append(send(request).id)
        # Pricing each would take minutes, so the rest are copies under ids of their own.
        for table, key in (("requests", "id"), ("revisions", "request"), ("events", "request")):
            columns = [
                name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))
            ]
            kept = ", ".join(name for name in columns if name not in (key, "id"))
            connection.executemany(
                f"INSERT INTO {table} ({key}, {kept}) SELECT ?, {kept} FROM {table} WHERE {key} = ?",
                [(f"r{number}", ids[number % len(ids)]) for number in range(len(ids), _REQUESTS)],
            )
        reservations.mark(connection, [f"r{number}" for number in range(len(ids), _REQUESTS)])
    export = db.with_suffix(".txt")
    write_sacct(export, _ENTRIES, [f"flopsheet:r{number}" for number in range(len(ids) + 1, _REQUESTS, 2)])
    _flopsheet("ledger", "import", export, "--db", db, "--price", 2.5)


def _opening_seconds(db: Path) -> tuple[float, float]:
    """Return the seconds until the inbox is drawn: on a server's first visit, and the median of later ones."""
    with browser.chromium() as chromium, browser.serve([*browser.FLOPSHEET, "--db", str(db)]) as server:
        times = []
        for _ in range(8):
            page, start = browser.new_page(chromium), time.perf_counter()
            page.goto(f"{server.address}/review?token={browser.TOKEN}")
            page.get_by_text("Show calculation").wait_for(timeout=120_000)
            times.append(time.perf_counter() - start)
            browser.settle(page)
            page.context.close()
    return times[0], statistics.median(times[1:])


def opening() -> Iterator[Ratio]:
    """Yield the time to open the inbox of a large ledger against an empty one."""
    with tempfile.TemporaryDirectory() as folder:
        full, empty = Path(folder, "full.db"), Path(folder, "empty.db")
        fill(full)
        with Ledger(empty).writing():
            pass
        (first, later), (first_empty, later_empty) = map(_opening_seconds, (full, empty))
        yield against("Inbox with 10k requests and 1M entries, against empty", later, later_empty, 3)
        yield against("The same, on a server's first visit", first, first_empty, 3)
        listed = (
            median_seconds(partial(_flopsheet, "request", "list", "--db", db), 3) for db in (full, empty)
        )
        yield against("The same, as `request list`", next(listed), next(listed), 3)
