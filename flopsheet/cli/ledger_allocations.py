"""`flopsheet ledger budget`, `allocate`, `unallocate`, `allocations` and `check`."""

import argparse
from collections.abc import Callable

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.cli.options import Answer, Parser, format_columns
from flopsheet.ledger.balances import TABLE_HEADER, Balance
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import PROJECT, LumpSum, parse_allocation
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.state.app_state import AppState
from flopsheet.team.actors import LAB

_MONTH_HELP = (
    "The first month that it applies to, or 'all'. Default: all for a first ceiling, else this month."
)


def add_actions(add_action: Callable[..., Parser]) -> None:
    """Add the actions on allocations, given the function that adds an action to `flopsheet ledger`."""
    budget = add_action("budget", _budget, "set a project's monthly ceiling in dollars")
    budget.add_argument("project", metavar="PROJECT")
    budget.add_argument("ceiling", metavar="USD", help="Dollars a month, or 'none'.")
    budget.add_argument("--month", metavar="YYYY-MM", help=_MONTH_HELP)

    allocate = add_action(
        "allocate", _allocate, "set any allocation: dollars or GPU-hours, monthly or a lump sum"
    )
    scope = allocate.add_mutually_exclusive_group(required=True)
    scope.add_argument("--project")
    scope.add_argument("--lab", action="store_true", help="For all projects together.")
    amount = allocate.add_mutually_exclusive_group(required=True)
    amount.add_argument("--usd", metavar="USD", help="Dollars, or 'none' to remove a monthly ceiling.")
    amount.add_argument("--gpu-hours", metavar="H", help="GPU-hours, or 'none'.")
    allocate.section("monthly, by default").add_argument("--month", metavar="YYYY-MM", help=_MONTH_HELP)
    lump = allocate.section("a lump sum")
    lump.add_argument("--until", dest="last", metavar="DAY", help="Its last day, like 2027-06-30.")
    lump.add_argument("--from", dest="first", metavar="DAY", help="Its first day. Default: today.")
    lump.add_argument("--name", help="Such as the grant's title.")

    add_action("unallocate", _unallocate, "remove a lump sum").add_argument("id", type=int, metavar="ID")
    listing = add_action("allocations", _list, "show the balance of each allocation")
    listing.add_argument("--month", metavar="YYYY-MM", help="Default: this month.")
    check = add_action("check", _check, "print one line for each risk, and exit 1 if a limit is at risk")
    check.add_argument("--quiet", action="store_true", help="Print nothing when there is no risk.")


def _set_ceiling(
    ledger: Ledger, project: str, unit: FundUnit, amount: float | None, month_text: str | None
) -> tuple[str | None, list[str]]:
    """Set a ceiling. Return its first month, and sentences that say what it is now and what it was."""
    month = None
    if month_text is not None and month_text != "all":
        month = Month.parse(month_text)
    # One transaction, so that the second of two simultaneous commands sees the first.
    with ledger.writing():
        before = ledger.ceiling_history(project, unit)
        if month_text is None:
            month = ledger.ceiling_starts(project, unit)
        after = ledger.set_ceiling(project, amount, month, unit)
    lines = [after.sentence]
    if before.rows and before != after:
        lines.append(f"Before this change it had {before.summary}.")
    return str(month) if month else None, lines


def _budget(ledger: Ledger, args: argparse.Namespace) -> Answer:
    usd = None
    if args.ceiling.lower() != "none":
        usd = AppState.read_field("budget", args.ceiling)
    from_month, lines = _set_ceiling(ledger, PROJECT.read(args.project), FundUnit.USD, usd, args.month)
    return Answer(lines, {"project": args.project, "ceiling_usd": usd, "from_month": from_month})


def _allocate(ledger: Ledger, args: argparse.Namespace) -> Answer:
    project, notes = LAB, []
    if not args.lab:
        project, known = ledger.spelling(PROJECT.read(args.project)), ledger.projects()
        if known and project not in known:
            notes.append(f"That is a new project. The ledger already had {display.listing(known)}.")
    unit, text = FundUnit.USD, args.usd
    if text is None:
        unit, text = FundUnit.GPU_HOURS, args.gpu_hours
    if args.last is None:
        if args.first or args.name:
            raise InputError("A lump sum needs its last day.", "last")
        amount = None if text.lower() == "none" else parse_allocation(unit, text)
        from_month, lines = _set_ceiling(ledger, project, unit, amount, args.month)
        fields = {"project": project or None, "unit": unit, "amount": amount, "from_month": from_month}
        return Answer(lines + notes, fields)
    if args.month:
        raise InputError("A lump sum has days, not a month. Give --from and --until.", "month")
    lump = LumpSum.build(
        name=args.name or "Lump sum",
        project=project,
        unit=unit,
        amount=parse_allocation(unit, text),
        first=args.first or ledger.today(),
        last=args.last,
    )
    lump_id = ledger.add_lump_sum(lump)
    added = ledger.lump_sums()[lump_id]
    if added.name != lump.name:
        notes.append(f"It adds to an identical lump sum. To remove it: ledger unallocate {lump_id}")
    return Answer([added.sentence, *notes], {"id": lump_id, **added.model_dump(mode="json")})


def _unallocate(ledger: Ledger, args: argparse.Namespace) -> Answer:
    lump = ledger.remove_lump_sum(args.id)
    return Answer([f"Removed lump sum {args.id}: {lump.sentence}"], {"id": args.id})


def _list(ledger: Ledger, args: argparse.Namespace) -> Answer:
    month = Month.of(ledger.today())
    if args.month is not None:
        month = Month.parse(args.month)
    funds = Funds.of(ledger, since=month)
    balances = funds.balances(month)
    for later in funds.months_ahead:
        if later > month:
            balances += [
                balance for balance in funds.ceiling_balances(later) if balance.reserved or balance.approved
            ]
    lines = [f"{display.plural(len(balances), 'allocation')}, from {month.name} on."]
    if balances:
        rows = [
            (balance.allocation.name and balance.allocation.key, *balance.table_row) for balance in balances
        ]
        lines += format_columns([("Id", *TABLE_HEADER), *rows])
    return Answer(lines, {"allocations": list(map(_balance_fields, balances))})


def _balance_fields(balance: Balance) -> dict[str, object]:
    allocation, runs_out_on = balance.allocation, balance.runs_out_on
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
        "runs_out_on": runs_out_on and str(runs_out_on),
    }


def _check(ledger: Ledger, args: argparse.Namespace) -> Answer:
    from flopsheet.requests.risks import FORECAST_INSIDE, find_risks

    # Even the default ledger must exist: under cron, a wrong home folder must not look like a ledger with no risks.
    reported = find_risks(Ledger.existing(str(ledger.database.path)))
    risks = [risk for risk in reported if risk.code != FORECAST_INSIDE]
    forecasts = [risk for risk in reported if risk.code == FORECAST_INSIDE]
    lines = [risk.message for risk in risks]
    if not args.quiet:
        lines = lines or ["No limit is exceeded, or forecast to be."]
        lines += [forecast.message for forecast in forecasts]
    fields = {
        "risks": [risk._asdict() for risk in risks],
        "forecasts_inside": [forecast._asdict() for forecast in forecasts],
    }
    return Answer(lines, fields, passed=not any(risk.exceeds_a_limit for risk in risks))
