"""A tracked run beside its request, and beside the sheet's own run."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from costcore.base import display
from costcore.base.errors import InputError
from costcore.estimator import kernel
from costcore.estimator.job import resolve
from costcore.estimator.records import Setup
from costcore.estimator.scenario import Scenario
from flopsheet.files.questions import Question
from flopsheet.requests.store import RequestStore
from flopsheet.requests.tickets import Ticket
from flopsheet.state import kinds
from flopsheet.state.app_state import AppState, another_run
from flopsheet.state.ways_in import set_aside_after, way_of
from flopsheet.tracking.forecast import Timing
from flopsheet.tracking.plans import on_its_gpu, price_on
from flopsheet.tracking.progress import Progress
from flopsheet.tracking.tracked import Approval, Known, RunPlan, Tracked

# A log counts a model's parameters its own way. Beyond this it is another model.
_SAME_MODEL = 1.15
_SAME_STEP = 1.1


def plan_of_request(tracked: Tracked, store: RequestStore, ticket: Ticket) -> RunPlan:
    runs, figures = store.document(ticket).runs_as_priced, ticket.figures
    *parts, _whole = figures.parts
    if len(runs) > 1 and not 1 <= (tracked.run or 0) <= len(runs):
        choices = {str(number): name for number, (name, _) in enumerate(parts[: len(runs)], start=1)}
        raise Question(f"Request {ticket.id} has {len(runs)} runs. Which is this log of?", "run", choices)
    place = (tracked.run or 1) - 1 if len(runs) > 1 else 0
    run, own_usd = (runs[place], parts[place][1]) if runs else (None, None)
    forecasts = ticket.outlook.usd_by_run if ticket.outlook else {}
    others = [
        forecasts.get(number, usd) for number, (_, usd) in enumerate(parts, start=1) if number != place + 1
    ]
    approval = Approval(
        *(ticket.approved_usd, ticket.approved_gpu_hours, ticket.spent_usd, ticket.spent_gpu_hours),
        other_usd=sum(others) if runs else 0.0,
        run=place + 1 if runs else None,
    )
    price = price_on(tracked, run) if run else Known(figures.usd_per_gpu_hour, "the request's mean price")
    return RunPlan(price, run, f"request {ticket.id}", own_usd, approval if ticket.approved_usd else None)


class SpeedTaken(NamedTuple):
    app_state: AppState
    replaces_the_run: bool = False  # with the log's own run
    opens_the_request: bool = False


def with_logged_speed(app_state: AppState, progress: Progress) -> SpeedTaken:
    """Return the sheet with a run at the log's speed: the request's run if there is one, or else the sheet's.

    Where that run cannot take the speed, the log's own run takes its place.
    """
    if progress.gpus is None or not (progress.seconds_per_step or progress.tokens_per_second):
        raise InputError("A speed needs the GPU count, and a log that times its steps.")
    request, requested = progress.tracked.request, progress.plan.run
    if request and requested and requested.kind.generates != progress.generates:
        raise InputError(f"The log is of an RL run, and the run in request {request} is not.")
    if request and requested:
        app_state = app_state.edit(**another_run(requested))
    elif progress.generates != app_state.run.kind.generates:
        app_state = _as_rl(app_state, progress.total_steps) if progress.generates else _before_rl(app_state)
    _require_the_same_step(app_state.run, progress)
    hardware = on_its_gpu(progress.tracked, progress.plan.run or app_state.run)
    # A request for sweeps alone has no run, and the sheet's is unrelated to it.
    speeds = () if request and not requested else _speeds(app_state.run, progress, progress.gpus.value)
    for speed in speeds:
        with suppress(InputError):
            run = _measured(app_state.run, speed, progress, hardware)
            set_aside = set_aside_after(app_state.run, way_of(run), app_state.set_aside)
            return SpeedTaken(app_state.edit(run=run, set_aside=set_aside), opens_the_request=bool(request))
    return SpeedTaken(app_state.edit(**another_run(_logs_own_run(app_state.run, progress, hardware))), True)


def _before_rl(app_state: AppState) -> AppState:
    """A log that shows no generation is of the fine-tune that the visitor set up last, if there is one."""
    kinds_left = (left.run.kind for left in reversed(app_state.other_kinds))
    tuned = next((kind for kind in kinds_left if not (kind.generates or kind.is_pretraining)), None)
    return kinds.switched(app_state, tuned.id) if tuned else app_state


def _require_the_same_step(run: Scenario, progress: Progress) -> None:
    """A step's time says nothing of a step of another size, or of an unknown one."""
    if not (sequences := progress.log.sequences):
        return
    planned = (run.prompts_per_step or 0) * (run.samples_per_prompt or 1)
    if planned and not 1 / _SAME_STEP < sequences / planned < _SAME_STEP:
        raise InputError(
            f"The log's steps have {sequences:,} responses, and your run's have {planned:,}. Make the prompts "
            "and samples on Estimate those of the pilot, or pilot with steps of the full size."
        )
    is_packed = run.total_tokens and not run.kind.generates and (run.packing == "on" or not run.examples)
    if is_packed and not (progress.tokens_per_second or run.seq_len):
        unpack = ", or turn Packing off under 'More about the run' on Estimate" if run.examples else ""
        raise InputError(
            f"The log's steps have {sequences:,} sequences, and your run needs their tokens. Give the pilot's "
            f"sequence length here{unpack}."
        )


