"""Axes with units and round ticks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Spec = dict[str, Any]

Show = Callable[[float], str]


@dataclass(frozen=True)
class ChartAxis:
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
    ) -> "ChartAxis":
        """An axis that holds all the values, with a little room at each end."""
        low, high = (float(end) for end in (np.nanmin(values), np.nanmax(values)))
        if log:
            room = max(high / low, 4) ** pad
            return cls(title, show, low / room, high * room, True, **settings)
        low, high = (min(low, 0.0), max(high, 0.0)) if zero else (low, high)
        span = high - low
        if not span > max(1e-9 * abs(high), 1e-200):
            # A range too narrow for floats to tick is drawn as one value.
            span = max(abs(high), 1e-200) if high else 1
        room = pad * span
        return cls(title, show, low if zero and low == 0 else low - room, high + room, **settings)

    def at(self, value: float) -> float:
        """Annotations and ranges take the logarithm on a log axis."""
        return math.log10(value) if self.log else value

    def share(self, value: float) -> float:
        return (self.at(value) - self.at(self.low)) / (self.at(self.high) - self.at(self.low))

    def value_at(self, share: float) -> float:
        place = self.at(self.low) + share * (self.at(self.high) - self.at(self.low))
        return self.nearest(10**place if self.log else place)

    def nearest(self, value: float) -> float:
        """The value itself, or the end of the axis that it lies beyond."""
        # A hair inside, since Plotly hides a point that rounding has put outside.
        low, high = self.low + 1e-9 * abs(self.low), self.high - 1e-9 * abs(self.high)
        return float(min(max(value, low), high))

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


def duration_axis(title: str, show: Show, hours: ArrayLike, pad: float = 0.06) -> ChartAxis:
    axis = ChartAxis.around(title, show, hours, log=True, pad=pad)
    ticks: list[float] = []
    for tick in _DURATIONS:
        # Far enough apart for their words to fit on a phone.
        if axis.low <= tick <= axis.high and (not ticks or axis.share(tick) - axis.share(ticks[-1]) > 0.21):
            ticks.append(tick)
    return ChartAxis(title, show, axis.low, axis.high, True, ticks if len(ticks) >= 2 else None)


def round_up(value: float) -> float:
    """A round end for an axis."""
    unit = 10.0 ** math.floor(math.log10(value))
    return unit * next(step for step in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12) if step * unit >= value)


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
