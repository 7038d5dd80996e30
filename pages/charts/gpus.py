"""Time against dollars."""

from costcore.base import display
from costcore.planning.plans import Plan, Plans
from costcore.planning.tradeoff import Tradeoff
from pages.charts.axes import ChartAxis, Spec, duration_axis
from pages.charts.base import BLUE, GREY, LEGEND_ABOVE, TEAL, Canvas, Chart, Columns, hover, literal

_TIME = "Wall time (log scale)"
# Labels closer than this share of the axis would collide on a phone.
_LABEL_ROOM = 0.12


def time_against_cost(trade: Tradeoff) -> Chart:
    curve, now, flat = trade.curve, trade.current, trade.curve[0].cost_usd
    hours, costs = [point.wall_hours for point in curve], [point.cost_usd for point in curve]
    ideal = [trade.ideal_wall_hours(point.gpus) for point in curve]
    x = duration_axis(_TIME, display.duration, [*hours, *ideal, trade.deadline_hours])
    steep = max(costs) > 6 * min(costs)
    y = ChartAxis.around(
        "Cost (USD, log scale)" if steep else "Cost (USD)",
        display.usd,
        [*costs, 0.8 * flat],
        log=steep,
        pad=0.12,
    )
    canvas = Canvas(x, y)
    canvas.line(ideal, [flat] * len(curve), GREY, "Ideal", "dot", 2)
    canvas.label(min(ideal), flat, "Ideal", "below right", 3)

    texts = [
        f"{display.plural(point.gpus, 'GPU')}{' (extrapolated)' if point.extrapolated else ''}<br>"
        f"{display.duration(point.wall_hours)}, {display.usd(point.cost_usd)}"
        + ("" if price is None else f"<br>A day saved costs {display.usd(price)}")
        for point, price in zip(curve, trade.day_prices, strict=True)
    ]
    symbols = ["circle-open" if point.extrapolated else "circle" for point in curve]
    canvas.line(
        hours, costs, BLUE, mode="lines+markers", marker={"size": 7, "symbol": symbols}, **hover(texts)
    )
    canvas.vertical(trade.deadline_hours, f"Deadline, {display.duration(trade.deadline_hours)}")

    taken = [(x.share(now.wall_hours), y.share(now.cost_usd))]
    if on_time := trade.on_time:
        canvas.points(
            [on_time.wall_hours],
            [on_time.cost_usd],
            TEAL,
            f"Cheapest on time: {on_time.gpus:,} GPUs",
            "star",
            12,
        )
    if (useful := trade.last_useful) and useful.cost_usd < y.high:
        canvas.horizontal(useful.cost_usd, "Above: mostly wasted", GREY, "above left")
    for point in curve:
        across, up = x.share(point.wall_hours), y.share(point.cost_usd)
        if all(
            abs(across - other) > _LABEL_ROOM * (2.4 if place == 0 else 1) or abs(up - height) > 0.1
            for place, (other, height) in enumerate(taken)
        ):
            taken.append((across, up))
            canvas.label(
                point.wall_hours,
                point.cost_usd,
                f"{point.gpus:,}",
                "above" if across > 0.8 else "above right",
                3,
            )
    here = x.share(now.wall_hours)
    room = min(edge - here for edge in (x.share(trade.deadline_hours), 1.1) if edge > here)
    side = "above right" if room > 0.3 or here < 0.25 else "below left"
    canvas.mark(now.wall_hours, now.cost_usd, f"Now: {now.gpus:,}", side)
    data: Columns = {
        "gpus": [point.gpus for point in curve],
        "wall_hours": hours,
        "cost_usd": costs,
        "ideal_wall_hours": ideal,
        "usd_per_day_saved": trade.day_prices,
    }
    return Chart(
        "time-against-cost",
        "Wall time against cost at each GPU count, beside the ideal.",
        canvas.figure(),
        data,
    )


def frontier(found: Plans) -> Chart:
    deadline = found.search.deadline
    chosen = [found.lead] if found.lead else []
    near = [
        plan for plan in found.frontier if deadline / 300 < plan.wall_hours < deadline * 100
    ] or found.frontier
    shown = [*near, *found.plans, *chosen]
    canvas = Canvas(
        duration_axis(_TIME, display.duration, [deadline, *(plan.wall_hours for plan in shown)]),
        ChartAxis.around(
            "Likely cost (USD, log scale)", display.usd, [plan.cost_usd for plan in shown], log=True, pad=0.12
        ),
    )

    def marks(plans: list[Plan]) -> Spec:
        texts = [
            f"{literal(plan.label, 70)}<br>{display.usd(plan.cost_usd)}, {display.duration(plan.wall_hours)}"
            for plan in plans
        ]
        return {
            "x": [plan.wall_hours for plan in plans],
            "y": [plan.cost_usd for plan in plans],
            **hover(texts),
        }

    canvas.line(colour=BLUE, name="Frontier", **marks(near))
    for capacity, name, colour, symbol in (
        ("on_demand", "On-demand, on time", GREY, "circle"),
        ("spot", "Spot, on time", TEAL, "triangle-up-open"),
    ):
        canvas.points(
            colour=colour,
            name=name,
            symbol=symbol,
            size=7,
            **marks([plan for plan in found.plans if plan.capacity == capacity]),
        )
    canvas.vertical(deadline, f"Deadline, {display.duration(deadline)}", side="right")
    for plan in chosen:
        canvas.mark(
            plan.wall_hours,
            plan.cost_usd,
            "Our pick" if found.plans else "Nearest",
            "below left" if found.plans else None,
        )
    columns = ("gpu", "gpus", "capacity", "cost_usd", "wall_hours", "on_time_probability")
    data = {name: [getattr(plan, name) for plan in (*found.plans, *found.frontier)] for name in columns}
    summary = "The frontier of time and cost over every GPU type, count and capacity."
    return Chart("plans", summary, canvas.figure(**LEGEND_ABOVE), data)
