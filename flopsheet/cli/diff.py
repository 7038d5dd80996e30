"""`flopsheet diff`: the cost of a config before and after a change, and which settings moved it."""

import argparse
from dataclasses import asdict

from costcore.base import display
from costcore.estimator import Estimate, estimate
from flopsheet.advice.differences import percent_change
from flopsheet.cli.config_options import read_configured_run, require_answers
from flopsheet.cli.options import Answer, Parser, format_columns
from flopsheet.cli.run_options import (
    add_ledger_option,
    add_run_options,
    ledger_history,
    stated_fields,
    with_speed_evidence,
)
from flopsheet.files.report import Report, Section
from flopsheet.requests.request import Request
from flopsheet.trainers.changes import Change, list_changes
from flopsheet.trainers.runs import ConfiguredRun


def add_options(parser: Parser) -> None:
    """Add the command's arguments."""
    parser.add_argument("old", metavar="OLD", help="The trainer's config or launch script before the change.")
    parser.add_argument("new", metavar="NEW", help="The same after it. Options and --config apply to both.")
    parser.add_argument("--markdown", action="store_true", help="Print Markdown, for a pull request.")
    parser.add_argument("--budget", metavar="USD", help="Exit 1 if the new run's likely cost is above this.")
    parser.add_output(working=False)
    add_run_options(parser)
    add_ledger_option(parser)


def answer(args: argparse.Namespace) -> Answer:
    """Return both costs and the changes. The command fails if the new run is over the budget."""
    budget, options = Request.read_field("budget", args.budget), stated_fields(args)
    old, new = (
        read_configured_run([path, *(args.config or ())], args, options) for path in (args.old, args.new)
    )

    def price(run: ConfiguredRun) -> Estimate:
        """Return the estimate that `flopsheet estimate` gives for the run."""
        return estimate(ledger_history(args.db)(with_speed_evidence(require_answers(run), args)))

    before, after = price(old), price(new)
    change_usd = after.likely.cost_usd - before.likely.cost_usd
    changes = list_changes(old, new, lambda run: price(run).likely.cost_usd)
    is_over = budget is not None and after.likely.cost_usd > budget

    lead = _describe_change(before, after)
    if budget is not None:
        lead += f" That is {'over' if is_over else 'within'} the budget of {display.usd_exact(budget)}."
    totals = [
        ("", "Likely cost", "80% range", "Wall time", "GPUs"),
        _row("Before", before),
        _row("After", after),
    ]
    table = [("Setting", "Before", "After", "Effect"), *map(_change_row, changes)] if changes else []
    notes = [*new.notes, *after.warnings]
    if not all(change.is_modeled for change in changes):
        lead += " Some changes are not priced."
    lines = [lead, *format_columns(totals), *format_columns(table), *notes]
    if args.markdown:
        sections = [
            Section("Cost", table=totals),
            Section("What moved it", table=table),
            Section("Notes", (), notes),
        ]
        lines = Report(f"Training cost of {new.config.name}", lead, sections).markdown().splitlines()
    fields = {
        "before": asdict(before.likely),
        "after": asdict(after.likely),
        "change_usd": change_usd,
        "changes": [change._asdict() for change in changes],
        "over_budget": None if budget is None else is_over,
        "notes": notes,
    }
    return Answer(lines, fields, passed=not is_over)


def _describe_change(before: Estimate, after: Estimate) -> str:
    old, new = before.likely.cost_usd, after.likely.cost_usd
    if old == new:
        return f"The likely cost stays at {display.usd(new)}."
    return f"The likely cost goes from {display.usd(old)} to {display.usd(new)} ({percent_change(old, new)})."


def _row(name: str, result: Estimate) -> tuple[str, ...]:
    cost, wall_time = display.usd(result.likely.cost_usd), display.duration(result.likely.wall_hours)
    return name, cost, result.cost_range, wall_time, result.hardware


def _change_row(change: Change) -> tuple[str, ...]:
    if not change.is_modeled:
        return change.key, change.before, change.after, "not priced"
    effect = "counted with the next"
    if change.change_usd is not None:
        effect = display.signed(display.usd(change.change_usd)) if change.change_usd else "none"
    return f"{change.setting} ({change.key})", change.before, change.after, effect
