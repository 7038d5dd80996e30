"""A command that the guard is to start: what it may use, and the same command with the request's tag."""

import os
import re
from dataclasses import dataclass
from pathlib import PurePath

from costcore.base.errors import InputError
from flopsheet.budget.entries import TAG
from flopsheet.sweeps import MAX_SWEEP_BYTES, sbatch, script
from flopsheet.sweeps.sbatch_options import Options, components, from_environment, leading_options
from flopsheet.tables.questions import Question
from flopsheet.tables.text import decode, read_file

_TAKES_A_COMMENT = ("sbatch", "srun", "salloc")
_SUBMITTED = re.compile(
    r"^(?:Submitted batch job (\d+)(?: on cluster (\S+))?|(\d+)(?:;(\S+))?)\s*$", re.MULTILINE
)
_ANY_TAG = re.compile(rf"(?i)\s*\b{TAG}:\w*")


@dataclass(frozen=True)
class GuardedCommand:
    words: list[str]
    is_sbatch: bool = False
    is_tagged: bool = False
    is_a_trial: bool = False  # it submits nothing
    tasks: int = 1
    gpu_hours: float | None = None  # if every task runs to its time limit
    doubt: str = "Only an sbatch script says how many GPU-hours it may use."
    script: str = ""

    @property
    def summary(self) -> str:
        """For a history that every member reads. Arguments may hold secrets."""
        return " ".join(PurePath(word).name for word in (self.words[0], self.script) if word)

    def need_gpu_hours(self) -> float:
        if self.gpu_hours is None:
            raise Question(f"{self.doubt} How many may this launch use in all?", "gpu_hours", example="64")
        return self.gpu_hours


def tagged(words: list[str], tag: str) -> GuardedCommand:
    """The tag goes into the job's comment, which changes no file name and no dependency."""
    program = PurePath(words[0]).name
    if program not in _TAKES_A_COMMENT:
        return GuardedCommand(words)
    if program != "sbatch":
        # Their options are not sbatch's, so ours goes first, and a comment of the user's own would replace it.
        is_replaced = any(word.startswith("--comment") for word in words)
        return GuardedCommand([words[0], f"--comment={tag}", *words[1:]], is_tagged=not is_replaced)
    options, count = leading_options(words[1:])
    rest = words[1 + count :]
    path = next((word for word in rest if word != "--"), None)
    given = from_environment(os.environ) | options
    try:
        text = _script(path, options)
        said = components(text)[0][0] | given
    except InputError as error:
        return GuardedCommand(_with_comment(words, count, given, tag), True, True, doubt=str(error))
    words, is_a_trial = _with_comment(words, count, said, tag), "test-only" in said
    try:
        job = script.within(sbatch.read(text, given), text)
    except InputError as error:
        return GuardedCommand(words, True, True, is_a_trial, doubt=f"{path}: {error}")
    tasks, doubt = job.axes["array task"] or 1, job.question or job.unknown_hours
    hours = None if doubt or not job.ceiling_gpu_hours else tasks * job.ceiling_gpu_hours
    return GuardedCommand(
        words, True, True, is_a_trial, tasks, hours, doubt, "" if "wrap" in options else path or ""
    )


def _script(path: str | None, options: Options) -> str:
    if "wrap" in options:
        return options["wrap"].value
    if path == ":":
        raise InputError("The parts of a job are not read from the command line.")
    # Reading a pipe would leave nothing in it for sbatch.
    if path is None or (os.path.exists(path) and not os.path.isfile(path)):  # noqa: PTH110, PTH113
        raise InputError("A script that comes through a pipe cannot be read beforehand.")
    return decode(read_file(path, MAX_SWEEP_BYTES), path, MAX_SWEEP_BYTES)


def _with_comment(words: list[str], count: int, said: Options, tag: str) -> list[str]:
    """After the user's `count` words of options, since the last one wins. Their own comment stays."""
    own = _ANY_TAG.sub("", said["comment"].value) if "comment" in said else ""
    return [*words[: 1 + count], f"--comment={f'{own} {tag}'.strip()}", *words[1 + count :]]


def job_in(output: str) -> tuple[str, str]:
    """The id and cluster that sbatch printed, in either of its forms."""
    found = _SUBMITTED.search(output)
    return (found[1] or found[3], found[2] or found[4] or "") if found else ("", "")
