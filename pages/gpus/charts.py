"""Charts of wall time against cost."""

from collections.abc import Iterator, Sequence

from costcore import InputError
from costcore.base.display import duration, plural, usd
from costcore.planning.generation import GenerationWait
from costcore.planning.setups import Setup, Setups
from costcore.planning.tradeoff import Point, Tradeoff
from flopsheet.advice.planning import describe_setups, search_notes, setup_label
from pages.ui.charts import (
    BLUE,
    GRAY,
    ORANGE,
    PURPLE,
    TEAL,
    Canvas,
    Chart,
    ChartAxis,
    Columns,
    Flag,
    Viewport,
    duration_axis,
    faint,
    literal,
    round_up,
    swatch,
)

# Capacity, name, color, Plotly symbol, and the same symbol as text.
_PLAN_STYLES = (
    ("on_demand", "On-demand, on time", GRAY, "circle", "●"),
    ("spot", "Spot, on time", TEAL, "triangle-up-open", "△"),
)


def format_day_price(day_usd: float | None) -> str:
    """Format the cost of saving a day. None means that no time is saved."""
    if day_usd is None:
        return "no gain"
    if day_usd < 0:
        # More GPUs can cost less, by making gradient checkpointing unnecessary.
        return "nothing"
    return usd(day_usd)


def tradeoff_chart(trade: Tradeoff, wait: GenerationWait | None, summary: str, viewport: Viewport) -> Chart:
    """Return the run's time and cost on each GPU count, against perfect scaling."""
    curve, current, on_time, first = trade.curve, trade.current, trade.on_time, trade.cheapest
    hours, costs = _coordinates(curve)
    ideal_hours = [first.wall_hours * first.gpus / point.gpus for point in curve]
    # Keep the flat part of the curve near the bottom, to leave room for labels and for a slider drag.
    y = ChartAxis("Cost (USD)", usd, 0, round_up(max(2.8 * first.cost_usd, 1.3 * current.cost_usd)))
    if current.cost_usd > 6 * first.cost_usd:
        y = ChartAxis("Cost (USD, log scale)", usd, first.cost_usd / 3, 4 * current.cost_usd, log=True)
    canvas = _time_canvas([*hours, trade.deadline_hours], y, viewport, wait, "No count is this fast")
    canvas.line(ideal_hours, [first.cost_usd] * len(curve), GRAY, "Ideal", "dot", 2)
    marker = {"size": 7, "symbol": ["circle-open" if point.extrapolated else "circle" for point in curve]}
    canvas.curve(hours, costs, BLUE, mode="lines+markers", marker=marker, hover=_point_tooltips(trade))
    canvas.line(*_coordinates([current, trade.next_point or current]), ORANGE, width=5, hover=())
    canvas.marker(current.wall_hours, current.cost_usd)
    canvas.vertical(trade.deadline_hours, f"Deadline, {duration(trade.deadline_hours)}", side="below right")
    flags = []
    if on_time:
        canvas.marker(on_time.wall_hours, on_time.cost_usd, TEAL, "star")
        text = f"{swatch(TEAL, '★')}Recommended: {on_time.gpus:,}"
        flags.append(Flag(on_time.wall_hours, on_time.cost_usd, text, 0.8, "right"))
    text = (
        f"<b>Now: {plural(current.gpus, 'GPU')}</b><br>Next day saved: {format_day_price(trade.next_day_usd)}"
    )
    canvas.flags([*flags, Flag(current.wall_hours, current.cost_usd, text, 0.6, "left")])
    canvas.label_if_room(max(ideal_hours[-1], canvas.x.low), first.cost_usd, "Ideal", ["below right"], 3)
    for point in curve[::2]:
        if point != current:
            side = "below" if point.efficiency > 0.8 else "above right"
            canvas.label_if_room(point.wall_hours, point.cost_usd, f"{point.gpus:,}", [side])
    data: Columns = {
        "gpus": [point.gpus for point in curve],
        "wall_hours": hours,
        "cost_usd": costs,
        "ideal_wall_hours": ideal_hours,
        "usd_per_day_saved": trade.day_prices,
    }
    return Chart("time-against-cost", summary, canvas, data)


