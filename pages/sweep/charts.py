"""The chart of the month's spend on sweeps, day by day."""

from itertools import cycle, pairwise

import numpy as np

from costcore.base import display
from costcore.formulas import Numbers
from costcore.planning.generation import ResizedSweeps
from costcore.planning.sweep import MONTH_DAYS, SweepMonth
from flopsheet.advice.generation import describe_time_change
from flopsheet.advice.sweep import EVEN_PACE, format_amounts
from pages.ui.charts import (
    BLUE,
    GRAY,
    ORANGE,
    PURPLE,
    RED,
    TEAL,
    Canvas,
    Chart,
    ChartAxis,
    Flag,
    Viewport,
    faint,
    literal,
    swatch,
)

_DAYS = np.arange(1, MONTH_DAYS + 1)
# Heights are fractions of the budget, so that one pair of axes serves every budget.
_X = ChartAxis("Day of the month", display.number, 0.4, MONTH_DAYS + 0.6, ticks=(1, 10, 20, 30))
_Y = ChartAxis("Budget spent", display.percent, 0, 1.45, ticks=(0, 0.25, 0.5, 0.75, 1))
_TALLEST_COLUMN = 1.25


def spend_by_day_chart(month: SweepMonth, resized: ResizedSweeps | None, viewport: Viewport) -> Chart:
    """Return one column per day for the spend so far, split by sweep."""
    canvas = Canvas(_X, _Y, viewport=viewport)
    budget, _, _, remainder = format_amounts(month)
    data = {"day": _DAYS, "spent_usd": month.spend_by(_DAYS)}
    shares = data["spent_usd"] / month.budget_usd
    canvas.shade(_X.low, _X.high, 0, 1, faint(GRAY, 0.12))
    canvas.record_start(_DAYS, np.minimum(shares, _TALLEST_COLUMN))
    canvas.label(_X.low, 1, f"Budget, {budget}", "above right", 2)
    if month.runs_out_on:
        day = month.runs_out_on
        canvas.flags([Flag(day, 1, f"<b>Money runs out on day {day}</b>", 0.94, "left")])
        canvas.marker(day, 1)
    else:
        canvas.flags([])
        canvas.mark(MONTH_DAYS, shares[-1], f"Lasts the month: {remainder} left", "above left")
    if shares[-1] > _TALLEST_COLUMN:
        canvas.label(_X.high, _TALLEST_COLUMN, f"↑ {display.percent(shares[-1])}", "above left", 2)

    already_spent = min(month.spent_usd / month.budget_usd, 1)
    _draw_columns(canvas, 0, already_spent, GRAY)
    _draw_columns(canvas, 1, np.clip(shares, 1, _TALLEST_COLUMN), RED)
    if month.spent_usd:
        canvas.label_if_room(1, 0, "Already spent", ["above right"], 2)
    sweep_shares = np.cumsum([0, *(priced.cost_usd / month.cost_usd for priced in month.sweeps)])
    edges = already_spent + np.outer(sweep_shares, np.minimum(shares, 1) - already_spent)
    for priced, (low, high), color in zip(
        month.sweeps, pairwise(edges), cycle((BLUE, TEAL, PURPLE)), strict=False
    ):
        _draw_columns(canvas, low, high, color)
        if len(month.sweeps) > 1:
            name = swatch(color) + literal(priced.sweep.name, 20)
            canvas.label_if_room(MONTH_DAYS, (low[-1] + high[-1]) / 2, name, ["left"], 2)

    if resized:
        gpus = resized.wait.alternative.gpus
        spend = data[f"spent_usd_on_{gpus}_gpus"] = resized.month.spend_by(_DAYS)
        shown, name = spend <= _TALLEST_COLUMN * month.budget_usd, display.plural(gpus, "GPU")
        canvas.line(_DAYS[shown], spend[shown] / month.budget_usd, ORANGE, name, "dash")
        text = f"{name} a run: {display.usd(resized.month.cost_usd)}, {describe_time_change(resized.wait)}"
        # The line may run along the tops of the columns, so its label goes in the empty corner.
        canvas.label(_X.low, 1, swatch(ORANGE, "╍") + text, "below right", 4)
    return Chart("sweeps", f"Each column is the spend by the end of that day ({EVEN_PACE}).", canvas, data)


def _draw_columns(canvas: Canvas, low: Numbers, high: Numbers, color: str) -> None:
    """Draw the columns as one filled outline, since bars cannot follow a slider."""
    lows, highs, days = np.broadcast_arrays(low, high, _DAYS)
    x = np.add.outer(days, [-0.42, -0.42, 0.42, 0.42, np.nan])
    y = np.column_stack([lows, highs, highs, lows, days * np.nan])
    canvas.area(x[highs > lows].ravel().round(4), y[highs > lows].ravel().round(4), color)
