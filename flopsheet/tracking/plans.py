"""The plan that a log is compared with: a price, a planned run, an estimate and an approved amount."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from costcore.estimator import estimate
from costcore.estimator.pricing import quote_of
from costcore.estimator.scenario import Scenario
from flopsheet.tracking.inputs import TrackInputs

_EXAMPLE_PRICE, _EXAMPLE_ESTIMATE_USD, _EXAMPLE_APPROVED_USD = 3.0, 4000, 5000


class Approval(NamedTuple):
    """An approved amount, and the other work that counts against it."""

    usd: float
    gpu_hours: float = math.inf
    spent_usd: float = 0.0  # imported spend, which may include part of this run
    spent_gpu_hours: float = 0.0
    other_usd: float = 0.0  # the forecasts, or else the estimates, of the request's other runs and sweeps
    other_gpu_hours: float = 0.0
    run_number: int | None = None  # of this run, in the request


@dataclass
class RunPlan:
    """What was planned for the run, as far as it is known."""

    price: float = 0.0  # in USD per GPU-hour, or per machine-hour on a CPU; 0 if unknown
    price_source: str = ""
    on_cpu: bool = False
    run: Scenario | None = None
    run_source: str = ""
    estimate_usd: float | None = None
    sweep_runs: int = 0  # of a request that has only sweeps, in which case the log may be of one or of all
    approval: Approval | None = None


def plan_without_request(tracked: TrackInputs, run: Scenario) -> RunPlan:
    """Return a plan with the price of `run`'s GPU. The rest of `run` is used only if the log belongs to it."""
    plan = plan_with_price(tracked, run)
    if tracked.reading and tracked.reading.is_invented:
        plan.estimate_usd, plan.approval = _EXAMPLE_ESTIMATE_USD, Approval(_EXAMPLE_APPROVED_USD)
        if not tracked.gpu:
            plan.price, plan.price_source, plan.on_cpu = _EXAMPLE_PRICE, "example data", False
    elif tracked.is_own_run:
        plan.run, plan.run_source = run, "your estimate"
        if quote_of(run, run.terms):
            plan.estimate_usd = estimate(run).likely.cost_usd
    if tracked.budget:
        plan.approval = Approval(tracked.budget)
    return plan


def plan_with_price(tracked: TrackInputs, run: Scenario) -> RunPlan:
    """Return a plan that has only the price of the tracked run's GPU."""
    hardware = choose_hardware(tracked, run)
    quote = quote_of(hardware, hardware.terms)
    if quote is None:
        return RunPlan(on_cpu=hardware.card.is_cpu)
    return RunPlan(
        quote.usd_per_gpu_hour, f"for the {hardware.card.name}, {quote.origin}", hardware.card.is_cpu
    )


def choose_hardware(tracked: TrackInputs, run: Scenario) -> Scenario:
    """Return a scenario with the tracked run's GPU and price. That is `run`, unless the user chose another GPU."""
    if tracked.gpu:
        chosen = Scenario.build(gpu=tracked.gpu, run_time=1, spot=run.terms == "spot")
        if chosen.gpu != run.gpu:
            return chosen
    return run
