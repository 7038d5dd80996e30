"""`flopsheet ledger`"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import asdict
from datetime import date

from costcore.base import display
from flopsheet.budget.breakdown import breakdown
from flopsheet.budget.calendar import Month
from flopsheet.budget.entries import Entry
from flopsheet.budget.export import export_lines
from flopsheet.budget.ledger import Ledger
from flopsheet.budget.month import month_report
from flopsheet.cli import ledger_import
from flopsheet.cli.options import Answer, Parser, columns, given, read_input
from flopsheet.workspace.sheet import Sheet

_ENTRY_FIELDS = ("project", "gpu_hours", "name", "user", "gpu", "outcome")


def add_options(parser: Parser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, run: Callable[[Ledger, argparse.Namespace], Answer], help_: str) -> Parser:
        sub = actions.add_parser(name, help=help_, description=help_)
        sub.set_defaults(run=run)
        sub.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
        if name != "export":
            sub.add_output(working=False)
        parser.subcommands.append(sub)
        return sub

    ledger_import.add_options(
        action("import", ledger_import.answer, "import sacct, a cloud bill or any table")
    )
    action("show", _show, "totals by project").add_argument(
        "--month", metavar="YYYY-MM", help="Default: all months."
    )
    action("export", _export, "every entry as CSV")
    budget = action("budget", _budget, "set a project's monthly ceiling")
    budget.add_argument("project", metavar="PROJECT")
    budget.add_argument("ceiling", metavar="USD", help="Dollars a month, or 'none'.")
    budget.add_argument(
        "--month", metavar="YYYY-MM", help="The first month that it holds for. Default: every month."
    )
    for sub in (
        action("add", _add, "add an entry or a plan"),
        edit := action("edit", _edit, "change an entry"),
    ):
        sub.add_inputs(Entry, _ENTRY_FIELDS)
        sub.add_argument("--cost", dest="cost_usd", metavar="USD", help="In dollars. A credit is negative.")
        sub.add_argument(
            "--date", dest="day", metavar="DAY", help="Like 2026-04-03. A new entry's default is today."
        )
        sub.add_argument(
            "--planned", dest="kind", action="store_const", const="planned", help="It is still to be spent."
        )
    listing = action("list", _list, "the latest entries and the imports, with their ids")
    listing.add_argument("--month", metavar="YYYY-MM")
    listing.add_argument("--search", default="", help="Part of a name or a user.")
    match = action("match", _match, "match a plan to the jobs that carried it out")
    for sub in (edit, match, action("delete", _delete, "delete an entry")):
        sub.add_argument("id", type=int, metavar="ID")
    match.add_argument("names", nargs="+", metavar="JOB_NAME")
    action("undo", _undo, "undo an import").add_argument(
        "id", type=int, nargs="?", metavar="IMPORT_ID", help="Default: the latest."
    )


def answer(args: argparse.Namespace) -> Answer:
    result: Answer = args.run(Ledger.at(args.db), args)
    return result


def _month(args: argparse.Namespace) -> Month | None:
    return None if args.month is None else Month.parse(args.month)


def _show(ledger: Ledger, args: argparse.Namespace) -> Answer:
    month = _month(args)
    shares = breakdown(ledger, "project", month)
    standings = month_report(ledger, month, date.today()).projects if month else {}
    hours, cost = sum(share.gpu_hours for share in shares), float(sum(share.cost_usd for share in shares))
    rows = [
        (
            share.name,
            display.usd_exact(float(share.cost_usd)),
            display.gpu_hours(share.gpu_hours),
            standings[share.name].verdict if month else "",
        )
        for share in shares
    ]
    fields = {
        "gpu_hours": float(hours),
        "cost_usd": cost,
        "projects": {
            share.name: {"gpu_hours": share.gpu_hours, "cost_usd": float(share.cost_usd)} for share in shares
        },
        "planned_usd": float(
            sum(plan.entry.cost_usd for plan in ledger.plans(month) if plan.actual_usd is None)
        ),
        "ceilings": {
            name: {
                "ceiling_usd": each.ceiling_usd,
                "remaining_usd": each.remaining_usd,
                "forecast_usd": each.forecast_usd,
            }
            for name, each in standings.items()
            if each.ceiling_usd is not None
        },
    }
    lines = [
        f"{display.usd_exact(cost)} and {display.gpu_hours(hours)} in {month.name if month else 'all months'}.",
        *columns(rows),
    ]
    if ledger.database.path and not ledger.database.path.exists():
        lines.append(f"There is no ledger at {ledger.database.path} yet.")
    return Answer(lines, fields)


def _export(ledger: Ledger, _args: argparse.Namespace) -> Answer:
    ledger.projects()  # A refusal comes before the header is written.
    sys.stdout.writelines(export_lines(ledger))
    return Answer()


def _budget(ledger: Ledger, args: argparse.Namespace) -> Answer:
    usd = None if args.ceiling.lower() == "none" else read_input(Sheet, "budget", args.ceiling)
    ledger.set_ceiling(args.project, usd, _month(args))
    ceiling = f"a ceiling of {display.usd_exact(usd)} a month" if usd else "no ceiling"
    return Answer([f"{args.project} has {ceiling}."], {"project": args.project, "ceiling_usd": usd})


def _entry_fields(args: argparse.Namespace) -> dict[str, object]:
    return given(args, (*_ENTRY_FIELDS, "cost_usd", "day", "kind"))


def _add(ledger: Ledger, args: argparse.Namespace) -> Answer:
    entry_id = ledger.add(Entry.build(**{"day": date.today(), **_entry_fields(args)}))
    return Answer([f"Added entry {entry_id}."], {"id": entry_id})


def _edit(ledger: Ledger, args: argparse.Namespace) -> Answer:
    ledger.update(args.id, ledger.entry(args.id).entry.edit(**_entry_fields(args)))
    return Answer([f"Changed entry {args.id}."], {"id": args.id})


def _delete(ledger: Ledger, args: argparse.Namespace) -> Answer:
    ledger.delete(args.id)
    return Answer([f"Deleted entry {args.id}."], {"id": args.id})


def _list(ledger: Ledger, args: argparse.Namespace) -> Answer:
    entries, imports = ledger.entries(_month(args), search=args.search), ledger.imports()
    rows = [
        (
            str(each.id),
            str(each.entry.day),
            each.entry.project,
            each.entry.name,
            each.entry.kind,
            display.usd_exact(each.entry.cost_usd),
        )
        for each in entries
    ]
    lines = [
        "The latest entries:",
        *columns(rows),
        "Imports:",
        *columns([(str(each.id), each.imported_at, each.file) for each in imports]),
    ]
    listed = [
        {"id": each.id, **each.entry.model_dump(mode="json"), "actual_usd": each.actual_usd}
        for each in entries
    ]
    return Answer(lines, {"entries": listed, "imports": [asdict(each) for each in imports]})


def _match(ledger: Ledger, args: argparse.Namespace) -> Answer:
    ledger.match_jobs(args.id, args.names)
    plan = ledger.entry(args.id)
    return Answer([plan.sentence], {"planned_usd": plan.entry.cost_usd, "actual_usd": plan.actual_usd})


def _undo(ledger: Ledger, args: argparse.Namespace) -> Answer:
    undone = ledger.undo_import(args.id)
    return Answer([f"Undid import {undone.id}, of {undone.file}."], asdict(undone))
