"""`flopsheet capacity`: compares spot with on-demand for a job."""

import argparse
from dataclasses import asdict
from typing import Any

from costcore.base.display import chance, duration
from costcore.planning.capacity import Capacity, choose_capacity
from costcore.planning.search import Search
from flopsheet.advice.capacity import capacity_steps, describe_choice
from flopsheet.cli.options import Answer, Parser, calculation_lines, given_values

_FIELDS = Capacity.declared_fields()


def add_options(parser: Parser) -> None:
    """Add the command's flags."""
    parser.add_inputs(Capacity, _FIELDS)
    parser.add_argument("--deadline", metavar="T", help="Also give the chance of finishing within this time.")
    parser.add_argument(
        "--hardware-failures",
        action="store_true",
        help="Also count hardware failures, which are more frequent on larger clusters.",
    )
    parser.add_output()


def answer(args: argparse.Namespace) -> Answer:
    """Return the expected cost and time on spot and on demand."""
    choice = choose_capacity(Capacity.build(**given_values(args, (*_FIELDS, "hardware_failures"))))
    (every, rate_origin), break_even = choice.interruption_rate, choice.break_even_interrupt_hours
    lines = [
        describe_choice(choice),
        f"Spot is interrupted every {duration(every)} ({rate_origin}).",
        f"The best checkpoint interval is {duration(choice.best_checkpoint_hours)}.",
    ]
    if break_even:
        lines.append(f"Spot breaks even at one interruption every {duration(break_even)}.")
    else:
        lines.append("At this price, spot is never cheaper.")
    deadline = None
    if args.deadline is not None:
        deadline = Search.read_field("deadline", args.deadline)
        on_time = chance(float(choice.spot.chance_done_by(deadline)))
        lines.append(f"The chance that spot finishes within {duration(deadline)} is {on_time}.")
    fields: dict[str, Any] = {
        name: {
            "wall_hours": outcome.wall_hours,
            "cost_usd": outcome.cost_usd,
            "finishes": outcome.finishes,
            "on_time_probability": deadline and float(outcome.chance_done_by(deadline)),
        }
        for name, outcome in (("spot", choice.spot), ("on_demand", choice.on_demand))
    }
    fields |= {
        "best_checkpoint_hours": choice.best_checkpoint_hours,
        "break_even_interrupt_hours": break_even,
        "interrupt_every_hours": every,
        "origins": {
            "price": asdict(choice.on_demand_quote.origin),
            "spot_price": asdict(choice.spot_quote.origin),
            "interrupt_every": asdict(rate_origin),
        },
    }
    return Answer([*lines, *calculation_lines(args, capacity_steps(choice))], fields)
