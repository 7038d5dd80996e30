"""What a log is set against when it has no request."""

import math
from dataclasses import replace

from costcore.estimator import estimate
from costcore.estimator.pricing import quote_of
from costcore.estimator.scenario import Scenario
from flopsheet.tracking import example
from flopsheet.tracking.tracked import Approval, Known, RunPlan, Tracked


def plan_alone(tracked: Tracked, run: Scenario) -> RunPlan:
    """`run` lends its GPU and price, and the rest only if the log is of that run."""
    plan = RunPlan(
        price_on(tracked, run), approval=Approval(tracked.budget, math.inf) if tracked.budget else None
    )
    if tracked.reading and tracked.reading.is_invented:
        price = plan.price if tracked.gpu else example.PLAN.price
        return replace(example.PLAN, price=price, approval=plan.approval or example.PLAN.approval)
    if not tracked.is_own_run:
        return plan
    likely = estimate(run).likely.cost_usd if quote_of(run, run.terms) else None
    return replace(plan, run=run, source="your estimate", estimate_usd=likely)


def on_its_gpu(tracked: Tracked, run: Scenario) -> Scenario:
    """A price that was typed for another GPU is not this one's."""
    moved = Scenario.build(gpu=tracked.gpu, gpu_hours=1, spot=run.terms == "spot") if tracked.gpu else run
    return run if moved.gpu == run.gpu else moved


def price_on(tracked: Tracked, run: Scenario) -> Known[float] | None:
    run = on_its_gpu(tracked, run)
    quote = quote_of(run, run.terms)
    return Known(quote.usd_per_gpu_hour, f"for the {run.card.name}, {quote.origin}") if quote else None
