"""Rescales a measured speed to another GPU or model."""

import math
from dataclasses import replace

import numpy as np

from costcore.base.origin import assumed
from costcore.catalog.accelerators import Accelerator
from costcore.estimator.footprint import Footprint
from costcore.estimator.load import flops_per_item
from costcore.estimator.pace import pace_of
from costcore.estimator.records import Setup
from costcore.estimator.setting import Setting
from costcore.estimator.shape import Shape, shape_of
from costcore.estimator.steps import Key, n
from costcore.formulas import Numbers

# Assumption: the doubt in an MFU for each e-fold of model size. At about 10× it is that of an unmeasured run.
SIZE_DOUBT = 0.2


def carried_rate(at: Setting, rate: Numbers, then: Setup) -> tuple[Numbers, Numbers]:
    """Return the measured rate rescaled to this run's GPU and model, and the log uncertainty that this adds."""
    load, shape_then = at.load, shape_of(then.model, then.params, then.active_params)
    gains: dict[str, Numbers] = {"this peak / that peak": at.peak / then.card.peak_flops_per_s(at.precision)}
    why = "the same MFU as when it was measured"
    doubt: Numbers = 0.0 if then.gpu == at.run.gpu_key else np.inf
    if shape_then and load.shape and load.flops_per_item is not None and not at.run.flops_per_sample:
        per_item = flops_per_item(at.run, shape_then, load.data.span, load.teacher)
        lighter = gains[f"that model's FLOPs per {at.item} / this one's"] = per_item / load.flops_per_item
        e_folds = np.maximum(np.abs(np.log(lighter)), np.abs(np.log(shape_then.total / load.shape.total)))
        doubt = doubt + SIZE_DOUBT * e_folds
        if at.pace and at.held:
            gains = {
                "modeled time of the measured run / of this run": _paced_gain(
                    at, at.held, then.card, shape_then, per_item
                )
            }
            why = "the speed model has the same error on both runs"
    carried: Numbers = math.prod(gains.values(), start=rate)
    if at.run.speed_is_carried:
        at.work.note(
            lambda: Key.CARRIED_SPEED.step(
                f"{n(carried)} {at.item}s per second per GPU",
                " × ".join(["measured speed", *gains]),
                " × ".join(map(n, (rate, *gains.values()))),
                assumed(why),
            )
        )
    return carried, doubt


def _paced_gain(at: Setting, here: Footprint, card: Accelerator, shape: Shape, per_item: Numbers) -> Numbers:
    # The memory of one's own GPU is not recorded with a measurement.
    card_bytes = card.memory_bytes or at.card.memory_bytes
    there = replace(here, load=replace(at.load, flops_per_item=per_item), shape=shape, card_bytes=card_bytes)
    then, now = (
        pace_of(held, on, at.fit, at.precision, held.recomputes(at.pinned_gpus)).seconds(at.pinned_gpus)
        for held, on in ((there, card), (here, at.card))
    )
    return then / now
