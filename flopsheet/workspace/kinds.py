"""Switching between the kinds of run. They share a model, a GPU and its prices; each keeps the rest."""

from typing import Any

from costcore.base.errors import InputError
from costcore.estimator.scenario import Scenario
from costcore.estimator.workloads import WORKLOADS
from flopsheet.workspace.example_runs import opening_run
from flopsheet.workspace.sheet import LeftRun, Sheet
from flopsheet.workspace.ways_in import SIZE, is_sized

_SHARED = (
    *("gpu", "peak_tflops", "memory_gb", "precision", "watts", "pue", "grid"),
    *("price", "spot", "on_demand_quote", "spot_quote"),
    *("interrupt_every", "checkpoint_every", "checkpoint_takes", "restart_takes"),
    *("past_runs", "learn"),
)


def left_as(sheet: Sheet, kind: str) -> LeftRun | None:
    return next((left for left in sheet.other_kinds if left.run.kind.id == kind), None)


def switched(sheet: Sheet, kind: str) -> Sheet:
    """With the run of this kind as it was left, or else its example."""
    if kind == sheet.run.kind.id:
        return sheet
    back = left_as(sheet, kind) or LeftRun(run=opening_run(WORKLOADS[kind]))
    others = [left for left in sheet.other_kinds if left.run.kind.id not in (kind, sheet.run.kind.id)]
    changes = {**dict(back), "other_kinds": [*others, LeftRun(run=sheet.run, set_aside=sheet.set_aside)]}
    try:
        return sheet.edit(**{**changes, "run": _brought_up_to_date(back.run, sheet)})
    except InputError:
        # Its speed is impossible with today's GPU or model, so it keeps those that it had.
        return sheet.edit(**changes)


def _brought_up_to_date(run: Scenario, sheet: Sheet) -> Scenario:
    shared: dict[str, Any] = {field: getattr(sheet.run, field) for field in _SHARED}
    sized = next(filter(is_sized, [sheet.run, *reversed(sheet.set_aside.values())]), None)
    if sized and is_sized(run):
        shared |= {field: getattr(sized, field) for field in SIZE}
    return Scenario.build(**{**dict(run), **shared})
