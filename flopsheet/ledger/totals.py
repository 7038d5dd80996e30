"""Maintains the `totals` table. An entry is spread over its days, and so is split at the end of a month."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from flopsheet.ledger import reservations
from flopsheet.ledger.entries import SECONDS_PER_DAY
from flopsheet.ledger.money import PICO_PER_CENT

# The columns that each kind of total is grouped by, besides the month and the project.
FACETS = {"day": ["day"], "user": ["user"], "outcome": ["outcome", "gpu"]}
# One more facet: the daily spend of requests and running jobs. Their remainder is known, so trends leave them out.
FORESEEN = "foreseen"
_AMOUNTS = ["pieces", "gpu_ms", "cents", "pico"]
_LABELS = ["project", "user", "outcome", "gpu"]
_PIECES_AT_ONCE = 500_000
_UPSERT = f"""
    INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (facet, month, project, label, gpu)
    DO UPDATE SET {", ".join(f"{name} = {name} + excluded.{name}" for name in _AMOUNTS)}"""


def days_spanned(entries: pd.DataFrame) -> "pd.Series[int]":
    """Return the number of calendar days that each entry touches."""
    last_moment = (entries["finish"] - 1).clip(lower=entries["start"])
    return last_moment // SECONDS_PER_DAY - entries["start"] // SECONDS_PER_DAY + 1


def by_day(entries: pd.DataFrame) -> pd.DataFrame:
    """Split each entry into one piece per day, in proportion to time. The pieces add up exactly."""
    days = days_spanned(entries).to_numpy()
    entry_index = np.repeat(np.arange(len(entries)), days)
    day_index = np.arange(len(entry_index)) - np.repeat(np.cumsum(days) - days, days)
    start, finish, gpu_ms, cents, pico = (
        entries[name].to_numpy()[entry_index] for name in ("start", "finish", *_AMOUNTS[1:])
    )
    day = start // SECONDS_PER_DAY + day_index
    share = ((day + 1) * SECONDS_PER_DAY - start) / np.maximum(finish - start, 1)
    is_last = day_index == days[entry_index] - 1
    share[is_last] = 0
    # Each piece is a difference of running sums, and the last running sum is the entry itself.
    cost = (cents + pico / PICO_PER_CENT) * share
    running = {
        "gpu_ms": (gpu_ms, gpu_ms * share),
        "cents": (cents, np.floor(cost)),
        "pico": (pico, cost % 1 * PICO_PER_CENT),
    }
    pieces = pd.DataFrame({"day": day, "pieces": 1})
    for name, (whole, so_far) in running.items():
        sums = np.where(is_last, whole, np.rint(so_far).astype(np.int64))
        pieces[name] = sums - np.where(day_index == 0, 0, np.roll(sums, 1))
    for name in _LABELS:
        pieces[name] = pd.Categorical(entries[name]).take(entry_index)
    return pieces


def compute_sums(entries: pd.DataFrame, sign: int) -> list[tuple[Any, ...]]:
    """Return what the entries add to the totals, as rows of that table. A `sign` of -1 negates them."""
    if entries.empty:
        return []
    rows = _sums(entries, sign, FACETS)
    if "request" in entries:
        is_running = (entries["seconds_left"] > 0) & (entries["outcome"] == "running")
        is_foreseen = is_running | (entries["request"] != "")
        if is_foreseen.any():
            rows += _sums(entries[is_foreseen], sign, {FORESEEN: FACETS["day"]})
    return rows


def _sums(entries: pd.DataFrame, sign: int, facets: dict[str, list[str]]) -> list[tuple[Any, ...]]:
    rows: list[tuple[Any, ...]] = []
    for pieces in _pieces_in_chunks(entries):
        for facet, group_by in facets.items():
            sums = sign * pieces.groupby(["month", "project", *group_by], observed=True)[_AMOUNTS].sum()
            table = sums.reset_index()
            labels = table[group_by[0]].to_numpy()
            if group_by == ["day"]:
                labels = labels.astype("datetime64[D]").astype(str)
            columns = [
                table["month"].to_numpy().astype("datetime64[M]").astype(str),
                np.full(len(table), facet),
                table["project"],
                labels,
                table.get("gpu", np.full(len(table), "")),
                *(table[name] for name in _AMOUNTS),
            ]
            rows += zip(*(column.tolist() for column in columns), strict=True)
    return rows


def add(connection: sqlite3.Connection, sums: list[tuple[Any, ...]]) -> None:
    """Add rows from `compute_sums` to the totals."""
    connection.executemany(_UPSERT, sums)


def count_in(connection: sqlite3.Connection, entries: pd.DataFrame, sign: int) -> None:
    """Add entries to the totals, or subtract them if `sign` is -1."""
    add(connection, compute_sums(entries, sign))
    reservations.mark(connection, entries["request"].unique() if "request" in entries else ())
    if sign < 0:
        connection.execute("DELETE FROM totals WHERE pieces = 0")


def by_month(sums: Iterable[tuple[Any, ...]]) -> Counter[str]:
    """Return the picodollars of each month, given rows from `compute_sums`."""
    months = Counter[str]()
    for month, facet, *_, cents, pico in sums:
        if facet == "outcome":
            months[month] += cents * PICO_PER_CENT + pico
    return months


def _pieces_in_chunks(entries: pd.DataFrame) -> Iterator[pd.DataFrame]:
    actual = entries.loc[entries["kind"] == "actual", ["start", "finish", *_AMOUNTS[1:], *_LABELS]]
    for _, part in actual.groupby(days_spanned(actual).cumsum() // _PIECES_AT_ONCE):
        pieces = by_day(part)
        months = pieces["day"].to_numpy().astype("datetime64[D]").astype("datetime64[M]")
        yield pieces.assign(month=months.astype(np.int64))
