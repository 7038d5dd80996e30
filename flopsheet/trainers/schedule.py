"""The GPU count, batch and duration of a configured run, by its trainer's own arithmetic."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from costcore.catalog.models import preset
from costcore.estimator.scenario import Scenario
from costcore.estimator.workloads import WORKLOADS, Workload
from flopsheet.trainers.config import TrainerConfig
from flopsheet.trainers.settings import DEFAULT, option_for
from flopsheet.trainers.splits import most_examples


class Schedule:
    """How a trainer's config counts its run, given the user's options. Those are a Scenario's fields, and override it.

    The batch follows from the file and the GPU count. Another micro-batch or layout changes only how it is split.
    """

    def __init__(self, config: TrainerConfig, options: Mapping[str, Any]) -> None:
        self.config = config
        self.options = {field: Scenario.read_field(field, value) for field, value in options.items()}
        if isinstance(options.get("model"), str):
            self.options["model"] = preset(options["model"])

    def get(self, name: str) -> Any:
        """Return an option, or else the setting of that name, or None."""
        return self.options.get(name, self.config.get(name))

    def _factor(self, *names: str) -> int:
        return math.prod(self.config.get(name) or 1 for name in names)

    @property
    def kind(self) -> Workload:
        """The workload."""
        return WORKLOADS[self.get("workload") or "sft"]

    @property
    def workload_is_unclear(self) -> bool:
        """Whether only the command that runs the file would tell its workload, as with TRL."""
        return self.config.trainer == "trl" and self.config.settings["workload"].source == DEFAULT

    # GPUs and batch

    @property
    def gpus_for_degrees(self) -> int | None:
        """The product of the files' parallel degrees, or None unless they state the data-parallel one."""
        return self._factor("dp", "replicas", "tp", "pp", "cp") if self.config.get("dp") else None

    @cached_property
    def stated_gpus(self) -> int | None:
        """The GPU count that the files give, or None."""
        get = self.config.get
        launched: int | None = get("gpus")
        if not launched and get("gpus_per_node") and get("nodes"):
            launched = get("gpus_per_node") * get("nodes")
        if "fixed_batch" in self.config.entry:
            return self.gpus_for_degrees or launched
        return launched or self.gpus_for_degrees

    @property
    def gpus(self) -> int | None:
        """The GPU count, or None if it is unknown."""
        return self.options.get("gpus") or self.stated_gpus

    @property
    def _ranks(self) -> int | None:
        gpus = self.stated_gpus if "fixed_batch" in self.config.entry else self.gpus
        return gpus and max(gpus // self._factor("tp", "pp", "cp"), 1)

    def _rows_on_all_ranks(self, *factors: str) -> int | None:
        return self._ranks and self.config.get(factors[0]) and self._ranks * self._factor(*factors)

    @property
    def _rows_per_update(self) -> int | None:
        return (
            self.config.get("global_batch")
            or self._rows_on_all_ranks("local_batch")
            or self._rows_on_all_ranks("micro_batch", "accumulation")
        )

    @property
    def batch_is_unreadable(self) -> bool:
        """Whether the batch rests on a value that the files do not give, such as a script's argument."""
        return any(option_for(name) == "batch" for name in self.config.unreadable)

    @cached_property
    def rows_per_step(self) -> int | None:
        """The rows in one step by the trainer's own count. In RL, a step is a rollout."""
        if self.batch_is_unreadable:
            return None
        if self.config.get("rollout_micro_batches"):
            return self._rows_on_all_ranks("micro_batch", "rollout_micro_batches")
        rows = self.config.get("rollout_batch") or self._rows_per_update
        return rows and rows * self._factor("rollout_batches")

    @cached_property
    def exact_batch(self) -> float | None:
        """The files' value for the workload's `batch_field`, or None if it is unknown."""
        rows = self.rows_per_step
        if rows and "counts_responses" in self.config.entry:
            return float(rows / (self.get("samples_per_prompt") or 1))
        return rows and rows * self.kind.sequences_per_example

    @property
    def stated_batch(self) -> int | None:
        """The files' batch as a whole number, or None if it is unknown."""
        return max(round(self.exact_batch), 1) if self.exact_batch else None

    @property
    def batch(self) -> int | None:
        """The sequences in a step, or the prompts in RL. None if they are unknown."""
        return self.options.get(self.kind.batch_field) or self.stated_batch

    @property
    def batch_per_gpu(self) -> float | None:
        """The batch for each GPU, or None if it does not grow with the GPU count."""
        is_global = self.config.get("global_batch") or self.config.get("rollout_batch")
        if is_global or "fixed_batch" in self.config.entry or not (self.exact_batch and self.gpus):
            return None
        return self.exact_batch / self.gpus

    # Duration

    @property
    def is_packed(self) -> bool:
        """Whether examples are packed into full rows."""
        return bool(self.get("packing") == "on") and not self.kind.generates

    @property
    def seq_len(self) -> int | None:
        """The length of a row, or the cap on it. Packed rows without a cap have the model's context length."""
        model = self.get("model")
        return self.get("seq_len") or (model.max_seq_len if model and self.is_packed else None)

    @cached_property
    def data(self) -> dict[str, float]:
        """The run's fields for its examples and their mean lengths, as far as they are known.

        A stated value cannot exceed the config's limit. Padding is computed too, so a padded row has the cap's length.
        """
        caps = {
            "prompt_tokens": self.get("max_prompt_tokens"),
            "response_tokens": self.get("max_response_tokens"),
        }
        if not self.kind.generates:
            caps = {"tokens_per_example": None if self.config.get("overlong") == "split" else self.seq_len}
        caps["examples"] = most_examples(self.config)
        data = {
            field: min(self.get(field), cap or math.inf) for field, cap in caps.items() if self.get(field)
        }
        if self.config.get("padded") == "on" and self.seq_len and not (self.is_packed or self.kind.generates):
            data["tokens_per_example"] = self.seq_len
        return data

    @property
    def has_step_limit(self) -> bool:
        """Whether the files limit the steps, even if the number is not known yet."""
        return bool(self.config.settings.keys() & {"steps", "rows", "steps_per_epoch"})

    @cached_property
    def step_limit(self) -> int | None:
        """The steps that the files allow, or None if they set no limit."""
        get = self.config.get
        if get("rows") and self.rows_per_step:
            return max(int(get("rows") // self.rows_per_step), 1)
        if get("steps_per_epoch") and self.get("passes"):
            return math.ceil(float(get("steps_per_epoch") * self.get("passes")))
        if get("steps") and "counts_responses" in self.config.entry and self.rows_per_step:
            responses = get("steps") * (self._rows_per_update or 1) / self._factor("ppo_epochs")
            return math.ceil(float(responses / self.rows_per_step))
        steps: int | None = get("steps")
        return steps

    @cached_property
    def steps_for_epochs(self) -> int | None:
        """The steps that the epochs take, or None if the data or the batch is unknown."""
        rows, mean = self.data.get("examples"), self.data.get("tokens_per_example")
        passes = self.get("passes")
        if rows and self.is_packed:
            filled = mean and self.seq_len and rows * mean / self.seq_len
            is_counted = not self.options.keys() & {"examples", "tokens_per_example"}
            rows = (is_counted and self.config.get("packed_rows")) or filled
        if not (rows and passes and self.batch):
            return None
        batches = rows * self.kind.sequences_per_example / self.batch
        per_epoch = math.ceil(batches)
        if "drops_last_batch" in self.config.entry:
            per_epoch = max(math.floor(batches), 1)
        return math.ceil(float(passes * per_epoch))

    @cached_property
    def duration_field(self) -> str:
        """The run's field that sets its duration: tokens, steps, dataset_tokens or examples."""
        for field in ("tokens", "steps", "dataset_tokens"):
            if field in self.options:
                return field
        if self.config.get("tokens"):
            return "tokens"
        if "first_limit_wins" in self.config.entry:
            if self.step_limit and self.steps_for_epochs and self.steps_for_epochs < self.step_limit:
                return "examples"
        elif "passes" in self.options:
            return "examples"
        return "steps" if self.has_step_limit or "passes" not in self.config.settings else "examples"

    @property
    def steps_are_a_ceiling(self) -> bool:
        """Whether the run is priced by its steps, though its epochs may end sooner."""
        by_steps = self.duration_field == "steps" and "steps" not in self.options
        return by_steps and "first_limit_wins" in self.config.entry and not self.steps_for_epochs

    @property
    def steps(self) -> int | None:
        """The run's steps, or None if they are unknown."""
        if self.duration_field == "steps":
            return self.options.get("steps") or self.step_limit
        return self.steps_for_epochs if self.duration_field == "examples" else None
