"""The curves in a table: a row for each point of each run, or a column for each run."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.compare.column_names import is_chosen, is_measured, meaning_of, words_in
from flopsheet.compare.parts import Spread
from flopsheet.compare.readers.seeds import Points, averaged, seed_columns
from flopsheet.compare.study import MAX_CURVES
from flopsheet.files.conventions import ResultConventions
from flopsheet.files.numbers import mostly_numeric
from flopsheet.files.questions import Question
from flopsheet.files.table import Table, column_key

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
EXPECTED = (*_X_COLUMNS, *_NAMES, "value", "metric")
_REPEATS = {
    "seeds": "they are seeds: take their mean and spread",
    "last": "the run was resumed: keep the last",
}


def check_count(curves: int, name: str) -> None:
    if curves > MAX_CURVES:
        raise InputError(f"{name} holds {curves:,} curves, and the limit is {MAX_CURVES}.")


def _run_column(table: Table, numeric: list[str], seeds: list[str]) -> str | None:
    """The column of names that makes a table long. A wide table may have a column of notes instead."""
    if named := table.find(*_NAMES):
        return named
    if any(_WANDB_SEPARATOR in column for column in numeric):
        return None
    texts = (column for column in table.columns if column not in (*numeric, *seeds))
    return next((column for column in texts if table.frame[column].ne("").mean() > 0.5), None)


def curves_in(table: Table) -> list[dict[str, Any]]:
    """Each curve's points, and its other fields."""
    table = table.without_totals()
    seeds = seed_columns(table)
    numeric = [
        each for each in table.columns if each not in seeds and mostly_numeric(table.frame[each].head(50_000))
    ]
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
    run_column = _run_column(table, numeric, seeds)
    others = [
        column
        for column in numeric
        if column not in (x_column, run_column)
        and column_key(column) not in (*_X_COLUMNS, "timestamp", "runid")
        and not re.search(r"(?i)__(MIN|MAX)$| - _step$", column)
    ]
    rows = pd.DataFrame({"x": x, "seed": _joined(table, seeds)})
    found = _long(table, rows, run_column, others, seeds) if run_column else _wide(table, rows, others)
    curves = []
    for run, metric, column, own_rows in found:
        points, spread = _curve(table, own_rows.assign(y=table.numbers(column)).dropna(), run)
        if points:
            spread = spread or _wandb_spread(table, column, x, points)
            names = {"name": run[:300], "metric": metric[:300]}
            curves.append({"points": points, "spread": spread, "resource": resource, **names})
    return curves


# A curve's name, its metric, the column of its values, and the x and seed of its rows.
_Series = tuple[str, str, str, pd.DataFrame]


def _joined(table: Table, columns: list[str]) -> "pd.Series[str]":
    joined = table.text(None)
    for column in columns:
        joined = joined + ", " + column + " " + table.text(column, "missing").str.normalize("NFKC")
    return joined


def _wide(table: Table, rows: pd.DataFrame, columns: list[str]) -> Iterator[_Series]:
    """`A_loss` and `B_loss` are two runs' loss, and `loss` and `accuracy` one run's two metrics."""
    check_count(len(columns), table.name)
    words = [words_in(column).split() for column in columns]
    shared = " ".join(word for word in words[0] if all(word in each for each in words)) if words else ""
    for column in columns:
        run, _, metric = column.rpartition(_WANDB_SEPARATOR)
        if not run:
            metric = shared if is_measured(shared) else column if all(map(meaning_of, columns)) else "quality"
        yield run or column, metric, column, rows


def _long(
    table: Table, rows: pd.DataFrame, run_column: str, columns: list[str], seeds: list[str]
) -> Iterator[_Series]:
    metric_column = table.find("metric", "key")
    rows = rows.assign(run=table.text(run_column, "unnamed"), metric=table.text(metric_column))
    settings = _settings(table, rows, [run_column, metric_column, *seeds], columns)
    groups = rows.assign(run=rows["run"] + _joined(table, settings)).groupby(["run", "metric"], sort=False)
    columns = [column for column in columns if column not in settings]
    check_count(groups.ngroups * len(columns), table.name)
    for column in columns:
        for (run, metric), own_rows in groups:
            yield str(run), str(metric) or column, column, own_rows


def _settings(table: Table, rows: pd.DataFrame, used: list[str | None], figures: list[str]) -> list[str]:
    """The columns, such as a learning rate or a dataset, that tell a method's runs apart."""
    found: list[str] = []
    for column in table.columns:
        if column in used or is_measured(column) or column_key(column) in _X_COLUMNS:
            continue
        apart = rows.assign(**{f"setting {len(found)}": table.text(column)})
        # A setting holds along a curve, as a remark, a timestamp or a schedule does not.
        if not apart.drop(columns="x").duplicated(keep=False).all():
            continue
        parts_repeats = apart.duplicated().sum() < rows.duplicated().sum()
        runs, runs_apart = (len(each.drop(columns=["x", "seed"]).drop_duplicates()) for each in (rows, apart))
        if parts_repeats or (column in figures and is_chosen(column) and runs_apart > runs):
            rows, found = apart, [*found, column]
    return found


def _curve(table: Table, rows: pd.DataFrame, run: str) -> tuple[Points, Spread | None]:
    repeated = rows.drop_duplicates().duplicated(["seed", "x"])
    # A program written against a release cannot answer, and gets the last, as it did.
    told = table.conventions.repeated_points if isinstance(table.conventions, ResultConventions) else "last"
    if repeated.any() and told is None:
        place = table.place(int(repeated.index[repeated][0]))
        message = f"{table.name}, {place}: {quoted(run)} has a second value at the same point."
        raise Question(message, "repeated_points", _REPEATS)
    turn = rows.groupby(["seed", "x"]).cumcount() if told == "seeds" else 0
    seeds = [
        dict(zip(each["x"].tolist(), each["y"].tolist(), strict=True))
        for _, each in rows.assign(turn=turn).groupby(["seed", "turn"])
    ]
    points, spread = averaged(seeds) if seeds else ({}, None)
    if seeds and not points:
        spans = rows.groupby("seed")["x"].agg(["min", "max"])
        each = [f"{str(seed).lstrip(', ')} has {low:g} to {high:g}" for seed, low, high in spans.itertuples()]
        raise InputError(
            f"{table.name}: the seeds of {quoted(run)} share no stretch of steps, so they have no mean: "
            f"{display.listing(each, 6)}."
        )
    return points, spread


def _wandb_spread(table: Table, column: str, x: "pd.Series[float]", points: Points) -> Spread | None:
    """A chart of grouped runs has their mean, and their extremes beside it."""
    if not {f"{column}__MIN", f"{column}__MAX"} <= set(table.columns):
        return None
    mean = pd.Series(points).sort_index()
    low, high = (
        table.numbers(f"{column}__{end}").groupby(x).last().reindex(mean.index).fillna(mean)
        for end in ("MIN", "MAX")
    )
    return Spread.build(low=low.tolist(), high=high.tolist()) if (low < high).any() else None
