"""A request's table of stages, with what its jobs have spent on each."""

import re
from collections import defaultdict

from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.reservations import GPU_HOURS, IS_TAGGED, USD
from flopsheet.requests.sent_requests import SentRequest


def table_with_spend(ledger: Ledger, sent: SentRequest) -> list[tuple[str, ...]]:
    """Return the table that the request was sent with and, once it has any spend, a column for that.

    A job counts for the stage whose name its own begins with, whatever the letter case and punctuation.
    """
    estimate = sent.estimate
    table = [tuple(row) for row in estimate.asked_for.table]
    if not (table and (sent.spent_usd or sent.spent_gpu_hours)):
        return table
    header, *rows = table
    blanks = [""] * (len(header) - 1)
    # A request from before plans has no total row.
    total = rows.pop() if rows[-1][0] == "Total" else ("Total", *blanks)
    stage_names = [_simplified(name) for name, _ in estimate.parts[:-1]]
    spent_usd: dict[int | None, float] = defaultdict(float)
    spent_hours: dict[int | None, float] = defaultdict(float)
    sql = f"SELECT name, total({USD}), total({GPU_HOURS}) FROM entries WHERE {IS_TAGGED} GROUP BY name"
    for job_name, usd, gpu_hours in ledger.query(sql, sent.id):
        index = 0 if len(stage_names) == 1 else _best_match(_simplified(job_name), stage_names)
        spent_usd[index] += usd
        spent_hours[index] += gpu_hours
    cells = {index: estimate.show(usd, spent_hours[index]) for index, usd in spent_usd.items()}
    rows = [(*row, cells.get(index, "")) for index, row in enumerate(rows)]
    if None in cells:
        rows.append(("Jobs not named after a stage", *blanks, cells[None]))
    return [(*header, "Spent"), *rows, (*total, sent.show("spent"))]


def _simplified(name: str) -> str:
    """Return a name's words in lowercase, each followed by a space."""
    return "".join(f"{word} " for word in re.findall(r"[^\W\d_]+|\d+", name.casefold()))


def _best_match(job_name: str, stage_names: list[str]) -> int | None:
    """Return the index of the longest stage name that the job's name begins with, or None."""
    matches = [index for index, name in enumerate(stage_names) if name and job_name.startswith(name)]
    return max(matches, key=lambda index: len(stage_names[index]), default=None)
