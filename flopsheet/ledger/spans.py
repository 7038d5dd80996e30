"""What is spent, reserved and approved, as amounts that are spread evenly over whole days."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from costcore.formulas import Array
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import SECONDS_PER_DAY, seconds_of
from flopsheet.ledger.holds import GPU_HOURS, IS_RUNNING, TO_COME, USD
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.totals import FORESEEN

MOST_DAYS = 3653  # A run of more than ten years is counted within ten.


class Kind(IntEnum):
    SPENT = 0
    FORESEEN = 1  # the part of SPENT that belongs to requests and running jobs
    RESERVED = 2  # launched, and not yet in any import
    APPROVED = 3  # not yet launched. Open plans are among these.


class Span(NamedTuple):
    kind: Kind
    first: int  # in days since 1970
    days: int
    usd: float
    gpu_hours: float


def day_number(day: date) -> int:
    return seconds_of(day) // SECONDS_PER_DAY


def whole_days(hours: float) -> int:
    return min(max(math.ceil(round(hours / 24, 6)), 1), MOST_DAYS)


def load(
    connection: sqlite3.Connection, today: date, since: Month, without: Collection[int | str]
) -> dict[str, Array]:
    """Each project's spans, one to a row. `without` holds the ids of plans and requests to leave out."""
    spans = defaultdict(list)
    for project, *span in (
        *_spent(connection, since),
        *_running_jobs(connection),
        *_plans(connection, without),
        *_requests(connection, today, without),
    ):
        spans[project].append(span)
    return {project: np.array(rows, dtype=float) for project, rows in spans.items()}


def by_day(spans: Array, unit: FundUnit, first: date, last: date) -> Array:
    """A row for each Kind, and a column for each day."""
    length = (last - first).days + 1
    kind, begins, days = spans[:, 0].astype(int), spans[:, 1].astype(int) - day_number(first), spans[:, 2]
    each_day = spans[:, Span._fields.index(unit)] / days
    ends = (begins + days.astype(int)).clip(0, length)
    begins = begins.clip(0, length)
    # One day's amount is added as it is, so that spend stays exact. A longer one is a step up and a step down.
    single, steps = np.zeros((2, len(Kind), length + 1))
    is_single, is_long = ends - begins == 1, ends - begins > 1
    np.add.at(single, (kind[is_single], begins[is_single]), each_day[is_single])
    np.add.at(steps, (kind[is_long], begins[is_long]), each_day[is_long])
    np.add.at(steps, (kind[is_long], ends[is_long]), -each_day[is_long])
    daily: Array = (single + steps.cumsum(axis=1).round(9))[:, :length]
    return daily


_Row = tuple[str, int, int, int, float, float]  # a project, and the fields of a Span


def _spent(connection: sqlite3.Connection, since: Month) -> list[_Row]:
    return connection.execute(
        f"""SELECT project, CASE facet WHEN 'day' THEN {Kind.SPENT} ELSE {Kind.FORESEEN} END,
        strftime('%s', label) / {SECONDS_PER_DAY}, 1, {USD}, {GPU_HOURS}
        FROM totals WHERE facet IN ('day', '{FORESEEN}') AND month >= ?""",
        (str(since),),
    ).fetchall()


def _running_jobs(connection: sqlite3.Connection) -> list[_Row]:
    """From where the export left each, to its time limit."""
    first, last = f"finish / {SECONDS_PER_DAY}", f"(finish + seconds_left - 1) / {SECONDS_PER_DAY}"
    return connection.execute(
        f"""SELECT project, {Kind.RESERVED}, {first}, min({last} - {first} + 1, {MOST_DAYS}),
        total({USD} * {TO_COME}), total({GPU_HOURS} * {TO_COME}) FROM entries INDEXED BY running
        WHERE {IS_RUNNING} AND is_current AND kind = 'actual' GROUP BY 1, 3, 4"""
    ).fetchall()


def _plans(connection: sqlite3.Connection, without: Collection[int | str]) -> Iterator[_Row]:
    for id_, project, day, usd, hours in connection.execute(
        f"""SELECT id, project, start / {SECONDS_PER_DAY}, {USD}, {GPU_HOURS} FROM entries INDEXED BY plans
        WHERE kind = 'planned' AND is_current AND actual_usd IS NULL"""
    ):
        if id_ not in without:
            yield project, Kind.APPROVED, day, 1, usd, hours


def _requests(connection: sqlite3.Connection, today: date, without: Collection[int | str]) -> Iterator[_Row]:
    """The rest of a request lies ahead at its own pace, from today or from its start if that is later."""
    ids = [each for each in without if isinstance(each, str)]
    left = "days * min((reserved_usd - running_usd + unused_usd) / max(approved_usd, 0.01), 1)"
    for project, first, length, *amounts in connection.execute(
        f"""SELECT project, max(start / {SECONDS_PER_DAY}, ?), max(CAST({left} + 0.999 AS INTEGER), 1),
        total(reserved_usd - running_usd), total(reserved_gpu_hours - running_gpu_hours),
        total(unused_usd), total(unused_gpu_hours) FROM requests
        WHERE reserved_usd + reserved_gpu_hours + unused_usd > 0 AND id NOT IN ({", ".join("?" * len(ids))})
        GROUP BY 1, 2, 3""",
        (day_number(today), *ids),
    ):
        for reserved, unused, (usd, hours) in (
            (amounts[0], amounts[2], (1, 0)),
            (amounts[1], amounts[3], (0, 1)),
        ):
            for kind, day, days, amount in _in_turn(first, length, reserved, unused):
                yield project, kind, day, days, amount * usd, amount * hours


def _in_turn(first: int, days: int, reserved: float, unused: float) -> list[tuple[Kind, int, int, float]]:
    """Every day takes the same, and what is launched runs before what is not. One day holds some of each."""
    if not reserved or not unused:
        return [(Kind.RESERVED if reserved else Kind.APPROVED, first, days, reserved + unused)]
    each_day = (reserved + unused) / days
    before = min(int(reserved / each_day), days - 1)
    after, part = days - before - 1, reserved - before * each_day
    spans = [
        (Kind.RESERVED, first, before, before * each_day),
        (Kind.RESERVED, first + before, 1, part),
        (Kind.APPROVED, first + before, 1, each_day - part),
        (Kind.APPROVED, first + before + 1, after, after * each_day),
    ]
    return [span for span in spans if span[2]]
