"""The `flopsheet` command: parse the arguments, run one subcommand, and print its answer as text or JSON."""

import io
import json
import os
import shlex
import sys
from collections.abc import Sequence
from importlib import import_module

from costcore.base.errors import InputError, quoted
from costcore.catalog.prices import SHIPPED, using
from flopsheet.cli.options import Answer, Parser
from flopsheet.files.export import escape_control_codes
from flopsheet.files.questions import Question
from flopsheet.prices import store
from flopsheet.requests import RejectedError

# Each command is a module in this package, imported only when it runs, with `add_options(parser)` and `answer(args)`.
COMMANDS = {
    "estimate": "estimate the cost of one run, from a trainer's config or from options",
    "inspect": "show what a trainer's config says, and what a price still needs",
    "diff": "compare the cost of two versions of a config; exits 1 when the new one is over budget",
    "model": "count a model's parameters and FLOPs",
    "layouts": "list the parallel layouts that fit, fastest first",
    "cheapest": "find the cheapest setup that meets a deadline",
    "capacity": "compare spot with on-demand",
    "sweep": "estimate the cost of a sweep; exits 1 when it is over budget",
    "plan": "price a project's stages, and export them; exits 1 when it is over budget",
    "optimal": "find the best model, and its GPUs, for a budget and a deadline",
    "ledger": "import and show real spend, set allocations, and check them",
    "review": "review a request; exits 1 on a blocking finding",
    "request": "send, decide and follow requests",
    "guard": "start a command only if its request is approved and has budget left",
    "track": "forecast a run from its training log; exits 1 when the run failed or exceeds its approval",
    "prices": "show the prices in use, refresh them, or set the team's own",
    "compare": "find the Pareto frontier of a table of methods",
    "queue": "replay jobs on a shared cluster",
}
# These commands use no prices, and must work when the ledger cannot be read. The dashboard chooses prices per visitor.
_WITHOUT_PRICES = ("", "model", "inspect", "capacity", "ledger", "compare")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 0 for success, 1 for a failed check, 2 for bad input."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    words = list(sys.argv[1:] if argv is None else argv)
    command = ""
    if words and not words[0].startswith("-"):
        command = words.pop(0)
    parser = Parser(prog=f"flopsheet {command}".strip(), description=COMMANDS.get(command))
    try:
        if command and command not in COMMANDS:
            raise InputError(
                f"{quoted(command)} is not a command. Choose {', '.join(COMMANDS)}, or none for the dashboard."
            )
        module = import_module(f"flopsheet.cli.{command or 'launch'}")
        module.add_options(parser)
        args = parser.read(words)
        with using(SHIPPED):  # The caller's prices are restored after the block.
            if command not in _WITHOUT_PRICES:
                for notice in store.activate(getattr(args, "db", None)):
                    print(f"Note: {escape_control_codes(notice)}", file=sys.stderr)
            answer: Answer = module.answer(args)
        if getattr(args, "json", False):
            print(json.dumps(answer.fields, allow_nan=False))
        elif answer.lines:
            print(*map(escape_control_codes, answer.lines), sep="\n")
        sys.stdout.flush()
    except InputError as error:
        print(f"flopsheet: {_format_error(error, parser.flag_for(error.field))}", file=sys.stderr)
        if not isinstance(error, RejectedError):
            return 2
        if args.json:
            print(json.dumps({**error.fields, "refused": str(error)}))
        return 1
    except OSError as error:
        # Python flushes stdout again at exit, which would fail a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 141  # The reader stopped early, as `head` does.
        print(f"flopsheet: The output is incomplete: {error.strerror}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return answer.status or int(not answer.passed)


def _format_error(error: InputError, flag: str | None) -> str:
    """Return an error as one line. It names the flag to change, and a question also lists its answers."""
    if flag is None:
        return str(error)
    if not isinstance(error, Question):
        return f"{flag}: {error}"
    prefix = "" if error.about is None else f"{error.about}="
    options = []
    for choice, label in error.choices.items():
        options.append(f"{flag} {shlex.quote(prefix + choice)}")
        if label != choice:
            options[-1] += f" ({label})"
    how = " or ".join(options) or flag
    if error.example and not options:
        how += f", such as {flag} {shlex.quote(prefix + error.example)}"
    # The choices may quote the file, and an InputError keeps its message to one printable line.
    return str(InputError(f"{flag}: {error} Answer with {how}."))
