"""Published whole runs and tuned benchmarks, as the estimator's inputs."""

from dataclasses import dataclass, replace
from functools import cache

from costcore.catalog import optional, rows
from costcore.catalog.accelerators import Accelerator, accelerator
from costcore.estimator.scenario import DEFAULT_SEQ_LEN, Scenario
from costcore.formulas import flops

BASELINE_MFU = 0.40

# Hardware in the evidence but not in the catalog: its dense peak, and the card whose links and ridge are assumed.
_UNLISTED = {"tpu-v3": (123.0, "tpu-v4"), "gb300": (2500.0, "gb200"), "h100-96gb-500w": (989.0, "h100-sxm")}
# A run with no GPU count is given the whole nodes that finish its baseline hours in this time.
_ASSUMED_WALL_HOURS = 30 * 24
_MOST_GPUS_REPORTED = 16_384


def card_of(gpu: str) -> Accelerator:
    if gpu not in _UNLISTED:
        return accelerator(gpu)
    peak_tflops, sibling = _UNLISTED[gpu]
    card = accelerator(sibling)
    return replace(card, name=gpu, peak_tflops=peak_tflops, memory_gb_per_s=1e3 * peak_tflops / card.ridge)


@dataclass(frozen=True)
class PublishedRun:
    name: str
    org: str
    year: int
    card: Accelerator
    scenario: Scenario
    idle_share: float
    gpu_hours: float
    baseline_gpu_hours: float
    step_time_only: bool
    quality: str
    source: str

    @property
    def baseline_error(self) -> float:
        return self.baseline_gpu_hours / self.gpu_hours - 1


@dataclass(frozen=True)
class Benchmark:
    org: str
    model: str
    gpu: str
    precision: str
    params_total: float
    params_active: float
    seq_len: float
    gpus: float
    batch_tokens: float
    tokens_per_second: float
    series: tuple[str, ...]


@cache
def published_runs() -> tuple[PublishedRun, ...]:
    return tuple(_published_run(row) for row in rows("published_runs"))


def _baseline_gpu_hours(card: Accelerator, active: float, tokens: float) -> float:
    return float(flops.gpu_hours(flops.training_flops(active, tokens), card.peak_tflops * 1e12, BASELINE_MFU))


def assumed_gpus(card: Accelerator, active: float, tokens: float) -> int:
    gpus = min(_baseline_gpu_hours(card, active, tokens) / _ASSUMED_WALL_HOURS, _MOST_GPUS_REPORTED)
    return max(round(gpus / card.node_size), 1) * card.node_size


def _published_run(row: dict[str, str]) -> PublishedRun:
    card = card_of(row["gpu"])
    active, tokens = float(row["params_active"]), float(row["tokens"])
    step_time_only = row["step_time_only"] == "true"
    scenario = Scenario.build(
        params=float(row["params_total"]),
        active_params=active,
        tokens=tokens,
        seq_len=optional(row["seq_len"]) or DEFAULT_SEQ_LEN,
        gpu=card.id,
        gpus=optional(row["gpus"]) or assumed_gpus(card, active, tokens),
        precision="fp8" if row["precision"] == "fp8" else None,
        # Hours that hold no downtime are compared with a prediction that holds none.
        **({"restarts_overhead": 0, "downtime_overhead": 0} if step_time_only else {}),
    )
    return PublishedRun(
        name=row["name"],
        org=row["org"],
        year=int(row["year"]),
        card=card,
        scenario=scenario,
        idle_share=1 - active / float(row["params_total"]),
        gpu_hours=float(row["gpu_hours"]),
        baseline_gpu_hours=_baseline_gpu_hours(card, active, tokens),
        step_time_only=step_time_only,
        quality=row["quality"],
        source=row["source"],
    )


@cache
def benchmarks() -> tuple[Benchmark, ...]:
    numbers = ("params_total", "params_active", "seq_len", "gpus", "batch_tokens", "tokens_per_second")
    return tuple(
        Benchmark(
            org=row["org"],
            model=row["model"],
            gpu=row["gpu"],
            precision=row["precision"],
            series=tuple(row["series"].split()),
            **{name: float(row[name]) for name in numbers},
        )
        for row in rows("throughput")
    )
