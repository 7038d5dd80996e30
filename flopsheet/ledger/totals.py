"""Maintains the `totals` table. An entry is spread over its days, and so is split at the end of a month."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flopsheet.ledger import reservations
from flopsheet.ledger.entries import SECONDS_PER_DAY
from flopsheet.ledger.money import PICO_PER_CENT

# What a total is grouped by, besides the month and the project. The totals by outcome are also split by GPU type.
FACETS = ("day", "user", "outcome")
# One more facet: the daily spend of requests and running jobs. What they will still cost is known, so the
# forecast's trend leaves them out.
KNOWN_WORK = "foreseen"
_AMOUNTS = ["pieces", "gpu_ms", "cents", "pico"]
_LABELS = ["project", "user", "outcome", "gpu"]
_PIECES_PER_CHUNK = 500_000
_UPSERT = f"""
    INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (facet, month, project, label, gpu)
    DO UPDATE SET {", ".join(f"{name} = {name} + excluded.{name}" for name in _AMOUNTS)}"""


def days_spanned(entries: pd.DataFrame) -> NDArray[np.int64]:
    """Return the number of calendar days that each entry touches."""
    start, finish = entries["start"].to_numpy(), entries["finish"].to_numpy()
    days: NDArray[np.int64] = np.maximum(finish - 1, start) // SECONDS_PER_DAY - start // SECONDS_PER_DAY + 1
    return days


def update(connection: sqlite3.Connection, entries: pd.DataFrame, sign: int) -> None:
    """Add entries to the totals, or subtract them if `sign` is -1."""
    totals: dict[tuple[str, ...], NDArray[np.int64]] = defaultdict(lambda: np.zeros(len(_AMOUNTS), np.int64))
    for (day, project, user, outcome, gpu, is_known_work), amounts in _daily_sums(entries):
        month = day[:7]
        totals[month, "day", project, day, ""] += amounts
        totals[month, "user", project, user, ""] += amounts
        totals[month, "outcome", project, outcome, gpu] += amounts
        if is_known_work:
            totals[month, KNOWN_WORK, project, day, ""] += amounts
    connection.executemany(_UPSERT, [(*key, *(sign * amounts).tolist()) for key, amounts in totals.items()])
    reservations.mark(connection, entries["request"].unique())
    if sign < 0:
        connection.execute("DELETE FROM totals WHERE pieces = 0")


def pico_by_month(entries: pd.DataFrame) -> Counter[str]:
    """Return the picodollars that the entries spend in each month."""
    months = Counter[str]()
    for (day, *_), amounts in _daily_sums(entries):
        *_, cents, pico = amounts.tolist()
        months[day[:7]] += cents * PICO_PER_CENT + pico
    return months


def _daily_sums(entries: pd.DataFrame) -> Iterator[tuple[tuple[Any, ...], NDArray[np.int64]]]:
    """Yield (day, project, user, outcome, GPU type, whether it is known work), and the sums of its _AMOUNTS."""
    if entries.empty:
        return
    actual = entries[entries["kind"] == "actual"]
    is_running = (actual["seconds_left"] > 0) & (actual["outcome"] == "running")
    label_columns = actual[_LABELS].assign(is_known_work=is_running | (actual["request"] != ""))
    label_codes = label_columns.groupby(list(label_columns), sort=False).ngroup().to_numpy()
    _, first_rows = np.unique(label_codes, return_index=True)
    labels = label_columns.iloc[first_rows].to_numpy(object).tolist()
    chunk_numbers = days_spanned(actual).cumsum() // _PIECES_PER_CHUNK
    for chunk_number in np.unique(chunk_numbers):
        in_chunk = chunk_numbers == chunk_number
        entry_index, days, amounts = _split_by_day(actual[in_chunk])
        groups, group_index = np.unique(
            days * len(labels) + label_codes[in_chunk][entry_index], return_inverse=True
        )
        sums = np.zeros((len(groups), len(_AMOUNTS)), np.int64)
        np.add.at(sums, group_index, amounts)
        group_days, group_codes = np.divmod(groups, len(labels))
        dates = group_days.astype("datetime64[D]").astype(str).tolist()
        for day, code, group_sums in zip(dates, group_codes, sums, strict=True):
            yield (day, *labels[code]), group_sums


def _split_by_day(entries: pd.DataFrame) -> tuple[NDArray[np.int64], ...]:
    """Split each entry into one piece per day, in proportion to time. The pieces add up exactly.

    Returns:
        For each piece: the position of its entry, its day counted from 1970, and a row of its _AMOUNTS.
    """
    days = days_spanned(entries)
    entry_index = np.repeat(np.arange(len(entries)), days)
    day_index = np.arange(len(entry_index)) - np.repeat(np.cumsum(days) - days, days)
    start, finish, gpu_ms, cents, pico = (
        entries[name].to_numpy()[entry_index] for name in ("start", "finish", "gpu_ms", "cents", "pico")
    )
    day = start // SECONDS_PER_DAY + day_index
    share = ((day + 1) * SECONDS_PER_DAY - start) / np.maximum(finish - start, 1)
    is_last = day_index == days[entry_index] - 1
    share[is_last] = 0
    # Each piece is a difference of running sums, and the last running sum is the entry itself.
    cost = (cents + pico / PICO_PER_CENT) * share
    amounts = [np.ones_like(day)]
    for whole, so_far in (
        (gpu_ms, gpu_ms * share),
        (cents, np.floor(cost)),
        (pico, cost % 1 * PICO_PER_CENT),
    ):
        sums = np.where(is_last, whole, np.rint(so_far).astype(np.int64))
        amounts.append(sums - np.where(day_index == 0, 0, np.roll(sums, 1)))
    return entry_index, day, np.column_stack(amounts)
