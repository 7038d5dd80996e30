"""Prepares a command for the launch guard: the GPU-hours to reserve, and the command with the request's tag."""

import math
from dataclasses import dataclass
from pathlib import PurePath

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.files.questions import Question
from flopsheet.requests.sent_requests import HOURS
from flopsheet.requests.slurm_command import SlurmCommand
from flopsheet.sweeps import sbatch, script
from flopsheet.sweeps.parsed_sweep import ask_gpu_hours
from flopsheet.sweeps.slurm_limits import count_gpus, read_time_limits
from flopsheet.sweeps.slurm_programs import PROGRAMS

_HOW_MANY_HOURS = "How many GPU-hours may this launch use in all?"


@dataclass(frozen=True)
class GuardedCommand:
    """A command that is ready to start. `note` says how the reservation was matched to the job's limits."""

    words: list[str]
    gpu_hours: float
    slurm: SlurmCommand | None = None
    tasks: int = 1
    note: str = ""
    machine_hours: float = 0.0

    @property
    def summary(self) -> str:
        """The program and script, for the history that every member reads. Arguments may contain secrets."""
        program = PurePath(self.words[0]).name
        if self.slurm and self.slurm.script_path:
            return f"{program} {PurePath(self.slurm.script_path).name}"
        return program


def prepare_command(
    words: list[str], tag: str, gpu_hours: float | None = None, machine_hours: float = 0.0
) -> GuardedCommand:
    """Return the command to start. The user's hours can raise a Slurm job's reservation, but not lower it."""
    program = PROGRAMS.get(PurePath(words[0]).name)
    if program is None:
        if not (gpu_hours or machine_hours):
            raise ask_gpu_hours(f"Only sbatch, srun and salloc state their GPUs and time. {_HOW_MANY_HOURS}")
        return GuardedCommand(words, gpu_hours or 0.0, machine_hours=machine_hours)

    slurm = SlurmCommand(program, words[1:])
    job = script.add_task_runs(sbatch.read_job(slurm.components, slurm.script, program), slurm.script)
    tasks = job.axes[sbatch.TASK_AXIS] or 1
    try:
        task_gpus, gpu_question = count_gpus(slurm.components)
        minutes = read_time_limits(slurm.components)
    except Question as unreadable:
        # --gpu-hours cannot answer this, since it might be less than Slurm allows.
        raise InputError(str(unreadable)) from None
    is_unlimited = any(gpus and not limit for gpus, limit in zip(task_gpus, minutes, strict=True))
    if is_unlimited and slurm.has_option("time"):
        raise InputError(
            "The job has GPUs with no time limit. Give each of its components a --time above zero."
        )
    if is_unlimited and gpu_question:
        raise InputError(
            f"{gpu_question} The job also has no time limit, so nothing bounds it. Give it a --time."
        )
    question = job.runs_question or job.hours_question
    is_cpu_job = machine_hours and not any(task_gpus)
    if question and gpu_hours is None and not is_cpu_job:
        raise ask_gpu_hours(f"{question} {_HOW_MANY_HOURS}")

    extra_options, notes = [], []
    if is_unlimited and gpu_hours:
        limit = max(math.floor(round(60 * gpu_hours / (tasks * sum(task_gpus)), 6)), 1)
        minutes = [limit] * len(minutes)
        extra_options.append(f"--time={limit}")
        notes.append(
            f"The job sets no time limit, so it gets --time={limit} (minutes) to match the reservation."
        )
    allowed_hours = tasks * sum(gpus * limit for gpus, limit in zip(task_gpus, minutes, strict=True)) / 60
    if gpu_hours and allowed_hours > gpu_hours and not math.isclose(allowed_hours, gpu_hours):
        notes.append(f"Slurm allows the job {HOURS.show(allowed_hours)}, and --gpu-hours cannot lower that.")
        if gpu_question:
            notes.append(str(gpu_question))
    if is_cpu_job and tasks * sum(minutes) / 60 > machine_hours:
        machine_hours = tasks * sum(minutes) / 60
        notes.append(
            f"Slurm allows the job {display.number(machine_hours)} hours, so that many are reserved."
        )
    tagged_words = [words[0], *slurm.build_arguments(tag, extra_options)]
    return GuardedCommand(
        tagged_words, max(allowed_hours, gpu_hours or 0), slurm, tasks, " ".join(notes), machine_hours
    )
