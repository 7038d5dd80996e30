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


def with_plan(app_state: AppState, plan: Request, **changes: Any) -> AppState:
    """Return the state with this plan, at today's prices. A plan that cannot be priced raises an InputError."""
    plan = plan.with_prices()
    price_plan(plan)
    return app_state.edit(request=plan, **changes)


def with_new_stages(app_state: AppState, stages: Sequence[Stage], **new_plan: Any) -> AppState:
    """Return the state with these stages at the end of the user's plan. Without one, they start a `new_plan`."""
    plan = app_state.request
    if plan is None or plan.invented:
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
    return app_state.edit(**open_run_changes(run)).edit(request=app_state.plan, stage_is_on="estimate")


def with_stage_in_sweep(app_state: AppState) -> AppState:
    """Return the state with the open stage as the only sweep, and with its run if it has one."""
    stage = app_state.plan.stages[app_state.open_stage]
    if stage.run:
        app_state = app_state.edit(**open_run_changes(stage.run))
    return app_state.edit(sweeps=[stage.sweep], request=app_state.plan, stage_is_on="sweep")


def with_stage_saved(app_state: AppState) -> AppState:
    """Return the state with the run or the sweeps in place of the stage that was opened as them."""
    plan, index = app_state.plan, app_state.open_stage
    stage = plan.stages[index]
    stages = [stage.with_run(app_state.run)]
    if app_state.stage_is_on == "sweep":
        stages = sweep_stages(app_state)
        name = stage.name if stages[0].name == stage.sweep.name else stages[0].name
        stages[0] = stages[0].edit(name=name, start=stage.start)
    return with_plan(app_state, plan.with_stage(index, *stages))
