"""The month's burn-up, and where the money went."""

import numpy as np

from costcore.base import display
from flopsheet.budget.breakdown import Share
from flopsheet.budget.entries import WASTED_OUTCOMES
from flopsheet.budget.month import Standing
from pages.charts.axes import ChartAxis
from pages.charts.base import BLUE, RED, Canvas, Chart, Columns, faint, literal, ranked_bars

_BARS = 12


def burn_up(standing: Standing) -> Chart:
    month, gone, ceiling = standing.month, standing.days_gone, standing.ceiling_usd
    days, path = np.arange(month.days + 1), np.r_[0, standing.path]
    x = ChartAxis(
        f"Day of {month.name}",
        lambda day: f"{day:.0f}",
        0,
        month.days + 0.3,
        ticks=(1, 8, 15, 22, month.days),
    )
    canvas = Canvas(
        x,
        ChartAxis.around("Spend so far (USD)", display.usd, [*path, ceiling or 0], zero=True, pad=0.14),
        300,
    )
    canvas.line(days[: gone + 1], path[: gone + 1], BLUE, "Spent", fill="tozeroy", fillcolor=faint(BLUE))
    if standing.days_left:
        canvas.line(days[gone:], path[gone:], BLUE, "Forecast", "dot")
        canvas.label(1, path[-1], f"Forecast<br>{display.usd(path[-1])}", "right", 2, xref="paper")
    if gone:
        spent = f"Spent {display.usd_exact(path[gone])}"
        canvas.mark(gone, path[gone], spent, "above left" if gone > 8 else "above right")
    if ceiling:
        canvas.horizontal(ceiling, f"{literal(standing.name, 24)}: ceiling {display.usd(ceiling)}")
    if day := standing.breaks_on:
        canvas.vertical(day.day, f"Over on {day.day} {day:%b}", height=0)
    data: Columns = {
        "day": [month.day(day) for day in range(1, month.days + 1)],
        "cumulative_usd": standing.path,
        "is_forecast": days[1:] > gone,
    }
    ahead = ", then the daily average and open plans" if standing.days_left else ""
    summary = f"{standing.name}: spend by day{ahead}."
    return Chart("burn-up", summary, canvas.figure(right_margin=64 if standing.days_left else 12), data)


def shares(found: list[Share], by: str) -> Chart:
    wasted = WASTED_OUTCOMES if by == "outcome" else ()
    rows = [(each.name, float(each.cost_usd), RED if each.name in wasted else BLUE) for each in found[:_BARS]]
    if rest := found[_BARS:]:
        rows.append((f"{len(rest):,} others", float(sum(each.cost_usd for each in rest)), BLUE))
    x = ChartAxis.around("Cost (USD)", display.usd, [cost for _, cost, _ in rows], zero=True, pad=0.15)
    return ranked_bars(f"spend-by-{by}", f"The month's spend by {by}.", x, rows, "cost_usd")
