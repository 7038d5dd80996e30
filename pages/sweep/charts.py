"""Sweeps filling the month, day by day."""

import numpy as np

from costcore.base import display
from costcore.formulas import Array, Numbers
from costcore.planning.sweep import EVEN_PACE, MONTH_DAYS, SweepMonth
from flopsheet.advice.generation import Resized
from pages.ui.charts.axes import ChartAxis
from pages.ui.charts.base import BLUE, GREY, ORANGE, PURPLE, RED, TEAL, faint, literal
from pages.ui.charts.live import AT_REST, Flag, LiveCanvas, LiveChart, Viewport, swatch

_SWEEP_COLOURS = (BLUE, TEAL, PURPLE)
_DAYS = np.arange(1.0, MONTH_DAYS + 1)
# In shares of the budget, so that one pair of axes serves every budget.
_TOP, _TALLEST_COLUMN = 1.45, 1.25


def month_filling(month: SweepMonth, viewport: Viewport = AT_REST, other: Resized | None = None) -> LiveChart:
    """Each day's column is what has been spent by its end."""
    canvas = LiveCanvas(
        ChartAxis("Day of the month", display.number, 0.4, MONTH_DAYS + 0.6, ticks=(1, 10, 20, 30)),
        ChartAxis("Budget spent", display.percent, 0, _TOP, ticks=(0, 0.25, 0.5, 0.75, 1)),
        viewport,
        330,
    )
    budget, _, _, rest = month.amounts_shown
    spend = month.spend_by(_DAYS)
    shares, gone = spend / month.budget_usd, min(month.spent_usd / month.budget_usd, 1)
    paid = np.minimum(shares, 1) - gone
    ends = np.cumsum([0, *(each.cost_usd / month.cost_usd for each in month.sweeps)])
    month_box = {"type": "rect", "x0": canvas.x.low, "x1": canvas.x.high, "y0": 0, "y1": 1, "layer": "below"}
    canvas.shapes.append({**month_box, "fillcolor": faint(GREY, 0.12), "line": {"color": GREY, "width": 1}})
    _columns(canvas, 0, gone, GREY)
    for place in range(len(month.sweeps)):
        _columns(canvas, gone + paid * ends[place], gone + paid * ends[place + 1], _SWEEP_COLOURS[place % 3])
    _columns(canvas, 1, np.clip(shares, 1, _TALLEST_COLUMN), RED)
    canvas.leave_behind(_DAYS, np.minimum(shares, _TALLEST_COLUMN))

    canvas.label(canvas.x.low, 1, f"Budget, {budget}", "above right", 2)
    day = month.runs_out_on
    canvas.flags([Flag(day, 1, f"<b>Money runs out on day {day}</b>", 0.94, "left")] if day else [])
    if day:
        canvas.marker(day, 1)
        if shares[-1] > _TALLEST_COLUMN:
            canvas.label(canvas.x.high, _TALLEST_COLUMN, f"↑ {display.percent(shares[-1])}", "above left", 2)
    else:
        canvas.mark(MONTH_DAYS, shares[-1], f"Lasts the month: {rest} left", "above left")
    data = {"day": _DAYS.astype(int), "spent_usd": spend}
    if other:
        data[f"spent_usd_on_{other.gpus}_gpus"] = _on_other_gpus(canvas, other)
    if month.spent_usd:
        canvas.label(1, 0, "Already spent", "above right", 2, optional=True)
    for place, each in enumerate(month.sweeps if len(month.sweeps) > 1 else ()):
        name = swatch(_SWEEP_COLOURS[place % 3]) + literal(each.sweep.name, 20)
        canvas.label(
            MONTH_DAYS, gone + paid[-1] * ends[place : place + 2].mean(), name, "left", 2, optional=True
        )
    summary = f"Each column is the spend by the end of that day ({EVEN_PACE})."
    return LiveChart("sweeps", summary, canvas, data)


def _on_other_gpus(canvas: LiveCanvas, other: Resized) -> Array:
    """Draws the spend with another GPU count for each run, and returns it."""
    spend = other.month.spend_by(_DAYS)
    shares, name = spend / other.month.budget_usd, display.plural(other.gpus, "GPU")
    shown = np.flatnonzero(shares <= _TALLEST_COLUMN)
    canvas.line(_DAYS[shown], shares[shown], ORANGE, name, "dash")
    text = f"{swatch(ORANGE, '╍')}{name} a run: {display.usd(other.month.cost_usd)}, {other.waiting.time_on_other}"
    # The line may run along the columns' tops, so its words stand in the corner that they leave empty.
    canvas.label(canvas.x.low, 1, text, "below right", 4)
    return spend


def _columns(canvas: LiveCanvas, low: Numbers, high: Numbers, colour: str) -> None:
    lows, highs = np.broadcast_arrays(low, high, _DAYS)[:2]
    drawn = highs > lows
    left, right, gap = _DAYS - 0.42, _DAYS + 0.42, np.full(MONTH_DAYS, np.nan)

    def outlines(*corners: Array) -> Array:
        return np.round(np.column_stack(corners)[drawn].ravel(), 4)

    canvas.area(outlines(left, left, right, right, gap), outlines(lows, highs, highs, lows, gap), colour)
