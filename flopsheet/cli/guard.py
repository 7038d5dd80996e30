"""`flopsheet guard`: reserve an approved request's GPU-hours, then run a command."""

import argparse
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from costcore.base.errors import InputError, quoted
from flopsheet.cli.child_process import ChildProcess, write_unbuffered
from flopsheet.cli.options import Answer, Parser
from flopsheet.files.export import escape_control_codes
from flopsheet.ledger.entries import TAG
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests import launches
from flopsheet.requests.guarded_command import prepare_command
from flopsheet.requests.slurm_output import made_no_job, parse_job_id
from flopsheet.requests.store import RequestStore
from flopsheet.sweeps.slurm_programs import SALLOC, SBATCH

# A shell's exit statuses for a command that cannot start.
_NOT_FOUND = 127
_NOT_EXECUTABLE = 126


def add_options(parser: Parser) -> None:
    """Add the command's options."""
    parser.usage = (
        "flopsheet guard ID [--db PATH] [--gpu-hours H | --machine-hours H] [--json] -- COMMAND ..."
    )
    parser.takes_a_command = True
    parser.add_argument("id", metavar="ID", help="An approved request.")
    parser.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
    hours = parser.add_mutually_exclusive_group()
    hours.add_argument(
        "--gpu-hours",
        metavar="H",
        help="The most that the launch may use. A Slurm job reserves at least its tasks × GPUs × time limit.",
    )
    hours.add_argument("--machine-hours", metavar="H", help=launches.MACHINE_HOURS.help)
    parser.add_output(working=False)


def answer(args: argparse.Namespace) -> Answer:
    """Reserve the hours, run the command, and return its exit status."""
    return _Guard(args).run()


class _Guard:
    """One guarded launch. Creating it reserves the hours."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.store = RequestStore(Ledger.existing(args.db))
        self.request = self.store.get(args.id)
        launches.check_room(self.request, 0)
        on_cpu = args.machine_hours is not None
        hours = None if args.gpu_hours is None else launches.LAUNCH_HOURS.read(args.gpu_hours)
        if on_cpu:
            hours = launches.MACHINE_HOURS.read(args.machine_hours)
        elif not self.request.approved_gpu_hours:
            raise InputError(
                f"Request {self.request.id} is for a CPU machine. Give the most hours that this launch may use.",
                "machine_hours",
            )
        command = prepare_command(args.command, self.request.tag, hours, on_cpu)
        if command.note:
            _log(command.note)
        self.words, self.slurm = command.words, command.slurm
        self.launch = launches.reserve(
            self.store, self.request.id, command.hours, command.tasks, command.summary, on_cpu
        )
        self.child = ChildProcess()
        self.job_id: str | None = None

    def run(self) -> Answer:
        """Run the command, and record what became of the reservation."""
        request, launch, ledger = self.request, self.launch, self.store.ledger
        with self.child.forward_signals():
            _log(f"Reserved {launch.amount} of request {request.id}.")
            if not self.slurm:
                _log(
                    f"Tag this work yourself: put {request.tag} in a job's comment or name, or {TAG}={request.id} "
                    "on a cloud resource."
                )
            with suppress(InputError):
                if Funds.of(ledger).unfunded(request.project, ledger.today(), 1).any():
                    _log(f"No allocation of {request.project} covers today.")
            try:
                status = self._run_child()
            except OSError as error:
                _log(f"{quoted(self.words[0])} cannot be started: {error.strerror}.")
                status = _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE
            if not self.job_id:
                with _log_ledger_errors(), suppress(launches.NothingReservedError):
                    self._settle_without_job_id(status)
        fields = {"id": request.id, "launch": launch.id, "job": self.job_id, "gpu_hours": launch.gpu_hours}
        return Answer(fields={**fields, "exit_status": status}, status=status)

    def _run_child(self) -> int:
        environment = {**os.environ, "FLOPSHEET_REQUEST": self.request.id, "FLOPSHEET_TAG": self.request.tag}
        on_line = self._handle_output_line if self.args.json else None
        if not self.slurm:
            return self.child.run(self.words, environment, on_output_line=on_line)
        if self.slurm.program is SBATCH:
            on_line = self._handle_output_line
        # The shell that salloc starts is interactive only if it inherits the terminal.
        needs_terminal = self.slurm.program is SALLOC and sys.stderr.isatty()
        return self.child.run(self.words, environment, self.slurm.piped_script, on_line, not needs_terminal)

    def _handle_output_line(self, line: bytes) -> None:
        """Pass a line on. Record a job id at once, since `sbatch --wait` keeps running until its job ends."""
        job_id, cluster = parse_job_id(line.decode(errors="replace"))
        if job_id and not self.job_id and self.slurm and self.slurm.program is SBATCH:
            self.job_id = job_id
            with _log_ledger_errors():
                launches.confirm(self.store, self.launch, job_id, cluster)
            if self.slurm.is_quiet:
                return
        write_unbuffered(sys.stderr if self.args.json else sys.stdout, line)

    def _settle_without_job_id(self, status: int) -> None:
        """Release the hours if nothing can have started, and otherwise keep them reserved."""
        launch = self.launch
        errors = self.child.stderr_head.decode(errors="replace")
        if self.child.process is None or (self.slurm and made_no_job(self.slurm, status, errors)):
            launches.release(self.store, launch.request, launch.id, why=f"it ended with status {status}")
            _log("Nothing was launched, so the hours are released.")
            return
        launches.confirm(self.store, launch)
        if status:
            release = f"flopsheet request release {launch.request} --launch {launch.id}"
            if self.args.db:
                release += " --db " + shlex.quote(self.args.db)
            _log(
                "The command failed, but work may have started, so its hours stay reserved until an import "
                f"accounts for them. If nothing is running, release them: {release}"
            )


@contextmanager
def _log_ledger_errors() -> Iterator[None]:
    """Log a ledger error and keep the command's exit status, since a script that saw a failure would relaunch."""
    try:
        yield
    except InputError as error:
        _log(f"The hours stay reserved, because the outcome could not be recorded. {error}")


def _log(message: str) -> None:
    """Print to standard error, since standard output belongs to the command."""
    with suppress(OSError):
        print(f"flopsheet: {escape_control_codes(message)}", file=sys.stderr, flush=True)
