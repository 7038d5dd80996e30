"""Reads learning curves from a table, a W&B chart export or a trainer_state.json."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePath
from typing import Any

from costcore.base.errors import InputError
from flopsheet.compare.parts import Curve, sorted_points
from flopsheet.compare.readers.curve_tables import EXPECTED_COLUMNS, curves_in_table
from flopsheet.compare.study import MAX_CURVES
from flopsheet.files.conventions import ResultConventions
from flopsheet.files.reading import read_table
from flopsheet.files.text import decode, is_parquet, read_json
from flopsheet.files.workbook import is_workbook

MAX_CURVES_BYTES = 50_000_000

# The trainer's bookkeeping, and train_loss, which is the average over the whole run.
_NOT_A_METRIC = (
    r"step|epoch|learning_rate|grad_norm|total_flos|train_.*|.*(runtime|per_second|tokens_seen|_time)"
)


def read_curves(content: bytes | str, name: str, conventions: ResultConventions | None = None) -> list[Curve]:
    """Return the curves in a file: one for each metric of each run, with seeds averaged."""
    conventions = conventions or ResultConventions()
    if isinstance(content, str) or not (is_workbook(content, name) or is_parquet(content)):
        content = decode(content, name, MAX_CURVES_BYTES)
    if isinstance(content, str) and (content.lstrip().startswith("{") or name.lower().endswith(".json")):
        all_curves = _curves_in_trainer_state(read_json(content, name, MAX_CURVES_BYTES), name)
    else:
        table = read_table(content, name, conventions, expected=EXPECTED_COLUMNS)
        all_curves = curves_in_table(table, conventions.repeated_points)
    curves = list(islice(all_curves, MAX_CURVES + 1))
    if not curves:
        raise InputError(f"{name} has no points of a curve.")
    if len(curves) > MAX_CURVES:
        raise InputError(f"{name} has more than {MAX_CURVES} curves, which is the limit.")
    try:
        return [Curve.build(**fields) for fields in curves]
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e100


def _curves_in_trainer_state(state: Any, name: str) -> Iterator[dict[str, Any]]:
    if not isinstance(state, dict) or not isinstance(state.get("log_history"), list):
        raise InputError(f"{name} is JSON, but not a trainer_state.json: it has no log_history.")
    rows = [row for row in state["log_history"] if isinstance(row, dict) and _is_number(row.get("step"))]
    points: dict[str, dict[float, float]] = defaultdict(dict)
    for row in rows:
        for metric, value in row.items():
            if _is_number(value) and not re.fullmatch(_NOT_A_METRIC, metric):
                points[metric][row["step"]] = value
    steps = state.get("global_step")
    totals = {
        "flops_per_step": state.get("total_flos"),
        "tokens_per_step": state.get("num_input_tokens_seen"),
        "seconds_per_step": next((row["train_runtime"] for row in rows if "train_runtime" in row), None),
    }
    rates = {
        field: total / steps
        for field, total in totals.items()
        if _is_number(total) and _is_number(steps) and total and steps
    }
    for metric, y_by_step in points.items():
        yield {"name": PurePath(name).stem or name, "metric": metric, **sorted_points(y_by_step), **rates}
