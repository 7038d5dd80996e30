"""`flopsheet plan`: prices a project's stages."""

import argparse
from datetime import date

from costcore.planning.priced_plan import in_unit
from flopsheet.advice.plan import describe_schedule, describe_total, plan_table, times_main_run
from flopsheet.cli.options import Answer, Parser, calculation_lines, format_columns, given_values, write_file
from flopsheet.cli.plan_files import read_request_file, with_ledger_prices
from flopsheet.cli.run_options import add_ledger_option
from flopsheet.cli.totals import range_fields, timeline_fields
from flopsheet.plans.export import export_plan
from flopsheet.plans.reader import check_margin
from flopsheet.requests.pricing import price_request
from flopsheet.requests.request import Request

_FIELDS = ("start", "margin", "budget", "allocation", "unit", "no_price", "gpus_per_node")


def add_options(parser: Parser) -> None:
    """Add the command's flags."""
    parser.add_argument("file", metavar="FILE", help="A plan in YAML or JSON, a saved request, or a link.")
    parser.add_argument(
        "--export",
        metavar="OUT.md|.csv|.tex",
        help="Also write the table, with its total and a justification.",
    )
    parser.add_argument("--hub", action="store_true", help="Allow look-ups on the Hugging Face Hub.")
    parser.add_inputs(Request, _FIELDS, "to override the file")
    parser.add_output()
    add_ledger_option(parser, "options")


def answer(args: argparse.Namespace) -> Answer:
    """Return the plan's totals. The command fails if they are likely over its budget or allocation."""
    plan = read_request_file(args.file, args)
    check_margin(args.margin)
    if args.unit:
        plan = in_unit(plan, args.unit)
    plan = plan.edit(**given_values(args, _FIELDS))
    priced, today = price_request(with_ledger_prices(plan, args.db)), date.today()
    if args.export:
        write_file(args.export, export_plan(priced, args.export, today))
    notes = [*priced.memory_problems, *priced.notes]
    costs_usd = priced.by_stage("cost_usd").tolist() if priced.has_price else None
    stages = [
        {
            "name": stage.name,
            "runs": stage.runs,
            "gpu_hours": stage.gpu_hours,
            "machine_hours": stage.machine_hours or None,
            "cost_usd": stage.cost_usd if priced.has_price or not stage.gpu_hours else None,
            "wall_hours": stage.wall_hours,
        }
        for stage in priced.stages
    ]
    fields = {
        "name": plan.name,
        "stages": stages,
        **range_fields(priced.hours_range, priced.cost_range if priced.has_price else None),
        "node_hours": priced.node_hours,
        **timeline_fields(priced.timeline(today), priced.by_stage("gpu_hours").tolist(), costs_usd),
        "times_main_run": times_main_run(priced),
        "over_budget_probability": priced.over_budget_probability,
        "notes": notes,
    }
    lines = [
        describe_total(priced),
        *format_columns(plan_table(priced)),
        describe_schedule(priced, today),
        *notes,
    ]
    steps = priced.calculation if args.working else []
    return Answer([*lines, *calculation_lines(args, steps)], fields, passed=priced.fits)
