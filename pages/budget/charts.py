"""The month's burn-up, and where the money went."""

from datetime import timedelta

import numpy as np

from costcore.base import display
from flopsheet.ledger.balances import Balance
from flopsheet.ledger.breakdown import Share
from flopsheet.ledger.entries import WASTED_OUTCOMES
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.month import Standing
from pages.ui.charts.axes import ChartAxis
from pages.ui.charts.base import BLUE, RED, Canvas, Chart, Columns, faint, literal, ranked_bars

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
    ahead = ", then the daily average and what is reserved or approved" if standing.days_left else ""
    summary = f"{standing.name}: spend by day{ahead}."
    return Chart("burn-up", summary, canvas.figure(right_margin=64 if standing.days_left else 12), data)


def drawdown(balance: Balance) -> Chart:
    """One allocation over its own days, in its own unit."""
    allocation, gone = balance.allocation, balance.days_gone
    unit, days, path = allocation.unit, np.arange(allocation.days + 1), np.r_[0, balance.path]
    dates = [allocation.first + timedelta(day) for day in range(allocation.days)]

    def dated(day: float) -> str:
        shown = dates[min(max(round(day), 1), len(dates)) - 1]
        return f"{shown.day} {shown:%b}" + (f" {shown:%Y}" if allocation.days > 300 else "")

    ticks = tuple(sorted({round(each) for each in np.linspace(1, allocation.days, 4)}))
    title, show = (
        ("Spend so far (USD)", display.usd)
        if unit is FundUnit.USD
        else ("Use so far (GPU-hours)", display.count)
    )
    y = ChartAxis.around(title, show, [path.min(), path.max(), allocation.amount], zero=True, pad=0.14)
    canvas = Canvas(ChartAxis("Day", dated, 0, allocation.days * 1.01, ticks=ticks), y, 300)
    # A grant of many years needs no point for every day.
    kept = np.union1d(days[:: max(len(days) // 400, 1)], [gone, allocation.days])
    past, ahead = kept[kept <= gone], kept[kept >= gone]
    canvas.line(past, path[past], BLUE, "Spent", fill="tozeroy", fillcolor=faint(BLUE))
    if len(ahead) > 1:
        canvas.line(ahead, path[ahead], BLUE, "Forecast", "dot")
        canvas.label(1, path[-1], f"Forecast<br>{show(path[-1])}", "right", 2, xref="paper")
    if gone:
        canvas.mark(
            gone,
            path[gone],
            f"Spent {unit.show(balance.spent)}",
            "above left" if gone > len(days) / 4 else "above right",
        )
    canvas.horizontal(
        allocation.amount, f"{literal(allocation.heading, 48)}: {unit.about(allocation.amount)}"
    )
    if day := balance.runs_out_on:
        canvas.vertical(dates.index(day) + 1, f"Runs out on {day.day} {day:%b}", height=0)
    data: Columns = {"day": dates, f"cumulative_{unit}": balance.path, "is_forecast": days[1:] > gone}
    summary = f"{allocation.heading}: use by day, then what is reserved or approved, and other work at its recent pace."
    return Chart("drawdown", summary, canvas.figure(right_margin=64), data)


def shares(found: list[Share], by: str) -> Chart:
    wasted = WASTED_OUTCOMES if by == "outcome" else ()
    rows = [(each.name, float(each.cost_usd), RED if each.name in wasted else BLUE) for each in found[:_BARS]]
    if rest := found[_BARS:]:
        rows.append((f"{len(rest):,} others", float(sum(each.cost_usd for each in rest)), BLUE))
    x = ChartAxis.around("Cost (USD)", display.usd, [cost for _, cost, _ in rows], zero=True, pad=0.15)
    return ranked_bars(f"spend-by-{by}", f"The month's spend by {by}.", x, rows, "cost_usd")
