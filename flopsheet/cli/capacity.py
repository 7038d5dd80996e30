"""`flopsheet capacity`"""

import argparse
from dataclasses import asdict
from typing import Any

from costcore.base import display
from costcore.planning.capacity import Capacity, choose_capacity
from costcore.planning.outcomes import Outcome
from costcore.planning.search import Search
from flopsheet.cli.options import Answer, Parser, given, read_input, working_lines

_FIELDS = Capacity.declared_fields()


def add_options(parser: Parser) -> None:
    parser.add_inputs(Capacity, _FIELDS)
    parser.add_argument("--deadline", metavar="T", help="Also give the chance of finishing within this time.")
    parser.add_argument(
        "--hardware-failures", action="store_true", help="Add failures, which grow with the cluster."
    )
    parser.add_output()


def answer(args: argparse.Namespace) -> Answer:
    choice = choose_capacity(Capacity.build(**given(args, (*_FIELDS, "hardware_failures"))))
    deadline = None if args.deadline is None else read_input(Search, "deadline", args.deadline)
    even, (every, rate_origin) = choice.break_even_interrupt_hours, choice.interruption_rate

    def outcome(each: Outcome) -> dict[str, Any]:
        on_time = deadline and float(each.chance_done_by(deadline))
        return {
            "wall_hours": each.wall_hours,
            "cost_usd": each.cost_usd,
            "finishes": each.finishes,
            "on_time_probability": on_time,
        }

    lines = [
        choice.sentence,
        f"Spot is interrupted every {display.duration(every)} ({rate_origin}).",
        f"The best checkpoint interval is {display.duration(choice.best_checkpoint_hours)}.",
        f"Spot stops paying at one interruption every {display.duration(even)}."
        if even
        else "At this price spot never pays.",
    ]
    if deadline:
        chance = display.chance(float(choice.spot.chance_done_by(deadline)))
        lines.append(f"The chance that spot finishes within {display.duration(deadline)} is {chance}.")
    fields = {
        "spot": outcome(choice.spot),
        "on_demand": outcome(choice.on_demand),
        "best_checkpoint_hours": choice.best_checkpoint_hours,
        "break_even_interrupt_hours": even,
        "interrupt_every_hours": every,
        "origins": {
            "price": asdict(choice.price_origin),
            "spot_price": asdict(choice.spot_price_origin),
            "interrupt_every": asdict(rate_origin),
        },
    }
    return Answer([*lines, *working_lines(args, choice.working)], fields)
