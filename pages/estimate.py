"""Estimate: what will this run cost?"""

import streamlit as st

from costcore.base import display
from costcore.estimator.steps import LEFT_OUT
from costcore.planning import odds
from flopsheet.workspace import examples
from pages.views.estimate import scenarios, tabs
from pages.widgets import layout, state
from pages.widgets.layout import Figure

layout.title("What will this run cost?")
result = state.result()
likely, textbook = result.likely, result.textbook
layout.answer(result.sentence)
layout.figures(
    Figure(
        "Likely cost",
        display.usd(likely.cost_usd),
        f"Textbook: {display.usd(textbook.cost_usd)}",
        "The textbook figure is 6 × parameters × tokens at the stated speed. "
        "The likely bill adds attention, communication, restarts and downtime.",
    ),
    Figure(
        "Wall time",
        display.duration(likely.wall_hours),
        f"Textbook: {display.duration(textbook.wall_hours)}",
        "Time on the clock, from start to finish.",
    ),
    Figure(
        "GPU-hours",
        display.count(likely.gpu_hours),
        f"Textbook: {display.count(textbook.gpu_hours)}",
        "GPUs × wall hours: what you are billed for.",
    ),
    Figure(
        "FLOPs",
        "unknown" if result.flops is None else display.scientific(result.flops),
        "Needs the model's size" if result.mfu is None else f"At an MFU of {display.percent(result.mfu)}",
        "Floating-point operations: 6 × active parameters × tokens, or 4 × with frozen weights.",
    ),
)
deadline = state.sheet().search.deadline
on_time = odds.chance_on_time(result.run, deadline)
layout.note(
    "; ".join(
        f"{step.name}: {step.result} ({step.origin.kind})" for step in result.sourced_inputs if step.origin
    )
    + f". The chance of finishing in {display.duration(deadline)} is {display.chance(on_time)}."
)
layout.warnings(result.warnings)
scenarios.beside_pinned(result)
tabs.draw(result)
with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
    layout.examples("estimate", examples.ESTIMATE)
    scenarios.actions(result)
layout.working([*result.working, odds.working(likely.wall_hours, deadline, on_time)], LEFT_OUT)
