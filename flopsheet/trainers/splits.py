"""How many of a dataset's rows a config trains on."""

import math
import re
from collections.abc import Sequence

from costcore.base.errors import InputError, quoted
from flopsheet.trainers.config import TrainerConfig
from flopsheet.trainers.entries import DatasetName

_SPLIT = re.compile(r"(?P<name>\w+)(\[(?P<start>-?\d{1,15}%?)?:(?P<stop>-?\d{1,15}%?)?\])?")


def parse_split(split: str) -> list[re.Match[str]]:
    """Return the parts of a split such as `train[:20%]+test`."""
    parts = [_SPLIT.fullmatch(part.strip()) for part in split.split("+")]
    if not all(parts):
        raise InputError(
            f"The split {quoted(split)} cannot be read. Give the number of examples.", "examples"
        )
    return list(filter(None, parts))


def count_slice(split: re.Match[str], rows: int) -> int:
    def position(bound: str | None) -> int | None:
        """Return a slice's bound as a row number."""
        if bound and bound.endswith("%"):
            return round(rows * int(bound[:-1]) / 100)
        return int(bound) if bound else None

    return len(range(rows)[position(split["start"]) : position(split["stop"])])


def weighted(rows: int, dataset: DatasetName) -> float:
    try:
        return int(rows * float(dataset.weight) / float(dataset.shards))
    except (ValueError, ArithmeticError):
        raise InputError(
            f"The weight or the shards of {quoted(dataset.name)} must be a number above 0."
        ) from None


def training_examples(counts: Sequence[float], config: TrainerConfig) -> int:
    """Return the examples that are trained on, given the rows of each dataset, or of all of them in one file."""
    most = (config.get("max_examples") or math.inf) * max(len(config.datasets) / len(counts), 1)
    total = sum(min(count, most) for count in counts)
    held_out = config.get("held_out") or 0
    examples = int(total - (held_out if held_out >= 1 else math.ceil(total * held_out)))
    if examples < 1:
        raise InputError(f"After the split and the held-out part, {config.name} has no examples left.")
    return examples
