"""How a plan's spending is spread over its days, when that is not even."""

from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from costcore.formulas import Array
from flopsheet.ledger.money import FundUnit


class Pace(BaseModel):
    """The share of a request's dollars, and of its GPU-hours, on each day. It is stored in ledgers."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    usd: tuple[float, ...]
    gpu_hours: tuple[float, ...]
    is_dated: bool  # A stage states its start, so the days stay on the calendar and do not move with a delay.

    def shares(self, unit: FundUnit) -> Array:
        """Return each day's share in one unit."""
        return np.array(getattr(self, unit))

    def delayed(self, days: int) -> Self:
        """Return the pace from this many days after its first. What was due before that moves to the new first day."""
        if not self.is_dated or days <= 0:
            return self
        moved = {
            unit.value: (float(self.shares(unit)[: days + 1].sum()), *getattr(self, unit)[days + 1 :])
            for unit in FundUnit
        }
        return self.model_copy(update=moved)

    def remaining(self, unit: FundUnit, share_left: float, days_late: int) -> Array:
        """Return how the last part of the amount falls on the days from today, or from a later start."""
        done = np.clip(1 - (1 - self.delayed(days_late).shares(unit).cumsum()) / share_left, 0, 1).round(7)
        if not self.is_dated and share_left < 1:
            done = done[np.argmax(done > 0) :]
        done[-1] = 1
        shares: Array = np.diff(done, prepend=0)
        return shares


def daily_shares(days: int, pace: Pace | None, unit: FundUnit) -> Array:
    """Return the share of an amount that falls on each day: by its pace, or else the same on all."""
    return pace.shares(unit) if pace else np.full(days, 1 / days)


def sum_shares(shares: Array) -> float:
    """Return the sum of some days' shares. That of all the days is exactly 1."""
    total = float(shares.sum())
    return 1.0 if abs(total - 1) < 1e-7 else round(total, 13)
