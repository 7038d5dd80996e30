"""Scale up: how does the cost curve bend?"""

from pages.scale_up import bending, budget_buys, doubling
from pages.ui import layout

layout.title("How does the cost curve bend?")
layout.tabs(
    "scale_up",
    {
        "From a pilot": bending.draw,
        "From your run": doubling.draw,
        "The best model for a budget": budget_buys.draw,
    },
)
