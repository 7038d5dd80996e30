"""What can be said of a run whose GPU has no price: its time and its hours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from costcore.base import display
from costcore.base.calculation import Step
from costcore.estimator import Estimate, estimate
from costcore.estimator.pricing import quote_of
from costcore.estimator.scenario import Scenario
from costcore.estimator.steps import Key
from costcore.planning.price_edits import with_own_price
from costcore.planning.sweep import Sweep

_MONEY = (Key.PRICE, Key.TEXTBOOK_COST, Key.LIKELY_COST, Key.RANGE)


def has_price(run: Scenario) -> bool:
    return quote_of(run, run.terms) is not None


def lent_price(run: Scenario, on_demand: float | None) -> Scenario:
    """The run, at another job's own price if it has none. Then it can lend that job its hours."""
    return with_own_price(run, "on_demand", on_demand) if on_demand and not has_price(run) else run


def estimate_for(sweeps: Sequence[Sweep], run: Scenario) -> Estimate | None:
    """The run's estimate, if any of the sweeps takes its hours or its price from it."""
    if any(sweep.price is None for sweep in sweeps):
        return estimate(run)
    borrower = next((sweep for sweep in sweeps if sweep.gpu_hours is None), None)
    return estimate(lent_price(run, borrower.price)) if borrower else None


@dataclass(frozen=True)
class Unpriced:
    at_a_dollar: Estimate  # The price changes no time, so any will do. Its money is never shown.

    @classmethod
    def of(cls, run: Scenario) -> Self:
        return cls(estimate(run.edit(price=1)))

    @property
    def sentence(self) -> str:
        result = self.at_a_dollar
        return (
            f"Training {result.subject} will likely take {display.duration(result.likely.wall_hours)} on "
            f"{result.hardware}. The catalog has no price for this GPU: type one to see the cost."
        )

    @property
    def working(self) -> list[Step]:
        return self.at_a_dollar.steps(*(key for key in Key if key not in _MONEY))
