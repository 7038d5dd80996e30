"""What the log lacks, and what it is set against."""

from typing import Any

import streamlit as st

from costcore.base import display
from costcore.catalog.accelerators import accelerators
from flopsheet.requests.inbox import to_track
from flopsheet.state.tracking import plan_of_request
from flopsheet.tracking.example import example
from flopsheet.tracking.plans import plan_alone
from flopsheet.tracking.progress import Progress
from flopsheet.tracking.report import TrackReport
from flopsheet.tracking.tracked import Known, Tracked
from pages.ui import backend, layout, session
from pages.ui.inputs import ExampleForm, select

_BOX = 160
_AMOUNT, _OWN_RUN = "an amount", "own run"


class _Form(ExampleForm):
    """A step count or a time is of the user's own run, so the example gives way to it."""

    def set(self, **changes: Any) -> None:
        reading = self.whole.reading
        is_own = any(changes.get(field) for field in ("step", "elapsed", "request", "is_own_run"))
        is_unread = st.session_state.get("track.by_hand") and changes.keys() & {"step", "elapsed"}
        gives_way = is_unread or (is_own and reading and reading.is_invented)
        super().set(**changes, **({"reading": None} if gives_way else {}))


def _form() -> _Form:
    return _Form(example(), "track")


def report() -> TrackReport:
    tracked: Tracked = _form().whole
    if tracked.request is None:
        return TrackReport(Progress(tracked, plan_alone(tracked, session.app_state().run)))
    store = backend.request_store()
    return TrackReport(Progress(tracked, plan_of_request(tracked, store, store.ticket(tracked.request))))


def draw(shown: TrackReport | None) -> None:
    form, progress = _form(), shown.progress if shown else None
    tracked: Tracked = form.whole
    needs = progress.needs if progress else []
    if progress and (progress.question or len(progress.bars) > 1 or tracked.bar):
        _which_bar(form, progress)
    with st.container(horizontal=True):
        if st.session_state.get("track.by_hand") or tracked.step or "step" in needs:
            form.text("step", placeholder="Needed", width=_BOX)
        if st.session_state.get("track.by_hand") or tracked.elapsed or "elapsed" in needs:
            form.text("elapsed", placeholder="Needed", width=_BOX)
        form.text("gpus", placeholder=_placeholder(progress.gpus if progress else None), width=_BOX)
        if tracked.epochs or (progress and progress.log.epoch_steps):
            form.text("epochs", placeholder=_epochs_placeholder(progress), width=_BOX)
        form.text(
            "total_steps", placeholder=_placeholder(progress.total_steps if progress else None), width=_BOX
        )
        price = progress and progress.price
        form.text(
            "price",
            label="Price per GPU-hour",
            placeholder=display.usd(price.value) if price else "Needed",
            width=_BOX,
        )
        if tracked.request is None:
            approval = progress and progress.plan.approval
            form.text(
                "budget", placeholder=display.usd_exact(approval.usd) if approval else "Optional", width=_BOX
            )
    _against(form, tracked)
    layout.expander(
        "GPU type and sequence length",
        lambda: _more(form, progress),
        key="track.more",
        icon=":material/tune:",
    )


def _placeholder(known: Known[int] | None) -> str:
    return f"{known.value:,}" if known else "Needed"


def _epochs_placeholder(progress: Progress | None) -> str:
    if progress and progress.total_steps and progress.log.epoch_steps:
        return display.number(progress.total_steps.value / progress.log.epoch_steps)
    return "Needed"


def _which_bar(form: _Form, progress: Progress) -> None:
    names: dict[str | None, str] = {name: f"{name} ({words})" for name, words in progress.bar_choices.items()}
    chosen = None if progress.question else progress.log.bar or None
    select(
        "Training bar",
        "track.bar",
        names if chosen else {None: "Choose", **names},
        chosen,
        form.setter("bar"),
    )


def _against(form: _Form, tracked: Tracked) -> None:
    names = {_AMOUNT: "The amount above", _OWN_RUN: "My run on Estimate"}
    with layout.contained():
        names |= {each.id: f"{each.purpose[:50]} ({each.id})" for each in to_track(backend.ledger())}
    chosen = tracked.request or (_OWN_RUN if tracked.is_own_run else _AMOUNT)

    def choose(name: str) -> None:
        request = None if name in (_AMOUNT, _OWN_RUN) else name
        form.set(request=request, run=None, is_own_run=name == _OWN_RUN)

    select("Set it against", "track.against", {chosen: f"Request {chosen}", **names}, chosen, choose)
    if tracked.request is None:
        return
    with layout.contained():
        store = backend.request_store()
        ticket = store.ticket(tracked.request)
        if (count := len(store.document(ticket).runs)) > 1:
            runs: dict[int | None, str] = {
                number: name for number, (name, _) in enumerate(ticket.figures.parts[:count], start=1)
            }
            select(
                "Which run",
                "track.run",
                {None: "Choose", **runs},
                tracked.run if tracked.run in runs else None,
                form.setter("run"),
            )


def _more(form: _Form, progress: Progress | None) -> None:
    planned = (progress and progress.plan.run) or session.app_state().run
    names: dict[str | None, str] = {
        None: f"As planned: {planned.card.name}",
        **{id_: card.name for id_, card in accelerators().items()},
    }
    gpu = form.whole.gpu
    with st.container(horizontal=True):
        select("GPU type", "track.gpu", names, gpu if gpu in names else None, form.setter("gpu"))
        length = progress and progress.seq_len
        form.text("seq_len", placeholder=f"{length:,}" if length else "For tokens per second", width=185)
