"""An invented run, read from its invented log as any other is."""

import io
import math
import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache

from flopsheet.tracking.reader import read_log
from flopsheet.tracking.tracked import Approval, Known, RunPlan, Tracked

PLAN = RunPlan(Known(3.0, "invented"), estimate_usd=4000, approval=Approval(5000, math.inf))
_TOTAL, _DONE, _EVERY, _SLOWS_AT = 40_000, 14_000, 100, 9000


def _lines() -> Iterator[str]:
    """As Megatron-LM writes them. It saves every 1,000 steps, and a slow node joins part of the way through."""
    dice, clock = random.Random(5), datetime(2026, 3, 2, 9)
    yield "  seq_length ...................... 4096\n  world_size ...................... 32\n"
    for step in range(_EVERY, _DONE + 1, _EVERY):
        seconds = (4.6 if step > _SLOWS_AT else 3.6) * dice.uniform(0.98, 1.02)
        clock += timedelta(seconds=_EVERY * seconds + (240 if step % 1000 == _EVERY else 0))
        yield (
            f" [{clock:%F %T}] iteration {step:8}/{_TOTAL:8} | consumed samples: {256 * step:12} | "
            f"elapsed time per iteration (ms): {1000 * seconds:.1f} | global batch size:   256 |\n"
        )


@cache
def example() -> Tracked:
    reading = read_log(io.BytesIO("".join(_lines()).encode()), "An invented log")
    return Tracked(reading=reading.edit(is_invented=True, ends_at=None))
