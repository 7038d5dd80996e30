"""Closed requests: each one's bill beside its estimate, and what it says about the team's speed."""

import json
import sqlite3
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import median
from typing import NamedTuple

from costcore.base import display
from costcore.base.errors import InputError
from costcore.estimator.records import MAX_PAST_RUNS, PastRun
from flopsheet.calibration.history import can_teach, past_run
from flopsheet.ledger.holds import GPU_HOURS, TAGGED
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests.request import Request
from flopsheet.requests.tickets import Ending
from flopsheet.slurm.cards import card_named
from flopsheet.slurm.tres import gpu_shares

MOST_BILLS = 200
# Their hours are spend, and not speed. An interrupted job goes on from its checkpoint, so its hours are work.
_FAILED = ("failed", "cancelled", "out of memory")
# Real over estimated hours. No published run lies outside this, so beyond it the jobs alone are not believed.
_USUAL_MISSES = (0.4, 5.5)
# Beside failed jobs of more than this share, a run must have taken this much of its estimate to be the whole work.
_FAILED_SHARE, _SLOW_ENOUGH = 0.1, 0.9


class _Jobs(NamedTuple):
    outcome: str
    gpu: str
    number: int
    gpu_hours: float
    finish: int


class _NoLessonError(Exception):
    """Says why a request tells nothing about speed."""


@dataclass(frozen=True)
class RequestBill:
    request: str
    purpose: str
    spent_usd: float
    likely_usd: float  # as it was sent
    low_usd: float
    high_usd: float
    is_whole: bool  # it did its planned work, so the bill can be set beside the estimate
    past: PastRun | None
    why_not: str

    @property
    def error(self) -> float:
        return self.likely_usd / self.spent_usd - 1

    @property
    def is_covered(self) -> bool:
        return round(self.low_usd, 2) <= round(self.spent_usd, 2) <= round(self.high_usd, 2)

    @property
    def lesson(self) -> str:
        if self.past is None:
            return f"It does not correct later estimates: {self.why_not}."
        return (
            f"It corrects later estimates: its work took {display.gpu_hours(self.past.gpu_hours)}, which is "
            f"{display.times(self.past.miss)} the estimate with no speed given."
        )


def summary(bills: list[RequestBill]) -> str:
    if not (whole := [each for each in bills if each.is_whole and each.spent_usd > 0]):
        return "No closed request has yet done its planned work and had its bill imported."
    miss = display.percent(median(abs(each.error) for each in whole))
    return (
        f"On {display.plural(len(whole), 'finished request')}, the estimate missed the bill by a median {miss}. "
        f"Its range held {sum(each.is_covered for each in whole):,} of them."
    )


def edition(ledger: Ledger) -> object:
    """Changes when the bills do, and is quick to read."""
    query = """SELECT count(*), max(last_event), total(spent_gpu_hours), total(spent_usd), total(reserved_usd)
        FROM requests WHERE status = 'closed'"""
    with ledger.reading() as connection:
        return connection.execute(query).fetchone()


def bills_in(ledger: Ledger, request_id: str | None = None) -> list[RequestBill]:
    """The latest first."""
    query = """SELECT id, purpose, spent_usd, json_extract(figures, '$.likely_usd', '$.low_usd', '$.high_usd'),
        outcome, document FROM (SELECT * FROM requests WHERE status = 'closed' AND coalesce(id = ?, 1)
        ORDER BY last_event DESC LIMIT ?) JOIN revisions ON request = id AND number = revision
        ORDER BY last_event DESC"""
    with ledger.reading() as connection:
        return [
            _bill(connection, *row) for row in connection.execute(query, (request_id, MOST_BILLS)).fetchall()
        ]


def closed_runs(ledger: Ledger) -> list[PastRun]:
    return [each.past for each in bills_in(ledger) if each.past][:MAX_PAST_RUNS]


def _bill(
    connection: sqlite3.Connection,
    id_: str,
    purpose: str,
    spent: float,
    ends: str,
    outcome: str,
    document: str,
) -> RequestBill:
    query = f"""SELECT outcome, gpu, count(*), total({GPU_HOURS}), max(finish) FROM entries WHERE {TAGGED}
        GROUP BY outcome, gpu ORDER BY 5, outcome = 'completed'"""
    jobs = tuple(_Jobs(*row) for row in connection.execute(query, (id_,)))
    likely, low, high = json.loads(ends)
    return RequestBill(id_, purpose, spent, likely, low, high, *_judged(id_, document, outcome, jobs))


@lru_cache(maxsize=2 * MOST_BILLS)
def _judged(
    id_: str, document: str, outcome: str, jobs: tuple[_Jobs, ...]
) -> tuple[bool, PastRun | None, str]:
    is_whole = False
    try:
        _must_have_finished(outcome, jobs)
        is_whole = True
        request = Request.from_json(document)
        past = replace(_past_run(request, jobs), request=id_)
        failed = sum(each.gpu_hours for each in jobs if each.outcome in _FAILED)
        if past.miss < _SLOW_ENOUGH and failed > _FAILED_SHARE * past.gpu_hours:
            raise _NoLessonError(
                "it may have gone on from a failed job's checkpoint, and so look faster than it was"
            )
        is_sure = outcome == Ending.FINISHED and not any(each.outcome in _FAILED for each in jobs)
        if not (is_sure or _USUAL_MISSES[0] <= past.miss <= _USUAL_MISSES[1]):
            is_whole = outcome == Ending.FINISHED
            raise _NoLessonError(
                f"the jobs that did not fail took {display.times(past.miss)} the estimate, so they may not "
                "be the planned work"
            )
    except _NoLessonError as reason:
        return is_whole, None, str(reason)
    except InputError:
        return is_whole, None, "today's catalog cannot price it"
    return True, past, ""


def _must_have_finished(outcome: str, jobs: tuple[_Jobs, ...]) -> None:
    """As its closer said, or else as its last job ended."""
    if outcome in (Ending.FAILED, Ending.ABANDONED):
        raise _NoLessonError(f"it {Ending(outcome).words}")
    if not jobs:
        raise _NoLessonError("none of its spend is imported yet")
    if any(each.outcome == "running" for each in jobs):
        raise _NoLessonError("the last import shows a job of it still running")
    if not outcome and jobs[-1].outcome != "completed":
        raise _NoLessonError(
            "its last job is not known to have completed, and nobody has said that it finished"
        )


def _past_run(request: Request, jobs: tuple[_Jobs, ...]) -> PastRun:
    work = [each for each in jobs if each.outcome not in _FAILED]
    if len(request.runs) != 1 or request.sweeps:
        raise _NoLessonError("its hours are not those of one run")
    (run,) = request.runs_as_priced
    if not can_teach(run):
        raise _NoLessonError("it gives no model and amount of data")
    if (hours := sum(each.gpu_hours for each in work)) <= 0 or any(not each.gpu_hours for each in work):
        raise _NoLessonError("the GPU-hours of its work are not known")
    if request.rerun_allowance and sum(each.number for each in work if each.outcome == "completed") > 1:
        raise _NoLessonError("some of its jobs may be reruns")
    cards = (card_named(kind) for each in work for kind in gpu_shares(each.gpu))
    if not run.peak_tflops and any(card and card.generation != run.card.generation for card in cards):
        raise _NoLessonError(f"it ran on another GPU than the {run.card.name}")
    return past_run(request.purpose, run, hours)
