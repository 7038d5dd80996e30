"""The `flopsheet` command: arguments in, text or JSON out."""

import io
import json
import os
import shlex
import sys
from collections.abc import Sequence
from importlib import import_module

from costcore.base.errors import InputError, quoted
from costcore.catalog.prices import SHIPPED, PriceBook, using
from flopsheet.cli.options import Answer, Parser
from flopsheet.files.export import escape_control_codes
from flopsheet.files.questions import Question
from flopsheet.ledger.database import Database, ledger_path
from flopsheet.prices import store
from flopsheet.requests import RefusedError

# Each is a module here, loaded only when it runs, with `add_options(parser)` and `answer(args)`.
COMMANDS = {
    "estimate": "price one run",
    "model": "count a model's parameters and FLOPs",
    "cheapest": "find the cheapest plan that meets a deadline",
    "capacity": "compare spot with on-demand",
    "sweep": "price a sweep; exits 1 when it is over budget",
    "ledger": "import and show real spend, set allocations, and check them",
    "review": "review a request; exits 1 on a blocking finding",
    "request": "send, decide and follow requests",
    "guard": "start a command only if its request is approved and has room",
    "track": "forecast a run from its training log; exits 1 when it fails or passes its approval",
    "prices": "show the prices in use, refresh them, or set the team's own",
    "compare": "find the frontier of a table of methods",
    "queue": "replay jobs on a shared cluster",
}
# These look up no price, and must work when the ledger cannot be read. The dashboard chooses prices per visitor.
_WITHOUT_PRICES = (None, "model", "capacity", "ledger", "compare")


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 fine, 1 a check failed, 2 bad input."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    words = list(sys.argv[1:] if argv is None else argv)
    command = words.pop(0) if words and not words[0].startswith("-") else None
    parser = Parser(prog=f"flopsheet {command or ''}".strip(), description=COMMANDS.get(command or ""))
    try:
        if command is not None and command not in COMMANDS:
            raise InputError(
                f"{quoted(command)} is not a command. Choose {', '.join(COMMANDS)}, or none for the dashboard."
            )
        module = import_module(f"flopsheet.cli.{command or 'launch'}")
        module.add_options(parser)
        args = parser.read(words)
        book = SHIPPED if command in _WITHOUT_PRICES else _ledger_prices(getattr(args, "db", None))
        with using(book):
            answer: Answer = module.answer(args)
        if getattr(args, "json", False):
            print(json.dumps(answer.fields, allow_nan=False))
        elif answer.lines:
            print(*map(escape_control_codes, answer.lines), sep="\n")
        sys.stdout.flush()
    except InputError as error:
        print(f"flopsheet: {_refusal(error, parser.flag_for(error.field))}", file=sys.stderr)
        if not isinstance(error, RefusedError):
            return 2
        if args.json:
            print(json.dumps({**error.fields, "refused": str(error)}))
        return 1
    except OSError as error:
        # Keep Python's last flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 141  # The reader stopped early, as `head` does.
        print(
            f"flopsheet: It could not finish, so its output is not whole: {error.strerror}.", file=sys.stderr
        )
        return 2
    except KeyboardInterrupt:
        return 130
    return answer.status or (0 if answer.passed else 1)


def _ledger_prices(path: str | None) -> PriceBook:
    loaded = store.load(Database(ledger_path(path)))
    for notice in loaded.notices:
        print(f"Note: {escape_control_codes(notice)}", file=sys.stderr)
    return loaded.book


def _refusal(error: InputError, flag: str | None) -> str:
    if flag is None:
        return str(error)
    if not isinstance(error, Question):
        return f"{flag}: {error}"

    def option(reply: str) -> str:
        return f"{flag} {shlex.quote(reply if error.about is None else f'{error.about}={reply}')}"

    ways = [
        option(reply) + ("" if meaning == reply else f" ({meaning})")
        for reply, meaning in error.choices.items()
    ]
    such_as = f", such as {option(error.example)}" if error.example else ""
    return str(InputError(f"{flag}: {error} Answer with {' or '.join(ways) or flag + such_as}."))
