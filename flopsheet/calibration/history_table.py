"""A team's table of finished runs, with the columns of the published ones."""

import math
from functools import partial
from typing import Any, NamedTuple

from costcore.base import display, units
from costcore.base.errors import InputError
from costcore.catalog.accelerators import Accelerator
from costcore.estimator.records import PastRun
from costcore.estimator.scenario import Scenario
from flopsheet.calibration.evidence import assumed_gpus, card_of
from flopsheet.calibration.history import past_run
from flopsheet.files.conventions import Conventions
from flopsheet.files.reading import read_table
from flopsheet.files.table import Table
from flopsheet.slurm.cards import card_named

MAX_HISTORY_BYTES = 5_000_000
MAX_HISTORY_ROWS = 2000
# Each input, by the names that its column may have.
_NUMBERS = {
    "params": ("params_total", "params", "parameters", "size", "model size"),
    "tokens": ("tokens", "training tokens"),
    "gpus": ("gpu_count", "gpus", "num_gpus", "count"),
    "gpu_hours": ("gpu_hours", "total gpu hours"),
    "active_params": ("params_active", "active_params"),
    "seq_len": ("seq_len", "sequence length"),
    "batch_tokens": ("batch_tokens",),
}
_GPU, _NAME, _STATUS = (
    ("gpu", "gpu type", "accelerator"),
    ("name", "run", "model"),
    ("status", "state", "outcome"),
)
_REQUIRED = ("params", "tokens", "gpu_hours")
_FINISHED = {"", "finished", "completed", "complete", "done", "success", "succeeded"}
_UNFINISHED = {"failed", "crashed", "killed", "abandoned", "cancelled", "canceled", "timeout", "running"}
# A miss beyond this either way is a slip of the unit, such as wall hours or a size in billions.
_BELIEVABLE_MISS = 20.0


class History(NamedTuple):
    runs: list[PastRun]
    notes: list[str]


def read_history(content: bytes | str, name: str, conventions: Conventions | None = None) -> History:
    expected = (*(each for names in _NUMBERS.values() for each in names), *_GPU)
    whole = read_table(
        content, name, conventions, expected=expected, max_rows=MAX_HISTORY_ROWS
    ).without_totals()
    table = _finished(whole)
    inputs = {field: _numbers(table, field) for field in _NUMBERS}
    inputs |= {field: dict(table.text(table.find(field))) for field in ("workload", "method", "precision")}
    cards, names = table.parsed(table.need(*_GPU), _card), table.text(table.find(*_NAME))
    runs = []
    for line in table.frame.index:
        given = {field: cells[line] for field, cells in inputs.items() if cells.get(line) not in (None, "")}
        try:
            runs.append(_run(names[line] or f"Run on {table.place(line)}", cards[line], given))
        except InputError as error:
            raise InputError(f"{name}, {table.place(line)}: {error}") from None
    left_out = len(whole.frame) - len(runs)
    note = f"{name}: left out {display.plural(left_out, 'run')} that did not finish."
    return History(runs, [note] if left_out else [])


def _finished(table: Table) -> Table:
    if (column := table.find(*_STATUS)) is None:
        return table
    states = table.text(column).str.lower()
    table.refuse(~states.isin(_FINISHED | _UNFINISHED), column, "is neither finished, failed nor abandoned")
    return table.where(states.isin(_FINISHED))


def _numbers(table: Table, field: str) -> dict[Any, Any]:
    """By line, without the blanks. A size may be written like 7B."""
    names = _NUMBERS[field]
    if (column := table.need(*names) if field in _REQUIRED else table.find(*names)) is None:
        return {}
    cells = table.text(column)
    is_short = cells.str.fullmatch(r"(?i)[\d.,]+ ?[kmbt]")
    found = dict(table.where(is_short).parsed(column, partial(units.parse, kind="count")))
    found |= dict(table.where(~is_short).numbers(column))
    figures = {line: float(value) for line, value in found.items() if not math.isnan(value)}
    if field in _REQUIRED:
        table.refuse(~cells.index.to_series().isin(figures), column, "is no figure, and one is required")
    return figures


def _card(name: str) -> Accelerator:
    try:
        return card_named(name) or card_of(name.lower())
    except InputError:
        raise ValueError("is not a GPU of the catalog, such as h100-sxm or a100-sxm-80") from None


def _run(name: str, card: Accelerator, given: dict[str, Any]) -> PastRun:
    hours = Scenario.declared("gpu_hours").read(given.pop("gpu_hours"))
    if str(given.get("precision")).lower() != "fp8":
        given.pop("precision", None)  # The 16-bit formats run alike.
    run = Scenario.build(gpu=card.id, **given)
    if run.gpus is None and run.kind.is_pretraining:
        run = run.edit(gpus=assumed_gpus(card, run.active_params or given["params"], given["tokens"]))
    past = past_run(name, run, hours, card)
    if not 1 / _BELIEVABLE_MISS <= past.miss <= _BELIEVABLE_MISS:
        raise InputError(
            f"{display.gpu_hours(hours)} is {display.times(past.miss)} the estimate for "
            f"{display.count(past.params)} parameters on {display.count(past.tokens)} tokens. "
            "Check the units: GPU-hours are GPUs × hours, and 7 billion is 7B."
        )
    return past
