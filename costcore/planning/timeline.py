"""When each part of a piece of work runs, and how its spending falls on the calendar."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from costcore.formulas import Array

# The calendar stops here. Whatever is left falls in its last month.
MAX_DAYS = 36_525
# A part with a date takes at least this long, so that it falls on that day and not on the one before.
_MOMENT_HOURS = 1e-3


@dataclass(frozen=True, eq=False)
class Timeline:
    """Parts that each spend at an even pace. Times are in hours after the start of `first_day`."""

    first_day: date
    starts: Array
    durations: Array
    # Parts with the same number follow each other. A part with a date begins a new chain.
    chains: NDArray[np.intp]

    @classmethod
    def in_order(cls, first_day: date, durations: Sequence[float], days: Sequence[date | None] = ()) -> Self:
        """Return parts that each begin when the one before ends, or else on their entry in `days`."""
        days = days or [None] * len(durations)
        is_dated = np.array([day is not None for day in days])
        hours = np.maximum(durations, _MOMENT_HOURS * is_dated)
        starts, clock = [], 0.0
        for duration, day in zip(hours, days, strict=True):
            if day:
                clock = 24.0 * (day - first_day).days
            starts.append(clock)
            clock += duration
        earliest = min(starts)
        return cls(
            first_day + timedelta(hours=earliest), np.array(starts) - earliest, hours, is_dated.cumsum()
        )

    @property
    def ends(self) -> Array:
        """When each part ends."""
        return self.starts + self.durations

    @cached_property
    def wall_hours(self) -> float:
        """The time from the first start to the last end."""
        return float(self.ends.max())

    def day_at(self, hours: float) -> date | None:
        """Return the last day of work that ends at this time, or None if that is past the calendar's end."""
        days = math.ceil(round(hours / 24, 6))
        return self.first_day + timedelta(max(days - 1, 0)) if days <= MAX_DAYS else None

    @property
    def last_day(self) -> date | None:
        """The day on which the last part ends, or None if that is past the calendar's end."""
        return self.day_at(self.wall_hours)

    def wall_hours_if(self, factors: ArrayLike) -> float:
        """Return the time to the last end if each part took this many times as long."""
        added = np.bincount(self.chains, self.durations * np.subtract(factors, 1))
        return float((self._chain_ends() + added[self.chains]).max())

    def slack(self, deadline_hours: float, is_uncertain: NDArray[np.bool_]) -> Array:
        """Return how many times as long each part may take before its chain misses the deadline.

        Where a chain has parts of uncertain length, the others keep theirs and get NaN. So does a part of no length.
        """
        has_uncertain = np.bincount(self.chains, is_uncertain * self.durations)[self.chains] > 0
        stretched = self.durations * (is_uncertain | ~has_uncertain)
        chain_hours = np.where(stretched > 0, np.bincount(self.chains, stretched)[self.chains], np.nan)
        factors: Array = 1 + (deadline_hours - self._chain_ends()) / chain_hours
        return factors

    def _chain_ends(self) -> Array:
        """Return when each part's chain ends."""
        return self.ends[np.searchsorted(self.chains, self.chains, side="right") - 1]

    def share_done(self, hours: ArrayLike) -> Array:
        """Return the share of each part (a row) that is done at each of these times (a column)."""
        elapsed = np.asarray(hours, dtype=float) - self.starts[:, None]
        share: Array = np.clip(elapsed / np.maximum(self.durations[:, None], 1e-9), 0.0, 1.0)
        return share

    @cached_property
    def months(self) -> list[date]:
        """The first day of each calendar month from the first start to the last end."""
        last_day = self.last_day or self.first_day + timedelta(MAX_DAYS)
        first, last = np.datetime64(self.first_day, "M"), np.datetime64(last_day, "M")
        months: list[date] = np.arange(first, last + 1).astype("datetime64[D]").tolist()
        return months

    def by_month(self, amounts: ArrayLike) -> Array:
        """Return what each month spends, given each part's amount."""
        month_ends = [24.0 * (month - self.first_day).days for month in self.months[1:]]
        spent = np.asarray(amounts, dtype=float) @ self.share_done([*month_ends, np.inf])
        monthly: Array = np.diff(spent, prepend=0.0)
        return monthly

    def day_past(self, amounts: ArrayLike, limit: float) -> date | None:
        """Return the day on which the spending passes a limit, or None if it never does."""
        times = np.unique([self.starts, self.ends + 1e-9])
        spent = np.asarray(amounts, dtype=float) @ self.share_done(times)
        after = int(np.searchsorted(spent, limit, side="right"))
        if after == len(times):
            return None
        around = slice(max(after - 1, 0), after + 1)
        return self.day_at(float(np.interp(limit, spent[around], times[around])))
