"""`flopsheet model`"""

import argparse

from costcore.base import display
from costcore.catalog.models import preset_rows
from costcore.estimator.job import resolve
from costcore.estimator.scenario import Scenario
from flopsheet.cli.options import Answer, Parser, given
from flopsheet.cli.run_options import load_model

_FIELDS = ("seq_len", "method")


def add_options(parser: Parser) -> None:
    parser.add_argument(
        "model", metavar="NAME_OR_FILE", help=f"A config.json, or one of {', '.join(preset_rows())}."
    )
    parser.add_inputs(Scenario, _FIELDS)
    parser.add_output(working=False)


def answer(args: argparse.Namespace) -> Answer:
    model = load_model(args.model)
    run = Scenario.build(model=model, tokens=1, **given(args, _FIELDS))
    per_token = float(resolve(run).flops_per_item or 0)
    active = f", {model.params_active:,} of them active" if model.params_active != model.params_total else ""
    sentence = (
        f"{model.name} has {model.params_total:,} parameters ({display.count(model.params_total)}){active}. "
        f"Training takes {display.flops(per_token)} per token at a sequence of {run.context:,}."
    )
    fields = {**model.model_dump(), "seq_len": run.context, "flops_per_token": per_token}
    return Answer([sentence, *filter(None, [model.note])], fields)
