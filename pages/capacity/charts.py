"""Charts of spot, reserved and owned capacity."""

import numpy as np

from costcore.base import display
from costcore.planning.capacity import CapacityChoice
from costcore.planning.ownership import OwnershipChoice
from pages.ui.charts import (
    BLUE,
    DASHES,
    GRAY,
    SERIES,
    TEAL,
    Canvas,
    Chart,
    ChartAxis,
    Viewport,
    duration_axis,
    swatch,
)

# The axis follows the user's spot cost up to this multiple of the on-demand cost.
_MAX_COST_RATIO = 30


def checkpoint_interval_chart(choice: CapacityChoice, viewport: Viewport) -> Chart:
    """Return spot's expected cost against the checkpoint interval."""
    intervals, costs = choice.cost_by_interval()
    on_demand_usd, best, current = choice.on_demand.cost_usd, choice.best_spot, choice.spot
    highest = min(costs.max(), on_demand_usd * np.clip(choice.cost_ratio, 4, _MAX_COST_RATIO))
    shown_usd = [costs.min() / 2, 2 * costs.min(), on_demand_usd / 2, on_demand_usd, highest]
    x = duration_axis("Work between checkpoints (log scale)", intervals)
    y = ChartAxis.around("Expected cost (USD, log scale)", display.usd, shown_usd, log=True, pad=0.1)
    canvas = Canvas(x, y, 300, viewport)
    canvas.curve(intervals, costs, BLUE, "Spot")
    canvas.marker(best.interval, best.cost_usd, TEAL, "star", 12, "Best")
    cost = display.usd(current.cost_usd) if current.finishes else "never finishes"
    if current.interval == best.interval:
        canvas.mark(current.interval, current.cost_usd, f"Best interval<br>{cost}", "above")
    else:
        canvas.mark(current.interval, current.cost_usd, f"Current<br>{cost}", "above")
        canvas.label(best.interval, best.cost_usd, "Best interval", "below")
    canvas.horizontal(on_demand_usd, f"On demand, {display.usd(on_demand_usd)}", GRAY, "below left")
    data = {"interval_hours": intervals, "spot_cost_usd": costs}
    return Chart("checkpoints", "Cost against the checkpoint interval.", canvas, data)


def finish_time_chart(choice: CapacityChoice, deadline_hours: float, viewport: Viewport) -> Chart:
    """Return the chance of having finished against wall time, on spot and on demand."""
    spot, on_demand, work = choice.spot, choice.on_demand, choice.work
    first = np.clip(min(spot.done_by(0.005), on_demand.done_by(0.005)), work / 10, work)
    last = np.clip(max(spot.done_by(0.995), on_demand.done_by(0.995)), 1.05 * work, 100 * work)
    shown_hours = [first, last]
    if first / 2 < deadline_hours < 2 * last:
        shown_hours.append(deadline_hours)
    unit, unit_hours = ("days", 24) if max(shown_hours) > 72 else ("hours", 1)
    x = ChartAxis.around(
        f"Wall time ({unit})",
        lambda time: display.number(time, 4),
        np.divide(shown_hours, unit_hours),
        pad=0.1,
    )
    y = ChartAxis("Chance of having finished", display.percent, -0.02, 1.16, ticks=(0, 0.25, 0.5, 0.75, 1))
    canvas = Canvas(x, y, 300, viewport)
    hours = np.union1d(np.maximum(x.samples(), 0) * unit_hours, np.linspace(first, last, 50))
    data = {"wall_hours": hours}
    canvas.vertical(deadline_hours / unit_hours, "Deadline")
    for name, column, outcome, color, dash, label_chance, side in (
        ("On demand", "on_demand_done", on_demand, GRAY, "dot", 0.85, "above left"),
        ("Spot", "spot_done", spot, BLUE, "solid", 0.4, "below right"),
    ):
        data[column] = outcome.chance_done_by(hours)
        canvas.line(hours / unit_hours, data[column], color, name, dash)
        canvas.label(outcome.done_by(label_chance) / unit_hours, label_chance, swatch(color) + name, side, 4)
    return Chart("finish-times", "The distribution of finish times.", canvas, data)


def ownership_chart(choice: OwnershipChoice, viewport: Viewport) -> Chart:
    """Return each tariff's cost per GPU-hour of work against the share of time used."""
    shares = np.linspace(0.01, 1, 100)
    top = 2.5 * max(tariff.always + tariff.when_used for tariff in choice.tariffs)
    x = ChartAxis("Share of time used", display.percent, 0, 1.02)
    canvas = Canvas(x, ChartAxis("Cost per GPU-hour of work (USD)", display.usd, 0, top), viewport=viewport)
    data = {"share_used": shares}
    for tariff, color, dash in zip(choice.tariffs, SERIES[::2], DASHES, strict=False):
        rates = data[f"{tariff.name.lower()}_usd_per_gpu_hour"] = np.asarray(tariff.per_used_hour(shares))
        canvas.curve(shares, rates, color, tariff.name, dash=dash)
        canvas.label(
            1, rates[-1], swatch(color) + tariff.name, "below left" if tariff.always else "above left", 2
        )
        break_even = tariff.break_even(choice.on_demand)
        if break_even:
            canvas.marker(break_even, choice.on_demand.when_used, GRAY, "circle-open", 9, "Breaks even")
    best_rate = min(map(choice.rate, choice.tariffs))
    canvas.mark(choice.inputs.share_used, best_rate, f"You: {display.usd(best_rate)}", "below left")
    return Chart("ownership", "The cost per GPU-hour of work against the share of time used.", canvas, data)
