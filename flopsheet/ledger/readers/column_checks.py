"""Questions about what a mapped column means, where a wrong guess would change the total."""

from collections.abc import Collection, Iterator
from itertools import chain

import numpy as np
import pandas as pd

from costcore.base.errors import quoted
from flopsheet.files.headings import heading
from flopsheet.files.numbers import rough_values
from flopsheet.files.questions import Question
from flopsheet.files.table import Table
from flopsheet.ledger.readers.roles import DEDUCTIONS, NONE, UNDERSTOOD, Columns, is_understood, nodes_column

Doubt = tuple[str, str, dict[str, str]]  # a role, the question, and its choices

_MEANINGS = {
    "cost": "what each row cost",
    "price": "the price of one GPU for an hour",
    "gpu_hours": "the GPU-hours that each row used",
    "gpus": "all the GPUs that each row used",
    "duration": "how long each row ran",
}
_GPUS_IN_A_NODE = 8
_CHEAPEST = 0.1  # dollars for a GPU-hour
_DEAREST_GPU_HOUR = 10  # in dollars. A higher rate may be a whole machine's.


def ask_about(table: Table, columns: Columns, settled: Collection[str]) -> None:
    """The first doubt about a role that is not `settled`."""
    for role, question, choices in chain(_in_headings(columns), _in_figures(table, columns)):
        if role not in settled:
            message = f"{table.name}, column {quoted(columns[role] or '')}: {question}"
            raise Question(message, "columns", choices, about=role)


def _in_headings(columns: Columns) -> Iterator[Doubt]:
    for role, meaning in _MEANINGS.items():
        if (column := columns[role]) and not is_understood(column, role):
            unknown = " ".join(sorted(heading(column).words - UNDERSTOOD[role], key=column.lower().find))
            choices = {column: "yes, count it as it stands", NONE: "no, leave it out"}
            yield role, f"{quoted(unknown or column)} may change its meaning. Is it {meaning}?", choices


def _reads_like_a_bank_statement(table: Table, amounts: "pd.Series[float]") -> bool:
    if amounts.sum() >= 0:
        return False
    explained = table.labelled(rf"(?i).*\b({'|'.join(DEDUCTIONS)})\b.*")[amounts.index]
    return bool(((amounts < 0) & ~explained).sum() > max(1, (amounts > 0).sum()))


def _in_figures(table: Table, columns: Columns) -> Iterator[Doubt]:
    """A plain heading, which the other columns put in doubt."""

    def values(column: str | None) -> "pd.Series[float]":
        return rough_values(table.text(column if column in table.columns else None).head(2000))

    cost, gpus, price = columns["cost"], columns["gpus"], columns["price"]
    hours = values(columns["duration"]) * values(gpus)
    if cost and heading(cost) == heading("Total") and not price and np.allclose(values(cost), hours):
        yield "cost", "it equals GPUs × hours. Is it money?", {cost: "yes", NONE: "no, it is GPU-hours"}
    if cost and _reads_like_a_bank_statement(table, values(cost)):
        choices = {f"-{cost}": "charges, as a bank writes them", cost: "credits"}
        yield "cost", "most amounts are negative. Are they charges or credits?", choices
    # A tracker's runtime is in seconds, and what a run logs as its cost may be its loss.
    if (
        cost == "cost"
        and columns["duration"] == "Runtime"
        and values(cost).sum() < hours.sum() / 3600 * _CHEAPEST
    ):
        yield (
            "cost",
            "it is very little for the GPU-hours. Is it dollars?",
            {cost: "yes", NONE: "no, it is a metric"},
        )
    if gpus:
        words, nodes = heading(gpus).words, nodes_column(table)
        if "node" in words and not nodes:
            choices = {gpus: "yes", NONE: "no, leave it out"}
            yield "gpus", "there is no count of nodes. Did each row use one node?", choices
        elif (
            not words & {"node", "total"}
            and values(nodes).max() > 1
            and values(gpus).max() <= _GPUS_IN_A_NODE
        ):
            choices = {gpus: "in all", f"{gpus} * {nodes}": "on each node"}
            yield "gpus", "is it a row's GPUs in all, or on each of its nodes?", choices
    like_a_machine = values(price).max() > _DEAREST_GPU_HOUR or table.find("instance", "instance type")
    if price and not cost and like_a_machine and "gpu" not in heading(price).words and values(gpus).max() > 1:
        choices = {price: "one GPU", f"{price} / {gpus}": "all of a row's GPUs"}
        yield "price", "is it for one GPU, or for the whole machine?", choices
