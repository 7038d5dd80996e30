"""The example that the Track page opens on. Its log is generated, and then read like any other."""

import io
import random
from datetime import datetime, timedelta
from functools import cache

from flopsheet.tracking.inputs import TrackInputs
from flopsheet.tracking.reader import read_log

_TOTAL_STEPS, _STEPS_DONE, _LOG_INTERVAL, _SLOWS_AT = 40_000, 14_000, 100, 9000


@cache
def build_example() -> TrackInputs:
    """Return a Megatron-LM run that saves every 1,000 steps, and slows down partway through."""
    noise, clock = random.Random(5), datetime(2026, 3, 2, 9)
    text = "  seq_length ...................... 4096\n  world_size ...................... 32\n"
    for step in range(_LOG_INTERVAL, _STEPS_DONE + 1, _LOG_INTERVAL):
        seconds = (4.6 if step > _SLOWS_AT else 3.6) * noise.uniform(0.98, 1.02)
        clock += timedelta(seconds=_LOG_INTERVAL * seconds)
        if step % 1000 == _LOG_INTERVAL:
            clock += timedelta(minutes=4)
        text += (
            f" [{clock:%F %T}] iteration {step:8}/{_TOTAL_STEPS:8} | consumed samples: {256 * step:12} | "
            f"elapsed time per iteration (ms): {1000 * seconds:.1f} | global batch size:   256 |\n"
        )
    log = read_log(io.BytesIO(text.encode()), "The example log")
    return TrackInputs(reading=log.edit(is_invented=True, ends_at=None))
