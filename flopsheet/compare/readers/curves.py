"""Learning curves from a long table, a W&B chart export or a trainer_state.json."""

import re
from collections import defaultdict
from pathlib import PurePath
from typing import Any

from costcore.base.errors import InputError
from flopsheet.compare.parts import Curve
from flopsheet.compare.readers.curve_tables import EXPECTED, check_count, curves_in
from flopsheet.files.conventions import Conventions
from flopsheet.files.reading import read_table
from flopsheet.files.text import decode, read_json
from flopsheet.files.workbook import is_workbook

MAX_CURVES_BYTES = 50_000_000

# Bookkeeping, and train_loss, which is the whole run's average and no point of a curve.
_NOT_QUALITY = re.compile(
    r"step|epoch|learning_rate|grad_norm|total_flos|train_.*|.*(runtime|per_second|tokens_seen|_time)"
)


def read_curves(content: bytes | str, name: str, conventions: Conventions | None = None) -> list[Curve]:
    if isinstance(content, str) or not is_workbook(content, name):
        content = decode(content, name, MAX_CURVES_BYTES)
    if isinstance(content, str) and (content.lstrip().startswith("{") or name.lower().endswith(".json")):
        found = _from_trainer_state(read_json(content, name, MAX_CURVES_BYTES), name)
    else:
        found = curves_in(read_table(content, name, conventions, expected=EXPECTED))
    if not found:
        raise InputError(f"{name} has no points of a curve.")
    try:
        return [Curve.through(**fields) for fields in found]
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e100


def _from_trainer_state(state: Any, name: str) -> list[dict[str, Any]]:
    history = state.get("log_history") if isinstance(state, dict) else None
    if not isinstance(history, list):
        raise InputError(f"{name} is JSON, but not a trainer_state.json: it has no log_history.")
    rows = [row for row in history if isinstance(row, dict) and _is_number(row.get("step"))]
    points: dict[str, dict[float, float]] = defaultdict(dict)
    for row in rows:
        for metric, value in row.items():
            if _is_number(value) and not _NOT_QUALITY.fullmatch(metric):
                points[metric][row["step"]] = value
    check_count(len(points), name)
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
    return [
        {"points": each, "name": PurePath(name).stem or name, "metric": metric, **rates}
        for metric, each in points.items()
    ]
