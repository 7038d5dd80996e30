"""`flopsheet prices`"""

import argparse
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from costcore.base import display
from costcore.base.errors import InputError
from costcore.base.origin import OLD, is_old
from costcore.catalog import prices
from costcore.catalog.accelerators import accelerator
from costcore.catalog.offers import TERMS_IN_WORDS, Offer, Tier
from flopsheet.cli.options import Answer, Parser, columns, given, working_lines
from flopsheet.cli.run_options import add_price_per_option
from flopsheet.files.conventions import Conventions
from flopsheet.files.text import read_file
from flopsheet.ledger.database import Database, existing_ledger_path, ledger_path
from flopsheet.prices import updates
from flopsheet.prices.changes import CHANGE_HEADER, prices_in
from flopsheet.prices.migration import read_old_team_list
from flopsheet.prices.updates import TIMEOUT, USUAL_TIMEOUT, Update
from flopsheet.team.actors import owner

_CONVENTIONS = ("decimal", "date_order")


def add_options(parser: Parser) -> None:
    def action(name: str, run: Callable[[argparse.Namespace], Answer], help_: str) -> Parser:
        sub = parser.add_action(name, run, help_)
        sub.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
        sub.add_output(working=name == "show")
        return sub

    action("show", _show, "the prices in use").add_argument("--gpu", help="Only this GPU, with each offer.")
    action("refresh", _refresh, "download today's prices, through gpuhunt").add_argument(
        "--timeout", default=USUAL_TIMEOUT, metavar="SECONDS", help=f"{TIMEOUT.help} Default: %(default)g."
    )
    own = action("set", _set, "use the team's own price list, which wins over all others")
    own.add_argument("file", metavar="FILE", help="Columns: gpu, on_demand_usd, spot_usd, provider, as_of.")
    own.add_inputs(Conventions, _CONVENTIONS)
    add_price_per_option(own)
    action("clear", _clear, "stop using the team's list, or the refreshed prices").add_argument(
        "which", choices=("team", "refreshed")
    )


def answer(args: argparse.Namespace) -> Answer:
    result: Answer = args.run(args)
    return result


def _show(args: argparse.Namespace) -> Answer:
    database = Database(existing_ledger_path(args.db))
    wanted = args.gpu and accelerator(args.gpu).id
    listed = {key: price for key, price in prices_in(prices.in_use()).items() if wanted in (None, key[0])}
    offers = [each for each in prices.offers() if wanted in (None, each.gpu)]
    old = sum(is_old(each.date) for each in listed.values())
    rows = [
        (gpu, TERMS_IN_WORDS[terms], display.usd(each.usd_per_gpu_hour), _with_age(each.basis, each.date))
        for (gpu, terms), each in listed.items()
    ]
    advice = f" {OLD.capitalize()}: {old}. See 'flopsheet prices refresh'." if old else ""
    lines = [f"{display.plural(len(listed), 'price')} in use, per GPU-hour.{advice}", *columns(rows)]
    if wanted:
        lines += ["Offers:", *columns([_offer_row(each) for each in offers])]
    steps = [
        replace(step, name=f"{gpu}: {step.name}")
        for (gpu, _), price in listed.items()
        for step in price.working
    ]
    fields = {
        "prices": [
            {"gpu": gpu, "terms": terms, **asdict(each), "is_old": is_old(each.date)}
            for (gpu, terms), each in listed.items()
        ],
        "offers": [{**asdict(each), "tier": each.tier.name.lower()} for each in offers],
        "ledger": str(database.path),
    }
    return Answer([*lines, f"{prices.CREDIT} {prices.CREDIT_URL}", *working_lines(args, steps)], fields)


def _with_age(words: str, day: str | None) -> str:
    return f"{words}; {OLD}" if is_old(day) else words


def _offer_row(offer: Offer) -> tuple[str, ...]:
    rates = (("on demand", offer.on_demand), ("spot", offer.spot))
    shown = (f"{display.usd(usd)} {terms}" if usd else "" for terms, usd in rates)
    return offer.provider, *shown, offer.tier.name.lower(), offer.as_of or "undated", offer.source


def _refresh(args: argparse.Namespace) -> Answer:
    try:
        timeout = TIMEOUT.read(args.timeout)
    except InputError as error:
        raise InputError(str(error), "timeout") from None
    return _told(updates.refresh(Database(ledger_path(args.db)), owner(), timeout))


def _set(args: argparse.Namespace) -> Answer:
    from flopsheet.prices.price_list import MAX_PRICE_LIST_BYTES, PriceList, read_price_list

    content = read_file(args.file, MAX_PRICE_LIST_BYTES)
    if Path(args.file).name == "team.json":  # an earlier release's list, which the migration passed over
        listed = PriceList(read_old_team_list(content, args.file), notes=[])
    else:
        conventions = Conventions.build(**given(args, _CONVENTIONS))
        listed = read_price_list(content, args.file, conventions, dated=True, price_per=args.price_per)
    return _told(
        updates.set_team_list(Database(ledger_path(args.db)), owner(), listed.offers, args.file, listed.notes)
    )


def _clear(args: argparse.Namespace) -> Answer:
    return _told(updates.clear(Database(existing_ledger_path(args.db)), owner(), Tier[args.which.upper()]))


def _told(update: Update) -> Answer:
    table = columns([CHANGE_HEADER, *(each.row for each in update.changes)]) if update.changes else []
    fields = {
        "changes": [each._asdict() for each in update.changes],
        "failures": update.failures,
        "notes": update.notes,
    }
    return Answer([update.sentence, *table, *(f"Warning: {each}" for each in update.warnings)], fields)
