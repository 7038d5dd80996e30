"""Axes with units and round ticks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costcore.base.display import duration
from costcore.formulas import Array

Spec = dict[str, Any]
Show = Callable[[float], str]

# Round numbers of seconds, minutes, hours, days and years, in hours.
_DURATIONS = (1 / 3600, 10 / 3600, 1 / 60, 1 / 6, 1, 6, 24, 168, 720, 2400, 8760, 87_600, 876_000, 8_760_000)


@dataclass(frozen=True)
class ChartAxis:
    """An axis from `low` to `high`. `show` formats its values, and ticks are round numbers unless given."""

    title: str
    show: Show
    low: float
    high: float
    log: bool = False
    ticks: Sequence[float] | None = None
    is_rows: bool = False  # see `row_axis`

    @classmethod
    def around(
        cls,
        title: str,
        show: Show,
        values: ArrayLike,
        log: bool = False,
        zero: bool = False,
        pad: float = 0.06,
    ) -> "ChartAxis":
        """Return an axis that covers the values, and zero if asked, with `pad` of its span added at each end."""
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        if log:
            factor = max(high / low, 4) ** pad
            return cls(title, show, low / factor, high * factor, log)
        if zero:
            low, high = min(low, 0.0), max(high, 0.0)
        span = high - low
        if not span > max(1e-9 * abs(high), 1e-200):
            # A range too narrow for floats to tick is drawn as one value.
            span = max(abs(high) or 1, 1e-200)
        if low or not zero:
            low -= pad * span
        return cls(title, show, low, high + pad * span)

    def share(self, value: float) -> float:
        """Return the value's position, from 0 at the left or bottom to 1 at the right or top."""
        start, end = self._range
        return (self._scaled(value) - start) / (end - start)

    def value_at(self, share: float) -> float:
        """Return the value at this position. It is the inverse of `share`."""
        start, end = self._range
        value = start + share * (end - start)
        if self.log:
            value = 10**value
        return self.nearest(value)

    def nearest(self, value: float) -> float:
        """Return the value clipped to the axis."""
        # Stay just inside, since Plotly hides a point that rounding has put outside.
        low, high = self.low + 1e-9 * abs(self.low), self.high - 1e-9 * abs(self.high)
        return float(min(max(value, low), high))

    def samples(self, up_to: float = np.inf) -> Array:
        """Return values spaced evenly along the axis, enough for a smooth curve."""
        if self.log:
            return np.geomspace(self.low, min(up_to, self.high), 41)
        return np.linspace(self.low, min(up_to, self.high), 41)

    def spec(self, max_ticks: int) -> Spec:
        """Return the Plotly axis."""
        ticks = self.ticks
        if ticks is None:
            ticks = self._round_ticks(max_ticks)
        ticks = [tick for tick in ticks if self.low <= tick <= self.high]
        if not self.is_rows:
            ticks = ticks[:: math.ceil(len(ticks) / (max_ticks + 1)) or 1]
        return {
            "title": {"text": self.title},
            "type": "log" if self.log else "linear",
            "range": self._range,
            "tickvals": ticks,
            "ticktext": [self.show(tick) for tick in ticks],
            "tickangle": 0,
            "fixedrange": True,
            "zeroline": False,
            "automargin": self.is_rows,
            **({"showgrid": False} if self.is_rows else {}),
        }

    def _scaled(self, value: float) -> float:
        if self.log:
            return math.log10(value)
        return value

    @cached_property
    def _range(self) -> list[float]:
        if self.is_rows:
            return [self.high, self.low]
        return [self._scaled(self.low), self._scaled(self.high)]

    def _round_ticks(self, max_ticks: int) -> list[float]:
        if self.log and self.high / self.low > 5:
            ratio = self.high / self.low
            steps = next(
                steps for least, steps in ((300, [1]), (30, [1, 3]), (5, [1, 2, 5])) if ratio > least
            )
            start, end = self._range
            return [
                step * 10.0**power for power in range(math.floor(start), math.ceil(end) + 1) for step in steps
            ]
        step = round_up((self.high - self.low) / max_ticks, (1, 2, 5, 10))
        return [step * n for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


def row_axis(names: Sequence[str], headroom: float = 0.0) -> ChartAxis:
    """Return a y axis of named rows at 0, 1, 2... from the top, with `headroom` empty rows above them."""
    rows = range(len(names))
    return ChartAxis(
        "", lambda row: names[round(row)], -0.6 - headroom, len(names) - 0.4, ticks=rows, is_rows=True
    )


def duration_axis(title: str, hours: ArrayLike) -> ChartAxis:
    """Return a log axis around these hours, with ticks at round durations."""
    axis = ChartAxis.around(title, duration, hours, log=True)
    ticks: list[float] = []
    for tick in _DURATIONS:
        # Keep ticks far enough apart for their labels to fit on a phone.
        if axis.low <= tick <= axis.high and (not ticks or axis.share(tick) - axis.share(ticks[-1]) > 0.21):
            ticks.append(tick)
    if len(ticks) < 2:
        return axis
    return replace(axis, ticks=ticks)


def round_up(value: float, steps: Sequence[float] = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12)) -> float:
    """Round a positive value up to one of `steps` times a power of ten."""
    unit = 10.0 ** math.floor(math.log10(value))
    return unit * next(step for step in steps if step * unit >= value)
