"""`flopsheet inspect`: what a trainer's config says, without pricing it."""

import argparse
from typing import Any

from flopsheet.cli.config_options import list_shortcuts, read_configured_run
from flopsheet.cli.options import Answer, Parser, flag_name, format_columns
from flopsheet.cli.run_options import add_run_options, stated_fields
from flopsheet.trainers.config_files import list_formats
from flopsheet.trainers.runs import ConfiguredRun

_BOOLEANS = {"on": True, "off": False}


def add_options(parser: Parser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help=f"A config or launch script of {list_formats()}, and any accelerate or DeepSpeed file.",
    )
    parser.add_output(working=False)
    add_run_options(parser)


def answer(args: argparse.Namespace) -> Answer:
    """Return each setting with its key, and the options that a price still needs."""
    run = read_configured_run([*args.files, *(args.config or ())], args, stated_fields(args))
    fields = _as_json(run)
    lines = [f"{run.config.name} is for {run.trainer_name}.", *format_columns(run.values)]
    counts = {
        "Sequences in a step": fields["batch_sequences"],
        "Steps": run.steps,
        "Tokens": fields["tokens"],
    }
    lines += [f"{label}: {count:,.0f}." for label, count in counts.items() if count]
    lines += run.notes
    if fields["needs"]:
        lines += [
            "A price still needs:",
            *format_columns([*zip(fields["needs"], run.needs.values(), strict=True)]),
        ]
        lines += list_shortcuts(run)
    return Answer(lines, fields)


def _as_json(run: ConfiguredRun) -> dict[str, Any]:
    config, model = run.config, run.get("model")
    sequences = run.batch
    if sequences and run.kind.generates:
        sequences *= run.get("samples_per_prompt") or 1
    counts_epochs = run.duration_field == "examples" or "first_limit_wins" in config.entry
    return {
        "trainer": config.trainer,
        "model": config.model_name or None,
        "params": model.params_total if model else run.get("params"),
        "workload": run.get("workload"),
        "method": run.get("method"),
        "lora_rank": None if run.get("method") == "full" else run.get("lora_rank"),
        "seq_len": run.seq_len,
        "micro_batch": run.get("micro_batch"),
        "gpus": run.gpus,
        "batch_sequences": sequences,
        "steps": run.steps,
        "epochs": run.get("passes") if counts_epochs else None,
        **{name: run.data.get(name) for name in ("examples", "tokens_per_example")},
        **{name: run.get(name) for name in ("samples_per_prompt", "max_response_tokens")},
        **{name: _BOOLEANS.get(run.get(name)) for name in ("packing", "recompute")},
        "tokens": run.total_tokens,
        "values": [dict(zip(("setting", "value", "source"), row, strict=True)) for row in run.values],
        "notes": run.notes,
        "needs": list(map(flag_name, run.needs)),
    }
