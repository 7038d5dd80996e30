"""The few constants fitted to published runs and benchmarks by `python -m flopsheet.calibration`."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from costcore.catalog import DATA
from costcore.formulas.memory import PeakConstants
from costcore.formulas.rollout import RolloutConstants
from costcore.formulas.scaling import ScalingConstants
from costcore.formulas.speed import BandwidthConstants
from costcore.formulas.trainer import TrainerConstants

FITTED_FILE = DATA / "fitted.json"


class Evidence(StrEnum):
    """The bodies of measurements. Each has its own constants and range."""

    PRETRAINING = "pretraining"
    FINE_TUNING = "fine-tuning"
    RL = "RL"


class Reach(NamedTuple):
    """What one body of measurements covers."""

    generations: list[str]
    fewest_active: float
    most_active: float


class Factors(NamedTuple):
    """The 10th and 90th percentile of real over predicted time."""

    low: float
    high: float


@dataclass(frozen=True)
class Fitted:
    scaling: ScalingConstants
    fp8_gain: float
    sparse_speed: float
    pooled_mfu: float
    family_mfu: dict[str, float]  # what the other constants give for a model of the typical size
    low_factor: float
    high_factor: float
    bandwidth: BandwidthConstants = field(default_factory=BandwidthConstants)
    reach: dict[str, Reach] = field(default_factory=dict)
    trainer: TrainerConstants = field(default_factory=TrainerConstants)
    rollout: RolloutConstants = field(default_factory=RolloutConstants)
    peak: PeakConstants = field(default_factory=PeakConstants)
    ranges: dict[str, Factors] = field(default_factory=dict)  # beside pretraining's

    def range_for(self, evidence: Evidence) -> Factors:
        return self.ranges.get(evidence, Factors(self.low_factor, self.high_factor))

    def dense_mfu(self, family: str) -> float:
        return self.family_mfu.get(family, self.pooled_mfu)

    def to_json(self) -> str:
        return json.dumps(_plain(vars(self)), indent=2)


def _plain(value: Any) -> Any:
    """With five digits, so that a refit on another machine writes the same file."""
    if isinstance(value, float):
        return float(f"{value:.5g}")
    parts = value._asdict() if hasattr(value, "_asdict") else value
    return {name: _plain(part) for name, part in parts.items()} if isinstance(parts, dict) else parts


@cache
def fitted() -> Fitted:
    fields = json.loads(FITTED_FILE.read_text(encoding="utf-8"))
    groups = {"scaling": ScalingConstants, "bandwidth": BandwidthConstants}
    groups |= {"trainer": TrainerConstants, "rollout": RolloutConstants, "peak": PeakConstants}
    fields |= {name: kind(**fields[name]) for name, kind in groups.items()}
    for name, each in (("reach", Reach), ("ranges", Factors)):
        fields[name] = {evidence: each(**values) for evidence, values in fields[name].items()}
    return Fitted(**fields)
