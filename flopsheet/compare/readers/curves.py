"""Learning curves from a long table, a W&B chart export or a trainer_state.json."""

import math
import re
from collections import defaultdict
from pathlib import PurePath
from typing import Any

import pandas as pd

from costcore.base.errors import InputError
from flopsheet.compare.study import MAX_CURVES, Curve
from flopsheet.tables.conventions import Conventions
from flopsheet.tables.numbers import mostly_numeric
from flopsheet.tables.reading import read_table
from flopsheet.tables.table import Table, column_key
from flopsheet.tables.text import decode, read_json
from flopsheet.tables.workbook import is_workbook

MAX_CURVES_BYTES = 50_000_000

# Names of an x column, the resource that it counts, and what turns it into that.
_X_COLUMNS = {
    **dict.fromkeys(
        ("step", "steps", "globalstep", "trainglobalstep", "trainerglobalstep", "iteration", "iter"),
        ("steps", 1.0),
    ),
    **dict.fromkeys(("tokens", "tokensseen"), ("tokens", 1.0)),
    "flops": ("flops", 1.0),
    "gpuhours": ("gpu_hours", 1.0),
    **dict.fromkeys(("hours", "wallhours"), ("wall_hours", 1.0)),
    "minutes": ("wall_hours", 1 / 60),
    **dict.fromkeys(
        ("seconds", "runtime", "relativetimeprocess", "relativetimewall"), ("wall_hours", 1 / 3600)
    ),
    **dict.fromkeys(("usd", "dollars", "costusd"), ("usd", 1.0)),
}
_NAMES = ("method", "run", "name", "model", "run name")
_WANDB_SEPARATOR = " - "  # W&B names a column "<run> - <metric>".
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
        found = _from_table(
            read_table(content, name, conventions, expected=(*_X_COLUMNS, *_NAMES, "value", "metric"))
        )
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
    _check_count(len(points), name)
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


def _check_count(curves: int, name: str) -> None:
    if curves > MAX_CURVES:
        raise InputError(f"{name} holds {curves:,} curves, and the limit is {MAX_CURVES}.")


def _run_column(table: Table, numeric: list[str]) -> str | None:
    """The column of names that makes a table long. A wide table may have a column of notes instead."""
    if named := table.find(*_NAMES):
        return named
    if any(_WANDB_SEPARATOR in column for column in numeric):
        return None
    texts = (column for column in table.columns if column not in numeric)
    return next((column for column in texts if table.frame[column].ne("").mean() > 0.5), None)


def _from_table(table: Table) -> list[dict[str, Any]]:
    table = table.without_totals()
    numeric = [column for column in table.columns if mostly_numeric(table.frame[column].head(50_000))]
    if any(_WANDB_SEPARATOR in column for column in numeric):
        # A run's column with unreadable cells is refused below, not passed over.
        numeric = [column for column in table.columns if column in numeric or _WANDB_SEPARATOR in column]
    x_column = next(
        (column for column in numeric if column_key(column) in _X_COLUMNS), next(iter(numeric), None)
    )
    if x_column is None or len(numeric) < 2:
        raise InputError(f"{table.name} needs a column of steps, tokens or time, and a column of quality.")
    # Any other x, such as epochs, is read as steps: its rates are then per unit of x.
    resource, factor = _X_COLUMNS.get(column_key(x_column), ("steps", 1.0))
    x = table.numbers(x_column) * factor
    table.refuse(x < 0, x_column, "cannot be negative")
    others = [
        column
        for column in numeric
        if column != x_column
        and column_key(column) not in (*_X_COLUMNS, "timestamp", "runid")
        and not re.search(r"(?i)__(MIN|MAX)$| - _step$", column)
    ]
    run_column = _run_column(table, numeric)
    series: list[tuple[str, str, pd.Series[float]]] = []
    if run_column is None:
        # Wide: a column for each run.
        for column in others:
            run, _, metric = column.rpartition(_WANDB_SEPARATOR)
            series.append((run or column, metric if run else "quality", table.numbers(column)))
    else:
        metric_column = table.find("metric", "key")
        groups = (
            table.text(run_column, "unnamed")
            .to_frame("run")
            .assign(metric=table.text(metric_column))
            .groupby(["run", "metric"], sort=False)
        )
        others = [column for column in others if column != run_column]
        _check_count(groups.ngroups * len(others), table.name)
        for column in others:
            values = table.numbers(column)
            series += [
                (str(run), str(metric) or column, values[rows.index]) for (run, metric), rows in groups
            ]
    _check_count(len(series), table.name)
    curves = []
    for run, metric, values in series:
        points = {
            at: value
            for at, value in zip(x[values.index].tolist(), values.tolist(), strict=True)
            if not math.isnan(at + value)
        }
        if points:
            curves.append({"points": points, "name": run[:300], "metric": metric[:300], "resource": resource})
    return curves
