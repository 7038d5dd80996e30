"""For each model size, the most tokens that a budget and a deadline allow, and on how many GPUs."""

import math
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from costcore.base import display
from costcore.estimator import Estimate, GridEstimate, estimate, estimate_grid
from costcore.estimator.degrees import cluster_sizes
from costcore.estimator.fields import MAX_TOKENS
from costcore.estimator.resolved import resolve
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array, flops, growth
from costcore.planning import odds
from costcore.planning.recommendation import Counts

# The sizes to choose from: 48 for each factor of ten, to three digits.
_SIZES = np.array([display.rounded(10 ** (step / 48)) for step in range(5 * 48, 13 * 48)])
# The search starts from the compute that the budget buys at this MFU, and tries sizes in this range around it.
_FIRST_GUESS_MFU, _SIZE_WINDOW = 0.3, (1 / 100, 12)
_SAMPLE_STRIDE = 8
_BYTES_PER_PARAM = 24  # with the optimizer's state and some activations
# How many GPU types get a rough search, and how many of those a full one.
_TYPES_TRIED, _TYPES_REFINED = 6, 2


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


class _Guess(NamedTuple):
    """Where the search on one GPU type starts."""

    run: Scenario
    flops: float
    params: float
    counts: Array
    loss: float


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
