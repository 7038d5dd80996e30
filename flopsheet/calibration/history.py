"""Compares a team's finished runs with their estimates, so that they can correct later estimates."""

from collections.abc import Sequence

from costcore.base import display
from costcore.catalog.accelerators import Accelerator
from costcore.catalog.fitted import Fitted
from costcore.estimator import Estimate
from costcore.estimator.bill import bill_of
from costcore.estimator.learning import weights_of
from costcore.estimator.records import MAX_PAST_RUNS, PastRun
from costcore.estimator.resolved import resolve
from costcore.estimator.scenario import SPEEDS, Scenario
from costcore.estimator.steps import Key

_MAX_NAME_CHARS = 80
_STORED_DIGITS = 5  # Rounding keeps links short.


def can_correct_estimates(run: Scenario) -> bool:
    """Return whether the run has a model and a token count, so that its hours can be compared with an estimate."""
    step_is_known = run.data.step_is_known or not run.seconds_per_step
    return bool(run.total_tokens and (run.params or run.model) and step_is_known)


def build_past_run(
    name: str, run: Scenario, gpu_hours: float, gpu: Accelerator | None = None, fit: Fitted | None = None
) -> PastRun:
    """Return the record of a finished run. Its estimate ignores any speed or correction that it was planned with."""
    plain_run = run.edit(**dict.fromkeys(SPEEDS), awaits=None, measured_on=None, past_runs=None)
    resolved = resolve(plain_run, card=gpu, fit=fit)
    assert resolved.shape
    values = (
        resolved.shape.total,
        plain_run.total_tokens,
        gpu_hours,
        bill_of(resolved).likely_gpu_hours,
    )
    params, tokens, hours, estimated = (
        display.rounded(float(value or 0), _STORED_DIGITS) for value in values
    )
    if len(name) > _MAX_NAME_CHARS:
        name = f"{name[: _MAX_NAME_CHARS - 1]}…"
    return PastRun(params, tokens, run.gpu, hours, estimated, run.kind.id, run.method, name=name)


def with_uploaded_runs(run: Scenario, table: Sequence[PastRun]) -> Scenario:
    """Replace the past runs that came from an uploaded table, and keep those from a ledger."""
    return _with_past_runs(run, [*(past for past in run.past_runs or () if past.request), *table])


def with_ledger_runs(run: Scenario, closed: Sequence[PastRun]) -> Scenario:
    """Replace the past runs that came from a ledger, and keep those from an uploaded table."""
    return _with_past_runs(run, [*closed, *(past for past in run.past_runs or () if not past.request)])


def _with_past_runs(run: Scenario, past_runs: list[PastRun]) -> Scenario:
    """Set the past runs. If there are too many for a link, keep those most similar to this run."""
    if not past_runs and run.past_runs is None:
        return run
    if len(past_runs) > MAX_PAST_RUNS and can_correct_estimates(run):
        shape = resolve(run).shape
        assert shape
        weights = weights_of(past_runs, run, shape.total, run.total_tokens or 1.0)
        weights *= [past.kind.evidence is run.kind.evidence for past in past_runs]
        past_runs = [past_runs[index] for index in (-weights).argsort(kind="stable")]
    return run.edit(past_runs=past_runs[:MAX_PAST_RUNS])


def correction_sentence(result: Estimate) -> str:
    """Return how far the team's past runs moved an estimate, or "" if they did not."""
    corrections = result.steps(Key.PAST_RUN)
    if not corrections:
        return ""
    runs = display.plural(len(corrections), "earlier run")
    change = display.signed(display.percent(round(result.correction - 1, 3)))
    if len(corrections) > 1:
        change += ". The largest effect"
    return f"Learning from {runs} moves the estimate by {change}: {corrections[0].source}."
