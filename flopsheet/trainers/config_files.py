"""The files of one run: a config or a launch script, and the other files that it names."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import NamedTuple

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.files.text import decode
from flopsheet.trainers.entries import entries, recognize
from flopsheet.trainers.keys import Keys, read_keys

MAX_FILE_BYTES = 1_000_000
MAX_FILES = 8

# Given a path and the name of the file that mentions it, returns the file's name and content if it exists.
FindFile = Callable[[str, str], tuple[str, bytes] | None]

_SCRIPT = re.compile(
    r"\A#!|^#SBATCH|^([$!] ?)?(\w+=\S* +)*"
    r"([\w./~-]*python[\d.]*|torchrun|accelerate|deepspeed|trl|axolotl|tune|litgpt|llamafactory-cli|srun|uv) [^:=]",
    re.MULTILINE,
)
_TRAINER_FLAG = re.compile(r"--(model.name.or.path|num.layers|config)|actor_rollout_ref")
# The keys that name another file.
REFERENCES = (
    *("config", "config_file", "job.config_file", "accelerate_config"),
    *("deepspeed", "deepspeed_config_file", "deepspeed_config.deepspeed_config_file"),
)
_CONFIG_PATH = re.compile(r".*\.(ya?ml|toml|json)", re.IGNORECASE)


class SeveralRunsError(InputError):
    """A file that launches more than one run, which makes it a sweep."""


class ConfigFile(NamedTuple):
    """One file's keys. `trainer` is None for a command that leaves everything to the config that it names."""

    name: str
    keys: Keys
    trainer: str | None
    is_script: bool = False
    notes: tuple[str, ...] = ()

    @property
    def is_side_file(self) -> bool:
        """Whether it is an accelerate or DeepSpeed file."""
        return self.trainer is not None and "is_side_file" in entries()[self.trainer]

    @property
    def references(self) -> list[str]:
        """The paths of the other config files that it names."""
        return [self.keys[key] for key in REFERENCES if _CONFIG_PATH.fullmatch(self.keys.get(key, ""))]


def list_formats() -> str:
    """Return the names of the trainers that are read, as a phrase."""
    return display.listing([entry["name"] for entry in entries().values() if "version" in entry], 20)


def read_config_file(content: bytes | str, name: str) -> ConfigFile | None:
    """Return a config, a side file or a launch script, or None if the content is none of these."""
    text = decode(content, name, MAX_FILE_BYTES).replace("\u00a0", " ")
    is_script = _SCRIPT.search(text)
    keys = None if is_script else read_keys(text, name)
    if keys is None:
        return _read_script(text, name) if is_script or _TRAINER_FLAG.search(text) else None
    if "hydra.sweeper" in keys:
        raise SeveralRunsError(f"{name} describes a Hydra multirun. Price it as a sweep.")
    trainer = recognize(keys)
    return ConfigFile(name, keys, trainer) if trainer else None


def _read_script(text: str, name: str) -> ConfigFile | None:
    """Return the script's one command that starts a trainer, or None if it has none."""
    from flopsheet.trainers.commands import read_commands

    launches: dict[str, ConfigFile] = {}
    for line, keys, notes in read_commands(text, name):
        file = ConfigFile(name, keys, recognize(keys), True, tuple(notes))
        if file.references or (file.trainer and not file.is_side_file):
            launches[f"{line} {keys}"] = file
    if len(launches) > 1 or any("multirun" in file.keys for file in launches.values()):
        lines = display.listing([*dict.fromkeys(launch.split()[0] for launch in launches)])
        raise SeveralRunsError(
            f"{name} may launch several runs (line {lines}). Keep one, or price it as a sweep."
        )
    return next(iter(launches.values()), None)


def read_files(
    contents: Iterable[tuple[str, bytes | str]], find: FindFile | None
) -> tuple[list[ConfigFile], list[str]]:
    """Return the given files and those that they name, and the paths of any that are missing."""
    files = [_read_known_file(content, name) for name, content in contents]
    missing = []
    for file in files:  # The list grows as more files are found.
        if len(files) > MAX_FILES:
            raise InputError(f"A run can have at most {MAX_FILES} files.")
        for path in file.references:
            if any(PurePath(other.name).name == PurePath(path).name for other in files if other is not file):
                continue
            found = find and find(path, file.name)
            named = found and _read_known_file(found[1], found[0])
            if named and all(other.trainer != named.trainer or other.is_script for other in files):
                files.append(named)
            elif not named:
                missing.append(path)
    # A file that was given under another name stands in for the one that is named.
    unnamed = len(files) - 1 - sum(len(file.references) for file in files) + len(missing)
    return files, missing if unnamed < len(missing) else []


def _read_known_file(content: bytes | str, name: str) -> ConfigFile:
    file = read_config_file(content, name)
    if file is None:
        raise InputError(
            f"{name} is not a trainer's config or launch script. Flopsheet reads those of {list_formats()}, "
            "with accelerate and DeepSpeed files beside them."
        )
    return file
