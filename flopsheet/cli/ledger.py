"""`flopsheet ledger`"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import asdict
from datetime import date
from pathlib import Path

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.cli import ledger_allocations, ledger_import
from flopsheet.cli.options import Answer, Parser, columns, given, read_input
from flopsheet.cli.outputs import check_not_a_database
from flopsheet.ledger.backup import back_up, restore
from flopsheet.ledger.balances import promised
from flopsheet.ledger.breakdown import breakdown
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import PROJECT, Entry
from flopsheet.ledger.export import export_lines
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.month import report_of
from flopsheet.ledger.spans import Kind
from flopsheet.state.app_state import AppState
from flopsheet.team.actors import LAB

_ENTRY_FIELDS = ("project", "gpu_hours", "name", "user", "gpu", "outcome", "request")


def add_options(parser: Parser) -> None:
    def action(name: str, run: Callable[[Ledger, argparse.Namespace], Answer], help_: str) -> Parser:
        sub = parser.add_action(name, run, help_)
        sub.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
        if name != "export":
            sub.add_output(working=False)
        return sub

    ledger_import.add_options(
        action("import", ledger_import.answer, "import sacct, a cloud bill or any table")
    )
    action("show", _show, "totals by project").add_argument(
        "--month", metavar="YYYY-MM", help="Default: all months."
    )
    action("export", _export, "every entry and allocation as CSV")
    for sub in (
        action("backup", _backup, "copy the whole ledger to a new file"),
        action("restore", _restore, "put a backup in the ledger's place, and keep the ledger beside it"),
    ):
        sub.add_argument("file", metavar="FILE")
    budget = action("budget", _budget, "set a project's monthly ceiling in dollars")
    budget.add_argument("project", metavar="PROJECT")
    budget.add_argument("ceiling", metavar="USD", help="Dollars a month, or 'none'.")
    budget.add_argument("--month", metavar="YYYY-MM", help=ledger_allocations.MONTH_HELP)
    ledger_allocations.add_options(
        action(
            "allocate",
            ledger_allocations.allocate,
            "set any allocation: dollars or GPU-hours, monthly or a lump sum",
        )
    )
    action("unallocate", ledger_allocations.unallocate, "remove a lump sum").add_argument(
        "id", type=int, metavar="ID"
    )
    action("allocations", ledger_allocations.listing, "where each allocation stands").add_argument(
        "--month", metavar="YYYY-MM", help="Default: this one."
    )
    action(
        "check", ledger_allocations.check, "one line for each risk; exits 1 if a limit is at risk"
    ).add_argument("--quiet", action="store_true", help="Print nothing when there is no risk.")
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
    for sub in (
        edit,
        match,
        action("delete", _delete, "delete an entry"),
        action("revert", _revert, "withdraw an entry's edits"),
        action("undelete", _undelete, "put a deleted entry back"),
    ):
        sub.add_argument("id", type=int, metavar="ID")
    match.add_argument("names", nargs="+", metavar="JOB_NAME")
    action("undo", _undo, "undo an import").add_argument(
        "id", type=int, nargs="?", metavar="IMPORT_ID", help="Default: the latest."
    )


def answer(args: argparse.Namespace) -> Answer:
    result: Answer = args.run((Ledger.existing if args.run in _NEED_A_LEDGER else Ledger.at)(args.db), args)
    return result


def _month(args: argparse.Namespace) -> Month | None:
    return None if args.month is None else Month.parse(args.month)


def _show(ledger: Ledger, args: argparse.Namespace) -> Answer:
    month = _month(args)
    shares = breakdown(ledger, "project", month)
    funds = Funds.of(ledger, since=month)
    standings = report_of(funds, month).projects if month else {}
    days = (month.day(1), month.day(month.days)) if month else (date(1970, 1, 1), date(2220, 1, 1))
    ahead = funds.by_day(LAB, FundUnit.USD, *days)
    hours, cost = sum(share.gpu_hours for share in shares), float(sum(share.cost_usd for share in shares))
    rows = [
        (
            share.name,
            display.usd_exact(float(share.cost_usd)),
            display.gpu_hours(share.gpu_hours),
            standings[share.name].verdict if share.name in standings else "",
        )
        for share in shares
    ]
    fields = {
        "gpu_hours": float(hours),
        "cost_usd": cost,
        "projects": {
            share.name: {"gpu_hours": share.gpu_hours, "cost_usd": float(share.cost_usd)} for share in shares
        },
        "reserved_usd": promised(ahead[Kind.RESERVED]),
        "planned_usd": promised(ahead[Kind.APPROVED]),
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
    if ahead[Kind.RESERVED :].any():
        reserved, approved = (display.usd_exact(promised(each)) for each in ahead[Kind.RESERVED :])
        lines.append(f"Still to come: {reserved} reserved, and {approved} approved or planned.")
    if ledger.database.path and not ledger.database.path.exists():
        lines.append(f"There is no ledger at {ledger.database.path} yet.")
    return Answer(lines, fields)


def _export(ledger: Ledger, _args: argparse.Namespace) -> Answer:
    ledger.projects()  # A refusal comes before the header is written.
    lines = export_lines(ledger)
    sys.stdout.writelines(lines)
    return Answer()


def _backup(ledger: Ledger, args: argparse.Namespace) -> Answer:
    if ledger.database.path and not ledger.database.path.exists():
        raise InputError(f"There is no ledger at {ledger.database.path} yet.")
    if not Path(args.file).exists():
        check_not_a_database(args.file, args.db)
    back_up(ledger, Path(args.file))
    return Answer([f"The whole ledger is in {args.file}."], {"file": args.file})


def _restore(ledger: Ledger, args: argparse.Namespace) -> Answer:
    try:
        with Path(args.file).open("rb") as file:
            kept = restore(ledger, file, args.file)
    except OSError as error:
        raise InputError(f"{args.file} cannot be read: {error.strerror}.") from None
    earlier = f" The ledger as it was is in {kept}." if kept else ""
    return Answer([f"Restored {args.file}.{earlier}"], {"file": args.file, "kept": kept and str(kept)})


def _budget(ledger: Ledger, args: argparse.Namespace) -> Answer:
    usd = None if args.ceiling.lower() == "none" else read_input(AppState, "budget", args.ceiling)
    project = PROJECT.read(args.project)
    month, lines = ledger_allocations.set_ceiling(ledger, project, FundUnit.USD, usd, args.month)
    fields = {"project": args.project, "ceiling_usd": usd, "from_month": month and str(month)}
    return Answer(lines, fields)


def _entry_fields(args: argparse.Namespace) -> dict[str, object]:
    return given(args, (*_ENTRY_FIELDS, "cost_usd", "day", "kind"))


def _add(ledger: Ledger, args: argparse.Namespace) -> Answer:
    entry_id = ledger.add(Entry.build(**{"day": ledger.today(), **_entry_fields(args)}))
    return Answer([f"Added entry {entry_id}."], {"id": entry_id})


def _edit(ledger: Ledger, args: argparse.Namespace) -> Answer:
    opened = ledger.entry(args.id).entry
    ledger.update(args.id, opened.edit(**_entry_fields(args)), opened)
    return Answer([f"Changed entry {args.id}."], {"id": args.id})


def _delete(ledger: Ledger, args: argparse.Namespace) -> Answer:
    entry_id = ledger.entry(args.id).id
    ledger.delete(entry_id)
    return Answer([f"Deleted entry {entry_id}. To put it back: ledger undelete {entry_id}"], {"id": entry_id})


def _revert(ledger: Ledger, args: argparse.Namespace) -> Answer:
    ledger.revert(args.id)
    return Answer([f"Entry {args.id} is as it was before any edit."], {"id": args.id})


def _undelete(ledger: Ledger, args: argparse.Namespace) -> Answer:
    ledger.undelete(args.id)
    return Answer([f"Entry {args.id} is back."], {"id": args.id})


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
        *columns([(str(each.id), each.imported_at, each.file, each.source) for each in imports]),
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
    return Answer([undone.sentence], asdict(undone))


# These would only mislead on a path that is mistyped. `show` says so itself.
_NEED_A_LEDGER = (
    ledger_allocations.listing,
    ledger_allocations.unallocate,
    _export,
    _list,
    _edit,
    _delete,
    _revert,
    _undelete,
    _match,
    _undo,
)
