"""A script's launches, added up: on their own, or within each task of an sbatch job."""

import re
from collections import Counter
from dataclasses import replace

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.planning.sweep import MAX_SWEEPS
from flopsheet.sweeps import hydra, shell
from flopsheet.sweeps.found import FoundSweep, ask_runs, line_at
from flopsheet.sweeps.hydra_values import check_length, may_sweep, values_in
from flopsheet.sweeps.launches import OVERRIDE, Command
from flopsheet.sweeps.shell_words import UNKNOWN, first_unknown

# What the words of a program's name say that it does.
_TRAINS = re.compile(r"train|tun(e|ing)|(?<![a-z])(sft|dpo|grpo|ppo)(?![a-z])")
_CHORES = {
    *("prep", "prepare", "preprocess", "download", "downloader", "convert", "setup", "check"),
    *("plot", "plots", "aggregate", "report", "upload", "clean", "cleanup"),
}
_EVALUATIONS = {"eval", "evaluate", "evaluation"}
_FOREIGN_ARRAY = re.compile(r"^#(PBS\b.* -[Jt]|\$.* -t|BSUB\b.* -J ?[^\s[]*\[)", re.MULTILINE)
_SBATCH = re.compile(r"^[^#\n]*\bsbatch ", re.MULTILINE)
_REQUEUE = re.compile(r"^[^#\n]*\bscontrol +requeue", re.MULTILINE)


def read(text: str) -> list[FoundSweep]:
    """One sweep for each multirun, and one for the single launches. One plain command is no sweep."""
    if array := _FOREIGN_ARRAY.search(text):
        raise ask_runs(f"Line {line_at(array)} makes a job array for a scheduler other than Slurm.")
    commands, defaulted = shell.follow(text)
    found = _sweeps(commands, defaulted, in_job=False)
    return found if sum(each.runs for each in commands) > 1 or any(each.multirun for each in commands) else []


def within(job: FoundSweep, text: str) -> FoundSweep:
    """The job's tasks, times the runs that each of them launches."""
    if requeue := _REQUEUE.search(text):
        reason = f"Line {line_at(requeue)} requeues the job, which then has its time limit again."
        job = replace(job, unknown_hours=job.unknown_hours or reason)
    try:
        commands, defaulted = shell.follow(text)
        if more := next((each for each in commands if each.submits_jobs), None):
            job = replace(job, unknown_hours=job.unknown_hours or _submits_more(more.line))
        found = _sweeps(commands, defaulted, in_job=True)
    except InputError as error:
        # A script that cannot be followed may still name sbatch.
        if not job.unknown_hours and (more_jobs := _SBATCH.search(text)):
            job = replace(job, unknown_hours=_submits_more(line_at(more_jobs)))
        return replace(job, unknown_runs_per_task=str(error))
    runs = _total(found) or 1
    notes = [*job.notes, *dict.fromkeys(note for each in found for note in each.notes)]
    if runs == 1:
        return replace(job, notes=notes)
    axes = found[0].axes if len(found) == 1 and not found[0].runs else {"run in a task": runs}
    notes.append(f"Each task launches {runs:,} runs.")
    return replace(job, axes={**job.axes, **axes}, runs_per_task=runs, notes=notes)


def _submits_more(line: int) -> str:
    return f"Line {line} submits more jobs, which the time limit does not cover."


def _sweeps(commands: list[Command], defaulted: list[str], in_job: bool) -> list[FoundSweep]:
    counted, notes = _without_chores(commands, in_job)
    notes += [f"${name} is taken to be unset, so its default holds." for name in defaulted]
    swept = {each.program for each in counted if each.multirun}
    check_length(
        word.partition("=")[2]
        for each in counted
        if each.multirun or each.program in swept
        for word in each.overrides
    )
    trained = {each.program for each in counted if _TRAINS.search(_stem(each.program))}
    programs = swept | trained or {each.program for each in counted[:1]}
    found = [
        hydra.from_command(each) if each.multirun else _single(each, each.program in programs, bool(swept))
        for each in counted
    ]
    doubts = [each.question for each in found if each.question]
    # An axis of unknown length can still be given by name.
    if any(each.unbounded for each in found) or (doubts and (in_job or len(found) > MAX_SWEEPS)):
        rest = _total([each for each in found if not each.question])
        jobs = sum(each.submits_jobs for each in counted)
        told = [doubts[0]]
        if jobs > 1:
            told.append(f"The script would submit {jobs:,} jobs or more.")
        if others := len(set(doubts)) - 1:
            told.append(f"{display.plural(others, 'other line')} cannot be counted either.")
        if rest:
            told.append(
                f"The other lines launch {display.plural(rest, 'run')}{' in each task' if in_job else ''}."
            )
        raise ask_runs(" ".join(told))
    return [replace(each, notes=[*each.notes, *notes]) for each in _gathered(found)]


def _without_chores(commands: list[Command], in_job: bool) -> tuple[list[Command], list[str]]:
    def is_chore(command: Command) -> bool:
        stem = _stem(command.program)
        if command.multirun or _TRAINS.search(stem) or "_and_" in stem:
            return False
        return not set(re.findall("[a-z]+", stem)).isdisjoint(_CHORES | _EVALUATIONS if in_job else _CHORES)

    counted = [each for each in commands if not is_chore(each)] or commands
    programs = {each.program for each in counted}
    chores = dict.fromkeys((each.line, each.program) for each in commands if each.program not in programs)
    notes = [f"{quoted(program)}, on line {line}, is not counted as a run." for line, program in chores]
    return [each for each in commands if each.program in programs], notes


def _stem(program: str) -> str:
    return program.rpartition("/")[2].lower()


def _single(command: Command, is_the_run: bool, is_hydra: bool) -> FoundSweep:
    doubts = (
        [] if is_the_run else [f"starts another program, {quoted(command.program)}, which may not be a run"]
    )
    for word in command.overrides:
        if is_hydra and word.startswith(UNKNOWN):
            doubts.append(f"uses {quoted(first_unknown([word]))}, which may make it a multirun")
        elif OVERRIDE.fullmatch(word) and _is_sweep(word.partition("=")[2]):
            doubts.append(f"has {quoted(word)} and no -m, so its config decides whether it sweeps")
    doubt = command.doubt or (f"Line {command.line} {doubts[0]}." if doubts else "")
    if command.runs > 1:
        note = "Each W&B agent is taken to make its whole --count, though a grid may end sooner."
        return FoundSweep("W&B agents", {"run of an agent": command.runs}, unbounded=doubt, notes=[note])
    return FoundSweep("Single launches", {}, unbounded=doubt)


def _is_sweep(value: str) -> bool:
    try:
        return may_sweep(value) and values_in(value, True) != 1
    except InputError:
        return False


def _gathered(found: list[FoundSweep]) -> list[FoundSweep]:
    """Equal sweeps, as from a loop, become one with a further axis."""
    keys = [(each.name, tuple(each.axes.items()), each.runs) for each in found]
    kinds = dict(zip(keys, found, strict=True))
    if len(kinds) > MAX_SWEEPS:
        return [FoundSweep("Script", {"run": _total(found)})]
    return [
        replace(each, axes={"(launches)": count, **each.axes}, runs=each.runs and each.runs * count)
        if count > 1
        else each
        for each, count in zip(kinds.values(), Counter(keys).values(), strict=True)
    ]


def _total(found: list[FoundSweep]) -> int:
    return sum(each.runs or each.grid_size or 0 for each in found)
