"""The model with the lowest pretraining loss for a budget, by a Chinchilla loss law."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from costcore.base.errors import InputError
from costcore.estimator import Estimate, estimate, estimate_grid
from costcore.estimator.cautions import MOSTLY_WASTED
from costcore.estimator.conditions import LAYOUT_FIELDS
from costcore.estimator.moving import with_conditions
from costcore.estimator.resolved import resolve
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array, flops, growth
from costcore.planning.recommendation import Counts
from costcore.planning.search import Search

# The range of model sizes that both laws were fitted on.
FITTED_PARAMS = (70e6, 16e9)
_SEARCHED_FLOPS = (1e8, 1e29)
# The search starts from the compute that the budget buys at this MFU.
_FIRST_GUESS_MFU = 0.3
# The fields that carry over from a run that is not pretraining.
_HARDWARE_AND_PRICE = (
    *("gpu", "peak_tflops", "memory_gb", "precision"),
    *("price", "spot", "on_demand_quote", "spot_quote", "interrupt_every"),
)


@dataclass(frozen=True)
class BestModel:
    """The compute-optimal dense model for a number of FLOPs, and its estimate."""

    law: growth.LossLaw
    flops: float
    params: float
    tokens: float
    result: Estimate
    is_on_time: bool

    @property
    def loss(self) -> float:
        """The predicted loss, in nats per token."""
        return float(self.law.loss(self.params, self.tokens))

    def same_compute(self) -> tuple[Array, Array, Array]:
        """Return the IsoFLOP curve around the best model: parameters, tokens and loss."""
        params = self.params * np.geomspace(1 / 30, 30, 61)
        tokens = self.tokens * self.params / params
        return params, tokens, np.asarray(self.law.loss(params, tokens))


def best_model(run: Scenario, budget_usd: float, law_name: str, search: Search) -> BestModel:
    """Return the best model for the budget on the run's GPU type and at its price, on the recommended GPU count."""
    if run.card.is_cpu:
        raise InputError(
            "This sizes a language model on GPUs, and your run is on a CPU machine. Choose a GPU.", "gpu"
        )
    law, base = growth.LOSS_LAWS[law_name], _base_run(run)
    resolved = resolve(base)

    def sizes(compute: Any) -> dict[str, Any]:
        """Return the best parameters and tokens for this much compute."""
        params = law.best_params(compute)
        return {"params": params, "tokens": compute / (flops.FLOPS_PER_WEIGHT * params)}

    # The count depends on the model, and the model on the count. A few rounds settle both.
    usd_per_flop = resolved.required_price() * flops.gpu_hours(
        1.0, resolved.peak_flops_per_s, _FIRST_GUESS_MFU
    )
    compute = budget_usd / float(usd_per_flop)
    for _ in range(3):
        if not _SEARCHED_FLOPS[0] < compute < _SEARCHED_FLOPS[1]:
            raise InputError(
                "No realistic model has this cost on this hardware. Change the budget or the price."
            )
        counts = Counts.of(base.edit(**sizes(compute)), search.max_gpus)
        on_time = counts.recommended(search.deadline, search.confidence)
        index = _fastest_useful(counts) if on_time is None else on_time
        compute *= budget_usd / counts.grid.likely.cost_usd[index]

    # On that count, take the largest model that is within the budget and still meets the rule.
    base, computes = base.edit(gpus=counts.gpus[index]), compute * np.geomspace(0.01, 1.5, 512)
    models = Counts(np.full(len(computes), counts.gpus[index]), estimate_grid(base, **sizes(computes)))
    allowed = models.launchable & (models.grid.likely.cost_usd <= budget_usd)
    if on_time is not None:
        allowed &= models.on_time(search.deadline, search.confidence)
    compute = float(computes[allowed].max(initial=computes[0]))
    best = sizes(compute)
    return BestModel(
        law,
        compute,
        float(best["params"]),
        float(best["tokens"]),
        estimate(base.edit(**best)),
        on_time is not None,
    )


def _base_run(run: Scenario) -> Scenario:
    """Return the run without what describes only its own model. Its speed is kept if the model can rescale it."""
    if not run.kind.is_pretraining or run.in_samples or run.method != "full":
        # The search replaces this size and token count.
        return Scenario.build(
            params=1e9, tokens=1e9, **{field: getattr(run, field) for field in _HARDWARE_AND_PRICE}
        )
    cleared = ["active_params", "active_share", "awaits", "speedups", "config", *LAYOUT_FIELDS]
    if run.speed_is_measured and not (run.tokens_per_second and run.model_name):
        cleared.append(str(run.stated_speed))
    return with_conditions(run).edit(params=1e9, tokens=1e9, **dict.fromkeys(cleared))


def _fastest_useful(counts: Counts) -> int:
    """Return the index of the fastest count that can be launched and is not mostly wasted."""
    cheapest = counts.cheapest(counts.launchable)
    if cheapest is None:
        raise InputError(
            f"The best model for this budget fits on no cluster of the {counts.grid.bill.resolved.card.name} that can "
            "be rented. Choose another GPU, or a smaller budget."
        )
    spend = counts.grid.likely
    is_useful = counts.launchable & (spend.cost_usd[cheapest] >= MOSTLY_WASTED * spend.cost_usd)
    return int(np.where(is_useful, spend.wall_hours, np.inf).argmin())
