"""All that a speed depends on, and the GPU count at which it holds."""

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
        return self.given.run

    @property
    def peak(self) -> float:
        return self.card.peak_flops_per_s(self.precision)

    @property
    def item(self) -> str:
        return "sample" if self.run.samples else "token"

    @property
    def pinned_gpus(self) -> Numbers:
        if self.run.speedups:
            return 1.0
        if self.run.stated_speed is None:
            return self.gpus if self.pace else float(self.card.node_size)
        pinned: Numbers = self.given["measured_on"] if self.run.measured_on else self.gpus
        return pinned

    @property
    def pin(self) -> int:
        """The pinned count, for an origin's words. In a grid that varies it, the largest."""
        return int(np.max(self.pinned_gpus))

    @property
    def time_key(self) -> Key:
        return Key.ONE_GPU_TIME if self.run.speedups else Key.TEXTBOOK_TIME
