"""Reads a trainer's config or launch script, with the side files that go with it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, Self

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.catalog.architecture import Architecture
from costcore.catalog.models import from_config, match_preset, preset
from flopsheet.trainers.config_files import REFERENCES, FindFile, list_formats, read_files
from flopsheet.trainers.entries import SHAPE_PREFIX, DatasetName, Entry, KeyReader, entries, recognize
from flopsheet.trainers.keys import Keys
from flopsheet.trainers.settings import Setting

_OTHER_SIZES = ", with the other sizes"
# torchtune names a model by the function that builds it.
_BUILDER = re.compile(r"^torchtune\.models\.[\w.]+\.(q?lora_)?")


@dataclass(frozen=True)
class TrainerConfig:
    """What a run's files say. The value of the settings `model` and `teacher` is an Architecture, if it is known."""

    name: str
    trainer: str
    entry: Entry
    settings: Mapping[str, Setting]
    datasets: list[DatasetName]
    notes: list[str]
    unread: Keys

    def get(self, name: str) -> Any:
        """Return a setting's value, or None."""
        return self.settings[name].value if name in self.settings else None

    def with_settings(self, **settings: Setting) -> Self:
        """Return the config with more settings."""
        return replace(self, settings={**self.settings, **settings})

    @property
    def is_side_file(self) -> bool:
        """Whether there is only an accelerate or DeepSpeed file, and so no run."""
        return "is_side_file" in self.entry

    @property
    def unreadable(self) -> list[str]:
        """The settings that a file states, but whose values are not known."""
        return [name for name, setting in self.settings.items() if setting.value is None]

    @property
    def model_name(self) -> str:
        """The model's name or path as it is written, or "" if the files give only its sizes."""
        model = self.settings.get("model")
        return model.text if model and not model.source.endswith(_OTHER_SIZES) else ""


def read_trainer_config(
    contents: Iterable[tuple[str, bytes | str]], workload: str | None = None, find: FindFile | None = None
) -> TrainerConfig:
    """Return the one run that these files describe. Each is a name and its content.

    Files that they name are read too, if `find` finds them. A `workload` overrides the one in the files.
    """
    files, missing = read_files(contents, find)
    # A command's flags override a config, which overrides a side file.
    files.sort(key=lambda file: (file.is_script, not file.is_side_file))
    runs = [file for file in files if not file.is_side_file]
    if len({file.is_script for file in runs}) < len(runs):
        raise InputError(
            f"{display.listing([file.name for file in runs])} are several runs. Give one at a time."
        )
    keys: Keys = {}
    for file in files:
        # In a side file, "auto" leaves the value to the trainer.
        keys |= {
            key: value for key, value in file.keys.items() if not (file.is_side_file and value == "auto")
        }
    name, trainer = PurePath(files[-1].name).name, recognize(keys)
    if trainer is None or (runs and "is_side_file" in entries()[trainer]):
        paths = display.listing([quoted(path, 200) for path in missing or runs[0].references])
        raise InputError(f"{name} keeps the run's settings in {paths}. Give the files together.")

    reader = KeyReader(entries()[trainer], keys)
    try:
        reader.apply_rules(workload)
        settings, datasets = _with_models(reader.read_all(), name), reader.read_datasets()
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    notes = [note for file in files for note in file.notes] + reader.notes
    notes += [f"It names {quoted(path, 200)}, which was not read. Give that file too." for path in missing]
    if not runs:
        notes.append(
            f"This {reader.entry['name']} file describes no run. Give it with a config of {list_formats()}."
        )
    reader.understood.update(REFERENCES, ["command", "argument"])
    reader.understood.update(key for file in files if file.is_side_file for key in file.keys)
    unread = reader.list_unread() if runs else {}
    return TrainerConfig(name, trainer, reader.entry, settings, datasets, [*dict.fromkeys(notes)], unread)


def _with_models(settings: dict[str, Setting], name: str) -> dict[str, Setting]:
    """Return the settings with each model's name looked up among the presets, or else its shape counted."""
    shape = {key: settings.pop(key) for key in list(settings) if key.startswith(SHAPE_PREFIX)}
    flavor, mlp_ratio = settings.pop("flavor", None), settings.pop("mlp_ratio", None)
    if flavor:
        settings["model"] = Setting(None, f"{settings['model'].text} {flavor.text}", flavor.source)
    for role in settings.keys() & {"model", "teacher"}:
        preset_id = match_preset(_BUILDER.sub("", settings[role].text))
        settings[role] = settings[role]._replace(value=preset_id and preset(preset_id))
    if "model" not in settings and f"{SHAPE_PREFIX}hidden_size" in shape:
        settings = {"model": _count_shape(shape, mlp_ratio, name), **settings}
    return settings


def _count_shape(shape: dict[str, Setting], mlp_ratio: Setting | None, name: str) -> Setting:
    """Return the model of a config that gives its sizes in place of a name."""
    for setting in shape.values():
        if setting.value is None:
            return setting._replace(source=setting.source + _OTHER_SIZES)
    config = {key.removeprefix(SHAPE_PREFIX): setting.value for key, setting in shape.items()}
    if mlp_ratio:
        config.setdefault("intermediate_size", int(mlp_ratio.value * config["hidden_size"]) // 64 * 64)
    config.setdefault("moe_intermediate_size", config.get("intermediate_size"))
    config.setdefault("num_key_value_heads", config.get("num_attention_heads"))
    counted: Architecture = from_config(config, name)
    model = counted.edit(name=f"your {display.count(counted.params_total)} model", note="")
    hidden = shape[f"{SHAPE_PREFIX}hidden_size"]
    return Setting(model, f"{model.layers:,} layers, {model.hidden:,} wide", hidden.source + _OTHER_SIZES)
