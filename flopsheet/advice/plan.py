"""Sentences, the table of stages and the calculation of a plan."""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.sums import column_with_total
from costcore.planning.odds import Range, exceeds
from costcore.planning.priced_plan import Amount, PricedPlan, PricedStage
from flopsheet.advice.sweep import (
    describe_finish,
    range_in_parentheses,
    range_steps,
    sweep_steps,
    wall_time_step,
)
from flopsheet.advice.unpriced import UnpricedEstimate

# With more distinct runs than this, the calculation has the details of the main run alone.
_RUNS_EXPLAINED = 3
# A run that is repeated more often than this is part of a sweep, and not a main run.
_MAX_MAIN_RUNS = 5


class Unit(NamedTuple):
    """The unit that a plan's totals are shown in. One of it is `size` of the `amount`."""

    name: str
    amount: Amount
    size: float

    @classmethod
    def of(cls, priced: PricedPlan) -> "Unit":
        """Return the plan's unit. GPU-hours replace dollars where there is no price, and the reverse without GPUs."""
        unit = priced.plan.unit
        if not priced.gpu_hours or (unit == "dollars" and priced.has_price):
            return cls("USD", "cost_usd", 1)
        if unit == "node-hours":
            return cls(unit, "gpu_hours", priced.gpus_per_node)
        return cls("GPU-hours", "gpu_hours", 1)

    @property
    def bare(self) -> Callable[[float], str]:
        """The function that formats a number of this unit, without the name of hours."""
        return display.usd if self.amount == "cost_usd" else display.count

    def show(self, value: float) -> str:
        """Format a number of this unit, with its name."""
        return self.bare(value) if self.amount == "cost_usd" else f"{self.bare(value)} {self.name}"

    def total(self, priced: PricedPlan) -> Range:
        """Return the plan's total in this unit."""
        total = priced.cost_range if self.amount == "cost_usd" else priced.hours_range
        return total.scaled(1 / self.size)

    def limit(self, priced: PricedPlan) -> float | None:
        """Return the plan's budget or allocation in this unit, if it has one."""
        limit = priced.budget_usd if self.amount == "cost_usd" else priced.allocation_gpu_hours
        return None if limit is None else limit / self.size


def times_main_run(priced: PricedPlan) -> float | None:
    """Return the plan's total over that of its main run, in the plan's unit, or None if it has no such run."""
    if priced.main_run is None or priced.main_run[0].stage.count > _MAX_MAIN_RUNS:
        return None
    unit = Unit.of(priced)
    main_run: float = getattr(priced.main_run[1].likely, unit.amount) / unit.size
    return unit.total(priced).likely / main_run


def describe_total(priced: PricedPlan) -> str:
    """Return the total with its range, its ratio to the main run, and the chance of exceeding the budget."""
    unit, ratio = Unit.of(priced), times_main_run(priced)
    total = unit.total(priced)
    verb = "cost" if unit.amount == "cost_usd" else "take"
    sentence = (
        f"The plan will likely {verb} {unit.show(total.likely)}{range_in_parentheses(total, unit.bare)}"
    )
    if ratio and len(priced.sweeps) > 1:
        sentence += f", {display.times(ratio)} its main run"
    sentences = [f"{sentence}."]
    budget_usd, allocation = priced.budget_usd, priced.allocation_gpu_hours
    if allocation is not None:
        hours = (
            unit.show(allocation / unit.size) if unit.amount == "gpu_hours" else display.gpu_hours(allocation)
        )
        sentences.append(_describe_limit(priced.hours_range, allocation, f"the allocation of {hours}"))
    if budget_usd is not None:
        subject = "That is" if priced.has_price else f"Its other costs of {display.usd(priced.cost_usd)} are"
        name = f"the budget of {display.usd(budget_usd)}"
        sentences.append(_describe_limit(priced.cost_range, budget_usd, name, subject))
    return " ".join(sentences)


def _describe_limit(total: Range, limit: float, name: str, subject: str = "That is") -> str:
    chance = total.chance_above(limit)
    if total.is_uncertain:
        return f"The chance of exceeding {name} is {display.chance(chance)}."
    return f"{subject} {'over' if chance else 'within'} {name}."


def describe_schedule(priced: PricedPlan, today: date) -> str:
    """Return how long the plan takes, and which stages' pace is assumed."""
    timeline = priced.timeline(today)
    sentence = f"From {display.day(timeline.first_day)} it {describe_finish(timeline)}."
    deadline = priced.plan.deadline
    if deadline:
        verdict = "past" if exceeds(timeline.wall_hours, deadline) else "within"
        sentence += f" That is {verdict} the deadline of {display.duration(deadline)}."
    assumed = [stage.name for stage in priced.stages if not stage.pace_is_stated]
    if assumed:
        sentence += f" Assumed: one run at a time in {display.listing(assumed, 3)}."
    return sentence


