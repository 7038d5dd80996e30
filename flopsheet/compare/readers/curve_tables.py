"""Reads curves from a long table (a row per point of each run) or a wide one (a column per run)."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.base.units import SECONDS_PER_HOUR, SECONDS_PER_UNIT
from flopsheet.compare.column_names import guess_meaning, is_hyperparameter, is_measurement, split_words
from flopsheet.compare.column_units import drop_float_error
from flopsheet.compare.readers.names import seed_columns
from flopsheet.files.numbers import mostly_numeric
from flopsheet.files.questions import Question
from flopsheet.files.table import Table, column_key
from flopsheet.files.totals import drop_total_rows

# The names of an x column, and the resource that each counts.
_X_COLUMNS = {
    **dict.fromkeys(
        ("step", "steps", "globalstep", "trainglobalstep", "trainerglobalstep", "iteration", "iter"), "steps"
    ),
    **dict.fromkeys(("tokens", "tokensseen"), "tokens"),
    **dict.fromkeys(
        ("hours", "wallhours", "minutes", "seconds", "runtime", "relativetimeprocess", "relativetimewall"),
        "wall_hours",
    ),
    **dict.fromkeys(("usd", "dollars", "costusd"), "usd"),
    "flops": "flops",
    "gpuhours": "gpu_hours",
}
_RUN_COLUMNS = ("method", "run", "name", "model", "run name")
_WANDB_SEPARATOR = " - "  # W&B names a column "<run> - <metric>".
EXPECTED_COLUMNS = (*_X_COLUMNS, *_RUN_COLUMNS, "value", "metric")
_REPEAT_CHOICES = {
    "seeds": "they are seeds: average them",
    "last": "the run was resumed: keep the last value",
}


def curves_in_table(table: Table, repeated_points: str | None) -> Iterator[dict[str, Any]]:
    """Yield the fields of each curve. `repeated_points` says what two values at the same x mean."""
    table = drop_total_rows(table)
    seeds = seed_columns(table)
    numeric = [
        column
        for column in table.columns
        if column not in seeds and mostly_numeric(table.frame[column].head(50_000))
    ]
    is_wandb = any(_WANDB_SEPARATOR in column for column in numeric)
    if is_wandb:
        # Include a run's column even if its cells are unreadable, so that it is reported instead of skipped.
        numeric = [column for column in table.columns if column in numeric or _WANDB_SEPARATOR in column]
    if len(numeric) < 2:
        raise InputError(f"{table.name} needs a column of steps, tokens or time, and a column with a metric.")

    # Any other x, such as epochs, is read as steps. The curve's rates are then per unit of x.
    x_column = min(numeric, key=lambda column: column_key(column) not in _X_COLUMNS)
    resource, x = _X_COLUMNS.get(column_key(x_column), "steps"), table.numbers(x_column)
    table.reject_rows(x < 0, x_column, "cannot be negative")
    if resource == "wall_hours":
        seconds = SECONDS_PER_UNIT.get(column_key(x_column).removeprefix("wall"), 1)
        x = x * float(seconds) / SECONDS_PER_HOUR

    run_column, metric_column = table.find(*_RUN_COLUMNS), table.find("metric", "key")
    if not run_column and not is_wandb:
        # A mostly empty text column holds notes, not the names of runs.
        texts = (column for column in table.columns if column not in numeric + seeds)
        run_column = next((column for column in texts if table.frame[column].ne("").mean() > 0.5), None)
    others = [
        column
        for column in table.columns
        if column not in (x_column, run_column, metric_column, *seeds)
        and column_key(column) not in _X_COLUMNS
    ]
    y_columns = [
        column
        for column in others
        if column in numeric and not re.search(r"(?i)__(MIN|MAX)$| - _step$|^(_?timestamp|run.?id)$", column)
    ]
    rows = pd.DataFrame(
        {"x": x, "seed": _describe(table, seeds), "run": "", "metric": table.text(metric_column)}
    )
    if run_column:
        rows["run"] = table.text(run_column, "unnamed")
        for column in others:
            if _separates_runs(table, rows, column, column in y_columns):
                rows["run"] += _describe(table, [column])
                y_columns = [other for other in y_columns if other != column]

    for column in y_columns:
        default_run, default_metric = ("", column) if run_column else _split_wide_heading(column, y_columns)
        points = rows.assign(y=table.numbers(column)).dropna()
        for (run, metric), curve_rows in points.groupby(["run", "metric"], sort=False):
            name = str(run or default_run)[:300]
            yield {
                "name": name,
                "metric": str(metric or default_metric)[:300],
                "resource": resource,
                **_average_seeds(table, curve_rows, name, repeated_points),
                **_wandb_spread(table, column, curve_rows),
            }


def _describe(table: Table, columns: list[str]) -> "pd.Series[str]":
    """Return text such as ", lr 0.1, seed 3" for each row."""
    text = table.text(None)
    for column in columns:
        text += f", {column} " + table.text(column, "missing").str.normalize("NFKC")
    return text


def _separates_runs(table: Table, rows: pd.DataFrame, column: str, is_numeric: bool) -> bool:
    """Return whether the column is a setting, such as a learning rate or a dataset, that splits a method's runs."""
    if is_measurement(column):
        return False
    keys = ["run", "metric"]
    split = rows.assign(run=rows["run"] + _describe(table, [column]))
    # A setting is constant along a curve, unlike a remark, a timestamp or a schedule.
    if not split.duplicated([*keys, "seed"], keep=False).all():
        return False
    # A known hyperparameter always splits runs. Another column does so only if it explains repeated points.
    if not (is_numeric and is_hyperparameter(column)):
        keys += ["seed", "x"]
    return bool(split.duplicated(keys).sum() < rows.duplicated(keys).sum())


