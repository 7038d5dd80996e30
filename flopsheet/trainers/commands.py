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
from flopsheet.trainers.keys import Keys, clean_value, normalize_key

# The environment variables that launchers read.
_VARIABLES = ("NPROC_PER_NODE", "NNODES", "NGPU", "CONFIG_FILE", "CUDA_VISIBLE_DEVICES")
_PROGRAM = re.compile(r"(.*/)?(trl|axolotl|llamafactory-cli|lmf|tune|litgpt)")
_CONFIG_FILE = re.compile(r"[^-][^=]*\.(ya?ml|toml|json)", re.IGNORECASE)
_GPU_TYPE = re.compile(r"([a-z][\w-]+):\d+$")
_SECRET_FLAG = re.compile(r"(^|_)(token|key|password|secret)$")
_VARIABLE_NAME = re.compile(r"\$\{?[\w@\[\]]+\}?")
_NOT_IN_FILE = "$…"


class Command(NamedTuple):
    """One command of a script: its flags and overrides as keys, and what is unclear about it."""

    line: int
    is_multirun: bool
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
        commands.append(Command(launch.line, launch.is_multirun, job_keys | _read_words(launch), unclear))
    return commands


def _read_job(text: str) -> tuple[Keys, dict[str, str], list[str]]:
    """Return the keys that #SBATCH lines give, the variables that Slurm sets from them, and notes."""
    options = parse_directives(text)[0][0]
    if not options:
        return {}, {}, []
    job = read_directives(text)
    keys, variables, notes = {}, {}, []
    nodes = options["nodes"].value if "nodes" in options else "1"
    if re.fullmatch(r"[1-9][0-9]{0,5}", nodes):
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
    keys = _read_environment(launch)
    positionals = []
    flag: str | None = None  # the flag that the next word may be the value of
    for word in map(_show, launch.words):
        key, equals, value = word.partition("=")
        is_flag = re.match(r"--?[a-zA-Z]", word)
        is_program = word.endswith(".py") or _PROGRAM.fullmatch(word) or word == launch.program
        previous, flag = flag, None
        if previous and _SECRET_FLAG.search(previous) and not word.startswith("--"):
            continue
        if equals and (is_flag or OVERRIDE.fullmatch(word)):
            keys[normalize_key(key)] = value.strip("[]'\"")
        elif re.match("--no[-_]", word):
            keys[normalize_key(word).removeprefix("no_")] = "false"
        elif is_flag:
            flag = normalize_key(word)
            keys[flag] = "true"
        elif previous and not is_program:
            keys[previous] = word
        else:
            positionals.append(word)
    # These two list the GPUs, as in 0,1,2 or host:0,1@other:0,1.
    for key in keys.keys() & {"cuda_visible_devices", "include"}:
        if re.fullmatch(r"[\d,]+|[\w.-]+:\d[\w.:,@-]*", keys[key]):
            keys[key] = str(len(re.split("[,@]", keys[key])))
    return keys | _read_positionals(positionals, launch)


def _read_environment(launch: Launch) -> Keys:
    values = {name: _show(words[0]) for name in _VARIABLES if (words := launch.variables.get(name))}
    keys = {name.lower(): value for name, value in values.items()}
    # torchtitan's run_train.sh takes its config from this variable.
    if keys.pop("config_file", "").endswith(".toml"):
        keys["job.config_file"] = values["CONFIG_FILE"]
    return keys


def _read_positionals(words: list[str], launch: Launch) -> Keys:
    """Return the program with its subcommands, its config file, and its last other argument."""
    programs = (place for place, word in enumerate(words) if _PROGRAM.fullmatch(word))
    start = next(programs, None)
    if start is None:
        program = next((word for word in words if word.endswith(".py")), launch.program)
        arguments = words[words.index(program) + 1 :] if program in words else []
    else:
        program, arguments = words[start], words[start + 1 :]
    subcommands = [word for word in arguments[:2] if re.fullmatch(r"[\w-]+", word)]
    keys = {"command": " ".join([program.rpartition("/")[2], *subcommands])}
    for word in arguments[len(subcommands) :]:
        keys["config" if _CONFIG_FILE.fullmatch(word) else "argument"] = word
    return keys


def _show(word: str) -> str:
    """Return a word as text. A part that only running the script would give has a $, and no command's text."""

    def name_of(unknown: re.Match[str]) -> str:
        """Return an unknown variable's name. A command might contain a password."""
        source = show_word(unknown[0])
        return source if _VARIABLE_NAME.fullmatch(source) else _NOT_IN_FILE

    word = re.sub(f"{UNKNOWN}.*?{UNKNOWN}", name_of, word)
    return clean_value(re.sub(rf"(^|(?<==)){SINGLE_VALUE}(?=/|$)", _NOT_IN_FILE, word))


def _describe_unknown_words(launch: Launch) -> Iterator[str]:
    for previous, word in pairwise(["", *launch.words]):
        is_value = previous.startswith("-") and "=" not in previous
        # Most scripts pass "$@" on, and are started without arguments.
        if (
            word.startswith(UNKNOWN)
            and word.endswith(UNKNOWN)
            and not (is_value or "@" in show_word(word)[:3])
        ):
            yield f"{quoted(_show(word))} on line {launch.line} is not in the file, and is taken to be empty."
