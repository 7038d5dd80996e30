"""A month of example data, in an in-memory ledger."""

import random
from datetime import datetime
from functools import cache

import pandas as pd

from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import Batch, Entry, LumpSum
from flopsheet.ledger.ledger import Ledger

_TODAY = 18  # the day of the month on which the example's clock stands
# Each project's ceiling in USD, GPU, price per GPU-hour, typical GPU-hours per job, and users.
_PROJECTS = {
    "language": (20_000, "h100", 3.5, 62, ("user-1", "user-2", "user-3")),
    "speech": (5000, "l40s", 1.2, 24, ("user-4",)),
    "vision": (8000, "a100", 2.0, 42, ("user-2", "user-5")),
}
_OUTCOME_WEIGHTS = {"completed": 14, "failed": 3, "cancelled": 2, "timeout": 1}


@cache
def example_ledger(month: Month) -> Ledger:
    """Return the example ledger. All visitors share it, so pages must only read it."""
    ledger = Ledger(clock=lambda: datetime(month.year, month.number, _TODAY))
    rng = random.Random(11)
    records = []
    for project, (ceiling_usd, gpu, price, typical_hours, users) in _PROJECTS.items():
        ledger.set_ceiling(project, ceiling_usd)
        for day in [*range(1, _TODAY + 1)] * 2:
            gpu_hours = round(typical_hours * rng.lognormvariate(0, 0.7))
            job = Entry(
                project=project,
                day=month.day(day),
                cost_usd=round(gpu_hours * price, 2),
                gpu_hours=gpu_hours,
                outcome=rng.choices(list(_OUTCOME_WEIGHTS), list(_OUTCOME_WEIGHTS.values()))[0],
                name=rng.choice(("ablation", "baseline", "tuning")),
                user=rng.choice(users),
                gpu=gpu,
            )
            records.append(job.stored())
    frame = pd.DataFrame(records).assign(key=range(len(records)), progress=0, actual_usd=None)
    ledger.import_batch(Batch("example", "example", frame))
    ledger.add(
        Entry(
            project="vision",
            day=month.day(22),
            cost_usd=2400,
            gpu_hours=1200,
            name="final run",
            kind="planned",
        )
    )
    days = {"first": month.day(1), "last": month.next.next.last_day}
    ledger.add_lump_sum(
        LumpSum.build(name="Cluster award", project="speech", unit="gpu_hours", amount=6000, **days)
    )
    return ledger
