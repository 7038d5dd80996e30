"""The flags that describe a run, shared by the commands that take one."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.base.errors import InputError, quoted
from costcore.catalog.architecture import Architecture
from costcore.estimator.conditions import Conditions
from costcore.estimator.moving import with_pin
from costcore.estimator.scenario import DURATIONS, SPEEDS, Scenario
from costcore.planning.price_edits import for_other_gpu
from flopsheet.calibration.history import with_ledger_runs, with_uploaded_runs
from flopsheet.cli.options import Parser, given_values, parse_name_value_pairs
from flopsheet.files.conventions import Conventions
from flopsheet.files.export import escape_control_codes
from flopsheet.files.text import read_document, read_file
from flopsheet.ledger.database import Database, existing_ledger_path

RUN_FIELDS = tuple(Scenario.declared_fields())
# The headings in --help, keyed by their first field. Fields are listed in the order of their declaration.
_HEADINGS = {
    "workload": "what is trained",
    "tokens_per_example": "training data",
    "prompts_per_step": "reinforcement learning (grpo, ppo), with --steps or --examples",
    "micro_batch": "settings that change memory and speed",
    "tp": "parallel layout; Flopsheet chooses whatever you do not state",
    "gpu": "hardware and price",
    "tokens": "training data",
    "gpus": "hardware and price",
    "mfu": "speed, if you know it",
    "attention_overhead": "overheads and interruptions",
    "watts": "energy",
}


def add_run_options(parser: Parser) -> None:
    """Add a flag for each input of a run, grouped under headings."""
    parser.add_argument(
        "--scenario", metavar="FILE_OR_LINK", help="Start from a saved scenario or a dashboard link."
    )
    parser.add_argument(
        "--config",
        metavar="FILE",
        action="append",
        help="Start from a trainer's config or launch script. Repeat it for an accelerate or DeepSpeed file.",
    )
    parser.add_argument(
        "--dataset",
        metavar="FILE",
        help="Count the examples and their length in JSONL, JSON, CSV or Parquet.",
    )
    parser.add_argument(
        "--hub",
        action="store_true",
        help="Allow look-ups of models, tokenizers and datasets on the Hugging Face Hub.",
    )
    heading = _HEADINGS["workload"]
    parser.section(heading).add_argument(
        "--model", metavar="NAME_OR_CONFIG_JSON", help="A preset, or a Hugging Face config."
    )
    for field in RUN_FIELDS:
        heading = _HEADINGS.get(field, heading)
        if field == "teacher":
            help_ = "For distill, the teacher model: a preset, a config.json, or a size like 70B."
            parser.section(heading).add_argument("--teacher", metavar="NAME_OR_SIZE", help=help_)
        else:
            parser.add_inputs(Scenario, [field], heading)
    parser.section(_HEADINGS["tokens"]).add_argument(
        "--epochs", dest="passes", metavar="N", help="The same as --passes."
    )
    parser.section(_HEADINGS["gpu"]).add_argument(
        "--spot", action="store_true", default=None, help="Use spot capacity. Implied by --interrupt-every."
    )
    parser.section(_HEADINGS["mfu"]).add_argument(
        "--history",
        metavar="RUNS.csv",
        help="The team's finished runs, used to correct the modeled speed. "
        "Columns: params_total, tokens, gpu, gpu_count, gpu_hours.",
    )
    parser.section(_HEADINGS["mfu"]).add_argument(
        "--measured-with",
        metavar="OPTION=VALUE",
        action="append",
        help="A condition of your speed that differs from this run's, such as gpu=a100 or seq-len=2048. Repeatable.",
    )
    parser.add_inputs(Conventions, ["decimal"], _HEADINGS["mfu"])


def add_ledger_option(parser: Parser, heading: str = _HEADINGS["mfu"]) -> None:
    """Add --db."""
    parser.section(heading).add_argument(
        "--db",
        metavar="PATH",
        help="The ledger to take prices and finished requests from. Default: the one in your data folder.",
    )


def add_price_per_option(parser: Parser) -> None:
    """Add --price-per."""
    parser.add_argument(
        "--price-per",
        choices=("gpu", "machine"),
        help="Whether a price is per GPU or per machine, if a row of the price list has several GPUs.",
    )


def run_is_given(args: argparse.Namespace) -> bool:
    """Return whether any flag that describes a run was given."""
    others = ("scenario", "config", "dataset", "model", "spot", "history", "measured_with")
    return bool(given_values(args, (*others, *RUN_FIELDS)))


def run_from_args(args: argparse.Namespace, base: Scenario | None = None) -> Scenario:
    """Return the run that the flags describe. They apply on top of --config, --scenario, or else `base`."""
    if not args.config:
        return with_speed_evidence(_run_from_flags(args, base), args)
    from flopsheet.cli.config_options import read_configured_run, require_answers

    return with_speed_evidence(
        require_answers(read_configured_run(args.config, args, stated_fields(args))), args
    )


def with_speed_evidence(run: Scenario, args: argparse.Namespace) -> Scenario:
    """Return the run with what --measured-with and --history say about its speed."""
    if args.measured_with:
        run = _with_measured_conditions(run, args.measured_with)
    if args.history is None:
        return run
    from flopsheet.calibration.history_table import MAX_HISTORY_BYTES, read_history

    conventions = Conventions.build(**given_values(args, ["decimal"]))
    try:
        runs, notes = read_history(read_file(args.history, MAX_HISTORY_BYTES), args.history, conventions)
    except InputError as error:
        error.field = error.field or "history"
        raise
    for note in notes:
        print(escape_control_codes(note), file=sys.stderr)
    return with_uploaded_runs(run, runs)


def run_with_history(args: argparse.Namespace) -> Scenario:
    """Return the run, corrected by the ledger's finished requests. A saved run is corrected only with --learn on."""
    run = run_from_args(args)
    if args.scenario and args.learn != "on":
        existing_ledger_path(args.db)  # A mistyped --db would give the wrong prices.
        return run
    return ledger_history(args.db)(run)


