"""`flopsheet guard`"""

import argparse
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.budget.entries import TAG
from flopsheet.budget.ledger import Ledger
from flopsheet.cli.options import Answer, Parser, inert
from flopsheet.requests import commands, launches
from flopsheet.requests.commands import Command
from flopsheet.requests.desk import Desk
from flopsheet.requests.tickets import HOURS

_NOT_FOUND, _NOT_RUNNABLE, _SIGNALLED = 127, 126, 128  # as a shell has them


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
    environment = {**os.environ, "FLOPSHEET_REQUEST": ticket.id, "FLOPSHEET_TAG": ticket.tag}
    with _signals_passed_on() as started:
        launch = launches.reserve(desk, ticket.id, hours, command.tasks, shlex.join(args.command))
        _tell(f"Reserved {HOURS.show(hours)} ({display.usd_exact(launch.usd)}) of request {ticket.id}.")
        if command.gpu_hours and command.gpu_hours > hours:
            _tell(f"Its time limit allows {HOURS.show(command.gpu_hours)}, which is more.")
        if not command.is_tagged:
            _tell(
                f"It is yours to tag: {ticket.tag} in a job's comment or name, or {TAG}={ticket.id} on a resource."
            )
        status, output = _run(command, environment, started, args.json)
        job, cluster = commands.job_in(output)
        try:
            # With --wait, sbatch fails when its job does, and that job has run.
            if job or not (status or command.is_a_trial):
                launches.confirm(desk, launch, job, cluster)
            else:
                with suppress(launches.NothingHeldError):
                    launches.release(desk, ticket.id, launch.id, why=f"it ended with status {status}")
                    _tell("Nothing was launched, so the hours are given back.")
        except InputError as error:
            # The status stays the command's: a script that saw a failure would launch it again.
            _tell(f"The hours stay reserved, since the outcome could not be recorded. {error}")
    fields = {
        "id": ticket.id,
        "launch": launch.id,
        "job": job or None,
        "gpu_hours": hours,
        "exit_status": status,
    }
    return Answer(fields=fields, status=status)


def _tell(message: str) -> None:
    """Standard output is the command's own."""
    with suppress(OSError):
        print(f"flopsheet: {inert(message)}", file=sys.stderr, flush=True)


class _Child:
    """The command's process once it has one, and the first signal that came for it."""

    process: subprocess.Popen[bytes] | None = None
    signalled = 0


@contextmanager
def _signals_passed_on() -> Iterator[_Child]:
    """The guard outlives its command, to record how it ended."""
    child = _Child()

    def pass_on(number: int, _frame: object) -> None:
        child.signalled = child.signalled or number
        # A terminal has sent Ctrl+C to the command already, and a second one cuts a trainer's last checkpoint short.
        if child.process and not (number == signal.SIGINT and os.isatty(0)):
            child.process.send_signal(number)

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # Under nohup a hang-up is ignored, and the command inherits that.
    before = {
        each: signal.signal(each, pass_on) for each in numbers if signal.getsignal(each) != signal.SIG_IGN
    }
    try:
        yield child
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _run(command: Command, environment: dict[str, str], child: _Child, is_json: bool) -> tuple[int, str]:
    """Its exit status, and what sbatch printed. No shell sees the words."""
    if child.signalled:
        return _SIGNALLED + child.signalled, ""
    stream = sys.stderr if is_json else sys.stdout
    try:
        stdout = subprocess.PIPE if command.is_sbatch or is_json else None
        process = child.process = subprocess.Popen(command.words, env=environment, stdout=stdout)
    except OSError as error:
        _tell(f"{quoted(command.words[0])} cannot be started: {error.strerror}.")
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE, ""
    printed = []
    with process:
        for line in process.stdout or ():
            printed += [line] if command.is_sbatch else []
            with suppress(OSError):
                stream.buffer.write(line)
                stream.flush()
    status = process.returncode
    return status if status >= 0 else _SIGNALLED - status, b"".join(printed).decode(errors="replace")
