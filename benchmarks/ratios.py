"""A measured figure beside its target."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Ratio:
    """A measured value and its target. `basis` gives the measurements behind the value."""

    name: str
    value: float
    target: float
    basis: str
    at_least: bool = False
    unit: str = "×"

    @property
    def holds(self) -> bool:
        """Whether the target is met."""
        return self.value >= self.target if self.at_least else self.value <= self.target

    def __str__(self) -> str:
        target = f"{'≥' if self.at_least else '≤'} {self.target:,g}{self.unit}"
        return (
            f"{'ok  ' if self.holds else 'MISS'} "
            f"{self.name:<56}{self.value:>9,.2f}{self.unit:<5}{target:<11}{self.basis}"
        )


def against(name: str, seconds: float, baseline: float, target: float) -> Ratio:
    """Return the ratio of a time to a baseline time."""
    ours, theirs = (f"{1000 * time_s:,.{time_s < 0.01:d}f} ms" for time_s in (seconds, baseline))
    return Ratio(name, seconds / baseline, target, f"{ours} against {theirs}")


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """Return the median wall time of calling `work`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