def _split_wide_heading(column: str, columns: list[str]) -> tuple[str, str]:
    """Return the run and the metric. `A_loss` and `B_loss` are two runs, and `loss` and `accuracy` two metrics."""
    run, _, metric = column.rpartition(_WANDB_SEPARATOR)
    if run:
        return run, metric
    shared = " ".join(
        word for word in split_words(column) if all(word in split_words(other) for other in columns)
    )
    if is_measurement(shared):
        return column, shared
    if all(guess_meaning(other).role != "unknown" for other in columns):
        return column, column
    return column, "quality"


def _average_seeds(
    table: Table, rows: pd.DataFrame, name: str, repeated_points: str | None
) -> dict[str, Any]:
    """Return a curve's x and y, and its spread if it has several seeds."""
    is_repeated = rows.drop_duplicates().duplicated(["seed", "x"])
    if is_repeated.any() and repeated_points is None:
        place = table.location(int(is_repeated.index[is_repeated][0]))
        message = f"{table.name}, {place}: {quoted(name)} has a second value at the same point."
        raise Question(message, "repeated_points", _REPEAT_CHOICES)
    repeat = rows.groupby(["seed", "x"]).cumcount() if repeated_points == "seeds" else 0
    by_seed = rows.assign(repeat=repeat).pivot_table("y", "x", ["seed", "repeat"], aggfunc="last")
    if len(by_seed.columns) == 1:
        return {"x": by_seed.index.tolist(), "y": by_seed.iloc[:, 0].tolist()}

    # Keep only the range that all seeds cover. Otherwise the mean would jump where a seed ends.
    shared = by_seed.interpolate("index", limit_area="inside").dropna()
    if shared.empty:
        ranges = rows.groupby("seed")["x"].agg(["min", "max"]).itertuples()
        details = [f"{str(seed).lstrip(', ')} has {low:g} to {high:g}" for seed, low, high in ranges]
        raise InputError(
            f"{table.name}: the seeds of {quoted(name)} cannot be averaged, because their steps do not overlap: "
            f"{display.listing(details, 6)}."
        )
    spread = {
        "low": shared.min(axis=1).tolist(),
        "high": shared.max(axis=1).tolist(),
        "seeds": len(shared.columns),
        "is_cut": len(shared) < len(by_seed),
    }
    return {
        "x": shared.index.tolist(),
        "y": shared.mean(axis=1).map(drop_float_error).tolist(),
        "spread": spread,
    }


def _wandb_spread(table: Table, column: str, rows: pd.DataFrame) -> dict[str, Any]:
    """Return the spread that a W&B chart of grouped runs stores next to their mean, if there is one."""
    bounds = [f"{column}__MIN", f"{column}__MAX"]
    if not set(bounds) <= set(table.columns):
        return {}
    low, high = (table.numbers(bound).fillna(rows["y"]).groupby(rows["x"]).last() for bound in bounds)
    return {"spread": {"low": low.tolist(), "high": high.tolist()}} if (low < high).any() else {}
