"""The dense model with the lowest pretraining loss for a budget and a deadline, and the GPUs to train it on."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Annotated, NamedTuple

import numpy as np

from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Choice, Quantity, Text
from costcore.catalog import prices, rows
from costcore.catalog.accelerators import accelerators
from costcore.estimator import Estimate
from costcore.estimator.quantities import PRICE
from costcore.estimator.records import PastRun
from costcore.estimator.scenario import Scenario
from costcore.formulas import flops, growth
from costcore.planning import odds
from costcore.planning.frontier import Frontier, Limits, best_frontier
from costcore.planning.search import Search

# The range of model sizes that both laws were fitted on.
FITTED_PARAMS = (70e6, 16e9)
# Assumption: serving takes 2 FLOPs per parameter and token at this MFU, on the training GPU and at its price.
SERVING_MFU = 0.2
LANDMARKS = (
    "Pythia 160M",
    "Pythia 1.4B",
    "Llama 2 7B",
    "Llama 3 8B",
    "Llama 2 70B",
    "GPT-3 175B",
    "Llama 3.1 405B",
)


class ModelGoal(Inputs):
    """The money for one model, and how it will be used."""

    budget: Annotated[float, Quantity("Budget", "Dollars to spend on training.", "usd", 0.01, 1e12)] = (
        250_000.0
    )
    ablation_share: Annotated[
        float,
        Quantity(
            "Kept for ablations",
            "The share of the budget, and of the time, for smaller experiments.",
            "fraction",
            0,
            0.95,
        ),
    ] = 0.0
    serve_tokens: Annotated[
        float,
        Quantity(
            "Tokens to serve",
            "Tokens that the model will process after training. The budget does not pay for them.",
            "count",
            0,
            1e18,
        ),
    ] = 0.0
    gpu: Annotated[
        str | None, Text("GPU type", "By default, every NVIDIA GPU that has a dated price.", 60)
    ] = None
    price: Annotated[
        float | None, replace(PRICE, help="Dollars per GPU-hour. By default, the catalog's.")
    ] = None
    loss_law: Annotated[str, Choice("Scaling law", "Two fits to the same runs.", tuple(growth.LOSS_LAWS))] = (
        next(iter(growth.LOSS_LAWS))
    )

    @property
    def law(self) -> growth.LossLaw:
        """The scaling law."""
        return growth.LOSS_LAWS[self.loss_law]

    @property
    def training_usd(self) -> float:
        """The budget of the main run."""
        return self.budget * (1 - self.ablation_share)

    def limits(self, search: Search, has_deadline: bool = True) -> Limits:
        """Return the limits of the main run. Ablations on the same cluster take their share of the time too."""
        deadline_hours = search.deadline * (1 - self.ablation_share) if has_deadline else None
        return Limits(self.training_usd, deadline_hours, search.confidence, search.max_gpus)


@dataclass(frozen=True)
class BestModel:
    """The chosen model's estimate, and the frontier that it was chosen from."""

    goal: ModelGoal
    limits: Limits
    frontier: Frontier
    result: Estimate

    @property
    def params(self) -> float:
        """The model's size."""
        return self.result.run.params or 0.0

    @property
    def tokens(self) -> float:
        """The training tokens."""
        return self.result.run.tokens or 0.0

    @property
    def loss(self) -> float:
        """The predicted loss, in nats per token."""
        return float(self.goal.law.loss(self.params, self.tokens))

    @property
    def cost_range(self) -> odds.Range:
        """The main run's cost with its 80% range."""
        return odds.Range(self.result.low.cost_usd, self.result.likely.cost_usd, self.result.high.cost_usd)

    @property
    def within_budget_probability(self) -> float:
        """The chance that the main run costs no more than its budget."""
        return 1 - self.cost_range.chance_above(self.limits.budget_usd)

    @property
    def on_time_probability(self) -> float:
        """The chance that the main run meets the deadline. Without one, it is 1."""
        deadline = self.limits.deadline_hours
        return odds.chance_on_time(self.result, deadline) if deadline else 1.0

    @property
    def serving_usd(self) -> float:
        """The cost of serving the model."""
        return self.params * _serving_usd_per_param(self.result, self.goal.serve_tokens)


