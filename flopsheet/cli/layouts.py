"""`flopsheet layouts`: lists the parallel layouts of a run that fit in memory, fastest first."""

import argparse

from costcore.base import display
from costcore.estimator import estimate
from costcore.estimator.conditions import LAYOUT_FIELDS
from costcore.estimator.describe import layout_name
from costcore.planning.layout_search import fastest_layouts
from flopsheet.advice.launch_settings import describe_settings, launch_settings
from flopsheet.advice.layouts import describe_layouts
from flopsheet.cli.options import Answer, Parser, format_columns
from flopsheet.cli.run_options import add_ledger_option, add_run_options, run_with_history

_LAYOUTS_PRINTED = 10


def add_options(parser: Parser) -> None:
    """Add the command's flags."""
    parser.add_output(working=False)
    parser.add_argument(
        "--settings", action="store_true", help="Also print the trainers' settings for the fastest."
    )
    add_run_options(parser)
    add_ledger_option(parser)


def answer(args: argparse.Namespace) -> Answer:
    """Return the layouts. The command fails if none fits."""
    result = estimate(run_with_history(args))
    notes = []
    if args.config and result.step:
        # A config fixes its layout, which would leave nothing to list.
        own = layout_name(result.step.work, result.step.layout)
        notes = [f"The config's own layout is {own}, for {display.usd(result.likely.cost_usd)}."]
        free = [field for field in LAYOUT_FIELDS if getattr(args, field) is None]
        result = estimate(result.run.edit(**dict.fromkeys(free)))
    options = fastest_layouts(result)
    rows = [
        (
            each.name,
            display.gib(each.expected_memory_bytes),
            display.duration(each.wall_hours),
            display.usd(each.cost_usd),
        )
        for each in options[:_LAYOUTS_PRINTED]
    ]
    lines = [describe_layouts(result, options), *format_columns(rows), *notes]
    fields: dict[str, object] = {"layouts": [option.as_dict() for option in options]}
    step = estimate(options[0].applied_to(result.run)).step if options and args.settings else None
    if step:
        trainers = launch_settings(step)
        fields["settings"] = [settings._asdict() for settings in trainers]
        lines.append(describe_settings(step))
        for trainer, text, note in trainers:
            lines += filter(None, [f"{trainer}:", *text.splitlines(), note])
    return Answer(lines, fields, passed=bool(options))
