"""The inputs of one training run."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, Self

from pydantic import model_validator

from costcore.base.errors import InputError, quoted
from costcore.base.origin import TYPED, Origin, Source
from costcore.catalog.accelerators import CPU
from costcore.catalog.offers import Terms
from costcore.estimator import format_1, format_2
from costcore.estimator.applicable_inputs import MAIN_INPUTS, check_inputs_apply
from costcore.estimator.conditions import MODEL_FIELDS, Conditions
from costcore.estimator.data import Data
from costcore.estimator.degrees import check_degrees
from costcore.estimator.fields import RunFields
from costcore.estimator.records import Quote
from costcore.estimator.sample_data import SampleData
from costcore.formulas import growth

OTHER_TERMS: dict[Terms, Terms] = {"on_demand": "spot", "spot": "on_demand"}


RATES = ("tokens_per_second", "samples_per_second", "seconds_per_step")
AMOUNTS = ("tokens", "steps", "dataset_tokens", "examples")
# Each of these describes a whole run, with all of its overheads.
DURATIONS = ("gpu_hours", "run_time")
SPEEDS = ("mfu", "sustained_tflops", *RATES, *DURATIONS)
ONLY_TIMED = (
    "A run time cannot be converted to other GPU counts. Time the run on those, or give a speedup table."
)
# What does not carry over between a GPU and a CPU machine.
PER_DEVICE = (
    "gpus",
    "measured_on",
    "speedups",
    "precision",
    "price",
    "on_demand_quote",
    "spot_quote",
    "watts",
)


class Scenario(RunFields):
    """One training run. Only the model and the tokens are required, and the calculation shows what else is assumed."""

    noun: ClassVar[str] = "scenario"
    rivals: ClassVar[Sequence[list[tuple[str, ...]]]] = (
        *Conditions.rivals,
        [
            ("tokens",),
            ("steps",),
            ("dataset_tokens", "passes"),
            ("examples", "passes"),
            ("samples", "passes", "flops_per_sample"),
            ("audio_hours", "passes"),
        ],
        [*((speed,) for speed in SPEEDS if speed != "run_time"), ("run_time", "pilot_share", "exponent")],
        [("measured_on",), ("speedups",)],
    )

    @classmethod
    def from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Return a format 1 scenario's fields in the current format."""
        return format_1.upgraded(stored)

    @model_validator(mode="before")
    @classmethod
    def _with_whole_conditions(cls, fields: Any) -> Any:
        """Complete the record of a measurement from a release that kept only some of its conditions."""
        stored = fields.get("measured_with") if isinstance(fields, dict) else None
        if not isinstance(stored, dict) or "workload" in stored:
            return fields
        return {**fields, "measured_with": format_2.whole_conditions(stored, fields)}

    @model_validator(mode="after")
    def _settle(self) -> Self:
        # The instance is frozen, so its derived values go in underneath.
        if self.batch_is_assumed and not self.steps:
            self.__dict__.update(batch_sequences=None, batch_is_assumed=False)
        check_inputs_apply(self)
        self.check_rivals()
        self._check_cpu()
        self._settle_run_time()
        self._check_workload()
        self._check_complete()
        self._check_hardware()
        check_degrees(self, self.gpus)
        self.__dict__["gpu"] = self.card.id
        self._settle_speed()
        self._settle_prices()
        return self

    def _settle_speed(self) -> None:
        """Record the GPU count that a speed was stated with and, for a measured one, its conditions."""
        is_rate = self.stated_speed in RATES
        unpinned = bool(self.stated_speed) and not (self.measured_on or self.speedups)
        follows = unpinned and not is_rate and (self.pin_follows_gpus or self.gpus is None)
        # A rate that was measured on an assumed count stays on that count.
        if unpinned and not follows and (self.pin_follows_gpus or not self.measured_with):
            self.__dict__["measured_on"] = self.gpus
        self.__dict__["pin_follows_gpus"] = follows
        if self.awaits == self.stated_speed:
            self.__dict__["awaits"] = None

        self.__dict__["speed_awaits_model"] = self.speed_awaits_model and is_rate
        recorded = self.measured_with if self.stated_speed else None
        if recorded:
            # What was unknown when the speed was given takes the first value that the run gets.
            unknown = [] if recorded.model_name else list(MODEL_FIELDS)
            if self.seconds_per_step and not (recorded.batch_tokens or recorded.batch_sequences):
                unknown += ["batch_tokens", "batch_sequences"]
            if recorded.peak_tflops and self.peak_tflops:
                unknown += ["gpu", "peak_tflops", "memory_gb"]
            recorded = recorded.model_copy(update={field: getattr(self, field) for field in unknown})
            recorded = recorded.model_copy(update={"gpu": recorded.card.id})
            recorded.check_rivals()
            check_degrees(recorded, None)
        self.__dict__["measured_with"] = recorded or (self.conditions if is_rate else None)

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

    def _check_cpu(self) -> None:
        if not self.card.is_cpu:
            return
        if not self.run_time or self.awaits not in (None, "run_time"):
            raise InputError(
                "A machine without a GPU has no modeled speed. Give the time of one run.", "run_time"
            )
        for field in ("gpus", "measured_on", "speedups"):
            if getattr(self, field) not in (None, 1):
                raise InputError(f"{self.label(field)} does not apply: a CPU run takes one machine.", field)

    def _settle_run_time(self) -> None:
        """Tie a run time to the run's own hardware, unless FLOPs or a speedup table can convert it."""
        if self.measured_with and (self.is_only_timed or self.measured_with.card.is_cpu):
            raise InputError(
                "This time cannot be converted. Time the run on the hardware that you plan to use.",
                "measured_with",
            )
        if not self.is_only_timed:
            return
        if self.gpus and self.measured_on not in (None, self.gpus):
            raise InputError(ONLY_TIMED, "speedups")
        self.__dict__.update(gpus=self.gpus or self.measured_on, measured_on=None, pin_follows_gpus=True)

    def _check_workload(self) -> None:
        kind = self.kind
        if self.lora_rank and self.method == "full":
            raise InputError("LoRA rank (lora_rank) is for the method lora or qlora, not full.", "lora_rank")
        if "teacher" in kind.inputs and self.teacher is None:
            raise InputError(
                f"The workload {kind.id} needs a teacher: a preset, or a size like 70B.", "teacher"
            )

    def _check_complete(self) -> None:
        if self.kind.is_image_or_audio:
            self._check_samples()
        else:
            self._check_tokens()
        if not self.awaits:
            self._needs("measured_on", *SPEEDS)

    def _check_samples(self) -> None:
        self._needs("steps", "batch_sequences")
        self._needs("seconds_per_step", "batch_sequences")
        if self.data.items is None and not self.hours_are_known:
            field = MAIN_INPUTS[self.kind.id][0]
            raise InputError(f"{self.label(field)} are required for {self.model_name}, or else steps.", field)

    def _check_tokens(self) -> None:
        if not (self.kind.generates or self.seconds_per_step):
            self._needs("steps", "batch_tokens", "batch_sequences")
        if not self.data.step_is_known:
            self._needs("seconds_per_step", "steps", *(() if self.kind.generates else ("batch_sequences",)))
        if not self.kind.generates:
            self._needs("examples", "tokens_per_example")
        self.data.check()
        self._needs("samples_per_second", "samples")
        self._needs("tokens_per_second", *AMOUNTS)
        self._needs("seconds_per_step", *AMOUNTS)
        if not self.hours_are_known and self.total_tokens is None and self.samples is None:
            others = "steps, examples" if self.kind.generates else "examples, samples"
            raise InputError(
                f"Tokens are required, such as 1.4T; or give {others}, GPU-hours or a run time.", "tokens"
            )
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
        implied: dict[str, Any] = {}
        if self.speed_awaits_model and stated.intersection(MODEL_FIELDS) and self.measured_with:
            implied |= {
                "measured_with": self.measured_with.edit(params=None, model=None),
                "speed_awaits_model": False,
            }
        if "params" in stated and self.model and self.is_sparse and "active_params" not in changes:
            implied["active_share"] = self.model.params_active / self.model.params_total
        if "batch_tokens" in changes or "batch_sequences" in changes:
            implied["batch_is_assumed"] = False
        if "tokens_per_example" in changes or "prompt_tokens" in changes:
            implied["length_is_estimated"] = False
        if "price" in changes:
            implied[f"{self.terms}_quote"] = None
        elif self.recorded_quote(self.terms):
            implied["price"] = None  # It comes back from whichever quote holds after the change.
        gpu = str(changes.get("gpu", self.gpu))
        becomes_cpu = gpu.lower() == CPU.id and "peak_tflops" not in stated
        if gpu != self.gpu and becomes_cpu != self.card.is_cpu:
            implied |= dict.fromkeys(PER_DEVICE)
        if "run_time" in changes and "run_time" not in stated:
            implied |= {"pilot_share": None, "exponent": None}
        if "measured_with" in changes:
            implied["speed_awaits_model"] = False
        if stated.intersection(SPEEDS):
            implied |= {"measured_with": None, "pin_follows_gpus": "gpus" not in stated}
        elif self.stated_speed in changes:
            implied["measured_on"] = None
        elif "measured_on" in changes or "speedups" in changes:
            implied["pin_follows_gpus"] = True
        return super().edit(**{**implied, **changes})

    def with_gpus(self, gpus: int | str | None) -> Self:
        """Return the run on another GPU count. If its config sets the batch for each GPU, the batch follows."""
        moved, per_gpu = self.edit(gpus=gpus), self.config and self.config.batch_per_gpu
        if not (per_gpu and self.gpus and moved.gpus):
            return moved
        before, after = (max(round(per_gpu * count), 1) for count in (self.gpus, moved.gpus))
        field = self.kind.batch_field
        return moved.edit(**{field: after}) if getattr(self, field) == before else moved

    @classmethod
    def label(cls, field: str) -> str:
        """Return a field's name on screen."""
        return cls.declared(field).label if field in cls.declared_fields() else field.capitalize()

    @classmethod
    def show_field(cls, field: str, value: Any) -> str:
        """Return a value of a field as text. A model is shown by its name."""
        return str(value.name) if field == "model" else cls.declared(field).show(value)

    def shown(self, field: str) -> str | None:
        """Return a field's value as text, or None if it is not given."""
        value = getattr(self, field) if field in ("model", *self.declared_fields()) else None
        return None if value is None else self.show_field(field, value)

    def origin_of(self, *fields: str) -> Origin:
        """Return where these stated values came from: a trainer's config, or else the user."""
        if self.config is None:
            return TYPED
        values = {(field, self.shown(field)) for field in fields if getattr(self, field) is not None}
        return Origin(Source.FILE, self.config.name) if values.issubset(self.config.fields) else TYPED

    @property
    def changed_since_read(self) -> list[str]:
        """The labels of the fields that came from a trainer's config, and have another value now."""
        fields = self.config.fields if self.config else ()
        return [self.label(field) for field, text in fields if self.shown(field) != text]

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
        return self.stated_speed in (*RATES, *DURATIONS)

    @property
    def hours_are_known(self) -> bool:
        """Whether the user gave the whole run's GPU-hours or wall time."""
        return self.stated_speed in DURATIONS

    @property
    def is_only_timed(self) -> bool:
        """Whether the run has a measured time, and no FLOPs or speedup table to convert it to other hardware."""
        if self.run_time is None or self.speedups:
            return False
        has_model = self.params or self.model or self.flops_per_sample
        return self.card.is_cpu or not has_model or self.data.items is None

    @property
    def pilot_factor(self) -> float:
        """The full job's time over that of the timed pilot."""
        return float(growth.scaled_cost(1.0, 1.0 / (self.pilot_share or 1.0), self.exponent or 1.0))

    @property
    def conditions(self) -> Conditions:
        """The run's current conditions, as a measurement records them."""
        fields = {field: getattr(self, field) for field in Conditions.model_fields}
        fields["workload"] = self.kind.id
        return Conditions.model_construct(**fields)

    @property
    def changed_since_measured(self) -> list[str]:
        """The conditions that differ from those of the run's speed."""
        now = self.conditions
        return [field for field, value in self.measured_with or () if value != getattr(now, field)]

    @property
    def data(self) -> Data:
        """The run's data, with defaults filled in."""
        return self.data_from(partial(getattr, self))

    def data_from(self, stated: Callable[[str], Any]) -> Data:
        """Return the run's data, given a function that returns each field's value."""
        return (SampleData if self.in_samples else Data)(self.kind, stated, self.model)

    @property
    def in_samples(self) -> bool:
        """Whether the run is counted in samples, and not in tokens."""
        return self.kind.is_image_or_audio or self.samples is not None

    @property
    def context(self) -> int:
        """The sequence length, in tokens."""
        return round(float(self.data.context))

    @property
    def stated_batch_tokens(self) -> float | None:
        """The global batch in tokens if the user gave one, or else None."""
        return None if (batch := self.data.stated_batch) is None else float(batch)

    @property
    def total_params(self) -> float | None:
        """The model's size, or None if it is unknown."""
        return self.model.params_total if self.model else self.params

    @property
    def total_tokens(self) -> float | None:
        """The total training tokens, or None if the run is not counted in tokens."""
        return None if (tokens := self.data.tokens) is None else float(tokens)
