"""`flopsheet estimate`"""

import argparse

from costcore.base import display
from costcore.estimator import estimate
from costcore.estimator.pricing import with_price
from flopsheet.cli.options import Answer, Parser, columns, working_lines, write_file
from flopsheet.cli.run_options import add_run_options, run_from


def add_options(parser: Parser) -> None:
    parser.add_output()
    parser.add_argument("--save", metavar="FILE", help="Also write the run as a scenario file.")
    add_run_options(parser)


def answer(args: argparse.Namespace) -> Answer:
    result = estimate(run_from(args))
    if args.save:
        write_file(args.save, with_price(result.run).to_json())
    spends = {
        "Textbook": result.textbook,
        "Likely": result.likely,
        "Low (10%)": result.low,
        "High (90%)": result.high,
    }
    rows = [
        (
            name,
            display.usd_exact(round(spend.cost_usd))
            if spend.cost_usd >= 100
            else display.usd(spend.cost_usd),
            display.gpu_hours(spend.gpu_hours),
            display.duration(spend.wall_hours),
        )
        for name, spend in spends.items()
    ]
    facts = [
        result.flops and display.flops(result.flops),
        result.mfu and f"MFU {display.percent(result.mfu)}",
        result.energy
        and f"{display.energy(result.energy.facility_kwh)}, {display.carbon(result.energy.co2e_kg)}",
    ]
    lines = [
        result.sentence,
        *columns(rows),
        "; ".join(str(fact) for fact in facts if fact) + ".",
        *(f"{step.name}: {step.result} ({step.source})." for step in result.sourced_inputs),
        *(f"Warning: {warning}" for warning in result.warnings),
        *working_lines(args, result.working),
    ]
    return Answer(lines, result.as_dict())
