"""`flopsheet cheapest`: finds the cheapest GPU type, count and capacity for a deadline."""

import argparse
from dataclasses import asdict
from typing import Any

from costcore.base import display
from costcore.base.errors import InputError
from costcore.base.origin import Origin
from costcore.estimator import estimate
from costcore.estimator.scenario import Scenario
from costcore.planning.cheapest import cheapest_setups, left_out
from costcore.planning.generation import generation_wait
from costcore.planning.search import Search
from costcore.planning.setups import Setup
from flopsheet.advice import planning
from flopsheet.advice.generation import describe_wait
from flopsheet.cli.options import Answer, Parser, format_columns, given_values
from flopsheet.cli.run_options import (
    add_ledger_option,
    add_price_per_option,
    add_run_options,
    run_with_history,
)
from flopsheet.files.conventions import Conventions
from flopsheet.files.text import read_file
from flopsheet.prices.changes import price_notes

_FIELDS = ("deadline", "confidence", "capacity", "max_gpus")
_SETUPS_PRINTED = 8


def add_options(parser: Parser) -> None:
    """Add the command's flags."""
    parser.add_output(working=False)
    parser.add_inputs(Search, _FIELDS)
    parser.add_argument(
        "--provider", dest="providers", action="append", help="Use only this provider. Repeatable."
    )
    parser.add_argument(
        "--vendor", dest="vendors", action="append", help="Use only this vendor's GPUs. Repeatable."
    )
    parser.add_argument(
        "--prices", metavar="FILE", help="Your own price list: gpu, on_demand_usd, spot_usd, provider."
    )
    add_price_per_option(parser)
    add_run_options(parser)
    add_ledger_option(parser)


def answer(args: argparse.Namespace) -> Answer:
    """Return the setups. The command fails if none is on time."""
    if args.deadline is None:
        raise InputError("A deadline is required, such as 14d.", "deadline")
    fields = given_values(args, (*_FIELDS, "interrupt_every", "providers", "vendors"))
    # Here --interrupt-every describes the spot setups. It does not move the run, or its --price, to spot.
    changes: dict[str, Any] = {"interrupt_every": None}
    if args.config and not args.gpu:
        changes["gpu"] = Scenario.model_fields["gpu"].default  # The search chooses one.
    run = run_with_history(argparse.Namespace(**vars(args) | changes))
    notes: list[str] = []
    if args.prices:
        from flopsheet.prices.price_list import MAX_PRICE_LIST_BYTES, read_price_list

        conventions = Conventions.build(**given_values(args, ["decimal"]))
        fields["own_offers"], notes = read_price_list(
            read_file(args.prices, MAX_PRICE_LIST_BYTES), args.prices, conventions, price_per=args.price_per
        )
    setups = cheapest_setups(run, Search.build(**fields, only_this_gpu=args.gpu is not None))
    if args.gpu and not args.prices and not setups.best:
        estimate(run)  # If the GPU has no price, this asks for one instead of reporting an empty search.
    notes += planning.search_notes(setups)
    if setups.best:
        result = estimate(setups.best.run)
        notes = list(
            filter(None, [describe_wait(result, generation_wait(result)), *notes, *price_notes(result)])
        )
    if run.config and run.config.batch_per_gpu:
        notes.append(
            "Every setup keeps the config's global batch. On another GPU count, change its accumulation."
        )
    shown = [*setups.ranked[:_SETUPS_PRINTED], setups.alternative]
    rows = format_columns([_row(setup) for setup in setups.ranked if setup in shown])
    cheaper = left_out(setups)
    reasons = [planning.describe_left_out(setups, setup) for setup in cheaper]
    lines = [planning.describe_setups(setups), *rows, *reasons, *notes]
    fields = {
        "plans": [_as_json(setup) for setup in setups.setups],
        "recommended": next(map(_as_json, setups.ranked), None),
        "left_out": [
            _as_json(setup) | {"reason": planning.reason_left_out(setups, setup)} for setup in cheaper
        ],
        "nearest": setups.nearest and _as_json(setups.nearest),
        "binding_limit": planning.describe_limit(setups),
        "notes": notes,
    }
    return Answer(list(filter(None, lines)), fields, passed=bool(setups.setups))


def _as_json(setup: Setup) -> dict[str, Any]:
    fields = {name: value for name, value in vars(setup).items() if name != "base"}
    return fields | {name: asdict(value) for name, value in fields.items() if isinstance(value, Origin)}


def _row(setup: Setup) -> tuple[str, ...]:
    return (
        planning.setup_label(setup),
        display.usd(setup.cost_usd),
        display.duration(setup.wall_hours),
        f"{display.chance(setup.on_time_probability)} on time",
        "; ".join(planning.setup_remarks(setup)),
    )
