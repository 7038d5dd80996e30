"""W&B sweep configs, counted as the wandb/sweeps library expands them."""

import math
import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

from costcore.base.errors import InputError, quoted
from costcore.planning.cuts import Halving
from flopsheet.sweeps.launches import parse_launch
from flopsheet.sweeps.parsed_sweep import ParsedSweep, ask_runs, first_text, read_count

_METHODS = ("grid", "random", "bayes", "custom")
_MACROS = {"${env}": "env", "${interpreter}": "python", "${program}": "program.py"}
_MISSPELLED_RUN_CAP = re.compile(r"(?i)(?!run_cap$)(\w*[-_ ])?(count|(run)?cap|runs|trials)")


def read_config(config: dict[str, Any]) -> ParsedSweep:
    """Return the sweep that a W&B config describes."""
    method = first_text(config.get("method"), "missing").lower()
    if method not in _METHODS:
        raise InputError(
            f"A W&B sweep's method must be grid, random, bayes or custom. Here it is {quoted(method)}."
        )
    is_grid = method == "grid"
    name = first_text(config.get("name"), config.get("project"), "W&B sweep")
    sweep = ParsedSweep(name, dict(_count_axes(config.get("parameters"), "", is_grid)))
    _check_ignored_keys(config)
    if _starts_multirun(config.get("command")):
        raise ask_runs("Its command makes each run a Hydra multirun.")
    notes = []
    if config.get("run_cap") is not None:
        cap = read_count(config["run_cap"], "run_cap")
        if not is_grid or cap < (sweep.grid_size or 0):
            sweep = replace(sweep, runs=cap, is_capped_grid=is_grid)
            notes.append(f"run_cap stops it at {cap:,} runs.")
    elif not is_grid:
        question = ask_runs(f"A {method} search with no run_cap is unbounded: it runs until it is stopped.")
        sweep = replace(sweep, runs_question=question)
    if "early_terminate" in config:
        notes.append(
            "Early termination shortens runs but removes none, so this cost of full runs is a ceiling."
        )
    if isinstance(config.get("metric"), dict) and "target" in config["metric"]:
        notes.append("The sweep ends early if it reaches the metric's target.")
    return replace(sweep, halving=_read_halving(config.get("early_terminate")), notes=notes)


def _check_ignored_keys(settings: dict[Any, Any]) -> None:
    """Raise a Question about a key that W&B would silently ignore, running a count that the author did not mean."""
    for key, value in settings.items():
        if _MISSPELLED_RUN_CAP.fullmatch(str(key)):
            raise ask_runs(f"W&B ignores {quoted(key)}: only run_cap, at the top level, limits a sweep.")
        if isinstance(value, dict) and "values" in value and key not in ("parameters", "value"):
            raise ask_runs(f"W&B ignores {quoted(key)}, which is not directly under parameters.")


def _starts_multirun(command: Any) -> bool:
    if not isinstance(command, list) or not command:
        return False
    words = [_MACROS.get(word, word.replace("${args", "--args"))[:200] for word in map(str, command[:100])]
    launch = parse_launch(words, line=0, uncertainty="")
    return bool(launch and launch.is_multirun)


def _count_axes(parameters: Any, prefix: str, is_grid: bool) -> Iterator[tuple[str, int | None]]:
    """Yield each parameter's dotted name and its number of values."""
    if not isinstance(parameters, dict) or not parameters:
        raise InputError(f"{prefix}parameters must map names to their values.")
    for key, spec in parameters.items():
        name = prefix + str(key)
        if isinstance(spec, dict) and "parameters" in spec:
            yield from _count_axes(spec["parameters"], name + ".", is_grid)
            continue
        try:
            count = _count_points(spec)
        except InputError as error:
            raise InputError(f"Parameter {quoted(name)} {error}") from None
        _check_ignored_keys(spec)
        if is_grid and count is None:
            raise InputError(
                f"Parameter {quoted(name)} is continuous or weighted, which a grid cannot list. Give it values."
            )
        yield name, count


def _count_points(spec: Any) -> int | None:
    """Return a parameter's number of distinct values, or None if it is continuous or weighted."""
    match spec:
        case {"value": _, "values": _}:
            raise InputError("has both value and values.")
        case {"value": _}:
            return 1
        case {"values": [_, *_], "probabilities": _}:
            return None
        case {"values": [_, *_] as values}:
            return len(set(map(_top_level_key, values)))
        case {"values": _}:
            raise InputError("needs a list of at least one value.")
        case {"min": _} | {"max": _} | {"distribution": _}:
            return _count_range(spec.get("distribution"), spec.get("min"), spec.get("max"), spec.get("q", 1))
    raise InputError("needs value, values, or min and max.")


def _count_range(distribution: Any, low: Any, high: Any, step: Any) -> int | None:
    if distribution not in (None, "int_uniform", "q_uniform") and low is None and high is None:
        return None
    are_numbers = all(type(number) in (int, float) and abs(number) < 1e100 for number in (low, high, step))
    if not are_numbers or step < 1e-100:
        raise InputError("needs numbers for min and max, and a q above 0.")
    if low >= high:
        raise InputError("needs a min below its max.")
    if distribution == "q_uniform":
        # In floats, as numpy.arange does: 0.1 to 0.4 by 0.1 has four points.
        return math.ceil(float((high - low) / step))
    if distribution is None and type(low) is type(high) is int:
        distribution = "int_uniform"
    if distribution == "int_uniform" and low % 1 == high % 1 == 0:
        return int(high - low + 1)
    return None


def _top_level_key(value: Any) -> Hashable:
    """Return a key that is equal for duplicate values. W&B treats 1.0 as 1, except inside a list or mapping."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return _nested_key(value)


def _nested_key(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset(map(_nested_key, value.items()))
    if isinstance(value, (list, tuple)):
        return tuple(map(_nested_key, value))
    return repr(value)


def _read_halving(settings: Any) -> Halving | None:
    """Return Hyperband's schedule. Only `max_iter` with `s` says how far into a run its cuts are."""
    if not isinstance(settings, dict) or "max_iter" not in settings:
        return None
    try:
        return Halving.build(eta=settings.get("eta", 3), cuts=settings.get("s"))
    except InputError:
        return None
