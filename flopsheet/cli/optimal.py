"""`flopsheet optimal`: finds the best model for a budget and a deadline, and the GPUs to train it on."""

import argparse
from dataclasses import asdict

from costcore.base.errors import InputError
from costcore.estimator.describe import layout_fields
from costcore.estimator.scenario import Scenario
from costcore.planning.compute_optimal import ModelGoal, best_model
from costcore.planning.search import Search
from flopsheet.advice.best_model import (
    best_model_stages,
    best_model_steps,
    describe_best,
    describe_law,
    describe_odds,
)
from flopsheet.cli.options import Answer, Parser, calculation_lines, given_values, write_file
from flopsheet.cli.run_options import add_ledger_option, ledger_history
from flopsheet.prices.changes import price_notes

_SEARCH_FIELDS = ("deadline", "confidence", "max_gpus")


def add_options(parser: Parser) -> None:
    """Add the command's flags."""
    parser.add_argument("--budget", metavar="USD", help="Dollars to spend on training. Required.")
    parser.add_argument("--deadline", metavar="T", help="The longest that the run may take, such as 6w.")
    parser.add_inputs(Search, _SEARCH_FIELDS[1:])
    parser.add_inputs(ModelGoal, [field for field in ModelGoal.declared_fields() if field != "budget"])
    parser.add_argument(
        "--save", metavar="FILE", help="Also write the result as a plan, for 'flopsheet plan'."
    )
    parser.add_output()
    add_ledger_option(parser, "options")


def answer(args: argparse.Namespace) -> Answer:
    """Return the best model."""
    if args.budget is None:
        raise InputError("A budget is required, such as $250,000.", "budget")
    goal = ModelGoal.build(**given_values(args, ModelGoal.declared_fields()))
    search = Search.build(**given_values(args, _SEARCH_FIELDS))
    limits = goal.limits(search, has_deadline=args.deadline is not None)
    best = best_model(goal, limits, ledger_history(args.db)(Scenario(params=1e9, tokens=1e9)).past_runs)
    result = best.result
    if args.save:
        from flopsheet.requests.request import Request

        plan = Request.build(
            name=f"Train {result.subject}",
            budget=goal.budget,
            deadline=args.deadline,
            stages=best_model_stages(best),
        )
        write_file(args.save, plan.with_prices().to_json())
    notes = [*result.warnings, *price_notes(result)]
    fields = {
        "params": best.params,
        "tokens": best.tokens,
        "gpu": result.run.gpu,
        "gpus": result.gpus,
        "layout": result.step and layout_fields(result.step.work, result.step.layout),
        "usd_per_gpu_hour": result.usd_per_gpu_hour,
        "loss": best.loss,
        **{end: asdict(getattr(result, end)) for end in ("likely", "low", "high")},
        "within_budget_probability": best.within_budget_probability,
        "on_time_probability": best.on_time_probability,
        "ablations_usd": goal.budget - goal.training_usd,
        "serving_usd": best.serving_usd,
        "notes": notes,
    }
    loss = f"Predicted loss: {best.loss:.3f} nats per token. {describe_law(best)}"
    lines = [describe_best(best), describe_odds(best), loss, *notes]
    return Answer([*lines, *calculation_lines(args, best_model_steps(best))], fields)
