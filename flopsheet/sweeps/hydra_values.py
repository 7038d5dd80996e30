"""How many runs the value of a Hydra override stands for, by Hydra's own grammar."""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

from costcore.base.errors import InputError
from flopsheet.sweeps.found import ask_runs

MAX_CHARS = 10_000
_STEPPED_UP_TO = 2000


def may_sweep(text: str) -> bool:
    return "," in text or "(" in text


def check_length(values: Iterable[str]) -> None:
    """Hydra's parser is slow, so what one file may hand it is limited."""
    if sum(len(text) for text in set(values) if may_sweep(text)) > MAX_CHARS:
        raise ask_runs(f"Its lists of values are longer than {MAX_CHARS:,} characters, the limit.")


def values_in(text: str, optuna: bool = False) -> int | None:
    """None for `glob`, which needs the config folder, and for an Optuna interval."""
    count = _count(text, optuna) if may_sweep(text) else 1
    if isinstance(count, str):
        raise InputError(count)
    return count


@lru_cache(maxsize=1024)  # a shell loop repeats its overrides
def _count(text: str, optuna: bool) -> int | str | None:
    """Text says what is wrong, since an exception would not be cached."""
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.core.override_parser.types import ChoiceSweep, IntervalSweep, RangeSweep
    from hydra.errors import HydraException

    try:
        override = OverridesParser.create().parse_override(f"x={text}")
        sweep = override.value() if override.is_sweep_override() else ChoiceSweep(list=[text])
        if isinstance(sweep, RangeSweep):
            assert sweep.start is not None
            assert sweep.stop is not None
            span = (sweep.stop - sweep.start) / sweep.step
            size = max(math.floor(span) if optuna else math.ceil(span), 0)
            # Hydra steps through a range in decimals made from floats, and their error decides the last point.
            stepped = islice(sweep.range(), _STEPPED_UP_TO + 1)
            return size if optuna or size >= _STEPPED_UP_TO else sum(1 for _ in stepped)
    except (HydraException, ArithmeticError, ValueError, RecursionError):
        return "is not in Hydra's grammar"
    if isinstance(sweep, IntervalSweep) and not optuna:
        return "is an interval, which needs a sweeper such as Optuna"
    return len(sweep.list) if isinstance(sweep, ChoiceSweep) else None
