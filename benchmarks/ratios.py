"""A measured figure beside its target."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Ratio:
    name: str
    value: float
    target: float
    basis: str
    at_least: bool = False
    unit: str = "×"

    @property
    def holds(self) -> bool:
        return self.value >= self.target if self.at_least else self.value <= self.target

    def __str__(self) -> str:
        target = f"{'≥' if self.at_least else '≤'} {self.target:,g}{self.unit}"
        return (
            f"{'ok  ' if self.holds else 'MISS'} "
            f"{self.name:<56}{self.value:>9,.2f}{self.unit:<5}{target:<11}{self.basis}"
        )


def against(name: str, seconds: float, yardstick: float, target: float) -> Ratio:
    ours, theirs = (f"{1000 * each:,.{each < 0.01:d}f} ms" for each in (seconds, yardstick))
    return Ratio(name, seconds / yardstick, target, f"{ours} against {theirs}")


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
