"""What every chart shares: one palette that reads on both themes, axes with units, direct labels."""

import html
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

BLUE, ORANGE, TEAL, PURPLE, RED, GREY = "#3587CC", "#D9731A", "#1A9A85", "#9370D8", "#DB4F5C", "#858C97"
SERIES = (BLUE, ORANGE, TEAL, PURPLE, "#B08A12", "#CF5FA0")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "star")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")

Spec = dict[str, Any]
Columns = Mapping[str, Iterable[object]]
Show = Callable[[float], str]


@dataclass(frozen=True)
class Chart:
    name: str
    summary: str  # for screen readers, and the caption unless the page gives one
    figure: go.Figure
    data: Columns


def faint(colour: str, opacity: float = 0.16) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def literal(text: str, longest: int = 40) -> str:
    """Plotly reads tags in labels, and template fields in hover text."""
    short = text if len(text) <= longest else text[: longest - 1] + "…"
    return html.escape(short, quote=False).replace("%{", "%\u2060{").replace("$", "&#36;")


def floats(values: ArrayLike) -> list[float]:
    listed: list[float] = np.asarray(values, dtype=float).tolist()
    return listed


@dataclass(frozen=True)
class Axis:
    title: str
    show: Show
    low: float
    high: float
    log: bool = False
    ticks: Sequence[float] | None = None

    @classmethod
    def around(
        cls,
        title: str,
        show: Show,
        values: ArrayLike,
        log: bool = False,
        zero: bool = False,
        pad: float = 0.06,
        **settings: Any,
    ) -> "Axis":
        """An axis that holds all the values, with a little room at each end."""
        low, high = (float(end) for end in (np.nanmin(values), np.nanmax(values)))
        if log:
            room = max(high / low, 4) ** pad
            return cls(title, show, low / room, high * room, True, **settings)
        low, high = (min(low, 0.0), max(high, 0.0)) if zero else (low, high)
        # A range too narrow for floats to tick is drawn as one value.
        room = pad * (
            high - low
            if high - low > max(1e-9 * abs(high), 1e-200)
            else max(abs(high), 1e-200)
            if high
            else 1
        )
        return cls(title, show, low if zero and low == 0 else low - room, high + room, **settings)

    def at(self, value: float) -> float:
        """Annotations and ranges take the logarithm on a log axis."""
        return math.log10(value) if self.log else value

    def share(self, value: float) -> float:
        return (self.at(value) - self.at(self.low)) / (self.at(self.high) - self.at(self.low))

    def spec(self, most_ticks: int) -> Spec:
        ticks = [
            tick for tick in self.ticks or self._round_values(most_ticks) if self.low <= tick <= self.high
        ]
        ticks = ticks[:: max(math.ceil(len(ticks) / (most_ticks + 1)), 1)]
        return {
            "title": {"text": self.title, "standoff": 14},
            "type": "log" if self.log else "linear",
            "range": [self.at(self.low), self.at(self.high)],
            "tickvals": ticks,
            "ticktext": [self.show(tick) for tick in ticks],
            "tickangle": 0,
            "fixedrange": True,
            "zeroline": False,
        }

    def _round_values(self, most: int) -> list[float]:
        if self.log and self.high / self.low > 5:
            steps = (1,) if self.high / self.low > 300 else (1, 3) if self.high / self.low > 30 else (1, 2, 5)
            powers = range(math.floor(self.at(self.low)), math.ceil(self.at(self.high)) + 1)
            return [step * 10.0**power for power in powers for step in steps]
        rough = (self.high - self.low) / most
        unit = 10.0 ** math.floor(math.log10(rough))
        step = unit * next(size for size in (1, 2, 5, 10) if size * unit >= rough)
        return [step * n for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


# Round numbers of seconds, minutes, hours, days and years, in hours.
_DURATIONS = (1 / 3600, 10 / 3600, 1 / 60, 1 / 6, 1, 6, 24, 168, 720, 2400, 8760, 87_600, 876_000, 8_760_000)


def duration_axis(title: str, show: Show, hours: ArrayLike, pad: float = 0.06) -> Axis:
    axis = Axis.around(title, show, hours, log=True, pad=pad)
    ticks: list[float] = []
    for tick in _DURATIONS:
        # Far enough apart for their words to fit on a phone.
        if axis.low <= tick <= axis.high and (not ticks or axis.share(tick) - axis.share(ticks[-1]) > 0.21):
            ticks.append(tick)
    return Axis(title, show, axis.low, axis.high, True, ticks if len(ticks) >= 2 else None)


class Canvas:
    """Collects marks and labels as plain dictionaries, which Plotly takes fastest."""

    def __init__(self, x: Axis | Spec, y: Axis | Spec, height: int = 330) -> None:
        self.x, self.y, self.height = x, y, height
        self.traces: list[Spec] = []
        self.labels: list[Spec] = []
        self.shapes: list[Spec] = []

    def _hover(self, xs: list[float], ys: list[float], name: str) -> Spec:
        if not (isinstance(self.x, Axis) and isinstance(self.y, Axis)):
            return {"hoverinfo": "skip"}
        lead = f"{name}<br>" if name else ""
        return hover([f"{lead}{self.x.show(x)}: {self.y.show(y)}" for x, y in zip(xs, ys, strict=True)])

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str,
        name: str = "",
        dash: str = "solid",
        width: float = 2.5,
        **extra: Any,
    ) -> None:
        xs, ys = floats(x), floats(y)
        style = {"color": colour, "width": width, "dash": dash, "shape": extra.pop("shape", "linear")}
        hovering = {} if "hoverinfo" in extra else self._hover(xs, ys, name)
        self.traces.append(
            {
                "type": "scatter",
                "x": xs,
                "y": ys,
                "mode": "lines",
                "name": name,
                "line": style,
                **hovering,
                **extra,
            }
        )

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> None:
        xs = floats(x)
        outline = {"x": xs + xs[::-1], "y": floats(low) + floats(high)[::-1], "line": {"width": 0}}
        self.traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "fill": "toself",
                "fillcolor": faint(colour),
                "hoverinfo": "skip",
                **outline,
            }
        )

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
        xs, ys = floats(x), floats(y)
        marker = {"color": colour, "symbol": symbol, "size": size, "line": {"color": colour, "width": 1.5}}
        hovering = {} if "hoverinfo" in extra else self._hover(xs, ys, name)
        self.traces.append(
            {
                "type": "scatter",
                "x": xs,
                "y": ys,
                "mode": "markers",
                "name": name,
                "marker": marker,
                **hovering,
                **extra,
            }
        )

    def label(self, x: Any, y: Any, text: str, side: str = "above", gap: int = 8, **extra: Any) -> None:
        """Text beside a point: above, below, left, right, or a pair such as "above left"."""
        across = -1 if "left" in side else int("right" in side)
        up = -1 if "below" in side else int("above" in side)
        self.labels.append(
            {
                "x": self.x.at(x) if isinstance(self.x, Axis) and "xref" not in extra else x,
                "y": self.y.at(y) if isinstance(self.y, Axis) and "yref" not in extra else y,
                "text": text,
                "showarrow": False,
                "xanchor": ("right", "center", "left")[across + 1],
                "yanchor": ("top", "middle", "bottom")[up + 1],
                "align": ("right", "center", "left")[across + 1],
                "xshift": across * gap,
                "yshift": up * gap,
                "font": {"size": 13},
                **extra,
            }
        )

    def share_across(self, x: float) -> float:
        return self.x.share(x) if isinstance(self.x, Axis) else 0.0

    def inward(self, x: float) -> str:
        """The side of x that has more room for a label."""
        return "left" if self.share_across(x) > 0.5 else "right"

    def mark(self, x: float, y: float, text: str, side: str | None = None) -> None:
        """The user's current choice."""
        self.points([x], [y], ORANGE, symbol="diamond", size=12, showlegend=False)
        self.label(x, y, f"<b>{text}</b>", side or f"above {self.inward(x)}")

    def vertical(
        self, x: float, text: str, colour: str = RED, height: float = 1, side: str | None = None
    ) -> None:
        line = {"color": colour, "width": 1.5, "dash": "dash"}
        self.shapes.append(
            {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line}
        )
        self.label(
            x, height, text, f"{'below' if height else 'above'} {side or self.inward(x)}", 3, yref="paper"
        )

    def horizontal(self, y: float, text: str, colour: str = RED, side: str = "above right") -> None:
        line = {"color": colour, "width": 1.5, "dash": "dash"}
        self.shapes.append(
            {"type": "line", "y0": y, "y1": y, "x0": 0, "x1": 1, "xref": "paper", "line": line}
        )
        self.label(int("left" in side), y, text, side, 3, xref="paper")

    def figure(self, right_margin: int = 12, **layout: Any) -> go.Figure:
        spec = {
            "height": self.height,
            "margin": {"l": 8, "r": right_margin, "t": 12, "b": 8},
            "xaxis": self.x.spec(5) if isinstance(self.x, Axis) else {"fixedrange": True, **self.x},
            "yaxis": self.y.spec(6) if isinstance(self.y, Axis) else {"fixedrange": True, **self.y},
            "annotations": self.labels,
            "shapes": self.shapes,
            "showlegend": False,
            "dragmode": False,
            **layout,
        }
        # The tests validate every chart; doing so on each rerun would cost more than building it.
        return go.Figure({"data": self.traces, "layout": spec}, _validate=False)


