"""The frontier, learning curves and lifetime cost."""

from itertools import cycle

import numpy as np

from costcore.base import display
from flopsheet.compare import lifetime
from flopsheet.compare.curves import Race, show_quality
from flopsheet.compare.frontier import Comparison
from flopsheet.compare.study import RESOURCES
from pages.charts.axes import ChartAxis
from pages.charts.base import (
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
)

_MOST_DRAWN = 1500
_MOST_LABELLED = 10
_MOST_POINTS = 600


def _value(number: float) -> str:
    return (
        display.count(number)
        if abs(number) >= 1e6 and number == display.rounded(number)
        else display.number(number, 5)
    )


def frontier(found: Comparison) -> Chart:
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
            _value,
            ends or [0],
            pad=0.2,
        )

    canvas = Canvas(axis(across.column, across.direction), axis(up.column, up.direction), 320)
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
    labelled: dict[tuple[float, float], list[int]] = {}
    for members, name, colour, symbol in groups:
        rows = [row for row in members if drawable[row]]
        rows = rows[:: len(rows) // _MOST_DRAWN + 1]
        texts = [
            f"{literal(study.methods[row])}: {literal(found.status(row), 80)}<br>{_value(x[row])}, {_value(y[row])}"
            for row in rows
        ]
        if rows:
            canvas.points(x[rows], y[rows], colour, name, symbol, 11 if few else 7, **hover(texts))
        for row in rows if few or (members is found.frontier and len(rows) <= 4) else ():
            labelled.setdefault((x[row], y[row]), []).append(row)
    for (at_x, at_y), rows in labelled.items():
        status = "" if rows[0] in found.frontier else f"<br>{literal(found.status(rows[0]), 30)}"
        side = "above" if few and 0.2 < canvas.share_across(at_x) < 0.8 else f"above {canvas.inward(at_x)}"
        canvas.label(at_x, at_y, f"<b>{literal(', '.join(found.names(rows)), 24)}</b>{status}", side, 6)
    for limit in study.limits:
        if limit.column in (across.column, up.column):
            draw = canvas.vertical if limit.column == across.column else canvas.horizontal
            draw(limit.value, f"Limit {literal(limit.relation)} {_value(limit.value)}")
    data: Columns = {
        "method": study.methods,
        **found.values,
        "standing": [found.status(row) for row in range(len(study.methods))],
    }
    summary = f"{study.title}."
    if len(study.goals) > 2:
        summary += " The other axes count too, so a frontier point may lie off the line."
    if len(study.methods) > _MOST_DRAWN:
        summary += f" At most {_MOST_DRAWN:,} of each kind are drawn."
    return Chart("frontier", summary, canvas.figure(**LEGEND_ABOVE), data)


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
        literal(race.metric), show_quality, np.concatenate([each.y for each in race.traces]), pad=0.1
    )
    canvas = Canvas(x, y)
    direct = len(race.traces) <= 4 and len({each.curve.name[:12] for each in race.traces}) == len(race.traces)
    for place, (each, dash) in enumerate(zip(race.traces, cycle(DASHES[:5]), strict=False)):
        kept = np.unique(np.linspace(0, len(each.x) - 1, _MOST_POINTS).astype(int))
        lone = {"mode": "markers"} if len(kept) == 1 else {}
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
    figure = (
        canvas.figure(right_margin=14 + 7 * min(max(len(each.curve.name) for each in race.traces), 13))
        if direct
        else canvas.figure(**LEGEND_ABOVE)
    )
    return Chart("curves", f"{race.metric} against {resource}. Rings mark crossings.", figure, data)


def lifetime_lines(found: lifetime.Lifetime) -> Chart:
    near = [at for at in found.switches if at < 5 * found.high]
    ends = np.array([0, 1.15 * max([found.high, *near])])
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
    canvas.label(found.low, 1, "Your range of demand", f"below {canvas.inward(found.low)}", 3, yref="paper")
    for place, option in enumerate(found.options):
        canvas.line(
            ends, costs[place], SERIES[2 * place % 5], literal(option.name), DASHES[place % len(DASHES)]
        )
    _label_ends(canvas, [(costs[place][1], option.name) for place, option in enumerate(found.options)], y)
    for at in near[:3]:
        canvas.mark(
            at,
            lifetime.cost(found.cheapest(at)[0], at),
            f"Break-even, {display.count(at)}",
            f"below {canvas.inward(at)}",
        )
    data: Columns = {
        field: [getattr(option, field) for option in found.options]
        for field in ("name", "fixed", "per_request")
    }
    return Chart("lifetime", "Lifetime cost against requests served.", canvas.figure(right_margin=90), data)
