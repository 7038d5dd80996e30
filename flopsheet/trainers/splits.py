"""How many of a dataset's rows a config trains on."""

import math
import re
from collections.abc import Callable, Sequence

from costcore.base.errors import InputError, quoted
from flopsheet.trainers.config import TrainerConfig
from flopsheet.trainers.entries import DatasetName

_SLICE = re.compile(r"(?P<split>\w+)(\[(?P<start>-?\d{1,15}%?)?:(?P<stop>-?\d{1,15}%?)?\])?")
_ENDLESS = 10**18  # the rows of a dataset that is larger than any limit


def count_used(dataset: DatasetName, rows_in: Callable[[str], int]) -> int:
    """Return the rows that a split such as `train[:20%]+test` selects. `rows_in` gives a whole split's rows."""
    used = 0
    for part in dataset.split.split("+"):
        match = _SLICE.fullmatch(part.strip())
        if not match:
            raise InputError(f"The split {quoted(part)} cannot be read. Give the examples.", "examples")
        rows = rows_in(match["split"])
        used += len(range(rows)[_row_number(match["start"], rows) : _row_number(match["stop"], rows)])
    try:
        return int(used * float(dataset.weight) / float(dataset.shards))
    except (ValueError, ArithmeticError):
        raise InputError(f"The weight and the shards of {quoted(dataset.name)} must be above 0.") from None


def _row_number(bound: str | None, rows: int) -> int | None:
    if bound and bound.endswith("%"):
        return round(rows * int(bound[:-1]) / 100)
    return int(bound) if bound else None


def count_trained(counts: Sequence[int], config: TrainerConfig) -> int:
    """Return the examples that are trained on, given the rows of each dataset, or of all of them in one file."""
    most = (config.get("max_examples") or math.inf) * max(len(config.datasets) / len(counts), 1)
    total = sum(min(count, most) for count in counts)
    held_out = config.get("held_out") or 0
    examples = int(total - (held_out if held_out >= 1 else math.ceil(total * held_out)))
    if examples < 1:
        raise InputError(f"After the split and the held-out part, {config.name} has no examples left.")
    return examples


def most_examples(config: TrainerConfig) -> int | None:
    """Return the examples that a config's limits allow, however large its datasets are. None if that is unknown."""
    try:
        counts = [count_used(dataset, lambda _: _ENDLESS) for dataset in config.datasets]
        return count_trained(counts or [_ENDLESS], config)
    except InputError:
        return None
