"""The runs that a shell script launches, on its own or in each task of an sbatch job."""

import re
from collections import Counter
from dataclasses import replace

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.planning.sweep import MAX_SWEEPS
from flopsheet.sweeps import hydra
from flopsheet.sweeps.hydra_values import check_length, count_values
from flopsheet.sweeps.launches import OVERRIDE, Launch
from flopsheet.sweeps.parsed_sweep import ParsedSweep, ask_gpu_hours, ask_runs, line_number
from flopsheet.sweeps.shell import list_launches
from flopsheet.sweeps.shell_words import UNKNOWN, show_word

# What a program's file name says about it.
_TRAINING = re.compile(r"train|tun(e|ing)|(?<![a-z])(sft|dpo|grpo|ppo)(?![a-z])")
_UTILITY = re.compile(
    r"(?<![a-z])(prep|prepare|preprocess|download(er)?|convert|setup|check|plots?|aggregate|report|upload"
    r"|clean(up)?)(?![a-z])"
)
_EVALUATION = re.compile(r"(?<![a-z])eval(uate|uation)?(?![a-z])")

_OTHER_SCHEDULERS_ARRAY = re.compile(r"^#(PBS\b.* -[Jt]|\$.* -t|BSUB\b.* -J ?[^\s[]*\[)", re.MULTILINE)
_SBATCH_CALL = re.compile(r"^[^#\n]*\bsbatch ", re.MULTILINE)
_REQUEUE_CALL = re.compile(r"^[^#\n]*\bscontrol +requeue", re.MULTILINE)
_SUBMITS_MORE = "Line {} submits more jobs, which the time limit does not cover."


def read_script(text: str) -> list[ParsedSweep]:
    """Return one sweep for each multirun and one for the single runs, or none for one plain command."""
    if array := _OTHER_SCHEDULERS_ARRAY.search(text):
        raise ask_runs(f"Line {line_number(array)} makes a job array for a scheduler other than Slurm.")
    launches, notes = list_launches(text)
    sweeps = _count_launches(launches, notes, in_job=False)
    if sum(launch.runs for launch in launches) > 1 or any(launch.is_multirun for launch in launches):
        return sweeps
    return []


def add_task_runs(job: ParsedSweep, text: str) -> ParsedSweep:
    """Return the Slurm job with its tasks multiplied by the runs that its script launches."""
    if requeue := _REQUEUE_CALL.search(text):
        job = _drop_ceiling(
            job, f"Line {line_number(requeue)} requeues the job, which restarts its time limit."
        )
    try:
        launches, notes = list_launches(text)
        for launch in launches:
            if launch.submits_jobs:
                job = _drop_ceiling(job, _SUBMITS_MORE.format(launch.line))
        sweeps = _count_launches(launches, notes, in_job=True)
    except InputError as error:
        # A script that cannot be followed may still call sbatch.
        if call := _SBATCH_CALL.search(text):
            job = _drop_ceiling(job, _SUBMITS_MORE.format(line_number(call)))
        return replace(job, task_question=ask_runs(str(error)))
    runs = _sum_runs(sweeps)
    notes = [*job.notes, *dict.fromkeys(note for sweep in sweeps for note in sweep.notes)]
    if runs <= 1:
        return replace(job, notes=notes)
    axes: dict[str, int | None] = {"run in a task": runs}
    if len(sweeps) == 1 and not sweeps[0].runs:
        axes = sweeps[0].axes
    notes.append(f"Each task launches {runs:,} runs.")
    return replace(job, axes=job.axes | axes, runs_per_task=runs, notes=notes)


def _drop_ceiling(job: ParsedSweep, reason: str) -> ParsedSweep:
    """Return the job with a Question about its GPU-hours, since its time limit does not bound them."""
    return replace(job, hours_question=job.hours_question or ask_gpu_hours(reason))