def frontier_chart(setups: Setups, wait: GenerationWait | None, viewport: Viewport) -> Chart:
    """Return the frontier of time and cost, and every on-time setup. `wait` is that of the recommended setup."""
    deadline, best = setups.search.deadline, setups.best
    if best is None:
        raise InputError(describe_setups(setups))
    nearby = [
        setup for setup in setups.frontier if deadline / 300 < setup.wall_hours < deadline * 100
    ] or setups.frontier
    hours, costs = _coordinates([*nearby, *setups.setups, best])
    y = ChartAxis.around("Likely cost (USD, log scale)", usd, costs, log=True, pad=0.2)
    canvas = _time_canvas([deadline, *hours], y, viewport, wait, f"Too fast for {literal(best.gpu_name, 16)}")
    canvas.curve(*_coordinates(nearby), BLUE, "Frontier", hover=map(_setup_tooltip, nearby))
    legend = f"{swatch(BLUE, '━')}Frontier"
    for capacity, name, color, symbol, character in _PLAN_STYLES:
        group = [setup for setup in setups.setups if setup.capacity == capacity]
        canvas.points(*_coordinates(group), color, name, symbol, 7, hover=map(_setup_tooltip, group))
        legend += f"<br>{swatch(color, character)}{name}"
    canvas.label(canvas.x.high, canvas.y.high, legend, "below left", 3)
    canvas.vertical(deadline, f"Deadline, {duration(deadline)}", side="above right")
    name = "Nearest" if setups.limit else "Recommended"
    canvas.mark(best.wall_hours, best.cost_usd, f"{name}, {usd(best.cost_usd)}", "above left")
    columns = ("gpu", "gpus", "capacity", "cost_usd", "wall_hours", "on_time_probability")
    data = {
        column: [getattr(setup, column) for setup in setups.setups + setups.frontier] for column in columns
    }
    return Chart("setups", " ".join(search_notes(setups)), canvas, data)


def _time_canvas(
    hours: list[float], y: ChartAxis, viewport: Viewport, wait: GenerationWait | None, too_fast: str
) -> Canvas:
    """Return a canvas with wall time across it. For RL, the times that generation rules out are shaded."""
    if wait:
        # Extend the axis below the floor, far enough for the label.
        hours = [*hours, wait.floor_hours / max(max(hours) / wait.floor_hours, 1.5) ** 0.5]
    canvas = Canvas(duration_axis("Wall time (log scale)", hours), y, viewport=viewport)
    if wait:
        left, floor, bottom, top = (
            canvas.x.low,
            canvas.x.nearest(wait.floor_hours),
            canvas.y.low,
            canvas.y.high,
        )
        canvas.area([left, left, floor, floor], [bottom, top, top, bottom], faint(PURPLE))
        canvas.label(
            left, top, f"{too_fast}:<br>generation takes {duration(wait.floor_hours)}", "below right", 3
        )
    return canvas


def _coordinates(points: Sequence[Point | Setup]) -> tuple[list[float], list[float]]:
    return [point.wall_hours for point in points], [point.cost_usd for point in points]


def _point_tooltips(trade: Tradeoff) -> Iterator[str]:
    for point, day_usd in zip(trade.curve, trade.day_prices, strict=True):
        text = f"{plural(point.gpus, 'GPU')}<br>{duration(point.wall_hours)}, {usd(point.cost_usd)}"
        if point.extrapolated:
            text += " (extrapolated)"
        if day_usd is not None:
            text += f"<br>A day saved costs {format_day_price(day_usd)}"
        yield text


def _setup_tooltip(setup: Setup) -> str:
    return f"{literal(setup_label(setup), 70)}<br>{usd(setup.cost_usd)}, {duration(setup.wall_hours)}"
