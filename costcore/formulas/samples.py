"""The work of one image or audio clip, at any input size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from costcore.formulas import Numbers


class Stage(NamedTuple):
    """The part of a forward pass that runs on one grid of positions, counted at a reference input size."""

    stride: float  # the pixels or seconds between positions; 0 for work that does not depend on the size
    flops: float
    attention_flops: float  # of every position with every other
    activations: float  # the outputs of its convolutions and matrix products


class ForwardPass(NamedTuple):
    """One sample's forward pass. A multiply-add is two FLOPs."""

    flops: Numbers  # without attention
    attention_flops: Numbers
    activations: Numbers

    @property
    def total_flops(self) -> Numbers:
        """The FLOPs with attention."""
        return self.flops + self.attention_flops


def forward_pass(stages: Sequence[Stage], growths: Sequence[Numbers]) -> ForwardPass:
    """Return the sum of the stages when each has `growth` times its positions. Attention grows with the square."""
    pairs = list(zip(stages, growths, strict=True))
    return ForwardPass(
        flops=sum(stage.flops * growth for stage, growth in pairs),
        attention_flops=sum(stage.attention_flops * growth**2 for stage, growth in pairs),
        activations=sum(stage.activations * growth for stage, growth in pairs),
    )


def positions_along(size: Numbers, stride: float, rounds_up: bool) -> Numbers:
    """Return the positions along one side of an input. Padded convolutions round up, and patches round down."""
    if not stride:
        return 1.0
    exact = np.round(size / stride, 6)
    positions: Numbers = np.ceil(exact) if rounds_up else np.maximum(np.floor(exact), 1.0)
    return positions