def _as_rl(app_state: AppState, total_steps: Known[int] | None) -> AppState:
    """With no RL run of the user's to return to, the log's length is better than the example's."""
    switched = kinds.switched(app_state, "grpo")
    if total_steps is None or kinds.left_as(app_state, "grpo"):
        return switched
    return switched.edit(run=switched.run.edit(steps=total_steps.value))


def _speeds(run: Scenario, progress: Progress, gpus: int) -> Iterator[dict[str, Any]]:
    """The best first. A run in examples or rollouts counts tokens otherwise than its trainer, so it takes steps."""
    log, seconds, tokens = progress.log, progress.seconds_per_step, progress.tokens_per_second
    in_tokens = {"tokens_per_second": tokens / gpus, "measured_on": gpus} if tokens else None
    in_steps = None
    if seconds and (log.sequences or run.steps or run.data.step_is_known):
        batch = {"batch_sequences": log.sequences} if log.sequences and not run.kind.generates else {}
        in_steps = {"seconds_per_step": display.rounded(seconds.value, 5), "measured_on": gpus, **batch}
    if in_tokens:
        in_tokens["tokens_per_second"] = display.rounded(in_tokens["tokens_per_second"], 5)
    prefers_steps = run.kind.generates or (run.examples and log.sequences and run.packing != "on")
    yield from filter(None, (in_steps, in_tokens) if prefers_steps else (in_tokens, in_steps))


def _measured(run: Scenario, speed: dict[str, Any], progress: Progress, hardware: Scenario) -> Scenario:
    if progress.seq_len and not (run.seq_len or run.kind.generates):
        speed = {**speed, "seq_len": progress.seq_len}
    run = run.edit(**speed, **_downtime(run, progress), awaits=None, speedups=None)
    shape, params = resolve(run.edit(tokens_per_second=1e-3)).shape, progress.log.params
    setup = replace(run.setup, gpu=hardware.gpu_key, peak_tflops=hardware.peak_tflops)
    if shape and params and not 1 / _SAME_MODEL < params / shape.total < _SAME_MODEL:
        setup = Setup(setup.gpu, setup.peak_tflops, float(params), work=setup.work)
    if progress.seq_len and not run.kind.generates and progress.seq_len != run.seq_len:
        setup = replace(setup, work=tuple({**dict(run.stated_work), "seq_len": progress.seq_len}.items()))
    return run.edit(measured_with=setup)


def _downtime(run: Scenario, progress: Progress) -> dict[str, float]:
    """What the log shows outside its steps, where that is more than is assumed. A pilot may show too little."""
    timing = Timing.of(progress)
    seen = round(timing.overhead - 1, 3) if timing else 0.0
    return {"downtime_overhead": seen} if seen > kernel.DOWNTIME and run.downtime_overhead is None else {}


def _logs_own_run(run: Scenario, progress: Progress, hardware: Scenario) -> Scenario:
    seconds, total, gpus = progress.seconds_per_step, progress.total_steps, progress.gpus
    if not (seconds and total and gpus):
        raise InputError(
            "The run cannot take this speed: it may be another model, or have no batch. "
            "Describe the run on Estimate first, or give the total steps here."
        )
    kept = ("gpu", "peak_tflops", "memory_gb", "price", "spot", "on_demand_quote", "spot_quote")
    own = Scenario.build(
        **{field: getattr(hardware, field) for field in kept},
        workload=run.workload if run.kind.generates else None,
        steps=total.value,
        gpus=gpus.value,
        seconds_per_step=display.rounded(seconds.value, 5),
        past_runs=run.past_runs,
        **_downtime(run, progress),
    )
    return own.edit(price=progress.tracked.price) if progress.tracked.price else own
