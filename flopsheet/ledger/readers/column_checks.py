"""Asks about a guessed column wherever a wrong guess would change the total."""

import numpy as np
import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.files.headings import parse_heading
from flopsheet.files.numbers import to_numbers_or_nan
from flopsheet.files.questions import Question
from flopsheet.files.table import Table
from flopsheet.ledger.readers import roles
from flopsheet.ledger.readers.roles import NONE

_MEANINGS = {
    "cost": "the cost of each row",
    "price": "the price per GPU-hour",
    "gpu_hours": "the GPU-hours of each row",
    "gpus": "the total GPU count of each row",
    "duration": "the duration of each row",
}
_MAX_CHOICES = 12
_GPUS_PER_NODE = 8
_MIN_USD_PER_GPU_HOUR = 0.1
_MAX_USD_PER_GPU_HOUR = 10  # a higher rate may be for a whole machine


def check(table: Table, guess: roles.Guess, chosen: roles.Columns) -> None:
    """Raise a `Question` about the first ambiguous column. Those that the user chose are trusted."""
    columns, first_rows = guess.columns, table.frame.head(roles.SAMPLE_ROWS)
    if len(guess.cost_candidates) > 1:
        raise _which_is_the_cost(table, guess.cost_candidates)

    def ask(role: str, question: str, choices: dict[str, str]) -> None:
        """Raise the question, unless the role's column is certain."""
        is_certain = role in chosen or (role == "cost" and not guess.cost_candidates)
        if not is_certain:
            message = f"{table.name}, column {quoted(columns[role])}: {question}"
            raise Question(message, "columns", choices, about=role)

    def sample(column: str | None) -> "pd.Series[float]":
        """Return a column's first values. They are all missing for an expression or for no column."""
        if column in first_rows:
            return to_numbers_or_nan(first_rows[column])
        return pd.Series(np.nan, first_rows.index)

    for role, meaning in _MEANINGS.items():
        column = columns[role]
        if column and not roles.is_understood(column, role):
            ask(role, f"is it {meaning}?", {column: "yes, count it as written", NONE: "no, leave it out"})

    cost, gpus, price = columns["cost"], columns["gpus"], columns["price"]
    costs, gpu_counts = sample(cost), sample(gpus)
    gpu_time = sample(columns["duration"]) * gpu_counts
    if cost:
        if parse_heading(cost) == parse_heading("Total") and not price and np.allclose(costs, gpu_time):
            ask("cost", "it equals GPUs × hours. Is it money?", {cost: "yes", NONE: "no, it is GPU-hours"})
        if _is_like_a_bank_statement(table, costs):
            choices = {f"-{cost}": "charges, as on a bank statement", cost: "credits"}
            ask("cost", "most amounts are negative. Are they charges or credits?", choices)
        # A tracker's runtime is in seconds, and what a run logs as `cost` may be its loss.
        is_tracker = cost == "cost" and columns["duration"] == "Runtime"
        if is_tracker and costs.sum() < gpu_time.sum() / 3600 * _MIN_USD_PER_GPU_HOUR:
            choices = {cost: "yes", NONE: "no, it is a metric"}
            ask("cost", "it is very low for these GPU-hours. Is it in dollars?", choices)
    if gpus:
        words, nodes = parse_heading(gpus).words, roles.nodes_column(table)
        if "node" in words and not nodes:
            choices = {gpus: "yes", NONE: "no, leave it out"}
            ask("gpus", "the file has no node count. Did each row use one node?", choices)
        if not words & {"node", "total"} and sample(nodes).max() > 1 and gpu_counts.max() <= _GPUS_PER_NODE:
            choices = {gpus: "the total", f"{gpus} * {nodes}": "per node"}
            ask("gpus", "is it each row's total GPU count, or the count per node?", choices)
    if price and not cost and gpu_counts.max() > 1:
        may_be_per_machine = sample(price).max() > _MAX_USD_PER_GPU_HOUR or table.find(
            "instance", "instance type"
        )
        if may_be_per_machine and "gpu" not in parse_heading(price).words:
            choices = {price: "one GPU", f"{price} / {gpus}": "all of a row's GPUs"}
            ask("price", "is it for one GPU, or for the whole machine?", choices)


def _which_is_the_cost(table: Table, candidates: list[str]) -> Question:
    choices = {column: column for column in candidates[:_MAX_CHOICES]}
    has_total = any("+" in column or "total" in parse_heading(column).words for column in candidates)
    if len(candidates) <= _MAX_CHOICES and not has_total:
        choices[" + ".join(candidates)] = "their sum"
    listed = display.listing([quoted(column) for column in candidates], _MAX_CHOICES)
    return Question(
        f"{table.name} has money in {listed}. Which is the cost?", "columns", choices, about="cost"
    )


def _is_like_a_bank_statement(table: Table, amounts: "pd.Series[float]") -> bool:
    """Return whether most amounts are negative, not counting rows labeled as credits or refunds."""
    if amounts.sum() >= 0:
        return False
    is_deduction = table.rows_matching(rf"(?i).*\b({'|'.join(roles.DEDUCTIONS)})\b.*")[amounts.index]
    return bool(((amounts < 0) & ~is_deduction).sum() > max(1, (amounts > 0).sum()))
