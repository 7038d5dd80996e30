"""A request's dollars against what is left."""

from costcore.base import display
from flopsheet.requests.verdict import Review
from pages.charts.axes import ChartAxis, categories
from pages.charts.base import BLUE, GREY, TEAL, Canvas, Chart


def request_against_budget(review: Review) -> Chart:
    costing = review.costing
    rows = [("Asked for", costing.asked_usd, GREY)] if costing.asked_usd else []
    likely_row = len(rows)
    rows.append(("Likely", costing.cost_usd, BLUE))
    if review.proposal:
        rows.append(("Right-sized", review.proposal.costing.at_stake_usd, TEAL))
    names, costs = [name for name, _, _ in rows], [cost for _, cost, _ in rows]
    ends = [costing.total("cost_usd", end) for end in ("low", "high")]
    x = ChartAxis.around(
        "Cost (USD)", display.usd, [*costs, *ends, review.budget_usd or 0], zero=True, pad=0.1
    )
    y = categories([f"{name}<br><b>{display.usd(cost)}</b>" for name, cost, _ in rows], top_down=True)
    canvas = Canvas(x, {**y, "range": [len(rows) - 0.4, -0.95]}, 110 + 46 * len(rows))
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": costs,
        "y": list(range(len(rows))),
        "width": 0.55,
        "hoverinfo": "skip",
    }
    canvas.traces.append({**bars, "marker": {"color": [colour for _, _, colour in rows]}})
    if costing.cost_range:
        row = likely_row + 0.4
        canvas.line(
            ends,
            [row, row],
            BLUE,
            width=1.5,
            mode="lines+markers",
            marker={"symbol": "line-ns-open", "size": 8},
        )
    if review.budget_usd is not None:
        canvas.vertical(review.budget_usd, f"Left, {display.usd(review.budget_usd)}")
    summary = "The request against what is left."
    if costing.cost_range:
        summary += " The whisker is the 80% range."
    return Chart("request", summary, canvas.figure(), {"figure": names, "cost_usd": costs})
