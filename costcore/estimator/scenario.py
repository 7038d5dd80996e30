"""The inputs of one training run."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

from pydantic import field_validator, model_validator

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.base.origin import Source
from costcore.catalog.accelerators import Accelerator, accelerator
from costcore.catalog.offers import Terms
from costcore.estimator import format_1
from costcore.estimator.data import DEFAULT_SEQ_LEN as DEFAULT_SEQ_LEN
from costcore.estimator.data import Data
from costcore.estimator.fields import RunFields
from costcore.estimator.records import OWN_GPU, Quote, Setup
from costcore.estimator.workloads import OWN_INPUTS, ROLLOUT_INPUTS, WORKLOADS, Workload

OTHER_TERMS: dict[Terms, Terms] = {"on_demand": "spot", "spot": "on_demand"}


RATES = ("tokens_per_second", "samples_per_second", "seconds_per_step")
AMOUNTS = ("tokens", "steps", "dataset_tokens", "examples")
SPEEDS = ("mfu", "sustained_tflops", *RATES, "gpu_hours")
_WORK = (
    *("method", "micro_batch", "packing", "recompute", "offload"),
    *("tokens_per_example", "seq_len", "batch_tokens", "batch_sequences", *ROLLOUT_INPUTS),
)

# Each list holds rival ways to say one thing. A way is its leading field and the fields that go with it.
_RIVALS = (
    [("params", "active_params", "active_share"), ("model",)],
    [("active_params",), ("active_share",)],
    [
        ("tokens",),
        ("steps",),
        ("dataset_tokens", "passes"),
        ("examples", "passes"),
        ("samples", "flops_per_sample"),
    ],
    [("batch_tokens",), ("batch_sequences",)],
    [(speed,) for speed in SPEEDS],
    [("measured_on",), ("speedups",)],
)


class Scenario(RunFields):
    """One training run. Only the model and the tokens are required, and the calculation shows what else is assumed."""

    noun: ClassVar[str] = "scenario"

    @classmethod
    def from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Return a format 1 scenario's fields in the current format."""
        return format_1.upgraded(stored)

    @field_validator("model", mode="before")
    @classmethod
    def _preset_by_name(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        from costcore.catalog.models import preset

        return preset(value)

    @model_validator(mode="after")
    def _settle(self) -> Self:
        # The instance is frozen, so its derived values go in underneath.
        if self.batch_is_assumed and not self.steps:
            self.__dict__.update(batch_sequences=None, batch_is_assumed=False)
        self._check_rivals()
        self._check_workload()
        self._check_complete()
        self._check_hardware()
        self.__dict__["gpu"] = self.card.id
        self._settle_speed()
        self._settle_prices()
        return self

    def _settle_speed(self) -> None:
        """Record the GPU count that a speed was stated with and, for a measured one, the GPU and the model."""
        unpinned = bool(self.stated_speed) and not (self.measured_on or self.speedups)
        follows = unpinned and (self.pin_follows_gpus or self.gpus is None)
        self.__dict__["pin_follows_gpus"] = follows
        if unpinned and not follows:
            self.__dict__["measured_on"] = self.gpus
        setup = self.setup if self.stated_speed in RATES else None
        if setup and self.measured_with:
            setup = self.measured_with.completed_by(setup)
        self.__dict__["measured_with"] = setup
        if self.awaits == self.stated_speed:
            self.__dict__["awaits"] = None

    def _settle_prices(self) -> None:
        """Afterwards a quote on the run's own terms, if there is one, is the record of its `price`."""
        for terms in OTHER_TERMS:
            quote = self.recorded_quote(terms)
            if quote and quote.origin.gpu not in (None, self.gpu_key):
                self.__dict__[f"{terms}_quote"] = None
                if terms == self.terms and self.price == quote.usd_per_gpu_hour:
                    self.__dict__["price"] = None
        own, other = self.recorded_quote(self.terms), self.recorded_quote(OTHER_TERMS[self.terms])
        # A file whose price was changed by hand still holds the old price's quote.
        if self.price and not (own and own.usd_per_gpu_hour == self.price):
            # With a price of their own on each terms, the user must lose neither when the terms change.
            own = Quote(self.price) if other and other.origin.kind is Source.TYPED else None
        self.__dict__[f"{self.terms}_quote"] = own
        if own:
            self.__dict__["price"] = own.usd_per_gpu_hour

    def _check_rivals(self) -> None:
        for ways in _RIVALS:
            given = [way[0] for way in ways if getattr(self, way[0]) is not None]
            if len(given) > 1:
                raise InputError(f"Give {given[0]} or {given[1]}, not both.", given[1])
            for follower in (field for way in ways for field in way[1:]):
                self._needs(follower, *(way[0] for way in ways if follower in way))

    def _check_workload(self) -> None:
        kind = self.kind
        for field in OWN_INPUTS:
            if getattr(self, field) is not None and field not in kind.inputs:
                takers = display.listing([w.id for w in WORKLOADS.values() if field in w.inputs], last="or")
                label = self.declared(field).label
                raise InputError(f"{label} ({field}) is for the workload {takers}, not {kind.id}.", field)
        if kind.is_pretraining and self.method != "full":
            raise InputError(
                f"The method {self.method} adapts a trained model, so its workload cannot be pretrain: use sft.",
                "method",
            )
        if self.lora_rank and self.method == "full":
            raise InputError("LoRA rank (lora_rank) is for the method lora or qlora, not full.", "lora_rank")
        if "teacher" in kind.inputs and self.teacher is None:
            raise InputError(
                f"The workload {kind.id} needs a teacher: a preset, or a size like 70B.", "teacher"
            )

    def _needs(self, field: str, *one_of: str) -> None:
        if getattr(self, field) is not None and all(getattr(self, other) is None for other in one_of):
            others = display.listing([quoted(self.declared(other).label) for other in one_of], last="or")
            raise InputError(f"{self.declared(field).label} needs {others} as well.", field)

    def _check_complete(self) -> None:
        if not (self.kind.generates or self.seconds_per_step):
            self._needs("steps", "batch_tokens", "batch_sequences")
        if not self.data.step_is_known:
            self._needs("seconds_per_step", "steps", *(() if self.kind.generates else ("batch_sequences",)))
        self._needs("examples", "tokens_per_example")
        self.data.check()
        self._needs("samples_per_second", "samples")
        self._needs("tokens_per_second", *AMOUNTS)
        self._needs("seconds_per_step", *AMOUNTS)
        if not self.awaits:
            self._needs("measured_on", *SPEEDS)
        if self.gpu_hours is None and self.total_tokens is None and self.samples is None:
            others = "steps" if self.kind.generates else "examples, samples"
            raise InputError(f"Tokens are required, such as 1.4T; or give {others}, or GPU-hours.", "tokens")
        has_flops = self.params or self.model or self.flops_per_sample
        if not (has_flops or self.speed_is_measured or (self.awaits and not self.stated_speed)):
            raise InputError(
                "Parameters are required, such as 7B; or give a model or a measured speed.", "params"
            )
        if self.active_params and self.params and self.active_params > self.params:
            raise InputError("Active parameters cannot exceed the model's parameters.", "active_params")
        if self.total_tokens is not None:
            self.declared("tokens").read(self.total_tokens)

    def _check_hardware(self) -> None:
        self._needs("peak_tflops", "memory_gb")
        self._needs("memory_gb", "peak_tflops")
        card = self.card
        if self.precision and self.precision not in card.precisions:
            raise InputError(
                f"The catalog lists no {self.precision} for the {card.name}: "
                f"its precision must be {' or '.join(card.precisions)}, not {quoted(self.precision)}.",
                "precision",
            )

    def edit(self, /, **changes: Any) -> Self:
        """Return a changed copy. A new value clears the fields that say the same thing another way, and no others."""
        stated = {field for field, value in changes.items() if value is not None}
        implied: dict[str, Any] = {
            field: None
            for ways in _RIVALS
            if any(way[0] in stated for way in ways)
            for way in ways
            for field in way
            if not any(field in kept and kept[0] in stated for kept in ways)
        }
        if changes.get("method") == "full":
            implied["lora_rank"] = None
        if "params" in stated and self.model and self.is_sparse and "active_params" not in changes:
            implied["active_share"] = self.model.params_active / self.model.params_total
        if "batch_tokens" in changes or "batch_sequences" in changes:
            implied["batch_is_assumed"] = False
        if changes.get("gpu", self.gpu) != self.gpu:
            implied |= {"peak_tflops": None, "memory_gb": None}
        if "price" in changes:
            implied[f"{self.terms}_quote"] = None
        elif self.recorded_quote(self.terms):
            implied["price"] = None  # It comes back from whichever quote holds after the change.
        if stated.intersection(SPEEDS):
            implied |= {"measured_with": None, "pin_follows_gpus": "gpus" not in stated}
        elif self.stated_speed in changes:
            implied["measured_on"] = None
        elif "measured_on" in changes or "speedups" in changes:
            implied["pin_follows_gpus"] = True
        return super().edit(**{**implied, **changes})

    @property
    def card(self) -> Accelerator:
        """The run's GPU."""
        if self.peak_tflops and self.memory_gb:
            return Accelerator(self.gpu, self.gpu, self.peak_tflops, self.memory_gb)
        return accelerator(self.gpu)

    @property
    def gpu_key(self) -> str:
        """The GPU's catalog id, or `OWN_GPU` for a custom one."""
        return OWN_GPU if self.peak_tflops else self.gpu

    @property
    def terms(self) -> Terms:
        """Whether the run is on demand or on spot."""
        on_spot = self.interrupt_every is not None if self.spot is None else self.spot
        return "spot" if on_spot else "on_demand"

    def recorded_quote(self, terms: Terms) -> Quote | None:
        """Return the price recorded for these terms, or None."""
        return {"on_demand": self.on_demand_quote, "spot": self.spot_quote}[terms]

    @property
    def stated_speed(self) -> str | None:
        """The field that gives the speed, if the user gave one."""
        return next((speed for speed in SPEEDS if getattr(self, speed) is not None), None)

    @property
    def speed_is_measured(self) -> bool:
        """Whether GPU time follows without counting FLOPs."""
        return self.stated_speed in (*RATES, "gpu_hours")

    @property
    def is_sparse(self) -> bool:
        """Whether it is a mixture of experts."""
        if self.model:
            return self.model.params_active < self.model.params_total
        return self.active_share is not None or self.active_params not in (None, self.params)

    @property
    def stated_work(self) -> tuple[tuple[str, Any], ...]:
        """The inputs that a step's time depends on."""
        return tuple((field, value) for field in _WORK if (value := getattr(self, field)) is not None)

    @property
    def setup(self) -> Setup:
        """The run's current GPU, model and settings, as a measurement would record them."""
        active = self.params * self.active_share if self.params and self.active_share else self.active_params
        work = self.stated_work if self.seconds_per_step or not self.kind.is_pretraining else ()
        return Setup(self.gpu_key, self.peak_tflops, self.params, active, self.model, work)

    @property
    def speed_is_carried(self) -> bool:
        """Whether the speed was measured with another GPU or model than the run now has."""
        then = self.measured_with
        return then is not None and replace(then, work=()) != replace(self.setup, work=())

    @property
    def changed_since_measured(self) -> list[str]:
        """The inputs that changed after the speed was given. The speed is not rescaled for these."""
        then = dict(self.measured_with.work) if self.measured_with else {}
        return [field for field in _WORK if then and then.get(field) != getattr(self, field)]

    @property
    def kind(self) -> Workload:
        """The run's workload."""
        return WORKLOADS[self.workload or ("pretrain" if self.method == "full" else "sft")]

    @property
    def data(self) -> Data:
        """The run's data, with defaults filled in."""
        return Data(self.kind, partial(getattr, self), self.model.max_seq_len if self.model else None)

    @property
    def context(self) -> int:
        """The sequence length, in tokens."""
        return round(float(self.data.context))

    @property
    def stated_batch_tokens(self) -> float | None:
        """The global batch in tokens if the user gave one, or else None."""
        return None if (batch := self.data.stated_batch) is None else float(batch)

    @property
    def total_tokens(self) -> float | None:
        """The total training tokens, or None if the run is not counted in tokens."""
        return None if (tokens := self.data.tokens) is None else float(tokens)
