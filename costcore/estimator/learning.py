"""Corrects an assumed speed from a team's own finished runs."""

from collections.abc import Sequence

import numpy as np

from costcore.estimator.records import PastRun
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array, Numbers, similarity


def bearing_on(run: Scenario) -> list[PastRun]:
    """Return the past runs of the same kind: pretraining, fine-tuning or RL. Each kind has its own constants."""
    return [each for each in run.past_runs or () if each.kind.evidence is run.kind.evidence]


def weights_of(past: Sequence[PastRun], run: Scenario, params: Numbers, tokens: Numbers) -> Array:
    """Return each past run's weight, by how similar it is to this run."""
    unlike_in = [
        (each.gpu != run.gpu) + ((each.kind, each.method) != (run.kind, run.method)) for each in past
    ]
    return similarity.weights(
        np.expand_dims(params, -1) / np.array([each.params for each in past]),
        np.expand_dims(tokens, -1) / np.array([each.tokens for each in past]),
        np.array(unlike_in),
    )


def past_run_shares(resolved: ResolvedRun) -> tuple[list[PastRun], Array, Array] | None:
    """Return the past runs that apply, their weights, and the share of each one's error that carries over."""
    run, shape, tokens = resolved.run, resolved.shape, resolved.items
    past = bearing_on(run)
    if run.learn == "off" or run.in_samples or shape is None or tokens is None or not past:
        return None
    weights = weights_of(past, run, shape.total, tokens)
    return past, weights, similarity.shares(np.log([each.miss for each in past]), weights)


def correction_of(resolved: ResolvedRun) -> tuple[Numbers, Numbers]:
    """Return the factor by which past runs correct the modeled time, and their total share."""
    found = past_run_shares(resolved)
    if found is None:
        return 1.0, 0.0
    past, _, shares = found
    return np.exp(shares @ np.log([each.miss for each in past])), shares.sum(-1)
