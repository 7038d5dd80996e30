"""The model with the lowest pretraining loss for a budget, by a Chinchilla loss law."""

from dataclasses import dataclass

import numpy as np

from costcore.base.errors import InputError
from costcore.estimator import Estimate, estimate
from costcore.estimator.moving import portable
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array, flops, growth

# The range of model sizes that both laws were fitted on.
FITTED_PARAMS = (70e6, 16e9)
_SEARCHED_FLOPS = (1e8, 1e29)
# The fields that carry over from a run that is not pretraining.
_HARDWARE_AND_PRICE = (
    *("gpu", "peak_tflops", "memory_gb", "gpus", "precision"),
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

    @property
    def loss(self) -> float:
        """The predicted loss, in nats per token."""
        return float(self.law.loss(self.params, self.tokens))

    def same_compute(self) -> tuple[Array, Array, Array]:
        """Return the IsoFLOP curve around the best model: parameters, tokens and loss."""
        params = self.params * np.geomspace(1 / 30, 30, 61)
        tokens = self.tokens * self.params / params
        return params, tokens, np.asarray(self.law.loss(params, tokens))


def best_model(run: Scenario, budget_usd: float, law_name: str) -> BestModel:
    """Return the best model for the budget, on the run's hardware and price, and at its MFU if it is pretraining."""
    from scipy.optimize import brentq

    law = growth.LOSS_LAWS[law_name]
    if not run.kind.is_pretraining:
        # The search replaces this size and token count.
        run = Scenario.build(
            params=1e9, tokens=1e9, **{field: getattr(run, field) for field in _HARDWARE_AND_PRICE}
        )
    base = portable(run)
    cleared = dict.fromkeys(("active_params", "active_share", "awaits"))
    # A measured speed carries over to other models only if it was measured on a model of known size.
    if base.speed_is_measured and not (base.tokens_per_second and base.setup.model_name):
        cleared[str(base.stated_speed)] = None

    def model_for(log_flops: float) -> BestModel:
        """Return the best model for this much compute."""
        compute = float(np.exp(log_flops))
        params = float(law.best_params(compute))
        tokens = compute / (flops.FLOPS_PER_WEIGHT * params)
        return BestModel(
            law, compute, params, tokens, estimate(base.edit(params=params, tokens=tokens, **cleared))
        )

    def overspend(log_flops: float) -> float:
        """Return the log of that model's cost over the budget."""
        return float(np.log(model_for(log_flops).result.likely.cost_usd / budget_usd))

    low, high = np.log(_SEARCHED_FLOPS)
    if overspend(low) > 0 or overspend(high) < 0:
        raise InputError("No realistic model has this cost on this hardware. Change the budget or the price.")
    return model_for(brentq(overspend, low, high, xtol=1e-7))
