"""What is spent, reserved and approved, as spans: amounts that are spread evenly over whole days."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from enum import IntEnum
from typing import Any

import numpy as np

from costcore.formulas import Array
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import SECONDS_PER_DAY, day_to_seconds
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.pace import Pace
from flopsheet.ledger.reservations import GPU_HOURS, IS_RUNNING, REMAINING_RATIO, USD
from flopsheet.ledger.totals import KNOWN_WORK

MAX_DAYS = 3653  # A longer run is counted as if it took ten years.
# An array of spans has one span to a row, and these columns. `first` is in days since 1970.
COLUMNS = ("kind", "first", "days", "usd", "gpu_hours")
# An SQL condition: a request has something left, and is not in a JSON list of ids.
_IS_OPEN = """(reserved_usd OR reserved_gpu_hours OR unused_usd OR unused_gpu_hours)
    AND id NOT IN (SELECT value FROM json_each(?))"""


class Kind(IntEnum):
    """The stage that an amount has reached. It is also the row's index in the arrays of `by_day`."""

    SPENT = 0
    KNOWN_WORK = 1  # the part of SPENT that belongs to requests and running jobs
    RESERVED = 2  # launched, and not yet in any import
    APPROVED = 3  # not yet launched


def day_number(day: date) -> int:
    """Return the number of days since 1970."""
    return day_to_seconds(day) // SECONDS_PER_DAY


def whole_days(hours: float) -> int:
    """Return a duration rounded up to whole days, between 1 and MAX_DAYS."""
    return min(max(math.ceil(round(hours / 24, 6)), 1), MAX_DAYS)


def load(
    connection: sqlite3.Connection, today: date, since: Month, without: Collection[str]
) -> dict[str, Array]:
    """Return each project's spans, one to a row. `without` holds the ids of requests to leave out."""
    spent = f"""SELECT project, CASE facet WHEN 'day' THEN {Kind.SPENT} ELSE {Kind.KNOWN_WORK} END,
        strftime('%s', label) / {SECONDS_PER_DAY}, 1, {USD}, {GPU_HOURS}
        FROM totals WHERE facet IN ('day', '{KNOWN_WORK}') AND month >= ?"""
    # A running job is reserved from where the export left it to its time limit.
    first = f"finish / {SECONDS_PER_DAY}"
    last = f"(finish + seconds_left - 1) / {SECONDS_PER_DAY}"
    running = f"""SELECT project, {Kind.RESERVED}, {first}, min({last} - {first} + 1, {MAX_DAYS}),
        total({USD} * {REMAINING_RATIO}), total({GPU_HOURS} * {REMAINING_RATIO}) FROM entries INDEXED BY running
        WHERE {IS_RUNNING} AND is_current AND kind = 'actual' GROUP BY 1, 3, 4"""
    spans = defaultdict(list)
    for project, *span in (
        *connection.execute(f"{spent} UNION ALL {running}", (str(since),)),
        *_request_spans(connection, today, without),
        *_plan_spans(connection, today, without),
    ):
        spans[project].append(span)
    return {project: np.array(rows, dtype=float) for project, rows in spans.items()}


def by_day(spans: Array, unit: FundUnit, first: date, last: date) -> Array:
    """Return the spans' amounts with a row for each Kind and a column for each day from `first` to `last`."""
    length = (last - first).days + 1
    kind, first_day, days = spans[:, :3].astype(int).T
    daily_amount = spans[:, COLUMNS.index(unit)] / days
    offset = first_day - day_number(first)
    start, end = offset.clip(0, length), (offset + days).clip(0, length)
    # A single day's amount is added as it is, so that spend stays exact. A longer span is a step up and a step down.
    single_days, steps = np.zeros((2, len(Kind), length + 1))
    is_single, is_long = end - start == 1, end - start > 1
    np.add.at(single_days, (kind, start), daily_amount * is_single)
    np.add.at(steps, (kind, start), daily_amount * is_long)
    np.add.at(steps, (kind, end), -daily_amount * is_long)
    daily: Array = (single_days + steps.cumsum(axis=1).round(9))[:, :length]
    return daily


