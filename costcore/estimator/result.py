"""The estimate of one run."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from costcore.base import display
from costcore.base.working import Step
from costcore.catalog.prices import catalog_price
from costcore.estimator import kernel
from costcore.estimator.energy import Energy, energy_of
from costcore.estimator.explain import explain
from costcore.estimator.job import Job, resolve
from costcore.estimator.scenario import Scenario
from costcore.estimator.warnings import warnings_for
from costcore.formulas import memory

T = TypeVar("T")


@dataclass(frozen=True)
class Spend(Generic[T]):
    gpu_hours: T
    wall_hours: T
    cost_usd: T


@dataclass(frozen=True)
class Line:
    """What one omission of the textbook adds to the bill."""

    name: str
    factor: float
    gpu_hours: float
    cost_usd: float


@dataclass(frozen=True)
class Estimate:
    job: Job
    flops: float | None
    textbook: Spend[float]
    lines: tuple[Line, ...]
    likely: Spend[float]
    low: Spend[float]
    high: Spend[float]
    gpus: int
    mfu: float | None
    usd_per_gpu_hour: float
    fits: bool | None
    min_gpus: int | None
    memory_bytes: dict[str, float]
    energy: Energy | None

    @property
    def run(self) -> Scenario:
        return self.job.run

    def line(self, name: str) -> Line:
        return self.lines[kernel.LINES.index(name)]

    @property
    def energy_kwh(self) -> float | None:
        return self.energy.facility_kwh if self.energy else None

    @property
    def co2e_kg(self) -> float | None:
        return self.energy.co2e_kg if self.energy else None

    @property
    def price_basis(self) -> str:
        listed = None if self.run.peak_tflops else catalog_price(self.run.gpu)
        return listed.basis if listed and listed.usd_per_gpu_hour == self.usd_per_gpu_hour else "your price"

    @cached_property
    def warnings(self) -> list[str]:
        return warnings_for(self)

    @cached_property
    def working(self) -> list[Step]:
        return explain(self)

    @property
    def subject(self) -> str:
        """The run in a few words: "Llama 2 7B on 2T tokens"."""
        run = self.run
        what = run.model.name if run.model else run.params and f"{display.count(run.params)} parameters"
        if self.job.items is None:
            return what or "this run"
        amount = f"{display.count(float(self.job.items))} {'samples' if run.samples else 'tokens'}"
        return f"{what} on {amount}" if what else f"on {amount}"

    @property
    def hardware(self) -> str:
        return f"{self.gpus:,} × {self.job.card.name}"

    @property
    def cost_range(self) -> str:
        return f"{display.usd(self.low.cost_usd)} to {display.usd(self.high.cost_usd)}"

    @property
    def sentence(self) -> str:
        spread = f" (80% range {self.cost_range})" if self.high != self.low else ""
        return (
            f"Training {self.subject} will likely cost {display.usd(self.likely.cost_usd)}{spread} "
            f"and take {display.duration(self.likely.wall_hours)} on {self.hardware}."
        )

    def as_dict(self) -> dict[str, Any]:
        """The JSON form. What cannot be known from the inputs is null."""
        return {
            "flops": self.flops,
            **{name: asdict(getattr(self, name)) for name in ("textbook", "likely", "low", "high")},
            "lines": [asdict(line) for line in self.lines],
            "gpu": self.run.gpu,
            "gpus": self.gpus,
            "usd_per_gpu_hour": self.usd_per_gpu_hour,
            "mfu": self.mfu,
            "fits": self.fits,
            "min_gpus": self.min_gpus,
            "memory_bytes_per_gpu": self.memory_bytes,
            "energy_kwh": self.energy_kwh,
            "device_energy_kwh": self.energy.device_kwh if self.energy else None,
            "co2e_kg": self.co2e_kg,
            "warnings": self.warnings,
            "working": [asdict(step) for step in self.working],
        }


def estimate(run: Scenario) -> Estimate:
    job = resolve(run)
    bill = kernel.bill(job)
    price, gpus = float(job.required_price()), int(job.gpus)

    def spend(gpu_hours: float) -> Spend[float]:
        return Spend(gpu_hours, gpu_hours / gpus, gpu_hours * price)

    lines, hours = [], float(bill.textbook_gpu_hours)
    for name, factor in bill.factors.items():
        added = hours * (float(factor) - 1.0)
        lines.append(Line(name, float(factor), added, added * price))
        hours *= float(factor)
    low, high = kernel.range_factors(job, bill)
    per_item, min_gpus = job.textbook_flops_per_item, job.min_gpus
    return Estimate(
        job=job,
        flops=None if per_item is None or job.items is None else float(per_item * job.items),
        textbook=spend(float(bill.textbook_gpu_hours)),
        lines=tuple(lines),
        likely=spend(hours),
        low=spend(hours * float(low)),
        high=spend(hours * float(high)),
        gpus=gpus,
        mfu=None if job.mfu is None else float(job.mfu),
        usd_per_gpu_hour=price,
        fits=None if min_gpus is None else bool(gpus >= min_gpus),
        min_gpus=int(min_gpus) if min_gpus is not None and math.isfinite(min_gpus) else None,
        memory_bytes=_memory_per_gpu(job),
        energy=energy_of(run, hours),
    )


def _memory_per_gpu(job: Job) -> dict[str, float]:
    if job.shape is None or job.activation_bytes is None:
        return {}
    share = float(job.shape.total / job.gpus)
    state = {part: size * share for part, size in memory.STATE_BYTES[job.run.method]._asdict().items()}
    return {**state, "activations": float(job.activation_bytes)}


def with_price(run: Scenario) -> Scenario:
    """The run with the catalog's price written in, so that a link or file outlives a price update."""
    price = None if run.price else resolve(run).price
    return run if price is None else run.edit(price=price)


def with_speed_as_mfu(run: Scenario) -> Scenario:
    """A speed in tokens or TFLOP/s holds for one model on one GPU; its MFU can be carried to others."""
    job = resolve(run)
    if run.stated_speed in (None, "mfu") or job.mfu is None:
        return run
    # Known GPU-hours are the whole bill, so nothing may be added on top of their MFU.
    whole = {"restarts_overhead": 0, "downtime_overhead": 0} if run.gpu_hours else {}
    pin = None if run.speedups else int(job.pinned_gpus)
    return run.edit(mfu=min(max(float(job.mfu), 0.001), 1.0), measured_on=pin, **whole)
