"""Charts of spot, reserved and owned capacity."""

import numpy as np

from costcore.base import display
from costcore.planning.capacity import CapacityChoice
from flopsheet.advice.ownership import OwnershipChoice
from pages.charts.axes import ChartAxis, duration_axis
from pages.charts.base import BLUE, DASHES, GREY, SERIES, TEAL, Canvas, Chart

# A cost this many times the on-demand one has made its point.
_COST_CEILING = 30


def cost_by_interval(choice: CapacityChoice) -> Chart:
    intervals, costs = choice.cost_by_interval()
    sure, best, now = choice.on_demand.cost_usd, choice.best_spot, choice.spot
    top = max(min(costs.max(), max(4 * sure, min(now.cost_usd, _COST_CEILING * sure))), sure, 2 * costs.min())
    y = ChartAxis.around(
        "Expected cost (USD, log scale)", display.usd, [min(costs.min(), sure) / 1.2, top], log=True, pad=0.1
    )
    canvas = Canvas(
        duration_axis("Work between checkpoints (log scale)", display.duration, intervals), y, 300
    )
    canvas.line(intervals, costs, BLUE, "Spot")
    canvas.horizontal(sure, "On demand", GREY)
    canvas.points([best.interval], [best.cost_usd], TEAL, "Best", "star", 12)
    if now.interval == best.interval:
        canvas.mark(now.interval, now.cost_usd, "Spot, at its best", "below")
    else:
        canvas.label(best.interval, best.cost_usd, "Spot at its best", "below")
        canvas.mark(
            now.interval,
            min(now.cost_usd, top),
            "Yours" if now.cost_usd <= top else "Yours: off the chart",
            canvas.inward(now.interval),
        )
    summary = "Cost against the checkpoint interval."
    return Chart(
        "checkpoints", summary, canvas.figure(), {"interval_hours": intervals, "spot_cost_usd": costs}
    )


def finish_times(choice: CapacityChoice, deadline_hours: float) -> Chart:
    outcomes = (choice.spot, choice.on_demand)
    first = max(min(choice.work, *(each.done_by(0.005) for each in outcomes)), choice.work / 10)
    last = min(max(1.05 * choice.work, *(each.done_by(0.995) for each in outcomes)), 100 * choice.work)
    near = first / 2 < deadline_hours < 2 * last
    unit, length = ("days", 24) if last > 72 else ("hours", 1)
    ends = np.array([first, last, deadline_hours] if near else [first, last]) / length
    x = ChartAxis.around(f"Wall time ({unit})", lambda value: display.number(value, 4), ends, pad=0.1)
    times = np.union1d(np.linspace(max(x.low, 0), x.high, 60), np.linspace(first, last, 60) / length)
    canvas = Canvas(
        x, ChartAxis("Chance of being done", display.percent, -0.02, 1.12, ticks=(0, 0.25, 0.5, 0.75, 1)), 300
    )
    data = {"wall_hours": times * length}
    for name, column, outcome, colour, dash, level in (
        ("On demand", "on_demand_done", choice.on_demand, GREY, "dot", 0.9),
        ("Spot", "spot_done", choice.spot, BLUE, "solid", 0.4),
    ):
        chances = data[column] = outcome.chance_done_by(times * length)
        canvas.line(times, chances, colour, name, dash)
        canvas.label(min(outcome.done_by(level), last) / length, level, name, "right", 6)
    if near:
        canvas.vertical(deadline_hours / length, "Deadline")
    return Chart("finish-times", "The spread of finish times.", canvas.figure(), data)


def rate_by_use(choice: OwnershipChoice) -> Chart:
    shares = np.linspace(0.01, 1, 100)
    top = 2.5 * max(float(tariff.per_used_hour(1)) for tariff in choice.tariffs)
    best = min(choice.tariffs, key=choice.rate)
    y = ChartAxis("Cost of a used GPU-hour (USD)", display.usd, 0, top)
    canvas = Canvas(ChartAxis("Share of time used", display.percent, 0, 1.02), y)
    data = {"share_used": shares}
    label_at = -np.inf
    for place, tariff in sorted(enumerate(choice.tariffs), key=lambda pair: pair[1].per_used_hour(1)):
        rates = data[f"{tariff.name.lower()}_usd_per_gpu_hour"] = np.asarray(tariff.per_used_hour(shares))
        canvas.line(shares, rates, SERIES[2 * place % 5], tariff.name, DASHES[place])
        label_at = max(rates[-1], label_at + 0.06 * top)
        canvas.label(1, label_at, tariff.name, "right", 2, xref="paper")
        if even := tariff.break_even(choice.on_demand):
            canvas.points(
                [even], [choice.on_demand.when_used], GREY, f"{tariff.name} breaks even", "circle-open"
            )
    canvas.mark(
        choice.inputs.share_used,
        choice.rate(best),
        f"You: {display.usd(choice.rate(best))}",
        f"below {canvas.inward(choice.inputs.share_used)}",
    )
    return Chart(
        "ownership",
        "The cost of a used GPU-hour against the share of time used.",
        canvas.figure(right_margin=78),
        data,
    )
