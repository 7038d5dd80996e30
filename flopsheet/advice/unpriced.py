"""Estimates the time and GPU-hours of a run whose GPU has no price."""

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

_COST_STEPS = (Key.PRICE, Key.TEXTBOOK_COST, Key.LIKELY_COST, Key.RANGE)


def has_price(run: Scenario) -> bool:
    """Return whether the user or the catalog gives a price for the run."""
    return quote_of(run, run.terms) is not None


def with_fallback_price(run: Scenario, on_demand: float | None) -> Scenario:
    """Return the run with this on-demand price if it has no price, so that its hours can be estimated."""
    if on_demand and not has_price(run):
        return with_own_price(run, "on_demand", on_demand)
    return run


def estimate_for_sweeps(sweeps: Sequence[Sweep], run: Scenario) -> Estimate | None:
    """Return the run's estimate if a sweep takes its hours or its price from the run, or else None."""
    if any(sweep.price is None for sweep in sweeps):
        return estimate(run)
    for sweep in sweeps:
        if sweep.gpu_hours is None:
            return estimate(with_fallback_price(run, sweep.price))
    return None


@dataclass(frozen=True)
class UnpricedEstimate:
    """The estimate of a run without its costs."""

    result: Estimate  # at a placeholder price, which does not affect the time and is never shown

    @classmethod
    def of(cls, run: Scenario) -> Self:
        """Estimate a run that has no price."""
        return cls(estimate(run.edit(price=1)))

    @property
    def sentence(self) -> str:
        """The run's time, and a prompt to enter a price."""
        device = "machine" if self.result.run.card.is_cpu else "GPU"
        return (
            f"Training {self.result.subject} will likely take {display.duration(self.result.likely.wall_hours)} on "
            f"{self.result.hardware}. The catalog has no price for this {device}: enter one to see the cost."
        )

    @property
    def calculation(self) -> list[Step]:
        """The calculation, without the steps about money."""
        return self.result.steps(*(key for key in Key if key not in _COST_STEPS))
