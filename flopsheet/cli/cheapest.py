"""`flopsheet cheapest`"""

import argparse

from costcore.base import display
from costcore.base.errors import InputError
from costcore.estimator import estimate
from costcore.planning.cheapest import cheapest_plans
from costcore.planning.plans import Plan
from costcore.planning.search import Search
from flopsheet.advice.generation import about_waiting, waiting_of
from flopsheet.cli.options import Answer, Parser, columns, given
from flopsheet.cli.run_options import add_ledger_option, add_price_per_option, add_run_options, learned_run
from flopsheet.files.conventions import Conventions
from flopsheet.files.text import read_file
from flopsheet.prices.changes import price_notes

_FIELDS = ("deadline", "confidence", "capacity", "max_gpus")
_PLANS_PRINTED = 8


def add_options(parser: Parser) -> None:
    parser.add_output(working=False)
    parser.add_inputs(Search, _FIELDS)
    parser.add_argument(
        "--provider", dest="providers", action="append", help="Use only this provider. Repeatable."
    )
    parser.add_argument(
        "--vendor", dest="vendors", action="append", help="Use only this maker's GPUs. Repeatable."
    )
    parser.add_argument(
        "--prices", metavar="FILE", help="Your own price list: gpu, on_demand_usd, spot_usd, provider."
    )
    add_price_per_option(parser)
    add_run_options(parser)
    add_ledger_option(parser)


def answer(args: argparse.Namespace) -> Answer:
    if args.deadline is None:
        raise InputError("A deadline is required, such as 14d.", "deadline")
    fields = given(args, (*_FIELDS, "interrupt_every", "providers", "vendors"))
    # Here the rate describes the spot plans, and does not put the run, or its --price, on spot.
    run = learned_run(argparse.Namespace(**{**vars(args), "interrupt_every": None}))
    list_notes: list[str] = []
    if args.prices:
        from flopsheet.prices.price_list import MAX_PRICE_LIST_BYTES, read_price_list

        conventions = Conventions.build(**given(args, ["decimal"]))
        fields["own_offers"], list_notes = read_price_list(
            read_file(args.prices, MAX_PRICE_LIST_BYTES), args.prices, conventions, price_per=args.price_per
        )
    found = cheapest_plans(run, Search.build(**fields, only_this_gpu=args.gpu is not None))
    if args.gpu and not args.prices and not (found.plans or found.nearest):
        estimate(run)  # A GPU with no price is a question for the user, not an empty search.
    rows = columns([_row(plan) for plan in found.in_order_shown[:_PLANS_PRINTED]])
    notes = [*list_notes, *found.notes]
    if found.lead:
        lead = estimate(found.lead.run)
        waiting = about_waiting(lead, waiting_of(lead)) if run.kind.generates else None
        notes = [*filter(None, [waiting]), *notes, *price_notes(lead)]
    lines = [found.sentence, *rows, *filter(None, [found.cheaper_elsewhere]), *notes]
    fields = {
        "plans": [plan.as_dict() for plan in found.plans],
        "recommended": found.lead.as_dict() if found.lead and found.plans else None,
        "nearest": found.nearest and found.nearest.as_dict(),
        "binding_limit": found.binding_limit,
        "notes": notes,
    }
    return Answer(lines, fields, passed=bool(found.plans))


def _row(plan: Plan) -> tuple[str, ...]:
    on_time = f"{display.chance(plan.on_time_probability)} on time"
    return (
        plan.label,
        display.usd(plan.cost_usd),
        display.duration(plan.wall_hours),
        on_time,
        "; ".join(plan.remarks),
    )
