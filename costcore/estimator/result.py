"""The estimate of one run."""

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from costcore.base import display
from costcore.base.calculation import Calculation, Step
from costcore.base.origin import Origin
from costcore.estimator import overheads
from costcore.estimator.cautions import Caution, cautions_for
from costcore.estimator.energy import Energy, energy_of
from costcore.estimator.memory_steps import note_memory
from costcore.estimator.phases import PhaseHours, phases_of
from costcore.estimator.resolved import ResolvedRun, resolve
from costcore.estimator.scenario import Scenario
from costcore.estimator.steps import Key, in_reading_order, n

T = TypeVar("T")
_ADAPTERS = {"full": [], "lora": ["LoRA"], "qlora": ["QLoRA"]}


@dataclass(frozen=True)
class Spend(Generic[T]):
    """GPU-hours, wall time and dollars."""

    gpu_hours: T
    wall_hours: T
    cost_usd: T


@dataclass(frozen=True)
class Line:
    """What one overhead adds to the textbook cost."""

    name: str
    factor: float
    gpu_hours: float
    cost_usd: float

    @property
    def share(self) -> float:
        """The overhead as a fraction of the cost before it."""
        return self.factor - 1


@dataclass(frozen=True)
class Estimate:
    """The cost, time, memory and energy of one run. `low` and `high` bound the 80% range."""

    resolved: ResolvedRun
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
    noted: Calculation = field(default_factory=Calculation, compare=False, repr=False)  # from the bill onward
    phases: tuple[PhaseHours, ...] = ()
    expected_memory: dict[str, float] = field(default_factory=dict)  # the likely peak's parts, in bytes

    @property
    def run(self) -> Scenario:
        """The scenario that was estimated."""
        return self.resolved.run

    @property
    def fewest_gpus(self) -> float:
        """The fewest GPUs to plan on. It is infinite if no count holds the run."""
        return 1.0 if self.resolved.needed_gpus is None else float(self.resolved.needed_gpus)

    @property
    def expected_memory_bytes(self) -> float | None:
        """The expected peak memory per GPU, or None if the model's size is unknown."""
        return sum(self.expected_memory.values()) if self.expected_memory else None

    def line(self, name: str) -> Line:
        """Return one overhead: attention, communication, restarts or downtime."""
        return self.lines[overheads.LINES.index(name)]

    @property
    def energy_kwh(self) -> float | None:
        """The facility's energy use, or None if the GPU's power is unknown."""
        return self.energy.facility_kwh if self.energy else None

    @property
    def co2e_kg(self) -> float | None:
        """The emissions, or None if the GPU's power is unknown."""
        return self.energy.co2e_kg if self.energy else None

    @property
    def origins(self) -> dict[str, Origin | None]:
        """Where each value that is often assumed came from. None if the run has no such value."""
        resolved = self.resolved
        return {
            "speed": resolved.speed_origin,
            "price": resolved.price_origin,
            "interrupt_every": resolved.interrupt_origin,
            "batch": resolved.batch_origin,
        }

    @property
    def sourced_inputs(self) -> list[Step]:
        """The calculation steps for the values in `origins`."""
        keys = (
            Key.BATCH,
            Key.PRICE,
            Key.INTERRUPTIONS,
            Key.STEP_TIME,
            Key.SPEED,
            Key.CARRIED_SPEED,
            Key.LEARNED,
            Key.MFU,
            Key.ONE_GPU_TIME,
            Key.TEXTBOOK_TIME,
        )
        return [step for step in self.steps(*keys) if step.origin]

    @property
    def correction(self) -> float:
        """The factor that the team's past runs apply to the time."""
        return float(self.resolved.correction)

    @cached_property
    def cautions(self) -> dict[Caution, str]:
        """The warnings, by kind."""
        return cautions_for(self.resolved, self.line("restarts").factor)

    @property
    def warnings(self) -> list[str]:
        """The warning messages."""
        return list(self.cautions.values())

    @property
    def memory_problem(self) -> str | None:
        """The warning that the run does not fit, or None."""
        return self.cautions.get(Caution.DOES_NOT_FIT)

    @cached_property
    def working(self) -> list[Step]:
        """All steps of the calculation, in reading order."""
        energy = self.energy.working if self.energy else ()
        return in_reading_order([*self.resolved.working.steps, *self.noted.steps, *energy])

    def steps(self, *keys: Key) -> list[Step]:
        """Return the calculation steps with these keys."""
        wanted = {key.id for key in keys}
        return [step for step in self.working if step.key in wanted]

    @property
    def subject(self) -> str:
        """The run in a few words: "Llama 2 7B on 2T tokens"."""
        run = self.run
        what = run.model.name if run.model else run.params and f"{display.count(run.params)} parameters"
        ways = [] if run.kind.is_pretraining else [run.kind.name, *_ADAPTERS[run.method]]
        words = [what, ways and f"with {' and '.join(ways)}", self._amount]
        return " ".join(str(word) for word in words if word) or "this run"

    @property
    def _amount(self) -> str | None:
        run = self.run
        if run.steps and (run.kind.generates or run.seconds_per_step):
            return f"for {display.plural(run.steps, 'step')}"
        if run.examples:
            epochs = f" for {display.number(run.passes)} epochs" if run.passes and run.passes != 1 else ""
            return f"on {display.count(run.examples)} {run.kind.example}s{epochs}"
        if self.resolved.items is None:
            return None
        return f"on {display.count(float(self.resolved.items))} {'samples' if run.samples else 'tokens'}"

    @property
    def hardware(self) -> str:
        """The GPU count and type, such as "8 × H100 SXM"."""
        return f"{self.gpus:,} × {self.resolved.card.name}"

    @property
    def cost_range(self) -> str:
        """The 80% range of the cost, in words."""
        return _between(self.low, self.high)

    @property
    def sentence(self) -> str:
        """The estimate as one sentence."""
        spread = f" (80% range {self.cost_range})" if self.high != self.low else ""
        return (
            f"Training {self.subject} will likely cost {display.usd(self.likely.cost_usd)}{spread} "
            f"and take {display.duration(self.likely.wall_hours)} on {self.hardware}."
        )

    def as_dict(self) -> dict[str, Any]:
        """Return the estimate as JSON-ready values. What the inputs do not determine is None."""
        resolved = self.resolved
        return {
            "flops": self.flops,
            **{name: asdict(getattr(self, name)) for name in ("textbook", "likely", "low", "high")},
            "lines": [asdict(line) for line in self.lines],
            "workload": self.run.kind.id,
            "tokens": self.run.total_tokens,
            "phases": [asdict(phase) for phase in self.phases],
            "gpu": self.run.gpu,
            "gpus": self.gpus,
            "capacity": self.run.terms,
            "usd_per_gpu_hour": self.usd_per_gpu_hour,
            "mfu": self.mfu,
            "correction": self.correction,
            "fits": self.fits,
            "min_gpus": self.min_gpus,
            "memory_bytes_per_gpu": self.memory_bytes,
            "expected_memory_bytes": self.expected_memory_bytes,
            "expected_memory_parts": self.expected_memory,
            "energy_kwh": self.energy_kwh,
            "device_energy_kwh": self.energy.device_kwh if self.energy else None,
            "co2e_kg": self.co2e_kg,
            "batch_tokens": None if resolved.batch_tokens is None else float(resolved.batch_tokens),
            "interrupt_every_hours": None
            if resolved.interrupt_every is None
            else float(resolved.interrupt_every),
            "origins": {name: origin and asdict(origin) for name, origin in self.origins.items()},
            "warnings": self.warnings,
            "working": [asdict(step) for step in self.working],
        }


