"""The dense model with the lowest pretraining loss for a budget and a deadline, and the GPUs to train it on."""

import math
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from operator import attrgetter
from typing import Annotated, NamedTuple

import numpy as np

from costcore.base import display
from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Choice, Quantity, Text
from costcore.catalog import prices, rows
from costcore.catalog.accelerators import accelerators
from costcore.estimator import Estimate, GridEstimate, estimate, estimate_grid
from costcore.estimator.degrees import cluster_sizes
from costcore.estimator.fields import MAX_TOKENS
from costcore.estimator.quantities import PRICE
from costcore.estimator.records import PastRun
from costcore.estimator.resolved import resolve
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array, flops, growth
from costcore.planning import odds
from costcore.planning.recommendation import Counts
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
# The sizes to choose from: 48 for each factor of ten, to three digits.
_SIZES = np.array([display.rounded(10 ** (step / 48)) for step in range(5 * 48, 13 * 48)])
# The search starts from the compute that the budget buys at this MFU, and tries sizes in this range around it.
_FIRST_GUESS_MFU, _SIZE_WINDOW = 0.3, (1 / 100, 12)
_SAMPLE_STRIDE = 8
_BYTES_PER_PARAM = 24  # with the optimizer's state and some activations
# How many GPU types get a rough search, and how many of those a full one.
_TYPES_TRIED, _TYPES_REFINED = 6, 2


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

    def limits(self, search: Search, has_deadline: bool = True) -> "Limits":
        """Return the limits of the main run. Ablations on the same cluster take their share of the time too."""
        deadline_hours = search.deadline * (1 - self.ablation_share) if has_deadline else None
        return Limits(self.training_usd, deadline_hours, search.confidence, search.max_gpus)


class Limits(NamedTuple):
    """What the main run must stay within, each with the same confidence."""

    budget_usd: float
    deadline_hours: float | None
    confidence: float
    max_gpus: int

    def headroom(self, grid: GridEstimate) -> Array:
        """Return the factor by which each run could grow before it reaches a limit."""
        factor: Array = self.budget_usd / odds.cost_within(grid, self.confidence)
        if self.deadline_hours:
            factor = np.minimum(factor, self.deadline_hours / odds.done_by(grid, self.confidence))
        return factor


@dataclass(frozen=True, eq=False)
class Frontier:
    """For each model size, the most tokens that one GPU type trains within the limits, and on how many GPUs."""

    run: Scenario
    params: Array
    tokens: Array
    gpus: Array

    def loss(self, law: growth.LossLaw) -> Array:
        """Return each size's predicted loss."""
        return np.asarray(law.loss(self.params, self.tokens))

    def estimate_at(self, index: int, limits: Limits) -> Estimate:
        """Return the estimate of one size, with its tokens rounded down until it meets the limits."""
        run = self.run.edit(params=self.params[index], gpus=self.gpus[index])
        tokens = float(self.tokens[index])
        while True:
            step = 10.0 ** (math.floor(math.log10(tokens)) - 2)
            result = estimate(run.edit(tokens=max(math.floor(tokens / step) * step, 1)))
            headroom = float(limits.headroom(GridEstimate.of(result.bill)))
            if headroom >= 1 or tokens <= 1:
                return result
            tokens *= 0.998 * headroom  # a little more than is needed, since hours are not quite proportional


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


class _Guess(NamedTuple):
    """Where the search on one GPU type starts."""

    run: Scenario
    flops: float
    params: float
    counts: Array
    loss: float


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


def best_frontier(runs: list[Scenario], law: growth.LossLaw, limits: Limits) -> Frontier:
    """Return the frontier that reaches the lowest loss. Each run stands for one GPU type at its price."""
    guesses = [_first_guess(run, law, limits) for run in runs]
    guesses = sorted(guesses, key=attrgetter("loss"))[:_TYPES_TRIED]
    if len(guesses) > _TYPES_REFINED:
        guesses.sort(key=lambda guess: _rough_loss(guess, law, limits))
    frontiers = [_frontier(guess, limits) for guess in guesses[:_TYPES_REFINED]]
    return min(frontiers, key=lambda frontier: frontier.loss(law).min(initial=np.inf))


