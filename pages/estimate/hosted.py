"""A fine-tune's cost by the token, against a hosted service's."""

from costcore import Estimate
from costcore.base import display
from flopsheet.advice.hosted import BreakEven, token_cost
from pages.estimate import charts
from pages.ui import layout, session
from pages.ui.inputs import Form


def draw(result: Estimate) -> None:
    own, price = token_cost(result), session.app_state().hosted_price
    hosted = BreakEven(own, price) if price else None
    layout.answer(own.sentence, key="per-token")
    Form().text("hosted_price", label="Hosted price, $ per million tokens", placeholder="Type one", width=270)
    layout.text(
        hosted.sentence
        if hosted
        else f"A hosted service breaks even at {display.usd(own.likely)} a million. Type its price to compare bills."
    )
    layout.chart(charts.by_token(own, price))
    steps = [*own.working, *(hosted.working if hosted else ())]
    layout.show_calculation(steps, label="Show the working of the cost per token")
