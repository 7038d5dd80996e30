"""Moves work between the plan and the pages that price one run or one sweep."""

from collections.abc import Sequence
from typing import Any

from costcore.estimator.pricing import with_price
from costcore.estimator.scenario import Scenario
from costcore.planning.plan import Stage
from costcore.planning.priced_plan import price_plan
from flopsheet.requests.request import Request
from flopsheet.state.app_state import AppState, open_run_changes
from flopsheet.state.request_sources import sweep_stages

_OWN_WORK = ("run", "set_aside", "other_kinds", "sweeps")


def with_plan(app_state: AppState, plan: Request, **changes: Any) -> AppState:
    """Return the state with this plan, at today's prices. A plan that cannot be priced raises an InputError."""
    plan = plan.with_prices()
    price_plan(plan)
    return app_state.edit(request=plan, **changes)


def with_new_stages(
    app_state: AppState, stages: Sequence[Stage], replaces: Sequence[str] = (), **new_plan: Any
) -> AppState:
    """Return the state with these stages at the end of the user's plan.

    They start a `new_plan` if the user has none, or if it has only stages with the names in `replaces`.
    """
    plan = app_state.request
    if plan is None or plan.invented or {stage.name for stage in plan.stages} <= set(replaces):
        plan = Request.build(
            **{"name": "My project", "project": app_state.project, **new_plan}, stages=stages
        )
    else:
        plan = plan.edit(stages=[*plan.stages, *stages])
    return with_plan(app_state, plan, open_stage=len(plan.stages) - 1)


def with_stage_in_estimate(app_state: AppState) -> AppState:
    """Return the state with the open stage's run on Estimate. Known hours become a run of that many."""
    stage = app_state.plan.stages[app_state.open_stage]
    run = stage.run
    if stage.own_hours or run is None:
        price = stage.price or (run and with_price(run).price)
        hours = (
            {"gpu": "cpu", "run_time": stage.machine_hours}
            if stage.on_cpu
            else {"gpu_hours": stage.gpu_hours}
        )
        run = Scenario.build(**hours, gpus=None if stage.on_cpu else stage.gpus or 1, price=price)
    elif stage.price:
        run = run.edit(price=stage.price)
    return _with_stage_open(app_state, "estimate", run)


def with_stage_in_sweep(app_state: AppState) -> AppState:
    """Return the state with the open stage as the only sweep, and with its run if it has one."""
    stage = app_state.plan.stages[app_state.open_stage]
    return _with_stage_open(app_state, "sweep", stage.run, sweeps=[stage.sweep])


def _with_stage_open(app_state: AppState, page: str, run: Scenario | None, **changes: Any) -> AppState:
    own = with_stage_closed(app_state)
    stage_edit = {"page": page, **{field: getattr(own, field) for field in _OWN_WORK}}
    opened = own.edit(**open_run_changes(run)) if run else own
    return opened.edit(request=own.plan, stage_edit=stage_edit, **changes)


def with_stage_closed(app_state: AppState) -> AppState:
    """Return the state with the user's own run and sweeps back in place of the stage's."""
    if app_state.stage_edit is None:
        return app_state
    own_work = {field: getattr(app_state.stage_edit, field) for field in _OWN_WORK}
    return AppState.build(**dict(app_state) | own_work | {"stage_edit": None})


def with_stage_saved(app_state: AppState) -> AppState:
    """Return the state with the run or the sweeps in place of the stage that was opened as them."""
    plan, index = app_state.plan, app_state.open_stage
    stage = plan.stages[index]
    if app_state.stage_edit and app_state.stage_edit.page == "sweep":
        stages = sweep_stages(app_state)
        name = stage.name if stages[0].name == stage.sweep.name else stages[0].name
        stages[0] = stages[0].edit(name=name, start=stage.start)
    else:
        stages = [stage.with_run(app_state.run)]
    return with_plan(with_stage_closed(app_state), plan.with_stage(index, *stages))
