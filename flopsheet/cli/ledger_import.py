"""The `flopsheet ledger import` command."""

import argparse

from flopsheet.cli.options import (
    Answer,
    Parser,
    format_columns,
    given_values,
    parse_name_value_pairs,
    progress_bar,
)
from flopsheet.files.conventions import Conventions
from flopsheet.files.limits import MAX_TABLE_BYTES
from flopsheet.files.questions import replies_to_fields
from flopsheet.files.text import read_file
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.readers import read_usage
from flopsheet.ledger.readers.answers import Answers, build_batch
from flopsheet.ledger.readers.roles import ROLES

# The repeatable NAME=VALUE options: each one's flag, format, example and help.
_PAIR_OPTIONS = {
    "gpu_prices": (
        "--gpu-price",
        "TYPE=USD",
        "a100=2.10",
        "The price of one GPU type, as the file names it.",
    ),
    "rates": ("--rate", "CURRENCY=USD", "EUR=1.08", "Dollars for one unit of another currency."),
    "columns": (
        "--column",
        "ROLE=COLUMN",
        "cost=Amount",
        f"Choose the column for a role: {', '.join(ROLES)}. The cost may be 'A + B' or '-A', gpus may be "
        "'A * B', and the price may be 'A / B'.",
    ),
}
_ANSWER_OPTIONS = [name for name in Answers.model_fields if name not in _PAIR_OPTIONS]


def add_options(parser: Parser) -> None:
    """Add the command's arguments."""
    parser.add_argument("file", metavar="FILE")
    parser.add_inputs(Answers, _ANSWER_OPTIONS)
    for field, (flag, metavar, example, description) in _PAIR_OPTIONS.items():
        help_text = f"{description} Example: {example}. Repeatable."
        parser.add_argument(flag, dest=field, action="append", default=[], metavar=metavar, help=help_text)
    parser.add_inputs(Conventions, Conventions.model_fields)
    parser.add_argument(
        "--dry-run", action="store_true", help="Show what would be imported, and save nothing."
    )


def answer(ledger: Ledger, args: argparse.Namespace) -> Answer:
    """Import the file, or only preview it with `--dry-run`, and return the reconciliation."""
    replies = _read_replies(ledger, args)
    answers = Answers.build(**replies_to_fields(replies, Answers.model_fields))
    usage = read_usage(read_file(args.file, MAX_TABLE_BYTES), args.file, replies, progress_bar("Reading"))
    batch = build_batch(usage, answers)
    if args.dry_run:
        result = ledger.preview(batch)
        summary = f"Nothing was saved. {result.sentence}"
    else:
        progress = progress_bar("Saving")
        result = ledger.import_batch(batch, progress)
        progress(1.0)
        summary = result.sentence

    reconciliation = result.reconciliation
    lines = [batch.sentence]
    mapping = ", ".join(f"{role}={column}" for role, column in usage.columns.items() if column)
    if mapping:
        lines.append(f"Columns: {mapping}.")
    lines += [*format_columns(reconciliation.lines), *batch.notes, summary]
    fields = {
        **{name: getattr(result, name) for name in ("added", "updated", "skipped", "import_id")},
        "format": batch.format,
        "jobs": usage.jobs,
        "gpu_hours": batch.gpu_hours,
        "cost_usd": float(batch.cost_usd),
        "ignored": batch.ignored,
        "warnings": batch.notes,
        "source": reconciliation.source,
        "stated_usd": None if batch.stated_usd is None else float(batch.stated_usd),
        "replaced": reconciliation.replaced,
        "replaced_usd": float(reconciliation.replaced_usd),
        "months": {
            str(month): {"before_usd": float(before_usd), "after_usd": float(after_usd)}
            for month, before_usd, after_usd in reconciliation.months
        },
    }
    return Answer(lines, fields)


def _read_replies(ledger: Ledger, args: argparse.Namespace) -> dict[str, str]:
    """Return the answers in the flags. Those saved for the `--source` fill in the rest."""
    replies = given_values(args, (*_ANSWER_OPTIONS, *Conventions.model_fields))
    for field, (flag, _, example, _) in _PAIR_OPTIONS.items():
        replies |= {
            f"{field}.{name}": value
            for name, value in parse_name_value_pairs(getattr(args, field), flag, example)
        }
    if args.source:
        return ledger.replies_for(source=args.source) | replies
    return replies
