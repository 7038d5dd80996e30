"""Recognizes the lines that a job prints when it dies, whatever its trainer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

# A job that was told to stop may still log a few steps.
STEPS_AFTER_SIGNAL = 10


class Failure(NamedTuple):
    """One way that a job dies, and how its log shows it."""

    cause: str
    markers: tuple[str, ...]  # a line contains one of these, and matches the pattern
    pattern: str = ""
    steps_to_recover: int = 1  # this many later steps show that the run survived it


# Root causes come first, because one failure sets off others.
FAILURES = (
    Failure("it reached Slurm's time limit", ("DUE TO TIME LIMIT",), "", STEPS_AFTER_SIGNAL),
    Failure("its scheduler killed it", ("PBS: job killed", "job killed after reaching LSF")),
    Failure("it was preempted", ("DUE TO PREEMPTION", "DUE TO JOB REQUEUE"), "", STEPS_AFTER_SIGNAL),
    Failure("its node failed", ("DUE TO NODE FAILURE",), "", STEPS_AFTER_SIGNAL),
    Failure(
        "it ran out of memory",
        ("ut of memory", "Out Of Memory", "MemoryError", "oom-kill", "oom_kill", "OOMKilled", "RESOURCE_EXH"),
        r"(?i)cuda|hip |error|oom.?kill|exhausted|ran out",
    ),
    Failure(
        "NCCL failed",
        ("NCCL", "nccl", "Watchdog caught"),
        r"NCCL (?:[Ee]rror|communicator was aborted)|nccl[A-Z]\w+Error|caught collective operation timeout"
        r"|NCCL.{0,60}watchdog (?:thread terminated|got stuck)|NCCL operations have failed",
    ),
    Failure("CUDA failed", ("CUDA error",), r"CUDA error: "),
    Failure("the disk is full", ("No space left on device", "Disk quota exceeded")),
    Failure("Slurm canceled it", ("CANCELLED AT",), "", STEPS_AFTER_SIGNAL),
    Failure(
        "it was interrupted", ("KeyboardInterrupt",), r"KeyboardInterrupt:?\s*$|Detected KeyboardInterrupt"
    ),
    Failure(
        "Python raised an exception", ("Traceback (most",), r"Traceback \(most recent call last\)[:\s─╮]*$"
    ),
    Failure(
        "its process was killed",
        ("Killed", "Terminated", "Segmentation fault", "Bus error", "core dumped", "death signal"),
        r"(?:^|[:\]]|\d )\s*(?:Killed|Terminated|Segmentation fault|Bus error)(?:\s*$|\s\s| python| torchrun)"
        r"|\(core dumped\)|death signal",
    ),
    Failure(
        "its launcher reported an error",
        ("ChildFailedError", "exitcode", "Exited with exit code", "return code", "Job step aborted"),
        r"ChildFailedError|failed \(exitcode: -?[1-9]|Exited with exit code [1-9]|exits with return code = -?[1-9]"
        r"|Job step aborted",
    ),
)
# The program continues if the line itself matches _HANDLED, or if the line before a traceback matches _IGNORED.
_HANDLED = re.compile(r"(?i:warn|skipping|retrying)|\bW\d{4} |\bINFO\b|\bexcept ")
_IGNORED = re.compile(r"Exception ignored|Logging error|Exception in thread|WARNING")


def find_failures(text: str, lines: Sequence[str]) -> Iterator[tuple[Failure, int]]:
    """Yield each failure in `text`, with the index of each of its `lines` that shows it."""
    for failure in FAILURES:
        for index in find_lines(failure.markers, text, lines):
            line = lines[index][-2000:]
            is_ignored = "Traceback" in line and index and _IGNORED.search(lines[index - 1][:2000])
            if re.search(failure.pattern, line) and not (is_ignored or _HANDLED.search(line)):
                yield failure, index


def find_lines(markers: Iterable[str], text: str, lines: Sequence[str]) -> set[int]:
    """Return the indexes of the lines that contain a marker. `text` is all the lines, for a quick first check."""
    return {
        index for marker in markers if marker in text for index, line in enumerate(lines) if marker in line
    }
