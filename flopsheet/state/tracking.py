"""Connects a tracked run to its request, and applies a log's speed to the run on the Estimate page."""

from contextlib import suppress
from typing import Any

from costcore.base import display
from costcore.base.errors import InputError
from costcore.catalog.accelerators import CPU
from costcore.estimator import overheads
from costcore.estimator.conditions import DEGREES, MODEL_FIELDS
from costcore.estimator.resolved import resolve
from costcore.estimator.scenario import Scenario
from costcore.planning.price_edits import HARDWARE_AND_PRICE
from costcore.planning.priced_plan import PricedStage
from flopsheet.files.questions import Question
from flopsheet.requests.pricing import price_request
from flopsheet.requests.sent_requests import SentRequest
from flopsheet.requests.store import RequestStore
from flopsheet.state.app_state import AppState, open_run_changes
from flopsheet.tracking.forecast import Forecast
from flopsheet.tracking.inputs import TrackInputs
from flopsheet.tracking.plans import Approval, RunPlan, choose_hardware, plan_with_price
from flopsheet.tracking.progress import Progress

# Trainers count parameters in different ways. Beyond this factor, the log is of another model.
_SAME_MODEL_FACTOR = 1.15
_SAME_BATCH_FACTOR = 1.1


def list_runs(store: RequestStore, request: SentRequest) -> dict[int, str]:
    """Return the names of a request's stages that are one run each, by their number in the plan."""
    named = zip(store.document(request).stages, request.estimate.parts, strict=False)
    return {number: name for number, (stage, (name, _)) in enumerate(named, start=1) if stage.is_single_run}


def plan_from_request(tracked: TrackInputs, store: RequestStore, request_id: str) -> RunPlan:
    """Return a request's plan for the tracked run. Raise a Question if it is unclear which of its runs that is."""
    request = store.get(request_id)
    document, estimate, runs = store.document(request), request.estimate, list_runs(store, request)
    on_cpu = tracked.gpu.lower() == CPU.id if tracked.gpu else not document.uses_gpus
    mean_price = estimate.usd_per_machine_hour if on_cpu else estimate.usd_per_gpu_hour
    plan = RunPlan(mean_price, "the request's mean price", on_cpu)
    run_number, other_usd, other_gpu_hours = None, 0.0, 0.0
    stages = price_request(document).stages
    if runs:
        run_number = (tracked.run or 0) if len(runs) > 1 else next(iter(runs))
        if run_number not in runs:
            choices = {str(number): name for number, name in runs.items()}
            raise Question(
                f"Request {request.id} has {len(runs)} runs. Which one wrote this log?", "run", choices
            )
        (run,) = document.stages[run_number - 1].scenarios
        # The last part is the request's total.
        costs = {number: usd for number, (_, usd) in enumerate(estimate.parts[:-1], start=1)}
        plan = plan_with_price(tracked, run)
        plan.run, plan.estimate_usd = run, costs[run_number] or None
        if request.outlook:
            costs |= request.outlook.usd_by_run
        del costs[run_number]
        other_usd = sum(costs.values())
        other_gpu_hours = sum(_gpu_hours_for(usd, stages[number - 1]) for number, usd in costs.items())
    else:
        plan.sweep_runs = sum(stage.runs for stage in stages)
    if not (estimate.has_price or plan.price or plan.on_cpu):
        plan.price, plan.price_source = 1.0, "nominal, since the request's GPUs have no price"
    plan.run_source = f"request {request.id}"
    if request.was_approved:
        plan.approval = Approval(
            *request.limits,
            request.spent_usd,
            request.spent_gpu_hours,
            other_usd,
            other_gpu_hours,
            run_number,
        )
    return plan


def _gpu_hours_for(usd: float, stage: PricedStage) -> float:
    """Return the GPU-hours that a stage takes at this cost. Without a price, they are its likely ones."""
    return stage.gpu_hours * (usd / stage.cost_usd if stage.cost_usd else 1)


def apply_logged_speed(app_state: AppState, progress: Progress) -> tuple[AppState, bool]:
    """Give the log's speed to the request's run if there is a request, or else to the run on Estimate.

    Returns:
        The new app state, and whether that run could not use the speed and was replaced by one built from the log.
    """
    if not (progress.gpus and (progress.step_seconds or progress.tokens_per_second)):
        raise InputError("A speed needs the GPU count, and a log that times its steps.")
    request_id, planned_run = progress.tracked.request, progress.plan.run
    if request_id and planned_run:
        if planned_run.kind.generates != progress.generates:
            raise InputError(f"The log is from an RL run, but the run in request {request_id} is not RL.")
        app_state = app_state.edit(**open_run_changes(planned_run))
    elif progress.generates != app_state.run.kind.generates:
        app_state = _switch_training_type(app_state, progress)
    run = app_state.run
    _check_batch(run, progress)
    hardware = choose_hardware(progress.tracked, planned_run or run)
    # A request that has only sweeps has no run, and the run on Estimate is unrelated to it.
    if planned_run or not request_id:
        if run.run_time and run.gpu == hardware.gpu:
            return app_state.edit(run=_with_logged_time(run, progress)), False
        for speed in [] if progress.plan.on_cpu else _speed_options(run, progress):
            with suppress(InputError):
                return app_state.with_converted_run(_with_speed(run, speed, progress, hardware)), False
    return app_state.edit(**open_run_changes(_run_from_log(run, progress, hardware))), True


