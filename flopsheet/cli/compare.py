"""`flopsheet compare`"""

import argparse

from costcore.base.errors import InputError
from flopsheet.cli.options import Answer, Parser, columns, given, working_lines, write_file
from flopsheet.compare.frontier import compare
from flopsheet.compare.readers.methods import MAX_METHODS_BYTES, read_methods
from flopsheet.compare.report import study_report
from flopsheet.compare.study import BOUNDARIES, Accounting, Goal, Limit, Study
from flopsheet.tables.conventions import Conventions
from flopsheet.tables.text import read_document, read_file

_ROWS_PRINTED = 20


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
    parser.add_inputs(Conventions, ["decimal"])
    parser.add_argument(
        "--report",
        metavar="FILE",
        help="Write the report: HTML if the name ends in .html, otherwise Markdown.",
    )
    parser.add_output()


def answer(args: argparse.Namespace) -> Answer:
    study = _study(args)
    found = compare(study)
    if args.report:
        write_file(args.report, study_report(study).for_file(args.report))
    lines = [
        found.sentence,
        *columns(found.standings(_ROWS_PRINTED)),
        *(f"Warning: {warning}" for warning in (*found.warnings, *found.other_verdicts)),
        *working_lines(args, found.working),
    ]
    return Answer(lines, found.as_dict())


def _study(args: argparse.Namespace) -> Study:
    content = read_file(args.file, MAX_METHODS_BYTES)
    goals = [
        Goal.build(column=name, direction=way)
        for way, names in (("max", args.maximised), ("min", args.minimised))
        for name in names
    ]
    limits, parts = [Limit.parse(text) for text in args.limits], given(args, ("boundary", *BOUNDARIES))
    if args.file.lower().endswith(".json"):
        study = read_document(Study, content, args.file)
        return study.edit(
            goals=goals or study.goals,
            limits=limits or study.limits,
            accounting=study.accounting.edit(**parts),
        )
    accounting = Accounting.build(**parts)
    if parts and accounting.boundary not in accounting.boundaries:
        raise InputError(f"Name the cost's columns with --final and --{accounting.boundary}.", "boundary")
    wanted = [
        *(goal.column for goal in goals),
        *(limit.column for limit in limits),
        *accounting.parts("shared"),
    ]
    table = read_methods(content, args.file, Conventions.build(**given(args, ["decimal"])), wanted)
    return Study.build(
        methods=table.names, columns=table.columns, goals=goals, limits=limits, accounting=accounting
    )
