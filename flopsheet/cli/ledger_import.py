"""`flopsheet ledger import`"""

import argparse
import sys

from flopsheet.cli.options import Answer, Parser, columns, given, named_values
from flopsheet.files.conventions import Conventions
from flopsheet.files.delimited import Progress
from flopsheet.files.limits import MAX_TABLE_BYTES
from flopsheet.files.questions import fields_from
from flopsheet.files.text import read_file
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.readers import read_replied
from flopsheet.ledger.readers.generic import ROLES
from flopsheet.ledger.readers.settle import Answers, settle

_ANSWERS = ("project", "price", "date", "gpus_per_node", "gpus_per_run", "gpu", "source", "overlap")
# Each flag's field, what it takes, and an example.
_REPEATED = {
    "--gpu-price": (
        "gpu_prices",
        "TYPE=USD",
        "a100=2.10",
        "The price of one GPU type, as the file names it.",
    ),
    "--rate": ("rates", "CURRENCY=USD", "EUR=1.08", "Dollars for one unit of another currency."),
    "--column": (
        "columns",
        "ROLE=COLUMN",
        "cost=Amount",
        f"Correct the guessed mapping. Roles: {', '.join(ROLES)}. A cost may be 'A + B' or '-A', gpus "
        "'A * B' and a price 'A / B'.",
    ),
}


def add_options(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_inputs(Answers, _ANSWERS)
    for flag, (dest, metavar, example, help_) in _REPEATED.items():
        help_ = f"{help_} Such as {example}. Repeatable."
        parser.add_argument(flag, dest=dest, action="append", default=[], metavar=metavar, help=help_)
    parser.add_inputs(Conventions, Conventions.model_fields)
    parser.add_argument("--dry-run", action="store_true", help="Show what it would do, and save nothing.")


def _progress(doing: str) -> Progress | None:
    def show(share: float) -> None:
        print(f"\x1b[K{doing} {share:.0%}", end="\r", file=sys.stderr, flush=True)

    return show if sys.stderr.isatty() else None


def _replies(ledger: Ledger, args: argparse.Namespace) -> dict[str, str]:
    """The flags, over what was last answered for a source that they name."""
    pairs = {
        f"{field}.{name}": value
        for flag, (field, _, example, _) in _REPEATED.items()
        for name, value in named_values(getattr(args, field), flag, example)
    }
    kept = ledger.replies_for(source=args.source) if args.source else {}
    return kept | given(args, (*_ANSWERS, *Conventions.model_fields)) | pairs


def answer(ledger: Ledger, args: argparse.Namespace) -> Answer:
    replies = _replies(ledger, args)
    answers = Answers.build(**fields_from(replies, Answers.model_fields))
    usage = read_replied(read_file(args.file, MAX_TABLE_BYTES), args.file, replies, _progress("Reading"))
    batch = settle(usage, answers)
    result = ledger.preview(batch) if args.dry_run else ledger.import_batch(batch, _progress("Saving"))
    told = result.reconciliation
    mapping = ", ".join(f"{role}={name}" for role, name in (usage.columns or {}).items() if name)
    lines = [
        batch.sentence,
        *([f"Columns: {mapping}."] if mapping else []),
        *columns(told.lines),
        *batch.notes,
        ("Nothing was saved. " if args.dry_run else "") + result.sentence,
    ]
    fields = {
        **{name: getattr(result, name) for name in ("added", "updated", "skipped", "import_id")},
        "format": batch.format,
        "jobs": usage.jobs,
        "gpu_hours": batch.gpu_hours,
        "cost_usd": float(batch.cost_usd),
        "ignored": batch.ignored,
        "warnings": batch.notes,
        "source": told.source,
        "stated_usd": None if batch.stated_usd is None else float(batch.stated_usd),
        "replaced": told.replaced,
        "replaced_usd": float(told.replaced_usd),
        "months": {
            str(each.month): {"before_usd": float(each.before_usd), "after_usd": float(each.after_usd)}
            for each in told.months
        },
    }
    return Answer(lines, fields)
