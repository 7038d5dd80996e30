"""The estimate of one run."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.origin import Origin
from costcore.estimator import describe, overheads
from costcore.estimator.bill import Bill, bill_of
from costcore.estimator.cautions import Caution, cautions_for
from costcore.estimator.degrees import cluster_sizes
from costcore.estimator.energy import Energy, energy_of
from costcore.estimator.explain.cost import cost_steps
from costcore.estimator.explain.inputs import input_steps
from costcore.estimator.explain.speed import speed_steps
from costcore.estimator.grid import Spend
from costcore.estimator.phases import PhaseHours, phases_of
from costcore.estimator.resolved import ResolvedRun, resolve
from costcore.estimator.scenario import Scenario
from costcore.estimator.step import TrainingStep, model_step
from costcore.estimator.steps import WITHOUT_GPU, Key, in_reading_order
from costcore.formulas import Numbers

_ADAPTERS = {"full": [], "lora": ["LoRA"], "qlora": ["QLoRA"]}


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

    bill: Bill = field(compare=False, repr=False)
    run: Scenario
    textbook: Spend[float]
    likely: Spend[float]
    low: Spend[float]
    high: Spend[float]

    @property
    def resolved(self) -> ResolvedRun:
        """The run with its defaults filled in."""
        return self.bill.resolved

    @property
    def step(self) -> TrainingStep | None:
        """The modeled step, or None if the model's size is unknown."""
        return self.bill.sized_step

    @property
    def gpus(self) -> int:
        """The GPU count, or 1 for a CPU machine."""
        return int(self.resolved.gpus)

    @property
    def usd_per_gpu_hour(self) -> float:
        """The price of a GPU-hour, or of a CPU machine's hour."""
        return float(self.resolved.required_price())

    @property
    def billed_hours(self) -> float:
        """The likely hours that the price applies to: GPU-hours, or a CPU machine's hours."""
        return float(self.bill.likely_gpu_hours)

    @property
    def flops(self) -> float | None:
        """The textbook FLOPs, or None if the model's size is unknown."""
        return _number(self.resolved.flops)

    @property
    def mfu(self) -> float | None:
        """The MFU while steps run, or None if the FLOPs are unknown."""
        return _number(self.bill.throughput.mfu)

    @property
    def fits(self) -> bool | None:
        """Whether the expected peak memory fits, or None if the model's size is unknown."""
        return bool(self.step.fits) if self.step else None

    @cached_property
    def min_gpus(self) -> int | None:
        """The fewest GPUs that the run fits on, or None if no count is enough or the model's size is unknown."""
        counts = np.append(cluster_sizes(self.resolved.card.node_size, self.run.gpu_multiple), self.gpus)
        step = self.step and model_step(self.resolved.on_gpus(counts))
        return min(map(int, counts[step.fits]), default=None) if step else None

    @cached_property
    def expected_memory(self) -> dict[str, float]:
        """The parts of the expected peak on the fullest GPU, in bytes. Empty if the model's size is unknown."""
        return {part: float(size) for part, size in self.step.memory_parts.items()} if self.step else {}

    @property
    def expected_memory_bytes(self) -> float | None:
        """The expected peak memory per GPU, or None if the model's size is unknown."""
        return sum(self.expected_memory.values()) if self.expected_memory else None

    @cached_property
    def needed_savings(self) -> list[str]:
        """The memory savings that the user did not ask for, and without which the run would not fit."""
        return describe.needed_savings(self.step) if self.step else []

    @cached_property
    def lines(self) -> tuple[Line, ...]:
        """What each overhead adds."""
        lines, hours = [], float(self.bill.throughput.textbook_gpu_hours)
        for name, factor in self.bill.factors.items():
            added = hours * (float(factor) - 1.0)
            lines.append(
                Line(name, float(factor), self.bill.gpu_hours_in(added), added * self.usd_per_gpu_hour)
            )
            hours += added
        return tuple(lines)

    @cached_property
    def phases(self) -> tuple[PhaseHours, ...]:
        """The likely GPU-hours of each phase."""
        return phases_of(self.bill)

    @cached_property
    def energy(self) -> Energy | None:
        """The energy and emissions, or None if the GPU's power is unknown."""
        return energy_of(self.run, self.billed_hours)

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
            "speed": describe.speed_origin(resolved),
            "price": resolved.price_origin,
            "interrupt_every": resolved.interrupt_origin,
            "batch": describe.batch_origin(resolved),
        }

    @property
    def sourced_inputs(self) -> list[Step]:
        """The calculation steps for the values in `origins`."""
        keys = (
            Key.SEQUENCE,
            Key.RESOLUTION,
            Key.CLIP,
            Key.BATCH,
            Key.LAYOUT,
            Key.PRICE,
            Key.INTERRUPTIONS,
            Key.RUN_TIME,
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
        return float(self.bill.throughput.correction)

    @cached_property
    def cautions(self) -> dict[Caution, str]:
        """The warnings, by kind."""
        return cautions_for(self.bill, lambda: self.min_gpus)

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
        steps = [*input_steps(self.bill), *speed_steps(self.bill), *cost_steps(self.bill), *energy]
        return in_reading_order(steps, WITHOUT_GPU if self.resolved.card.is_cpu else Key)

    def steps(self, *keys: Key) -> list[Step]:
        """Return the calculation steps with these keys."""
        wanted = {key.id for key in keys}
        return [step for step in self.working if step.key in wanted]

    @property
    def subject(self) -> str:
        """The run in a few words: "Llama 2 7B on 2T tokens"."""
        run = self.run
        what = run.model.name if run.model else run.params and f"{display.count(run.params)} parameters"
        ways = _ADAPTERS[run.method]
        if not (run.kind.is_pretraining or run.kind.is_image_or_audio):
            ways = [run.kind.name, *ways]
        words = [what, ways and f"with {' and '.join(ways)}", self._amount]
        return " ".join(str(word) for word in words if word) or "this run"

    @property
    def _amount(self) -> str | None:
        run = self.run
        if run.steps and (run.kind.generates or run.seconds_per_step or run.in_samples):
            return f"for {display.plural(run.steps, 'step')}"
        epochs = f" for {display.number(run.passes)} epochs" if run.passes and run.passes != 1 else ""
        if run.audio_hours:
            return f"on {display.count(run.audio_hours)} hours of audio{epochs}"
        if count := run.examples or run.samples:
            noun = "sample" if run.samples and not run.kind.is_image_or_audio else run.kind.example
            return f"on {display.count(count)} {noun}s{epochs}"
        if self.resolved.items is None:
            return None
        return f"on {display.count(float(self.resolved.items))} tokens"

    @property
    def hardware(self) -> str:
        """The GPU count and type, such as "8 × H100 SXM"."""
        card = self.resolved.card
        return f"one {card.name}" if card.is_cpu else f"{self.gpus:,} × {card.name}"

    @property
    def cost_range(self) -> str:
        """The 80% range of the cost, in words."""
        return f"{display.usd(self.low.cost_usd)} to {display.usd(self.high.cost_usd)}"

    @property
    def sentence(self) -> str:
        """The estimate as one sentence, and a second one if memory is a problem."""
        spread = f" (80% range {self.cost_range})" if self.high != self.low else ""
        sentence = (
            f"Training {self.subject} will likely cost {display.usd(self.likely.cost_usd)}{spread} "
            f"and take {display.duration(self.likely.wall_hours)} on {self.hardware}."
        )
        return f"{sentence} {self.memory_sentence}".strip()

    @property
    def mfu_text(self) -> str:
        """The MFU, with the GPU count that it applies to if that is not the run's. Empty if it is unknown."""
        if self.mfu is None:
            return ""
        pinned = float(self.resolved.pinned_gpus)
        return display.percent(self.mfu) + (
            "" if pinned == self.gpus else f" on {display.plural(pinned, 'GPU')}"
        )

    @property
    def memory_sentence(self) -> str:
        """That the run does not fit, or the assumed savings that it depends on. Empty if it simply fits."""
        if self.fits is False:
            return "It does not fit in memory."
        if self.needed_savings:
            return f"It fits only with {display.listing(self.needed_savings)}."
        return ""

    def as_dict(self) -> dict[str, Any]:
        """Return the estimate as JSON-ready values. What the inputs do not determine is None."""
        resolved, is_cpu = self.resolved, self.resolved.card.is_cpu
        return {
            "flops": self.flops,
            **{name: asdict(getattr(self, name)) for name in ("textbook", "likely", "low", "high")},
            "lines": [asdict(line) for line in self.lines],
            "workload": self.run.kind.id,
            "tokens": self.run.total_tokens,
            "samples": _number(resolved.items) if self.run.in_samples else None,
            "samples_per_second": _number(self.bill.rate) if self.run.in_samples else None,
            "phases": [asdict(phase) for phase in self.phases],
            "gpu": self.run.gpu,
            "gpus": 0 if is_cpu else self.gpus,
            "machine_hours": self.billed_hours if is_cpu else None,
            "capacity": self.run.terms,
            "usd_per_gpu_hour": None if is_cpu else self.usd_per_gpu_hour,
            "usd_per_machine_hour": self.usd_per_gpu_hour if is_cpu else None,
            "mfu": self.mfu,
            "correction": self.correction,
            "fits": self.fits,
            "min_gpus": self.min_gpus,
            "layout": self.step and describe.layout_fields(self.step.work, self.step.layout),
            "assumes": self.needed_savings,
            "expected_memory_bytes": self.expected_memory_bytes,
            "expected_memory_parts": self.expected_memory,
            "energy_kwh": self.energy_kwh,
            "device_energy_kwh": self.energy.device_kwh if self.energy else None,
            "co2e_kg": self.co2e_kg,
            "batch_tokens": _number(resolved.batch_tokens),
            "interrupt_every_hours": _number(resolved.interrupt_every),
            "origins": {name: origin and asdict(origin) for name, origin in self.origins.items()},
            "warnings": self.warnings,
            "working": [asdict(step) for step in self.working],
        }


def estimate(run: Scenario) -> Estimate:
    """Return the cost, time and memory of one run."""
    bill = bill_of(resolve(run))
    gpus, price = float(bill.resolved.gpus), float(bill.resolved.required_price())
    likely = bill.likely_gpu_hours
    hours = (bill.throughput.textbook_gpu_hours, likely, *(likely * end for end in bill.range_factors))
    return Estimate(
        bill, run, *(Spend(bill.gpu_hours_in(each), each / gpus, each * price) for each in map(float, hours))
    )


def _number(value: Numbers | None) -> float | None:
    return None if value is None else float(value)
