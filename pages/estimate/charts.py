"""Charts of one run."""

from collections.abc import Sequence

import numpy as np

from costcore import Estimate
from costcore.base import display
from costcore.base.display import GIB
from costcore.base.sums import usd_split
from costcore.catalog.grids import Grid
from costcore.catalog.offers import Offer
from flopsheet.advice.breakdown import memory_parts
from flopsheet.advice.hosted import TokenCost
from flopsheet.advice.mfu_check import MfuCheck
from flopsheet.advice.remedies import needs_remedy
from pages.ui.charts.axes import ChartAxis, categories
from pages.ui.charts.base import BLUE, GREY, ORANGE, RED, TEAL, Canvas, Chart, faint, hover, ranked_bars


def waterfall(result: Estimate) -> Chart:
    names = ["Textbook", *(line.name.capitalize() for line in result.lines), "Likely bill"]
    changes = [line.cost_usd for line in result.lines]
    amounts = [result.textbook.cost_usd, *changes, result.likely.cost_usd]
    starts = [0.0, *np.cumsum(amounts[:-2]), 0.0]
    ends = [start + amount for start, amount in zip(starts, amounts, strict=True)]
    x = ChartAxis.around("Cost (USD)", display.usd, [*ends, result.high.cost_usd], zero=True, pad=0.2)
    canvas = Canvas(x, categories([*names, "80% range"], top_down=True))
    likely, *added, textbook = usd_split(result.likely.cost_usd, *changes, most_digits=4)
    texts = [textbook, *map(display.signed, added), likely]
    colours = [GREY, *(ORANGE if change >= 0 else TEAL for change in changes), BLUE]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": amounts,
        "base": starts,
        "y": list(range(len(names))),
        "width": 0.6,
    }
    canvas.traces.append({**bars, "marker": {"color": colours}, **hover(texts)})
    for place, text in enumerate(texts):
        canvas.label(max(starts[place], ends[place]), place, text, "right", 4)
    ends_of_range, row = [result.low.cost_usd, result.high.cost_usd], len(names)
    canvas.line(
        ends_of_range, [row, row], BLUE, mode="lines+markers", marker={"symbol": "line-ns-open", "size": 14}
    )
    for end, side in zip(ends_of_range, ("left", "right"), strict=True):
        canvas.label(end, row, display.usd(end), side, 4)
    summary = "From the textbook figure to the likely bill. Switch a line off below, or type your own figure."
    return Chart("bill", summary, canvas.figure(), {"line": names, "cost_usd": amounts})


def memory(result: Estimate) -> Chart:
    """The parts of the expected peak, each starting where the last ended, and then the totals."""
    shown, card = memory_parts(result), result.job.card.memory_bytes
    peak, least = result.expected_memory_bytes or 0.0, result.job.total_memory_bytes
    names = [*(part.capitalize() for part in shown), "Expected peak", "Lower bound"]
    sizes = [size / GIB for size in (*(result.expected_memory[part] for part in shown), peak, least)]
    starts = [0.0, *np.cumsum(sizes[:-3]), 0.0, 0.0]
    texts = [*shown.values(), f"<b>{display.gib(peak)}</b>", display.gib(least)]
    colours = [*[faint(BLUE, 0.55)] * len(shown), RED if needs_remedy(result) else BLUE, GREY]
    x = ChartAxis.around("Memory per GPU (GiB)", display.count, [card / GIB, *sizes], zero=True, pad=0.35)
    # The first row is left empty for the card's label.
    rows = {**categories(names), "range": [len(names) - 0.4, -1.5]}
    canvas = Canvas(x, rows, 100 + 26 * len(names))
    bars = {"type": "bar", "orientation": "h", "x": sizes, "base": starts, "y": list(range(len(names)))}
    canvas.traces.append({**bars, "width": 0.65, "marker": {"color": colours}, **hover(texts)})
    for place, text in enumerate(texts):
        canvas.label(starts[place] + sizes[place], place, text, "right", 4)
    canvas.vertical(card / GIB, f"Card: {display.gib(card)}")
    summary = (
        "The peak is what these settings are likely to take. "
        "The lower bound shards everything, and makes every setting that you did not state as lean as it gets."
    )
    return Chart("memory", summary, canvas.figure(), {"part": names, "gib_per_gpu": sizes})


def by_token(own: TokenCost, hosted_price: float | None) -> Chart:
    rows = [("Your run, likely", own.likely, BLUE)]
    if own.low != own.high:
        rows = [("Low (10%)", own.low, GREY), *rows, ("High (90%)", own.high, GREY)]
    if hosted_price:
        rows = sorted([*rows, ("▶ Hosted", hosted_price, ORANGE)], key=lambda row: row[1])
    amounts = [amount for _, amount, _ in rows]
    x = ChartAxis.around("USD per million tokens", display.usd, amounts, zero=True, pad=0.25)
    return ranked_bars("per-token", own.counting, x, rows, "usd_per_million_tokens")


def mfu_scale(check: MfuCheck) -> Chart:
    canvas = Canvas(
        ChartAxis("MFU (share of the dense 16-bit peak)", display.percent, 0, check.highest),
        {"visible": False, "range": [-1, 1]},
        190,
    )
    for (name, start, end), colour in zip(check.bands, (RED, BLUE, TEAL, GREY), strict=True):
        if end > start:
            box = {"type": "rect", "x0": start, "x1": end, "y0": -0.3, "y1": 0.2, "layer": "below"}
            canvas.shapes.append({**box, "fillcolor": faint(colour, 0.35), "line": {"width": 0}})
            canvas.label((start + end) / 2, -0.3, name, "below", 3)
    canvas.mark(check.mfu, 0.2, f"This run, {display.percent(check.mfu)}")
    names, starts, ends = zip(*check.bands, strict=True)
    summary = "Where this MFU stands among real runs on such hardware."
    return Chart("mfu", summary, canvas.figure(), {"verdict": names, "from_mfu": starts, "to_mfu": ends})


def carbon_by_grid(emissions: Sequence[tuple[Grid, float]], chosen: Grid) -> Chart:
    rows = [
        (f"▶ {grid.label}", kg, ORANGE) if grid == chosen else (grid.label, kg, BLUE)
        for grid, kg in emissions
    ]
    x = ChartAxis.around("Emissions", display.carbon, [kg for _, kg in emissions], zero=True, pad=0.3)
    return ranked_bars(
        "carbon", "The same energy on other grids, at yearly average intensity.", x, rows, "co2e_kg"
    )


def prices(offers: Sequence[Offer], usd_per_gpu_hour: float) -> Chart:
    rows = [
        (
            f"{offer.provider}{'' if offer.as_of else ' (undated)'}",
            offer.on_demand,
            BLUE if offer.as_of else GREY,
        )
        for offer in offers
        if offer.on_demand and not offer.card_only
    ]
    rows = sorted([*rows, ("▶ This run", usd_per_gpu_hour, ORANGE)], key=lambda row: row[1])
    x = ChartAxis.around(
        "On-demand price (USD per GPU-hour)",
        display.usd,
        [price for _, price, _ in rows],
        zero=True,
        pad=0.15,
    )
    return ranked_bars("prices", "On-demand offers that include a host.", x, rows, "usd_per_gpu_hour")
