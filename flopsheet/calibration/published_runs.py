"""Published runs, benchmarks and layouts, as inputs to the estimator."""

import math
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from costcore.catalog import optional, rows
from costcore.catalog.accelerators import Accelerator, accelerator
from costcore.catalog.architecture import Architecture
from costcore.catalog.fitted import Fitted
from costcore.catalog.models import from_config
from costcore.estimator.data import DEFAULT_SEQ_LEN
from costcore.estimator.resolved import ResolvedRun, resolve
from costcore.estimator.scenario import Scenario
from costcore.formulas import flops

BASELINE_MFU = 0.40

# GPUs that are not in the catalog: their dense peak in TFLOP/s, and the catalog GPU whose links and ridge they borrow.
_UNLISTED_GPUS = {"tpu-v3": (123.0, "tpu-v4"), "h100-96gb-500w": (989.0, "h100-sxm")}
_ASSUMED_WALL_HOURS = 30 * 24
_MAX_ASSUMED_GPUS = 16_384
# Speed does not depend on a run's length, so any number of tokens that fills a batch will do.
_PLACEHOLDER_TOKENS = 1e9
# What the Ultra-Scale Playbook's layouts have in common.
_PLAYBOOK_SOURCE = {"name": "", "org": "Hugging Face", "source": "The Ultra-Scale Playbook (Apache-2.0)"}
_PLAYBOOK = {"gpu": "h100-sxm", "seq_len": 4096, "batch_sequences": 256, "recompute": "off"}
_IMAGE_INPUTS = ("model", "resolution", "gpu", "gpus", "micro_batch", "recompute")
# timm's table has no layers, width or adapters. At its large batches they hardly matter, so these stand in.
_TIMM_SHAPE = (16, 1024, 0)


@dataclass(frozen=True)
class PublishedRun:
    """A run and what its source measured. A quantity that was not measured is 0."""

    name: str
    org: str
    source: str
    gpu: Accelerator
    scenario: Scenario
    flag: str = ""  # why its speed is not ordinary: a record, an untuned trainer or a doubtful value
    quality: str = ""  # how a pretraining run's GPU-hours were obtained
    gpu_hours: float = 0.0  # of a whole pretraining run
    seconds: float = 0.0  # GPU-seconds per token or image, while steps run
    peak_bytes: float = 0.0  # per GPU
    series: str = ""  # the name of a benchmark's strong-scaling series
    fold: str = ""  # the model size of a measured layout, or the family of a model in timm's table

    @property
    def group(self) -> str:
        """What cross-validation leaves out at a time: the fold, or else the organization."""
        return self.fold or self.org

    @property
    def setup(self) -> str:
        """The training type, method, sequence length and hardware, as text."""
        if self.gpu_hours:
            return self.gpu.name  # A pretraining run's GPU count and sequence length may be assumed.
        run = self.scenario
        if run.resolution:
            return f"{run.resolution} pixels, {run.gpus} × {self.gpu.name}"
        return f"{run.kind.name}, {run.method}, {run.context:,} tokens, {run.gpus} × {self.gpu.name}"

    def resolve(self, fit: Fitted) -> ResolvedRun:
        """Return the run as the estimator resolves it with these constants."""
        return resolve(self.scenario, card=self.gpu, fit=fit)


def find_gpu(gpu_id: str) -> Accelerator:
    """Return a GPU from the catalog, or one of the few others that published runs use."""
    if gpu_id not in _UNLISTED_GPUS:
        return accelerator(gpu_id)
    peak_tflops, sibling_id = _UNLISTED_GPUS[gpu_id]
    sibling = accelerator(sibling_id)
    bandwidth = 1e3 * peak_tflops / sibling.ridge
    return replace(sibling, name=gpu_id, peak_tflops=peak_tflops, memory_gb_per_s=bandwidth)


def baseline_gpu_hours(gpu: Accelerator, run: Scenario) -> float:
    """Return the textbook estimate: 6ND FLOPs at 40% MFU."""
    active_params = run.active_params or run.params
    assert active_params
    assert run.tokens
    total_flops = flops.training_flops(active_params, run.tokens)
    return float(flops.gpu_hours(total_flops, gpu.peak_tflops * 1e12, BASELINE_MFU))


def with_gpu_count(gpu: Accelerator, run: Scenario) -> Scenario:
    """Give a run with no GPU count the power of two nodes that would finish its baseline GPU-hours in about 30 days."""
    if run.gpus:
        return run
    gpus = min(baseline_gpu_hours(gpu, run) / _ASSUMED_WALL_HOURS, _MAX_ASSUMED_GPUS)
    return run.edit(gpus=gpu.node_size * 2 ** max(round(math.log2(gpus / gpu.node_size)), 0))


