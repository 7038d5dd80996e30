"""The sidebar. Each page says which parts of the run affect its answer, and only their controls are drawn."""

from enum import Flag, auto

import streamlit as st

from costcore import Scenario
from costcore.base import display
from costcore.catalog.accelerators import CPU, accelerators
from costcore.catalog.prices import catalog_price
from costcore.estimator.bill import bill_of
from costcore.estimator.pricing import on_terms, own_price
from costcore.estimator.resolved import ResolvedRun, resolve
from costcore.planning.price_edits import as_own_gpu
from flopsheet.state.app_state import open_run_changes
from flopsheet.state.example_runs import TIMED_FIT
from flopsheet.state.input_modes import WHOLE_RUN_MODES, InputMode, available_modes, convert_mode, input_mode
from pages.sidebar import training_type
from pages.sidebar.details import draw_details
from pages.sidebar.model import select_model
from pages.sidebar.sliders import DATA_FIELDS, RUN, SIZE_FIELDS, Sliders, draw_sliders, sliders_for
from pages.sidebar.speed import draw_speed
from pages.ui import browser, layout, session
from pages.ui.inputs import button, select

_MODE_NAMES = {
    "size": "Model size",
    "tokens": "Measured tokens per second",
    "steps": "Measured seconds per step",
    "samples": "Measured samples per second",
    "time": "Measured run time",
    "hours": "Known GPU-hours",
}
_CUSTOM_GPU = "own GPU"
_PLACEHOLDER_HEIGHT_PX = 600
_PARTS_KEY = "sidebar.parts"


class Part(Flag):
    """A group of the run's controls. The GPU type is shown with any of them."""

    SIZE = auto()
    COUNT = auto()
    SPEED = auto()
    PRICE = auto()
    ALL = SIZE | COUNT | SPEED | PRICE
    TYPE = auto()  # the GPU type alone


_SLIDER_FIELDS = {
    Part.SIZE: (*SIZE_FIELDS, *DATA_FIELDS),
    Part.COUNT: ("gpus",),
    Part.SPEED: ("mfu",),
    Part.PRICE: ("price",),
}
_MAX_PHONE_SLIDERS = 5
_FIRST_DROPPED_ON_PHONE = ("mfu", "passes", "samples_per_prompt", "prompts_per_step")


def show(parts: Part = Part.ALL) -> None:
    """Say which parts of the run affect this page. Call it before anything that may raise an InputError."""
    st.session_state[_PARTS_KEY] = parts


def draw() -> None:
    """Draw the parts that the page asked for, if any."""
    parts = st.session_state[_PARTS_KEY]
    if parts:
        with st.sidebar, st.container(key="run-controls"):
            if browser.is_before_first_paint():
                st.skeleton(_PLACEHOLDER_HEIGHT_PX)
            else:
                _draw_controls(parts)


def draw_phone_sliders() -> None:
    """On a phone, where the sidebar is collapsed, draw its main sliders here."""
    parts, run = st.session_state[_PARTS_KEY], session.app_state().run
    if not (parts and browser.is_phone()):
        return
    sliders = sliders_for(bill_of(resolve(run)))
    fields = [field for part in parts for field in _SLIDER_FIELDS.get(part, ()) if field in sliders]
    for field in _FIRST_DROPPED_ON_PHONE:
        if field in fields and len(fields) > _MAX_PHONE_SLIDERS:
            fields.remove(field)
    with st.container(key="phone-sliders"):
        if Part.SIZE in parts:
            training_type.select_type(run, "phone.kind", help=None)
        draw_sliders(sliders, *fields, key_prefix="phone.")


def _draw_controls(parts: Part) -> None:
    run = session.app_state().run
    bill = bill_of(resolve(run))
    resolved, sliders = bill.resolved, sliders_for(bill)
    visible = [*sliders, *training_type.extra_fields(run)]
    if Part.SIZE in parts:
        _draw_model_and_data(run, sliders)
    _draw_gpu_type(run, resolved)
    if Part.COUNT in parts:
        draw_sliders(sliders, "gpus")
    if Part.SPEED in parts:
        visible += draw_speed(bill, sliders)
    if Part.PRICE in parts:
        draw_sliders(sliders, "price")
        _draw_price_notes(run, resolved)
    if Part.SPEED in parts and not run.card.is_cpu:
        draw_details(resolved, visible)


