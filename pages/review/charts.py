"""The chart of a request's amounts."""

import math

from costcore.base import display
from flopsheet.requests.reviews import Proposal, Review
from flopsheet.requests.sent_requests import SentRequest
from pages.ui.charts import BLUE, GRAY, ORANGE, PURPLE, RED, TEAL, Canvas, Chart, ChartAxis, row_axis


def amounts_chart(review: Review, proposal: Proposal | None, sent: SentRequest) -> Chart:
    """Return a bar for each of a request's amounts, with a line at the most that fits its budget."""
    estimate, amounts = review.estimate, sent.amounts
    bars = [("Asked", amounts["asked"], GRAY), ("Likely", amounts["estimated"], BLUE)]
    if proposal:
        bars.append(("Right-sized", (proposal.priced.asked_usd, proposal.priced.asked_gpu_hours), TEAL))
    if sent.was_approved:
        bars += [
            ("Approved", amounts["approved"], TEAL),
            ("Reserved", amounts["reserved"], PURPLE),
            ("Spent", amounts["spent"], RED if sent.overrun else ORANGE),
        ]
    names, pairs, colors = zip(*bars, strict=True)
    costs, hours = zip(*pairs, strict=True)
    title, show, values, available = "Cost (USD)", display.usd, costs, review.budget_usd
    ends = (estimate.low_usd, estimate.high_usd)
    if estimate.hours_range:
        title, show, values, ends = "GPU-hours", display.count, hours, estimate.hours_range
        if review.most_share < math.inf:
            available = review.most_share * review.at_stake.gpu_hours
    x = ChartAxis.around(title, show, [*values, *ends, max(available or 0, 0)], zero=True, pad=0.1)
    labels = [f"{name}<br><b>{show(value)}</b>" for name, value in zip(names, values, strict=True)]
    canvas = Canvas(x, row_axis(labels, headroom=0.5), 110 + 46 * len(bars))
    canvas.bars(values, colors, width=0.55)
    summary = "The request's amounts."
    if estimate.cost_range:
        below_likely = 1.4
        canvas.whisker(ends, [below_likely, below_likely], BLUE)
        summary += " The whisker is the 80% range."
    if available is not None:
        canvas.vertical(max(available, 0), f"Available, {show(max(available, 0))}")
    return Chart("request", summary, canvas, {"figure": names, "cost_usd": costs, "gpu_hours": hours})
