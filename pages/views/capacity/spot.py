"""Spot against on-demand."""

import streamlit as st

from costcore import InputError
from costcore.base import display
from costcore.planning.capacity import Capacity, CapacityChoice, choose_capacity
from flopsheet.workspace import examples
from pages.charts import capacity as charts
from pages.widgets import layout, state
from pages.widgets.inputs import Form, button
from pages.widgets.layout import Figure
from pages.widgets.spot_terms import JobForm, SpotForm

CAPACITY = JobForm("capacity")


def draw() -> None:
    sheet, result = state.sheet(), state.result()
    # A job typed by hand keeps its figures to itself.
    form = SpotForm("capacity") if sheet.capacity.is_the_run else CAPACITY
    try:
        choice = choose_capacity(sheet.capacity, result)
    except InputError:
        form.text("price", placeholder="Needed", width=185)
        raise
    _answer(choice, sheet.search.deadline)
    _controls(choice, form)
    layout.examples("capacity", examples.CAPACITY)
    layout.fold("The job, its checkpoints and hardware failures", lambda: _details(choice, form))
    layout.working(choice.working)


def _answer(choice: CapacityChoice, deadline: float) -> None:
    even = choice.break_even_interrupt_hours
    layout.answer(choice.sentence)
    layout.figures(
        Figure(
            "Spot against on-demand",
            display.times(choice.cost_ratio) if choice.spot.finishes else "never ends",
            f"{display.usd(choice.spot_price)} against {display.usd(choice.price)} an hour",
        ),
        Figure(
            "Best checkpoint interval",
            display.duration(choice.best_checkpoint_hours),
            f"Then spot costs {display.usd(choice.best_spot.cost_usd)}",
            "More often wastes time saving; less often loses more work at each interruption.",
        ),
        Figure("Spot stops paying at", display.duration(even), "Between interruptions")
        if even
        else Figure("Spot stops paying at", "never pays", "At this price, however rare the interruptions"),
        Figure(
            f"Chance to miss {display.duration(deadline)}",
            display.chance(choice.spot.chance_to_miss(deadline)),
            f"On demand: {display.chance(choice.on_demand.chance_to_miss(deadline))}",
            f"On spot. The odds: {choice.spot.spread_basis}.",
        ),
    )
    _origins(choice)
    left, right = st.columns(2, gap="medium")
    with left:
        layout.chart(charts.cost_by_interval(choice))
    with right:
        layout.chart(charts.finish_times(choice, deadline))


def _origins(choice: CapacityChoice) -> None:
    every, rate_origin = choice.interruption_rate
    layout.note(
        f"Spot costs {display.rate(choice.spot_price)} ({choice.spot_price_origin}), and is interrupted "
        f"every {display.duration(every)} ({rate_origin})."
    )
    inputs = state.sheet().capacity
    if not inputs.is_the_run:
        layout.note(
            f"This job is {display.duration(choice.work)} of work on "
            f"{display.plural(choice.gpus, 'GPU')}, not the sidebar's run. Choose 'My run' to go back."
        )
    elif held := inputs.held_apart:
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.note(f"Kept for this page alone: {display.listing(held)}.")
            button(
                "Use the run's figures",
                "capacity.reset",
                lambda: state.change(capacity=Capacity()),
                type="tertiary",
            )


def _controls(choice: CapacityChoice, form: Form) -> None:
    every, rate_origin = choice.interruption_rate
    with st.container(horizontal=True):
        form.text("interrupt_every", placeholder=f"{display.duration(every)}, {rate_origin.kind}", width=185)
        form.text("checkpoint_every", placeholder="The best interval", width=185)
        listed = f"{display.usd(choice.spot_price)}, {choice.spot_price_origin.kind}"
        form.text("spot_price", placeholder=listed, width=150)
        Form("search").text("deadline", width=150)


def _details(choice: CapacityChoice, form: Form) -> None:
    with st.container(horizontal=True):
        CAPACITY.text("work", placeholder=display.duration(choice.work), width=185)
        CAPACITY.text("gpus", placeholder=f"{choice.gpus:,}", width=185)
        form.text("price", placeholder=f"{display.usd(choice.price)}, {choice.price_origin.kind}", width=185)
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
