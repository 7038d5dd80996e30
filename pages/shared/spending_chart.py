"""The chart of spending over time, by stage or by sweep, against a budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

import numpy as np

from costcore.base import display
from costcore.formulas import Array
from costcore.planning.odds import Range, exceeds
from costcore.planning.timeline import MAX_DAYS, Timeline
from pages.ui.charts import (
    GRAY,
    ORANGE,
    SERIES,
    Canvas,
    Chart,
    ChartAxis,
    Columns,
    Viewport,
    faint,
    literal,
    round_up,
    swatch,
)

_MAX_COLUMNS = 40
_MONTH_DAYS = 31


@dataclass(frozen=True)
class Spending:
    """Named amounts on a timeline, in one unit."""

    timeline: Timeline
    names: Sequence[str]
    amounts: Array
    total: Range
    unit: str  # for the axis title
    show: Callable[[float], str]
    budget: float | None = None
    already_spent: float = 0.0
    alternative: tuple[str, Timeline, Sequence[float]] | None = (
        None  # a label, and other amounts to draw as a line
    )
    budget_name: str = "Budget"


def spending_chart(name: str, spending: Spending, viewport: Viewport, by_day: bool = False) -> Chart:
    """Return a column for each month, with the spending up to its end. Short work can be shown `by_day`."""
    timeline, show, budget = spending.timeline, spending.show, spending.budget or 0.0
    by_day = by_day and timeline.wall_hours <= 24 * _MAX_COLUMNS
    edges = _column_edges(timeline, by_day)
    total = spending.total.scaled(1.0, spending.already_spent)
    # A budget far above the spending would flatten the columns, so it stays off the chart.
    top = max(total.high, budget if budget < 20 * total.high else 0.0)
    y = ChartAxis(f"Spent so far ({spending.unit})", show, 0, round_up(1.15 * top or 1.0))
    canvas = Canvas(_date_axis(timeline, edges, by_day), y, viewport=viewport)
    parts = spending.amounts[:, None] * timeline.share_done([*(24 * edges[1:-1]), np.inf])
    middles, spent = (edges[:-1] + edges[1:]) / 2, spending.already_spent + parts.sum(axis=0)
    canvas.record_start(middles, spent)
    _draw_layers(canvas, spending, edges, parts)
    canvas.horizontal(budget or np.nan, f"{spending.budget_name}, {show(budget)}")

    summary = f"Each column is the likely spending by the end of that {'day' if by_day else 'month'}."
    range_ends = []
    if total.is_uncertain:
        range_ends = [total.low, total.high]
        summary += " The whisker is the total's 80% range."
    canvas.whisker([middles[-1]] * len(range_ends), range_ends, GRAY, "line-ew-open", name="80% range")
    canvas.label(middles[-1], total.likely, f"<b>{show(total.likely)}</b>", "above left", 3)
    if budget and exceeds(total.likely, budget):
        passed_on = timeline.day_past(spending.amounts, budget - spending.already_spent)
        if passed_on:
            day = (passed_on - timeline.first_day).days + 0.5
            canvas.mark(day, budget, f"Passed on {display.day(passed_on)}", "above left")
    if not by_day and 1 < len(spent) <= canvas.width_px // 60:
        for middle, height, added in zip(
            middles[:-1], spent, np.diff(spent, prepend=spending.already_spent), strict=False
        ):
            canvas.label_if_room(middle, height, f"+{show(added)}", ["above"], 2)
    if spending.alternative:
        label, other_timeline, other_amounts = spending.alternative
        other_spent = spending.already_spent + np.asarray(other_amounts) @ other_timeline.share_done(
            24 * edges[1:]
        )
        canvas.line(middles, other_spent, ORANGE, dash="dash")
        canvas.label(canvas.x.low, canvas.y.high, swatch(ORANGE, "╍") + label, "below right", 4)

    last_days = [timeline.first_day + timedelta(float(edge) - 1) for edge in edges[1:]]
    data: Columns = {
        "until": [day for day in last_days for _ in spending.names],
        "name": [*spending.names] * len(last_days),
        spending.unit: np.diff(parts, prepend=0.0).T.ravel(),
    }
    return Chart(name, summary, canvas, data)


def _draw_layers(canvas: Canvas, spending: Spending, edges: Array, parts: Array) -> None:
    """Stack what was already spent and then each part, and name them in the margin."""
    layers = _group_smallest(spending.names, parts)
    zeros = np.zeros(parts.shape[1])
    floors = spending.already_spent + np.cumsum([zeros, *(layer for _, layer in layers)], axis=0)
    labels = []
    if spending.already_spent:
        _draw_columns(canvas, edges, zeros, floors[0], faint(GRAY, 0.5))
        labels.append((spending.already_spent / 2, "Already spent"))
    for (name, _), (low, high), color in zip(layers, pairwise(floors), SERIES, strict=False):
        _draw_columns(canvas, edges, low, high, color)
        if len(layers) > 1:
            labels.append(
                ((low[-1] + high[-1]) / 2, swatch(color, "■") + literal(name, canvas.width_px // 28))
            )
    canvas.label_ends(labels)


def _column_edges(timeline: Timeline, by_day: bool) -> Array:
    """Return where each column begins and the last one ends, in days after the first day."""
    if by_day:
        last_day = timeline.last_day or timeline.first_day
        return np.arange((last_day - timeline.first_day).days + 2.0)
    months = timeline.months
    end = (months[-1] + timedelta(_MONTH_DAYS)).replace(day=1)
    firsts = [*months[:: -(-len(months) // _MAX_COLUMNS)], end]
    return np.array([(first - timeline.first_day).days for first in firsts], dtype=float)


def _date_axis(timeline: Timeline, edges: Array, by_day: bool) -> ChartAxis:
    """Return an axis in days after the first day, with a tick under each column."""

    def show(days: float) -> str:
        """Return the date or the month."""
        day = timeline.first_day + timedelta(min(days, MAX_DAYS) // 1)
        return f"{day.day} {day:%b}" if by_day else f"{day:%b %Y}"

    middles = (edges[:-1] + edges[1:]) / 2
    return ChartAxis("Day" if by_day else "Month", show, edges[0], edges[-1], ticks=middles.tolist())


def _group_smallest(names: Sequence[str], parts: Array) -> list[tuple[str, Array]]:
    """Return the parts in order, with the smallest ones as one, so that each has a color of its own."""
    if len(names) <= len(SERIES):
        return list(zip(names, parts, strict=True))
    largest = sorted(np.argsort(-parts[:, -1], kind="stable")[: len(SERIES) - 1])
    others = np.delete(parts, largest, axis=0)
    return [
        *((names[index], parts[index]) for index in largest),
        (f"{len(others):,} others", others.sum(axis=0)),
    ]


def _draw_columns(canvas: Canvas, edges: Array, low: Array, high: Array, color: str) -> None:
    """Draw the columns as one filled outline, since bars cannot follow a slider."""
    gap = 0.08 * np.diff(edges)
    left, right, breaks = edges[:-1] + gap, edges[1:] - gap, np.full(len(gap), np.nan)
    x = np.column_stack([left, left, right, right, breaks])
    y = np.column_stack([low, high, high, low, breaks])
    canvas.area(x[high > low].ravel().round(4), y[high > low].ravel(), color)
