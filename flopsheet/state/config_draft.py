"""A trainer's config on its way to becoming the visitor's run: its files, and the answers so far."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self
from zlib import crc32

from pydantic import Field

from costcore.base.documents import Inputs
from costcore.catalog.architecture import Architecture
from costcore.estimator.pricing import with_price
from costcore.estimator.scenario import Scenario
from flopsheet.state.saved_runs import HARDWARE_FIELDS, is_example, with_history_from
from flopsheet.trainers.config import TrainerConfig, read_trainer_config
from flopsheet.trainers.config_files import read_config_file
from flopsheet.trainers.runs import ConfiguredRun
from flopsheet.trainers.settings import MODEL_ROLES, Setting


class ConfigDraft(Inputs):
    """The files and answers. They stay out of links, because a config may contain secrets.

    Attributes:
        files: The name and the text of each file.
        answers: What the visitor has typed or chosen, by the run's field.
        found: The settings that came from a dataset, an uploaded config.json or the Hub.
        uses_hub: Whether the visitor has asked for look-ups on the Hub.
        priced: The run that it last gave. The visitor's later edits of that run are kept when it is priced again.
        replaces: A checksum of the visitor's run when the form was opened. The form closes if that run changes.
    """

    files: tuple[tuple[str, str], ...]
    answers: dict[str, str] = Field(default={})
    found: dict[str, tuple[Architecture | float, str, str]] = Field(default={})
    uses_hub: bool = False
    priced: Scenario | None = None
    replaces: int | None = None

    def edit(self, /, **changes: Any) -> Self:
        """Return a changed copy, without the cached `config`, which `Inputs.edit` would pass on as a field."""
        return self.build(**{field: getattr(self, field) for field in type(self).model_fields} | changes)

    @cached_property
    def config(self) -> TrainerConfig:
        """What the files say, before anything was found or answered."""
        return read_trainer_config(self.files, self.answers.get("workload"))

    @property
    def questions(self) -> dict[str, str]:
        """The fields to ask for, each with its explanation. They stay the same while they are answered."""
        run = ConfiguredRun(self.config, {})
        questions = dict(run.needs)
        if run.steps_are_a_ceiling:
            questions["examples"] = "optional: the run ends sooner if its epochs do"
        return questions

    @property
    def workload_is_unclear(self) -> bool:
        """Whether only the command that runs the file would tell its training type."""
        return "workload" in self.answers or ConfiguredRun(self.config, {}).workload_is_unclear

    def gpu(self, current: Scenario) -> str:
        """Return the GPU type: as chosen, or else the file's, or else that of the visitor's current run."""
        own = Scenario.model_fields["gpu"].default if is_example(current) else current.gpu
        return str(self.answers.get("gpu") or self.config.get("gpu") or own)

    def configured(self, current: Scenario) -> ConfiguredRun:
        """Return the config with the answers. On the same GPU, it keeps the current run's prices."""
        options: dict[str, Any] = {
            field: self.answers[field] for field in self.answers.keys() & self.questions
        }
        if "model" in options:
            field = "params" if options["model"][:1].isdigit() else "model"
            options[field] = options.pop("model")
        options["gpu"] = self.gpu(current)
        if options["gpu"] == current.gpu and not is_example(current):
            options |= {
                field: value for field, value in current if field in HARDWARE_FIELDS and value is not None
            }
        found = {name: Setting(*setting) for name, setting in self.found.items()}
        return ConfiguredRun(self.config.with_settings(**found), options)

    def to_run(self, current: Scenario) -> Scenario:
        """Return the run that replaces the current one."""
        run = with_history_from(current, self.configured(current).to_scenario())
        if self.priced is None:
            return run
        if "gpus" not in self.questions and current.gpus != self.priced.gpus:
            run = run.with_gpus(current.gpus)
        unedited = self.priced.with_gpus(current.gpus)
        # The form's answers and the files that joined it replace the visitor's edits of the same fields.
        replaced = {*self._value_questions, *self.found, *HARDWARE_FIELDS, "length_is_estimated"}
        edits = {field: value for field, value in current if value != getattr(unedited, field)}
        return run.edit(**{field: edits[field] for field in edits.keys() - replaced})

    @property
    def _value_questions(self) -> set[str]:
        """The questions that the sidebar can also answer. A model is left out, since its label is not its id."""
        return self.questions.keys() - set(MODEL_ROLES)

    def reopened(self, current: Scenario) -> Self:
        """Return the draft with the values that the visitor has since edited in the sidebar as its answers."""
        answers = dict(self.answers)
        for field in self._value_questions:
            text = current.shown(field)
            if text and self.priced and text != self.priced.shown(field):
                answers[field] = text
        return self.edit(answers=answers)

    def with_answers_of(self, earlier: Self) -> Self:
        """Return the draft with an earlier one's answers, if that was another version of the same config."""
        is_same = all(
            getattr(self.config, part) == getattr(earlier.config, part)
            for part in ("name", "trainer", "model_name")
        )
        answers = {
            field: text for field, text in earlier.answers.items() if is_same and field in self.questions
        }
        return self.edit(answers=answers)

    def with_found(self, settings: dict[str, Setting]) -> Self:
        """Return the draft with these settings, which replace any typed answers for them."""
        answers = {field: text for field, text in self.answers.items() if field not in settings}
        return self.edit(found=self.found | settings, answers=answers)

    def with_files(self, files: Sequence[tuple[str, str]]) -> Self:
        """Return the draft with more files. Each replaces any other in its role, such as the DeepSpeed file."""
        by_role = {}
        for name, text in (*self.files, *files):
            file = read_config_file(text, name)
            by_role[file and file.role] = (name, text)
        return self.edit(files=tuple(by_role.values()))


def stamp_of(run: Scenario) -> int:
    """Return a checksum of a run that a reload does not change."""
    return crc32(with_price(run).model_dump_json(exclude={"past_runs"}).encode())