class Landmark(NamedTuple):
    """A published model."""

    name: str
    params: float
    tokens: float


@cache
def landmarks() -> list[Landmark]:
    """Return a few well-known dense models, from the catalog's published runs."""
    published = {row["name"]: row for row in rows("published_runs")}
    return [
        Landmark(name, float(published[name]["params_total"]), float(published[name]["tokens"]))
        for name in LANDMARKS
    ]


def best_model(goal: ModelGoal, limits: Limits, past_runs: tuple[PastRun, ...] | None = None) -> BestModel:
    """Return the best model, GPU type and count. `past_runs` correct the modeled speed."""
    frontier, result = _lowest_loss(goal.edit(serve_tokens=0), limits, past_runs, prices.edition())
    if goal.serve_tokens:
        index = _best_for_serving(frontier, goal.law, result, goal.serve_tokens)
        result = frontier.estimate_at(index, limits)
    return BestModel(goal, limits, frontier, result)


def _serving_usd_per_param(result: Estimate, served_tokens: float) -> float:
    gpu_hours = flops.gpu_hours(2.0 * served_tokens, result.resolved.peak_flops_per_s, SERVING_MFU)
    return float(gpu_hours) * result.usd_per_gpu_hour


def _best_for_serving(frontier: Frontier, law: growth.LossLaw, best: Estimate, served_tokens: float) -> int:
    """Return the index of the size that is the cheapest way to train and serve a model of its own loss.

    This is the rule of Sardana et al. (arXiv 2401.00448), for models that all spend the training budget.
    """
    serving_usd = frontier.params * _serving_usd_per_param(best, served_tokens)
    training_usd, loss = best.likely.cost_usd, frontier.loss(law)
    # Each row is a size's loss, and each column is a size that could be trained to that loss instead.
    tokens_needed = law.tokens_for(loss[:, None], frontier.params)
    cheapest_usd = (training_usd * tokens_needed / frontier.tokens + serving_usd).min(axis=1)
    excess = ((training_usd + serving_usd) / cheapest_usd).round(9)
    return int(np.lexsort((loss, excess))[0])


# The serving slider leaves the frontier as it is.
@lru_cache(maxsize=256)
def _lowest_loss(
    goal: ModelGoal, limits: Limits, past_runs: tuple[PastRun, ...] | None, _price_edition: int
) -> tuple[Frontier, Estimate]:
    """Return the frontier of the GPU type that reaches the lowest loss, and the estimate of that model."""
    runs = [
        Scenario.build(params=1e9, tokens=1e9, gpu=gpu, price=goal.price, past_runs=past_runs)
        for gpu in _gpu_types(goal)
    ]
    best = best_frontier(runs, goal.law, limits)
    if not best.params.size:
        raise InputError(
            "No model can be trained within this budget and deadline. Raise one of them.", "budget"
        )
    return best, best.estimate_at(int(best.loss(goal.law).argmin()), limits)


def _gpu_types(goal: ModelGoal) -> list[str]:
    """Return the GPU types to search: those that the search for the cheapest setup finds no fault with."""
    default = accelerators()[Scenario.model_fields["gpu"].default]
    if goal.gpu and goal.gpu.lower() == "cpu":
        raise InputError("This sizes a language model on GPUs. Choose a GPU.", "gpu")
    if goal.gpu or goal.price:
        return [goal.gpu or default.id]
    return [
        card.id
        for card in accelerators().values()
        if card.vendor == default.vendor
        and default.precisions[0] in card.precisions
        and _has_dated_price(card.id)
    ]


def _has_dated_price(gpu: str) -> bool:
    price = prices.catalog_price(gpu)
    return bool(price and price.date)
