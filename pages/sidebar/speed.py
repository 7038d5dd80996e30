"""The run's speed, where it came from, and the GPU count that it was measured on."""

from costcore.base import display
from costcore.estimator.resolved import ResolvedRun
from flopsheet.state.input_modes import SPEED_FIELDS, input_mode, uses_previous_speed
from pages.sidebar.details import batch_field, draw_batch_box
from pages.sidebar.sliders import RUN, Sliders, draw_sliders
from pages.ui import layout, session
from pages.ui.inputs import button

_PLACEHOLDER = "Type what you measured"


def draw_speed(resolved: ResolvedRun, sliders: Sliders) -> list[str]:
    """Draw the speed's controls, and return any other fields that they include."""
    run, mode, other_fields = resolved.run, input_mode(resolved.run), []
    # Seconds per step mean nothing without the size of a step.
    if mode == "steps" and not run.kind.generates:
        draw_batch_box(resolved, "" if run.steps else "Required, to count the steps")
        other_fields.append(batch_field(run))

    if "mfu" in sliders:
        draw_sliders(sliders, "mfu")
    elif mode == "steps":
        RUN.text("seconds_per_step", apply=_set_speed, placeholder=_step_time_placeholder(resolved))
    elif mode == "size" and run.kind.generates:
        RUN.text("seconds_per_step", placeholder=_step_time_placeholder(resolved))
    elif mode in ("tokens", "samples"):
        field = str(SPEED_FIELDS[mode])
        RUN.text(
            field, apply=_set_speed, label=f"{run.declared(field).label}, per GPU", placeholder=_PLACEHOLDER
        )
    if (run.stated_speed or run.awaits) and not (run.speedups or uses_previous_speed(run)):
        RUN.text(
            "measured_on",
            label="Measured on (GPUs)",
            placeholder=f"{int(resolved.gpus):,}, as now",
            inline=True,
        )

    layout.caption(_describe_origin(resolved, "mfu" in sliders))
    if run.speed_is_carried or run.changed_since_measured:
        _reset_button("It was measured on this run", "measured_here", "measured_with")
    elif "mfu" in sliders and run.stated_speed:
        _reset_button("Use the fitted MFU", "fitted", run.stated_speed)
    return other_fields


def _set_speed(typed: str | None) -> None:
    session.use(session.app_state().with_speed(typed))


def _step_time_placeholder(resolved: ResolvedRun) -> str:
    if resolved.run.stated_speed or not resolved.pace or resolved.batch_tokens is None:
        return _PLACEHOLDER
    seconds = (
        resolved.pace.seconds(resolved.gpus) * resolved.correction * resolved.batch_tokens / resolved.gpus
    )
    return f"{display.number(float(seconds))}, assumed. Type yours"


def _describe_origin(resolved: ResolvedRun, has_mfu_slider: bool) -> str:
    mfu = resolved.mfu is not None and f"an MFU of {display.percent(float(resolved.mfu))}"
    if resolved.run.awaits:
        return f"Not given yet. Until then, {mfu or 'the speed'} is {resolved.speed_origin}."
    if mfu and not has_mfu_slider:
        return f"{resolved.speed_origin.sentence} That is {mfu}."
    return resolved.speed_origin.sentence


def _reset_button(label: str, key: str, field: str) -> None:
    button(label, key, lambda: RUN.set(**{field: None}), type="tertiary", icon=":material/undo:")
