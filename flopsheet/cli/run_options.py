"""The options that describe a run."""

import argparse
import sys
from pathlib import Path

from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.base.errors import InputError
from costcore.catalog.accelerators import match_accelerator
from costcore.catalog.architecture import Architecture
from costcore.estimator.scenario import SPEEDS, Scenario
from flopsheet.calibration.history import with_closed, with_table
from flopsheet.cli.options import Parser, given, inert
from flopsheet.files.conventions import Conventions
from flopsheet.files.text import read_document, read_file
from flopsheet.ledger.database import Database, existing_ledger_path

RUN_FIELDS = tuple(Scenario.declared_fields())
# The headings of --help, by the field that each starts at. Fields keep the order of their declaration.
_HEADINGS = {
    "workload": "what is trained",
    "tokens": "on how much data",
    "prompts_per_step": "reinforcement learning (grpo, ppo), with --steps",
    "micro_batch": "settings that change memory and speed",
    "gpu": "hardware and price",
    "mfu": "speed, if you know it",
    "attention_overhead": "overheads and interruptions",
    "watts": "energy",
}


def add_run_options(parser: Parser) -> None:
    parser.add_argument(
        "--scenario", metavar="FILE_OR_LINK", help="Start from a saved scenario or a dashboard link."
    )
    heading = _HEADINGS["workload"]
    parser.section(heading).add_argument(
        "--model", metavar="NAME_OR_CONFIG_JSON", help="A preset, or a Hugging Face config."
    )
    for field in RUN_FIELDS:
        heading = _HEADINGS.get(field, heading)
        if field == "teacher":
            help_ = "For distill, the model to learn from: a preset, a config.json, or a size like 70B."
            parser.section(heading).add_argument("--teacher", metavar="NAME_OR_SIZE", help=help_)
        else:
            parser.add_inputs(Scenario, [field], heading)
    parser.section(_HEADINGS["gpu"]).add_argument(
        "--spot", action="store_true", default=None, help="Run on spot. --interrupt-every implies it."
    )
    parser.section(_HEADINGS["mfu"]).add_argument(
        "--history",
        metavar="RUNS.csv",
        help="The team's finished runs, which correct a speed that is not given. "
        "Columns: params_total, tokens, gpu, gpu_count, gpu_hours.",
    )
    parser.add_inputs(Conventions, ["decimal"], _HEADINGS["mfu"])


def add_ledger_option(parser: Parser) -> None:
    parser.section(_HEADINGS["mfu"]).add_argument(
        "--db",
        metavar="PATH",
        help="The ledger whose prices and finished requests count. Default: in your data folder.",
    )


def add_price_per_option(parser: Parser) -> None:
    parser.add_argument(
        "--price-per",
        choices=("gpu", "machine"),
        help="What a price is for, where a row of the price list names several GPUs.",
    )


def run_is_given(args: argparse.Namespace) -> bool:
    return bool(given(args, ("scenario", "model", "spot", "history", *RUN_FIELDS)))


def run_from(args: argparse.Namespace, base: Scenario | None = None) -> Scenario:
    run = _stated_run(args, base)
    if args.history is None:
        return run
    from flopsheet.calibration.history_table import MAX_HISTORY_BYTES, read_history

    conventions = Conventions.build(**given(args, ["decimal"]))
    try:
        runs, notes = read_history(read_file(args.history, MAX_HISTORY_BYTES), args.history, conventions)
    except InputError as error:
        error.field = error.field or "history"
        raise
    for note in notes:
        print(inert(note), file=sys.stderr)
    return with_table(run, runs)


def learned_run(args: argparse.Namespace) -> Scenario:
    """Return the run as `request submit` would price it. A saved run keeps its figure, unless told to learn."""
    run = run_from(args)
    if args.scenario and args.learn != "on":
        existing_ledger_path(args.db)  # A mistyped --db would give the wrong prices.
        return run
    return taught_by_ledger(run, args.db)


def taught_by_ledger(run: Scenario, path: str | None) -> Scenario:
    """Return the run with the finished requests of the command's ledger to learn from."""
    with Database(existing_ledger_path(path)).reading() as connection:
        has_history = connection.execute("SELECT 1 FROM requests WHERE status = 'closed' LIMIT 1").fetchone()
    if run.learn == "off":
        return run
    if not has_history:
        return with_closed(run, [])
    # These load pandas.
    from flopsheet.ledger.ledger import Ledger
    from flopsheet.requests.bills import closed_runs

    return with_closed(run, closed_runs(Ledger.existing(path)))


def _stated_run(args: argparse.Namespace, base: Scenario | None) -> Scenario:
    fields = given(args, (*RUN_FIELDS, "spot"))
    if args.model is not None:
        fields["model"] = load_model(args.model)
    if args.teacher is not None:
        fields["teacher"] = _config_at(args.teacher, "teacher") or args.teacher
    base = base if args.scenario is None else _load_scenario(args.scenario)
    if base is None:
        return Scenario.build(**fields)
    # A flag means the same on top of a saved run as it does alone.
    if "interrupt_every" in fields:
        fields["spot"] = True
    if "gpu" in fields and match_accelerator(fields["gpu"]) != base.card and fields["gpu"] != base.gpu:
        # Unlike the sidebar, a command shows no box that still holds the other GPU's figures.
        base = base.edit(price=None, on_demand_quote=None, spot_quote=None, watts=None)
    if fields.keys() & SPEEDS:
        fields = {"measured_on": None, "pin_follows_gpus": False, "awaits": None, **fields}
    return base.edit(**fields)


def _load_scenario(source: str) -> Scenario:
    from flopsheet.state import links

    if links.is_link(source):
        return links.from_link(source).run
    return read_document(Scenario, read_file(source, MAX_DOCUMENT_BYTES), source)


def load_model(source: str) -> Architecture:
    """A preset's name, a config file, or a folder that holds config.json."""
    from costcore.catalog.models import preset

    if model := _config_at(source, "model"):
        return model
    try:
        return preset(source)
    except InputError as error:
        is_size = source[:1].isdigit()
        hint = "A size goes in --params." if is_size else "'flopsheet model --help' lists them all."
        raise InputError(f"{error} {hint}", "model") from None


def _config_at(source: str, field: str) -> Architecture | None:
    """None if the source is no path, and does not look like one."""
    from flopsheet.files.model_config import MAX_CONFIG_BYTES, read_config

    try:
        places = (Path(source) / "config.json", Path(source))
        path = next((each for each in places if each.exists() and not each.is_dir()), None)
    except OSError as error:
        raise InputError(f"That path cannot be read: {error.strerror}.", field) from None
    if path is None and not source.lower().endswith(".json"):
        return None
    try:
        return read_config(read_file(path or source, MAX_CONFIG_BYTES), str(path or source))
    except InputError as error:
        raise InputError(str(error), field) from None
