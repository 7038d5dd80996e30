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
    """The three sets of published measurements. Each has its own fitted constants and range."""

    PRETRAINING = "pretraining"
    FINE_TUNING = "fine-tuning"
    RL = "RL"


class Reach(NamedTuple):
    """The GPU generations and active parameter counts that a set of measurements covers."""

    generations: list[str]
    fewest_active: float
    most_active: float


class Factors(NamedTuple):
    """The 10th and 90th percentiles of actual time divided by predicted time."""

    low: float
    high: float


@dataclass(frozen=True)
class Fitted:
    """All fitted constants, as stored in fitted.json."""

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
    ranges: dict[str, Factors] = field(default_factory=dict)  # for fine-tuning and RL

    def range_for(self, evidence: Evidence) -> Factors:
        """Return the factors of the 80% range for one set of measurements."""
        return self.ranges.get(evidence, Factors(self.low_factor, self.high_factor))

    def to_json(self) -> str:
        """Return the contents of fitted.json."""
        return json.dumps(_plain(vars(self)), indent=2)


def _plain(value: Any) -> Any:
    """Return JSON-ready values with five digits, so that a refit on another machine writes the same file."""
    if isinstance(value, float):
        return float(f"{value:.5g}")
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    return value


@cache
def fitted() -> Fitted:
    """Return the shipped constants."""
    fields = json.loads(FITTED_FILE.read_text(encoding="utf-8"))
    groups = {"scaling": ScalingConstants, "bandwidth": BandwidthConstants}
    groups |= {"trainer": TrainerConstants, "rollout": RolloutConstants, "peak": PeakConstants}
    fields |= {name: kind(**fields[name]) for name, kind in groups.items()}
    for name, kind in (("reach", Reach), ("ranges", Factors)):
        fields[name] = {evidence: kind(**values) for evidence, values in fields[name].items()}
    return Fitted(**fields)
