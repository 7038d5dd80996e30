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
from flopsheet.trainers.config_files import (
    REFERENCES,
    ConfigFile,
    FindFile,
    NoConfigError,
    list_formats,
    read_files,
)
from flopsheet.trainers.entries import SHAPE_PREFIX, DatasetName, Entry, KeyReader, entries, recognize
from flopsheet.trainers.keys import Keys
from flopsheet.trainers.settings import MODEL_ROLES, Setting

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
    notes: list[str]
    unread: Keys

    def get(self, name: str) -> Any:
        """Return a setting's value, or None."""
        return self.settings[name].value if name in self.settings else None

    def with_settings(self, **settings: Setting) -> Self:
        """Return the config with more settings."""
        return replace(self, settings={**self.settings, **settings})

    @property
    def datasets(self) -> tuple[DatasetName, ...]:
        """The datasets that it names."""
        return self.get("datasets") or ()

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

    A command's flags override a config, which overrides a side file. Files that they name are read too,
    if `find` finds them. A `workload` overrides the one in the files.
    """
    files, missing = read_files(contents, find)
    main_files = [files[role] for role in ("config", "script") if role in files]
    main_keys = {key: value for file in main_files for key, value in file.keys.items()}
    keys = _side_file_keys(files, missing) | main_keys
    name, trainer = PurePath((main_files or [*files.values()])[-1].name).name, recognize(keys)
    if trainer is None or (main_files and "is_side_file" in entries()[trainer]):
        paths = display.listing([quoted(path, 200) for path in missing.values()] or ["a config"])
        raise NoConfigError(f"{name} keeps the run's settings in {paths}. Give that too.")

    flags = files["script"].keys if "script" in files else {}
    reader = KeyReader(entries()[trainer], keys, flags)
    try:
        reader.apply_rules(workload)
        settings, datasets = _with_models(reader.read_all(), name), reader.read_datasets()
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if datasets:
        names = display.listing([dataset.label for dataset in datasets], 5)
        settings["datasets"] = Setting(tuple(datasets), names, reader.dataset_key)
    notes = [note for file in main_files for note in file.notes] + reader.notes
    notes += [
        f"It names {quoted(path, 200)}, which was not read. Give that file too." for path in missing.values()
    ]
    if not main_files:
        notes = [
            f"This {reader.entry['name']} file describes no run. Give it with a config of {list_formats()}."
        ]
    reader.understood.update(REFERENCES, ["command", "argument"])
    unread = reader.list_unread(keys.keys() - main_keys.keys()) if main_files else {}
    return TrainerConfig(name, trainer, reader.entry, settings, [*dict.fromkeys(notes)], unread)


def _side_file_keys(files: Mapping[str, ConfigFile], missing: Mapping[str, str]) -> Keys:
    """Return the keys of the accelerate and DeepSpeed files. A missing file gives only its name."""
    keys: Keys = {}
    for role in ("accelerate", "deepspeed"):
        if role in files:  # "auto" leaves a value to the trainer.
            keys |= {key: value for key, value in files[role].keys.items() if value != "auto"}
        elif role in missing:
            keys[f"name of the {role} file"] = PurePath(missing[role]).name
    return keys


def _with_models(settings: dict[str, Setting], name: str) -> dict[str, Setting]:
    """Return the settings with each model's name looked up among the presets, or else its shape counted."""
    shape = {key: settings.pop(key) for key in list(settings) if key.startswith(SHAPE_PREFIX)}
    flavor, mlp_ratio = settings.pop("flavor", None), settings.pop("mlp_ratio", None)
    if flavor:
        settings["model"] = Setting(None, f"{settings['model'].text} {flavor.text}", flavor.source)
    for role in settings.keys() & MODEL_ROLES:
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
