"""The number of values in a Hydra override, counted with Hydra's own parser."""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

from costcore.base.errors import InputError
from flopsheet.sweeps.parsed_sweep import ask_runs

MAX_CHARS = 10_000
_MAX_RANGE_STEPS = 2000


def may_sweep(text: str) -> bool:
    """Return whether a value could be a list or a function such as `range(3)`."""
    return "," in text or "(" in text


def check_length(values: Iterable[str]) -> None:
    """Raise a Question if the values are too long for Hydra's parser, which is slow."""
    if sum(len(text) for text in set(values) if may_sweep(text)) > MAX_CHARS:
        raise ask_runs(f"Its lists of values exceed the limit of {MAX_CHARS:,} characters.")


def count_values(text: str, is_optuna: bool) -> int | None:
    """Return how many values the text stands for, or None for a `glob` or an Optuna interval."""
    if not may_sweep(text):
        return 1
    count = _parse_and_count(text, is_optuna)
    if isinstance(count, str):
        raise InputError(count)
    return count


@lru_cache(maxsize=1024)  # A shell loop repeats its overrides.
def _parse_and_count(text: str, is_optuna: bool) -> int | str | None:
    """Return the count or an error message. An exception would not be cached."""
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.core.override_parser.types import ChoiceSweep, IntervalSweep, RangeSweep
    from hydra.errors import HydraException

    try:
        sweep = OverridesParser.create().parse_override(f"x={text}")
        if not sweep.is_sweep_override():
            return 1
        match sweep.value():
            case ChoiceSweep(list=choices):
                return len(choices)
            case IntervalSweep() if not is_optuna:
                return "is an interval, which needs a sweeper such as Optuna"
            case RangeSweep(start=int() | float() as start, stop=int() | float() as stop) as points:
                steps = max((stop - start) / points.step, 0)
                if is_optuna:
                    return math.floor(steps)
                if steps > _MAX_RANGE_STEPS:
                    return math.ceil(steps)
                # Rounding error in Hydra's own stepping decides whether the last point is included.
                return len(list(islice(points.range(), _MAX_RANGE_STEPS + 1)))
    except (HydraException, ArithmeticError, ValueError, RecursionError):
        return "is not valid in Hydra's grammar"
    return None
