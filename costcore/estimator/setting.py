"""The inputs of the speed calculation."""

from dataclasses import dataclass

import numpy as np

from costcore.base.calculation import Calculation
from costcore.catalog.accelerators import Accelerator
from costcore.catalog.fitted import Fitted
from costcore.estimator.footprint import Footprint
from costcore.estimator.load import Given, Load
from costcore.estimator.pace import Pace
from costcore.estimator.scenario import Scenario
from costcore.estimator.steps import Key
from costcore.formulas import Numbers


@dataclass(frozen=True)
class Setting:
    """Everything that a run's speed depends on."""

    given: Given
    load: Load
    card: Accelerator
    fit: Fitted
    precision: str
    gpus: Numbers
    work: Calculation
    held: Footprint | None
    pace: Pace | None

    @property
    def run(self) -> Scenario:
        """The scenario."""
        return self.given.run

    @property
    def peak(self) -> float:
        """One GPU's dense 16-bit peak, in FLOP/s."""
        return self.card.peak_flops_per_s(self.precision)

    @property
    def item(self) -> str:
        """What the run counts: "token" or "sample"."""
        return "sample" if self.run.samples else "token"

    @property
    def pinned_gpus(self) -> Numbers:
        """The GPU count that the speed applies to."""
        if self.run.speedups:
            return 1.0
        if self.run.stated_speed is None:
            return self.gpus if self.pace else float(self.card.node_size)
        pinned: Numbers = self.given["measured_on"] if self.run.measured_on else self.gpus
        return pinned

    @property
    def pin(self) -> int:
        """`pinned_gpus` as one number for messages. In a grid it is the largest."""
        return int(np.max(self.pinned_gpus))

    @property
    def time_key(self) -> Key:
        """The step under which the textbook time is recorded."""
        return Key.ONE_GPU_TIME if self.run.speedups else Key.TEXTBOOK_TIME
