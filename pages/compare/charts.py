"""The Compare page's charts: the frontier, learning curves and lifetime cost."""

from collections import defaultdict
from functools import partial
from itertools import cycle

import numpy as np

from costcore.base import display
from flopsheet.compare.curves import MAX_CROSSINGS_SHOWN, CurveComparison, format_quality
from flopsheet.compare.frontier import ADJECTIVES, Comparison
from flopsheet.compare.lifetime import LifetimeCosts
from flopsheet.compare.parts import RESOURCES, Goal
from pages.ui.charts import (
    BLUE,
    DASHES,
    GRAY,
    RED,
    SERIES,
    Canvas,
    Chart,
    ChartAxis,
    Columns,
    Viewport,
    faint,
    literal,
)

_MAX_METHODS_DRAWN = 1500
_MAX_METHODS_LABELED = 12
_MAX_CURVE_POINTS = 600


def frontier_chart(comparison: Comparison, phone: bool = False) -> Chart:
    """Plot the methods on the study's first two axes, with the frontier and the limits."""
    study = comparison.study
    y_goal, x_goal = study.goals[:2]
    x, y = comparison.values[x_goal.column], comparison.values[y_goal.column]
    has_both = ~np.isnan(x + y)

    def build_axis(goal: Goal) -> ChartAxis:
        """Return an axis that covers the methods and the limits."""
        limits = [limit.value for limit in study.limits if limit.column == goal.column]
        title = f"{literal(comparison.label(goal.column), 44)}, {ADJECTIVES[goal.direction]} is better"
        values = [*comparison.values[goal.column][has_both], *limits] or [0]
        return ChartAxis.around(title, partial(comparison.format_value, goal.column), values, pad=0.15)

    canvas = Canvas(build_axis(x_goal), build_axis(y_goal), 340, Viewport(260 if phone else 400), legend=True)
    canvas.line(x[comparison.path], y[comparison.path], faint(BLUE, 0.5), width=2, shape="hv", hover=())
    is_small = has_both.sum() <= _MAX_METHODS_LABELED
    for members, group, color, symbol in (
        (comparison.dominated, "Dominated", GRAY, "circle-open"),
        (comparison.infeasible, "Infeasible", RED, "x-thin"),
        (comparison.frontier, "Frontier", BLUE, "circle"),
    ):
        rows = [row for row in members if has_both[row]]
        rows = rows[:: len(rows) // _MAX_METHODS_DRAWN + 1]
        tooltips = (
            f"{literal(study.methods[row])}: {literal(comparison.status(row), 80)}<br>"
            f"{canvas.x.show(x[row])}, {canvas.y.show(y[row])}"
            for row in rows
        )
        if rows:
            canvas.points(x[rows], y[rows], color, group, symbol, 11 if is_small else 7, hover=tooltips)

    # Label every method of a small table, or else only the frontier. Earlier labels get first choice of space.
    labeled = comparison.frontier
    if is_small:
        labeled = [*labeled, *comparison.dominated, *comparison.infeasible]
    if is_small or len(labeled) <= _MAX_METHODS_LABELED:
        names_by_point = defaultdict(list)
        for row in filter(has_both.item, labeled):
            names_by_point[x.item(row), y.item(row)].append(study.methods[row])
        canvas.label_points(
            [(*point, f"<b>{literal(', '.join(names), 20)}</b>") for point, names in names_by_point.items()]
        )
    for limit in study.limits:
        draw_line = {x_goal.column: canvas.vertical, y_goal.column: canvas.horizontal}.get(limit.column)
        if draw_line:
            draw_line(
                limit.value,
                f"Limit {literal(limit.relation)} {comparison.format_value(limit.column, limit.value)}",
            )

    summary = "The line connects the methods that no other method beats on both axes."
    if len(study.goals) > 2:
        summary += " A method off the line can still be on the frontier because of another axis."
    if len(study.methods) > _MAX_METHODS_DRAWN:
        summary += f" At most {_MAX_METHODS_DRAWN:,} methods of each group are drawn."
    statuses = [comparison.status(row) for row in range(len(study.methods))]
    data: Columns = {"method": study.methods, **comparison.values, "standing": statuses}
    return Chart("frontier", summary, canvas, data).with_example_label(study.example_prefix)


def curves_chart(comparison: CurveComparison) -> Chart:
    """Plot the learning curves, with their seed ranges, their crossings, the budget and the target."""
    curves, resource = comparison.curves, RESOURCES[comparison.resource]
    all_x = np.concatenate([curve.x for curve in curves])
    bounds = np.hstack([curve.bounds for curve in curves])
    canvas = Canvas(
        ChartAxis.around(resource[0].upper() + resource[1:], display.count, all_x, zero=True, pad=0.02),
        ChartAxis.around(literal(comparison.metric), format_quality, bounds, pad=0.1),
        legend=True,
    )
    for curve, color, dash in zip(curves, cycle(SERIES), cycle(DASHES[:5])):
        sample = np.unique(np.linspace(0, len(curve.x) - 1, _MAX_CURVE_POINTS).astype(int))
        if curve.curve.spread:
            canvas.band(curve.x[sample], curve.bounds[0, sample], curve.bounds[1, sample], color)
        mode = "lines" if len(sample) > 1 else "markers"
        canvas.line(curve.x[sample], curve.y[sample], color, literal(curve.name, 34), dash, mode=mode)
    # Direct labels work for a few curves that all end near the right edge.
    if len(curves) <= 4 and all(canvas.x.share(curve.x[-1]) > 0.85 for curve in curves):
        canvas.label_ends((curve.y[-1], literal(curve.name, 13)) for curve in curves)
    if len(comparison.crossings) <= MAX_CROSSINGS_SHOWN:
        for amount, quality, description in comparison.crossings:
            canvas.marker(amount, quality, GRAY, "circle-open", 11, literal(description, 80))
    canvas.horizontal(comparison.target, f"Target {format_quality(comparison.target)}", GRAY)
    canvas.vertical(
        comparison.budget, f"At {comparison.format_amount(comparison.budget)}", GRAY, "above left"
    )

    summary = f"{comparison.metric} against {resource}. Circles show where the curves cross."
    data: Columns = {
        "method": [curve.name for curve in curves for _ in curve.x],
        comparison.resource: all_x,
        "quality": np.concatenate([curve.y for curve in curves]),
    }
    if any(curve.curve.spread for curve in curves):
        summary += " Bands show the range of the seeds."
        data = {**data, "lowest_seed": bounds[0], "highest_seed": bounds[1]}
    return Chart("curves", summary, canvas, data).with_example_label(comparison.example_prefix)


def lifetime_chart(costs: LifetimeCosts) -> Chart:
    """Plot each option's lifetime cost against requests, with the range of demand and the break-even points."""
    nearby = [change for change in costs.break_evens if change.requests < 5 * costs.high]
    max_requests = 1.15 * max([costs.high, *(change.requests for change in nearby)])
    ends = [(option.cost_usd(max_requests), literal(option.name, 13)) for option in costs.options]
    y_axis = ChartAxis.around(
        "Lifetime cost (USD)", display.usd, [cost for cost, _ in ends], zero=True, pad=0.1
    )
    canvas = Canvas(ChartAxis("Requests served", display.count, 0, max_requests), y_axis, 300)
    canvas.shade(costs.low, costs.high, 0, y_axis.high, faint(GRAY, 0.12))
    canvas.label(costs.low, y_axis.high, "Range of demand", "below right", 3)
    for option, color, dash in zip(costs.options, cycle(SERIES[::2]), cycle(DASHES[:5])):
        canvas.line(
            [0, max_requests],
            [option.fixed, option.cost_usd(max_requests)],
            color,
            literal(option.name),
            dash,
        )
    canvas.label_ends(ends)
    for requests, _, option in nearby[:3]:
        text = f"{literal(option.name, 16)} from {display.count(requests)}"
        canvas.mark(requests, option.cost_usd(requests), text, "below right")
    data: Columns = {
        field: [getattr(option, field) for option in costs.options]
        for field in ("name", "fixed", "per_request")
    }
    return Chart("lifetime", "Lifetime cost against requests served.", canvas, data).with_example_label(
        costs.example_prefix
    )