def _count_launches(launches: list[Launch], notes: list[str], in_job: bool) -> list[ParsedSweep]:
    """Return the launches as sweeps, or raise one Question for all those that cannot be counted."""
    # If every program is named like a utility, they are the runs.
    programs = {launch.program for launch in launches if not _is_utility(launch, in_job)}
    if programs:
        notes = notes + [
            f"{quoted(launch.program)}, on line {launch.line}, is not counted as a run."
            for launch in launches
            if launch.program not in programs
        ]
        launches = [launch for launch in launches if launch.program in programs]
    hydra_apps = {launch.program for launch in launches if launch.is_multirun}
    check_length(
        word.partition("=")[2]
        for launch in launches
        if launch.program in hydra_apps
        for word in launch.arguments
    )
    trainers = hydra_apps | {program for program in programs if _TRAINING.search(_file_name(program))}

    sweeps, problems = [], []
    for launch in launches:
        try:
            sweep = _count_launch(launch, trainers or {launches[0].program}, bool(hydra_apps))
            # Otherwise the user can still give the length of an unknown axis by name.
            question = sweep.find_count_question()
            if question and (in_job or len(launches) > MAX_SWEEPS):
                raise question
            sweeps.append(sweep)
        except InputError as error:
            problems.append(f"Line {launch.line}: {error}")
    if not problems:
        notes = list(dict.fromkeys(notes))
        return [replace(sweep, notes=sweep.notes + notes) for sweep in _merge_repeats(sweeps)]

    message, *others = dict.fromkeys(problems)
    jobs = sum(launch.submits_jobs for launch in launches)
    if jobs > 1:
        message += f" The script would submit {jobs:,} jobs or more."
    if others:
        message += f" {display.plural(len(others), 'other line')} cannot be counted either."
    if _sum_runs(sweeps):
        where = " in each task" if in_job else ""
        message += f" The other lines launch {display.plural(_sum_runs(sweeps), 'run')}{where}."
    raise ask_runs(message)


def _is_utility(launch: Launch, in_job: bool) -> bool:
    """Return whether the program is named like `prepare_data.py` or, in an sbatch job, like `eval.py`."""
    name = _file_name(launch.program)
    if launch.is_multirun or _TRAINING.search(name) or "_and_" in name:
        return False
    return bool(_UTILITY.search(name) or (in_job and _EVALUATION.search(name)))


def _file_name(program: str) -> str:
    return program.rpartition("/")[2].lower()


def _count_launch(launch: Launch, trainers: set[str], uses_hydra: bool) -> ParsedSweep:
    """Return one launch as a sweep. `trainers` are the programs known to be runs."""
    if launch.uncertainty:
        raise ask_runs(f"It {launch.uncertainty}.")
    if launch.is_multirun:
        return hydra.read_command(launch)
    if launch.program not in trainers:
        raise ask_runs(f"It starts another program, {quoted(launch.program)}, which may not be a run.")
    for word in launch.arguments:
        if uses_hydra and word.startswith(UNKNOWN):
            raise ask_runs(f"It uses {quoted(show_word(word))}, which may make it a multirun.")
        if OVERRIDE.fullmatch(word) and _has_several_values(word.partition("=")[2]):
            raise ask_runs(
                f"It has {quoted(show_word(word))} and no -m, so its config decides whether it sweeps."
            )
    if launch.runs > 1:
        note = "Each W&B agent is assumed to run its whole --count, though a grid may end sooner."
        return ParsedSweep("W&B agents", {"run of an agent": launch.runs}, notes=[note])
    return ParsedSweep("Single launches", {})


def _has_several_values(text: str) -> bool:
    try:
        return count_values(text, is_optuna=True) != 1
    except InputError:
        return False


def _merge_repeats(sweeps: list[ParsedSweep]) -> list[ParsedSweep]:
    """Merge equal sweeps, such as those from a loop, into one with an extra axis."""
    keys = [(sweep.name, tuple(sweep.axes.items()), sweep.runs) for sweep in sweeps]
    distinct = dict(zip(keys, sweeps, strict=True))
    if len(distinct) > MAX_SWEEPS:
        return [ParsedSweep("Script", {"run": _sum_runs(sweeps)})]
    for key, count in Counter(keys).items():
        if count > 1:
            sweep = distinct[key]
            axes = {"(launches)": count, **sweep.axes}
            distinct[key] = replace(sweep, axes=axes, runs=sweep.runs and sweep.runs * count)
    return list(distinct.values())


def _sum_runs(sweeps: list[ParsedSweep]) -> int:
    return sum(sweep.runs or sweep.grid_size or 0 for sweep in sweeps)
