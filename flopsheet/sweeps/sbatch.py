"""The #SBATCH directives of a script: array size, GPUs for each task, and the time limit."""

import difflib
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.files.durations import time_limit_minutes
from flopsheet.sweeps.found import FoundSweep, line_at
from flopsheet.sweeps.slurm_limits import count_gpus
from flopsheet.sweeps.slurm_options import Options, SbatchOption, Unclear, components
from flopsheet.sweeps.slurm_programs import SBATCH, Program

_MAX_INDEX = 4_000_000  # Slurm's own limit
_TASKS = re.compile(r"(\d{1,9})(?:-(\d{1,9})(?::(\d{1,9}))?)?(?:%(\d{0,9}))?", re.ASCII)
_PLACEHOLDER = re.compile(r"[$`{<]")
_COUNTED = ("array", "gpus", "gres", "nodes", "ntasks", "time", "exclusive")


def is_script(text: str) -> bool:
    return bool(re.search(r"^[ \t]*#SBATCH(?![\w,.])", text, re.MULTILINE))


def read(text: str) -> FoundSweep:
    """Return the job that a script's directives describe, with notes on how they were read."""
    # A script that is indented throughout was pasted from a page.
    parts, ignored = components(textwrap.dedent(text))
    if ignored and not any(parts):
        raise InputError(
            f"Slurm ignores its #SBATCH lines, from line {ignored[0]} on: they are indented, or come after "
            "the first command."
        )
    found = job_of(parts, text, SBATCH)
    return replace(found, notes=list(_notes(found, parts, ignored)))


def job_of(parts: list[Options], text: str, program: Program) -> FoundSweep:
    """Return the tasks, GPUs and time limit of a job that has these options and this script."""
    array = next((part["array"] for part in parts if "array" in part), None)
    if array and len(parts) > 1:
        raise InputError(f"{array} is in a heterogeneous job, so sbatch would refuse it.")
    name = parts[0]["job-name"].value.strip() if "job-name" in parts[0] else ""
    doubt = next(_doubts(text, parts[0], _foreign(parts, program)), "")
    found = FoundSweep(name or "sbatch array", {"array task": 1}, unbounded="" if array else doubt)
    try:
        tasks, throttle = _array(array) if array else (1, None)
        found = replace(found, axes={"array task": tasks}, max_parallel=throttle)
    except Unclear as unclear:
        found = replace(found, axes={"array task": None}, unbounded=str(unclear))
    return _with_ceiling(found, parts, doubt)


def _foreign(parts: list[Options], program: Program) -> list[SbatchOption]:
    return [option for part in parts for option in part.values() if option.name not in program.needs_value]


def _doubts(text: str, options: Options, foreign: list[SbatchOption]) -> Iterator[str]:
    """Lines that may change any of the counts."""
    if (other := re.search(r"^#(PBS|BSUB)\s", text, re.MULTILINE)) and "ignore-pbs" not in options:
        yield f"sbatch also obeys #{other[1]} directives, as on line {line_at(other)}, which Flopsheet does not read."
    for option in foreign:
        words = re.split("[-_]", option.name.lower())
        if any(difflib.get_close_matches(word, _COUNTED, cutoff=0.7) for word in words):
            yield f"{option} is not one of Slurm's own options, and may change what the job holds."


def _array(option: SbatchOption) -> tuple[int, int | None]:
    """The number of tasks, and how many may run at once."""
    if _PLACEHOLDER.search(option.value):
        raise Unclear.value_of(option)
    used, throttle = np.zeros(_MAX_INDEX + 1, dtype=bool), None
    for part in filter(None, re.sub(r"[][]", "", option.value).split(",")):
        match = _TASKS.fullmatch(part.strip())
        first, last, step = (
            (int(match[1]), int(match[2] or match[1]), int(match[3] or 1)) if match else (1, 0, 0)
        )
        if not match or last < first or step == 0 or last > _MAX_INDEX:
            raise InputError(
                f"{option} needs N, A-B or A-B:STEP, with A ≤ B ≤ {_MAX_INDEX:,} and a step above 0."
            )
        used[first : last + 1 : step] = True
        throttle = throttle or int(match[4] or 0) or None
    if not used.any():
        raise InputError(f"{option} lists no task.")
    return int(np.count_nonzero(used)), throttle


def _with_ceiling(found: FoundSweep, parts: list[Options], doubt: str) -> FoundSweep:
    try:
        limits = list(limits_in_minutes(parts))
        if all(limits):
            found = replace(found, time_limit_hours=max(limits) / 60)
        counts = [count_gpus(part) for part in parts]
    except Unclear as unclear:
        return replace(found, unknown_hours=str(unclear))
    if doubt := doubt or next((count.doubt for count in counts if count.doubt), ""):
        return replace(found, unknown_hours=doubt)
    gpus = [count.gpus for count in counts]
    if not any(gpus):
        return replace(found, unknown_hours="The job does not say how many GPUs a task holds.")
    found = replace(found, gpus_per_run=sum(gpus))
    if not all(limits):
        return replace(found, unknown_hours="The job sets no time limit.")
    # The parts of a heterogeneous job may each have their own limit.
    return replace(found, time_limit_hours=float(np.average(limits, weights=gpus)) / 60)


def limits_in_minutes(parts: list[Options]) -> Iterator[int]:
    """Yield each part's time limit, or zero for none. A part with no limit of its own keeps the one before it."""
    minutes = 0
    for option in (part.get("time") for part in parts):
        if option and _PLACEHOLDER.search(option.value):
            raise Unclear.value_of(option)
        try:
            minutes = time_limit_minutes(option.value) or 0 if option else minutes
        except ValueError as error:
            raise InputError(f"{option} {error}.") from None
        yield minutes


def _notes(found: FoundSweep, parts: list[Options], ignored: list[int]) -> Iterator[str]:
    if found.gpus_per_run:
        ranged = any(re.search("[-,]", part["nodes"].value) for part in parts if "nodes" in part)
        yield f"Each task holds {'up to ' if ranged else ''}{display.plural(found.gpus_per_run, 'GPU')}."
    if found.time_limit_hours:
        yield f"Its time limit is {display.duration(found.time_limit_hours)}."
    if found.max_parallel:
        yield f"%{found.max_parallel} limits how many run at once, not the cost."
    if ignored:
        yield (
            f"Slurm ignores {display.plural(len(ignored), '#SBATCH line')}, indented or after the first "
            f"command, from line {ignored[0]}."
        )
    if (foreign := _foreign(parts, SBATCH)) and not found.unknown_hours:
        yield f"{foreign[0]} is taken for a plugin's option, which changes no count."
