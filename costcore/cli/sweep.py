"""`flopsheet sweep`"""

import argparse

from costcore import display
from costcore.cli.options import Answer, Parser, given, named_values, read_input, working_lines
from costcore.errors import InputError
from costcore.planning.cuts import best_cuts
from costcore.planning.sweep import Sweep, SweepMonth, price_sweep
from costcore.sheet import Sheet

_FIELDS = ("runs", "gpu_hours", "price", "data_multiplier", "failed_share", "repeats")


def add_options(parser: Parser) -> None:
    parser.add_argument(
        "--axis",
        dest="axes",
        action="append",
        default=[],
        metavar="NAME=COUNT",
        help="An axis of the grid. Repeatable.",
    )
    parser.add_inputs(Sweep, _FIELDS)
    parser.add_argument("--budget", metavar="USD", help="The month's budget. Required.")
    parser.add_inputs(Sheet, ["spent"])
    parser.add_output()


def answer(args: argparse.Namespace) -> Answer:
    axes = [{"name": name, "count": count} for name, count in named_values(args.axes, "--axis", "lr=5")]
    if not axes and args.runs is None:
        raise InputError("Give at least one --axis NAME=COUNT, or --runs N.")
    if args.budget is None:
        raise InputError("A budget is required, such as $5,000.", "budget")
    sweep = Sweep.build(axes=axes, **given(args, _FIELDS))
    budget, spent = read_input(Sheet, "budget", args.budget), read_input(Sheet, "spent", args.spent or "0")
    month = SweepMonth((price_sweep(sweep),), budget, spent)
    lines = [month.sentence]
    if not month.fits:
        lines.append(f"The budget covers {display.plural(month.affordable_runs(0), 'run')}.")
        for counts in [] if sweep.runs else best_cuts(sweep.axes, month.affordable_runs(0)):
            lines.append(f"  {sweep.trimmed_to(counts).trim_label}")
    fields = {
        "runs": month.runs,
        "gpu_hours": month.gpu_hours,
        "cost_usd": month.cost_usd,
        "budget_share": month.budget_share,
        "fits": month.fits,
    }
    return Answer([*lines, *working_lines(args, month.working)], fields, passed=month.fits)
