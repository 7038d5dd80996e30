"""The charts on the Estimate page's tabs."""

from collections.abc import Callable, Sequence
from operator import itemgetter

import numpy as np

from costcore import Estimate
from costcore.base import display
from costcore.base.sums import usd_split
from costcore.catalog.grids import Grid
from costcore.catalog.offers import Offer
from flopsheet.advice.breakdown import breakdown_lines
from flopsheet.advice.hosted import TokenCost
from flopsheet.advice.mfu_check import MfuCheck
from pages.ui.charts import (
    BLUE,
    GRAY,
    ORANGE,
    RED,
    TEAL,
    Canvas,
    Chart,
    ChartAxis,
    faint,
    ranked_bars,
    row_axis,
)


def cost_breakdown_chart(result: Estimate) -> Chart:
    """Plot a waterfall from the textbook cost, through each overhead, to the likely cost and its range."""
    lines = breakdown_lines(result)
    names = ["Textbook", *(line.name.capitalize() for line in lines), "Likely cost"]
    overheads = [line.cost_usd for line in lines]
    amounts = [result.textbook.cost_usd, *overheads, result.likely.cost_usd]
    totals, low, high = np.cumsum(amounts[:-1]), result.low.cost_usd, result.high.cost_usd
    x_axis = ChartAxis.around("Cost (USD)", display.usd, [*totals, high], zero=True, pad=0.2)
    canvas = Canvas(x_axis, row_axis([*names, "80% range"]))
    likely, *added, textbook = usd_split(result.likely.cost_usd, *overheads, most_digits=4)
    colors = [GRAY, *(ORANGE if overhead >= 0 else TEAL for overhead in overheads), BLUE]
    canvas.bars(
        amounts, colors, [textbook, *map(display.signed, added), likely], base=[0, *totals[:-1], 0], width=0.6
    )
    canvas.whisker([low, high], [len(names)] * 2, BLUE, hover=())
    for end, side in ((low, "left"), (high, "right")):
        canvas.label(end, len(names), display.usd(end), side, 4)
    summary = "Each overhead adds to the textbook cost. Below, you can turn one off or enter your own value."
    return Chart("bill", summary, canvas, {"line": names, "cost_usd": amounts})


def mfu_chart(check: MfuCheck) -> Chart:
    """Mark the run's MFU on a scale from starved to implausible."""
    verdicts, starts, ends = zip(*check.bands, strict=True)
    x_axis = ChartAxis("MFU (share of the dense 16-bit peak)", display.percent, 0, ends[-1])
    canvas = Canvas(x_axis, ChartAxis("", str, -1, 1, ticks=()), 190)
    for verdict, start, end, color in zip(verdicts, starts, ends, (RED, BLUE, TEAL, GRAY), strict=True):
        if end > start:
            canvas.shade(start, end, -0.3, 0.2, faint(color, 0.35))
            canvas.label((start + end) / 2, -0.3, verdict, "below", 3)
    canvas.mark(check.mfu, 0.2, f"This run, {display.percent(check.mfu)}")
    summary = "This MFU compared with real runs on similar hardware."
    return Chart("mfu", summary, canvas, {"verdict": verdicts, "from_mfu": starts, "to_mfu": ends})


def _sorted_bars(
    name: str,
    summary: str,
    title: str,
    format_value: Callable[[float], str],
    rows: list[tuple[str, float, str]],
    column: str,
) -> Chart:
    """Plot (label, value, color) rows as bars, smallest first."""
    x_axis = ChartAxis.around(title, format_value, [value for _, value, _ in rows], zero=True, pad=0.25)
    return ranked_bars(name, summary, x_axis, sorted(rows, key=itemgetter(1)), column)


def token_cost_chart(cost: TokenCost, hosted_price: float | None) -> Chart:
    """Plot the cost per million tokens, its range, and a hosted price if there is one."""
    rows = [("Your run, likely", cost.likely, BLUE)]
    if cost.low != cost.high:
        rows += [("Low (10%)", cost.low, GRAY), ("High (90%)", cost.high, GRAY)]
    if hosted_price:
        rows.append(("▶ Hosted", hosted_price, ORANGE))
    # Services count tokens in different ways.
    summary = "Tokens include every epoch but no padding. For DPO they include both responses, each with its prompt."
    return _sorted_bars(
        "per-token", summary, "USD per million tokens", display.usd, rows, "usd_per_million_tokens"
    )


def carbon_chart(emissions: Sequence[tuple[Grid, float]], selected: Grid) -> Chart:
    """Plot the run's emissions in kg on each electricity grid."""
    rows = [
        (f"▶ {grid.label}", kg, ORANGE) if grid == selected else (grid.label, kg, BLUE)
        for grid, kg in emissions
    ]
    summary = "The same energy on other grids, at their annual average carbon intensity."
    return _sorted_bars("carbon", summary, "Emissions", display.carbon, rows, "co2e_kg")


def prices_chart(offers: Sequence[Offer], usd_per_gpu_hour: float) -> Chart:
    """Plot the run's price among the providers' on-demand prices."""
    rows = [("▶ This run", usd_per_gpu_hour, ORANGE)]
    for offer in offers:
        if offer.on_demand and not offer.card_only:
            suffix, color = ("", BLUE) if offer.as_of else (" (undated)", GRAY)
            rows.append((offer.provider + suffix, offer.on_demand, color))
    title = "On-demand price (USD per GPU-hour)"
    return _sorted_bars(
        "prices", "On-demand offers that include a host.", title, display.usd, rows, "usd_per_gpu_hour"
    )
