"""W&B sweep configs, counted as the wandb/sweeps library expands them."""

import math
import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

from costcore.base.errors import InputError, quoted
from flopsheet.advice.cuts import Halving
from flopsheet.sweeps.found import FoundSweep, ask_runs, first_text, whole_number
from flopsheet.sweeps.launches import command_of

_METHODS = ("grid", "random", "bayes", "custom")
_MACROS = {"${env}": "env", "${interpreter}": "python", "${program}": "program.py"}
_LIKE_A_CAP = re.compile(r"(?i)(?!run_cap$)(\w*[-_ ])?(count|(run)?cap|runs|trials)")


def read(config: dict[str, Any]) -> FoundSweep:
    method = str(config.get("method") or "").strip().lower()
    if method not in _METHODS:
        found = f"not {quoted(method)}" if method else "and this file has none"
        raise InputError(f"A W&B sweep's method must be one of {', '.join(_METHODS)}, {found}.")
    name = first_text((config.get("name"), config.get("project")), "W&B sweep")
    space = FoundSweep(name, dict(_axes(config.get("parameters"), "", method == "grid")))
    _check_for_strays(config)
    if _starts_a_multirun(config.get("command")):
        raise ask_runs("Its command makes each of its runs a Hydra multirun.")
    cap = None if config.get("run_cap") is None else whole_number(config["run_cap"], "run_cap")
    notes = []
    if method == "grid" and cap and cap >= (space.grid_size or 0):
        cap = None
    if cap:
        notes.append(f"run_cap stops it at {cap:,} runs.")
    if "early_terminate" in config:
        notes.append(
            "Early termination shortens runs and removes none, so the full runs are priced as a ceiling."
        )
    if isinstance(config.get("metric"), dict) and "target" in config["metric"]:
        notes.append("Reaching the metric's target would end it early.")
    endless = f"A {method} search with no run_cap is unbounded: it repeats points until it is stopped."
    return replace(
        space,
        runs=cap,
        is_capped_grid=method == "grid" and cap is not None,
        unbounded="" if method == "grid" else endless,
        halving=_halving(config.get("early_terminate")),
        notes=notes,
    )


def _check_for_strays(settings: dict[Any, Any]) -> None:
    """W&B ignores what it does not know, and then runs a count that its author did not mean."""
    for key, value in settings.items():
        if _LIKE_A_CAP.fullmatch(str(key)):
            raise ask_runs(f"W&B ignores {quoted(key)}: only run_cap, at the top level, limits a sweep.")
        if isinstance(value, dict) and "values" in value and key not in ("parameters", "value"):
            raise ask_runs(f"W&B ignores {quoted(key)}, which is not directly under parameters.")


def _starts_a_multirun(command: Any) -> bool:
    if not isinstance(command, list) or not command:
        return False
    words = [_MACROS.get(word, word.replace("${args", "--args")) for word in map(str, command[:100])]
    launch = command_of([word[:200] for word in words], line=0, doubt="")
    return bool(launch and launch.multirun)


def _axes(parameters: Any, prefix: str, grid: bool) -> Iterator[tuple[str, int | None]]:
    if not isinstance(parameters, dict) or not parameters:
        raise InputError(f"{prefix}parameters must map names to their values.")
    for key, spec in parameters.items():
        name = f"{prefix}{key}"
        if isinstance(spec, dict) and "parameters" in spec:
            yield from _axes(spec["parameters"], f"{name}.", grid)
            continue
        try:
            count = _points(spec)
        except InputError as error:
            raise InputError(f"Parameter {quoted(name)} {error}") from None
        _check_for_strays(spec)
        if grid and count is None:
            raise InputError(
                f"Parameter {quoted(name)} is continuous or weighted, which a grid cannot list. Give it values."
            )
        yield name, count


def _points(spec: Any) -> int | None:
    """None for a distribution that has no list of points."""
    if not isinstance(spec, dict) or not spec.keys() & {"value", "values", "min", "max", "distribution"}:
        raise InputError("needs value, values, or min and max.")
    if "value" in spec:
        if "values" in spec:
            raise InputError("has both value and values.")
        return 1
    if "values" in spec:
        if not isinstance(spec["values"], list) or not spec["values"]:
            raise InputError("needs a list of at least one value.")
        # Whole floats equal their integers only at the top level, as in the library.
        entries = (
            int(each) if isinstance(each, float) and each.is_integer() else each for each in spec["values"]
        )
        return None if "probabilities" in spec else len({_identity(each) for each in entries})
    return _points_in_range(spec.get("distribution"), spec.get("min"), spec.get("max"), spec.get("q", 1))


def _points_in_range(distribution: Any, low: Any, high: Any, step: Any) -> int | None:
    if distribution not in (None, "int_uniform", "q_uniform") and low is None and high is None:
        return None
    if (
        not all(type(each) in (int, float) and abs(each) < 1e100 for each in (low, high, step))
        or step < 1e-100
    ):
        raise InputError("needs numbers for min and max, and a q above 0.")
    if low >= high:
        raise InputError("needs a min below its max.")
    if distribution == "q_uniform":
        # In floats, as numpy.arange does: 0.1 to 0.4 by 0.1 has four points.
        return math.ceil(float((high - low) / step))
    whole = type(low) is type(high) is int or (distribution == "int_uniform" and low % 1 == high % 1 == 0)
    return int(high - low + 1) if whole and distribution in (None, "int_uniform") else None


def _identity(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((_identity(key), _identity(each)) for key, each in value.items())
    return tuple(map(_identity, value)) if isinstance(value, list) else repr(value)


def _halving(early: Any) -> Halving | None:
    """Only `max_iter` with `s` says how far along a run its bands lie."""
    if not isinstance(early, dict) or "max_iter" not in early:
        return None
    try:
        return Halving.build(eta=early.get("eta", 3), cuts=early.get("s"))
    except InputError:
        return None
