"""`flopsheet compare`: find the Pareto frontier of a table of methods."""

import argparse

from costcore.base.errors import InputError
from flopsheet.cli.options import (
    Answer,
    Parser,
    calculation_lines,
    format_columns,
    given_values,
    parse_name_value_pairs,
    write_file,
)
from flopsheet.compare.frontier import compare
from flopsheet.compare.parts import BOUNDARIES, Accounting, Goal, split_limit
from flopsheet.compare.readers.methods import MAX_METHODS_BYTES, read_study
from flopsheet.compare.report import study_report
from flopsheet.compare.study import Study
from flopsheet.files.conventions import ResultConventions
from flopsheet.files.text import read_document, read_file

_MAX_ROWS_PRINTED = 20
_CONVENTIONS = ("decimal", "duration_unit", "sheet", "stray_quotes")


def add_options(parser: Parser) -> None:
    """Add the command's arguments."""
    parser.add_argument("file", metavar="FILE", help="A table of methods, or a saved study (.json).")
    for flag, dest, metavar, help_ in (
        ("--max", "max", "COL", "A column to maximize."),
        ("--min", "min", "COL", "A column to minimize."),
        ("--limit", "limits", "'COL<=X'", "A limit that a method must meet, with <, <=, > or >=."),
        (
            "--rate",
            "rates",
            "CURRENCY=USD",
            "Dollars per unit of a currency, for a column that mixes currencies.",
        ),
    ):
        parser.add_argument(
            flag, dest=dest, action="append", default=[], metavar=metavar, help=f"{help_} Repeatable."
        )
    parser.add_inputs(Accounting, ["boundary"])
    for part in BOUNDARIES:
        parser.add_argument(
            f"--{part}", metavar="COL", help=f"The column with the '{part}' cost, for --boundary."
        )
    parser.add_inputs(ResultConventions, _CONVENTIONS)
    parser.add_argument(
        "--report", metavar="FILE", help="Write a report: HTML if the name ends in .html, otherwise Markdown."
    )
    parser.add_output()


def answer(args: argparse.Namespace) -> Answer:
    """Return the frontier and each method's status, and write the report if one was requested."""
    study = _read_study(args)
    comparison = compare(study)
    if args.report:
        write_file(args.report, study_report(study).for_file(args.report))
    lines = [
        comparison.sentence,
        *format_columns(comparison.table(_MAX_ROWS_PRINTED)),
        *(f"Warning: {warning}" for warning in (*comparison.warnings, *study.notes)),
        *calculation_lines(args, comparison.calculation),
    ]
    return Answer(lines, {**comparison.as_dict(), "notes": list(study.notes)})


def _read_study(args: argparse.Namespace) -> Study:
    """Return the study in the file, with the axes, limits and cost columns that the flags give."""
    content = read_file(args.file, MAX_METHODS_BYTES)
    cost_flags = given_values(args, ("boundary", *BOUNDARIES))
    goals = [
        Goal.build(column=column, direction=direction)
        for direction in ("max", "min")
        for column in getattr(args, direction)
    ]
    if args.file.lower().endswith(".json"):
        study = read_document(Study, content, args.file)
    else:
        accounting = Accounting.build(**cost_flags)
        if cost_flags and accounting.boundary not in accounting.boundaries:
            raise InputError(f"Name the cost columns with --final and --{accounting.boundary}.", "boundary")
        limited = [column for column, _, _ in map(split_limit, args.limits)]
        required = [*(goal.column for goal in goals), *limited, *accounting.columns]
        rates = dict(parse_name_value_pairs(args.rates, "--rate", "EUR=1.08"))
        conventions = ResultConventions.build(**given_values(args, _CONVENTIONS), rates=rates)
        study = read_study(content, args.file, conventions, required)
    study = study.edit(goals=goals or study.goals, accounting=study.accounting.edit(**cost_flags))
    return study.with_limits(*args.limits) if args.limits else study
