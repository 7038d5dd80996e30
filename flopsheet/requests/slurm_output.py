"""What the output of sbatch, srun or salloc says about the job."""

import re

from flopsheet.requests.slurm_command import SlurmCommand
from flopsheet.sweeps.slurm_programs import SBATCH

_SUBMITTED = re.compile(r"(?:Submitted batch job )?(\d+)(?:(?: on cluster |;)(\S+))?")
_REJECTED = re.compile(
    r"job submission failed|Unable to allocate resources|submit/allocate failed"
    r"|(unrecognized|invalid) option|error: Invalid .* specification"
)
_STARTED = re.compile(r"Granted job allocation|has been allocated resources|: tasks? \d")
# The controller may have accepted a job even though its reply never arrived.
_NO_REPLY = re.compile(r"timed out|Zero Bytes|Unexpected (message|missing socket)|(receive|shutdown) failure")
_SIGNAL_STATUSES = range(129, 255)


def parse_job_id(line: str) -> tuple[str, str]:
    """Return the job id and cluster in a line of sbatch's normal or --parsable output, or two empty strings."""
    match = _SUBMITTED.fullmatch(line.strip())
    if not match:
        return "", ""
    return match[1], match[2] or ""


def made_no_job(command: SlurmCommand, status: int, errors: str) -> bool:
    """Return whether a command that printed no job id is known to have started nothing."""
    if command.has_option("test-only", "help", "usage", "version"):
        return True
    if status == 0 or status in _SIGNAL_STATUSES or _NO_REPLY.search(errors) or _STARTED.search(errors):
        return False
    # With srun, salloc or --wait, the status may be that of a job that ran.
    only_submits = command.program is SBATCH and not command.has_option("wait")
    return only_submits or bool(_REJECTED.search(errors))
