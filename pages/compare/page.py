"""Compare: which method wins, and on which resource?"""

from pages.compare.contract import show_contract
from pages.compare.learning_curves import show_learning_curves
from pages.compare.lifetime_cost import show_lifetime_cost
from pages.compare.methods import show_frontier
from pages.ui import layout

layout.title("Which method wins, and on which resource?")
layout.tabs(
    "compare",
    {
        "Frontier": show_frontier,
        "Learning curves": show_learning_curves,
        "Lifetime cost": show_lifetime_cost,
        "Contract and report": show_contract,
    },
)
