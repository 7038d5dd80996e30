"""Spot against on-demand."""

import streamlit as st

from costcore import InputError, estimate
from costcore.base import display
from costcore.estimator.pricing import on_terms
from costcore.planning.capacity import Capacity, CapacityChoice
from flopsheet.state import examples
from pages.capacity.charts import finish_times
from pages.capacity.live import spot
from pages.shared import live_panel
from pages.shared.spot_terms import JobForm, SpotForm
from pages.shared.team_prices import since_saved
from pages.sidebar import sidebar
from pages.sidebar.sidebar import Part
from pages.ui import layout, session
from pages.ui.inputs import Form, button

CAPACITY = JobForm("capacity")


def draw() -> None:
    layout.examples("capacity", examples.CAPACITY)
    inputs = session.app_state().capacity
    sidebar.show(_parts_in_use(inputs))
    if not inputs.price and live_panel.time_without_price():
        sidebar.show()
        return
    # A job typed by hand keeps its figures to itself.
    form = SpotForm("capacity") if inputs.is_the_run else CAPACITY
    try:
        shown = live_panel.LivePanel(spot)
    except InputError as error:
        form.text("spot_price" if error.field == "spot_price" else "price", placeholder="Needed", width=185)
        raise
    choice = shown.found
    shown.headline()
    _whose_job(choice)
    if not inputs.spot_price:
        since_saved(estimate(on_terms(session.app_state().run, "spot")))
    shown.chart()
    _controls(choice, form)
    deadline = session.app_state().search.deadline
    layout.expander(
        "When it would finish", lambda: layout.chart(finish_times(choice, deadline, shown.viewport))
    )
    layout.expander("The job, its checkpoints and hardware failures", lambda: _details(choice, form))
    layout.show_calculation(choice.working)


def _parts_in_use(job: Capacity) -> Part:
    parts = Part.ALL
    if job.work:
        parts &= ~(Part.SIZE | Part.SPEED | (Part.COUNT if job.gpus else Part(0)))
    return parts & ~Part.PRICE if job.price and job.spot_price else parts


def _whose_job(choice: CapacityChoice) -> None:
    inputs = session.app_state().capacity
    if not inputs.is_the_run:
        layout.caption(
            f"This job is {display.duration(choice.work)} of work on "
            f"{display.plural(choice.gpus, 'GPU')}, not your run. Choose 'My run' to go back."
        )
    elif held := inputs.held_apart:
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.caption(f"Kept for this page alone: {display.listing(held)}.")
            button(
                "Use the run's figures",
                "capacity.reset",
                lambda: session.change(capacity=Capacity()),
                replaces="Capacity now has the run's figures.",
                type="tertiary",
            )


def _controls(choice: CapacityChoice, form: Form) -> None:
    every, rate_origin = choice.interruption_rate
    with st.container(horizontal=True):
        form.text("interrupt_every", placeholder=f"{display.duration(every)}, {rate_origin.kind}", width=185)
        form.text("checkpoint_every", placeholder="The best interval", width=185)
        listed = f"{display.usd(choice.spot_price)}, {choice.spot_price_origin.brief}"
        form.text("spot_price", placeholder=listed, width=150)
        Form("search").text("deadline", width=150)


def _details(choice: CapacityChoice, form: Form) -> None:
    with st.container(horizontal=True):
        CAPACITY.text("work", placeholder=display.duration(choice.work), width=185)
        CAPACITY.text("gpus", placeholder=f"{choice.gpus:,}", width=185)
        form.text("price", placeholder=f"{display.usd(choice.price)}, {choice.price_origin.brief}", width=185)
    with st.container(horizontal=True):
        for field, hours in zip(
            ("checkpoint_takes", "restart_takes"), choice.checkpoint_times(spot=True), strict=True
        ):
            form.text(field, placeholder=f"{display.duration(hours)} on spot, assumed", width=185)
    CAPACITY.toggle(
        "hardware_failures",
        "Count hardware failures too",
        choice.inputs.counts_failures,
        help="They strike both kinds of capacity, and grow with the cluster.",
    )
