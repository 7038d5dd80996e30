"""Compares closed requests with their bills, and picks those that can correct later estimates."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import median
from typing import NamedTuple

from costcore.base import display
from costcore.base.errors import InputError
from costcore.estimator.records import MAX_PAST_RUNS, PastRun
from flopsheet.calibration.history import build_past_run, can_correct_estimates
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.reservations import GPU_HOURS, IS_TAGGED
from flopsheet.requests.request import Request
from flopsheet.requests.sent_requests import Outcome
from flopsheet.slurm.gpu_names import match_site_gpu
from flopsheet.slurm.tres import gpu_shares

MAX_BILLS = 200
# The hours of these jobs cost money but did no work. An interrupted job resumes from a checkpoint, so it did.
_FAILED = ("failed", "cancelled", "out of memory")
# Actual over estimated hours. No published run lies outside this range, so there the outcome must be confirmed.
_MIN_USUAL_RATIO = 0.4
_MAX_USUAL_RATIO = 5.5
# If failed jobs took more than this share of the hours, a run below this ratio may have resumed from one of them.
_MAX_FAILED_SHARE = 0.1
_MIN_RATIO_AFTER_FAILURES = 0.9


class _JobGroup(NamedTuple):
    """A request's jobs with one outcome and GPU type."""

    outcome: str
    gpu: str
    jobs: int
    gpu_hours: float


@dataclass(frozen=True)
class RequestBill:
    """A closed request's spend, beside the estimate that it was sent with."""

    request: str
    purpose: str
    spent_usd: float
    likely_usd: float
    low_usd: float
    high_usd: float
    is_finished: bool  # It did its planned work, so its bill is comparable with its estimate.
    past: PastRun | None  # the run that corrects later estimates, if it does
    why_not: str  # otherwise, the reason

    @property
    def error(self) -> float:
        """The estimate's error, as a fraction of the bill."""
        return self.likely_usd / self.spent_usd - 1

    @property
    def is_covered(self) -> bool:
        """Whether the bill lies inside the 80% range."""
        return round(self.low_usd, 2) <= round(self.spent_usd, 2) <= round(self.high_usd, 2)

    @property
    def correction_sentence(self) -> str:
        """A sentence on whether it corrects later estimates."""
        if self.past is None:
            return f"It does not correct later estimates: {self.why_not}."
        return (
            f"It corrects later estimates: its work took {display.gpu_hours(self.past.gpu_hours)}, which is "
            f"{display.times(self.past.miss)} the estimate with no speed given."
        )


def summarize_bills(bills: list[RequestBill]) -> str:
    """Return a sentence on how close the estimates of the finished requests came to their bills."""
    finished = [bill for bill in bills if bill.is_finished and bill.spent_usd > 0 and bill.likely_usd]
    if not finished:
        return "No request has finished its planned work and had its bill imported yet."
    error = display.percent(median(abs(bill.error) for bill in finished))
    return (
        f"On {display.plural(len(finished), 'finished request')}, the estimate missed the bill by a median {error}. "
        f"Its range held {sum(bill.is_covered for bill in finished):,} of them."
    )


def cache_key(ledger: Ledger) -> object:
    """Return a cache key that changes when the bills do, and is quick to read."""
    return ledger.query(
        """SELECT count(*), max(last_event), total(spent_gpu_hours), total(spent_usd), total(reserved_usd)
        FROM requests WHERE status = 'closed'"""
    )


