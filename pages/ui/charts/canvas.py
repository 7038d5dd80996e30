"""The canvas that every chart is drawn on.

While a slider is dragged, the browser redraws a chart's scatter traces 60 times a second, but it cannot move
annotations or shapes. Labels and reference lines are therefore traces too. A chart that follows a slider must
add the same traces for every value, empty if need be. Each trace slows a frame down, so all markers and labels
share the last one, and their number may vary.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pages.ui.charts import placement
from pages.ui.charts.axes import ChartAxis, Spec
from pages.ui.charts.style import GRAY, ORANGE, RED, faint

# The narrowest that the plot area gets on each kind of screen.
PHONE_PX, LAPTOP_PX = 270, 560
_TRANSPARENT = "rgba(0,0,0,0)"


@dataclass(frozen=True)
class Viewport:
    """The plot's width and, during a slider drag, the canvas from before the drag, whose axes are kept."""

    width_px: int = LAPTOP_PX
    before: "Canvas | None" = None


DEFAULT_VIEWPORT = Viewport()


class Flag(NamedTuple):
    """A label on a pole that rises from (x, y) to `height`, a fraction of the plot's height."""

    x: float
    y: float
    text: str
    height: float
    side: str


class _Mark(NamedTuple):
    """A marker or a label. A label has a transparent marker, whose size sets the gap to the text."""

    x: float
    y: float
    size: float
    color: str = _TRANSPARENT
    symbol: str = "circle"
    hover: str = ""
    text: str = " "  # Plotly removes an empty label, and the next frame could not reuse it.
    position: str = "top center"


