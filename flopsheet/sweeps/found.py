"""What a sweep file says, and what it cannot."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from costcore.base.errors import InputError, quoted
from costcore.planning.sweep import Sweep
from flopsheet.advice.cuts import Halving


@dataclass(frozen=True)
class FoundSweep:
    name: str
    axes: dict[str, int | None]  # None where the file cannot tell, or the axis is continuous
    runs: int | None = None  # a count that replaces the grid's
    unbounded: str = ""  # why even known axes do not give the count
    gpus_per_run: int | None = None
    time_limit_hours: float | None = None
    max_parallel: int | None = None
    halving: Halving | None = None
    notes: list[str] = field(default_factory=list)
    # Why an sbatch script does not give a run's GPU-hours. It is a Question for `gpu_hours`, unless they are given.
    unknown_hours: str = ""

    @property
    def grid_size(self) -> int | None:
        counts = [count for count in self.axes.values() if count is not None]
        return math.prod(counts) if len(counts) == len(self.axes) else None

    @property
    def question(self) -> str | None:
        """Why the user must give the run count, if they must."""
        if self.runs is not None:
            return None
        unknown = next((name for name, count in self.axes.items() if count is None), None)
        return self.unbounded or (
            unknown and f"The file does not say how many values {quoted(unknown)} takes."
        )

    @property
    def ceiling_gpu_hours(self) -> float | None:
        return (
            self.gpus_per_run * self.time_limit_hours if self.gpus_per_run and self.time_limit_hours else None
        )

    def as_sweep(self, **given: Any) -> Sweep:
        """`given` holds Sweep fields from the user, which outrank the file."""
        if self.question and "runs" not in given:
            raise InputError(f"{self.question} Give the number of runs.", "runs")
        notes = list(self.notes)
        if self.ceiling_gpu_hours and "gpu_hours" not in given:
            notes.insert(0, "This cost is a ceiling: it takes every task to run to its time limit.")
        fields = {"name": self.name[:60], "runs": self.runs, "gpu_hours": self.ceiling_gpu_hours}
        axes = [
            {"name": name[-120:], "count": count} for name, count in self.axes.items() if count and count > 1
        ]
        return Sweep.build(**{**fields, "axes": axes, "note": " ".join(notes), **given})


def whole_number(value: Any, what: str) -> int:
    """A count of at least 1, written as a number or as digits."""
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 16:
        value = int(value)
    if type(value) in (int, float) and 1 <= value <= 1e15 and value % 1 == 0:
        return int(value)
    raise InputError(f"{what} must be a whole number above 0, not {quoted(value)}.")


def first_text(values: Iterable[Any], fallback: str) -> str:
    return next((value.strip() for value in values if isinstance(value, str) and value.strip()), fallback)
