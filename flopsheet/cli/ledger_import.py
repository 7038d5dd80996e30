"""`flopsheet ledger import`"""

import argparse
import sys
from dataclasses import asdict

from flopsheet.budget.ledger import Ledger
from flopsheet.budget.readers import read_usage
from flopsheet.budget.readers.mapped import ROLES
from flopsheet.budget.readers.settle import Answers, settle
from flopsheet.cli.options import Answer, Parser, given, named_values
from flopsheet.tables.conventions import Conventions
from flopsheet.tables.delimited import Progress
from flopsheet.tables.table import MAX_TABLE_BYTES
from flopsheet.tables.text import read_file

_ANSWERS = ("project", "price", "date", "gpus_per_node", "gpus_per_run", "gpu")


def add_options(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_inputs(Answers, _ANSWERS)
    repeated = {
        "--gpu-price": ("gpu_prices", "TYPE=USD", "The price of one GPU type, as the file names it."),
        "--rate": ("rates", "CURRENCY=USD", "Dollars for one unit of another currency, such as EUR=1.08."),
        "--column": ("columns", "ROLE=COLUMN", f"Correct the guessed mapping. Roles: {', '.join(ROLES)}."),
    }
    for flag, (dest, metavar, help_) in repeated.items():
        parser.add_argument(
            flag, dest=dest, action="append", default=[], metavar=metavar, help=f"{help_} Repeatable."
        )
    parser.add_inputs(Conventions, Conventions.model_fields)
    parser.add_argument("--dry-run", action="store_true", help="Show the totals and save nothing.")


def _progress(doing: str) -> Progress | None:
    def show(share: float) -> None:
        print(f"\x1b[K{doing} {share:.0%}", end="\r", file=sys.stderr, flush=True)

    return show if sys.stderr.isatty() else None


def answer(ledger: Ledger, args: argparse.Namespace) -> Answer:
    answers = Answers.build(
        **given(args, _ANSWERS),
        gpu_prices=dict(named_values(args.gpu_prices, "--gpu-price", "a100=2.10")),
        rates=dict(named_values(args.rates, "--rate", "EUR=1.08")),
    )
    conventions = Conventions.build(**given(args, Conventions.model_fields))
    columns = dict(named_values(args.columns, "--column", "cost=Amount"))
    usage = read_usage(
        read_file(args.file, MAX_TABLE_BYTES), args.file, conventions, columns, _progress("Reading")
    )
    batch = settle(usage, answers)
    result = ledger.preview(batch) if args.dry_run else ledger.import_batch(batch, _progress("Saving"))
    lines = [batch.sentence, ("Nothing was saved. " if args.dry_run else "") + result.sentence, *batch.notes]
    if usage.columns:
        lines.insert(
            1, f"Columns: {', '.join(f'{role}={name}' for role, name in usage.columns.items() if name)}."
        )
    fields = {
        **asdict(result),
        "format": batch.format,
        "jobs": usage.jobs,
        "gpu_hours": batch.gpu_hours,
        "cost_usd": float(batch.cost_usd),
        "ignored": batch.ignored,
        "warnings": batch.notes,
    }
    return Answer(lines, fields)
