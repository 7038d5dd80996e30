"""The cost of one run's data, on models of every size."""

import math

import numpy as np
from numpy.typing import NDArray

from costcore.base import display
from flopsheet.advice.by_size import BySize, Costs
from pages.ui.charts.axes import ChartAxis, round_up
from pages.ui.charts.base import BLUE, GREY, PURPLE, Columns
from pages.ui.charts.live import AT_REST, LiveCanvas, LiveChart, Viewport, samples, swatch

_METHODS = {"full": "Full training", "lora": "LoRA", "qlora": "QLoRA"}
_TOO_LARGE = "Needs more GPUs"


def cost_by_size(found: BySize, log: bool, viewport: Viewport = AT_REST) -> LiveChart:
    result, size = found.result, found.own_size
    cost, canvas = result.likely.cost_usd, LiveCanvas(*_axes(found, log), viewport)
    sizes = np.append(samples(canvas.x), 2 * size)
    own, other = found.own(sizes), found.other_method(sizes)
    # It starts at the last size that fits, so that the line has no gap.
    too_large = ~own.fits | np.append(~own.fits[1:], False)

    canvas.band(own.sizes, own.low, own.high, BLUE)
    canvas.curve(own.sizes[own.fits], own.likely[own.fits], BLUE, _METHODS[own.method])
    canvas.line(own.sizes[too_large], own.likely[too_large], GREY, _TOO_LARGE, dash="dot")
    beside = (other.sizes[other.fits], other.likely[other.fits]) if other else (np.empty(0), np.empty(0))
    canvas.curve(*beside, PURPLE, _METHODS[other.method] if other else "", dash="dash", width=2)

    canvas.mark(size, cost, f"This run, {display.usd(cost)}", "above left" if log else "above")
    if doubled := own.at(2 * size):
        canvas.points([2 * size], [doubled], BLUE, "Doubled", "circle-open", 9)
        canvas.label(2 * size, doubled, f"Doubling costs {display.times(doubled / cost)}", "below right", 12)
    own_is_dearer = other is None or own.method == "full"
    _label(canvas, own, own.fits, swatch(BLUE) + _METHODS[own.method], own_is_dearer)
    if other:
        _label(canvas, other, other.fits, swatch(PURPLE) + _METHODS[other.method], not own_is_dearer)
    _label(canvas, own, ~own.fits, swatch(GREY) + _TOO_LARGE, above=True)

    lines = [own, other] if other else [own]
    data: Columns = {
        "method": [line.method for line in lines for _ in line.sizes],
        found.varies: np.concatenate([line.sizes for line in lines]),
        "likely_cost_usd": np.concatenate([line.likely for line in lines]),
        "fits": np.concatenate([line.fits for line in lines]),
    }
    return LiveChart("cost-by-size", _summary(found), canvas, data)


def _summary(found: BySize) -> str:
    result, is_sized = found.result, found.varies == "params"
    where = result.hardware
    if is_sized and not result.run.gpus:
        where = f"the fewest nodes of {result.job.card.name} that fit"
    what = " of the same data" if is_sized else ""
    return f"Likely cost{what} on {where}, with its 80% range. The ring marks twice this size."


def _axes(found: BySize, log: bool) -> tuple[ChartAxis, ChartAxis]:
    """Their ends are round, so that a small edit moves the marker and not the axes."""
    size, cost = found.own_size, found.result.likely.cost_usd
    x = (
        "Model size (parameters)"
        if found.varies == "params"
        else found.result.run.declared(found.varies).label
    )
    y = "Likely cost (USD)"
    if not log:
        return ChartAxis(x, display.count, 0, round_up(3.5 * size)), ChartAxis(
            y, display.usd, 0, round_up(4 * cost)
        )
    middle_x, middle_y = (10.0 ** round(math.log10(value)) for value in (size, cost))
    return (
        ChartAxis(x, display.count, middle_x / 40, middle_x * 40, True),
        ChartAxis(y, display.usd, middle_y / 40, middle_y * 100, True),
    )


def _label(canvas: LiveCanvas, line: Costs, drawn: NDArray[np.bool_], text: str, above: bool) -> None:
    """As near the end of the part that shows as there is room, on the side that a rising line leaves free."""
    side, top = "above left" if above else "below right", canvas.y.value_at(0.84)
    points = zip(line.sizes[drawn], line.likely[drawn], strict=True)
    if places := [(x, y) for x, y in points if canvas.shows(x, y) and y <= top][::-2]:
        x, y = next((place for place in places if canvas.has_room(*place, text, side, 5)), places[0])
        canvas.label(x, y, text, side, 5)
