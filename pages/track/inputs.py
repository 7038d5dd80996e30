"""The page's inputs: the log, the values that it lacks, and the plan to compare it with.

The page reads only what the browser sends, never a path on the server.
"""

import math
from collections.abc import Callable
from typing import Any

import streamlit as st

from costcore.base import display
from costcore.catalog.accelerators import CPU, accelerators
from flopsheet.requests.inbox import trackable_requests
from flopsheet.state.tracking import list_runs, plan_from_request
from flopsheet.tracking.example import build_example
from flopsheet.tracking.inputs import TrackInputs
from flopsheet.tracking.plans import RunPlan, plan_without_request
from flopsheet.tracking.progress import Progress
from pages.shared.log_file import IS_UNREADABLE, load_log
from pages.ui import backend, layout, session, uploads
from pages.ui.inputs import ExampleForm, binding, button, select

_BOX_PX = 160
_MAX_PASTED_CHARS = 2_000_000
_PASTED = "track.pasted"  # the session key of the pasted text
_AMOUNT, _OWN_RUN = "an amount", "own run"


class _TrackForm(ExampleForm):
    """The form of `TrackInputs`, which shows the example until it is changed."""

    def __init__(self) -> None:
        super().__init__(build_example(), "track")

    def set(self, **changes: Any) -> None:
        """Change fields. Drop the current log if the changes are about another run."""
        is_example = self.value.reading and self.value.reading.is_invented
        is_own_run = any(changes.get(field) for field in ("step", "elapsed", "request", "is_own_run"))
        replaces_log = st.session_state.get(IS_UNREADABLE) and changes.keys() & {"step", "elapsed"}
        if replaces_log or (is_example and is_own_run):
            changes["reading"] = None
        super().set(**changes)


def current_progress() -> Progress:
    """Return the progress of the run that the page is tracking."""
    tracked: TrackInputs = _TrackForm().value
    if tracked.request is None:
        return Progress(tracked, plan_without_request(tracked, session.app_state().run))
    return Progress(tracked, plan_from_request(tracked, backend.request_store(), tracked.request))


def show_inputs(progress: Progress | None) -> None:
    """Show every input. `progress` is None if the plan could not be loaded."""
    uploads.upload("Upload a training log", "log", backend.upload_limit(), load_log)
    layout.expander("Or paste it", _show_paste_box, icon=":material/content_paste:")
    form = _TrackForm()
    progress = progress or Progress(form.value, RunPlan())
    if "bar" in progress.questions or len(progress.bars) > 1 or progress.tracked.bar:
        _show_bar_choice(form, progress)
    with st.container(horizontal=True):
        _show_boxes(form, progress)
    _show_plan_choice(form, progress.tracked)
    layout.expander(
        "GPU type and sequence length",
        lambda: _show_more(form, progress),
        key="track.more",
        icon=":material/tune:",
    )


def _show_paste_box() -> None:
    def load() -> None:
        """Read the text as it is when the button is clicked."""
        load_log(st.session_state.get(_PASTED, "").encode(errors="replace"), "The pasted text")

    text = st.session_state.get(_PASTED, "")
    bound = binding("track.paste", text, lambda typed: st.session_state.update({_PASTED: typed}))
    st.text_area("The log, or its first and last lines", text, 180, _MAX_PASTED_CHARS, **bound)
    button("Read it", "track.read", load, undo_message="Read the pasted log.", type="primary")


def _show_bar_choice(form: _TrackForm, progress: Progress) -> None:
    names = {name: f"{name} ({description})" for name, description in progress.bar_choices.items()}
    chosen = None if "bar" in progress.questions else progress.log.bar
    _select_or_choose("Training bar", form, "bar", names, chosen)


def _select_or_choose(
    label: str, form: _TrackForm, field: str, names: dict[Any, str], chosen: object
) -> None:
    """Show a menu, which starts with "Choose" until one of its options is chosen."""
    if chosen not in names:
        names, chosen = {None: "Choose", **names}, None
    select(label, form.key(field), names, chosen, form.setter(field))


def _show_boxes(form: _TrackForm, progress: Progress) -> None:
    """Show the text boxes. An empty box shows the value in use, or that one is needed."""

    def box(
        field: str, value: float = 0, show: Callable[[float], str] = "{:,}".format, **options: Any
    ) -> None:
        """Show one box."""
        options.setdefault("placeholder", "Needed")
        if value:
            options["placeholder"] = show(value)
        form.text(field, width=_BOX_PX, **options)

    tracked, epoch_steps, approval = progress.tracked, progress.log.epoch_steps, progress.plan.approval
    for field in ("step", "elapsed"):
        if st.session_state.get(IS_UNREADABLE) or getattr(tracked, field) or field in progress.questions:
            box(field)
    if tracked.gpus or not progress.plan.on_cpu:
        box("gpus", progress.gpus)
    if tracked.epochs or epoch_steps:
        box("epochs", progress.total_steps / (epoch_steps or math.inf), display.number)
    box("total_steps", progress.total_steps)
    box("price", progress.price, display.usd, label=f"Price per {progress.billed_unit}")
    if tracked.request is None:
        box("budget", approval.usd if approval else 0, display.usd_exact, placeholder="Optional")


def _show_plan_choice(form: _TrackForm, tracked: TrackInputs) -> None:
    def choose(name: str) -> None:
        """Compare with the amount, the run on Estimate, or a request."""
        request_id = None if name in (_AMOUNT, _OWN_RUN) else name
        form.set(request=request_id, run=None, is_own_run=name == _OWN_RUN)

    names = {_AMOUNT: "The amount above", _OWN_RUN: "My run on Estimate"}
    with layout.show_errors_in_place():
        names |= {
            request.id: f"{request.purpose[:50]} ({request.id})"
            for request in trackable_requests(backend.ledger())
        }
    chosen = tracked.request or (_OWN_RUN if tracked.is_own_run else _AMOUNT)
    select("Compare with", "track.against", {chosen: f"Request {chosen}", **names}, chosen, choose)
    if tracked.request:
        with layout.show_errors_in_place():
            store = backend.request_store()
            runs = list_runs(store, store.get(tracked.request))
            if len(runs) > 1:
                _select_or_choose("Which run", form, "run", runs, tracked.run)


def _show_more(form: _TrackForm, progress: Progress) -> None:
    planned = progress.plan.run or session.app_state().run
    names: dict[str | None, str] = {None: f"As planned: {planned.card.name}"}
    names |= {gpu.id: gpu.name for gpu in (*accelerators().values(), CPU)}
    with st.container(horizontal=True):
        _select_or_choose("GPU type", form, "gpu", names, progress.tracked.gpu)
        placeholder = f"{progress.seq_len:,}" if progress.seq_len else "For tokens per second"
        form.text("seq_len", placeholder=placeholder, width=185)
