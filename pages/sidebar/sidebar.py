"""The run's main controls."""

from enum import Flag, auto

import streamlit as st

from costcore import Scenario
from costcore.base import display
from costcore.catalog.accelerators import accelerators
from costcore.catalog.prices import catalog_price
from costcore.estimator.job import Job, resolve
from costcore.estimator.pricing import on_terms, own_price
from costcore.planning.price_edits import as_own_gpu
from flopsheet.state.example_runs import opening_run
from flopsheet.state.ways_in import Way, restated, set_aside_after, way_of, ways_for
from pages.sidebar import run_details, run_kind, run_model, run_sliders, run_speed
from pages.ui import layout, screen, session
from pages.ui.inputs import Form, button, select

RUN = Form("run")

_WAYS: dict[Way, str] = {
    "size": "Model size",
    "tokens": "Measured tokens per second",
    "steps": "Measured seconds per step",
    "samples": "Measured samples per second",
    "hours": "GPU-hours already known",
}
_OWN_GPU = "own GPU"
_HEIGHT_PX = 600
_IN_USE = "sidebar.parts"


class Part(Flag):
    """Of the run's controls. The GPU type goes with any of them."""

    SIZE = auto()
    COUNT = auto()
    SPEED = auto()
    PRICE = auto()
    ALL = SIZE | COUNT | SPEED | PRICE
    TYPE = auto()  # for a view that needs it alone


_SLIDERS = {
    Part.SIZE: ("gpu_hours", "samples", "params", *run_sliders.AMOUNTS),
    Part.COUNT: ("gpus",),
    Part.SPEED: ("mfu",),
    Part.PRICE: ("price",),
}
_MOST_ON_PHONE = 5
_FIRST_TO_GO = ("mfu", "passes", "samples_per_prompt", "prompts_per_step")


def show(parts: Part = Part.ALL) -> None:
    """A view says here which parts of the run change its answer, before anything that it may refuse."""
    st.session_state[_IN_USE] = parts


def reset() -> None:
    show(Part(0))


def draw() -> None:
    if parts := st.session_state.get(_IN_USE):
        with st.sidebar, st.container(key="run-controls"):
            if screen.awaits_first_paint():
                st.skeleton(_HEIGHT_PX)
            else:
                run_controls(parts)


def sliders_on_phone() -> None:
    """There the sidebar is folded away, so the main sliders also stand under the answer."""
    parts, run = st.session_state.get(_IN_USE), session.app_state().run
    if not (parts and screen.is_phone()):
        return
    sliders = run_sliders.of(run, resolve(run))
    fields = [field for part, own in _SLIDERS.items() if part in parts for field in own if field in sliders]
    dropped = [field for field in _FIRST_TO_GO if field in fields][: max(len(fields) - _MOST_ON_PHONE, 0)]
    with st.container(key="phone-sliders"):
        if Part.SIZE in parts:
            run_kind.choose(run, copy="phone.")
        run_sliders.draw(sliders, *(field for field in fields if field not in dropped), copy="phone.")


def run_controls(parts: Part = Part.ALL) -> None:
    run = session.app_state().run
    job = resolve(run)
    sliders = run_sliders.of(run, job)
    if Part.SIZE in parts:
        _size(run, sliders)
    _gpu(run, job)
    if Part.COUNT in parts:
        run_sliders.draw(sliders, "gpus")
    if Part.SPEED in parts:
        run_speed.draw(run, job)
    if Part.PRICE in parts:
        run_sliders.draw(sliders, "price")
        _price_notes(run, job)
    if Part.SPEED in parts:
        in_view = {*sliders, *run_kind.boxes_of(run), *run_speed.boxes_of(run)}
        layout.expander("More about the run", lambda: run_details.draw(job, in_view), icon=":material/tune:")
        if extras := run_details.summary(run, in_view):
            layout.caption(f"Also set: {extras}.")


def _size(run: Scenario, sliders: run_sliders.Sliders) -> None:
    way = way_of(run)
    run_kind.choose(run)
    select("Start from", "way", {each: _WAYS[each] for each in ways_for(run.kind)}, way, _restate)
    if way not in ("samples", "hours"):
        run_model.choose(run, may_be_unsized=way != "size")
    run_sliders.draw(sliders, "gpu_hours", "samples", "params")
    if way == "samples":
        RUN.text("flops_per_sample", placeholder="Optional: gives the MFU")
    if "params" in sliders and run.active_share:
        share = display.rounded(run.active_share)
        RUN.text("active_share", share, help="Empty it for a dense model.", inline=True)
    run_kind.inputs(run, sliders)


def _restate(way: Way) -> None:
    run, set_aside = session.app_state().run, session.app_state().set_aside
    # The kind may have changed since the list was drawn.
    if way in ways_for(run.kind):
        described = restated(run, way, opening_run(run.kind), set_aside)
        session.change(run=described, set_aside=set_aside_after(run, way, set_aside))


def _gpu(run: Scenario, job: Job) -> None:
    names = {id_: card.name for id_, card in accelerators().items()} | {_OWN_GPU: "Your own GPU…"}
    card = job.card
    help_ = f"{card.peak_tflops:g} TFLOP/s dense 16-bit peak, {card.memory_gb:g} GB of memory."
    select("GPU type", "gpu", names, _OWN_GPU if run.peak_tflops else run.gpu, _choose_gpu, help=help_)
    if run.peak_tflops:
        RUN.text("gpu", label="GPU name", apply=_name_gpu)
        RUN.text("peak_tflops")
        RUN.text("memory_gb")


def _choose_gpu(choice: str) -> None:
    if choice == _OWN_GPU:
        session.change(run=as_own_gpu(session.app_state().run))
    else:
        RUN.set(gpu=choice, peak_tflops=None, memory_gb=None)


def _name_gpu(name: str) -> None:
    RUN.set(gpu=name, **RUN.model.model_dump(include={"peak_tflops", "memory_gb"}))


def _price_notes(run: Scenario, job: Job) -> None:
    listed = None if run.peak_tflops else catalog_price(run.gpu, run.terms)
    if job.price_origin is None:
        layout.caption("The catalog has no price for this GPU.")
    elif listed and own_price(run, run.terms):
        catalogs = f"the catalog's {display.usd(listed.usd_per_gpu_hour)} for the {job.card.name}"
        layout.caption(f"Your price. Empty the box for {catalogs}.")
    else:
        layout.caption(job.price_origin.sentence)
    if job.interrupt_every is not None:
        every = display.duration(float(job.interrupt_every))
        layout.caption(f"On spot, interrupted every {every} ({job.interrupt_origin}).")
        button(
            "Back to on-demand",
            "on_demand",
            lambda: session.change(run=on_terms(run, "on_demand")),
            type="tertiary",
            icon=":material/undo:",
        )