@cache
def pretraining_runs() -> list[PublishedRun]:
    """Return the published pretraining runs, each with its GPU-hours."""
    return [_parse_pretraining_run(row) for row in rows("published_runs")]


@cache
def fine_tunes() -> list[PublishedRun]:
    """Return the published fine-tunes, each with a speed, a peak memory or both."""
    return [_parse_step(row) for row in rows("fine_tunes")]


@cache
def rl_steps() -> list[PublishedRun]:
    """Return the published RL runs, each with a speed."""
    return [_parse_step(row) for row in rows("rl_steps")]


@cache
def benchmarks() -> list[PublishedRun]:
    """Return the tuned benchmarks, each with a speed."""
    return [_parse_step(row) for row in rows("throughput")]


@cache
def layouts() -> list[PublishedRun]:
    """Return the measured layouts, by model and GPU count. One that failed has no speed, and a slow one is flagged."""
    models = {}
    for row in rows("layout_models"):
        name, _ = row.pop("model"), row.pop("source")
        models[name] = from_config(
            {"model_type": "llama", **{key: int(size) for key, size in row.items()}}, name
        )
    runs = []
    for (name, _), group in groupby(rows("layouts"), itemgetter("model", "gpus")):
        rivals = [
            _parse_step({**row, **_PLAYBOOK, "model": models[name], **_PLAYBOOK_SOURCE}) for row in group
        ]
        limit = 2 * min((run.seconds for run in rivals if run.seconds), default=0.0)
        for run in rivals:
            settings = (
                f"{field} {getattr(run.scenario, field)}" for field in ("tp", "pp", "zero", "micro_batch")
            )
            label = ", ".join([name, *settings])
            flag = "under half the best speed" if run.seconds > limit else ""
            runs.append(replace(run, name=label, fold=name, flag=flag))
    return runs


@cache
def image_speeds() -> list[PublishedRun]:
    """Return the measured speeds of image models. Those of timm's table have their model family as the fold."""
    runs = []
    for row in rows("image_speeds"):
        inputs: dict[str, Any] = {
            field: cell for field, cell in row.items() if cell and field in _IMAGE_INPUTS
        }
        if not row["model"]:
            stage = (0, float(row["forward_flops"]), 0, float(row["activations"]))
            work: dict[str, Any] = {"task": "classifier", "size": row["resolution"], "stages": [stage]}
            inputs["model"] = Architecture.for_samples(row["name"], int(row["params"]), *_TIMM_SHAPE, **work)
        run = Scenario.build(**inputs, samples=_PLACEHOLDER_TOKENS)
        seconds = 1 / float(row["measured_samples_per_second"])
        runs.append(
            PublishedRun(
                row["name"], row["org"], row["source"], run.card, run, seconds=seconds, fold=row["family"]
            )
        )
    return runs


def _parse_pretraining_run(row: dict[str, str]) -> PublishedRun:
    gpu, quality = find_gpu(row["gpu"]), row["quality"]
    scenario = Scenario.build(
        params=float(row["params_total"]),
        active_params=float(row["params_active"]),
        tokens=float(row["tokens"]),
        seq_len=optional(row["seq_len"]) or DEFAULT_SEQ_LEN,
        gpu=gpu.id,
        gpus=optional(row["gpus"]),
        precision="fp8" if row["precision"] == "fp8" else None,
    )
    if row["step_time_only"] == "true":
        # Hours without downtime are compared with a prediction without it.
        scenario = scenario.edit(restarts_overhead=0, downtime_overhead=0)
        quality += ", steps only"
    scenario = with_gpu_count(gpu, scenario)
    return PublishedRun(
        row["name"],
        row["org"],
        row["source"],
        gpu,
        scenario,
        quality=quality,
        gpu_hours=float(row["gpu_hours"]),
    )


def _parse_step(row: dict[str, Any]) -> PublishedRun:
    """Parse a row whose columns are named after the estimator's inputs. A blank cell keeps the default."""
    gpu = find_gpu(row["gpu"])
    inputs: dict[str, Any] = {
        field: cell for field, cell in row.items() if cell and field in Scenario.model_fields
    }
    scenario = Scenario.build(**inputs | {"gpu": gpu.id}, tokens=_PLACEHOLDER_TOKENS)
    seconds = 0.0
    if "measured_seconds_per_step" in row:
        seconds = float(row["measured_seconds_per_step"]) * float(row["gpus"]) / float(scenario.data.batch)
    elif row["measured_tokens_per_second"]:
        seconds = 1 / float(row["measured_tokens_per_second"])
    peak_bytes = float(row.get("measured_peak_gb") or 0) * 1e9
    return PublishedRun(
        row["name"],
        row["org"],
        row["source"],
        gpu,
        scenario,
        row.get("flag", ""),
        seconds=seconds,
        peak_bytes=peak_bytes,
        series=row.get("strong_series", ""),
    )
