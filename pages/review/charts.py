"""The chart of a request's amounts."""

from costcore.base import display
from flopsheet.requests.reviews import Proposal, Review
from flopsheet.requests.sent_requests import SentRequest
from pages.ui.charts import BLUE, GRAY, ORANGE, PURPLE, RED, TEAL, Canvas, Chart, ChartAxis, row_axis


def amounts_chart(review: Review, proposal: Proposal | None, sent: SentRequest | None) -> Chart:
    """Return a bar for each of a request's amounts, with a line at the most that fits its budget."""
    estimate = review.estimate
    bars = [("Asked", estimate.asked_usd, GRAY), ("Likely", estimate.likely_usd, BLUE)]
    if proposal:
        bars.append(("Right-sized", proposal.priced.asked_usd, TEAL))
    if sent and sent.approved_usd:
        bars += [
            ("Approved", sent.approved_usd, TEAL),
            ("Reserved", sent.reserved_usd, PURPLE),
            ("Spent", sent.spent_usd, RED if sent.overrun else ORANGE),
        ]
    names, costs, colors = zip(*bars, strict=True)
    available_usd = max(review.budget_usd or 0, 0)
    x = ChartAxis.around(
        "Cost (USD)", display.usd, [*costs, estimate.high_usd, available_usd], zero=True, pad=0.1
    )
    labels = [f"{name}<br><b>{display.usd(usd)}</b>" for name, usd, _ in bars]
    canvas = Canvas(x, row_axis(labels, headroom=0.5), 110 + 46 * len(bars))
    canvas.bars(costs, colors, width=0.55)
    summary = "The request's amounts."
    if estimate.cost_range:
        below_likely = 1.4
        canvas.whisker([estimate.low_usd, estimate.high_usd], [below_likely, below_likely], BLUE)
        summary += " The whisker is the 80% range."
    if review.limit:
        canvas.vertical(available_usd, f"Available, {display.usd(available_usd)}")
    return Chart("request", summary, canvas, {"figure": names, "cost_usd": costs})
