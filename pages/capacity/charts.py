"""Charts of spot, reserved and owned capacity."""

import numpy as np

from costcore.base import display
from costcore.planning.capacity import CapacityChoice
from flopsheet.advice.ownership import OwnershipChoice
from pages.ui.charts.axes import ChartAxis, duration_axis
from pages.ui.charts.base import BLUE, DASHES, GREY, SERIES, TEAL
from pages.ui.charts.live import AT_REST, LiveCanvas, LiveChart, Viewport, swatch

# A cost this many times the on-demand one has made its point.
_COST_CEILING = 30


def cost_by_interval(choice: CapacityChoice, viewport: Viewport = AT_REST) -> LiveChart:
    intervals, costs = choice.cost_by_interval()
    sure, best, now = choice.on_demand.cost_usd, choice.best_spot, choice.spot
    top = max(min(costs.max(), max(4 * sure, min(now.cost_usd, _COST_CEILING * sure))), sure, 2 * costs.min())
    y = ChartAxis.around(
        "Expected cost (USD, log scale)", display.usd, [min(costs.min(), sure) / 2, top], log=True, pad=0.1
    )
    x = duration_axis("Work between checkpoints (log scale)", display.duration, intervals)
    canvas = LiveCanvas(x, y, viewport, 300)
    canvas.curve(intervals, costs, BLUE, "Spot")
    canvas.points([best.interval], [best.cost_usd], TEAL, "Best", "star", 12)
    is_best = now.interval == best.interval
    cost = display.usd(now.cost_usd) if now.finishes else "never ends"
    canvas.mark(
        now.interval, now.cost_usd, f"{'Spot at its best' if is_best else 'Yours'}<br>{cost}", "above"
    )
    canvas.horizontal(sure, f"On demand, {display.usd(sure)}", GREY, "below right")
    if not is_best:
        canvas.label(best.interval, best.cost_usd, "Spot at its best", "below")
    summary = "Cost against the checkpoint interval."
    return LiveChart("checkpoints", summary, canvas, {"interval_hours": intervals, "spot_cost_usd": costs})


def finish_times(choice: CapacityChoice, deadline_hours: float, viewport: Viewport = AT_REST) -> LiveChart:
    outcomes = (choice.spot, choice.on_demand)
    first = max(min(choice.work, *(each.done_by(0.005) for each in outcomes)), choice.work / 10)
    last = min(max(1.05 * choice.work, *(each.done_by(0.995) for each in outcomes)), 100 * choice.work)
    ends = [first, last, deadline_hours] if first / 2 < deadline_hours < 2 * last else [first, last]
    y = ChartAxis("Chance of being done", display.percent, -0.02, 1.16, ticks=(0, 0.25, 0.5, 0.75, 1))
    canvas = LiveCanvas(_wall_time_axis(ends), y, viewport, 300)
    times = np.union1d(np.linspace(max(canvas.x.low, 0), canvas.x.high, 30), np.linspace(first, last, 50))
    data = {"wall_hours": times}
    canvas.vertical(deadline_hours, "Deadline")
    for name, column, outcome, colour, dash, level, side in (
        ("On demand", "on_demand_done", choice.on_demand, GREY, "dot", 0.85, "above left"),
        ("Spot", "spot_done", choice.spot, BLUE, "solid", 0.4, "below right"),
    ):
        chances = data[column] = outcome.chance_done_by(times)
        canvas.curve(times, chances, colour, name, dash=dash)
        canvas.label(outcome.done_by(level), level, swatch(colour) + name, side, 4)
    return LiveChart("finish-times", "The spread of finish times.", canvas, data)


def _wall_time_axis(hours: list[float]) -> ChartAxis:
    """In hours whatever its ticks say, so that a frame's points mean the same on it."""
    unit, length = ("days", 24) if max(hours) > 72 else ("hours", 1)
    in_unit = ChartAxis.around("", display.number, np.array(hours) / length, pad=0.1)
    return ChartAxis(
        f"Wall time ({unit})",
        lambda value: display.number(value / length, 4),
        in_unit.low * length,
        in_unit.high * length,
        ticks=[tick * length for tick in in_unit.spec(5)["tickvals"]],
    )


def rate_by_use(choice: OwnershipChoice, viewport: Viewport = AT_REST) -> LiveChart:
    shares = np.linspace(0.01, 1, 100)
    top = 2.5 * max(float(tariff.per_used_hour(1)) for tariff in choice.tariffs)
    best = min(choice.tariffs, key=choice.rate)
    y = ChartAxis("Cost of a used GPU-hour (USD)", display.usd, 0, top)
    canvas = LiveCanvas(ChartAxis("Share of time used", display.percent, 0, 1.02), y, viewport)
    data = {"share_used": shares}
    for place, tariff in enumerate(choice.tariffs):
        rates = data[f"{tariff.name.lower()}_usd_per_gpu_hour"] = np.asarray(tariff.per_used_hour(shares))
        canvas.curve(shares, rates, SERIES[2 * place % 5], tariff.name, dash=DASHES[place])
    evens = [even for tariff in choice.tariffs if (even := tariff.break_even(choice.on_demand))]
    canvas.points(evens, [choice.on_demand.when_used] * len(evens), GREY, "Breaks even", "circle-open")
    for place, tariff in enumerate(choice.tariffs):
        name = swatch(SERIES[2 * place % 5]) + tariff.name
        canvas.label(
            1, float(tariff.per_used_hour(1)), name, "below left" if tariff.always else "above left", 2
        )
    share = choice.inputs.share_used
    canvas.mark(share, choice.rate(best), f"You: {display.usd(choice.rate(best))}", "below left")
    return LiveChart("ownership", "The cost of a used GPU-hour against the share of time used.", canvas, data)
