"""`flopsheet sweep`: prices a sweep against a monthly budget."""

import argparse
from dataclasses import replace
from typing import Any

from costcore.base import display
from costcore.base.errors import InputError
from costcore.estimator.scenario import Scenario
from costcore.planning.cuts import cuts_within
from costcore.planning.generation import resize_sweeps
from costcore.planning.payoff import Payoff
from costcore.planning.plan import Stage
from costcore.planning.sweep import Sweep, price_sweep, total_range
from costcore.planning.sweep_month import SweepMonth
from flopsheet.advice.generation import describe_resized
from flopsheet.advice.sweep import (
    count_trials,
    describe_month,
    describe_payoff,
    describe_schedule,
    describe_trim,
    month_steps,
    payoff_steps,
    range_in_parentheses,
)
from flopsheet.advice.unpriced import estimate_for_sweeps
from flopsheet.cli.options import (
    Answer,
    Parser,
    calculation_lines,
    given_values,
    parse_name_value_pairs,
)
from flopsheet.cli.run_options import add_run_options, run_from_args, run_is_given
from flopsheet.cli.totals import range_fields, timeline_fields
from flopsheet.files.text import read_file
from flopsheet.prices.changes import price_notes
from flopsheet.state.app_state import AppState
from flopsheet.sweeps import MAX_SWEEP_BYTES, read_sweeps
from flopsheet.sweeps.parsed_sweep import as_sweeps, check_axis_count

_FIELDS = ("runs", "data_multiplier", "failed_share", "repeats", "parallel", "first_fold")
# A sweep and a run both have these, and share their flags.
_COST_FIELDS = ("gpu_hours", "price")


def add_options(parser: Parser) -> None:
    """Add the command's flags."""
    parser.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="W&B sweep YAML, a Hydra config, a shell script, or an sbatch script.",
    )
    parser.add_argument(
        "--axis",
        dest="axes",
        action="append",
        default=[],
        metavar="NAME=COUNT",
        help="An axis of the grid. With FILE, it adds or replaces one. Repeatable.",
    )
    parser.add_argument(
        "--per-trial",
        action="append",
        default=[],
        metavar="NAME=COUNT",
        help="Repeat every trial, as folds and seeds do. It multiplies --runs and any grid. Repeatable.",
    )
    parser.add_inputs(Sweep, _FIELDS)
    parser.add_inputs(Payoff, Payoff.declared_fields())
    parser.add_argument(
        "--budget",
        metavar="USD",
        help="The month's budget. Required, unless --project gives it or flags describe the run.",
    )
    parser.add_inputs(AppState, ["spent"])
    parser.add_argument("--project", help="Take this month's ceiling and spend from the ledger.")
    parser.add_argument("--db", metavar="PATH", help="The ledger, for --project.")
    parser.add_output()
    add_run_options(parser)


def answer(args: argparse.Namespace) -> Answer:
    """Return the sweeps' cost. The command fails if they are over budget."""
    scenario = _read_run(args)
    sweeps, from_file = _read_sweeps(args, scenario)
    if scenario and scenario.is_only_timed and not (scenario.gpus or scenario.card.is_cpu):
        scenario = scenario.edit(gpus=from_file.get("gpus_per_run"))
    run = estimate_for_sweeps(sweeps, scenario) if scenario else None
    priced = tuple(price_sweep(sweep, run) for sweep in sweeps)
    has_budget = scenario is None or given_values(args, ("scenario", "budget", "spent", "project"))
    month = (
        SweepMonth(priced, *_budget_and_spent(args, sweeps, scenario)) if has_budget else SweepMonth(priced)
    )
    payoff = Payoff.build(**given_values(args, Payoff.declared_fields()))
    notes = [sweep.note for sweep in sweeps if sweep.note]
    if args.runs and args.axes:
        notes.append("--runs replaces the grid. To repeat each trial, use --per-trial in place of --axis.")
    resized = resize_sweeps(month, run)
    if resized:
        notes.append(describe_resized(month, resized))
    if run and not all(sweep.price for sweep in sweeps):
        notes += price_notes(run)
    lines = [_describe(month), describe_schedule(month), describe_payoff(payoff, month.cost_usd)]
    lines = [*filter(None, lines), *dict.fromkeys(notes)]
    if not month.fits and len(sweeps) == 1:
        max_trials = month.affordable_trials(0)
        lines.append(f"The budget covers {count_trials(sweeps[0], max_trials)}.")
        lines += [f"  {describe_trim(cut)}" for cut in cuts_within(sweeps[0], max_trials) if not cut.runs]
    lines += calculation_lines(args, [*month_steps(month), *payoff_steps(payoff, month.cost_usd)])
    fields = {
        "runs": month.runs,
        "gpu_hours": month.gpu_hours,
        "machine_hours": month.machine_hours or None,
        "cost_usd": month.cost_usd,
        **range_fields(total_range(priced, "gpu_hours"), month.cost_range),
        **timeline_fields(month.timeline, [sweep.gpu_hours for sweep in priced], month.costs_usd),
        "budget_share": month.budget_share if has_budget else None,
        "fits": month.fits if has_budget else None,
        "over_budget_probability": month.over_budget_probability if has_budget else None,
        "break_even_probability": payoff.break_even_probability(month.cost_usd),
        "expected_payoff_usd": payoff.expected_payoff_usd,
        "notes": notes,
        **from_file,
    }
    return Answer(lines, fields, passed=month.fits)


