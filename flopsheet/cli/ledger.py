"""`flopsheet ledger`: entries, totals, backups, and the table of all its actions."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import asdict
from datetime import date
from pathlib import Path

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.cli import ledger_allocations, ledger_import
from flopsheet.cli.options import Answer, Parser, format_columns, given_values
from flopsheet.cli.outputs import check_not_a_database
from flopsheet.ledger.backup import back_up, restore
from flopsheet.ledger.balances import sum_days
from flopsheet.ledger.breakdown import breakdown
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import Entry
from flopsheet.ledger.export import export_lines
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.spans import Kind
from flopsheet.team.actors import LAB

_ENTRY_FIELDS = ("project", "gpu_hours", "name", "user", "gpu", "outcome", "request")
# Any other action rejects a `--db` that does not exist, since a mistyped path would only mislead.
_WORKS_WITHOUT_A_FILE = ("import", "show", "backup", "restore", "budget", "allocate", "add")


def add_options(parser: Parser) -> None:
    """Add each action with its options."""

    def add_action(name: str, run: Callable[[Ledger, argparse.Namespace], Answer], help_: str) -> Parser:
        """Add an action with the options that all of them share."""
        action = parser.add_subcommand(name, run, help_)
        action.set_defaults(open_ledger=Ledger.at if name in _WORKS_WITHOUT_A_FILE else Ledger.existing)
        action.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
        if name != "export":
            action.add_output(working=False)
        return action

    ledger_import.add_options(
        add_action("import", ledger_import.answer, "import sacct, a cloud bill or any table")
    )
    show = add_action("show", _show, "show the totals by project")
    show.add_argument("--month", metavar="YYYY-MM", help="Default: all months.")
    add_action("export", _export, "print every entry and allocation as CSV")
    for action in (
        add_action("backup", _backup, "copy the whole ledger to a new file"),
        add_action("restore", _restore, "replace the ledger with a backup, and keep a copy of it"),
    ):
        action.add_argument("file", metavar="FILE")
    ledger_allocations.add_actions(add_action)
    add = add_action("add", _add, "add an entry, actual or planned")
    edit = add_action("edit", _edit, "change an entry, actual or planned")
    for action in (add, edit):
        action.add_inputs(Entry, _ENTRY_FIELDS)
        action.add_argument(
            "--cost", dest="cost_usd", metavar="USD", help="In dollars. A credit is negative."
        )
        action.add_argument(
            "--date", dest="day", metavar="DAY", help="Like 2026-04-03. Default for a new entry: today."
        )
        action.add_argument(
            "--planned", dest="kind", action="store_const", const="planned", help="It is still to be spent."
        )
    listing = add_action("list", _list, "list the latest entries and the imports, with their ids")
    listing.add_argument("--month", metavar="YYYY-MM")
    listing.add_argument("--search", default="", help="Part of a name or a user.")
    match = add_action("match", _match, "match a planned entry to the jobs that carried it out, and close it")
    for action in (
        edit,
        match,
        add_action("delete", _delete, "delete an entry, actual or planned"),
        add_action("revert", _revert, "undo an entry's edits"),
        add_action("undelete", _undelete, "restore a deleted entry"),
    ):
        action.add_argument("id", type=int, metavar="ID")
    match.add_argument("names", nargs="+", metavar="JOB_NAME")
    undo = add_action("undo", _undo, "undo an import")
    undo.add_argument("id", type=int, nargs="?", metavar="IMPORT_ID", help="Default: the latest.")


def answer(args: argparse.Namespace) -> Answer:
    """Open the ledger and run the chosen action."""
    result: Answer = args.run(args.open_ledger(args.db), args)
    return result


def _parse_month(args: argparse.Namespace) -> Month | None:
    return None if args.month is None else Month.parse(args.month)


def _missing_file_notice(ledger: Ledger) -> str:
    path = ledger.database.path
    return f"There is no ledger at {path} yet." if path and not path.exists() else ""


def _show(ledger: Ledger, args: argparse.Namespace) -> Answer:
    month = _parse_month(args)
    funds = Funds.of(ledger, since=month)
    period, first, last = "all months", date(1970, 1, 1), date(2220, 1, 1)
    balances = {}
    if month:
        period, first, last = month.name, month.day(1), month.last_day
        balances = {
            name: balance
            for name, balance in funds.project_balances(month).items()
            if balance.limit is not None
        }
    reserved_usd, approved_usd = map(sum_days, funds.by_day(LAB, FundUnit.USD, first, last)[Kind.RESERVED :])
    projects = breakdown(ledger, "project", month)
    gpu_hours = float(sum(project.gpu_hours for project in projects))
    cost_usd = float(sum(project.cost_usd for project in projects))
    rows = [
        (project.name, display.usd_exact(float(project.cost_usd)), display.gpu_hours(project.gpu_hours))
        for project in projects
    ]
    lines = [
        f"{display.usd_exact(cost_usd)} and {display.gpu_hours(gpu_hours)} in {period}.",
        *format_columns(rows),
        *(balance.sentence for balance in balances.values()),
    ]
    if reserved_usd or approved_usd:
        lines.append(
            f"Still to come: {display.usd_exact(reserved_usd)} reserved, and {display.usd_exact(approved_usd)} "
            "approved or planned."
        )
    fields = {
        "gpu_hours": gpu_hours,
        "cost_usd": cost_usd,
        "projects": {
            project.name: {"gpu_hours": project.gpu_hours, "cost_usd": float(project.cost_usd)}
            for project in projects
        },
        "reserved_usd": reserved_usd,
        "planned_usd": approved_usd,
        "ceilings": {
            name: {
                "ceiling_usd": balance.limit,
                "remaining_usd": balance.free,
                "forecast_usd": balance.forecast,
            }
            for name, balance in balances.items()
        },
    }
    return Answer([*lines, *filter(None, [_missing_file_notice(ledger)])], fields)


def _export(ledger: Ledger, _args: argparse.Namespace) -> Answer:
    ledger.projects()  # If the ledger cannot be read, fail before the header is written.
    sys.stdout.writelines(export_lines(ledger))
    return Answer()


def _backup(ledger: Ledger, args: argparse.Namespace) -> Answer:
    if _missing_file_notice(ledger):
        raise InputError(_missing_file_notice(ledger))
    if not Path(args.file).exists():
        check_not_a_database(args.file, args.db)
    back_up(ledger, Path(args.file))
    return Answer([f"Copied the whole ledger to {args.file}."], {"file": args.file})


def _restore(ledger: Ledger, args: argparse.Namespace) -> Answer:
    try:
        with Path(args.file).open("rb") as file:
            previous = restore(ledger, file, args.file)
    except OSError as error:
        raise InputError(f"{args.file} cannot be read: {error.strerror}.") from None
    message = f"Restored {args.file}."
    if previous:
        message += f" The previous ledger is in {previous}."
    return Answer([message], {"file": args.file, "kept": previous and str(previous)})


def _entry_fields(args: argparse.Namespace) -> dict[str, object]:
    return given_values(args, (*_ENTRY_FIELDS, "cost_usd", "day", "kind"))


def _add(ledger: Ledger, args: argparse.Namespace) -> Answer:
    entry_id = ledger.add(Entry.build(**{"day": ledger.today(), **_entry_fields(args)}))
    return Answer([f"Added entry {entry_id}."], {"id": entry_id})


def _edit(ledger: Ledger, args: argparse.Namespace) -> Answer:
    opened = ledger.entry(args.id).entry
    entry_id = ledger.update(args.id, opened.edit(**_entry_fields(args)), opened)
    return Answer([f"Saved the change as entry {entry_id}."], {"id": entry_id})


def _delete(ledger: Ledger, args: argparse.Namespace) -> Answer:
    entry_id = ledger.entry(args.id).id
    ledger.delete(entry_id)
    return Answer([f"Deleted entry {entry_id}. To restore it: ledger undelete {entry_id}"], {"id": entry_id})


def _revert(ledger: Ledger, args: argparse.Namespace) -> Answer:
    ledger.revert(args.id)
    return Answer([f"Undid the edits of entry {args.id}."], {"id": args.id})


def _undelete(ledger: Ledger, args: argparse.Namespace) -> Answer:
    ledger.undelete(args.id)
    return Answer([f"Restored entry {args.id}."], {"id": args.id})


def _list(ledger: Ledger, args: argparse.Namespace) -> Answer:
    rows, entries = [], []
    for stored in ledger.entries(_parse_month(args), search=args.search):
        entry = stored.entry
        cost = display.usd_exact(entry.cost_usd)
        rows.append((str(stored.id), str(entry.day), entry.project, entry.name, entry.kind, cost))
        entries.append({"id": stored.id, **entry.model_dump(mode="json"), "actual_usd": stored.actual_usd})
    imports = ledger.imports()
    import_rows = [(str(item.id), item.imported_at, item.file, item.source) for item in imports]
    lines = ["The latest entries:", *format_columns(rows), "Imports:", *format_columns(import_rows)]
    return Answer(lines, {"entries": entries, "imports": list(map(asdict, imports))})


def _match(ledger: Ledger, args: argparse.Namespace) -> Answer:
    from flopsheet.requests import launches
    from flopsheet.requests.store import RequestStore

    plan, store = ledger.entry(args.id), RequestStore(ledger)
    if not plan.plan_request:
        raise InputError(f"Entry {args.id} is actual spend, not a planned entry.")
    with ledger.writing():
        if launches.match(store, plan.plan_request, args.names).status == "approved":
            store.close(plan.plan_request)
    sent = store.get(plan.plan_request)
    planned, actual = display.usd_exact(sent.approved_usd), display.usd_exact(sent.spent_usd)
    return Answer(
        [f"Planned entry {plan.id} was {planned}, and its jobs cost {actual}."],
        {"planned_usd": sent.approved_usd, "actual_usd": sent.spent_usd},
    )


def _undo(ledger: Ledger, args: argparse.Namespace) -> Answer:
    undone = ledger.undo_import(args.id)
    return Answer([undone.sentence], asdict(undone))
