"""Charts that follow a held slider.

The browser can move scatter traces 60 times a second, but not annotations or shapes. So here labels and
rules are traces too, and a builder draws the same lines for every value, empty where there is nothing to show.
Each trace adds to a frame's time, so all points and labels share one.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from costcore.formulas import Array
from pages.ui.charts.axes import ChartAxis, Spec
from pages.ui.charts.base import GREY, ORANGE, RED, Canvas, Chart, Columns, floats, hover
from pages.ui.charts.canvas import AT_REST as AT_REST
from pages.ui.charts.canvas import LAPTOP_PX as LAPTOP_PX
from pages.ui.charts.canvas import PHONE_PX as PHONE_PX
from pages.ui.charts.canvas import Viewport as Viewport

MARGIN = {"l": 72, "r": 16, "t": 10, "b": 50, "pad": 0}
# The narrowest that the plot's area gets, on a phone and otherwise.
_LETTER_PX, _LINE_PX = 6.5, 17
_SPOT_EDGE = {"width": 1.5, "color": "rgba(0,0,0,0)"}
_TAG = re.compile("<[^>]*>")
_OPPOSITE = {"above": "below", "below": "above", "left": "right", "right": "left"}

Outline = tuple[list[float], list[float]]


class Flag(NamedTuple):
    """A label on a pole, at a height of its own, so that it is clear of others wherever the points go."""

    x: float
    y: float
    text: str
    height: float
    side: str


class _Box(NamedTuple):
    """In shares of the plot's width and height."""

    left: float
    right: float
    low: float
    high: float

    def overlap(self, other: "_Box") -> float:
        across = min(self.right, other.right) - max(self.left, other.left)
        return max(across, 0) * max(min(self.high, other.high) - max(self.low, other.low), 0)

    @property
    def outside(self) -> float:
        return max(-self.left, self.right - 1.04, -self.low, self.high - 1.03, 0)


class _Spot(NamedTuple):
    """A point, or a label: Plotly keeps text clear of its marker, so an unseen one makes the gap."""

    x: float
    y: float
    size: float
    colour: str = "rgba(0,0,0,0)"
    symbol: str = "circle"
    hover: str = ""
    text: str = " "  # Plotly removes an empty label, and the next frame could not write in its place.
    side: str = "above"


