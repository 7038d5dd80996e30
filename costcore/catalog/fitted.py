"""The few constants fitted to published runs and benchmarks by `python -m flopsheet.calibration`."""

import json
from dataclasses import asdict, dataclass
from functools import cache

from costcore.catalog import DATA
from costcore.formulas.scaling import ScalingConstants

FITTED_FILE = DATA / "fitted.json"


@dataclass(frozen=True)
class Fitted:
    scaling: ScalingConstants
    fp8_gain: float
    sparse_speed: float
    pooled_mfu: float
    family_mfu: dict[str, float]
    low_factor: float
    high_factor: float

    def dense_mfu(self, family: str) -> float:
        return self.family_mfu.get(family, self.pooled_mfu)

    def to_json(self) -> str:
        """Five digits, so that a refit on another machine writes the same file."""
        fields = json.dumps({**asdict(self), "scaling": self.scaling._asdict()})
        return json.dumps(json.loads(fields, parse_float=lambda text: float(f"{float(text):.5g}")), indent=2)


@cache
def fitted() -> Fitted:
    fields = json.loads(FITTED_FILE.read_text(encoding="utf-8"))
    return Fitted(**{**fields, "scaling": ScalingConstants(**fields["scaling"])})
