"""Time against dollars."""

from collections.abc import Iterator, Sequence

from costcore import InputError
from costcore.base import display
from costcore.planning.plans import Plan, Plans
from costcore.planning.tradeoff import Point, Tradeoff
from flopsheet.advice.generation import Waiting
from pages.ui.charts.axes import ChartAxis, Spec, duration_axis, round_up
from pages.ui.charts.base import BLUE, GREY, ORANGE, PURPLE, TEAL, Columns, faint, literal
from pages.ui.charts.live import AT_REST, Flag, LiveCanvas, LiveChart, Viewport, swatch

_TIME = "Wall time (log scale)"
_ON_TIME_MARKS = (
    ("on_demand", "On-demand, on time", GREY, "circle", "●"),
    ("spot", "Spot, on time", TEAL, "triangle-up-open", "△"),
)


def day_price(usd: float | None) -> str:
    if usd is None:
        return "no gain"
    # More GPUs can spare a run its recomputation, and so cost less.
    return display.usd(usd) if usd >= 0 else "nothing"


def time_against_cost(
    trade: Tradeoff, viewport: Viewport = AT_REST, waiting: Waiting | None = None
) -> LiveChart:
    curve, now, on_time, flat = trade.curve, trade.current, trade.on_time, trade.curve[0].cost_usd
    hours, costs = [point.wall_hours for point in curve], [point.cost_usd for point in curve]
    ideal = [trade.ideal_wall_hours(point.gpus) for point in curve]
    canvas = LiveCanvas(*_tradeoff_axes(trade, waiting), viewport)
    if waiting:
        _out_of_reach(canvas, waiting, "No count is this fast")
    canvas.line(ideal, [flat] * len(curve), GREY, "Ideal", "dot", 2)
    symbols = ["circle-open" if point.extrapolated else "circle" for point in curve]
    dots: Spec = {"mode": "lines+markers", "marker": {"size": 7, "symbol": symbols}}
    canvas.curve(hours, costs, BLUE, **dots, **canvas.hovering(_point_texts(trade)))
    step = [now, trade.next_point] if trade.next_point else []
    canvas.line(*_places(step), ORANGE, width=5, hoverinfo="skip")
    canvas.marker(now.wall_hours, now.cost_usd)

    canvas.vertical(trade.deadline_hours, f"Deadline, {display.duration(trade.deadline_hours)}", side="right")
    flags = []
    if on_time:
        canvas.marker(on_time.wall_hours, on_time.cost_usd, TEAL, "star")
        advice = f"{swatch(TEAL, '★')}Recommended: {on_time.gpus:,}"
        flags.append(Flag(on_time.wall_hours, on_time.cost_usd, advice, 0.8, "right"))
    here = f"<b>Now: {display.plural(now.gpus, 'GPU')}</b><br>Next day saved: {day_price(trade.next_day_usd)}"
    canvas.flags([*flags, Flag(now.wall_hours, now.cost_usd, here, 0.6, "left")])
    canvas.label(max(min(ideal), canvas.x.low), flat, "Ideal", "below right", 3, optional=True)
    for point in (each for each in curve[::2] if each != now):
        side = "below" if point.efficiency > 0.8 else "above right"
        canvas.label(point.wall_hours, point.cost_usd, f"{point.gpus:,}", side, optional=True)
    data: Columns = {
        "gpus": [point.gpus for point in curve],
        "wall_hours": hours,
        "cost_usd": costs,
        "ideal_wall_hours": ideal,
        "usd_per_day_saved": trade.day_prices,
    }
    return LiveChart("time-against-cost", "Each point is a GPU count.", canvas, data)


def _out_of_reach(canvas: LiveCanvas, waiting: Waiting, words: str) -> None:
    """Shades the wall times that generation rules out."""
    (left, floor), (low, high) = (
        (canvas.x.low, canvas.x.nearest(waiting.floor_hours)),
        (canvas.y.low, canvas.y.high),
    )
    canvas.area([left, left, floor, floor], [low, high, high, low], faint(PURPLE))
    text = f"{words}:<br>generation takes {display.duration(waiting.floor_hours)}"
    canvas.label(left, high, text, "below right", 3)