def describe_work(priced: PricedStage) -> str:
    """Return what a stage runs, such as "400M parameters on 20B tokens, 8 × A100 SXM 80GB"."""
    stage = priced.stage
    if not priced.sweeps:
        return (
            "Flat cost" if stage.count == 1 else f"{stage.count:,} × {display.usd_exact(stage.cost_usd or 0)}"
        )
    if not priced.estimates:
        return "Known hours"
    first, last = priced.estimates[0], priced.estimates[-1]
    work = "Known hours" if first.run.hours_are_known and first.subject == "this run" else first.subject
    if stage.sizes:
        work = f"{display.listing(list(map(display.count, stage.sizes)))} parameters"
        if stage.tokens_per_param:
            work += f" on {display.number(stage.tokens_per_param)} tokens per parameter"
        elif first.run.total_tokens:
            work += f" on {display.count(first.run.total_tokens)} tokens"
    if first.run.seq_len:
        work += f", sequence length {first.run.seq_len:,}"
    hardware = last.hardware if first.gpus == last.gpus else f"{first.gpus:,} to {last.hardware}"
    return f"{work}, {hardware}{' on spot' if first.run.terms == 'spot' else ''}"


class Row(NamedTuple):
    """A row of a plan's table: a stage, the margin or the total."""

    name: str
    work: str
    runs: int
    gpu_hours: float
    machine_hours: float
    cost_usd: float


def plan_rows(priced: PricedPlan) -> list[Row]:
    """Return a row for each stage, one for the margin if there is one, and the total."""
    rows = [
        Row(
            stage.name, describe_work(stage), stage.runs, stage.gpu_hours, stage.machine_hours, stage.cost_usd
        )
        for stage in priced.stages
    ]
    total = Row(
        "Total", "", sum(row.runs for row in rows), priced.gpu_hours, priced.machine_hours, priced.cost_usd
    )
    margin = priced.plan.margin
    if margin and priced.sweeps:
        share = margin / (1 + margin)
        amounts = (
            share * total.gpu_hours,
            share * total.machine_hours,
            share * (total.cost_usd - priced.flat_usd),
        )
        rows.append(
            Row("Margin", f"{display.percent(margin)} of compute, for failures and reruns", 0, *amounts)
        )
    return [*rows, total]


def plan_table(priced: PricedPlan) -> list[tuple[str, ...]]:
    """Return a header and the plan's rows as text. It has only the columns that apply, and each adds up."""
    *rows, total = plan_rows(priced)
    columns = {
        "Stage": [row.name for row in (*rows, total)],
        "Work": [row.work for row in (*rows, total)],
        "Runs": [f"{row.runs:,}" if row.runs else "" for row in (*rows, total)],
    }
    amounts = {
        "GPU-hours": [row.gpu_hours for row in rows],
        "Node-hours": [
            row.gpu_hours / priced.gpus_per_node for row in rows if priced.plan.unit == "node-hours"
        ],
        "Machine-hours": [row.machine_hours for row in rows],
        "Cost": [row.cost_usd for row in rows],
    }
    for heading, values in amounts.items():
        if any(values):
            columns[heading] = column_with_total(values, "$" if heading == "Cost" else "")
    return [tuple(columns), *zip(*columns.values(), strict=True)]


def plan_steps(priced: PricedPlan) -> list[Step]:
    """Return the calculation of the plan's totals, of each stage, and of its runs or else its main run."""
    unit, number, margin = Unit.of(priced), display.precise, priced.plan.margin
    compute_usd = (priced.cost_usd - priced.flat_usd) / (1 + margin)
    steps = []
    if priced.cost_usd:
        values = f"{display.usd_exact(compute_usd)} × (1 + {number(margin)}) + {display.usd_exact(priced.flat_usd)}"
        formula = "compute × (1 + margin) + flat costs"
        steps.append(Step("Likely cost", display.usd_exact(priced.cost_usd), formula, values))
    if priced.gpu_hours:
        values = f"{number(priced.gpu_hours / (1 + margin))} × (1 + {number(margin)})"
        formula = "the stages' GPU-hours × (1 + margin)"
        steps.append(Step("Likely GPU time", f"{number(priced.gpu_hours)} GPU-hours", formula, values))
    if unit.name == "node-hours":
        values = f"{number(priced.gpu_hours)} / {priced.gpus_per_node}"
        steps.append(
            Step("Node time", f"{number(priced.node_hours)} node-hours", "GPU-hours / GPUs per node", values)
        )
    total, ratio = unit.total(priced), times_main_run(priced)
    steps += range_steps(
        total, unit.limit(priced), display.usd_exact if unit.amount == "cost_usd" else number
    )
    if ratio and len(priced.sweeps) > 1:
        values = f"{number(total.likely)} / {number(total.likely / ratio)}"
        steps.append(
            Step("Against the main run", display.times(ratio), "total / the largest single run", values)
        )
    for stage in priced.stages:
        for sweep, size in zip(stage.sweeps, stage.stage.sizes or [0], strict=False):
            name = f"{stage.name}, {display.count(size)}" if size else stage.name
            if len(priced.sweeps) > 1 or not stage.stage.is_single_run:
                steps += [*sweep_steps(sweep, name), wall_time_step(sweep, name)]

    runs = priced.runs
    if len(runs) > _RUNS_EXPLAINED:
        runs = [priced.main_run[1]] if priced.main_run else []
    for run in runs:
        steps += run.working if priced.has_price or run.run.card.is_cpu else UnpricedEstimate(run).calculation
    return steps
