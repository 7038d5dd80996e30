"""A plan as a table and a justification, to paste into an application."""

from collections.abc import Iterator
from datetime import date
from pathlib import PurePath

import numpy as np

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.base.example_data import EXAMPLE_PREFIX
from costcore.base.sums import column_with_total
from costcore.estimator import Estimate
from costcore.estimator.steps import Key
from costcore.planning.recommendation import Counts
from flopsheet.advice.plan import Unit, describe_schedule, describe_total, plan_rows, plan_table
from flopsheet.advice.plan_basis import assumptions, sources
from flopsheet.files.export import csv_lines
from flopsheet.files.latex import to_latex
from flopsheet.files.report import Report, Section
from flopsheet.requests.pricing import PricedRequest

FORMATS = {".csv": "CSV", ".md": "Markdown", ".tex": "LaTeX"}
_INPUTS = (
    Key.RUN_TIME,
    Key.SPEED,
    Key.STEP_TIME,
    Key.LEARNED,
    Key.PRICE,
    Key.INTERRUPTIONS,
    Key.PRECISION,
    Key.DOWNTIME,
)


def export_plan(priced: PricedRequest, file_name: str, today: date) -> str:
    """Return the plan in the format that the file name's extension asks for."""
    extension = PurePath(file_name).suffix.lower()
    if extension not in FORMATS:
        raise InputError(
            f"{quoted(file_name)} must end in {display.listing(list(FORMATS), last='or')}.", "export"
        )
    if extension == ".csv":
        return _csv(priced)
    report = _report(priced, today)
    return to_latex(report) if extension == ".tex" else report.markdown()


def _csv(priced: PricedRequest) -> str:
    """Return the rows with unrounded numbers. The last column has the justification, in the total's row."""
    header = (
        "stage",
        "work",
        "runs",
        "gpu_hours",
        "node_hours",
        "machine_hours",
        "cost_usd",
        "justification",
    )
    rows = []
    for row in plan_rows(priced):
        cost_usd = row.cost_usd if priced.has_price or row.cost_usd else None
        hours = (row.gpu_hours, row.gpu_hours / priced.gpus_per_node, row.machine_hours)
        rows.append([row.name, row.work, row.runs, *hours, cost_usd, ""])
    rows[-1][-1] = " ".join(_justification(priced))
    return "".join(csv_lines(header, rows))


def _report(priced: PricedRequest, today: date) -> Report:
    unit, timeline = Unit.of(priced), priced.timeline(today)
    amounts = timeline.by_month(priced.by_stage(unit.amount)) / unit.size
    months = [f"{month:%B %Y}" for month in timeline.months]
    cells = column_with_total(amounts.tolist(), "$" if unit.amount == "cost_usd" else "")
    by_month = [("Month", unit.name), *zip([*months, "Total"], cells, strict=True)]
    lead = EXAMPLE_PREFIX * bool(priced.plan.invented) + describe_total(priced)
    return Report(
        priced.plan.name,
        lead,
        [
            Section("Resources", table=plan_table(priced)),
            Section("Justification", list(_justification(priced))),
            Section("Schedule", [describe_schedule(priced, today)], table=by_month),
        ],
    )


def _justification(priced: PricedRequest) -> Iterator[str]:
    """Yield a paragraph each on the method, the assumptions, scaling efficiency and the margin."""
    method = sources(priced)
    if priced.main_run:
        method.insert(
            0, "A run's GPU-hours are its FLOPs over the GPU's sustained speed, plus restarts and downtime."
        )
    if priced.plan.unit == "node-hours":
        method.append(f"A node has {display.plural(priced.gpus_per_node, 'GPU')}.")
    yield " ".join(["Method.", *method])
    yield " ".join(["Assumptions.", *assumptions(priced, _INPUTS)])
    if priced.main_run:
        stage, run = priced.main_run
        yield f"Scaling efficiency. The largest run ({stage.name}) {_describe_efficiency(run)}."
    margin = "The plan has no margin for failures."
    if priced.plan.margin:
        margin = (
            f"{display.percent(priced.plan.margin)} is added to all compute, for failed and repeated runs."
        )
    yield f"Margin. {margin}"


def _describe_efficiency(run: Estimate) -> str:
    """Return a run's MFU, and its GPU-hours compared with those on the most efficient smaller cluster."""
    text = f"takes {display.duration(run.likely.wall_hours)} on {run.hardware}"
    if run.mfu is not None:
        text += f", at {'a measured' if run.run.speed_is_measured else 'an estimated'} MFU of {run.mfu_text}"
    counts = Counts.of(run.run, run.gpus, also=[run.gpus])
    gpu_hours = np.where(counts.runs & (counts.gpus < run.gpus), counts.grid.likely.gpu_hours, np.inf)
    if gpu_hours.min() >= run.likely.gpu_hours:
        return f"{text}. No smaller cluster is more efficient"
    efficiency = display.percent(gpu_hours.min() / run.likely.gpu_hours)
    baseline = display.plural(counts.gpus[gpu_hours.argmin()], "GPU")
    return f"{text}. Its modeled scaling efficiency is {efficiency}, compared with {baseline}, the most efficient count"
