"""Keeps the ledger's running totals. An entry is spread over its days, and so split at a month's end."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from flopsheet.ledger import holds
from flopsheet.ledger.entries import SECONDS_PER_DAY
from flopsheet.ledger.money import PICO_PER_CENT

# What each kind of total is kept by, besides the month and the project.
FACETS = {"day": ["day"], "user": ["user"], "outcome": ["outcome", "gpu"]}
# By day too: the spend of requests and running jobs. What remains of those is known, so no forecast extends it.
FORESEEN = "foreseen"
_AMOUNTS = ["pieces", "gpu_ms", "cents", "pico"]
_LABELS = ["project", "user", "outcome", "gpu"]
_PIECES_AT_ONCE = 500_000
_UPSERT = f"""
    INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (facet, month, project, label, gpu)
    DO UPDATE SET {", ".join(f"{name} = {name} + excluded.{name}" for name in _AMOUNTS)}"""


def days_spanned(entries: pd.DataFrame) -> "pd.Series[int]":
    last_moment = (entries["finish"] - 1).clip(lower=entries["start"])
    return last_moment // SECONDS_PER_DAY - entries["start"] // SECONDS_PER_DAY + 1


def by_day(entries: pd.DataFrame) -> pd.DataFrame:
    """One piece for each day of each entry, in proportion to time. The pieces add up exactly."""
    days = days_spanned(entries).to_numpy()
    owner = np.repeat(np.arange(len(entries)), days)
    nth = np.arange(len(owner)) - np.repeat(np.cumsum(days) - days, days)
    start, finish, gpu_ms, cents, pico = (
        entries[name].to_numpy()[owner] for name in ("start", "finish", *_AMOUNTS[1:])
    )
    day = start // SECONDS_PER_DAY + nth
    share = ((day + 1) * SECONDS_PER_DAY - start) / np.maximum(finish - start, 1)
    share[last := nth == days[owner] - 1] = 0
    # Each piece is a difference of running sums, and the last running sum is the entry itself.
    cost = (cents + pico / PICO_PER_CENT) * share
    running = {
        "gpu_ms": (gpu_ms, gpu_ms * share),
        "cents": (cents, np.floor(cost)),
        "pico": (pico, cost % 1 * PICO_PER_CENT),
    }
    pieces = pd.DataFrame({"day": day, "pieces": 1})
    for name, (whole, so_far) in running.items():
        sums = np.where(last, whole, np.rint(so_far).astype(np.int64))
        pieces[name] = sums - np.where(nth == 0, 0, np.roll(sums, 1))
    for name in _LABELS:
        pieces[name] = pd.Categorical(entries[name]).take(owner)
    return pieces


def sums_of(entries: pd.DataFrame, sign: int) -> list[tuple[Any, ...]]:
    """What the entries add to the totals, as rows of that table."""
    rows = _sums(entries, sign, FACETS)
    if "request" in entries:
        is_running = (entries["seconds_left"] > 0) & (entries["outcome"] == "running")
        rows += _sums(entries[is_running | (entries["request"] != "")], sign, {FORESEEN: FACETS["day"]})
    return rows


def _sums(entries: pd.DataFrame, sign: int, facets: dict[str, list[str]]) -> list[tuple[Any, ...]]:
    rows: list[tuple[Any, ...]] = []
    for pieces in _pieces(entries):
        for facet, labels in facets.items():
            sums = sign * pieces.groupby(["month", "project", *labels], observed=True)[_AMOUNTS].sum()
            table = sums.reset_index()
            columns = [
                table["month"].to_numpy().astype("datetime64[M]").astype(str),
                np.full(len(table), facet),
                table["project"],
                table["day"].to_numpy().astype("datetime64[D]").astype(str)
                if labels == ["day"]
                else table[facet],
                table["gpu"] if "gpu" in labels else np.full(len(table), ""),
                *(table[name] for name in _AMOUNTS),
            ]
            rows += zip(*(column.tolist() for column in columns), strict=True)
    return rows


def add(connection: sqlite3.Connection, sums: list[tuple[Any, ...]]) -> None:
    connection.executemany(_UPSERT, sums)


def count_in(connection: sqlite3.Connection, entries: pd.DataFrame, sign: int) -> None:
    """Adds entries to the totals, or with a sign of -1 takes them out."""
    add(connection, sums_of(entries, sign))
    holds.mark(connection, entries["request"].unique() if "request" in entries else ())
    if sign < 0:
        connection.execute("DELETE FROM totals WHERE pieces = 0")


def by_month(sums: Iterable[tuple[Any, ...]]) -> Counter[str]:
    """The picodollars of each month, from rows of the totals."""
    months = Counter[str]()
    for month, facet, *_, cents, pico in sums:
        if facet == "outcome":
            months[month] += cents * PICO_PER_CENT + pico
    return months


def _pieces(entries: pd.DataFrame) -> Iterator[pd.DataFrame]:
    actual = entries.loc[entries["kind"] == "actual", ["start", "finish", *_AMOUNTS[1:], *_LABELS]]
    for _, part in actual.groupby(days_spanned(actual).cumsum() // _PIECES_AT_ONCE):
        pieces = by_day(part)
        months = pieces["day"].to_numpy().astype("datetime64[D]").astype("datetime64[M]")
        yield pieces.assign(month=months.astype(np.int64))
