"""A team's own finished runs, set beside their estimates so that they can correct later ones."""

from collections.abc import Sequence

from costcore.base import display
from costcore.catalog.accelerators import Accelerator
from costcore.catalog.fitted import Fitted
from costcore.estimator import Estimate, kernel
from costcore.estimator.job import resolve
from costcore.estimator.learning import weights_of
from costcore.estimator.records import MAX_PAST_RUNS, PastRun
from costcore.estimator.scenario import SPEEDS, Scenario
from costcore.estimator.steps import Key

_LONGEST_NAME = 80
_DIGITS = 5  # which keeps a link short


def can_teach(run: Scenario) -> bool:
    """Whether it has an estimate of Flopsheet's own to be set beside."""
    step_is_known = run.data.step_is_known or not run.seconds_per_step
    return bool(run.total_tokens and (run.params or run.model) and step_is_known)


def past_run(
    name: str, run: Scenario, gpu_hours: float, card: Accelerator | None = None, fit: Fitted | None = None
) -> PastRun:
    """Whatever speed or correction it was planned with, it is measured against the estimate that has neither."""
    unaided = run.edit(**dict.fromkeys(SPEEDS), awaits=None, measured_on=None, past_runs=None)
    job = resolve(unaided, card=card, fit=fit)
    assert job.shape
    figures = (job.shape.total, unaided.total_tokens, gpu_hours, kernel.bill(job).likely_gpu_hours)
    params, tokens, hours, estimated = (display.rounded(float(each or 0), _DIGITS) for each in figures)
    name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
    return PastRun(params, tokens, run.gpu, hours, estimated, run.kind.id, run.method, name=name)


def with_table(run: Scenario, table: Sequence[PastRun]) -> Scenario:
    """A table's runs take the place of an earlier table's. Those of a ledger stay."""
    return _holding(run, [*(each for each in run.past_runs or () if each.request), *table])


def with_closed(run: Scenario, closed: Sequence[PastRun]) -> Scenario:
    """A ledger's runs take the place of any ledger's from before. Those of a table stay."""
    return _holding(run, [*closed, *(each for each in run.past_runs or () if not each.request)])


def _holding(run: Scenario, past: list[PastRun]) -> Scenario:
    """Where they are too many for a link, it keeps those most like itself."""
    if len(past) > MAX_PAST_RUNS and can_teach(run) and (shape := resolve(run).shape):
        weights = weights_of(past, run, shape.total, run.total_tokens or 1.0)
        weights *= [each.kind.evidence is run.kind.evidence for each in past]
        past = [past[place] for place in (-weights).argsort(kind="stable")]
    return run if not past and run.past_runs is None else run.edit(past_runs=past[:MAX_PAST_RUNS])


def correction_sentence(result: Estimate) -> str:
    """Empty if the team's runs had no say."""
    if not (moves := result.steps(Key.PAST_RUN)):
        return ""
    change = round(result.correction - 1, 3)
    runs, moved = display.plural(len(moves), "earlier run"), display.signed(display.percent(change))
    most = ", most of all" if moves[1:] else ""
    return f"Learning from {runs} moves the estimate by {moved}{most}: {moves[0].source}."
