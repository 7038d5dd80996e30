"""`flopsheet estimate`"""

import argparse
from dataclasses import asdict

from costcore.base import display
from costcore.estimator import Estimate, estimate
from costcore.estimator.pricing import with_price
from flopsheet.advice.breakdown import memory_sentence, phase_shares
from flopsheet.advice.hosted import BreakEven, Hosted, is_sold_by_token, token_cost
from flopsheet.advice.remedies import Remedy, needs_remedy, notes_on, remedies_for
from flopsheet.calibration.history import correction_sentence
from flopsheet.cli.options import Answer, Parser, columns, flag_of, given, working_lines, write_file
from flopsheet.cli.run_options import add_ledger_option, add_run_options, learned_run
from flopsheet.prices.changes import price_notes, repricing


def add_options(parser: Parser) -> None:
    parser.add_output()
    parser.add_argument("--save", metavar="FILE", help="Also write the run as a scenario file.")
    add_run_options(parser)
    add_ledger_option(parser)
    parser.add_inputs(Hosted, ["hosted_price"], "against a hosted service (sft, dpo)")


def answer(args: argparse.Namespace) -> Answer:
    result = estimate(learned_run(args))
    price = Hosted.build(**given(args, ["hosted_price"])).hosted_price
    own = token_cost(result) if price or is_sold_by_token(result.run) else None
    hosted = BreakEven(own, price) if own and price else None
    by_token, remedies = [each for each in (own, hosted) if each], remedies_for(result)
    today, notes = repricing(result), [*filter(None, [_about_history(result)]), *price_notes(result)]
    if args.save:
        write_file(args.save, with_price(result.run).to_json())
    working = [
        *result.working,
        *(step for each in by_token for step in each.working),
        *(remedy.step for remedy in remedies),
    ]
    lines = [
        result.sentence,
        *_figures(result),
        *(each.sentence for each in by_token),
        *(f"{step.name}: {step.result} ({step.source})." for step in result.sourced_inputs),
        *notes,
        *(f"Warning: {warning}" for warning in result.warnings),
        *(_ways_to_fit(remedies) if needs_remedy(result) else ()),
        *working_lines(args, working),
    ]
    fields = {
        **result.as_dict(),
        "working": [asdict(step) for step in working],
        "remedies": [remedy.as_dict() for remedy in remedies],
        "usd_per_million_tokens": own and own.as_dict(),
        "hosted": hosted and hosted.as_dict(),
        "notes": notes,
        "at_todays_price": today and today.as_dict(),
    }
    return Answer(lines, fields)


def _about_history(result: Estimate) -> str:
    run = result.run
    if not run.past_runs or run.learn == "off":
        return ""
    why = "you gave a speed" if run.stated_speed else f"none of them is a {run.kind.evidence} run of tokens"
    return correction_sentence(result) or f"The team's earlier runs are not used, since {why}."


def _figures(result: Estimate) -> list[str]:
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
    lines = [*columns(rows), "; ".join(str(fact) for fact in facts if fact) + "."]
    if phases := phase_shares(result):
        shares = ", ".join(f"{phase.name} {phase.shown_hours} ({phase.shown_share})" for phase in phases)
        lines.append(f"GPU-hours by phase: {shares}.")
    if result.expected_memory:
        lines.append(memory_sentence(result))
    return lines


def _ways_to_fit(remedies: list[Remedy]) -> list[str]:
    rows = [
        (
            " ".join(f"{flag_of(field)} {value}" for field, value in remedy.inputs.items()),
            *(remedy.peak, remedy.bill, remedy.time, remedy.caveat),
        )
        for remedy in remedies
    ]
    table = ["Each of these makes it fit, cheapest first:", *columns(rows)] if rows else []
    return [*table, *notes_on(remedies)]
