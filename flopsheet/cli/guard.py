"""`flopsheet guard`"""

import argparse
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.budget.entries import TAG
from flopsheet.budget.funds import Funds
from flopsheet.budget.ledger import Ledger
from flopsheet.cli.options import Answer, Parser, inert
from flopsheet.requests import commands, launches
from flopsheet.requests.commands import GuardedCommand
from flopsheet.requests.desk import Desk
from flopsheet.requests.launches import Launch
from flopsheet.requests.tickets import HOURS, Ticket

_NOT_FOUND, _NOT_RUNNABLE, _SIGNALLED = 127, 126, 128  # as a shell has them
# Assumed: a command that fails later than this has used GPUs, and so is no failed launch.
_FAILED_TO_START_SECONDS = 60


def add_options(parser: Parser) -> None:
    parser.usage = "flopsheet guard ID [--db PATH] [--gpu-hours H] [--json] -- COMMAND ..."
    parser.takes_a_command = True
    parser.add_argument("id", metavar="ID", help="An approved request.")
    parser.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
    parser.add_argument(
        "--gpu-hours",
        metavar="H",
        help="What to reserve. Default: an sbatch job's tasks × GPUs × time limit.",
    )
    parser.add_output(working=False)


def answer(args: argparse.Namespace) -> Answer:
    desk = Desk(Ledger.existing(args.db))
    ticket = desk.ticket(args.id)
    launches.check_room(ticket, 0)
    command = commands.tagged(args.command, ticket.tag)
    hours = command.need_gpu_hours() if args.gpu_hours is None else launches.LAUNCH_HOURS.read(args.gpu_hours)
    launch = launches.reserve(desk, ticket.id, hours, command.tasks, command.summary)
    with _signals_passed_on() as child:
        _tell(f"Reserved {HOURS.show(hours)} ({display.usd_exact(launch.usd)}) of request {ticket.id}.")
        for remark in _remarks(desk, ticket, command, hours):
            _tell(remark)
        outcome, began = _Outcome(desk, launch), time.monotonic()
        environment = {**os.environ, "FLOPSHEET_REQUEST": ticket.id, "FLOPSHEET_TAG": ticket.tag}
        status = _run(command, environment, child, args.json, outcome.hear)
        outcome.end(command, status, time.monotonic() - began)
    fields = {"id": ticket.id, "launch": launch.id, "job": outcome.job or None, "gpu_hours": hours}
    return Answer(fields={**fields, "exit_status": status}, status=status)


def _remarks(desk: Desk, ticket: Ticket, command: GuardedCommand, hours: float) -> Iterator[str]:
    if command.gpu_hours and command.gpu_hours > hours:
        yield f"Its time limit allows {HOURS.show(command.gpu_hours)}, which is more."
    if not command.is_tagged:
        yield f"It is yours to tag: {ticket.tag} in a job's comment or name, or {TAG}={ticket.id} on a resource."
    with suppress(InputError):
        if Funds.of(desk.ledger).unfunded(ticket.project, desk.ledger.today(), 1).any():
            yield f"No allocation of {ticket.project} covers today."


@dataclass
class _Outcome:
    """Records what became of a launch."""

    desk: Desk
    launch: Launch
    job: str = ""

    def hear(self, line: str) -> None:
        """At once, since with --wait sbatch goes on until its job ends."""
        job, cluster = commands.job_in(line)
        if job and not self.job:
            self.job = job
            with _recording():
                launches.confirm(self.desk, self.launch, job, cluster)

    def end(self, command: GuardedCommand, status: int, seconds: float) -> None:
        if self.job:
            return
        has_run = not command.is_sbatch and seconds > _FAILED_TO_START_SECONDS
        with _recording():
            if has_run or not (status or command.is_a_trial):
                launches.confirm(self.desk, self.launch)
                if status:
                    _tell(
                        "It ran before it failed, so its hours stay reserved until an import, or `request release`."
                    )
            else:
                with suppress(launches.NothingHeldError):
                    launches.release(
                        self.desk, self.launch.request, self.launch.id, why=f"it ended with status {status}"
                    )
                    _tell("Nothing was launched, so the hours are given back.")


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


class _Child:
    """The command's process once it has one, and the first signal that came for it."""

    process: subprocess.Popen[bytes] | None = None
    signalled = 0
    missed = 0  # one that came while it was being started


@contextmanager
def _signals_passed_on() -> Iterator[_Child]:
    """The guard outlives its command, to record how it ended."""
    child = _Child()

    def pass_on(number: int, _frame: object) -> None:
        child.signalled = child.signalled or number
        # A terminal has sent Ctrl+C to the command already, and a second one cuts a trainer's last checkpoint short.
        if child.process is None:
            child.missed = number
        elif not (number == signal.SIGINT and os.isatty(0)):
            child.process.send_signal(number)

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []  # Python gives signals to the main thread alone.
    # Under nohup a hang-up is ignored, and the command inherits that.
    before = {
        each: signal.signal(each, pass_on) for each in numbers if signal.getsignal(each) != signal.SIG_IGN
    }
    try:
        yield child
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _run(
    command: GuardedCommand,
    environment: dict[str, str],
    child: _Child,
    is_json: bool,
    hear: Callable[[str], None],
) -> int:
    """Its exit status. No shell sees the words, and each line that sbatch prints is heard."""
    if child.signalled:
        return _SIGNALLED + child.signalled
    stream = sys.stderr if is_json else sys.stdout
    try:
        stdout = subprocess.PIPE if command.is_sbatch or is_json else None
        process = child.process = subprocess.Popen(command.words, env=environment, stdout=stdout)
    except OSError as error:
        _tell(f"{quoted(command.words[0])} cannot be started: {error.strerror}.")
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
    if child.missed:
        process.send_signal(child.missed)
    with process:
        for line in process.stdout or ():
            if command.is_sbatch:
                hear(line.decode(errors="replace"))
            with suppress(OSError):
                stream.buffer.write(line)
                stream.flush()
    return process.returncode if process.returncode >= 0 else _SIGNALLED - process.returncode
