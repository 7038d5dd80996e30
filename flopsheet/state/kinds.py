"""Switching between the kinds of run. They share a model, a GPU and its prices; each keeps the rest."""

from costcore.estimator.workloads import WORKLOADS
from flopsheet.state.app_state import AppState
from flopsheet.state.example_runs import opening_run
from flopsheet.state.left_runs import LeftRun, kept_after


def left_as(app_state: AppState, kind: str) -> LeftRun | None:
    return next((left for left in app_state.other_kinds if left.run.kind.id == kind), None)


def switched(app_state: AppState, kind: str) -> AppState:
    """Return the sheet with the run of this kind as it was left, or else with its example."""
    if kind == app_state.run.kind.id:
        return app_state
    left = left_as(app_state, kind) or LeftRun(run=opening_run(WORKLOADS[kind]))
    incoming = left.updated_from(app_state.open_run)
    others = kept_after(app_state.other_kinds, app_state.open_run, incoming)
    return app_state.edit(run=incoming.run, set_aside=incoming.set_aside, other_kinds=others)
