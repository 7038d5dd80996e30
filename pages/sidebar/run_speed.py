"""The run's speed, with where it came from and the GPU count that it holds on."""

from typing import Any

from costcore import Scenario
from costcore.base import display
from costcore.estimator.job import Job
from flopsheet.state.edits import with_speed
from flopsheet.state.ways_in import ASKED, borrows_speed, way_of
from pages.sidebar import run_sliders
from pages.sidebar.run_details import batch_box, batch_field
from pages.ui import layout, session
from pages.ui.inputs import Form, button

RUN = Form("run")


class _AskedForm(Form):
    """The box of the speed that the chosen way in asks for. Emptied, it asks again."""

    def set(self, **changes: Any) -> None:
        (typed,) = changes.values()
        session.use(with_speed(session.app_state(), typed))


ASKED_SPEED = _AskedForm("run")


def boxes_of(run: Scenario) -> tuple[str, ...]:
    """The fields that stand beside the speed. The time of a step says nothing without its size."""
    needs_batch = way_of(run) == "steps" and not run.kind.generates
    return (batch_field(run),) if needs_batch else ()


def draw(run: Scenario, job: Job) -> None:
    way, sliders = way_of(run), run_sliders.of(run, job)
    if boxes_of(run):
        batch_box(job, **({} if run.steps else {"placeholder": "Needed, to count the steps"}))
    if uses_mfu := "mfu" in sliders:
        run_sliders.draw(sliders, "mfu")
    elif way == "steps" or (way == "size" and run.kind.generates):
        _step_time(job, ASKED_SPEED if way == "steps" else RUN)
    elif field := way != "hours" and ASKED[way]:
        ASKED_SPEED.text(
            field, label=f"{run.declared(field).label}, per GPU", placeholder="Type what you measured"
        )
    if (run.stated_speed or run.awaits) and not (run.speedups or borrows_speed(run)):
        RUN.text(
            "measured_on", label="Measured on (GPUs)", placeholder=f"{int(job.gpus):,}, as now", inline=True
        )
    layout.caption(_origin(run, job, uses_mfu))
    if run.speed_is_carried or run.changed_since_measured:
        _undo("It was measured on this run", "measured_here", measured_with=None)
    elif uses_mfu and run.stated_speed:
        _undo("Use the fitted MFU", "fitted", **{run.stated_speed: None})


def _step_time(job: Job, form: Form) -> None:
    placeholder = "Type what you measured"
    if job.pace and job.batch_tokens is not None and not job.run.stated_speed:
        seconds = job.pace.seconds(job.gpus) * job.correction * job.batch_tokens / job.gpus
        placeholder = f"{display.number(float(seconds))}, assumed. Type yours"
    form.text("seconds_per_step", placeholder=placeholder)


def _origin(run: Scenario, job: Job, shows_mfu: bool) -> str:
    if run.awaits:
        meanwhile = "the speed is" if job.mfu is None else f"an MFU of {display.percent(float(job.mfu))} is"
        return f"Not given yet. Until then, {meanwhile} {job.speed_origin}."
    if job.mfu is None or shows_mfu:
        return job.speed_origin.sentence
    return f"{job.speed_origin.sentence} That is an MFU of {display.percent(float(job.mfu))}."


def _undo(label: str, key: str, **changes: None) -> None:
    button(label, key, lambda: RUN.set(**changes), type="tertiary", icon=":material/undo:")
