"""The constants fitted to published runs and benchmarks by `python -m flopsheet.calibration`."""

import json
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from costcore.catalog import DATA
from costcore.formulas.memory import MemoryConstants
from costcore.formulas.rollout import RolloutConstants
from costcore.formulas.step_time import StepConstants

FITTED_FILE = DATA / "fitted.json"


class Evidence(StrEnum):
    """The sets of published runs. Each has its own range."""

    PRETRAINING = "pretraining"
    FINE_TUNING = "fine-tuning"
    RL = "RL"
    IMAGES = "image"


class Calibration(NamedTuple):
    """The constants of the step model for typical runs of one kind."""

    step: StepConstants
    memory: MemoryConstants


class Coverage(NamedTuple):
    """The 80% range of actual over predicted time in one set of runs, and the GPUs and model sizes that it covers."""

    low: float
    high: float
    generations: list[str]
    fewest_active: float
    most_active: float


class Fitted(NamedTuple):
    """All fitted constants, as stored in fitted.json."""

    tuned: StepConstants
    pretraining: Calibration
    fine_tuning: Calibration
    rollout: RolloutConstants
    images: StepConstants
    coverage: dict[str, Coverage]

    def for_run(self, evidence: Evidence) -> Calibration:
        """Return the constants for a kind of run. RL frameworks train with pretraining's engines."""
        if evidence is Evidence.IMAGES:
            return Calibration(self.images, self.fine_tuning.memory)
        if evidence is Evidence.RL:
            return Calibration(self.pretraining.step, self.fine_tuning.memory)
        return self.pretraining if evidence is Evidence.PRETRAINING else self.fine_tuning

    def to_json(self) -> str:
        """Return the contents of fitted.json."""
        return json.dumps(_plain(self), indent=2)


def _plain(value: Any) -> Any:
    """Return JSON-ready values with four digits, so that a refit on another machine writes the same file."""
    if isinstance(value, float):
        return float(f"{value:.4g}")
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    return value


@cache
def fitted() -> Fitted:
    """Return the shipped constants."""
    stored = json.loads(FITTED_FILE.read_text(encoding="utf-8"))
    pretraining, fine_tuning = (
        Calibration(StepConstants(**stored[kind]["step"]), MemoryConstants(**stored[kind]["memory"]))
        for kind in ("pretraining", "fine_tuning")
    )
    return Fitted(
        StepConstants(**stored["tuned"]),
        pretraining,
        fine_tuning,
        RolloutConstants(**stored["rollout"]),
        StepConstants(**stored["images"]),
        {evidence: Coverage(**values) for evidence, values in stored["coverage"].items()},
    )
