"""`flopsheet ledger allocate`, `allocations`, `unallocate` and `check`"""

import argparse

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.cli.options import Answer, Parser, columns
from flopsheet.ledger.balances import Balance
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import PROJECT, LumpSum, allocated, scope_name
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.month import ceiling_sentence
from flopsheet.requests.risks import INSIDE, risks_in
from flopsheet.team.actors import LAB

MONTH_HELP = "The first month that it holds for, or 'all'. Default: all for a first ceiling, else this one."


def add_options(parser: Parser) -> None:
    whose = parser.add_mutually_exclusive_group(required=True)
    whose.add_argument("--project")
    whose.add_argument("--lab", action="store_true", help="For all projects together.")
    amount = parser.add_mutually_exclusive_group(required=True)
    amount.add_argument("--usd", metavar="USD", help="Dollars, or 'none' to lift a monthly one.")
    amount.add_argument("--gpu-hours", metavar="H", help="GPU-hours, or 'none'.")
    parser.section("monthly, by default").add_argument("--month", metavar="YYYY-MM", help=MONTH_HELP)
    lump = parser.section("a lump sum")
    lump.add_argument("--until", dest="last", metavar="DAY", help="Its last day, like 2027-06-30.")
    lump.add_argument("--from", dest="first", metavar="DAY", help="Its first day. Default: today.")
    lump.add_argument("--name", help="Such as the grant's title.")


def set_ceiling(
    ledger: Ledger, project: str, unit: FundUnit, amount: float | None, month_text: str | None
) -> tuple[Month | None, list[str]]:
    """Set a ceiling. Return its first month, and sentences that say what it is now and what it was."""
    month = None if month_text in (None, "all") else Month.parse(month_text or "")
    # One transaction, so that of two commands at once the second knows of the first.
    with ledger.writing():
        before = ledger.ceiling_rows(project, unit)
        if month_text is None:
            month = ledger.ceiling_starts(project, unit)
        after = ledger.allocate_monthly(project, unit, amount, month)
        lines = [ceiling_sentence(ledger, project, month, unit)]
    if before.rows and before != after:
        lines.append(f"Before this change it had {before.summary}.")
    return month, lines


def allocate(ledger: Ledger, args: argparse.Namespace) -> Answer:
    project = LAB if args.lab else ledger.spelling(PROJECT.read(args.project))
    unit, text = (FundUnit.GPU_HOURS, args.gpu_hours) if args.usd is None else (FundUnit.USD, args.usd)
    is_new = project != LAB and ledger.projects() and project not in ledger.projects()
    notes = [f"That is a new project, beside {display.listing(ledger.projects())}."] if is_new else []
    if args.last is None and (args.first or args.name):
        raise InputError("A lump sum needs its last day.", "last")
    if args.last is None:
        amount = None if text.lower() == "none" else allocated(unit, text)
        month, lines = set_ceiling(ledger, project, unit, amount, args.month)
        fields = {
            "project": project or None,
            "unit": unit,
            "amount": amount,
            "from_month": month and str(month),
        }
        return Answer([*lines, *notes], fields)
    if args.month:
        raise InputError("A lump sum has days, not a month. Give --from and --until.", "month")
    days = {"first": args.first or ledger.today(), "last": args.last}
    lump = LumpSum.build(
        name=args.name or "Lump sum", project=project, unit=unit, amount=allocated(unit, text), **days
    )
    lump_id = ledger.add_lump_sum(lump)
    added = ledger.lump_sums()[lump_id]
    if added.name != lump.name:
        notes.append(f"It adds to an identical lump sum. To remove it: ledger unallocate {lump_id}")
    return Answer([added.sentence, *notes], {"id": lump_id, **added.model_dump(mode="json")})


def unallocate(ledger: Ledger, args: argparse.Namespace) -> Answer:
    lump = ledger.remove_lump_sum(args.id)
    return Answer([f"Removed lump sum {args.id}, which read: {lump.sentence}"], {"id": args.id})


def listing(ledger: Ledger, args: argparse.Namespace) -> Answer:
    month = Month.of(ledger.today()) if args.month is None else Month.parse(args.month)
    funds = Funds.of(ledger, since=month)
    later = (
        funds.month_balance(each)
        for ahead in funds.months_ahead
        if ahead > month
        for each in funds.monthly(ahead)
    )
    balances = [*funds.balances(month), *(each for each in later if each.reserved or each.approved)]
    rows = [
        (
            each.allocation.key if each.allocation.name else "",
            scope_name(each.allocation.project),
            each.allocation.name or Month.of(each.allocation.first).name,
            each.allocation.unit.show(each.allocation.amount),
            *map(each.allocation.unit.bare, (each.spent, each.reserved, each.approved, each.free)),
            each.outlook,
        )
        for each in balances
    ]
    header = ("Id", "For", "Allocation", "Amount", "Spent", "Reserved", "Approved", "Free", "Outlook")
    lines = [
        f"{display.plural(len(rows), 'allocation')}, from {month.name} on.",
        *columns([header, *rows] if rows else []),
    ]
    return Answer(lines, {"allocations": list(map(_fields, balances))})


def _fields(balance: Balance) -> dict[str, object]:
    allocation, day = balance.allocation, balance.runs_out_on
    return {
        "id": int(allocation.key) if allocation.name else None,
        "name": allocation.name or None,
        "project": allocation.project or None,
        "unit": allocation.unit,
        "amount": allocation.amount,
        "first": str(allocation.first),
        "last": str(allocation.last),
        **{
            name: getattr(balance, name)
            for name in ("spent", "reserved", "approved", "free", "forecast", "unused")
        },
        "runs_out_on": day and str(day),
    }


def check(ledger: Ledger, args: argparse.Namespace) -> Answer:
    # From cron, a wrong home folder must not pass for a ledger with no risks.
    Ledger.existing(str(ledger.database.path))
    risks = risks_in(ledger)
    passed = not any(each.passes_a_limit for each in risks)
    forecasts = [each for each in risks if each.code == INSIDE]
    risks = [each for each in risks if each not in forecasts]
    lines = [each.message for each in risks]
    if not args.quiet:
        lines = [
            *(lines or ["No limit is passed, or forecast to be."]),
            *(each.message for each in forecasts),
        ]
    fields = {"risks": risks, "forecasts_inside": forecasts}
    return Answer(lines, {name: [each._asdict() for each in found] for name, found in fields.items()}, passed)
