"""The run's speed, where it came from, and what it was measured with."""

from functools import partial

from costcore.base import display
from costcore.estimator.bill import Bill
from costcore.estimator.describe import speed_origin
from flopsheet.state.input_modes import SPEED_FIELDS, input_mode, uses_previous_speed
from pages.sidebar.details import batch_field, draw_batch_box
from pages.sidebar.measurement import draw_conditions
from pages.sidebar.sliders import RUN, Sliders, draw_sliders
from pages.ui import layout, session
from pages.ui.inputs import button

_PLACEHOLDER = "Type what you measured"


def draw_speed(bill: Bill, sliders: Sliders) -> list[str]:
    """Draw the speed's controls, and return any other fields that they include."""
    resolved, run = bill.resolved, bill.resolved.run
    mode, other_fields = input_mode(run), []
    if run.card.is_cpu:
        return []
    # Seconds per step mean nothing without the size of a step.
    if mode == "steps" and not run.kind.generates:
        draw_batch_box(resolved, "" if run.steps else "Required, to count the steps")
        other_fields.append(batch_field(run))

    if "mfu" in sliders:
        draw_sliders(sliders, "mfu")
    elif mode == "steps":
        RUN.text("seconds_per_step", apply=_set_speed, placeholder=_step_time_placeholder(bill))
    elif mode == "size" and run.kind.generates:
        RUN.text("seconds_per_step", placeholder=_step_time_placeholder(bill))
    elif mode in ("tokens", "samples"):
        field = str(SPEED_FIELDS[mode])
        RUN.text(
            field, apply=_set_speed, label=f"{run.declared(field).label}, per GPU", placeholder=_PLACEHOLDER
        )
    if run.kind.is_image_or_audio:
        _draw_measured_box(bill)
    if (run.stated_speed or run.awaits) and not (
        run.speedups or run.is_only_timed or uses_previous_speed(run)
    ):
        RUN.text(
            "measured_on",
            label="Measured on (GPUs)",
            placeholder=f"{int(resolved.pinned_gpus):,}",
            inline=True,
        )

    layout.caption(_describe_origin(bill, "mfu" in sliders))
    if run.measured_with:
        draw_conditions(resolved, run.measured_with)
    if "mfu" in sliders and run.stated_speed:
        clear = partial(RUN.set, **{run.stated_speed: None})
        button("Use the modeled MFU", "fitted", clear, type="tertiary", icon=":material/undo:")
    return other_fields


def _draw_measured_box(bill: Bill) -> None:
    """Draw the box for an image or audio run's measured speed: the one that was given, or else samples per second."""
    run = bill.resolved.run
    if run.speed_is_measured and not run.samples_per_second:
        RUN.text(str(run.stated_speed))
        return
    label = f"{run.kind.example.capitalize()}s per second, per GPU"
    modeled = f"{display.count(float(bill.rate or 0))}, assumed. Type yours"
    RUN.text("samples_per_second", label=label, placeholder=modeled)


def _set_speed(typed: str | None) -> None:
    session.use(session.app_state().with_speed(typed))


def _step_time_placeholder(bill: Bill) -> str:
    if bill.resolved.run.stated_speed or not bill.step:
        return _PLACEHOLDER
    return f"{display.number(float(bill.step.seconds * bill.throughput.correction))}, assumed. Type yours"


def _describe_origin(bill: Bill, has_mfu_slider: bool) -> str:
    origin = speed_origin(bill.resolved)
    mfu = bill.throughput.mfu is not None and f"an MFU of {display.percent(float(bill.throughput.mfu))}"
    if bill.resolved.run.awaits:
        return f"Not given yet. Until then, {mfu or 'the speed'} is {origin}."
    if mfu and not has_mfu_slider:
        subject = "Rescaled, that" if bill.resolved.run.changed_since_measured else "That"
        return f"{origin.sentence} {subject} is {mfu}."
    return origin.sentence
