"""The #SBATCH directives of a script: array size, GPUs for each task, and the time limit."""

import math
import re
import shlex

import numpy as np

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.sweeps.found import FoundSweep, whole_number
from flopsheet.tables.durations import time_limit_minutes

_DIRECTIVE = re.compile(r"^[ \t]*#SBATCH\s", re.MULTILINE)
_SHORT = {"a": "array", "N": "nodes", "n": "ntasks", "G": "gpus", "t": "time", "J": "job-name"}
_MAX_INDEX = 4_000_000  # Slurm's own limit
_MAX_DIRECTIVE_CHARS = 20_000


def is_script(text: str) -> bool:
    return bool(_DIRECTIVE.search(text))


def read(text: str) -> FoundSweep:
    options = _options(text)
    indices, _, throttle = options.get("array", "0").partition("%")
    try:
        minutes = time_limit_minutes(options.get("time", "0"))
    except ValueError as error:
        raise InputError(f"--time {quoted(options['time'])} {error}.") from None
    gpus = _gpus_per_task(options)
    notes = [
        f"Each task holds {display.plural(gpus, 'GPU')}."
        if gpus
        else "The script does not say how many GPUs a task holds."
    ]
    notes.append(
        f"Its time limit is {display.duration(minutes / 60)}." if minutes else "It sets no time limit."
    )
    if "exclusive" in options:
        gpus = None
        notes.append(
            "With --exclusive it takes every GPU on its nodes, and the script cannot say how many that is."
        )
    if throttle:
        notes.append(f"%{throttle[:9]} limits how many run at once, not the cost.")
    return FoundSweep(
        name=options.get("job-name", "").strip() or "sbatch array",
        axes={"array task": _array_size(indices)},
        gpus_per_run=gpus,
        time_limit_hours=minutes / 60 if minutes else None,
        max_parallel=whole_number(throttle, "The array's % limit") if throttle.strip("0") else None,
        notes=notes,
    )


def _options(text: str) -> dict[str, str]:
    """Directives end at the first command, and a later one replaces an earlier one."""
    words: list[str] = []
    room = _MAX_DIRECTIVE_CHARS
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if line and not line.startswith("#"):
            break
        if _DIRECTIVE.match(line):
            if (room := room - len(line)) < 0:
                raise InputError(
                    f"Its directives are longer than {_MAX_DIRECTIVE_CHARS:,} characters, the limit."
                )
            try:
                words += shlex.split(line.removeprefix("#SBATCH"), comments=True)
            except ValueError:
                raise InputError(f"Line {number} has a quote that is never closed.") from None
    if not words:
        raise InputError("Its #SBATCH lines come after the first command, where Slurm ignores them.")
    if "hetjob" in words or "packjob" in words:
        raise InputError(
            "It is a heterogeneous job, which Flopsheet does not add up. Type its GPU-hours instead."
        )
    options = {}
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            options[name] = value if equals else following
        elif word.startswith("-") and word[1:2] in _SHORT:
            options[_SHORT[word[1]]] = word[2:].lstrip("=") or following
    return options


def _array_size(indices: str) -> int:
    used = np.zeros(_MAX_INDEX + 1, dtype=bool)
    for part in indices.strip("[]").split(","):
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9})(?::(\d{1,9}))?)?", part, re.ASCII)
        first, last, step = (
            (int(match[1]), int(match[2] or match[1]), int(match[3] or 1)) if match else (1, 0, 0)
        )
        if last < first or step == 0 or last > _MAX_INDEX:
            raise InputError(
                f"--array has {quoted(part)}, where it needs N, A-B or A-B:STEP with A ≤ B ≤ {_MAX_INDEX:,} and a "
                "step above 0. Shell variables are not expanded in directives."
            )
        used[first : last + 1 : step] = True
    return int(np.count_nonzero(used))


def _gpus_per_task(options: dict[str, str]) -> int | None:
    """For one array task. A range of nodes is taken at its top, since the result is a ceiling."""

    def number(name: str) -> int | None:
        return whole_number(re.split("[-,]", options[name])[-1], f"--{name}") if name in options else None

    def listed(name: str, prefix: str = "") -> int:
        """Sums `[type:]count` entries; under --gres only those for GPUs, whose count may be left out."""
        entries = [each.removeprefix("gres/").split(":") for each in options.get(name, "").split(",") if each]
        counts = [
            "1"
            if prefix and len(entry) < 3 and not entry[-1].isdigit() and "$" not in entry[-1]
            else entry[-1]
            for entry in entries
            if not prefix or entry[0] == prefix
        ]
        return sum(whole_number(count, f"--{name}") for count in counts if count != "0")

    tasks, tasks_per_node = number("ntasks"), number("ntasks-per-node")
    nodes = number("nodes") or (math.ceil(tasks / tasks_per_node) if tasks and tasks_per_node else 1)
    per_node = listed("gpus-per-node") or listed("gres", "gpu")
    return (
        listed("gpus")
        or nodes * per_node
        or listed("gpus-per-task") * (tasks or nodes * (tasks_per_node or 1))
        or None
    )
