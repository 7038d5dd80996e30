"""Reads a team's table of finished runs, which has the same columns as the published runs."""

import math
from functools import partial
from typing import Any

from costcore.base import display, units
from costcore.base.errors import InputError
from costcore.catalog.accelerators import Accelerator
from costcore.estimator.records import PastRun
from costcore.estimator.scenario import Scenario
from flopsheet.calibration.history import build_past_run
from flopsheet.calibration.published_runs import find_gpu, with_gpu_count
from flopsheet.files.conventions import Conventions
from flopsheet.files.reading import read_table
from flopsheet.files.table import Table
from flopsheet.files.totals import drop_total_rows
from flopsheet.slurm.gpu_names import match_site_gpu

MAX_HISTORY_BYTES = 5_000_000
MAX_HISTORY_ROWS = 2000
# The accepted column names for each numeric input.
_NUMBER_COLUMNS = {
    "params": ("params_total", "params", "parameters", "size", "model size"),
    "tokens": ("tokens", "training tokens"),
    "gpus": ("gpu_count", "gpus", "num_gpus", "count"),
    "gpu_hours": ("gpu_hours", "total gpu hours"),
    "active_params": ("params_active", "active_params"),
    "seq_len": ("seq_len", "sequence length"),
    "batch_tokens": ("batch_tokens",),
}
_GPU_COLUMNS = ("gpu", "gpu type", "accelerator")
_REQUIRED = ("params", "tokens", "gpu_hours")
_FINISHED = {"", "finished", "completed", "complete", "done", "success", "succeeded"}
_UNFINISHED = {"failed", "crashed", "killed", "abandoned", "cancelled", "canceled", "timeout", "running"}
# A run that is this many times off its estimate has a wrong unit, such as wall hours or a size in billions.
_MAX_PLAUSIBLE_FACTOR = 20.0


def read_history(
    content: bytes | str, name: str, conventions: Conventions | None = None
) -> tuple[list[PastRun], list[str]]:
    """Return the table's finished runs, and notes about the rows that were left out."""
    expected = sum(_NUMBER_COLUMNS.values(), _GPU_COLUMNS)
    all_rows = drop_total_rows(
        read_table(content, name, conventions, expected=expected, max_rows=MAX_HISTORY_ROWS)
    )
    table = _keep_finished(all_rows)
    columns = {field: _read_numbers(table, field) for field in _NUMBER_COLUMNS}
    columns |= {field: dict(table.text(table.find(field))) for field in ("workload", "method", "precision")}
    gpus = table.parse_cells(table.require(*_GPU_COLUMNS), _parse_gpu)
    run_names = table.text(table.find("name", "run", "model"))
    runs = []
    for line in table.frame.index:
        inputs = {field: cells[line] for field, cells in columns.items() if cells.get(line) not in (None, "")}
        try:
            runs.append(_build_run(run_names[line] or f"Run on {table.location(line)}", gpus[line], inputs))
        except InputError as error:
            raise InputError(f"{name}, {table.location(line)}: {error}") from None
    unfinished = len(all_rows.frame) - len(runs)
    if unfinished:
        return runs, [f"{name}: left out {display.plural(unfinished, 'run')} that did not finish."]
    return runs, []


def _keep_finished(table: Table) -> Table:
    column = table.find("status", "state", "outcome")
    if column is None:
        return table
    states = table.text(column).str.lower()
    table.reject_rows(
        ~states.isin(_FINISHED | _UNFINISHED), column, "is not a known state, such as finished or failed"
    )
    return table.where(states.isin(_FINISHED))


def _read_numbers(table: Table, field: str) -> dict[Any, Any]:
    """Return a column's numbers by line, without blanks. A number may have a suffix, as in 7B."""
    find_column = table.require if field in _REQUIRED else table.find
    column = find_column(*_NUMBER_COLUMNS[field])
    if column is None:
        return {}
    cells = table.text(column)
    has_suffix = cells.str.fullmatch(r"(?i)[\d.,]+ ?[kmbt]")
    parsed = dict(table.where(has_suffix).parse_cells(column, partial(units.parse, kind="count")))
    parsed |= dict(table.where(~has_suffix).numbers(column))
    numbers = {line: float(value) for line, value in parsed.items() if not math.isnan(value)}
    if field in _REQUIRED:
        table.reject_rows(
            ~cells.index.to_series().isin(numbers), column, "is not a number, and one is required"
        )
    return numbers


def _parse_gpu(name: str) -> Accelerator:
    try:
        return match_site_gpu(name) or find_gpu(name.lower())
    except InputError:
        raise ValueError("is not a GPU in the catalog, such as h100-sxm or a100-sxm-80") from None


def _build_run(name: str, gpu: Accelerator, inputs: dict[str, Any]) -> PastRun:
    gpu_hours = Scenario.declared("gpu_hours").read(inputs.pop("gpu_hours"))
    if str(inputs.get("precision")).lower() != "fp8":
        inputs.pop("precision", None)  # All 16-bit formats run at the same speed.
    run = Scenario.build(gpu=gpu.id, **inputs)
    if run.kind.is_pretraining:
        run = with_gpu_count(gpu, run)
    past = build_past_run(name, run, gpu_hours, gpu)
    if not 1 / _MAX_PLAUSIBLE_FACTOR <= past.miss <= _MAX_PLAUSIBLE_FACTOR:
        raise InputError(
            f"{display.gpu_hours(gpu_hours)} is {display.times(past.miss)} the estimate for "
            f"{display.count(past.params)} parameters on {display.count(past.tokens)} tokens. "
            "Check the units: GPU-hours are GPUs × hours, and 7 billion is 7B."
        )
    return past
