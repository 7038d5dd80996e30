"""A request's dollars: against what is left, and against what was approved."""

from costcore.base import display
from flopsheet.ledger.balances import Headroom
from flopsheet.ledger.money import FundUnit
from flopsheet.requests.tickets import Ticket
from flopsheet.requests.verdict import Review
from pages.ui.charts.axes import ChartAxis, categories
from pages.ui.charts.base import BLUE, GREY, ORANGE, PURPLE, RED, TEAL, Canvas, Chart

_Row = tuple[str, float, str]  # a name, dollars and a colour
_ESTIMATES = ("Likely", "Estimated")


def request_against_budget(review: Review) -> Chart:
    costing = review.costing
    rows = [("Asked for", costing.asked_usd, GREY)] if costing.asked_usd else []
    rows.append(("Likely", costing.cost_usd, BLUE))
    if review.proposal:
        rows.append(("Right-sized", review.proposal.costing.at_stake_usd, TEAL))
    ends = [costing.total("cost_usd", end) for end in ("low", "high")] if costing.cost_range else []
    return _bars(rows, ends, review.budget_usd, review.limit, "The request against what is left.")


def request_so_far(ticket: Ticket, limit: Headroom | None) -> Chart:
    figures = ticket.figures
    rows = [("Asked", figures.asked_usd, GREY), ("Estimated", figures.likely_usd, BLUE)]
    if ticket.approved_usd:
        rows += [
            ("Approved", ticket.approved_usd, TEAL),
            ("Reserved", ticket.reserved_usd, PURPLE),
            ("Spent", ticket.spent_usd, RED if ticket.overrun else ORANGE),
        ]
    ends = [figures.low_usd, figures.high_usd] if figures.cost_range else []
    most_usd = limit.most_usd(figures.asked_usd, figures.asked_gpu_hours) if limit else None
    return _bars(rows, ends, most_usd, limit, "The request's amounts, side by side.")


def _bars(
    rows: list[_Row], ends: list[float], most_usd: float | None, limit: Headroom | None, summary: str
) -> Chart:
    names, costs = [name for name, _, _ in rows], [cost for _, cost, _ in rows]
    x = ChartAxis.around(
        "Cost (USD)", display.usd, [*costs, *ends, max(most_usd or 0, 0)], zero=True, pad=0.1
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
    if ends:
        row = next(place for place, name in enumerate(names) if name in _ESTIMATES) + 0.4
        canvas.line(
            ends,
            [row, row],
            BLUE,
            width=1.5,
            mode="lines+markers",
            marker={"symbol": "line-ns-open", "size": 8},
        )
    if most_usd is not None:
        is_plain = limit is None or (limit.share == 1 and limit.unit is FundUnit.USD)
        canvas.vertical(
            max(most_usd, 0),
            f"{'Left' if is_plain else 'The most that fits'}, {display.usd(max(most_usd, 0))}",
        )
    if ends:
        summary += " The whisker is the 80% range."
    return Chart("request", summary, canvas.figure(), {"figure": names, "cost_usd": costs})