def ledger_history(path: str | None) -> Callable[[Scenario], Scenario]:
    """Return a function that gives a run the finished requests of the ledger at `path` as its history."""
    with Database(existing_ledger_path(path)).reading() as connection:
        has_history = connection.execute("SELECT 1 FROM requests WHERE status = 'closed' LIMIT 1").fetchone()
    past_runs = []
    if has_history:
        # These import pandas, which is slow, so they are imported only if there is a history.
        from flopsheet.ledger.ledger import Ledger
        from flopsheet.requests.bills import closed_runs

        past_runs = closed_runs(Ledger.existing(path))
    return lambda run: run if run.learn == "off" else with_ledger_runs(run, past_runs)


def stated_fields(args: argparse.Namespace) -> dict[str, Any]:
    """Return the run's fields that the flags give, with the models that they name."""
    fields = given_values(args, (*RUN_FIELDS, "spot"))
    if args.model is not None:
        fields["model"] = load_model(args.model, args.hub)
    if args.teacher is not None:
        fields["teacher"] = _read_config_file(args.teacher, "teacher") or args.teacher
    return fields


def _run_from_flags(args: argparse.Namespace, base: Scenario | None) -> Scenario:
    fields = stated_fields(args)
    if args.scenario is not None:
        base = _load_scenario(args.scenario)
    if args.dataset is not None:
        from flopsheet.cli.config_options import dataset_fields

        fields = dataset_fields(args, fields, base) | fields
    model = fields.get("model")
    gives_cost_of_sample = fields.keys() & {"flops_per_sample", "samples_per_second", *DURATIONS}
    if model and not model.sample and "samples" in fields and not gives_cost_of_sample:
        raise InputError(
            f"{model.name} is a language model. Use --tokens, or --examples with --tokens-per-example.",
            "samples",
        )
    if base is None:
        return Scenario.build(**fields)
    # A flag means the same on top of a saved run as it does alone.
    if "interrupt_every" in fields:
        fields["spot"] = True
    if "gpu" in fields:
        base = for_other_gpu(base, fields["gpu"])
    if fields.keys() & SPEEDS:
        fields = {"measured_on": None, "pin_follows_gpus": False, "awaits": None, **fields}
    return base.edit(**fields)


def _with_measured_conditions(run: Scenario, pairs: list[str]) -> Scenario:
    """Return the run with its speed marked as measured under other conditions."""
    if run.stated_speed is None:
        raise InputError("It needs a speed, such as --tokens-per-second.", "measured_with")
    conditions = run.measured_with or run.conditions
    changes: dict[str, Any] = {}
    for name, value in parse_name_value_pairs(pairs, "--measured-with", "gpu=a100"):
        field = name.replace("-", "_")
        if field not in Conditions.model_fields:
            names = ", ".join(Conditions.model_fields).replace("_", "-")
            raise InputError(f"{quoted(name)} is not a condition. Choose from {names}.", "measured_with")
        changes[field] = load_model(value) if field == "model" else value
    try:
        return with_pin(run).edit(measured_with=conditions.edit(**changes))
    except InputError as error:
        raise InputError(str(error), "measured_with") from None


def _load_scenario(source: str) -> Scenario:
    from flopsheet.state import links

    if links.is_link(source):
        return links.from_link(source).run
    return read_document(Scenario, read_file(source, MAX_DOCUMENT_BYTES), source)


def load_model(source: str, use_hub: bool = False) -> Architecture:
    """Return the model for a preset name, a config file, a folder with a config.json, or a Hub repository."""
    from costcore.catalog.models import match_preset, preset

    model = _read_config_file(source, "model")
    if model:
        return model
    if use_hub and not match_preset(source):
        from flopsheet.trainers.lookups import fetch_model

        return fetch_model(source)
    try:
        return preset(source)
    except InputError as error:
        is_size = source[:1].isdigit()
        hint = "A size goes in --params." if is_size else "'flopsheet model --help' lists them all."
        if "/" in source:
            hint = "--hub looks it up on the Hugging Face Hub."
        raise InputError(f"{error} {hint}", "model") from None


def _read_config_file(source: str, field: str) -> Architecture | None:
    """Return the model in a config file or folder, or None if `source` does not look like a path."""
    from flopsheet.files.model_config import MAX_CONFIG_BYTES, read_config

    try:
        paths = (Path(source) / "config.json", Path(source))
        path = next((candidate for candidate in paths if candidate.exists() and not candidate.is_dir()), None)
    except OSError as error:
        raise InputError(f"That path cannot be read: {error.strerror}.", field) from None
    if path is None and not source.lower().endswith(".json"):
        return None
    try:
        return read_config(read_file(path or source, MAX_CONFIG_BYTES), str(path or source))
    except InputError as error:
        raise InputError(str(error), field) from None