def hover(texts: Sequence[str]) -> Spec:
    return {"hovertext": list(texts), "hoverinfo": "text"}


def categories(names: Sequence[str], title: str = "", top_down: bool = False) -> Spec:
    """An axis of named places at 0, 1, 2 and so on, so that equal names stay apart."""
    ends = [-0.6, len(names) - 0.4]
    return {
        "title": {"text": title},
        "tickvals": list(range(len(names))),
        "ticktext": list(names),
        "range": ends[::-1] if top_down else ends,
        "showgrid": False,
        "zeroline": False,
    }


LEGEND_ABOVE: Spec = {
    "showlegend": True,
    "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.0, "x": 0, "traceorder": "normal"},
}


def ranked_bars(name: str, summary: str, x: Axis, rows: Sequence[tuple[str, float, str]], unit: str) -> Chart:
    """Horizontal bars of (label, value, colour), each with its value written beside it."""
    labels, values, colours = map(list, zip(*rows, strict=True))
    canvas = Canvas(
        x, categories([literal(label, 28) for label in labels], top_down=True), 80 + 24 * len(rows)
    )
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": list(range(len(rows))),
        "marker": {"color": colours},
    }
    texts = [x.show(value) for _, value, _ in rows]
    canvas.traces.append(
        {**bars, "text": texts, "textposition": "outside", "cliponaxis": False, "hoverinfo": "skip"}
    )
    return Chart(name, summary, canvas.figure(), {"name": labels, unit: values})
