"""The model with the lowest pretraining loss that a budget buys."""

from dataclasses import dataclass

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import InputError
from costcore.estimator import Estimate, estimate
from costcore.estimator.moving import portable
from costcore.estimator.scenario import Scenario
from costcore.estimator.steps import Key
from costcore.formulas import Array, flops, growth

# The sizes that both laws were fitted on.
FITTED_PARAMS = (70e6, 16e9)
_SEARCHED_LOG_FLOPS = (np.log(1e8), np.log(1e29))
# All that a run of another kind says about pretraining.
_HARDWARE_AND_PRICE = (
    *("gpu", "peak_tflops", "memory_gb", "gpus", "precision"),
    *("price", "spot", "on_demand_quote", "spot_quote", "interrupt_every"),
)
_STEPS_OF_THE_BILL = (
    *(
        Key.SPEED,
        Key.CARRIED_SPEED,
        Key.MFU,
        Key.PRICE,
        Key.TEXTBOOK_TIME,
        Key.TEXTBOOK_WALL,
        Key.TEXTBOOK_COST,
    ),
    *(Key.LIKELY_TIME, Key.LIKELY_WALL, Key.LIKELY_COST),
)


@dataclass(frozen=True)
class BestModel:
    law_name: str
    budget_usd: float
    flops: float
    params: float
    tokens: float
    priced: Estimate

    @property
    def law(self) -> growth.LossLaw:
        return growth.LOSS_LAWS[self.law_name]

    @property
    def loss(self) -> float:
        return float(self.law.loss(self.params, self.tokens))

    @property
    def tokens_per_parameter(self) -> float:
        return self.tokens / self.params

    def same_compute(self) -> tuple[Array, Array, Array]:
        """Sizes around the best one, the tokens that the same FLOPs give each, and their losses."""
        params = self.params * np.geomspace(1 / 30, 30, 61)
        tokens = self.tokens * self.params / params
        return params, tokens, np.asarray(self.law.loss(params, tokens))

    @property
    def sentence(self) -> str:
        return (
            f"{display.usd(self.budget_usd)} on {self.priced.hardware} is best spent on about "
            f"{display.count(self.params)} parameters and {display.count(self.tokens)} tokens."
        )

    @property
    def caveat(self) -> str:
        low, high = FITTED_PARAMS
        outside = (
            "" if low <= self.params <= high else " This size lies outside the models that it was fitted on."
        )
        return (
            "The law predicts pretraining loss on its authors' data, not quality on your task, and it ignores "
            f"serving cost, which favours a smaller model trained for longer.{outside}"
        )

    @property
    def working(self) -> list[Step]:
        n, law = display.precise, self.law
        size, tokens = n(self.params), n(self.tokens)
        return [
            Step(
                "Compute, C",
                f"{n(self.flops)} FLOPs",
                source="solved so that the likely bill below equals the budget",
            ),
            Step(
                "Best size, N",
                f"{size} parameters",
                "G × (C / 6)^(β / (α + β))",
                f"{n(law.g)} × ({n(self.flops)} / 6)^{n(law.size_exponent)}",
                f"{self.law_name}; G = (αA / βB)^(1 / (α + β))",
            ),
            Step("Tokens, D", f"{tokens} tokens", "C / 6N", f"{n(self.flops)} / (6 × {size})"),
            Step(
                "Loss",
                f"{n(self.loss)} nats per token",
                "E + A / N^α + B / D^β",
                f"{law.e} + {law.a} / ({size})^{law.alpha} + {law.b} / ({tokens})^{law.beta}",
            ),
            *self.priced.steps(*_STEPS_OF_THE_BILL),
        ]


def best_model(run: Scenario, budget_usd: float, law_name: str) -> BestModel:
    """On the run's hardware and price, and at its MFU if it is pretraining, for a dense model."""
    from scipy.optimize import brentq

    law = growth.LOSS_LAWS[law_name]
    if not run.kind.is_pretraining:
        # The search replaces the size and the tokens.
        run = Scenario.build(
            params=1e9, tokens=1e9, **{field: getattr(run, field) for field in _HARDWARE_AND_PRICE}
        )
    base, dense = portable(run), dict.fromkeys(("active_params", "active_share", "awaits"))
    # A speed says nothing of another language model unless it was measured on one of a known size.
    if base.speed_is_measured and not (base.tokens_per_second and base.setup.model_name):
        dense[str(base.stated_speed)] = None

    def spend(log_flops: float) -> BestModel:
        compute = float(np.exp(log_flops))
        params = float(law.best_params(compute))
        tokens = compute / (flops.FLOPS_PER_WEIGHT * params)
        candidate = base.edit(params=params, tokens=tokens, **dense)
        return BestModel(law_name, budget_usd, compute, params, tokens, estimate(candidate))

    def overspend(log_flops: float) -> float:
        return float(np.log(spend(log_flops).priced.likely.cost_usd / budget_usd))

    least, most = _SEARCHED_LOG_FLOPS
    if overspend(least) > 0 or overspend(most) < 0:
        raise InputError(
            "No sensible model costs this budget on this hardware. Change the budget or the price."
        )
    return spend(brentq(overspend, least, most, xtol=1e-7))