def _first_guess(run: Scenario, law: growth.LossLaw, limits: Limits) -> _Guess:
    """Return what the limits allow on the run's GPU type at an ordinary MFU, without the step model."""
    resolved, card = resolve(run), run.card
    counts = cluster_sizes(card.node_size)
    counts = counts[counts <= min(limits.max_gpus, card.largest_cluster)]
    gpu_hours, needed = limits.budget_usd / float(resolved.required_price()), 1.0
    if limits.deadline_hours:
        gpu_hours = min(gpu_hours, limits.deadline_hours * counts[-1])
        needed = gpu_hours / limits.deadline_hours
    compute = gpu_hours / float(flops.gpu_hours(1.0, resolved.peak_flops_per_s, _FIRST_GUESS_MFU))
    largest = counts[-1] * card.memory_bytes / _BYTES_PER_PARAM
    params = float(np.clip(min(law.best_params(compute), largest), _SIZES[0], _SIZES[-1]))
    # The counts near the one that spends the budget by the deadline, and powers of two for other sizes.
    nearest = int(np.searchsorted(counts, needed))
    for_memory = params * _BYTES_PER_PARAM / card.memory_bytes
    is_tried = (
        (np.log2(counts) % 1 == 0) & (counts >= needed / 32) & (counts <= 8 * max(needed, 2 * for_memory, 1))
    )
    is_tried[max(nearest - 1, 0) : nearest + 3] = True
    loss = float(law.loss(params, compute / (flops.FLOPS_PER_WEIGHT * params)))
    return _Guess(run, compute, params, counts[is_tried], loss)


def _most_tokens(run: Scenario, limits: Limits, params: Array, tokens: Array, gpus: Array) -> Array:
    """Return the tokens scaled to the nearer limit, or 0 where the run cannot be launched. The arrays broadcast.

    Hours are nearly proportional to tokens, so this is close if the first guess was.
    """
    tokens = np.clip(tokens, 1, MAX_TOKENS)
    grid = estimate_grid(run, params=params, tokens=tokens, gpus=gpus)
    counts = Counts(np.broadcast_to(gpus, grid.shape), grid)
    return np.where(
        counts.launchable & ~counts.is_tight, np.minimum(tokens * limits.headroom(grid), MAX_TOKENS), 0.0
    )


def _tokens_by_count(guess: _Guess, limits: Limits, params: Array) -> Array:
    """Return the most tokens for each size (a row) on each of the guess's counts (a column)."""
    tokens = guess.flops / (flops.FLOPS_PER_WEIGHT * params[:, None])
    return _most_tokens(guess.run, limits, params[:, None], tokens, guess.counts)


def _rough_loss(guess: _Guess, law: growth.LossLaw, limits: Limits) -> float:
    """Return the lowest loss among a few sizes."""
    params = guess.params * np.array([0.3, 0.6, 1])
    tokens = _tokens_by_count(guess, limits, params).max(axis=1)
    return float(np.min(law.loss(params, np.maximum(tokens, 1e-9))))


def _frontier(guess: _Guess, limits: Limits) -> Frontier:
    """Return the frontier around the guess, without the sizes that no cluster can train."""
    low, high = np.multiply(_SIZE_WINDOW, guess.params)
    params = _SIZES[(low <= _SIZES) & (high >= _SIZES)]
    # A sample of the sizes is tried on all counts. Each size then tries the counts of its two sampled neighbors.
    sampled = params[::_SAMPLE_STRIDE]
    by_count = _tokens_by_count(guess, limits, sampled)
    neighbors = np.minimum(np.arange(len(params))[:, None] // _SAMPLE_STRIDE + [0, 1], len(sampled) - 1)
    counts = guess.counts[by_count.argmax(axis=1)][neighbors]
    guessed_tokens = (by_count.max(axis=1) * sampled)[neighbors] / params[:, None]
    by_neighbor = _most_tokens(guess.run, limits, params[:, None], guessed_tokens, counts)
    tokens, gpus = by_neighbor.max(axis=1), counts[np.arange(len(params)), by_neighbor.argmax(axis=1)]
    # The law says nothing about fewer tokens than parameters.
    is_trained = tokens >= params
    return Frontier(guess.run, params[is_trained], tokens[is_trained], gpus[is_trained])