def load_bills(ledger: Ledger, request_id: str | None = None) -> list[RequestBill]:
    """Return the bills of the latest closed requests, or of one of them. Plans have no estimate to compare."""
    closed_sql = """SELECT id, purpose, spent_usd, json_extract(figures, '$.likely_usd', '$.low_usd', '$.high_usd'),
        outcome, document FROM (SELECT * FROM requests WHERE status = 'closed' AND plan_id IS NULL
        AND coalesce(id = ?, 1) ORDER BY last_event DESC LIMIT ?) JOIN revisions ON request = id AND number = revision
        ORDER BY last_event DESC"""
    jobs_sql = f"""SELECT outcome, gpu, count(*), total({GPU_HOURS}) FROM entries WHERE {IS_TAGGED}
        GROUP BY outcome, gpu ORDER BY max(finish), outcome = 'completed'"""
    bills = []
    with ledger.reading() as connection:
        closed = connection.execute(closed_sql, (request_id, MAX_BILLS)).fetchall()
        for closed_id, purpose, spent_usd, estimates, outcome, document in closed:
            groups = tuple(_JobGroup(*row) for row in connection.execute(jobs_sql, (closed_id,)))
            likely_usd, low_usd, high_usd = json.loads(estimates)
            assessment = _assess(closed_id, document, outcome, groups)
            bills.append(
                RequestBill(closed_id, purpose, spent_usd, likely_usd, low_usd, high_usd, *assessment)
            )
    return bills


def closed_runs(ledger: Ledger) -> list[PastRun]:
    """Return the finished runs that correct later estimates, latest first."""
    return [bill.past for bill in load_bills(ledger) if bill.past][:MAX_PAST_RUNS]


@lru_cache(maxsize=2 * MAX_BILLS)
def _assess(
    request_id: str, document: str, outcome: str, groups: tuple[_JobGroup, ...]
) -> tuple[bool, PastRun | None, str]:
    """Return the `is_finished`, `past` and `why_not` of a closed request."""
    reason = _why_unfinished(outcome, groups)
    if reason:
        return False, None, reason
    work = [group for group in groups if group.outcome not in _FAILED]
    failed = [group for group in groups if group.outcome in _FAILED]
    try:
        request = Request.from_json(document)
        reason = _why_no_speed(request, work)
        if reason:
            return True, None, reason
        past = build_past_run(
            request.name, request.stages[0].scenarios[0], sum(group.gpu_hours for group in work)
        )
    except InputError:
        return True, None, "today's catalog cannot price it"
    failed_share = sum(group.gpu_hours for group in failed) / past.gpu_hours
    if past.miss < _MIN_RATIO_AFTER_FAILURES and failed_share > _MAX_FAILED_SHARE:
        reason = "it may have resumed from a failed job's checkpoint, and so look faster than it was"
        return True, None, reason
    is_confirmed = outcome == Outcome.FINISHED
    if (failed or not is_confirmed) and not _MIN_USUAL_RATIO <= past.miss <= _MAX_USUAL_RATIO:
        reason = (
            f"the jobs that did not fail took {display.times(past.miss)} the estimate, so they may not be the "
            "planned work"
        )
        return is_confirmed, None, reason
    return True, replace(past, request=request_id), ""


def _why_unfinished(outcome: str, groups: tuple[_JobGroup, ...]) -> str:
    """Return why a request did not finish, going by its outcome or else by its last job, or "" if it did."""
    if outcome in (Outcome.FAILED, Outcome.ABANDONED):
        return f"it {Outcome(outcome).label}"
    if not groups:
        return "none of its spend is imported yet"
    if any(group.outcome == "running" for group in groups):
        return "the last import shows one of its jobs still running"
    if not outcome and groups[-1].outcome != "completed":
        return "its last job is not known to have completed, and nobody has said that it finished"
    return ""


def _why_no_speed(request: Request, work: list[_JobGroup]) -> str:
    """Return why the hours of a finished request do not measure one run's speed, or "" if they do."""
    stage, *others = request.stages
    if others or not stage.is_single_run:
        return "its hours are not those of one run"
    (run,) = stage.scenarios
    if run.card.is_cpu:
        return "it ran on a CPU machine"
    if run.in_samples:
        return "only runs that are counted in tokens do"
    if not can_correct_estimates(run):
        return "it gives no model and amount of data"
    if not work or not all(group.gpu_hours for group in work):
        return "the GPU-hours of its work are not known"
    if (request.margin or stage.failed_share) and sum(
        group.jobs for group in work if group.outcome == "completed"
    ) > 1:
        return "some of its jobs may be reruns"
    gpus = (match_site_gpu(name) for group in work for name in gpu_shares(group.gpu))
    if not run.peak_tflops and any(gpu and gpu.generation != run.card.generation for gpu in gpus):
        return f"it ran on another GPU than the {run.card.name}"
    return ""