def _switch_training_type(app_state: AppState, progress: Progress) -> AppState:
    """Switch to the user's RL run for an RL log, and otherwise to the fine-tune that they set up last, if any."""
    if progress.generates:
        switched = app_state.with_workload("grpo")
        if progress.total_steps and not app_state.saved_run("grpo"):
            # The user has no RL run yet, and the log's length is better than the example's.
            return switched.edit(run=switched.run.edit(steps=progress.total_steps))
        return switched
    for earlier in reversed(app_state.other_kinds):
        kind = earlier.run.kind
        if not (kind.generates or kind.is_pretraining):
            return app_state.with_workload(kind.id)
    return app_state


def _check_batch(run: Scenario, progress: Progress) -> None:
    """Raise if the log's steps differ in size from the run's, or if their size is unknown."""
    sequences = progress.log.sequences
    if not sequences:
        return
    planned = (run.prompts_per_step or 0) * (run.samples_per_prompt or 1)
    if planned and not 1 / _SAME_BATCH_FACTOR < sequences / planned < _SAME_BATCH_FACTOR:
        raise InputError(
            f"The log's steps have {sequences:,} responses, and your run's have {planned:,}. On Estimate, set the "
            "prompts and samples to the pilot's, or run a pilot with full-size steps."
        )
    is_packed = run.total_tokens and not run.kind.generates and (run.packing == "on" or not run.examples)
    if is_packed and not (progress.tokens_per_second or run.seq_len):
        alternative = ", or turn Packing off on Estimate" if run.examples else ""
        raise InputError(
            f"The log's steps have {sequences:,} sequences, but their length is unknown. Give the pilot's "
            f"sequence length here{alternative}."
        )


def _speed_options(run: Scenario, progress: Progress) -> list[dict[str, Any]]:
    """Return the ways to state the log's speed as scenario fields, best first."""
    sequences, options = progress.log.sequences, []
    if progress.tokens_per_second:
        options.append({"tokens_per_second": display.rounded(progress.tokens_per_second / progress.gpus, 5)})
    if progress.step_seconds and (sequences or run.steps or run.data.step_is_known):
        step_time = {"seconds_per_step": display.rounded(progress.step_seconds, 5)}
        if sequences and not run.kind.generates:
            step_time["batch_sequences"] = sequences
        options.append(step_time)
    # A run in examples or rollouts counts tokens differently from its trainer, so a step time is safer.
    if run.kind.generates or (run.examples and sequences and run.packing != "on"):
        options.reverse()
    return options


def _with_speed(run: Scenario, speed: dict[str, Any], progress: Progress, hardware: Scenario) -> Scenario:
    """Return the run with a measured speed, and with the GPU, model size and sequence length of the measurement."""
    has_length = progress.seq_len and not run.kind.generates
    if has_length and not run.seq_len:
        speed["seq_len"] = progress.seq_len
    run = run.edit(**speed, measured_on=progress.gpus, **_downtime(run, progress), awaits=None, speedups=None)
    shape, params = resolve(run).shape, progress.log.params
    conditions = run.conditions.edit(**hardware.model_dump(include={"gpu", "peak_tflops", "memory_gb"}))
    if shape and params and not 1 / _SAME_MODEL_FACTOR < params / shape.total < _SAME_MODEL_FACTOR:
        conditions = conditions.edit(**dict.fromkeys((*MODEL_FIELDS, *DEGREES)) | {"params": params})
    if has_length:
        conditions = conditions.edit(seq_len=progress.seq_len)
    return run.edit(measured_with=conditions)


def _with_logged_time(run: Scenario, progress: Progress) -> Scenario:
    """Return the run with the log's forecast as its run time.

    If the log is compared with this run, it counts as the full job. Otherwise the run keeps its pilot share.
    """
    forecast = Forecast(progress)
    if not forecast.has_end:
        raise InputError("A timed run needs the log's whole time. Give the total steps here.")
    timed = run.edit(run_time=display.rounded(forecast.likely.wall_hours, 5), awaits=None, speedups=None)
    if progress.plan.run:
        timed = timed.edit(pilot_share=None)
    return timed.edit(gpus=progress.gpus) if timed.is_only_timed else timed.edit(measured_on=progress.gpus)


def _downtime(run: Scenario, progress: Progress) -> dict[str, float]:
    """Return the logged downtime as a scenario field, if it exceeds the default. A short pilot may show too little."""
    logged = round(Forecast(progress).overhead - 1, 3)
    if logged > overheads.DOWNTIME and run.downtime_overhead is None:
        return {"downtime_overhead": logged}
    return {}


def _run_from_log(run: Scenario, progress: Progress, hardware: Scenario) -> Scenario:
    """Return a run that has only the log's steps, step time and GPUs, or on a CPU machine its whole time."""
    if progress.plan.on_cpu:
        return _with_logged_time(
            Scenario.build(gpu=CPU.id, run_time=1, price=progress.price or None), progress
        )
    if not (progress.step_seconds and progress.total_steps):
        raise InputError(
            "The run cannot use this speed: it may be another model, or have no batch size. "
            "Describe the run on Estimate first, or give the total steps here."
        )
    logged_run = Scenario.build(
        **{field: getattr(hardware, field) for field in HARDWARE_AND_PRICE},
        workload=run.workload if run.kind.generates else None,
        steps=progress.total_steps,
        gpus=progress.gpus,
        seconds_per_step=display.rounded(progress.step_seconds, 5),
        past_runs=run.past_runs,
        **_downtime(run, progress),
    )
    if progress.tracked.price:
        return logged_run.edit(price=progress.tracked.price)
    return logged_run