def _room_for(waiting: Waiting | None, hours: Sequence[float]) -> list[float]:
    """The times on an axis, and one so far below generation's floor that its label fits there."""
    if waiting is None:
        return list(hours)
    floor = waiting.floor_hours
    return [*hours, floor / max(max(hours) / floor, 1.5) ** 0.5]


def _tradeoff_axes(trade: Tradeoff, waiting: Waiting | None) -> tuple[ChartAxis, ChartAxis]:
    """The flat of the curve lies low, which leaves room above it for the labels and for a drag."""
    flat, now = trade.curve[0].cost_usd, trade.current.cost_usd
    hours = [*(point.wall_hours for point in trade.curve), trade.deadline_hours]
    x = duration_axis(_TIME, display.duration, _room_for(waiting, hours))
    if now > 6 * flat:
        return x, ChartAxis("Cost (USD, log scale)", display.usd, flat / 3, 4 * now, log=True)
    return x, ChartAxis("Cost (USD)", display.usd, 0, round_up(max(2.8 * flat, 1.3 * now)))


def _places(points: Sequence[Point | Plan]) -> tuple[list[float], list[float]]:
    return [point.wall_hours for point in points], [point.cost_usd for point in points]


def _point_texts(trade: Tradeoff) -> Iterator[str]:
    return (
        f"{display.plural(point.gpus, 'GPU')}{' (extrapolated)' if point.extrapolated else ''}<br>"
        f"{display.duration(point.wall_hours)}, {display.usd(point.cost_usd)}"
        + ("" if price is None else f"<br>A day saved costs {display.usd(price)}")
        for point, price in zip(trade.curve, trade.day_prices, strict=True)
    )


def frontier(found: Plans, viewport: Viewport = AT_REST, waiting: Waiting | None = None) -> LiveChart:
    """`waiting` is that of the lead."""
    deadline, lead = found.search.deadline, found.lead
    if lead is None:
        raise InputError(found.sentence)
    near = [
        plan for plan in found.frontier if deadline / 300 < plan.wall_hours < deadline * 100
    ] or found.frontier
    hours, costs = _places([*near, *found.plans, lead])
    canvas = LiveCanvas(
        duration_axis(_TIME, display.duration, _room_for(waiting, [deadline, *hours])),
        ChartAxis.around("Likely cost (USD, log scale)", display.usd, costs, log=True, pad=0.2),
        viewport,
    )
    if waiting:
        _out_of_reach(canvas, waiting, f"Too fast for {literal(lead.gpu_name, 16)}")

    def hovering(plans: list[Plan]) -> Spec:
        return canvas.hovering(map(_plan_text, plans))

    canvas.curve(*_places(near), BLUE, "Frontier", **hovering(near))
    key = [f"{swatch(BLUE, '━')}Frontier"]
    for capacity, name, colour, symbol, shape in _ON_TIME_MARKS:
        plans = [plan for plan in found.plans if plan.capacity == capacity]
        dots = {"size": 8, "symbol": symbol, "color": colour}
        canvas.line(*_places(plans), colour, name, mode="markers", marker=dots, **hovering(plans))
        key.append(swatch(colour, shape) + name)
    canvas.label(canvas.x.high, canvas.y.high, "<br>".join(key), "below left", 3)
    canvas.vertical(deadline, f"Deadline, {display.duration(deadline)}", height=0, side="right")
    pick = f"{'Our pick' if found.plans else 'Nearest'}, {display.usd(lead.cost_usd)}"
    canvas.mark(lead.wall_hours, lead.cost_usd, pick, "above left")
    columns = ("gpu", "gpus", "capacity", "cost_usd", "wall_hours", "on_time_probability")
    data = {name: [getattr(plan, name) for plan in (*found.plans, *found.frontier)] for name in columns}
    summary = "The frontier of time and cost over every GPU type, count and capacity."
    return LiveChart("plans", " ".join(found.notes) or summary, canvas, data)


def _plan_text(plan: Plan) -> str:
    return f"{literal(plan.label, 70)}<br>{display.usd(plan.cost_usd)}, {display.duration(plan.wall_hours)}"
