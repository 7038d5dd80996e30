"""The files of one run: a config or a launch script, and the other files that it names."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.files.text import decode
from flopsheet.trainers.entries import entries, recognize
from flopsheet.trainers.keys import Keys, read_keys

MAX_FILE_BYTES = 1_000_000

# Given a path and the name of the file that mentions it, returns the file's name and content if it exists.
FindFile = Callable[[str, str], tuple[str, bytes] | None]

_SCRIPT = re.compile(
    r"\A#!|^#SBATCH|^([$!] ?)?(\w+=\S* +)*"
    r"([\w./~-]*python[\d.]*|torchrun|accelerate|deepspeed|trl|axolotl|tune|litgpt|llamafactory-cli|srun|uv) [^:=]",
    re.MULTILINE,
)
_TRAINER_FLAG = re.compile(r"--(model.name.or.path|num.layers|config)|actor_rollout_ref|CONFIG_FILE=")
# The keys that name another file, with the role that it has.
REFERENCES = {
    "config": "config",
    "job.config_file": "config",
    "config_file": "accelerate",
    "accelerate_config": "accelerate",
    "deepspeed": "deepspeed",
    "deepspeed_config": "deepspeed",
    "deepspeed_config_file": "deepspeed",
    "deepspeed_config.deepspeed_config_file": "deepspeed",
}
_CONFIG_PATH = re.compile(r".*\.(ya?ml|toml|json)", re.IGNORECASE)
_NOT_TRAINING = re.compile(
    r"(?<![a-z])(prep|preprocess|prepare|download|convert|merge|export|quantize|eval|evaluate|inference|chat|serve)\b"
)


class SeveralRunsError(InputError):
    """A file that launches more than one run, which makes it a sweep."""


class NoConfigError(InputError):
    """A side file or a launch script, without the config that it goes with."""


class ConfigFile(NamedTuple):
    """One file's keys. `trainer` is None for a command that leaves everything to the config that it names."""

    name: str
    keys: Keys
    trainer: str | None
    is_script: bool = False
    notes: tuple[str, ...] = ()

    @property
    def role(self) -> str:
        """One of "script", "config", "accelerate" and "deepspeed". A run has at most one file in each role."""
        if self.is_script:
            return "script"
        return str(self.trainer) if "is_side_file" in entries()[str(self.trainer)] else "config"

    @property
    def references(self) -> dict[str, str]:
        """The paths of the other files that it names, by their roles. torchtune's configs need no extension."""
        is_tune = self.keys.get("command", "").startswith("tune run")
        return {
            role: self.keys[key]
            for key, role in REFERENCES.items()
            if key in self.keys and (is_tune or _CONFIG_PATH.fullmatch(self.keys[key]))
        }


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

    files, lines, is_multirun = [], [], False
    for command in read_commands(text, name):
        file = ConfigFile(name, command.keys, recognize(command.keys), True, tuple(command.notes))
        program = command.keys["command"].replace("_", " ")
        trains = file.trainer or (file.references and not _NOT_TRAINING.search(program))
        if trains and file not in files:
            files.append(file)
            lines.append(str(command.line))
            is_multirun |= command.is_multirun
    if len(files) > 1 or is_multirun:
        where = display.listing([*dict.fromkeys(lines)])
        raise SeveralRunsError(
            f"{name} may launch several runs (line {where}). Keep one, or price it as a sweep."
        )
    return next(iter(files), None)


def read_files(
    contents: Iterable[tuple[str, bytes | str]], find: FindFile | None
) -> tuple[dict[str, ConfigFile], dict[str, str]]:
    """Return the given files and those that they name, and the paths of any that are missing. Both are by role."""
    files: dict[str, ConfigFile] = {}
    for name, content in contents:
        file = _read_known_file(content, name)
        if files.setdefault(file.role, file) != file:
            raise InputError(f"{files[file.role].name} and {name} are for several runs. Give one at a time.")
    missing = {}
    for role in ("script", "config", "accelerate"):
        references = files[role].references if role in files else {}
        for named_role, path in references.items():
            if named_role in files:
                continue
            if found := find and find(path, files[role].name):
                file = _read_known_file(found[1], found[0])
                files.setdefault(file.role, file)
            else:
                missing[named_role] = path
    return files, missing


def _read_known_file(content: bytes | str, name: str) -> ConfigFile:
    file = read_config_file(content, name)
    if file is None:
        raise InputError(
            f"{name} is not a trainer's config or launch script. Flopsheet reads those of {list_formats()}, "
            "with accelerate and DeepSpeed files beside them."
        )
    return file
