"""The frontier, learning curves and lifetime cost."""

from functools import partial
from itertools import cycle

import numpy as np

from costcore.base import display
from flopsheet.compare import lifetime
from flopsheet.compare.curves import Race, show_quality
from flopsheet.compare.frontier import Comparison
from flopsheet.compare.parts import RESOURCES
from pages.ui.charts import labels
from pages.ui.charts.axes import ChartAxis
from pages.ui.charts.base import (
    BLUE,
    DASHES,
    GREY,
    LEGEND_ABOVE,
    RED,
    SERIES,
    Canvas,
    Chart,
    Columns,
    faint,
    hover,
    literal,
    shortened,
)

_MOST_DRAWN = 1500
_MOST_LABELLED = 12
_MOST_WITH_STATUS = 4
_FRONTIER_HEIGHT = 340
# The least room that the plot itself has, in pixels.
_PLOT_WIDTH, _PLOT_WIDTH_ON_A_PHONE, _PLOT_HEIGHT = 400, 260, _FRONTIER_HEIGHT - 102
_MOST_POINTS = 600

_Places = dict[tuple[float, float], list[int]]  # the methods at each point


def frontier(found: Comparison, phone: bool = False) -> Chart:
    study = found.study
    up, across = study.goals[:2]
    y, x = found.values[up.column], found.values[across.column]
    drawable = ~np.isnan(x + y)

    def axis(column: str, direction: str) -> ChartAxis:
        ends = [
            *found.values[column][drawable],
            *(limit.value for limit in study.limits if limit.column == column),
        ]
        return ChartAxis.around(
            f"{literal(found.label(column), 44)}, {'more' if direction == 'max' else 'less'} wanted",
            partial(found.show, column),
            ends or [0],
            pad=0.15,
        )

    x_axis, y_axis = axis(across.column, across.direction), axis(up.column, up.direction)
    canvas = Canvas(x_axis, y_axis, _FRONTIER_HEIGHT)
    canvas.line(
        x[found.path],
        y[found.path],
        faint(BLUE, 0.5),
        shape="hv",
        width=2,
        hoverinfo="skip",
        showlegend=False,
    )
    few = int(drawable.sum()) <= _MOST_LABELLED
    groups = (
        (found.dominated, "Dominated", GREY, "circle-open"),
        (found.infeasible, "Infeasible", RED, "x-thin"),
        (found.frontier, "Frontier", BLUE, "circle"),
    )
    labelled: _Places = {}
    for members, name, colour, symbol in groups:
        rows = [row for row in members if drawable[row]]
        rows = rows[:: len(rows) // _MOST_DRAWN + 1]
        texts = [
            f"{literal(study.methods[row])}: {literal(found.status(row), 80)}<br>"
            f"{x_axis.show(x[row])}, {y_axis.show(y[row])}"
            for row in rows
        ]
        if rows:
            canvas.points(x[rows], y[rows], colour, name, symbol, 11 if few else 7, **hover(texts))
        for row in rows if few or (members is found.frontier and len(rows) <= _MOST_LABELLED) else ():
            labelled.setdefault((x[row], y[row]), []).append(row)
    _name_points(canvas, (x_axis, y_axis), found, labelled, _PLOT_WIDTH_ON_A_PHONE if phone else _PLOT_WIDTH)
    for limit in study.limits:
        if limit.column in (across.column, up.column):
            draw = canvas.vertical if limit.column == across.column else canvas.horizontal
            draw(limit.value, f"Limit {literal(limit.relation)} {found.show(limit.column, limit.value)}")
    data: Columns = {
        "method": study.methods,
        **found.values,
        "standing": [found.status(row) for row in range(len(study.methods))],
    }
    summary = "The line joins the methods that no other beats on both axes."
    if len(study.goals) > 2:
        summary += " The other axes count too, so a frontier point may lie off the line."
    if len(study.methods) > _MOST_DRAWN:
        summary += f" At most {_MOST_DRAWN:,} of each kind are drawn."
    return Chart("frontier", summary, canvas.figure(**LEGEND_ABOVE), data).marked(study.methods_mark)


def _name_points(
    canvas: Canvas, axes: tuple[ChartAxis, ChartAxis], found: Comparison, places: _Places, width: float
) -> None:
    """The frontier's names first, so that those are the last to be left out."""
    spots = sorted(places, key=lambda spot: places[spot][0] not in found.frontier)
    wanted = []
    for x, y in spots:
        rows = places[x, y]
        lines = [shortened(", ".join(found.names(rows)), 20)]
        if len(places) <= _MOST_WITH_STATUS and rows[0] not in found.frontier:
            lines.append(shortened(found.status(rows[0]), 20))
        wanted.append(labels.Wanted(axes[0].share(x), axes[1].share(y), lines))
    sides = labels.sides(wanted, width, _PLOT_HEIGHT)
    for spot, label, side in zip(spots, wanted, sides, strict=True):
        name, *status = map(literal, label.lines)
        if side:
            canvas.label(*spot, "<br>".join([f"<b>{name}</b>", *status]), side, labels.GAP)


def _label_ends(canvas: Canvas, ends: list[tuple[float, str]], y: ChartAxis) -> None:
    """Names in the right margin, pushed apart where lines end close together."""
    height = -np.inf
    for value, name in sorted(ends):
        height = max(y.share(value), height + 0.065)
        canvas.label(1, height, literal(name, 13), "right", 3, xref="paper", yref="paper")


def learning_curves(race: Race) -> Chart:
    resource = RESOURCES[race.view.resource]
    x = ChartAxis.around(
        resource[0].upper() + resource[1:],
        display.count,
        [0, *(each.x[-1] for each in race.traces)],
        zero=True,
        pad=0.02,
    )
    y = ChartAxis.around(
        literal(race.metric),
        show_quality,
        np.concatenate([each.bounds for each in race.traces], axis=None),
        pad=0.1,
    )
    canvas = Canvas(x, y)
    direct = len(race.traces) <= 4 and len({each.curve.name[:12] for each in race.traces}) == len(race.traces)
    # A name in the margin would be far from a curve that ends early.
    direct = direct and all(x.share(each.x[-1]) > 0.85 for each in race.traces)
    for place, (each, dash) in enumerate(zip(race.traces, cycle(DASHES[:5]), strict=False)):
        kept = np.unique(np.linspace(0, len(each.x) - 1, _MOST_POINTS).astype(int))
        lone = {"mode": "markers"} if len(kept) == 1 else {}
        if each.curve.spread:
            low, high = each.bounds[:, kept]
            canvas.band(each.x[kept], low, high, SERIES[place % len(SERIES)], showlegend=False)
        canvas.line(
            each.x[kept],
            each.y[kept],
            SERIES[place % len(SERIES)],
            literal(each.curve.name, 34),
            dash,
            2.25,
            **lone,
        )
    if direct:
        _label_ends(canvas, [(float(each.y[-1]), each.curve.name) for each in race.traces], y)
    if 0 < len(race.crossings) <= 30:
        texts = [
            f"{literal(each.leader)} passes {literal(each.overtaken)} at {race.amount(each.amount)}"
            for each in race.crossings
        ]
        canvas.points(
            [each.amount for each in race.crossings],
            [each.quality for each in race.crossings],
            GREY,
            "Crossing",
            "circle-open",
            11,
            **hover(texts),
        )
    if y.low < race.target < y.high:
        canvas.horizontal(
            race.target,
            f"Target {show_quality(race.target)}",
            GREY,
            "above right" if race.sign > 0 else "below right",
        )
    if race.budget <= x.high:
        canvas.vertical(race.budget, f"At {race.amount(race.budget)}", GREY, height=int(race.sign < 0))
    data: Columns = {
        "method": [each.curve.name for each in race.traces for _ in each.x],
        race.view.resource: np.concatenate([each.x for each in race.traces]),
        "quality": np.concatenate([each.y for each in race.traces]),
    }
    summary = f"{race.metric} against {resource}. Rings mark crossings."
    if any(each.curve.spread for each in race.traces):
        low, high = np.concatenate([each.bounds for each in race.traces], axis=1)
        data = {**data, "lowest_seed": low, "highest_seed": high}
        summary += " A band runs from the lowest seed to the highest."
    figure = (
        canvas.figure(right_margin=14 + 7 * min(max(len(each.curve.name) for each in race.traces), 13))
        if direct
        else canvas.figure(**LEGEND_ABOVE)
    )
    return Chart("curves", summary, figure, data).marked(race.mark)


def lifetime_lines(found: lifetime.Lifetime) -> Chart:
    near = [each for each in found.break_evens if each.requests < 5 * found.high]
    ends = np.array([0, 1.15 * max([found.high, *(each.requests for each in near)])])
    costs = {
        place: [lifetime.cost(option, end) for end in ends] for place, option in enumerate(found.options)
    }
    y = ChartAxis.around("Lifetime cost (USD)", display.usd, list(costs.values()), zero=True, pad=0.1)
    canvas = Canvas(ChartAxis("Requests served", display.count, 0, ends[1]), y, 300)
    canvas.shapes.append(
        {
            "type": "rect",
            "x0": found.low,
            "x1": found.high,
            "y0": 0,
            "y1": 1,
            "yref": "paper",
            "fillcolor": faint(GREY, 0.12),
            "line": {"width": 0},
        }
    )
    canvas.label(found.low, 1, "Range of demand", f"below {canvas.inward(found.low)}", 3, yref="paper")
    for place, option in enumerate(found.options):
        canvas.line(
            ends, costs[place], SERIES[2 * place % 5], literal(option.name), DASHES[place % len(DASHES)]
        )
    _label_ends(canvas, [(costs[place][1], option.name) for place, option in enumerate(found.options)], y)
    for place, (at, _, after) in enumerate(near[:3]):
        side = f"{'above' if place % 2 else 'below'} {canvas.inward(at)}"
        canvas.mark(at, lifetime.cost(after, at), f"{literal(after.name, 16)} from {display.count(at)}", side)
    data: Columns = {
        field: [getattr(option, field) for option in found.options]
        for field in ("name", "fixed", "per_request")
    }
    figure = canvas.figure(right_margin=90)
    return Chart("lifetime", "Lifetime cost against requests served.", figure, data).marked(found.mark)
