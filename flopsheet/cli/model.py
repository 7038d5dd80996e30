"""`flopsheet model`: a model's parameter count and FLOPs per token or sample."""

import argparse

from costcore.base import display
from costcore.catalog.models import preset_rows
from costcore.estimator.resolved import resolve
from costcore.estimator.sample_data import SampleData
from costcore.estimator.scenario import Scenario
from flopsheet.cli.options import Answer, Parser, given_values
from flopsheet.cli.run_options import load_model

_FIELDS = ("seq_len", "resolution", "clip_seconds", "method")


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
    """Return the model's parameter count and its training FLOPs per token or sample."""
    model = load_model(args.model, args.hub)
    amount = {"samples" if model.sample else "tokens": 1}
    resolved = resolve(Scenario.build(model=model, **amount, **given_values(args, _FIELDS)))
    run, flops_per_item = resolved.run, float(resolved.required_flops_per_item())
    total, active = model.params_total, model.params_active
    size, active_size = f"{total:,} parameters ({display.count(total)})", f"{active:,}"
    flops = display.flops(flops_per_item)
    if model.approximate:
        size, active_size = f"roughly {display.count(total)} parameters", f"roughly {display.count(active)}"
        flops = f"roughly {flops}"
    if active != total:
        size += f", {active_size} of them active"
    fields = model.model_dump() | dict.fromkeys(("seq_len", "flops_per_token", "flops_per_sample"))
    data = run.data
    if model.sample and isinstance(data, SampleData) and (forward := data.forward):
        input_size, windows = data.input_size, float(data.windows)
        unit = f"clip of {input_size:g} s" if model.sample.is_audio else f"image at {input_size:g} pixels"
        flops = display.flops(windows * flops_per_item)
        fields |= {
            model.sample.size_field: input_size,
            "flops_per_sample": windows * flops_per_item,
            "forward_flops_per_sample": windows * float(forward.total_flops),
            "activations_per_sample": windows * float(forward.activations),
        }
    else:
        unit = f"token at a sequence of {run.context:,}"
        fields |= {"seq_len": run.context, "flops_per_token": flops_per_item}
    sentence = f"{model.name} has {size}. Training takes {flops} per {unit}."
    return Answer([sentence, *filter(None, [model.note])], fields)
