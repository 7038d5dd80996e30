"""An invented month, in a ledger of its own."""

import random
from datetime import date
from functools import cache, partial

import pandas as pd

from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import Batch, Entry, LumpSum
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit

_DAYS_GONE = 18
# Each project's ceiling, GPU, price, usual GPU-hours a job, and users.
_PROJECTS = {
    "language": (20_000, "h100", 3.5, 62, ("user-1", "user-2", "user-3")),
    "speech": (5000, "l40s", 1.2, 24, ("user-4",)),
    "vision": (8000, "a100", 2.0, 42, ("user-2", "user-5")),
}
_OUTCOMES = {"completed": 14, "failed": 3, "cancelled": 2, "timeout": 1}


def example_today(month: Month) -> date:
    return month.day(_DAYS_GONE)


@cache
def example_ledger(month: Month) -> Ledger:
    """Shared by all visitors, so pages only read it."""
    ledger, rng, jobs = Ledger(), random.Random(11), []
    for project, (ceiling, gpu, price, usual_hours, users) in _PROJECTS.items():
        ledger.set_ceiling(project, ceiling)
        for day in [*range(1, _DAYS_GONE + 1)] * 2:
            hours = round(usual_hours * rng.lognormvariate(0, 0.7))
            (outcome,) = rng.choices(list(_OUTCOMES), list(_OUTCOMES.values()))
            name = rng.choice(("ablation", "baseline", "tuning"))
            jobs.append(
                Entry(
                    project=project,
                    day=month.day(day),
                    cost_usd=round(hours * price, 2),
                    gpu_hours=hours,
                    name=name,
                    user=rng.choice(users),
                    gpu=gpu,
                    outcome=outcome,
                )
            )
    frame = pd.DataFrame([job.stored() for job in jobs]).assign(
        key=range(len(jobs)), progress=0, actual_usd=None
    )
    ledger.import_batch(Batch("invented", "example", frame))
    plan = partial(Entry, kind="planned", outcome="not stated")
    ledger.add(plan(project="vision", day=month.day(22), cost_usd=2400, gpu_hours=1200, name="final run"))
    done = ledger.add(plan(project="language", day=month.day(2), cost_usd=2500, gpu_hours=715, name="tuning"))
    ledger.match(done, ledger.candidates(ledger.entry(done))["tuning"])
    last = month.next.next.day(month.next.next.days)
    award = {"unit": FundUnit.GPU_HOURS, "amount": 6000, "first": month.day(1), "last": last}
    ledger.add_lump_sum(LumpSum.build(name="Cluster award", project="speech", **award))
    return ledger
