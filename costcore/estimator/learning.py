"""Corrects an assumed speed from a team's own finished runs."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.origin import Origin, Source
from costcore.estimator.records import PastRun
from costcore.estimator.scenario import Scenario
from costcore.estimator.setting import Setting
from costcore.estimator.steps import Key, n
from costcore.formulas import Array, Numbers, similarity

# The range, in logs, shrinks by this share when the team's runs carry all the weight.
NARROWS_BY = 0.25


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


def learned(at: Setting) -> tuple[Numbers, Numbers] | None:
    """Return the correction factor on the run's time and the past runs' total share, or None if none apply."""
    run, shape, tokens = at.run, at.load.shape, at.load.items
    if run.learn == "off" or run.samples or shape is None or tokens is None or not (past := bearing_on(run)):
        return None
    weights, misses = weights_of(past, run, shape.total, tokens), np.log([each.miss for each in past])
    shares = similarity.shares(misses, weights)
    factor = np.exp(shares @ misses)

    if at.work.kept:
        moves = np.exp(shares * misses)
        order = np.argsort(-np.abs(shares * misses), kind="stable")
        for place in order:
            at.work.note(partial(_step_of, past[place], weights[place], shares[place]))
        origin = Origin(Source.MEASURED, f"on {display.plural(len(past), 'finished run')} by your team")
        at.work.note(
            lambda: Key.LEARNED.step(
                f"{display.number(float(factor))}× the time",
                "the product of the corrections above",
                " × ".join(map(n, moves[order])),
                origin,
            )
        )
    return factor, shares.sum(-1)


def _step_of(past: PastRun, weight: float, share: float) -> Step:
    return Key.PAST_RUN.step(
        f"{n(past.miss**share)}×",
        "(its GPU-hours / their estimate)^share",
        f"({n(past.gpu_hours)} / {n(past.estimated_gpu_hours)})^{display.number(share)}",
        f"{past.label} ({display.count(past.params)} on {past.gpu}; similarity {display.number(weight, 2)})",
    )