class Canvas:
    """Collects lines, bars, markers and labels as plain dictionaries, which skip Plotly's validation.

    A `side` is above, below, left, right, or a corner such as "above left". Earlier labels get first choice.
    With `legend`, every trace that has a name is listed above the plot.
    """

    def __init__(
        self,
        x: ChartAxis,
        y: ChartAxis,
        height: int = 330,
        viewport: Viewport = DEFAULT_VIEWPORT,
        legend: bool = False,
    ) -> None:
        self.before, self.width_px = viewport.before, viewport.width_px
        if self.before:
            x, y = self.before.x, self.before.y
        self.x: ChartAxis = x
        self.y: ChartAxis = y
        self.height, self.legend = height, legend
        self.top_px, self.right_px = 10 + 32 * legend, 16.0
        self.plot_height_px = height - self.top_px - 50
        self.traces: list[Spec] = []
        self.shapes: list[Spec] = []
        self.start_x: list[float] = []
        self.start_y: list[float] = []
        self._marks: list[_Mark] = []
        self._occupied: list[placement.Box] = []

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        color: str,
        name: str = "",
        dash: str = "solid",
        width: float = 2.5,
        shape: str = "linear",
        hover: Iterable[str] | None = None,
        **extra: Any,
    ) -> None:
        """Add a line. `extra` holds more Plotly trace attributes.

        Tooltips show each point's coordinates, unless `hover` gives their texts. `hover=()` turns them off.
        """
        xs, ys = _floats(x), _floats(y)
        if self.before:
            # Nobody hovers during a drag, and these texts are a third of a frame's cost.
            hover = ()
        elif hover is None:
            hover = (self._tooltip(name, *point) for point in zip(xs, ys, strict=True))
        texts = list(hover)
        trace = {
            "type": "scatter",
            "mode": "lines",
            # Plotly skips a trace with no points, and would leave its last shape on the chart.
            "x": xs or [np.nan],
            "y": ys or [np.nan],
            "name": name,
            "showlegend": bool(name),
            "line": {"color": color, "width": width, "dash": dash, "shape": shape},
            "hovertext": texts,
            "hoverinfo": "text" if texts else "skip",
        }
        self.traces.append(trace | extra)

    def curve(self, x: ArrayLike, y: ArrayLike, color: str, name: str = "", **style: Any) -> None:
        """Add a main line, which leaves a faint copy behind while a slider is dragged."""
        self.record_start(x, y)
        self.line(x, y, color, name, **{"width": 3, **style})

    def record_start(self, x: ArrayLike, y: ArrayLike) -> None:
        """Record a line that is drawn only during a drag, to show where the chart started."""
        self.start_x += [*_floats(x), np.nan]
        self.start_y += [*_floats(y), np.nan]

    def points(
        self,
        x: ArrayLike,
        y: ArrayLike,
        color: str,
        name: str = "",
        symbol: str = "circle",
        size: int = 9,
        **extra: Any,
    ) -> None:
        """Add a series of points. `extra` is passed to `line`."""
        marker = {"color": color, "symbol": symbol, "size": size, "line": {"color": color, "width": 1.5}}
        self.line(x, y, color, name, mode="markers", marker=marker, **extra)

    def area(self, x: ArrayLike, y: ArrayLike, color: str, **extra: Any) -> None:
        """Fill one or more outlines, separated by NaN. `extra` is passed to `line`."""
        self.line(x, y, color, **{"width": 0, "hover": (), "fill": "toself", "fillcolor": color, **extra})

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, color: str) -> None:
        """Shade the region between two lines."""
        self.area(np.append(x, np.flip(x)), np.append(low, np.flip(high)), faint(color))

    def whisker(
        self, x: ArrayLike, y: ArrayLike, color: str, symbol: str = "line-ns-open", **extra: Any
    ) -> None:
        """Add a range with a tick at each end. A vertical one needs the symbol "line-ew-open"."""
        self.line(
            x, y, color, width=1.5, mode="lines+markers", marker={"symbol": symbol, "size": 12}, **extra
        )

    def bars(
        self, values: ArrayLike, colors: str | Sequence[str], texts: Iterable[str] = (), **extra: Any
    ) -> None:
        """Add a horizontal bar to each row, with its text at its end. Pass `base` to start bars away from zero."""
        lengths = _floats(values)
        trace = {
            "type": "bar",
            "orientation": "h",
            "x": lengths,
            "y": list(range(len(lengths))),
            "marker": {"color": colors},
            "text": list(texts),
            "textposition": "outside",
            "cliponaxis": False,
            "hoverinfo": "skip",
        }
        self.traces.append(trace | extra)

    def shade(self, left: float, right: float, bottom: float, top: float, color: str) -> None:
        """Add a rectangle behind the data. It does not follow a slider."""
        corners = {"x0": left, "x1": right, "y0": bottom, "y1": top}
        self.shapes.append(
            {"type": "rect", "layer": "below", "fillcolor": color, "line": {"width": 0}, **corners}
        )

    def marker(
        self, x: float, y: float, color: str = ORANGE, symbol: str = "diamond", size: int = 14, name: str = ""
    ) -> None:
        """Add one marker, by default for the user's current choice. Off the chart, it is hollow and at the edge."""
        if not self._shows(x, y):
            symbol = symbol.removesuffix("-open") + "-open"
        hover = name and self._tooltip(name, x, y)
        self._marks.append(_Mark(self.x.nearest(x), self.y.nearest(y), size, color, symbol, hover))

    def mark(self, x: float, y: float, text: str, side: str = "") -> None:
        """Mark and label the user's current choice."""
        self.marker(x, y)
        text = f"<b>{text}</b>"
        if not self._shows(x, y):
            text += "<br>off the chart"
        self.label(x, y, text, side or f"above {self._inward(x)}", 10)

    def label(self, x: float, y: float, text: str, side: str = "above", gap: int = 8) -> None:
        """Put text `gap` pixels from a point, on `side` or on the nearest side that has room."""
        sides = placement.nearest_sides(side)
        if not self.label_if_room(x, y, text, sides, gap):
            best = min(sides, key=lambda other: self._collision(x, y, text, other, gap))
            self._place(x, y, text, best, gap)

    def label_if_room(self, x: float, y: float, text: str, sides: Iterable[str], gap: int = 8) -> bool:
        """Put text on the first of `sides` where it covers nothing, and return whether there was one."""
        for side in sides:
            if self._shows(x, y) and not self._collision(x, y, text, side, gap):
                self._place(x, y, text, side, gap)
                return True
        return False

    def label_points(self, points: Sequence[tuple[float, float, str]]) -> None:
        """Label (x, y, text) points without covering any of them. A label with no room is left out."""
        for x, y, _ in points:
            self._keep_clear((x, x), (y, y), 6)
        for x, y, text in points:
            self.label_if_room(x, y, text, placement.SIDES)

    def label_line(self, x: ArrayLike, y: ArrayLike, text: str, side: str) -> None:
        """Label a rising line as near to its visible end as there is room."""
        top = self.y.value_at(0.84)
        points = [
            point
            for point in zip(_floats(x), _floats(y), strict=True)
            if self._shows(*point) and point[1] <= top
        ]
        if points and not any(self.label_if_room(*point, text, [side], 5) for point in points[::-2]):
            self.label(*points[-1], text, side, 5)

    def label_ends(self, ends: Iterable[tuple[float, str]]) -> None:
        """Write (y, text) labels in the right margin, pushed apart where lines end close together."""
        height = -np.inf
        for y, text in sorted(ends):
            height = max(self.y.share(y), height + placement.LINE_PX / self.plot_height_px)
            self._place(self.x.high, self.y.value_at(height), text, "right", 3)
            self.right_px = max(self.right_px, placement.text_width_px(text) + 12)

    def flags(self, flags: Iterable[Flag]) -> None:
        """Add labels on poles. The poles are one trace, so call this exactly once, even with no flags."""
        pole_x, pole_y = [], []
        for flag in flags:
            x, top = self.x.nearest(flag.x), self.y.value_at(flag.height)
            pole_x += [x, x, np.nan]
            pole_y += [self.y.nearest(flag.y), top, np.nan]
            self.label(x, top, flag.text, flag.side, 3)
        self.line(pole_x, pole_y, GRAY, width=1, hover=())

    def vertical(self, x: float, text: str = "", color: str = RED, side: str = "") -> None:
        """Add a dashed vertical line. Its text hangs from the top, or stands on the bottom if `side` is above."""
        self._reference_line((x, x), (self.y.low, self.y.high), color)
        if text and self.x.low <= x <= self.x.high:
            side = side or f"below {self._inward(x)}"
            self.label(x, self.y.value_at("below" in side), text, side, 3)

    def horizontal(self, y: float, text: str = "", color: str = RED, side: str = "above right") -> None:
        """Add a dashed horizontal line. Its text starts at the left end, or at the right end if `side` is left."""
        self._reference_line((self.x.low, self.x.high), (y, y), color)
        if text and self.y.low <= y <= self.y.high:
            self.label(self.x.value_at("left" in side), y, text, side, 3)

    def _reference_line(self, x: tuple[float, float], y: tuple[float, float], color: str) -> None:
        self.line(x, y, color, dash="dash", width=1.5, hover=())
        if self._shows(x[0], y[0]):
            self._keep_clear(x, y, 1)

    def _keep_clear(self, x: tuple[float, float], y: tuple[float, float], margin_px: int) -> None:
        """Keep later labels out of a rectangle, and out of a margin around it."""
        left, right = map(self.x.share, x)
        bottom, top = map(self.y.share, y)
        across, up = margin_px / self.width_px, margin_px / self.plot_height_px
        self._occupied.append(placement.Box(left - across, right + across, bottom - up, top + up))

    def _shows(self, x: float, y: float) -> bool:
        """Return whether the point is inside the axes."""
        return self.x.low <= x <= self.x.high and self.y.low <= y <= self.y.high

    def _inward(self, x: float) -> str:
        """Return the side of x, left or right, that has more room."""
        return "left" if x > self.x.value_at(0.5) else "right"

    def all_traces(self) -> list[Spec]:
        """Return the Plotly traces: lines and bars, then the faint copy, then markers and labels."""
        overlay = Canvas(self.x, self.y)  # a scratch canvas, so that this method changes nothing
        if self.start_x:
            start = self.before or overlay
            overlay.line(
                start.start_x, start.start_y, GRAY, "Before", width=3, hover=(), opacity=0.4, showlegend=False
            )
        if self._marks:
            x, y, size, color, symbol, hover, text, position = map(list, zip(*self._marks, strict=True))
            edge = {"width": 1.5, "color": _TRANSPARENT}
            overlay.line(
                x,
                y,
                GRAY,
                hover=hover,
                hoverinfo=["text" if tooltip else "none" for tooltip in hover],
                mode="markers+text",
                marker={"size": size, "color": color, "symbol": symbol, "opacity": 1, "line": edge},
                text=text,
                textposition=position,
                textfont={"size": placement.FONT_PX},
                cliponaxis=False,
            )
        return self.traces + overlay.traces

    def layout(self) -> Spec:
        """Return the Plotly layout. Margins are explicit, so that Python knows where on screen a point is."""
        y_axis = self.y.spec(6)
        left_px = 30 + max(map(placement.text_width_px, ["000000", *y_axis["ticktext"]]))
        return {
            "height": self.height,
            "margin": {"l": round(left_px), "r": self.right_px, "t": self.top_px, "b": 50, "pad": 4},
            "xaxis": self.x.spec(5),
            "yaxis": y_axis,
            "shapes": self.shapes,
            "showlegend": self.legend,
            "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.0, "x": 0, "traceorder": "normal"},
            "dragmode": False,
        }

    def _tooltip(self, name: str, x: float, y: float) -> str:
        return f"{name}<br>{self.x.show(x)}: {self.y.show(y)}".removeprefix("<br>")

    def _box(self, x: float, y: float, text: str, side: str, gap: int) -> placement.Box:
        right, up = placement.SIDES[side]
        return placement.label_box(
            self.x.share(self.x.nearest(x)) + right * gap / self.width_px,
            self.y.share(self.y.nearest(y)) + up * gap / self.plot_height_px,
            placement.text_width_px(text) / self.width_px,
            placement.LINE_PX * (text.count("<br>") + 1) / self.plot_height_px,
            side,
        )

    def _collision(self, x: float, y: float, text: str, side: str, gap: int) -> float:
        return placement.collision(self._box(x, y, text, side, gap), self._occupied)

    def _place(self, x: float, y: float, text: str, side: str, gap: int) -> None:
        self._occupied.append(self._box(x, y, text, side, gap))
        right, up = placement.SIDES[side]
        position = f"{('bottom', 'middle', 'top')[up + 1]} {('left', 'center', 'right')[right + 1]}"
        self._marks.append(
            _Mark(self.x.nearest(x), self.y.nearest(y), 1.6 * gap, text=text, position=position)
        )


def _floats(values: ArrayLike) -> list[float]:
    floats: list[float] = np.asarray(values, dtype=float).tolist()
    return floats
