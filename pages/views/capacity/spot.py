"""Spot against on-demand."""

import streamlit as st

from costcore.base import display
from costcore.planning.capacity import CapacityChoice, choose_capacity
from flopsheet.workspace import examples
from pages.charts import capacity as charts
from pages.widgets import layout, state
from pages.widgets.inputs import Form
from pages.widgets.layout import Figure

CAPACITY = Form("capacity")


def draw() -> None:
    sheet = state.sheet()
    choice = choose_capacity(sheet.capacity, state.result())
    deadline, even = sheet.search.deadline, choice.break_even_interrupt_hours
    late, late_on_demand = (
        1 - float(each.chance_done_by(deadline)) for each in (choice.spot, choice.on_demand)
    )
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
        Figure(
            "Spot stops paying at", display.duration(even) if even else "any rate", "Between interruptions"
        ),
        Figure(
            f"Chance to miss {display.duration(deadline)}",
            display.chance(late),
            f"On demand: {display.chance(late_on_demand)}",
            "From interruptions alone; the amount of work is taken as known.",
        ),
    )
    if sheet.capacity.work or sheet.capacity.gpus or sheet.capacity.price:
        layout.note(
            f"This job is {display.duration(choice.work)} of work on "
            f"{display.plural(choice.gpus, 'GPU')}, not the sidebar's run. Choose 'My run' to go back."
        )
    left, right = st.columns(2, gap="medium")
    with left:
        layout.chart(charts.cost_by_interval(choice))
    with right:
        layout.chart(charts.finish_times(choice, deadline))
    with st.container(horizontal=True):
        CAPACITY.text("interrupt_every", label="Interrupted every (assumed)", width=215)
        CAPACITY.text("checkpoint_every", placeholder="The best interval", width=185)
        CAPACITY.text("spot_price", placeholder=display.usd(choice.spot_price), width=150)
        Form("search").text("deadline", width=150)
    layout.examples("capacity", examples.CAPACITY)
    layout.fold("The job, its checkpoints and hardware failures", lambda: _details(choice))
    layout.working(choice.working)


def _details(choice: CapacityChoice) -> None:
    CAPACITY.texts(
        work=display.duration(choice.work), gpus=f"{choice.gpus:,}", price=display.usd(choice.price)
    )
    takes, restart = (
        f"{display.duration(hours)} on spot, assumed" for hours in choice.checkpoint_times(spot=True)
    )
    CAPACITY.texts(checkpoint_takes=takes, restart_takes=restart)
    CAPACITY.toggle(
        "hardware_failures",
        "Count hardware failures too",
        choice.inputs.counts_failures,
        help="They strike both kinds of capacity, and grow with the cluster.",
    )
