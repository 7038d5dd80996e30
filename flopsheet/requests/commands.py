"""A command that the guard is to start: the hours to reserve, and the same command with the request's tag."""

import math
from dataclasses import dataclass
from pathlib import PurePath

from costcore.base.errors import InputError
from flopsheet.files.questions import Question
from flopsheet.requests.slurm_command import SlurmCommand
from flopsheet.requests.tickets import HOURS
from flopsheet.sweeps import sbatch, script
from flopsheet.sweeps.slurm_limits import count_gpus
from flopsheet.sweeps.slurm_options import Unclear
from flopsheet.sweeps.slurm_programs import PROGRAMS


@dataclass(frozen=True)
class GuardedCommand:
    words: list[str]
    gpu_hours: float
    slurm: SlurmCommand | None = None
    tasks: int = 1
    note: str = ""  # how the guard made the reservation and the job's limit agree

    @property
    def summary(self) -> str:
        """The program and script, for a history that every member reads. Arguments may hold secrets."""
        path = self.slurm.script.path if self.slurm else ""
        return " ".join(PurePath(word).name for word in (self.words[0], path) if word)


def guarded(words: list[str], tag: str, gpu_hours: float | None = None) -> GuardedCommand:
    """Return the command to start. `gpu_hours` is the user's figure, which cannot lower what Slurm allows."""
    program = PROGRAMS.get(PurePath(words[0]).name)
    if program is None:
        if gpu_hours is None:
            raise _ask_for_hours("Only sbatch, srun and salloc say how many GPU-hours they may use.")
        return GuardedCommand(words, gpu_hours)
    try:
        return _guarded_job(words[0], SlurmCommand.read(program, words[1:]), tag, gpu_hours)
    except Unclear as unclear:
        raise InputError(str(unclear)) from None


def _guarded_job(executable: str, command: SlurmCommand, tag: str, given: float | None) -> GuardedCommand:
    text = command.script.text
    job = script.within(sbatch.job_of(command.parts, text, command.program), text)
    tasks = job.axes["array task"] or 1
    counts = [count_gpus(part) for part in command.parts]
    gpus = [tasks * count.gpus for count in counts]
    gpu_doubt = next((count.doubt for count in counts if count.doubt), "")
    minutes = list(sbatch.limits_in_minutes(command.parts))
    is_unlimited = any(count and not limit for count, limit in zip(gpus, minutes, strict=True))
    if is_unlimited and command.has("time"):
        raise InputError("The job has GPUs with no time limit. Give each of its parts a --time above zero.")
    if is_unlimited and gpu_doubt:
        raise InputError(
            f"{gpu_doubt} The job also has no time limit, so nothing bounds it. Give it a --time."
        )
    doubt = job.question or job.unknown_hours
    if doubt and given is None:
        raise _ask_for_hours(doubt)

    added, note = [], ""
    if is_unlimited and given:
        limit = max(math.floor(round(60 * given / sum(gpus), 6)), 1)
        minutes, added = [limit] * len(gpus), [f"--time={limit}"]
        note = (
            f"The job sets no time limit, so it gets --time={limit} (minutes), which the reservation covers."
        )
    allowed = sum(count * limit for count, limit in zip(gpus, minutes, strict=True)) / 60
    if given and allowed > given and not math.isclose(allowed, given):
        allows = f"Slurm allows the job {HOURS.show(allowed)}, and --gpu-hours cannot lower that."
        note = " ".join(filter(None, (allows, gpu_doubt, note)))
    words = [executable, *command.arguments_with(tag, added)]
    return GuardedCommand(words, max(allowed, given or 0), command, tasks, note)


def _ask_for_hours(doubt: str) -> Question:
    return Question(f"{doubt} How many GPU-hours may this launch use in all?", "gpu_hours", example="64")
