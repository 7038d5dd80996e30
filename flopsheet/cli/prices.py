"""`flopsheet prices`: show the prices in use, and refresh, set or clear them."""

import argparse
from dataclasses import asdict, replace

from costcore.base import display
from costcore.base.errors import InputError
from costcore.base.origin import OLD, is_old
from costcore.catalog import prices
from costcore.catalog.accelerators import accelerator
from costcore.catalog.offers import TERMS_IN_WORDS, Offer, Tier
from flopsheet.cli.options import Answer, Parser, calculation_lines, format_columns, given_values
from flopsheet.cli.run_options import add_price_per_option
from flopsheet.files.conventions import Conventions
from flopsheet.files.text import read_file
from flopsheet.ledger.database import Database, existing_ledger_path, ledger_path
from flopsheet.prices import updates
from flopsheet.prices.changes import CHANGE_HEADER, list_prices
from flopsheet.prices.updates import DEFAULT_TIMEOUT_SECONDS, TIMEOUT, Update
from flopsheet.team.actors import owner

_CONVENTIONS = ("decimal", "date_order")


def add_options(parser: Parser) -> None:
    """Add the subcommands and their flags."""
    show = parser.add_subcommand("show", _show, "list the prices in use")
    show.add_argument("--gpu", help="Show only this GPU, with each offer.")
    refresh = parser.add_subcommand("refresh", _refresh, "download today's prices with gpuhunt")
    refresh.add_argument(
        "--timeout",
        default=DEFAULT_TIMEOUT_SECONDS,
        metavar="SECONDS",
        help=f"{TIMEOUT.help} Default: %(default)g.",
    )
    set_list = parser.add_subcommand("set", _set, "use the team's own price list, which overrides all others")
    set_list.add_argument(
        "file", metavar="FILE", help="Columns: gpu, on_demand_usd, spot_usd, provider, as_of."
    )
    set_list.add_inputs(Conventions, _CONVENTIONS)
    add_price_per_option(set_list)
    clear = parser.add_subcommand("clear", _clear, "stop using the team's list, or the refreshed prices")
    clear.add_argument("which", choices=("team", "refreshed"))
    for subcommand in parser.subcommands:
        subcommand.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
        subcommand.add_output(working=subcommand is show)


def answer(args: argparse.Namespace) -> Answer:
    """Run the chosen subcommand."""
    result: Answer = args.run(args)
    return result


def _show(args: argparse.Namespace) -> Answer:
    ledger = existing_ledger_path(args.db)
    only_gpu = args.gpu and accelerator(args.gpu).id
    offers = [offer for offer in prices.offers() if only_gpu in (None, offer.gpu)]
    rows, records, steps = [], [], []
    for (gpu, terms), price in list_prices(prices.in_use()).items():
        if only_gpu in (None, gpu):
            basis = f"{price.basis}; {OLD}" if is_old(price.date) else price.basis
            rows.append((gpu, TERMS_IN_WORDS[terms], display.usd(price.usd_per_gpu_hour), basis))
            records.append({"gpu": gpu, "terms": terms, **asdict(price), "is_old": is_old(price.date)})
            steps += [replace(step, name=f"{gpu}: {step.name}") for step in price.working]
    headline = f"{display.plural(len(rows), 'price')} in use, per GPU-hour."
    old_count = sum(record["is_old"] for record in records)
    if old_count:
        headline += f" {OLD.capitalize()}: {old_count}. See 'flopsheet prices refresh'."
    lines = [headline, *format_columns(rows)]
    if only_gpu:
        lines += ["Offers:", *format_columns([_offer_row(offer) for offer in offers])]
    fields = {
        "prices": records,
        "offers": [{**asdict(offer), "tier": offer.tier.name.lower()} for offer in offers],
        "ledger": str(ledger),
    }
    return Answer([*lines, f"{prices.CREDIT} {prices.CREDIT_URL}", *calculation_lines(args, steps)], fields)


def _offer_row(offer: Offer) -> tuple[str, ...]:
    rates = (("on demand", offer.on_demand), ("spot", offer.spot))
    cells = (f"{display.usd(usd)} {terms}" if usd else "" for terms, usd in rates)
    return offer.provider, *cells, offer.tier.name.lower(), offer.as_of or "undated", offer.source


def _refresh(args: argparse.Namespace) -> Answer:
    try:
        timeout_seconds = TIMEOUT.read(args.timeout)
    except InputError as error:
        raise InputError(str(error), "timeout") from None
    return _report(updates.refresh(Database(ledger_path(args.db)), owner(), timeout_seconds))


def _set(args: argparse.Namespace) -> Answer:
    from flopsheet.prices.price_list import MAX_PRICE_LIST_BYTES, read_price_list

    content = read_file(args.file, MAX_PRICE_LIST_BYTES)
    conventions = Conventions.build(**given_values(args, _CONVENTIONS))
    offers, notes = read_price_list(content, args.file, conventions, dated=True, price_per=args.price_per)
    return _report(updates.set_team_list(Database(ledger_path(args.db)), owner(), offers, args.file, notes))


def _clear(args: argparse.Namespace) -> Answer:
    return _report(updates.clear(Database(existing_ledger_path(args.db)), owner(), Tier[args.which.upper()]))


def _report(update: Update) -> Answer:
    lines = [update.sentence]
    if update.changes:
        lines += format_columns([CHANGE_HEADER, *(change.row for change in update.changes)])
    lines += [f"Warning: {warning}" for warning in update.warnings]
    changes = [change._asdict() for change in update.changes]
    return Answer(lines, {"changes": changes, "failures": update.failures, "notes": update.notes})
