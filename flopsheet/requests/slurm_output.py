"""What the output of sbatch, srun or salloc says about the job."""

import re

from flopsheet.requests.slurm_command import SlurmCommand
from flopsheet.sweeps.slurm_programs import SBATCH

_SUBMITTED = re.compile(r"Submitted batch job (\d+)(?: on cluster (\S+))?|(\d+)(?:;(\S+))?")
_REFUSED = re.compile(
    r"job submission failed|Unable to allocate resources|submit/allocate failed"
    r"|(unrecognized|invalid) option|error: Invalid .* specification"
)
_STARTED = re.compile(r"Granted job allocation|has been allocated resources|: tasks? \d")
# The controller may have accepted a job though its answer never arrived.
_NO_ANSWER = re.compile(
    r"timed out|Zero Bytes|Unexpected (message|missing socket)|(receive|shutdown) failure"
)
_KILLED_BY_A_SIGNAL = range(129, 255)


def job_in(line: str) -> tuple[str, str]:
    """Return the id and cluster in a line that sbatch printed, in either of its forms, or two empty strings."""
    found = _SUBMITTED.fullmatch(line.strip())
    return (found[1] or found[3], found[2] or found[4] or "") if found else ("", "")


def made_no_job(command: SlurmCommand, status: int, errors: str) -> bool:
    """Return whether a command that printed no job id is known to have started nothing."""
    if command.has("test-only", "help", "usage", "version"):
        return True
    if status == 0 or status in _KILLED_BY_A_SIGNAL or _NO_ANSWER.search(errors) or _STARTED.search(errors):
        return False
    # In every other case the status may be that of a job that ran.
    only_submits = command.program is SBATCH and not command.has("wait")
    return only_submits or bool(_REFUSED.search(errors))
