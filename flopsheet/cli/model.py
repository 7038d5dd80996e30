"""`flopsheet model`: a model's parameter count and FLOPs per token."""

import argparse

from costcore.base import display
from costcore.catalog.models import preset_rows
from costcore.estimator.resolved import resolve
from costcore.estimator.scenario import Scenario
from flopsheet.cli.options import Answer, Parser, given_values
from flopsheet.cli.run_options import load_model

_FIELDS = ("seq_len", "method")


def add_options(parser: Parser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "model",
        metavar="NAME_OR_FILE",
        help=f"A config.json, or a preset by its Hugging Face name or its id: {', '.join(preset_rows())}.",
    )
    parser.add_argument("--hub", action="store_true", help="Look up a name that is not a preset on the Hub.")
    parser.add_inputs(Scenario, _FIELDS)
    parser.add_output(working=False)


def answer(args: argparse.Namespace) -> Answer:
    """Return the model's parameter count and its training FLOPs per token."""
    model = load_model(args.model, args.hub)
    run = Scenario.build(model=model, tokens=1, **given_values(args, _FIELDS))
    flops_per_token = float(resolve(run).flops_per_item or 0)
    total, active = model.params_total, model.params_active
    size, active_size = f"{total:,} parameters ({display.count(total)})", f"{active:,}"
    flops = display.flops(flops_per_token)
    if model.approximate:
        size, active_size = f"roughly {display.count(total)} parameters", f"roughly {display.count(active)}"
        flops = f"roughly {flops}"
    if active != total:
        size += f", {active_size} of them active"
    sentence = f"{model.name} has {size}. Training takes {flops} per token at a sequence of {run.context:,}."
    fields = {**model.model_dump(), "seq_len": run.context, "flops_per_token": flops_per_token}
    return Answer([sentence, *filter(None, [model.note])], fields)