def estimate(run: Scenario) -> Estimate:
    """Return the cost, time and memory of one run."""
    resolved = resolve(run)
    bill = overheads.bill(resolved)
    work = bill.working
    price, gpus = float(resolved.required_price()), int(resolved.gpus)

    def spend(gpu_hours: float) -> Spend[float]:
        return Spend(gpu_hours, gpu_hours / gpus, gpu_hours * price)

    lines, hours = [], float(bill.textbook_gpu_hours)
    for name, factor in bill.factors.items():
        added = hours * (float(factor) - 1.0)
        lines.append(Line(name, float(factor), added, added * price))
        hours *= float(factor)
    spread = overheads.range_of(resolved, bill)
    textbook, likely = spend(float(bill.textbook_gpu_hours)), spend(hours)
    low, high = spend(hours * float(spread.low)), spend(hours * float(spread.high))
    _note_spend(textbook, Key.TEXTBOOK_WALL, Key.TEXTBOOK_COST, resolved, work)
    _note_spend(likely, Key.LIKELY_WALL, Key.LIKELY_COST, resolved, work)
    work.note(
        lambda: Key.RANGE.step(
            _between(low, high),
            f"likely cost × {display.number(float(spread.low))} to {display.number(float(spread.high))}",
            source=spread.basis,
        )
    )
    expected = {part: float(size) for part, size in resolved.expected_memory.items()}
    note_memory(resolved, expected, work)
    per_item, min_gpus = resolved.textbook_flops_per_item, resolved.min_gpus
    return Estimate(
        resolved=resolved,
        flops=None if per_item is None or resolved.items is None else float(per_item * resolved.items),
        textbook=textbook,
        lines=tuple(lines),
        likely=likely,
        low=low,
        high=high,
        gpus=gpus,
        mfu=None if resolved.mfu is None else float(resolved.mfu),
        usd_per_gpu_hour=price,
        fits=resolved.fits,
        min_gpus=int(min_gpus) if min_gpus is not None and math.isfinite(min_gpus) else None,
        memory_bytes=resolved.memory_bytes,
        energy=energy_of(run, hours),
        noted=work,
        phases=phases_of(resolved, hours, work),
        expected_memory=expected,
    )


def _between(low: Spend[float], high: Spend[float]) -> str:
    return f"{display.usd(low.cost_usd)} to {display.usd(high.cost_usd)}"


def _note_spend(spend: Spend[float], wall: Key, cost: Key, resolved: ResolvedRun, work: Calculation) -> None:
    def wall_step() -> Step:
        days = f", or {n(spend.wall_hours / 24)} days" if spend.wall_hours >= 48 else ""
        values = f"{n(spend.gpu_hours)} / {n(resolved.gpus)}"
        return wall.step(f"{n(spend.wall_hours)} hours{days}", "GPU-hours / GPUs", values)

    def cost_step() -> Step:
        values = f"{n(spend.gpu_hours)} × ${n(resolved.required_price())}"
        return cost.step(display.usd_exact(spend.cost_usd), "GPU-hours × price", values)

    work.note(wall_step)
    work.note(cost_step)
