"""What a sweep file says, and what it cannot."""

import math
import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from costcore.base.errors import InputError, quoted
from costcore.planning.sweep import MAX_AXES, Sweep
from flopsheet.advice.cuts import Halving
from flopsheet.files.questions import Question

_MAX_NOTE = 1000


@dataclass(frozen=True)
class FoundSweep:
    name: str
    axes: dict[str, int | None]  # None where the file cannot tell, or the axis is continuous
    runs: int | None = None  # a count that replaces the grid's
    is_capped_grid: bool = False  # `runs` only stops a grid early, so without it the whole grid runs
    unbounded: str = ""  # why even known axes do not give the count
    gpus_per_run: int | None = None
    time_limit_hours: float | None = None
    max_parallel: int | None = None
    halving: Halving | None = None
    notes: list[str] = field(default_factory=list)
    # Why an sbatch script does not give a run's GPU-hours. It is a Question for `gpu_hours`, unless they are given.
    unknown_hours: str = ""
    # The runs that share one array task's time limit, and why its script may launch another number.
    runs_per_task: int = 1
    unknown_runs_per_task: str = ""

    def __post_init__(self) -> None:
        check_axis_count(sum(count != 1 for count in self.axes.values()))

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
        """`given` holds Sweep fields from the user, which outrank the file. Raises what is still a Question."""
        ceiling = None if "gpu_hours" in given or self.unknown_hours else self.ceiling_gpu_hours
        # A ceiling holds however many runs share a task.
        doubt = self.question or ("" if ceiling else self.unknown_runs_per_task)
        if doubt and "runs" not in given:
            raise ask_runs(f"{doubt} How many runs will it launch in all?")
        if self.unknown_hours and "gpu_hours" not in given:
            raise Question(
                f"{self.unknown_hours} How many GPU-hours does one run take?", "gpu_hours", example="8"
            )
        notes = list(self.notes)
        if ceiling:
            notes.insert(0, "This cost is a ceiling: it takes every task to run to its time limit.")
        if ceiling and self.unknown_runs_per_task:
            notes.append("Each task is shown as one run, though it may launch several.")
        fields = {
            "name": self.name[:60],
            "runs": self.runs,
            "gpu_hours": ceiling and ceiling / self.runs_per_task,
        }
        axes = [
            {"name": name[-120:], "count": count} for name, count in self.axes.items() if count and count > 1
        ]
        note = textwrap.shorten(" ".join(notes), _MAX_NOTE, placeholder=" …")
        return Sweep.build(**{**fields, "axes": axes, "note": note, **given})


def as_sweeps(found: list[FoundSweep], **given: Any) -> list[Sweep]:
    """A count from the user is the whole file's, however many commands it holds."""
    if "runs" in given and len(found) > 1:
        found = [FoundSweep("Script", {})]
    return [each.as_sweep(**given) for each in found]


def ask_runs(doubt: str) -> Question:
    """For whatever a reader cannot count."""
    return Question(doubt, "runs", example="50")


def line_at(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def check_axis_count(count: int) -> None:
    if count > MAX_AXES:
        raise InputError(f"The sweep has {count:,} axes, and the limit is {MAX_AXES}.")


def whole_number(value: Any, what: str) -> int:
    """A count of at least 1, written as a number or as digits."""
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 16:
        value = int(value)
    if type(value) in (int, float) and 1 <= value <= 1e15 and value % 1 == 0:
        return int(value)
    raise InputError(f"{what} must be a whole number above 0, not {quoted(value)}.")


def first_text(values: Iterable[Any], fallback: str) -> str:
    return next((value.strip() for value in values if isinstance(value, str) and value.strip()), fallback)
