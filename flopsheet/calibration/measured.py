"""Published fine-tunes and RL steps, as the estimator's inputs."""

from dataclasses import dataclass
from functools import cache

from costcore.catalog import optional, rows
from costcore.catalog.accelerators import Accelerator
from costcore.catalog.fitted import Fitted
from costcore.estimator.job import Job, resolve
from costcore.estimator.scenario import Scenario
from flopsheet.calibration.evidence import card_of

# No speed depends on how long a run is, once it fills a batch.
_LONG_ENOUGH = 1e9


@dataclass(frozen=True)
class Measured:
    name: str
    org: str
    flag: str  # why it is no ordinary run: a record, untuned, or in doubt
    card: Accelerator
    scenario: Scenario
    seconds: float | None  # GPU-seconds for each token, while steps run
    peak_bytes: float | None
    source: str

    @property
    def setup(self) -> str:
        run = self.scenario
        return f"{run.kind.name}, {run.method}, {run.context:,} tokens, {run.gpus} × {self.card.name}"

    def job(self, fit: Fitted) -> Job:
        return resolve(self.scenario, card=self.card, fit=fit)


@cache
def fine_tunes() -> tuple[Measured, ...]:
    return tuple(map(_measured, rows("fine_tunes")))


@cache
def rl_steps() -> tuple[Measured, ...]:
    return tuple(map(_measured, rows("rl_steps")))


def _measured(row: dict[str, str]) -> Measured:
    """A column that is named for an input is that input, and a blank one is left to the estimator's default."""
    card = card_of(row["gpu"])
    stated = {field: cell for field, cell in row.items() if cell and field in Scenario.model_fields}
    scenario = Scenario.build(**{**stated, "gpu": card.id}, tokens=_LONG_ENOUGH, downtime_overhead=0)
    rate, step_s, peak_gb = (
        optional(row.get(f"measured_{what}", ""))
        for what in ("tokens_per_second", "seconds_per_step", "peak_gb")
    )
    seconds = step_s * float(row["gpus"]) / float(scenario.data.batch) if step_s else rate and 1 / rate
    peak = peak_gb and peak_gb * 1e9
    return Measured(row["name"], row["org"], row["flag"], card, scenario, seconds, peak, row["source"])
