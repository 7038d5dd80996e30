"""The examples that each page offers. Each is a set of changes for `AppState.edit`."""

from typing import Any

from costcore.estimator.scenario import Scenario
from costcore.estimator.workloads import WORKLOADS
from costcore.planning.capacity import Capacity
from costcore.planning.compute_optimal import ModelGoal
from costcore.planning.plan import Stage
from costcore.planning.scale_up import ScaleUp
from costcore.planning.search import Search
from costcore.planning.sweep import Axis, Sweep
from flopsheet.requests.request import Request
from flopsheet.state.app_state import FIRST_SWEEP, AppState, open_run_changes
from flopsheet.state.example_runs import ESTIMATE_RUNS, GPUS_RUNS, SPEEDUPS_BY_HAND, default_run
from flopsheet.state.practice_settings import LATEST_EDITION, Practice

Examples = dict[str, dict[str, Any]]

DEFAULT_STATE = AppState(run=default_run(WORKLOADS["pretrain"]), practice=Practice(edition=LATEST_EDITION))

ESTIMATE: Examples = {name: open_run_changes(run) for name, run in ESTIMATE_RUNS.items()}

_PILOTS = ((1, 720), (2, 1850), (4, 4300))
SCALE_UP: Examples = {
    "$720, ten times larger": {"scale_up": ScaleUp()},
    "Double the model and its data": {"scale_up": ScaleUp(scale=2, k=2, grows="Model and data")},
    "Three example pilots": {
        "scale_up": ScaleUp(scale=30).with_pilots(
            [{"scale": scale, "cost_usd": cost, "invented": True} for scale, cost in _PILOTS]
        )
    },
}

BEST_MODEL: Examples = {
    "$250,000 in six weeks": {"best_model": ModelGoal(), "search": Search(deadline=6 * 168)},
    "To serve 10T tokens": {"best_model": ModelGoal(serve_tokens=1e13), "search": Search(deadline=6 * 168)},
    "$5,000 in a week": {"best_model": ModelGoal(budget=5000), "search": Search(deadline=168)},
}

GPUS: Examples = {
    "1, 8 and 32 GPUs, by hand": {**open_run_changes(SPEEDUPS_BY_HAND), "textbook_curve": True},
    **{name: open_run_changes(run) for name, run in GPUS_RUNS.items()},
}

_SPOT = Capacity(work=100, gpus=8, price=2.5, spot_price=1, checkpoint_takes=3 / 60, restart_takes=15 / 60)
CAPACITY: Examples = {
    "My run": {"capacity": Capacity()},
    "100 hours, by hand": {"capacity": _SPOT},
    "One of a sweep's small runs": {
        "capacity": _SPOT.edit(work=4, gpus=1, checkpoint_every=0.5, checkpoint_takes="20s")
    },
    "A rarely saved final run": {
        "capacity": _SPOT.edit(work=240, gpus=64, checkpoint_every=48, hardware_failures=True)
    },
}

_MONTH = {"budget": 5000, "spent": 0, "project": None}
SWEEP: Examples = {
    "60 runs": {**_MONTH, "sweeps": (FIRST_SWEEP,)},
    "Trimmed to 24": {**_MONTH, "sweeps": (FIRST_SWEEP.trimmed_to((3, 4, 2)),)},
    "Seven in a month": {**_MONTH, "sweeps": (FIRST_SWEEP.edit(repeats=7, parallel=3),)},
    "Ten, on 10× the data": {**_MONTH, "sweeps": (FIRST_SWEEP.edit(repeats=10, data_multiplier=10),)},
    "40 trials × 12 folds × 3 seeds": {
        **_MONTH,
        **open_run_changes(Scenario(params=50e6, tokens=1e9, gpus=1)),
        "sweeps": (
            Sweep(
                name="Backtest",
                runs=40,
                per_trial=(Axis(name="folds", count=12), Axis(name="seeds", count=3)),
            ),
        ),
    },
}

REQUEST = Request(
    name="Example: pretrain a 350M baseline",
    stages=(Stage(run=Scenario(params=350e6, tokens=1e11, gpus=512, price=3.5)),),
    requested_gpu_hours=1500,
    deadline=72,
    budget=4000,
    payoff_usd=60_000,
    payoff_probability=0.3,
    invented=True,
)
REVIEW: Examples = {
    "Too many GPUs": {"request": REQUEST},
    "A $50 trial": {
        "request": Request(
            name="Example: a quick trial",
            stages=(Stage(run=Scenario(gpu_hours=25, gpus=1, price=2)),),
            budget=5000,
            payoff_usd=20_000,
            payoff_probability=0.1,
            invented=True,
        )
    },
    "A $5,000 search": {
        "request": Request(
            name="Example: a wide search",
            stages=(Stage(name="Tuning", runs=250, gpu_hours=10, price=2),),
            budget=5000,
            payoff_usd=10_000,
            payoff_probability=0.2,
            invented=True,
        )
    },
}
