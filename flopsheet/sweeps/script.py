"""A script's launches, added up: on their own, or within each task of an sbatch job."""

import re
from collections import Counter
from dataclasses import replace

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.planning.sweep import MAX_SWEEPS
from flopsheet.sweeps import hydra, shell
from flopsheet.sweeps.found import FoundSweep, ask_runs
from flopsheet.sweeps.launches import OVERRIDE, Command
from flopsheet.sweeps.overrides import check_length, may_sweep, values_in
from flopsheet.sweeps.words import UNKNOWN, first_unknown

# Programs that, by their names, prepare a run or report on it.
_CHORE = re.compile(
    r"(.*/)?(prep|download|convert|setup|check|plot|summar|aggregate|collect|report|upload|clean)(?!.*train)[^/]*"
)
_EVALUATION = re.compile(r"(.*/)?(eval|test)[^/]*")


def read(text: str) -> list[FoundSweep]:
    """One sweep for each multirun, and one for the single launches. One plain command is no sweep."""
    commands, defaulted = shell.follow(text)
    found = _sweeps(commands, defaulted, in_job=False)
    return found if len(commands) > 1 or any(each.multirun for each in commands) else []


def within(job: FoundSweep, text: str) -> FoundSweep:
    """The job's tasks, times the runs that each of them launches."""
    try:
        commands, defaulted = shell.follow(text)
        if more := next((each for each in commands if each.submits_jobs), None):
            reason = f"Line {more.line} submits more jobs, which the time limit does not cover."
            job = replace(job, unknown_hours=job.unknown_hours or reason)
        found = _sweeps(commands, defaulted, in_job=True)
    except InputError as error:
        return replace(job, unknown_runs_per_task=str(error))
    runs = _total(found) or 1
    notes = [*job.notes, *dict.fromkeys(note for each in found for note in each.notes)]
    if runs == 1:
        return replace(job, notes=notes)
    axes = found[0].axes if len(found) == 1 and not found[0].runs else {"run in a task": runs}
    notes.append(f"Each task launches {runs:,} runs.")
    return replace(job, axes={**job.axes, **axes}, runs_per_task=runs, notes=notes)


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
    programs = swept or {each.program for each in counted[:1]}
    found = [
        hydra.from_command(each) if each.multirun else _single(each, each.program in programs, bool(swept))
        for each in counted
    ]
    doubts = [each.question for each in found if each.question]
    # An axis of unknown length can still be given by name.
    if any(each.unbounded for each in found) or (doubts and (in_job or len(found) > MAX_SWEEPS)):
        rest = _total([each for each in found if not each.question])
        others = len(set(doubts)) - 1
        raise ask_runs(
            doubts[0]
            + (f" {display.plural(others, 'other line')} cannot be counted either." if others else "")
            + (f" The rest of the script launches {display.plural(rest, 'run')}." if rest else "")
        )
    return [replace(each, notes=[*each.notes, *notes]) for each in _gathered(found)]


def _without_chores(commands: list[Command], in_job: bool) -> tuple[list[Command], list[str]]:
    def is_chore(command: Command) -> bool:
        named = _CHORE.fullmatch(command.program) or (in_job and _EVALUATION.fullmatch(command.program))
        return bool(named) and not command.multirun and not any(map(OVERRIDE.fullmatch, command.overrides))

    counted = [each for each in commands if not is_chore(each)] or commands
    programs = {each.program for each in counted}
    chores = dict.fromkeys((each.line, each.program) for each in commands if each.program not in programs)
    notes = [f"{quoted(program)}, on line {line}, is not counted as a run." for line, program in chores]
    return [each for each in commands if each.program in programs], notes


def _single(command: Command, is_the_run: bool, is_hydra: bool) -> FoundSweep:
    doubt, line = command.doubt, command.line
    if not is_the_run:
        doubt = (
            doubt or f"Line {line} starts another program, {quoted(command.program)}, which may not be a run."
        )
    for word in command.overrides:
        if is_hydra and word.startswith(UNKNOWN):
            doubt = (
                doubt or f"Line {line} uses {quoted(first_unknown([word]))}, which may make it a multirun."
            )
        elif OVERRIDE.fullmatch(word) and _is_sweep(word.partition("=")[2]):
            doubt = (
                doubt or f"Line {line} has {quoted(word)} and no -m, so its config decides whether it sweeps."
            )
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
