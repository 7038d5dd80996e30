"""`flopsheet compare`"""

import argparse

from costcore.base.errors import InputError
from flopsheet.cli.options import Answer, Parser, columns, given, named_values, working_lines, write_file
from flopsheet.compare.frontier import compare
from flopsheet.compare.parts import BOUNDARIES, Accounting, Goal, TypedLimit
from flopsheet.compare.readers.methods import MAX_METHODS_BYTES, read_study
from flopsheet.compare.report import study_report
from flopsheet.compare.study import Study
from flopsheet.files.conventions import ResultConventions
from flopsheet.files.text import read_document, read_file

_ROWS_PRINTED = 20
_CONVENTIONS = ("decimal", "duration_unit", "sheet", "stray_quotes")


def add_options(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="A table of methods, or a study file (.json).")
    for direction, wanted in (("max", "more"), ("min", "less")):
        parser.add_argument(
            f"--{direction}",
            dest=f"{direction}imised",
            action="append",
            default=[],
            metavar="COL",
            help=f"An axis on which {wanted} is wanted. Repeatable.",
        )
    parser.add_argument(
        "--limit",
        dest="limits",
        action="append",
        default=[],
        metavar="'COL<=X'",
        help="With <, <=, > or >=. Repeatable.",
    )
    parser.add_inputs(Accounting, ["boundary"])
    for part in BOUNDARIES:
        parser.add_argument(
            f"--{part}", metavar="COL", help=f"The column of the cost's '{part}' part, for --boundary."
        )
    parser.add_inputs(ResultConventions, _CONVENTIONS)
    parser.add_argument(
        "--rate",
        dest="rates",
        action="append",
        default=[],
        metavar="CURRENCY=USD",
        help="Dollars for one unit of a currency, in a column that mixes several. Repeatable.",
    )
    parser.add_argument(
        "--report",
        metavar="FILE",
        help="Write the report: HTML if the name ends in .html, otherwise Markdown.",
    )
    parser.add_output()


def answer(args: argparse.Namespace) -> Answer:
    study = _study(args)
    notes = list(study.notes)
    found = compare(study)
    if args.report:
        write_file(args.report, study_report(study).for_file(args.report))
    lines = [
        found.sentence,
        *columns(found.standings(_ROWS_PRINTED)),
        *(f"Warning: {warning}" for warning in (*found.warnings, *found.other_verdicts, *notes)),
        *working_lines(args, found.working),
    ]
    return Answer(lines, {**found.as_dict(), "notes": notes})


def _study(args: argparse.Namespace) -> Study:
    content = read_file(args.file, MAX_METHODS_BYTES)
    goals = [
        Goal.build(column=name, direction=way)
        for way, names in (("max", args.maximised), ("min", args.minimised))
        for name in names
    ]
    limits, parts = [TypedLimit.parse(text) for text in args.limits], given(args, ("boundary", *BOUNDARIES))
    if args.file.lower().endswith(".json"):
        study = read_document(Study, content, args.file)
        study = study.edit(goals=goals or study.goals, accounting=study.accounting.edit(**parts))
        return study.with_limits(*args.limits) if limits else study
    accounting = Accounting.build(**parts)
    if parts and accounting.boundary not in accounting.boundaries:
        raise InputError(f"Name the cost's columns with --final and --{accounting.boundary}.", "boundary")
    wanted = [
        *(goal.column for goal in goals),
        *(limit.column for limit in limits),
        *accounting.parts("shared"),
    ]
    rates = dict(named_values(args.rates, "--rate", "EUR=1.08"))
    table = read_study(
        content, args.file, ResultConventions.build(**given(args, _CONVENTIONS), rates=rates), wanted
    )
    return table.edit(goals=goals, accounting=accounting).with_limits(*args.limits)
