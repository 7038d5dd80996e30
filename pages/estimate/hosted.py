"""A fine-tune's cost per token, next to a hosted service's price."""

from costcore import Estimate
from flopsheet.advice.hosted import HostedComparison, TokenCost
from pages.estimate.charts import token_cost_chart
from pages.ui import layout, session
from pages.ui.inputs import Form


def show_token_cost(result: Estimate) -> None:
    """Show the cost per million tokens, and compare it with a hosted price if the user enters one."""
    cost, hosted_price = TokenCost(result), session.app_state().hosted_price
    steps = cost.calculation
    layout.answer(cost.sentence, key="per-token")
    Form().text("hosted_price", label="Hosted price, $ per million tokens", placeholder="Optional", width=270)
    if hosted_price:
        comparison = HostedComparison(cost, hosted_price)
        layout.text(comparison.sentence)
        steps += comparison.calculation
    else:
        layout.text(
            "A hosted service that charges this much breaks even. Enter its price to compare the totals."
        )
    layout.chart(token_cost_chart(cost, hosted_price))
    layout.show_calculation(steps, label="Show cost per token calculation")
