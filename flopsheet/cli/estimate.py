"""`flopsheet estimate`: the cost, time and memory of one run."""

import argparse
from dataclasses import asdict

from costcore.base import display
from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.estimator import Estimate, estimate
from costcore.estimator.pricing import with_price
from costcore.planning.layout_search import fastest_layouts
from flopsheet.advice.breakdown import describe_peak_memory, describe_phases
from flopsheet.advice.config_record import describe_changes, describe_source
from flopsheet.advice.hosted import Hosted, HostedComparison, TokenCost, is_sold_by_token
from flopsheet.advice.remedies import find_remedies, needs_remedy, remedy_notes
from flopsheet.calibration.history import correction_sentence
from flopsheet.cli.options import Answer, Parser, calculation_lines, flag_name, format_columns, write_file
from flopsheet.cli.run_options import add_ledger_option, add_run_options, run_with_history
from flopsheet.files.text import read_file
from flopsheet.prices.changes import price_notes, reprice
from flopsheet.state.file_kinds import identify_json

_CLEARLY_CHEAPER = 0.9


def add_options(parser: Parser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="A trainer's config or launch script, and any accelerate or DeepSpeed file. Options override them.",
    )
    parser.add_output()
    parser.add_argument("--save", metavar="FILE", help="Also write the run as a scenario file.")
    add_run_options(parser)
    add_ledger_option(parser)
    parser.add_inputs(Hosted, ["hosted_price"], "comparison with a hosted service (sft, dpo)")


def answer(args: argparse.Namespace) -> Answer:
    """Return the estimate, with its cost per token and its memory remedies where they apply."""
    _sort_files(args)
    result = estimate(run_with_history(args))
    lines, steps = [result.sentence, *_summary_lines(result)], list(result.working)
    fields = {**result.as_dict(), "usd_per_million_tokens": None, "hosted": None, "config": None}
    if config := result.run.config:
        lines += [f"{describe_source(config)}:", *format_columns(config.values), *config.notes]
        lines += describe_changes(result.run)
        fields["config"] = asdict(config)

    hosted_price = Hosted.build(hosted_price=args.hosted_price).hosted_price
    if hosted_price or is_sold_by_token(result.run):
        token_cost = TokenCost(result)
        lines.append(token_cost.sentence)
        steps += token_cost.calculation
        fields["usd_per_million_tokens"] = token_cost.as_dict()
    if hosted_price:
        hosted = HostedComparison(token_cost, hosted_price)
        lines.append(hosted.sentence)
        steps += hosted.calculation
        fields["hosted"] = hosted.as_dict()

    notes = _history_notes(result) + _layout_notes(result) + price_notes(result)
    lines += [f"{step.name}: {step.result} ({step.source})." for step in result.sourced_inputs]
    lines += notes + [f"Warning: {warning}" for warning in result.warnings]
    remedies = find_remedies(result)
    if remedies:
        lines.append("Each of these makes it fit, cheapest first:")
        lines += format_columns(
            [(_as_flags(remedy.inputs), *remedy.effects, remedy.caveat) for remedy in remedies]
        )
        steps += [remedy.step for remedy in remedies]
    if needs_remedy(result):
        lines += remedy_notes(remedies)

    repriced = reprice(result)
    fields |= {
        "working": [asdict(step) for step in steps],
        "remedies": [remedy.as_dict() for remedy in remedies],
        "notes": notes,
        "at_todays_price": repriced and repriced.as_dict(),
    }
    if args.save:
        write_file(args.save, with_price(result.run).to_json())
    return Answer(lines + calculation_lines(args, steps), fields)


def _sort_files(args: argparse.Namespace) -> None:
    """Give each file to the option that reads its kind: --scenario, --model or --config."""
    args.config = args.config or []
    for path in args.files:
        kind = path.lower().endswith(".json") and identify_json(read_file(path, MAX_DOCUMENT_BYTES))
        if kind in ("scenario", "model") and getattr(args, kind) is None:
            setattr(args, kind, path)
        else:
            args.config.append(path)


def _layout_notes(result: Estimate) -> list[str]:
    """Return a pointer to the full search, if that finds a clearly cheaper layout than the assumed one."""
    if result.step is None or result.run.stated_speed:
        return []
    return [
        f"A less common layout would cost {display.usd(option.cost_usd)}. See `flopsheet layouts`."
        for option in fastest_layouts(result, 1)
        if option.cost_usd < _CLEARLY_CHEAPER * result.likely.cost_usd
    ]


def _history_notes(result: Estimate) -> list[str]:
    """Return how the team's earlier runs changed the estimate, or why they did not."""
    run = result.run
    if not run.past_runs or run.learn == "off":
        return []
    reason = (
        "you gave a speed" if run.stated_speed else f"none of them is a {run.kind.evidence} run of tokens"
    )
    return [correction_sentence(result) or f"The team's earlier runs are not used, since {reason}."]


def _summary_lines(result: Estimate) -> list[str]:
    """Return the table of costs and times, then the FLOPs, energy, phases and memory."""
    spends = {
        "Textbook": result.textbook,
        "Likely": result.likely,
        "Low (10%)": result.low,
        "High (90%)": result.high,
    }
    rows = []
    for name, spend in spends.items():
        cost = display.usd(spend.cost_usd)
        if spend.cost_usd >= 100:
            cost = display.usd_exact(round(spend.cost_usd))
        hours = display.billed_hours(spend.gpu_hours, spend.wall_hours if result.run.card.is_cpu else None)
        rows.append((name, cost, hours, display.duration(spend.wall_hours)))
    facts = [
        result.flops and display.flops(result.flops),
        result.mfu and f"MFU {result.mfu_text}",
        result.energy
        and f"{display.energy(result.energy.facility_kwh)}, {display.carbon(result.energy.co2e_kg)}",
    ]
    lines = format_columns(rows)
    if any(facts):
        lines.append("; ".join(str(fact) for fact in facts if fact) + ".")
    if len(result.phases) > 1:
        lines.append(describe_phases(result))
    if result.expected_memory:
        lines.append(describe_peak_memory(result))
    return lines


def _as_flags(inputs: dict[str, object]) -> str:
    return " ".join(
        f"{flag_name(field)} {value}" for field, value in inputs.items() if field != "measured_with"
    )
