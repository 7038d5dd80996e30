"""The commands of a launch script as flat keys. The script is followed, and never run."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from costcore.base.errors import InputError, quoted
from costcore.catalog.accelerators import match_accelerator
from flopsheet.sweeps.launches import OVERRIDE, Launch
from flopsheet.sweeps.sbatch import read_directives
from flopsheet.sweeps.shell import list_launches
from flopsheet.sweeps.shell_words import SINGLE_VALUE, UNKNOWN, show_word
from flopsheet.sweeps.slurm_options import parse_directives
from flopsheet.trainers.keys import Keys, normalize_key

# The environment variables that launchers read.
_VARIABLES = ("NPROC_PER_NODE", "NNODES", "NGPU", "CONFIG_FILE", "CUDA_VISIBLE_DEVICES")
_PROGRAM = re.compile(r"(.*/)?(trl|axolotl|llamafactory-cli|lmf|tune|litgpt)")
_CONFIG_FILE = re.compile(r"[^-][^=]*\.(ya?ml|toml|json)", re.IGNORECASE)
_GPU_TYPE = re.compile(r"([a-z][\w-]+):\d+$")
_NOT_IN_FILE = "$(a value that is not in the file)"


class Command(NamedTuple):
    """One command of a script: its flags and overrides as keys, and what is unclear about it."""

    line: int
    keys: Keys
    notes: list[str]


def read_commands(text: str, name: str) -> list[Command]:
    """Return the commands that a script launches, each with the GPUs that its #SBATCH lines request."""
    try:
        job_keys, variables, notes = _read_job(text)
        launches, assumptions = list_launches(text, {"HOME": "~", **variables})
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    commands = []
    for launch in launches:
        unclear = [*notes, *assumptions, *_describe_unknown_words(launch)]
        commands.append(Command(launch.line, job_keys | _read_words(launch), unclear))
    return commands


def _read_job(text: str) -> tuple[Keys, dict[str, str], list[str]]:
    """Return the keys that #SBATCH lines give, the variables that Slurm sets from them, and notes."""
    options = parse_directives(text)[0][0]
    if not options:
        return {}, {}, []
    job = read_directives(text)
    keys, variables, notes = {}, {}, []
    nodes = options["nodes"].value if "nodes" in options else "1"
    if nodes.isdecimal() and int(nodes):
        keys["sbatch.nodes"] = variables["SLURM_NNODES"] = variables["SLURM_JOB_NUM_NODES"] = nodes
        if job.gpus_per_run:
            per_node = f"{job.gpus_per_run / int(nodes):g}"
            keys["sbatch.gpus_per_node"] = variables["SLURM_GPUS_ON_NODE"] = per_node
    for option in options.values():
        gpu_type = _GPU_TYPE.search(option.value)
        if gpu_type and (card := match_accelerator(gpu_type[1])):
            keys["sbatch.gpu"] = card.id
    if "array" in options:
        notes.append("This is a job array, and one task is priced. A sweep counts them all.")
    return keys, variables, notes


def _read_words(launch: Launch) -> Keys:
    """Return a command's `--flag value` and `key=value` words as keys, with its program as "command"."""
    keys = {
        name.lower(): _show(launch.variables[name][0]) for name in _VARIABLES if launch.variables.get(name)
    }
    positionals = []
    flag = None
    for word in map(_show, launch.words):
        key, equals, value = word.partition("=")
        is_flag = re.match(r"--?[a-zA-Z]", word)
        if equals and (is_flag or OVERRIDE.fullmatch(word)):
            keys[normalize_key(key)] = value.strip("[]'\"")
            flag = None
        elif is_flag:
            flag = normalize_key(word)
            keys[flag] = "true"
        elif flag and not (word.endswith(".py") or _PROGRAM.fullmatch(word) or word == launch.program):
            keys[flag] = word
            flag = None
        else:
            flag = None
            positionals.append(word)
    if "cuda_visible_devices" in keys and "$" not in keys["cuda_visible_devices"]:
        keys["cuda_visible_devices"] = str(len(keys["cuda_visible_devices"].split(",")))
    if launch.is_multirun:
        keys["multirun"] = "true"
    return keys | _read_positionals(positionals, launch)


def _read_positionals(words: list[str], launch: Launch) -> Keys:
    """Return the program with its subcommands, its config file, and its last other argument."""
    programs = (place for place, word in enumerate(words) if _PROGRAM.fullmatch(word))
    start = next(programs, None)
    if start is None:
        program = next((word for word in words if word.endswith(".py")), launch.program)
        arguments = words[words.index(program) + 1 :] if program in words else []
    else:
        program, arguments = words[start], words[start + 1 :]
    subcommands = [word for word in arguments[:2] if re.fullmatch(r"\w+", word)]
    keys = {"command": " ".join([program.rpartition("/")[2], *subcommands])}
    for word in arguments[len(subcommands) :]:
        keys["config" if _CONFIG_FILE.fullmatch(word) else "argument"] = word
    return keys


def _show(word: str) -> str:
    """Return a word as text. One whose value only running the script would tell has a $ in it."""
    return _NOT_IN_FILE if word == SINGLE_VALUE else show_word(word).replace(f"={SINGLE_VALUE}", "=$_")


def _describe_unknown_words(launch: Launch) -> Iterator[str]:
    for previous, word in pairwise(["", *launch.words]):
        is_value = previous.startswith("-") and "=" not in previous
        # Most scripts pass "$@" on, and are started without arguments.
        if (
            word.startswith(UNKNOWN)
            and word.endswith(UNKNOWN)
            and not (is_value or "@" in show_word(word)[:3])
        ):
            yield f"{quoted(show_word(word))} on line {launch.line} is not in the file, and is taken to be empty."
