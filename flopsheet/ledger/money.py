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
    """What an allocation is counted in."""

    USD = "usd"
    GPU_HOURS = "gpu_hours"

    def bare(self, amount: float) -> str:
        """Exact, for a place that names the unit."""
        if self is FundUnit.USD:
            return display.usd_exact(amount)
        return display.number(amount) if abs(amount) < 1 else display.number(round(amount, 2), 12)

    def show(self, amount: float) -> str:
        return self.bare(amount) + ("" if self is FundUnit.USD else f" GPU-hour{'' if amount == 1 else 's'}")

    def about(self, amount: float) -> str:
        """For an estimate."""
        return display.usd(amount) if self is FundUnit.USD else display.gpu_hours(amount)


def to_pico(usd: Decimal | str | float) -> int:
    """A float is taken as the decimal that it prints as."""
    return round(Decimal(str(usd)).scaleb(12, EXACT))


def split(usd: Decimal | str | float) -> tuple[int, int]:
    return divmod(to_pico(usd), PICO_PER_CENT)


def joined(cents: int, pico: int) -> Decimal:
    return Decimal(cents * PICO_PER_CENT + pico).scaleb(-12, EXACT)


def total(records: "pd.DataFrame") -> Decimal:
    """What the records spent. Plans spend nothing."""
    is_actual = records["kind"] == "actual"
    return joined(int(records["cents"][is_actual].sum()), int(records["pico"][is_actual].sum()))


class ExactNumber(Decimal):
    """Prints in full, with no exponent and no trailing zeros."""

    def __str__(self) -> str:
        return f"{self.normalize(EXACT):f}"
