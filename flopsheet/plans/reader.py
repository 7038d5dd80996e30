"""Reads a plan that a person wrote in YAML or JSON."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Callable, Collection
from datetime import date, datetime
from functools import partial
from typing import Any

import yaml

from costcore.base.documents import MAX_DOCUMENT_BYTES, reporting_bad_json
from costcore.base.errors import InputError, quoted
from costcore.catalog.accelerators import CPU
from costcore.estimator.scenario import DURATIONS, Scenario
from costcore.planning.plan import MAX_STAGES, Stage
from costcore.planning.priced_plan import in_unit, stage_error
from flopsheet.files.text import decode
from flopsheet.files.yaml_text import read_yaml
from flopsheet.plans.table import split_sizes
from flopsheet.requests.request import Request

Options = dict[str, Any]
BuildRun = Callable[[Options], Scenario]

# These name files, or need the command line's readers.
FILE_OPTIONS = ("config", "scenario", "dataset", "history", "measured_with")
_RUN_KEYS = (*Scenario.declared_fields(), "model", "spot", *FILE_OPTIONS)
_STAGE_KEYS = (
    *("name", "start", "cost_usd", "sizes", "tokens_per_param"),
    *("runs", "axes", "per_trial", "first_fold", "parallel", "repeats", "failed_share", "data_multiplier"),
)
_PLAN_KEYS = (*Request.declared_fields(), "defaults", "stages")
# The defaults that also apply to a stage that gives its own hours or config.
_HARDWARE_KEYS = ("gpu", "gpus", "peak_tflops", "memory_gb", "price", "spot", "interrupt_every")
_HOURS = re.compile(r"(.*?)\s*(gpu|node)[-_ ]?(?:hours?|hrs?|h)", re.IGNORECASE)
_JSON_START = re.compile(r'\s*\{\s*["}]')
_STAGES_KEY = re.compile(r"""(?:^ *|[{,]\s*)["']?stages["']? *:""", re.IGNORECASE | re.MULTILINE)


def looks_like_plan(text: str) -> bool:
    """Return whether a file's text has the key that only a plan has."""
    return bool(_STAGES_KEY.search(text))


def is_json(text: str) -> bool:
    """Return whether a file's text starts as a JSON object does."""
    return bool(_JSON_START.match(text))


def build_run(options: Options) -> Scenario:
    """Return the run that these options describe, without reading any file."""
    for key in FILE_OPTIONS:
        if key in options:
            raise InputError(
                "Only the command line reads this. Drop the file on Estimate, and add it from there.", key
            )
    return Scenario.build(**options)


def read_plan(content: bytes | str, name: str, build: BuildRun = build_run) -> Request:
    """Return the plan in a file. `build` turns a stage's run options into its run."""
    text = decode(content, name, MAX_DOCUMENT_BYTES)
    if is_json(text):
        with reporting_bad_json(name):
            stated = json.loads(text, object_pairs_hook=partial(_without_repeats, name))
    else:
        stated = read_yaml(text, name, lambda *documents: _check_nodes(name, documents))
    try:
        return _build_plan(stated, build)
    except InputError as error:
        key = f", {error.field}" if error.field else ""
        raise InputError(f"{name}{key}: {error}") from None


def is_no_price(price: object) -> bool:
    """Return whether a stated price says that there is none."""
    return str(price).strip().lower().lstrip("$") in ("none", "free", "0", "0.0", "0.00")


def check_margin(margin: object) -> None:
    """Raise an InputError for a margin such as 20, which could mean 20% or twenty times the compute."""
    if "%" not in str(margin) and (Request.read_field("margin", margin) or 0) > 1:
        raise InputError(f"Write it as a percentage, such as {margin}%.", "margin")


def _check_nodes(name: str, documents: Collection[yaml.Node]) -> None:
    """Reject a second document and a repeated key, since YAML would silently drop what they say."""
    if len(documents) > 1:
        raise InputError(f"{name} has several YAML documents. A plan is one, with a list of stages.")
    nodes = list(documents)
    while nodes:
        node = nodes.pop()
        if isinstance(node, yaml.ScalarNode) and ":" in node.value:
            node.tag = "tag:yaml.org,2002:str"  # YAML would read 1:30:00 as 5,400.
        elif isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            pairs = [(str(key.value), value) for key, value in node.value]
            nodes += _without_repeats(f"{name}, line {node.start_mark.line + 1}", pairs).values()


def _without_repeats(place: str, pairs: list[tuple[str, Any]]) -> Options:
    """Return the pairs as a mapping, or raise an InputError if a key appears twice in any spelling."""
    for key, count in Counter(_spelled(key) for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"{place}: {quoted(key)} appears twice.")
    return dict(pairs)


def _spelled(key: object) -> str:
    spelling = re.sub(r"[- ]+", "_", str(key).strip(" -").lower())
    return "passes" if spelling == "epochs" else spelling


def _read_keys(stated: object, known: Collection[str]) -> Options:
    """Return a mapping with its keys in lowercase with underscores. Each must be a known one."""
    if not isinstance(stated, dict):
        raise InputError(f"Write keys and values, such as `name: Main run`, not {quoted(stated)}.")
    options = {_spelled(key): value for key, value in stated.items()}
    if isinstance(options.get("start"), str):
        options["start"] = _read_day(options["start"])
    for key in options:
        if key not in known:
            raise InputError(f"{quoted(key)} is not a known key. {_hint(key, known)}".strip())
    return options


def _read_day(text: str) -> date | str:
    """Return a date in any usual spelling. Text that is not one is left for validation to report."""
    from dateutil import parser

    orders = [False] if text[:4].isdigit() else [False, True]
    try:
        days = {parser.parse(text[:40], dayfirst=order, default=datetime.min).date() for order in orders}
    except (ValueError, OverflowError):
        return text
    if len(days) > 1:
        raise InputError(f"Is {quoted(text)} {min(days)} or {max(days)}? Write it in that way.", "start")
    day = days.pop()
    return day if day.year > datetime.min.year else text


def _hint(key: str, known: Collection[str]) -> str:
    if key[:1].isdigit():
        return "Inside braces, write a number without commas, and a list in [brackets]."
    if key in _RUN_KEYS:
        return "Put it in a stage, or under defaults."
    close = difflib.get_close_matches(key[:40], known, 1, cutoff=0.7)
    return f"Did you mean {close[0]}?" if close else ""


def _build_plan(stated: object, build: BuildRun) -> Request:
    fields = _read_keys(stated, _PLAN_KEYS)
    listed = fields.pop("stages", None)
    if not isinstance(listed, list):
        raise InputError("A plan needs a list of stages.", "stages")
    if len(listed) > MAX_STAGES:
        raise InputError(f"It has {len(listed):,} stages, and the limit is {MAX_STAGES:,}.")
    try:
        defaults = _read_keys(fields.pop("defaults", None) or {}, (*_RUN_KEYS, "parallel"))
    except InputError as error:
        raise InputError(str(error), "defaults") from None

    stages, free = [], set()
    for number, entry in enumerate(listed, start=1):
        try:
            options = _with_defaults(_read_keys(entry, (*_STAGE_KEYS, *_RUN_KEYS)), defaults)
            has_no_price = is_no_price(options.get("price", 1))
            if has_no_price:
                del options["price"]
            stages.append(_build_stage(options, build))
        except InputError as error:
            raise stage_error(number, _name_of(entry), error) from None
        if stages[-1].uses_gpus:
            free.add(has_no_price)
    if len(free) > 1:
        raise InputError("Either all of its GPUs have a price, or none. Make a plan for each kind.", "price")
    if free == {True}:
        fields["no_price"] = "on"
    return _with_limit({key: value for key, value in fields.items() if value is not None}, stages)


def _name_of(entry: object) -> object:
    items = entry.items() if isinstance(entry, dict) else ()
    return next((value for key, value in items if _spelled(key) == "name"), None)


def _with_defaults(options: Options, defaults: Options) -> Options:
    """Return a stage's options with the defaults that apply to it. An empty value clears a default."""
    stated = {key for key, value in options.items() if value is not None}
    if "sizes" in stated:
        stated.add("params")
    if "tokens_per_param" in stated:
        stated.add("tokens")
    applicable = defaults.keys() - stated - set(Scenario.rivals_of(stated))
    if "cost_usd" in stated or str(options.get("gpu")).lower() == CPU.id:
        applicable = set()
    elif stated.intersection((*DURATIONS, "config", "scenario")):
        applicable &= {*_HARDWARE_KEYS, "parallel"}
    merged = {key: defaults[key] for key in applicable} | options
    return {key: value for key, value in merged.items() if value is not None}


def _build_stage(options: Options, build: BuildRun) -> Stage:
    fields = {key: options.pop(key) for key in _STAGE_KEYS if key in options}
    if "name" in fields:
        fields["name"] = str(fields["name"])
    for key in ("axes", "per_trial"):
        counts = fields.get(key, {})
        if not isinstance(counts, dict):
            raise InputError("Write each name with its count, such as {seeds: 3}.", key)
        fields[key] = [
            {"name": str(name), "count": len(count) if isinstance(count, list) else count}
            for name, count in counts.items()
        ]
    if isinstance(options.get("params"), str) and len(split_sizes(options["params"])) > 1:
        options["params"] = split_sizes(options["params"])
    if isinstance(options.get("params"), list):
        fields["sizes"] = options.pop("params")
    if "sizes" in fields:
        if not (isinstance(fields["sizes"], list) and fields["sizes"]):
            raise InputError("Write a list, such as [100M, 300M, 1B].", "sizes")
        options["params"] = max(Scenario.read_field("params", size) or 0 for size in fields["sizes"])
    if "tokens_per_param" in fields:
        if "tokens" in options:
            raise InputError("Give tokens or tokens_per_param, not both.", "tokens_per_param")
        options["tokens"] = 1  # until the model's size is known
    if "cost_usd" in fields and options:
        raise InputError("A flat cost takes no run options. Make it a stage of its own.", next(iter(options)))
    if "cost_usd" in fields:
        return Stage.build(**fields)
    if options.keys() <= set(_HARDWARE_KEYS):
        raise InputError("Give it a run (such as params and tokens), gpu_hours or cost_usd.")
    run = build(options)
    if "tokens_per_param" in fields:
        ratio = Stage.read_field("tokens_per_param", fields["tokens_per_param"])
        run = run.edit(tokens=ratio * (run.total_params or 0))
        fields["tokens_per_param"] = ratio if "sizes" in fields else None
    return Stage.build(**fields, run=run)


def _with_limit(fields: Options, stages: list[Stage]) -> Request:
    """Return the plan. Its budget or allocation may be written in GPU-hours or node-hours, which is then its unit."""
    if "name" in fields:
        fields["name"] = str(fields["name"])
    if "unit" in fields:
        fields["unit"] = _spelled(fields["unit"]).replace("_", "-").replace("usd", "dollars")
    check_margin(fields.get("margin"))
    stated_unit = fields.get("unit")
    for key in ("budget", "allocation"):
        if hours := _HOURS.fullmatch(str(fields.get(key, ""))[:100].strip()):
            del fields[key]
            if "allocation" in fields:
                raise InputError("It has two limits in hours. Give one.", key)
            fields |= {"allocation": hours[1], "unit": f"{hours[2]}-hours"}
            break
    plan = Request.build(**{"name": "Plan", **fields}, stages=stages)
    return in_unit(plan, stated_unit) if stated_unit else plan
