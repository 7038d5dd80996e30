"""The Budget page's charts."""

from datetime import timedelta

import numpy as np

from costcore.base import display
from flopsheet.ledger.balances import Balance
from flopsheet.ledger.breakdown import SpendGroup
from flopsheet.ledger.entries import WASTED_OUTCOMES
from flopsheet.ledger.money import FundUnit
from pages.ui.charts import BLUE, RED, Canvas, Chart, ChartAxis, Columns, faint, literal, ranked_bars

_MAX_BARS = 12
_MAX_POINTS = 400  # A grant of many years does not need a point for every day.


def burn_up(balance: Balance) -> Chart:
    """Return the cumulative use of an allocation by day, with its forecast and its limit."""
    allocation, today = balance.allocation, balance.days_elapsed
    days = np.arange(allocation.days + 1)
    cumulative = np.r_[0, balance.cumulative]
    dates = [allocation.first + timedelta(day) for day in range(allocation.days)]

    def format_day(day: float) -> str:
        """Return the date of a position on the x axis, with its year if the axis spans about a year or more."""
        shown = dates[min(max(round(day), 1), len(dates)) - 1]
        if allocation.days > 300:
            return f"{shown.day} {shown:%b %Y}"
        return f"{shown.day} {shown:%b}"

    ticks = tuple(sorted({round(day) for day in np.linspace(1, allocation.days, 4)}))
    title, show = "Spend so far (USD)", display.usd
    if allocation.unit is FundUnit.GPU_HOURS:
        title, show = "Use so far (GPU-hours)", display.count
    y = ChartAxis.around(
        title, show, [cumulative.min(), cumulative.max(), balance.limit or 0], zero=True, pad=0.14
    )
    canvas = Canvas(ChartAxis("Day", format_day, 0, allocation.days * 1.01, ticks=ticks), y, 300)
    points = np.union1d(days[:: max(len(days) // _MAX_POINTS, 1)], [today, allocation.days])
    past, future = points[points <= today], points[points >= today]
    canvas.line(past, cumulative[past], BLUE, "Spent", fill="tozeroy", fillcolor=faint(BLUE))
    if len(future) > 1:
        canvas.line(future, cumulative[future], BLUE, "Forecast", "dot")
        canvas.label_ends([(balance.forecast, f"Forecast<br>{show(balance.forecast)}")])
    if today:
        canvas.mark(today, cumulative[today], f"Spent {allocation.unit.show(balance.spent)}")
    if balance.limit:
        canvas.horizontal(
            balance.limit, f"{literal(allocation.heading, 48)}: {allocation.unit.about(balance.limit)}"
        )
    if balance.runs_out_on:
        day = dates.index(balance.runs_out_on) + 1
        canvas.vertical(day, f"Runs out on {format_day(day)}", side="above right")
    data: Columns = {
        "day": dates,
        f"cumulative_{allocation.unit}": balance.cumulative,
        "is_forecast": days[1:] > today,
    }
    summary = (
        f"{allocation.heading}, by day. The forecast adds what is reserved or approved, and other work at its "
        "recent average."
    )
    return Chart("burn-up", summary, canvas, data)


def spend_bars(groups: list[SpendGroup], by: str) -> Chart:
    """Return a bar for each of the largest groups, and one for the rest. Outcomes with no result are red."""
    rows = [
        (
            group.name,
            float(group.cost_usd),
            RED if by == "outcome" and group.name in WASTED_OUTCOMES else BLUE,
        )
        for group in groups[:_MAX_BARS]
    ]
    rest = groups[_MAX_BARS:]
    if rest:
        rows.append((f"{len(rest):,} others", float(sum(group.cost_usd for group in rest)), BLUE))
    x = ChartAxis.around("Cost (USD)", display.usd, [usd for _, usd, _ in rows], zero=True, pad=0.15)
    return ranked_bars(f"spend-by-{by}", f"The month's spend by {by}.", x, rows, "cost_usd")
