"""Exact money. An amount is whole cents plus picodollars, so that SQLite can sum both as 64-bit integers."""

from decimal import Context, Decimal
from enum import StrEnum
from typing import TYPE_CHECKING

from costcore.base import display

if TYPE_CHECKING:
    import pandas as pd

PICO_PER_CENT = 10**10
MAX_USD = 10**10
MS_PER_HOUR = 3_600_000

EXACT = Context(prec=80)


class FundUnit(StrEnum):
    """The unit of an allocation."""

    USD = "usd"
    GPU_HOURS = "gpu_hours"

    def bare(self, amount: float) -> str:
        """Format an exact amount without the word "GPU-hours", for a place that already names the unit."""
        if self is FundUnit.USD:
            return display.usd_exact(amount)
        if abs(amount) < 1:
            return display.number(amount)
        return display.number(round(amount, 2), 12)

    def show(self, amount: float) -> str:
        """Format an exact amount with its unit."""
        if self is FundUnit.USD:
            return self.bare(amount)
        if amount == 1:
            return "1 GPU-hour"
        return f"{self.bare(amount)} GPU-hours"

    def about(self, amount: float) -> str:
        """Format an estimate with its unit, to three significant digits."""
        if self is FundUnit.USD:
            return display.usd(amount)
        return display.gpu_hours(amount)


def split(usd: Decimal) -> tuple[int, int]:
    """Return an amount as whole cents and the remaining picodollars."""
    return divmod(round(usd.scaleb(12, EXACT)), PICO_PER_CENT)


def joined(cents: int, pico: int) -> Decimal:
    """Return the exact USD of cents plus picodollars."""
    return Decimal(cents * PICO_PER_CENT + pico).scaleb(-12, EXACT)


def total(records: "pd.DataFrame") -> Decimal:
    """Return the exact USD that the records spent. Plans spend nothing."""
    is_actual = records["kind"] == "actual"
    return joined(int(records["cents"][is_actual].sum()), int(records["pico"][is_actual].sum()))


class ExactNumber(Decimal):
    """A decimal that prints in full, with no exponent and no trailing zeros."""

    def __str__(self) -> str:
        return f"{self.normalize(EXACT):f}"
