"""A sweep as read from a file, with the questions that the file leaves open."""

import math
import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

from costcore.base.errors import InputError, quoted
from costcore.planning.cuts import Halving
from costcore.planning.sweep import MAX_AXES, Sweep
from flopsheet.files.questions import Question

_MAX_NOTE_CHARS = 1000


@dataclass(frozen=True)
class ParsedSweep:
    """What a file says about one sweep.

    Attributes:
        axes: The number of values on each axis. None if the axis is continuous or the file does not say.
        runs: A run count that replaces the grid size, such as `run_cap` or `n_trials`.
        is_capped_grid: Whether `runs` only stops a grid early.
        runs_per_task: How many runs share the time limit of one Slurm array task.
        runs_question: Why the file does not give the run count.
        hours_question: Why an sbatch script does not give a run's GPU-hours.
        task_question: Why an sbatch script does not give `runs_per_task`.
    """

    name: str
    axes: dict[str, int | None]
    runs: int | None = None
    is_capped_grid: bool = False
    gpus_per_run: int | None = None
    time_limit_hours: float | None = None
    max_parallel: int | None = None
    runs_per_task: int = 1
    halving: Halving | None = None
    notes: list[str] = field(default_factory=list)
    runs_question: Question | None = None
    hours_question: Question | None = None
    task_question: Question | None = None

    def __post_init__(self) -> None:
        check_axis_count(sum(count != 1 for count in self.axes.values()))

    @property
    def grid_size(self) -> int | None:
        """The product of the axes, or None if one of them is unknown."""
        if None in self.axes.values():
            return None
        return math.prod(filter(None, self.axes.values()))

    @property
    def ceiling_gpu_hours(self) -> float | None:
        """The GPU-hours of one Slurm task that runs to its time limit, if the file gives them."""
        if self.gpus_per_run and self.time_limit_hours:
            return self.gpus_per_run * self.time_limit_hours
        return None

    def find_count_question(self) -> Question | None:
        """Return why the user must give the run count, or None if the file gives it."""
        if self.runs_question or self.runs:
            return self.runs_question
        for name, count in self.axes.items():
            if count is None:
                return ask_runs(f"The file does not say how many values {quoted(name)} takes.")
        return None

    def as_sweep(self, **user_fields: Any) -> Sweep:
        """Return the Sweep, with the user's fields in place of the file's. Raise a Question that they leave open."""
        fields: dict[str, Any] = {
            "name": self.name[:60],
            "runs": self.runs,
            "gpus": self.gpus_per_run or None,
        }
        if self.max_parallel:
            fields["parallel"] = self.max_parallel
        notes = list(self.notes)
        question = self.find_count_question()
        if self.ceiling_gpu_hours and not self.hours_question and "gpu_hours" not in user_fields:
            fields["gpu_hours"] = self.ceiling_gpu_hours / self.runs_per_task
            notes.insert(0, "This cost is a ceiling: it assumes that every task runs to its time limit.")
            # The ceiling is the same however many runs share a task.
            if self.task_question:
                notes.append("Each task is shown as one run, though it may launch several.")
        else:
            question = question or self.task_question
        if question and "runs" not in user_fields:
            raise ask_runs(f"{question} How many runs will it launch in all?")
        if self.hours_question and "gpu_hours" not in user_fields:
            raise ask_gpu_hours(f"{self.hours_question} How many GPU-hours does one run take?")
        fields["axes"] = [
            {"name": name[-120:], "count": count} for name, count in self.axes.items() if count and count > 1
        ]
        fields["note"] = textwrap.shorten(" ".join(notes), _MAX_NOTE_CHARS, placeholder=" …")
        return Sweep.build(**fields | user_fields)


def as_sweeps(sweeps: list[ParsedSweep], **user_fields: Any) -> list[Sweep]:
    """Return a file's Sweeps. A run count from the user is for the whole file, so it gives one Sweep."""
    if "runs" in user_fields and len(sweeps) > 1:
        sweeps = [ParsedSweep("Script", {})]
    return [sweep.as_sweep(**user_fields) for sweep in sweeps]


def ask_runs(message: str) -> Question:
    """Return a Question that a run count answers."""
    return Question(message, "runs", example="50")


def ask_gpu_hours(message: str) -> Question:
    """Return a Question that a number of GPU-hours answers."""
    return Question(message, "gpu_hours", example="8")


def line_number(match: re.Match[str]) -> int:
    """Return the line on which a match starts, counting from 1."""
    return match.string.count("\n", 0, match.start()) + 1


def check_axis_count(count: int) -> None:
    """Raise InputError if a sweep has too many axes."""
    if count > MAX_AXES:
        raise InputError(f"The sweep has {count:,} axes, and the limit is {MAX_AXES}.")


def read_count(value: Any, setting: str) -> int:
    """Return a setting's value as a whole number of at least 1. It may be written as a number or as text."""
    digits = re.fullmatch(r"0*([1-9][0-9]{0,14})(\.0)?", str(value))
    if not digits:
        raise InputError(f"{setting} must be a whole number above 0, not {quoted(value)}.")
    return int(digits[1])


def first_text(*values: Any) -> str:
    """Return the first value that is a non-blank string, or an empty string."""
    return next((value.strip() for value in values if isinstance(value, str) and value.strip()), "")
