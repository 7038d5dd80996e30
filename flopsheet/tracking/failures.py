"""The lines with which a job dies, whatever its trainer."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# A job that was told to stop may still log a few steps.
STEPS_AFTER_A_SIGNAL = 10


class Failure(NamedTuple):
    cause: str
    markers: tuple[str, ...]  # a line holds one of these, and matches the pattern
    pattern: str
    steps_to_recover: int = 1  # so many later steps show that the run survived it


# The most telling first, since one failure sets off others.
FAILURES = (
    Failure("it reached Slurm's time limit", ("DUE TO TIME LIMIT",), "", STEPS_AFTER_A_SIGNAL),
    Failure("its scheduler killed it", ("PBS: job killed", "job killed after reaching LSF"), ""),
    Failure("it was preempted", ("DUE TO PREEMPTION", "DUE TO JOB REQUEUE"), "", STEPS_AFTER_A_SIGNAL),
    Failure("its node failed", ("DUE TO NODE FAILURE",), "", STEPS_AFTER_A_SIGNAL),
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
    Failure("the disk is full", ("No space left on device", "Disk quota exceeded"), ""),
    Failure("Slurm canceled it", ("CANCELLED AT",), "", STEPS_AFTER_A_SIGNAL),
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
# On the line itself, these say that the program goes on. Before a traceback, so do the others.
_HANDLED = re.compile(r"(?i:warn|skipping|retrying)|\bW\d{4} |\bINFO\b|\bexcept ")
_IGNORED = re.compile(r"Exception ignored|Logging error|Exception in thread|WARNING")


def failures_in(text: str, lines: Sequence[str]) -> Iterator[tuple[Failure, int]]:
    """Yield each failure that `text` shows, with the index of each of its `lines` that shows it."""
    for failure in FAILURES:
        markers = [marker for marker in failure.markers if marker in text]
        for index in (index for marker in markers for index, line in enumerate(lines) if marker in line):
            line = lines[index][-2000:]
            is_ignored = "Traceback" in line and index and _IGNORED.search(lines[index - 1][:2000])
            if re.search(failure.pattern, line) and not (is_ignored or _HANDLED.search(line)):
                yield failure, index
