"""A large plan and the search for the best model, each against one estimate."""

import random
from collections.abc import Iterator
from datetime import date
from itertools import count

from benchmarks.ratios import Ratio, against, median_seconds
from costcore import Scenario, estimate
from costcore.planning.compute_optimal import ModelGoal, best_model
from costcore.planning.frontier import Limits
from costcore.planning.plan import Plan, Stage
from costcore.planning.priced_plan import price_plan

_STAGES = 200


def _random_stage(rng: random.Random) -> Stage:
    """Return a stage that no earlier call has priced."""
    run = Scenario.build(
        workload=rng.choice(("pretrain", "sft", "dpo")),
        params=10 ** rng.uniform(8, 10),
        tokens=10 ** rng.uniform(9, 11),
        gpu=rng.choice(("a100", "h100", "h200")),
        gpus=rng.choice((8, 16, 64)),
    )
    return Stage(run=run, runs=rng.randint(1, 20))


def _totals(plan: Plan) -> object:
    priced = price_plan(plan)
    return priced.over_budget_probability, priced.timeline(date.today()).by_month(priced.by_stage("cost_usd"))


def recalculation() -> Iterator[Ratio]:
    """Yield the time of a plan of 200 different stages after one is edited, and of a new search."""
    rng, run = random.Random(0), Scenario(params=7e9, tokens=2e12, gpus=256)
    one = median_seconds(lambda: estimate(run).likely, 25)
    plan = Plan(stages=tuple(_random_stage(rng) for _ in range(_STAGES)), margin=0.2, budget=1e6)
    _totals(plan)
    edited = median_seconds(lambda: _totals(plan.with_stage(rng.randrange(_STAGES), _random_stage(rng))), 25)
    yield against("A plan of 200 stages after an edit, against one estimate", edited, one, 20)

    budgets = (1000 * 1.6**step for step in count())

    def search() -> object:
        budget = next(budgets)
        return best_model(ModelGoal(budget=budget, serve_tokens=1e12), Limits(budget, 1008, 0.8, 16_384))

    yield against(
        "The best model for a new budget, against one estimate", median_seconds(search, 25), one, 100
    )
