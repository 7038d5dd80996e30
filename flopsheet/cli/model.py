"""`flopsheet model`"""

import argparse

from costcore.base import display
from costcore.catalog.architecture import Architecture
from costcore.catalog.models import preset_rows
from costcore.estimator.job import resolve
from costcore.estimator.scenario import Scenario
from flopsheet.cli.options import Answer, Parser, given
from flopsheet.cli.run_options import load_model

_FIELDS = ("seq_len", "method")


def add_options(parser: Parser) -> None:
    parser.add_argument(
        "model",
        metavar="NAME_OR_FILE",
        help=f"A config.json, or a preset by its Hugging Face name or its id: {', '.join(preset_rows())}.",
    )
    parser.add_inputs(Scenario, _FIELDS)
    parser.add_output(working=False)


def _size(model: Architecture) -> str:
    total, active = model.params_total, model.params_active
    if model.approximate:
        whole, part = f"roughly {display.count(total)} parameters", f"roughly {display.count(active)}"
    else:
        whole, part = f"{total:,} parameters ({display.count(total)})", f"{active:,}"
    return whole if active == total else f"{whole}, {part} of them active"


def answer(args: argparse.Namespace) -> Answer:
    model = load_model(args.model)
    run = Scenario.build(model=model, tokens=1, **given(args, _FIELDS))
    per_token = float(resolve(run).flops_per_item or 0)
    sentence = (
        f"{model.name} has {_size(model)}. Training takes {'roughly ' if model.approximate else ''}"
        f"{display.flops(per_token)} per token at a sequence of {run.context:,}."
    )
    fields = {**model.model_dump(), "seq_len": run.context, "flops_per_token": per_token}
    return Answer([sentence, *filter(None, [model.note])], fields)