class LiveCanvas(Canvas):
    x: ChartAxis
    y: ChartAxis

    def __init__(self, x: ChartAxis, y: ChartAxis, viewport: Viewport, height: int = 320) -> None:
        before = viewport.before
        super().__init__(before.x if before else x, before.y if before else y, height)
        self.before, self.width_px = before, viewport.width_px
        self.plot_height = height - MARGIN["t"] - MARGIN["b"]
        self.curves: list[Outline] = []
        self.spots: list[_Spot] = []
        self.taken: list[_Box] = []

    def _hover(self, xs: list[float], ys: list[float], name: str) -> Spec:
        # Nobody hovers while dragging, and these texts are a third of a frame's cost.
        return {} if self.before else super()._hover(xs, ys, name)

    def hovering(self, texts: Iterable[str]) -> Spec:
        """Texts of the builder's own. Given lazily, they too are not made during a drag."""
        return hover([] if self.before else list(texts))

    def shows(self, x: float, y: float) -> bool:
        return self.x.low <= x <= self.x.high and self.y.low <= y <= self.y.high

    def curve(self, x: ArrayLike, y: ArrayLike, colour: str, name: str = "", **style: Any) -> None:
        """A line that leaves a faint copy of itself behind during a drag."""
        self.leave_behind(x, y)
        self.line(x, y, colour, name, **{"width": 3, **style})

    def leave_behind(self, x: ArrayLike, y: ArrayLike) -> None:
        self.curves.append((floats(x), floats(y)))

    def points(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str,
        name: str = "",
        symbol: str = "circle",
        size: int = 9,
        **extra: Any,
    ) -> None:
        for across, up in zip(floats(x), floats(y), strict=True):
            text = f"{name}<br>{self.x.show(across)}: {self.y.show(up)}"
            self.spots.append(_Spot(across, up, size, colour, symbol, text))

    def area(self, x: ArrayLike, y: ArrayLike, colour: str) -> None:
        """One or more outlines, parted by NaN."""
        self.line(x, y, colour, width=0, fill="toself", fillcolor=colour, hoverinfo="skip")

    def label(self, x: Any, y: Any, text: str, side: str = "above", gap: int = 8, **extra: Any) -> None:
        """Takes the other side where this one is full. An `optional` label is dropped instead."""
        inside, x, y = self.shows(x, y), self.x.nearest(x), self.y.nearest(y)
        boxes = {each: self._box(x, y, text, each, gap) for each in _sides_from(side)}
        clashes = {each: self._clash(box) for each, box in boxes.items()}
        best = side if extra.get("optional") else min(clashes, key=clashes.__getitem__)
        if extra.get("optional") and (clashes[best] or not inside):
            return
        self.taken.append(boxes[best])
        self.spots.append(_Spot(x, y, 1.6 * gap, text=text, side=best))

    def has_room(self, x: float, y: float, text: str, side: str, gap: int) -> bool:
        return not self._clash(self._box(x, y, text, side, gap))

    def _clash(self, box: _Box) -> float:
        return box.outside + sum(map(box.overlap, self.taken))

    def _box(self, x: float, y: float, text: str, side: str, gap: int) -> _Box:
        lines = [_TAG.sub("", line) for line in text.split("<br>")]
        width = (_LETTER_PX * max(map(len, lines)) + gap) / self.width_px
        height = (_LINE_PX * len(lines) + gap) / self.plot_height
        left = self.x.share(x) - width * (1 if "left" in side else 0 if "right" in side else 0.5)
        low = self.y.share(y) - height * (1 if "below" in side else 0 if "above" in side else 0.5)
        return _Box(left, left + width, low, low + height)

    def marker(self, x: float, y: float, colour: str = ORANGE, symbol: str = "diamond") -> None:
        """By default, the user's current choice. Off the chart it waits at the edge, hollow."""
        symbol = symbol if self.shows(x, y) else f"{symbol}-open"
        self.spots.append(_Spot(self.x.nearest(x), self.y.nearest(y), 14, colour, symbol))

    def mark(self, x: float, y: float, text: str, side: str | None = None) -> None:
        self.marker(x, y)
        beyond = "" if self.shows(x, y) else "<br>off the chart"
        self.label(x, y, f"<b>{text}</b>{beyond}", side or f"above {self.inward(self.x.nearest(x))}", 10)

    def flags(self, flags: Sequence[Flag]) -> None:
        """Their poles are one line, so a builder calls this once, even with none."""
        poles = []
        for flag in flags:
            x, top = self.x.nearest(flag.x), self.y.value_at(flag.height)
            poles.append(([x, x], [self.y.nearest(flag.y), top]))
            self.label(x, top, flag.text, flag.side, 3)
        self.traces.append(_joined("Poles", poles, width=1, opacity=1))

    def vertical(
        self, x: float, text: str, colour: str = RED, height: float = 1, side: str | None = None
    ) -> None:
        self.line([x, x], [self.y.low, self.y.high], colour, dash="dash", width=1.5, hoverinfo="skip")
        if self.x.low <= x <= self.x.high:
            place = f"{'below' if height else 'above'} {side or self.inward(x)}"
            self.label(x, self.y.value_at(height), text, place, 3)

    def horizontal(self, y: float, text: str, colour: str = RED, side: str = "above right") -> None:
        self.line([self.x.low, self.x.high], [y, y], colour, dash="dash", width=1.5, hoverinfo="skip")
        if self.y.low <= y <= self.y.high:
            self.label(self.x.high if "left" in side else self.x.low, y, text, side, 3)

    def all_traces(self) -> list[Spec]:
        faint_copy = _joined("Before", self.before.curves if self.before else [], width=3, opacity=0.4)
        x, y, size, colour, symbol, hovers, texts, sides = map(list, zip(*self.spots, strict=True))
        spots = {
            "type": "scatter",
            "mode": "markers+text",
            "x": x,
            "y": y,
            "marker": {"size": size, "color": colour, "symbol": symbol, "opacity": 1, "line": _SPOT_EDGE},
            "text": texts,
            "textposition": list(map(_position, sides)),
            "textfont": {"size": 14},
            "hovertext": hovers,
            "hoverinfo": ["text" if text else "none" for text in hovers],
            "cliponaxis": False,
        }
        lines = [*self.traces, faint_copy]
        # Plotly skips a trace with no points, and would leave its last shape on the chart.
        return [*(line if line["x"] else {**line, "x": [None], "y": [None]} for line in lines), spots]

    def figure(self, right_margin: int = MARGIN["r"], **layout: Any) -> go.Figure:
        # Fixed margins let Python say where on the chart a handle stands.
        axes = {"xaxis": self.x.spec(5), "yaxis": self.y.spec(6)}
        for axis in axes.values():
            axis.update(automargin=False, title={"text": axis["title"]["text"]})
        spec = {
            "height": self.height,
            "margin": {**MARGIN, "r": right_margin},
            "showlegend": False,
            "dragmode": False,
            "shapes": self.shapes,
        }
        return go.Figure({"data": self.all_traces(), "layout": {**spec, **axes, **layout}}, _validate=False)


@dataclass(frozen=True)
class LiveChart:
    name: str
    summary: str
    canvas: LiveCanvas
    data: Columns

    @property
    def figure(self) -> go.Figure:
        return self.canvas.figure()

    def stamped(self, stamp: str) -> Chart:
        """With the mark by which the browser finds it, and knows which sheet it shows."""
        figure = self.canvas.figure(meta={"name": self.name, "stamp": stamp})
        return Chart(self.name, self.summary, figure, self.data)


def swatch(colour: str, shape: str = "●") -> str:
    """Ties a label to its line."""
    return f'<span style="color:{colour}">{shape}</span> '


def samples(axis: ChartAxis, up_to: float = np.inf) -> Array:
    return (np.geomspace if axis.log else np.linspace)(axis.low, min(up_to, axis.high), 41)


def _joined(name: str, outlines: list[Outline], width: float, opacity: float) -> Spec:
    x, y = ([value for outline in outlines for value in (*outline[axis], None)] for axis in (0, 1))
    line = {"color": GREY, "width": width}
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "x": x,
        "y": y,
        "line": line,
        "opacity": opacity,
        "hoverinfo": "skip",
    }


def _sides_from(side: str) -> list[str]:
    """That side, and then the others, the nearest first."""
    words = side.split()
    if len(words) == 2:
        return [
            f"{up} {across}"
            for up in (words[0], _OPPOSITE[words[0]])
            for across in (words[1], _OPPOSITE[words[1]])
        ]
    if side in ("left", "right"):
        return [side, _OPPOSITE[side], *_sides_from(f"above {side}")]
    return [side, *_sides_from(f"{side} right")]


def _position(side: str) -> str:
    up = "top" if "above" in side else "bottom" if "below" in side else "middle"
    return f"{up} {'left' if 'left' in side else 'right' if 'right' in side else 'center'}"
