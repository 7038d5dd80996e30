"""A Slurm job as a sweep: its array tasks, each task's GPUs, and its time limit."""

import difflib
import re
import textwrap
from dataclasses import replace

import numpy as np

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.files.questions import Question
from flopsheet.sweeps.parsed_sweep import ParsedSweep, ask_gpu_hours, ask_runs, line_number
from flopsheet.sweeps.slurm_limits import NOT_A_COUNT, PLACEHOLDER, count_gpus, read_time_limits
from flopsheet.sweeps.slurm_options import Options, SlurmOption, parse_directives
from flopsheet.sweeps.slurm_programs import SBATCH, Program

TASK_AXIS = "array task"

_MAX_ARRAY_INDEX = 4_000_000  # Slurm's own limit
_ARRAY_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9})(?::(\d{1,9}))?)?(?:%(\d{0,9}))?", re.ASCII)
_COUNTED_OPTIONS = ("array", "gpus", "gres", "nodes", "ntasks", "time", "exclusive")


def read_directives(script: str) -> ParsedSweep:
    """Return the job that a script's #SBATCH lines describe, with notes on how they were read."""
    # A script that is indented throughout was pasted from a web page.
    components, ignored_lines = parse_directives(textwrap.dedent(script))
    if ignored_lines and not any(components):
        raise InputError(
            f"Slurm ignores its #SBATCH lines, starting at line {ignored_lines[0]}: they are indented, or come "
            "after the first command."
        )
    job = read_job(components, script, SBATCH)
    notes = []
    if job.gpus_per_run:
        gpus = display.plural(job.gpus_per_run, "GPU")
        if any(re.search("[-,]", options["nodes"].value) for options in components if "nodes" in options):
            gpus = "up to " + gpus
        notes.append(f"Each task uses {gpus}.")
    if job.time_limit_hours:
        notes.append(f"Its time limit is {display.duration(job.time_limit_hours)}.")
    if job.max_parallel:
        notes.append(f"%{job.max_parallel} limits how many tasks run at once, not the cost.")
    if ignored_lines:
        notes.append(
            f"Slurm ignores {display.plural(len(ignored_lines), '#SBATCH line')} (indented, or after the first "
            f"command), starting at line {ignored_lines[0]}."
        )
    unknown = _list_unknown_options(components, SBATCH)
    if unknown and not job.hours_question:
        notes.append(f"{unknown[0]} is assumed to be a plugin's option that changes no count.")
    return replace(job, notes=notes)


def read_job(components: list[Options], script: str, program: Program) -> ParsedSweep:
    """Return the tasks, GPUs and time limit of a job with these options and this script."""
    name = ""
    if "job-name" in components[0]:
        name = components[0]["job-name"].value.strip()
    question = _find_unread_option(components, script, program)
    job = ParsedSweep(name or "sbatch array", {TASK_AXIS: 1}, runs_question=question)
    for array in filter(None, (options.get("array") for options in components)):
        if len(components) > 1:
            raise InputError(f"{array} is in a heterogeneous job, so sbatch would reject it.")
        job = _add_array(job, array)
    try:
        minutes = read_time_limits(components)
        if all(minutes):
            job = replace(job, time_limit_hours=max(minutes) / 60)
        gpus, gpu_question = count_gpus(components)
    except Question as unreadable:
        return replace(job, hours_question=unreadable)
    if question or gpu_question:
        return replace(job, hours_question=question or gpu_question)
    if not any(gpus):
        return replace(job, hours_question=ask_gpu_hours("The job does not say how many GPUs a task uses."))
    job = replace(job, gpus_per_run=sum(gpus))
    if not all(minutes):
        return replace(job, hours_question=ask_gpu_hours("The job sets no time limit."))
    # The components of a heterogeneous job can have different limits.
    return replace(job, time_limit_hours=float(np.average(minutes, weights=gpus)) / 60)


def _list_unknown_options(components: list[Options], program: Program) -> list[SlurmOption]:
    return [options[name] for options in components for name in options if name not in program.needs_value]


def _find_unread_option(components: list[Options], script: str, program: Program) -> Question | None:
    """Return a Question about a PBS or LSF directive, or a likely typo, since either may change any count."""
    foreign = re.search(r"^#(PBS|BSUB)\s", script, re.MULTILINE)
    if foreign and "ignore-pbs" not in components[0]:
        return ask_runs(
            f"sbatch obeys the #{foreign[1]} directive on line {line_number(foreign)}, which Flopsheet does not read."
        )
    for option in _list_unknown_options(components, program):
        words = re.split("[-_]", option.name.lower())
        if any(difflib.get_close_matches(word, _COUNTED_OPTIONS, cutoff=0.7) for word in words):
            return ask_runs(f"{option} is not one of Slurm's own options, and may change the job's size.")
    return None


def _add_array(job: ParsedSweep, array: SlurmOption) -> ParsedSweep:
    """Return the job with the number of tasks in its --array, and how many may run at once."""
    if PLACEHOLDER.search(array.value):
        return replace(job, axes={TASK_AXIS: None}, runs_question=ask_runs(f"{array} {NOT_A_COUNT}"))
    malformed = InputError(
        f"{array} needs N, A-B or A-B:STEP, with A ≤ B ≤ {_MAX_ARRAY_INDEX:,} and a step above 0."
    )
    is_listed = np.zeros(_MAX_ARRAY_INDEX + 1, dtype=bool)
    max_parallel = None
    for part in filter(None, re.sub(r"[][]", "", array.value).split(",")):
        match = _ARRAY_RANGE.fullmatch(part.strip())
        if not match:
            raise malformed
        first, last, step = int(match[1]), int(match[2] or match[1]), int(match[3] or 1)
        if not (step and first <= last <= _MAX_ARRAY_INDEX):
            raise malformed
        is_listed[first : last + 1 : step] = True
        max_parallel = max_parallel or int(match[4] or 0) or None
    tasks = int(np.count_nonzero(is_listed))
    if not tasks:
        raise malformed
    return replace(job, axes={TASK_AXIS: tasks}, max_parallel=max_parallel, runs_question=None)
