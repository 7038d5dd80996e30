"""Compare: which method wins, and on which resource?"""

from pages.compare import contract, learning_curves, lifetime_cost, methods
from pages.ui import layout

layout.title("Which method wins, and on which resource?")
layout.tabs(
    "compare",
    {
        "Frontier": methods.draw,
        "Learning curves": learning_curves.draw,
        "Lifetime cost": lifetime_cost.draw,
        "Contract and report": contract.draw,
    },
)
