"""The options that describe a run."""

import argparse
from pathlib import Path

from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.base.errors import InputError
from costcore.catalog.accelerators import match_accelerator
from costcore.catalog.architecture import Architecture
from costcore.estimator.scenario import SPEEDS, Scenario
from flopsheet.cli.options import Parser, given
from flopsheet.tables.text import read_document, read_file

RUN_FIELDS = tuple(Scenario.declared_fields())


def add_run_options(parser: Parser) -> None:
    parser.add_argument(
        "--scenario", metavar="FILE_OR_LINK", help="Start from a saved scenario or a dashboard link."
    )
    parser.add_argument("--model", metavar="NAME_OR_CONFIG_JSON", help="A preset, or a Hugging Face config.")
    parser.add_inputs(Scenario, RUN_FIELDS, "the run")
    parser.add_argument(
        "--spot", action="store_true", default=None, help="Run on spot. --interrupt-every implies it."
    )


def run_is_given(args: argparse.Namespace) -> bool:
    return bool(given(args, ("scenario", "model", "spot", *RUN_FIELDS)))


def run_from(args: argparse.Namespace, base: Scenario | None = None) -> Scenario:
    fields = given(args, (*RUN_FIELDS, "spot"))
    if args.model is not None:
        fields["model"] = load_model(args.model)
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
    from flopsheet.workspace import links

    if links.is_link(source):
        return links.from_link(source).run
    return read_document(Scenario, read_file(source, MAX_DOCUMENT_BYTES), source)


def load_model(source: str) -> Architecture:
    """A preset's name, a config file, or a folder that holds config.json."""
    from costcore.catalog.models import match_preset, preset
    from flopsheet.runs.model_config import MAX_CONFIG_BYTES, read_config

    try:
        path = next(
            (
                each
                for each in (Path(source) / "config.json", Path(source))
                if each.exists() and not each.is_dir()
            ),
            None,
        )
    except OSError as error:
        raise InputError(f"That path cannot be read: {error.strerror}.", "model") from None
    if path is None and (match_preset(source) or not source.lower().endswith(".json")):
        return preset(source)
    return read_config(read_file(path or source, MAX_CONFIG_BYTES), str(path or source))
