"""Switching between the kinds of run. They share a model, a GPU and its prices; each keeps the rest."""

from costcore.estimator.workloads import WORKLOADS
from flopsheet.state.app_state import Sheet
from flopsheet.state.example_runs import opening_run
from flopsheet.state.left_runs import LeftRun, kept_after


def left_as(sheet: Sheet, kind: str) -> LeftRun | None:
    return next((left for left in sheet.other_kinds if left.run.kind.id == kind), None)


def switched(sheet: Sheet, kind: str) -> Sheet:
    """Return the sheet with the run of this kind as it was left, or else with its example."""
    if kind == sheet.run.kind.id:
        return sheet
    left = left_as(sheet, kind) or LeftRun(run=opening_run(WORKLOADS[kind]))
    incoming = left.updated_from(sheet.open_run)
    others = kept_after(sheet.other_kinds, sheet.open_run, incoming)
    return sheet.edit(run=incoming.run, set_aside=incoming.set_aside, other_kinds=others)