def _describe(month: SweepMonth) -> str:
    if month.has_budget:
        return describe_month(month)
    cost = display.usd(month.cost_usd) + range_in_parentheses(month.cost_range)
    hours = display.billed_hours(month.gpu_hours, month.machine_hours)
    return f"{display.plural(month.runs, 'run')} will cost {cost}, for {hours}."


def _parse_axes(pairs: list[str], flag: str, example: str) -> list[dict[str, str]]:
    return [{"name": name, "count": count} for name, count in parse_name_value_pairs(pairs, flag, example)]


def _read_run(args: argparse.Namespace) -> Scenario | None:
    """Return one run of the sweep, or None if the flags give no more than its GPU-hours and price."""
    without_cost = argparse.Namespace(**vars(args) | dict.fromkeys(_COST_FIELDS))
    if not run_is_given(without_cost):
        return None
    return run_from_args(args if args.scenario is None else without_cost)


def _read_sweeps(args: argparse.Namespace, run: Scenario | None) -> tuple[list[Sweep], dict[str, Any]]:
    """Return the sweeps from the flags and the file, and any JSON fields that only a file gives."""
    axes = _parse_axes(args.axes, "--axis", "lr=5")
    check_axis_count(len(axes))
    fields = given_values(args, (*_FIELDS, *_COST_FIELDS))
    fields["per_trial"] = _parse_axes(args.per_trial, "--per-trial", "seeds=3")
    if run and run.gpus:
        fields["gpus"] = run.gpus
    if args.file is None:
        if not (axes or args.per_trial) and args.runs is None:
            raise InputError("Give a sweep file, at least one --axis NAME=COUNT, or --runs N.")
        return [Sweep.build(axes=axes, **fields)], {}
    extra_axes = {axis.name: axis.count for axis in Sweep.build(axes=axes).axes}
    in_file = read_sweeps(read_file(args.file, MAX_SWEEP_BYTES), args.file)
    parsed = [replace(sweep, axes={**sweep.axes, **extra_axes}) for sweep in in_file]
    first = parsed[0]
    if run and (args.scenario is None or run.run_time or not first.ceiling_gpu_hours):
        fields.setdefault("gpu_hours", None)  # the run's estimate gives them
    facts = {
        "search_space_size": first.grid_size,
        "gpus_per_run": first.gpus_per_run,
        "time_limit_hours": first.time_limit_hours,
        "max_parallel": first.max_parallel,
    }
    return as_sweeps(parsed, **fields), facts if len(parsed) == 1 else {}


def _budget_and_spent(
    args: argparse.Namespace, sweeps: list[Sweep], run: Scenario | None
) -> tuple[float, float]:
    budget, spent = args.budget, args.spent or 0
    if args.project is not None:
        from flopsheet.ledger.ledger import Ledger
        from flopsheet.requests.drafts import balance_without

        stages = [Stage.of_sweep(sweep, run) for sweep in sweeps]
        balance = balance_without(Ledger.existing(args.db), args.project, stages)
        budget, spent = budget or balance.limit, args.spent or max(balance.committed, 0)
    if budget is None:
        raise InputError(
            "A budget is required, such as $5,000. Or give a --project that has a ceiling.", "budget"
        )
    return AppState.read_field("budget", budget), AppState.read_field("spent", spent)
