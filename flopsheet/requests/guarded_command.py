"""Prepares a command for the launch guard: the hours to reserve, and the command with the request's tag."""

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
from flopsheet.sweeps.slurm_limits import count_gpus, count_nodes, read_time_limits
from flopsheet.sweeps.slurm_programs import PROGRAMS

_HOW_MANY_HOURS = "How many GPU-hours may this launch use in all?"


@dataclass(frozen=True)
class GuardedCommand:
    """A command that is ready to start. `note` says how the reservation was matched to the job's limits."""

    words: list[str]
    hours: float  # GPU-hours, or machine-hours for a launch on CPU machines
    slurm: SlurmCommand | None = None
    tasks: int = 1
    note: str = ""

    @property
    def summary(self) -> str:
        """The program and script, for the history that every member reads. Arguments may contain secrets."""
        program = PurePath(self.words[0]).name
        if self.slurm and self.slurm.script_path:
            return f"{program} {PurePath(self.slurm.script_path).name}"
        return program


def prepare_command(
    words: list[str], tag: str, hours: float | None = None, on_cpu: bool = False
) -> GuardedCommand:
    """Return the command to start. The user's `hours` can raise a Slurm job's reservation, but not lower it."""
    program = PROGRAMS.get(PurePath(words[0]).name)
    if program is None:
        if hours is None:
            raise ask_gpu_hours(f"Only sbatch, srun and salloc state their GPUs and time. {_HOW_MANY_HOURS}")
        return GuardedCommand(words, hours)

    slurm = SlurmCommand(program, words[1:])
    job = script.add_task_runs(sbatch.read_job(slurm.components, slurm.script, program), slurm.script)
    tasks = job.axes[sbatch.TASK_AXIS] or 1
    try:
        task_gpus, gpu_question = count_gpus(slurm.components)
        devices = count_nodes(slurm.components) if on_cpu else task_gpus
        minutes = read_time_limits(slurm.components)
    except Question as unreadable:
        # The user's hours cannot answer this, since they might be less than Slurm allows.
        raise InputError(str(unreadable)) from None
    if on_cpu and any(task_gpus):
        raise InputError("The job has GPUs, so it counts in GPU-hours.", "machine_hours")
    is_unlimited = any(count and not limit for count, limit in zip(devices, minutes, strict=True))
    if is_unlimited and slurm.has_option("time"):
        held = "nodes" if on_cpu else "GPUs"
        raise InputError(
            f"The job has {held} with no time limit. Give each of its components a --time above zero."
        )
    if is_unlimited and gpu_question:
        raise InputError(
            f"{gpu_question} The job also has no time limit, so nothing bounds it. Give it a --time."
        )
    question = job.runs_question or job.hours_question
    if question and hours is None:
        other_unit = "" if any(task_gpus) else " If it has no GPUs, give --machine-hours instead."
        raise ask_gpu_hours(f"{question} {_HOW_MANY_HOURS}{other_unit}")

    extra_options, notes = [], []
    if is_unlimited and hours:
        limit = max(math.floor(round(60 * hours / (tasks * sum(devices)), 6)), 1)
        minutes = [limit] * len(minutes)
        extra_options.append(f"--time={limit}")
        notes.append(
            f"The job sets no time limit, so it gets --time={limit} (minutes) to match the reservation."
        )
    allowed_hours = tasks * sum(count * limit for count, limit in zip(devices, minutes, strict=True)) / 60
    if hours and allowed_hours > hours and not math.isclose(allowed_hours, hours):
        allowed, flag = HOURS.show(allowed_hours), "--gpu-hours"
        if on_cpu:
            allowed, flag = display.billed_hours(0, allowed_hours), "--machine-hours"
        notes.append(f"Slurm allows the job {allowed}, and {flag} cannot lower that.")
        if gpu_question:
            notes.append(str(gpu_question))
    tagged_words = [words[0], *slurm.build_arguments(tag, extra_options)]
    return GuardedCommand(tagged_words, max(allowed_hours, hours or 0), slurm, tasks, " ".join(notes))
