"""`flopsheet guard`"""

import argparse
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.cli.child_process import ChildProcess, write_through
from flopsheet.cli.options import Answer, Parser, inert
from flopsheet.ledger.entries import TAG
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests import commands, launches, slurm_output
from flopsheet.requests.commands import GuardedCommand
from flopsheet.requests.launches import Launch
from flopsheet.requests.store import RequestStore
from flopsheet.requests.tickets import HOURS, Ticket
from flopsheet.sweeps.slurm_programs import SALLOC, SBATCH

_NOT_FOUND, _NOT_RUNNABLE = 127, 126  # as a shell has them


def add_options(parser: Parser) -> None:
    parser.usage = "flopsheet guard ID [--db PATH] [--gpu-hours H] [--json] -- COMMAND ..."
    parser.takes_a_command = True
    parser.add_argument("id", metavar="ID", help="An approved request.")
    parser.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
    parser.add_argument(
        "--gpu-hours",
        metavar="H",
        help="The most that the launch may use. A Slurm job reserves at least its tasks × GPUs × time limit.",
    )
    parser.add_output(working=False)


def answer(args: argparse.Namespace) -> Answer:
    store = RequestStore(Ledger.existing(args.db))
    ticket = store.ticket(args.id)
    launches.check_room(ticket, 0)
    given_hours = None if args.gpu_hours is None else launches.LAUNCH_HOURS.read(args.gpu_hours)
    command = commands.guarded(args.command, ticket.tag, given_hours)
    if command.note:
        _tell(command.note)
    launch = launches.reserve(store, ticket.id, command.gpu_hours, command.tasks, command.summary)
    run = _GuardedRun(store, launch, command, args, ChildProcess())
    with run.child.receiving_signals():
        _tell(
            f"Reserved {HOURS.show(launch.gpu_hours)} ({display.usd_exact(launch.usd)}) of request {ticket.id}."
        )
        for remark in _remarks(store, ticket, command):
            _tell(remark)
        status = run.run({**os.environ, "FLOPSHEET_REQUEST": ticket.id, "FLOPSHEET_TAG": ticket.tag})
        if not run.job:
            run.record_end_without_id(status)
    fields = {"id": ticket.id, "launch": launch.id, "job": run.job or None, "gpu_hours": launch.gpu_hours}
    return Answer(fields={**fields, "exit_status": status}, status=status)


def _remarks(store: RequestStore, ticket: Ticket, command: GuardedCommand) -> Iterator[str]:
    if command.slurm is None:
        yield f"It is yours to tag: {ticket.tag} in a job's comment or name, or {TAG}={ticket.id} on a resource."
    with suppress(InputError):
        if Funds.of(store.ledger).unfunded(ticket.project, store.ledger.today(), 1).any():
            yield f"No allocation of {ticket.project} covers today."


@dataclass
class _GuardedRun:
    """Runs a command whose hours are reserved, and records what became of them."""

    store: RequestStore
    launch: Launch
    command: GuardedCommand
    args: argparse.Namespace
    child: ChildProcess
    job: str = ""

    def run(self, environment: dict[str, str]) -> int:
        """Return the command's exit status."""
        slurm = self.command.slurm
        program = slurm.program if slurm else None
        # The shell that salloc starts is interactive only if it inherits the terminal.
        needs_terminal = program is SALLOC and sys.stderr.isatty()
        try:
            return self.child.run(
                self.command.words,
                environment,
                stdin=slurm.script.piped if slurm else None,
                on_output_line=self._read_line if program is SBATCH or self.args.json else None,
                reads_errors=program is not None and not needs_terminal,
            )
        except OSError as error:
            _tell(f"{quoted(self.command.words[0])} cannot be started: {error.strerror}.")
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE

    def _read_line(self, line: bytes) -> None:
        """Record the job's id at once, since with --wait sbatch goes on until its job ends."""
        slurm = self.command.slurm
        job, cluster = slurm_output.job_in(line.decode(errors="replace"))
        if job and not self.job and slurm and slurm.program is SBATCH:
            self.job = job
            with _recording():
                launches.confirm(self.store, self.launch, job, cluster)
            if slurm.is_quiet_sbatch:
                return
        write_through(sys.stderr if self.args.json else sys.stdout, line)

    def record_end_without_id(self, status: int) -> None:
        """Give the hours back only if nothing can have started."""
        launch, slurm = self.launch, self.command.slurm
        errors = self.child.errors.decode(errors="replace")
        with _recording(), suppress(launches.NothingHeldError):
            if self.child.process is None or (slurm and slurm_output.made_no_job(slurm, status, errors)):
                launches.release(self.store, launch.request, launch.id, why=f"it ended with status {status}")
                _tell("Nothing was launched, so the hours are given back.")
                return
            launches.confirm(self.store, launch)
            if status:
                ledger = ["--db", self.args.db] if self.args.db else []
                release = ["flopsheet", "request", "release", launch.request, "--launch", str(launch.id)]
                _tell(
                    "It failed, but work may have started, so its hours stay reserved until an import accounts "
                    f"for them. If nothing is running, give them back: {shlex.join(release + ledger)}"
                )


@contextmanager
def _recording() -> Iterator[None]:
    """The status stays the command's: a script that saw a failure would launch it again."""
    try:
        yield
    except InputError as error:
        _tell(f"The hours stay reserved, since the outcome could not be recorded. {error}")


def _tell(message: str) -> None:
    """Standard output is the command's own."""
    with suppress(OSError):
        print(f"flopsheet: {inert(message)}", file=sys.stderr, flush=True)
