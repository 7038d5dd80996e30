"""Input declarations that runs share with searches, budgets and queues, and those with their own syntax."""

import re
from dataclasses import replace
from typing import Any

from costcore.base import units
from costcore.base.errors import InputError
from costcore.base.inputs import Input, Quantity
from costcore.catalog.architecture import MAX_PARAMS, Architecture
from costcore.catalog.grids import grid

MAX_GPUS = 2**20

PARAMS = Quantity("Parameters", "The model's total parameter count, N.", "count", 100, MAX_PARAMS)
ACTIVE_PARAMS = Quantity(
    "Active parameters", "Parameters used for each token, in a mixture of experts.", "count", 100, MAX_PARAMS
)
PEAK_TFLOPS = Quantity(
    "Peak TFLOP/s", "Your own GPU's dense 16-bit peak: half of a peak 'with sparsity'.", "number", 0.01, 1e6
)
GPUS = Quantity("GPU count", "How many GPUs train together.", "whole", 1, MAX_GPUS)
PRICE = Quantity(
    "Price",
    "Dollars per GPU-hour, or per machine-hour on a CPU. The default is the catalog's typical price.",
    "usd",
    1e-4,
    1e3,
)
EXPONENT = Quantity("Exponent k", "How cost grows with scale. 1 is a straight line.", "number", 0.2, 3)
DEADLINE = Quantity("Deadline", "The longest that the run may take, such as 14d.", "hours", 1 / 60, 876_000)
BUDGET = Quantity("Monthly budget", "Dollars that may be spent in a month.", "usd", 0.01, 1e12)
INTERRUPT_EVERY = Quantity(
    "Interrupted every", "Mean time between spot interruptions, for the whole job.", "hours", 1 / 60, 876_000
)
CHECKPOINT_TAKES = Quantity("Checkpoint takes", "How long training pauses to save.", "hours", 1 / 3600, 24)
RESTART_TAKES = Quantity("Restart takes", "From an interruption until training runs again.", "hours", 0, 168)
_INTERVAL = Quantity("Checkpoint every", "", "hours", 1 / 3600, 876_000)
_GRID_INTENSITY = Quantity("Grid intensity", "", "number", 0, 5000)


class SpeedupTable(Input):
    """Measured speedups over one GPU, written like 8:7.5,32:28."""

    def read(self, value: Any) -> tuple[tuple[int, float], ...]:
        """Return sorted (GPU count, speedup) pairs from text, a dict or a list."""
        if isinstance(value, str):
            value = [pair.split(":") for pair in re.split(r"[,;\s]+", re.sub(r"\s*:\s*", ":", value)) if pair]
        pairs = list(value.items()) if isinstance(value, dict) else value
        if not isinstance(pairs, list | tuple) or not all(
            isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs
        ):
            raise InputError(f"{self.label} must be pairs of GPUs and speedup, like 8:7.5,32:28.")
        table: dict[int, float] = {}
        for gpus, speedup in pairs:
            count = int(GPUS.read(gpus))
            # A little over linear is real (memory frees up); twice linear is a typo.
            low, high = (1, 1) if count == 1 else (0.01, 2 * count)
            if count in table:
                raise InputError(f"{self.label} lists {count:,} GPUs twice.")
            table[count] = Quantity(f"The speedup on {count:,} GPUs", "", "number", low, high).read(speedup)
        if not 1 <= len(table.keys() - {1}) <= 100:
            raise InputError(f"{self.label} needs 1 to 100 rows with more than one GPU.")
        return tuple(sorted(table.items()))

    def show(self, value: tuple[tuple[int, float], ...]) -> str:
        """Return the pairs as text."""
        return ", ".join(f"{gpus}:{speedup!r}".removesuffix(".0") for gpus, speedup in value)


class GridChoice(Input):
    """An electricity grid, given by name or by carbon intensity."""

    def read(self, value: Any) -> str | float:
        """Return a grid's id, or an intensity in grams of CO2e per kWh."""
        if isinstance(value, str) and value.strip()[:1].isalpha():
            return grid(value).id
        return _GRID_INTENSITY.read(value)

    def show(self, value: str | float) -> str:
        """Return the id or the intensity as text."""
        return value if isinstance(value, str) else units.typed(value, "number")


class ModelOrSize(Input):
    """A model, given as a preset or as a parameter count."""

    def read(self, value: Any) -> Any:
        """Return an architecture or a parameter count."""
        if isinstance(value, Architecture | dict):
            return value
        if isinstance(value, str) and value.strip()[:1].isalpha():
            from costcore.catalog.models import preset

            try:
                return preset(value)
            except InputError as error:
                raise InputError(f"{self.label}: {error}") from None
        return replace(PARAMS, label=self.label).read(value)

    def show(self, value: Architecture | float) -> str:
        """Return the model's name or its size."""
        return value.name if isinstance(value, Architecture) else PARAMS.show(value)


class IntervalOrNever(Input):
    """A duration, or the word "never"."""

    def read(self, value: Any) -> float | str:
        """Return hours, or "never"."""
        return "never" if str(value).strip().lower() == "never" else _INTERVAL.read(value)

    def show(self, value: float | str) -> str:
        """Return the value as text."""
        return value if isinstance(value, str) else _INTERVAL.show(value)


CHECKPOINT_EVERY = IntervalOrNever(
    _INTERVAL.label, "Work between checkpoints, or 'never'. By default, the best interval."
)