def _draw_model_and_data(run: Scenario, sliders: Sliders) -> None:
    mode = input_mode(run)
    training_type.select_type(run)
    names = {option: _MODE_NAMES[option] for option in available_modes(run.kind)}
    if len(names) > 1:
        select("Start from", "way", names, mode, _switch_mode)
    if mode not in ("samples", *WHOLE_RUN_MODES):
        select_model(allow_unknown_size=mode != "size")
    draw_sliders(sliders, *SIZE_FIELDS)
    if "params" in sliders and run.active_share:
        RUN.text(
            "active_share", display.rounded(run.active_share), help="Empty it for a dense model.", inline=True
        )
    training_type.draw_inputs(run, sliders)
    if mode == "samples" or run.flops_per_sample:
        RUN.text("flops_per_sample", placeholder="Optional: gives the MFU")


def _switch_mode(mode: InputMode) -> None:
    app_state = session.app_state()
    # The training type may have changed since the list was drawn.
    if mode in available_modes(app_state.run.kind):
        session.use(app_state.with_converted_run(convert_mode(app_state.run, mode, app_state.set_aside)))


def _draw_gpu_type(run: Scenario, resolved: ResolvedRun) -> None:
    names = {id_: gpu.name for id_, gpu in accelerators().items()}
    names |= {CPU.id: "No GPU: a CPU machine", _CUSTOM_GPU: "Your own GPU…"}
    help_text = (
        f"{resolved.card.peak_tflops:g} TFLOP/s dense 16-bit peak, {resolved.card.memory_gb:g} GB of memory."
    )
    if run.card.is_cpu:
        help_text = "It is priced per machine-hour, and uses no GPU-hours."
    select("GPU type", "gpu", names, _CUSTOM_GPU if run.peak_tflops else run.gpu, _set_gpu, help=help_text)
    if run.peak_tflops:
        RUN.text("gpu", label="GPU name", apply=_rename_custom_gpu)
        RUN.text("peak_tflops")
        RUN.text("memory_gb")


def _set_gpu(choice: str) -> None:
    run = session.app_state().run
    if choice == _CUSTOM_GPU:
        if run.card.is_cpu:
            run = run.edit(gpu=Scenario.model_fields["gpu"].default)
        session.change(run=as_own_gpu(run))
    elif choice == CPU.id and (input_mode(run) != "time" or not run.run_time):
        with session.undoable(
            "A CPU machine needs a timed run, so this is an example. Type your own time and price."
        ):
            session.change(**open_run_changes(TIMED_FIT))
    else:
        RUN.set(gpu=choice, peak_tflops=None, memory_gb=None)


def _rename_custom_gpu(name: str) -> None:
    RUN.set(gpu=name, **RUN.model.model_dump(include={"peak_tflops", "memory_gb"}))


def _draw_price_notes(run: Scenario, resolved: ResolvedRun) -> None:
    listed = not run.peak_tflops and catalog_price(run.gpu, run.terms)
    if resolved.price_origin is None:
        layout.caption(f"The catalog has no price for the {resolved.card.name}.")
    elif listed and own_price(run, run.terms):
        price = display.usd(listed.usd_per_gpu_hour)
        layout.caption(
            f"Your price. Empty the box to use the catalog's {price} for the {resolved.card.name}."
        )
    else:
        layout.caption(resolved.price_origin.sentence)
    if resolved.interrupt_every is not None:
        interval = display.duration(float(resolved.interrupt_every))
        layout.caption(f"On spot, interrupted every {interval} ({resolved.interrupt_origin}).")
        button(
            "Back to on-demand",
            "on_demand",
            lambda: session.change(run=on_terms(run, "on_demand")),
            type="tertiary",
            icon=":material/undo:",
        )
