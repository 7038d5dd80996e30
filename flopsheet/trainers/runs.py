"""Turns a trainer's config into a run, and lists what is still needed for that."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from costcore.base import display
from costcore.base.errors import quoted
from costcore.estimator.data import Data
from costcore.estimator.records import MAX_RECORD_CHARS, ConfigRecord
from costcore.estimator.scenario import Scenario
from costcore.estimator.workloads import OWN_INPUTS
from flopsheet.trainers.schedule import Schedule
from flopsheet.trainers.settings import (
    DATASET_FIELDS,
    DECLARED,
    DEFAULT,
    MODEL_ROLES,
    RUN_SETTINGS,
    Setting,
    option_for,
)

ESTIMATED = "estimated from characters"

_MAX_KEYS_NAMED = 12
_MAX_NOTES = 20
_REPOSITORY = re.compile(r"\w[\w.-]*/[\w.-]+")
_SIZE_IN_NAME = re.compile(r"(?<![\w.])\d+(\.\d+)?[BM](?![a-z])", re.IGNORECASE)


class ConfiguredRun(Schedule):
    """A trainer's config with the user's options: what is still needed, and the run once nothing is."""

    def with_settings(self, settings: Mapping[str, Setting]) -> "ConfiguredRun":
        """Return the run with more settings, such as those that a dataset gives."""
        return ConfiguredRun(self.config.with_settings(**settings), self.options)

    @property
    def total_tokens(self) -> float | None:
        """The run's tokens, or None if they rest on something that is still needed."""
        if self.config.is_side_file or self.needs.keys() - {"model", "teacher", "gpu", "gpus"}:
            return None
        fields = self._run_fields()
        if self.duration_field == "steps" and not self.batch:
            return None
        tokens = Data(self.kind, fields.get, None).tokens
        return None if tokens is None else float(tokens)

    # What is missing

    @cached_property
    def needs(self) -> dict[str, str]:
        """The run's fields that must still be given, each with what to give."""
        needs: dict[str, str] = {}
        if self.config.is_side_file:
            return needs
        for name in self.config.unreadable:
            _, text, key = self.config.settings[name]
            field = {"batch": self.kind.batch_field}.get(option_for(name) or "", option_for(name))
            if field:
                needs[field] = f"{key} is {quoted(text)}, which cannot be read as a value"
        needs |= dict(self._list_missing())
        replaced = {"model": "params", "batch_sequences": "batch_tokens", "gpu": "peak_tflops"}
        return {
            field: reason
            for field, reason in needs.items()
            if field not in self.options and replaced.get(field) not in self.options
        }

    @property
    def needs_dataset(self) -> bool:
        """Whether counting a dataset would give something that is needed."""
        return not self.needs.keys().isdisjoint(DATASET_FIELDS)

    @property
    def unknown_models(self) -> dict[str, Setting]:
        """The model and the teacher, as far as the files name them and they are still needed."""
        settings = self.config.settings
        return {role: settings[role] for role in MODEL_ROLES if role in settings and role in self.needs}

    @property
    def can_use_hub(self) -> bool:
        """Whether something that is needed has a name like a Hub repository's."""
        names = [model.text for model in self.unknown_models.values()]
        if "examples" in self.needs:
            names += [dataset.name for dataset in self.config.datasets]
        return any(map(_REPOSITORY.fullmatch, names))

    def _list_missing(self) -> Iterator[tuple[str, str]]:
        kind, by_epochs = self.kind, self.duration_field == "examples"
        for role in MODEL_ROLES if "teacher" in kind.inputs else ("model",):
            if not self.get(role):
                yield role, self._ask_for_model(role)
        if not self.get("gpu"):
            yield "gpu", "the GPU type"
        if not self.gpus:
            yield "gpus", "the GPUs that it will run on"
        elif not self.batch and not self.batch_is_unreadable:
            yield self.kind.batch_field, "the size of a step, over all GPUs"
        if self.duration_field == "steps" and not self.has_step_limit:
            yield "steps", "the number of steps"
        if by_epochs and not self.get("examples"):
            limits = [self.config.settings.get(name) for name in ("max_examples", "held_out")]
            after = " and ".join(f"{limit.source} {limit.text}" for limit in limits if limit)
            yield "examples", f"the {kind.example}s in one epoch" + (f", after {after}" if after else "")
        if kind.generates:
            for field, cap in (
                ("prompt_tokens", "max_prompt_tokens"),
                ("response_tokens", "max_response_tokens"),
            ):
                if not self.get(field):
                    yield field, f"the mean length of a {field.partition('_')[0]}{_only_a_cap(self.get(cap))}"
        elif "tokens_per_example" not in self.data and (by_epochs or not self.is_packed):
            what = "one response with its prompt" if kind.example == "pair" else "an example"
            yield "tokens_per_example", f"the mean length of {what}{_only_a_cap(self.seq_len)}"

    def _ask_for_model(self, role: str) -> str:
        setting = self.config.settings.get(role)
        if setting is None:
            return f"the {role}, which the file does not name"
        if "$" in setting.text.rpartition("/")[2]:
            return f"the {role}, since {setting.source} is {quoted(setting.text)}, which is not in the file"
        size = _SIZE_IN_NAME.search(setting.text.rpartition("/")[2])
        hint = f" (its name says {size[0].upper()})" if size else ""
        return (
            f"{quoted(setting.text, 100)} is not a preset, so give its base model, config.json or size{hint}"
        )

    # The run

    @cached_property
    def file_fields(self) -> dict[str, Any]:
        """The run's fields as the files give them, before any option overrides them."""
        config, kind = self.config, self.kind
        names = (*MODEL_ROLES, *RUN_SETTINGS, "tokens", "passes", *DATASET_FIELDS)
        fields = {name: config.get(name) for name in names}
        fields |= {"gpus": self.stated_gpus, "steps": self.step_limit}
        fields[kind.batch_field] = self.stated_batch
        fields["seq_len"] = fields["seq_len"] or self.seq_len
        if fields["micro_batch"]:
            fields["micro_batch"] *= kind.sequences_per_example
        if config.get("pure_bf16") == "on" and fields["optimizer"] in (None, "adamw"):
            fields["optimizer"] = "adamw-bf16"
        if self.gpus == 1 and fields["zero"] and config.settings["zero"].source == DEFAULT:
            fields["zero"] = 0
        if self.get("method") == "full":
            fields["lora_rank"] = None
        if kind.generates:
            fields["packing"] = None  # RL trainers remove padding whatever their packing setting.
        return {
            field: value
            for field, value in fields.items()
            if value is not None and (field in kind.inputs or field not in OWN_INPUTS)
        }

    def _run_fields(self) -> dict[str, Any]:
        """Return the files' fields with the options, and with only one way to state the duration."""
        fields = self.file_fields | self.options | self.data
        for rival in Scenario.rivals_of({*self.options.keys() - {"examples"}, self.duration_field}):
            if rival not in self.options or rival in ("examples", "passes"):
                fields.pop(rival, None)
        if self.seq_len and self.data.get("tokens_per_example", 0) > self.seq_len:
            # Long documents fill several rows, so they are a stream of text.
            mean = fields.pop("tokens_per_example")
            if "examples" in fields:
                fields["dataset_tokens"] = fields.pop("examples") * mean
        return fields

    def to_scenario(self) -> Scenario:
        """Return the run, with a record of what was read. Raise an InputError if the values conflict."""
        fields = self._run_fields()
        read = tuple(
            (field, Scenario.show_field(field, value))
            for field, value in self.file_fields.items()
            if field in fields or field in Scenario.rivals_of(self.options.keys() - {"examples"})
        )
        name = _shorten(self.config.name)
        record = ConfigRecord(name, self.trainer_name, self.values, self.notes, read, self.batch_per_gpu)
        return Scenario.build(**fields, length_is_estimated=self._length_is_estimated, config=record)

    @property
    def _length_is_estimated(self) -> bool:
        """Whether the token count rests on a length that was estimated from characters."""
        field = "prompt_tokens" if self.kind.generates else "tokens_per_example"
        setting = self.config.settings.get(field)
        if not setting or self.data.get(field) != setting.value or ESTIMATED not in setting.source:
            return False
        return self.duration_field == "examples" or not self.is_packed

    @property
    def trainer_name(self) -> str:
        """The trainer, with the version that its defaults come from."""
        entry = self.config.entry
        return (
            f"{entry['name']}, with the defaults of {entry['version']}"
            if "version" in entry
            else entry["name"]
        )

    @property
    def values(self) -> tuple[tuple[str, str, str], ...]:
        """The label, value and source of each setting, with the defaults last."""
        rows = []
        for name, (value, text, source) in self.config.settings.items():
            if name in MODEL_ROLES and value:
                size = f"{display.count(value.params_total)} parameters"
                text += f" ({value.name}: {size})" if self.config.model_name else f" ({size})"
            is_used = name != "nodes" or self.config.get("gpus_per_node")
            if is_used and (name != "passes" or source != DEFAULT or self.duration_field == "examples"):
                rows.append((DECLARED[name].label, _shorten(text), _shorten(source)))
        return tuple(sorted(rows, key=lambda row: row[2] == DEFAULT))

    @property
    def notes(self) -> tuple[str, ...]:
        """What is priced only approximately, or not at all."""
        notes = self.config.notes[:_MAX_NOTES]
        if self.steps_are_a_ceiling:
            notes.append("The steps are a ceiling. Give the examples to see if the epochs end sooner.")
        elif self.duration_field == "steps" and "examples" in self.options:
            notes.append("The steps end this run, so the number of examples does not change the cost.")
        if self.exact_batch and self.exact_batch % 1 and self.kind.batch_field not in self.options:
            notes.append(
                f"On this GPU count, a batch of {self.rows_per_step:,} responses is not a whole number of prompts, "
                "which the trainer rejects."
            )
        if self.gpus and self.gpus_for_degrees and self.gpus % self.gpus_for_degrees:
            notes.append(
                f"Its parallel degrees are for {self.gpus_for_degrees:,} GPUs. Change them before a launch."
            )
        for field, value in self.data.items():
            if self.options.get(field, value) != value:
                notes.append(
                    f"{Scenario.label(field)} is taken as {value:,.0f}, which is the config's limit."
                )
        if self.config.unread:
            # A value might be a secret, and notes go into links and requests.
            keys = [key[:60] for key in self.config.unread]
            notes.append(f"Not modeled, and may change the cost: {display.listing(keys, _MAX_KEYS_NAMED)}.")
        return tuple(map(_shorten, notes))


def _only_a_cap(cap: float | None) -> str:
    return f" ({cap:,.0f} is only the cap)" if cap else ""


def _shorten(text: str) -> str:
    return text if len(text) <= MAX_RECORD_CHARS else text[: MAX_RECORD_CHARS - 1] + "…"