def _request_spans(
    connection: sqlite3.Connection, today: date, without: Collection[str]
) -> Iterator[tuple[Any, ...]]:
    """Yield a project and a span for what each request at an even pace has left, at the request's own rate.

    That begins today, or on the request's start if it is later. A planned entry stays on its own day.
    """
    # A request whose GPUs have no price has only its hours to go by.
    share_left = """min(CASE WHEN approved_usd OR NOT approved_gpu_hours
        THEN (reserved_usd - running_usd + unused_usd) / max(approved_usd, 0.01)
        ELSE (reserved_gpu_hours - running_gpu_hours + unused_gpu_hours) / approved_gpu_hours END, 1)"""
    sql = f"""SELECT project, max(start / {SECONDS_PER_DAY}, CASE WHEN plan_id THEN 0 ELSE ? END),
        max(CAST(days * {share_left} + 0.999 AS INTEGER), 1), total(reserved_usd - running_usd), total(unused_usd),
        total(reserved_gpu_hours - running_gpu_hours), total(unused_gpu_hours) FROM requests
        WHERE {_IS_OPEN} AND pace = '' GROUP BY 1, 2, 3"""
    rows = connection.execute(sql, (day_number(today), json.dumps(list(without))))
    for project, first, days, reserved_usd, unused_usd, reserved_hours, unused_hours in rows:
        for *when, usd in _reserved_first(first, days, reserved_usd, unused_usd):
            yield project, *when, usd, 0
        for *when, gpu_hours in _reserved_first(first, days, reserved_hours, unused_hours):
            yield project, *when, 0, gpu_hours


def _plan_spans(
    connection: sqlite3.Connection, today: date, without: Collection[str]
) -> Iterator[tuple[Any, ...]]:
    """Yield a project and a one-day span for what each request with an uneven pace has left.

    That is the end of its plan. The first of it is what is reserved, and has been launched, so it begins at once.
    """
    for unit in FundUnit:
        sql = f"""SELECT project, start / {SECONDS_PER_DAY}, pace, approved_{unit}, reserved_{unit} - running_{unit},
            unused_{unit} FROM requests WHERE {_IS_OPEN} AND pace != ''"""
        rows = connection.execute(sql, (json.dumps(list(without)),))
        for project, start, pace, approved, reserved, unused in rows:
            left, first = reserved + unused, max(start, day_number(today))
            if left <= 0:
                continue
            shares = Pace.model_validate_json(pace).remaining(unit, left / max(approved, left), first - start)
            of_reserved = np.diff(np.minimum(left * shares.cumsum(), reserved), prepend=0)
            by_kind = {
                Kind.RESERVED: np.trim_zeros(of_reserved, "f"),
                Kind.APPROVED: left * shares - of_reserved,
            }
            for kind, amounts in by_kind.items():
                for day in np.flatnonzero(amounts):
                    both_units = [amounts[day] * (unit is column) for column in FundUnit]
                    yield project, kind, first + day, 1, *both_units


def _reserved_first(
    first: int, days: int, reserved: float, approved: float
) -> list[tuple[Kind, int, int, float]]:
    """Spread two amounts at one daily rate, the reserved one first. Return (kind, first day, days, amount)."""
    if reserved <= 0 or approved <= 0:
        return [(Kind.RESERVED, first, days, reserved), (Kind.APPROVED, first, days, approved)]
    daily = (reserved + approved) / days
    days_before = min(int(reserved / daily), days - 1)
    days_after = days - days_before - 1
    mixed_day = first + days_before
    reserved_that_day = reserved - days_before * daily
    parts = [
        (Kind.RESERVED, first, days_before, days_before * daily),
        (Kind.RESERVED, mixed_day, 1, reserved_that_day),
        (Kind.APPROVED, mixed_day, 1, daily - reserved_that_day),
        (Kind.APPROVED, mixed_day + 1, days_after, days_after * daily),
    ]
    return [part for part in parts if part[2]]
