"""Lists the layouts of a run that fit in memory, fastest first."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from costcore.base.errors import InputError
from costcore.estimator import Estimate
from costcore.estimator.conditions import LAYOUT_FIELDS
from costcore.estimator.describe import layout_fields, layout_name, layout_settings
from costcore.estimator.layouts import USABLE_MEMORY, every_layout
from costcore.estimator.moving import with_conditions
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array
from costcore.formulas.parallelism import Layout, StepWork, has_idle_ranks


@dataclass(frozen=True)
class LayoutOption:
    """One layout, with the run's memory, time and cost in it."""

    work: StepWork
    layout: Layout
    expected_memory_bytes: float
    wall_hours: float
    cost_usd: float

    @property
    def name(self) -> str:
        """The layout in a line."""
        return layout_name(self.work, self.layout)

    @property
    def inputs(self) -> dict[str, Any]:
        """The run's options that select this layout."""
        fields = {**layout_fields(self.work, self.layout), **layout_settings(self.layout)}
        inputs = {"gpus": int(self.layout.gpus), **{field: fields[field] for field in LAYOUT_FIELDS}}
        if not self.work.expert_share:
            inputs["ep"] = None
        if fields["optimizer"] != "adamw":
            inputs["optimizer"] = fields["optimizer"]
        return inputs

    def applied_to(self, run: Scenario) -> Scenario:
        """Return the run in this layout."""
        unused = {field: None for field in LAYOUT_FIELDS if field not in run.layout_fields}
        return with_conditions(run).edit(**self.inputs | unused)

    def as_dict(self) -> dict[str, Any]:
        """Return the layout as JSON-ready values."""
        figures = {name: getattr(self, name) for name in ("expected_memory_bytes", "wall_hours", "cost_usd")}
        return {**layout_fields(self.work, self.layout), **layout_settings(self.layout), **figures}


def fastest_layouts(result: Estimate, limit: int | None = None) -> list[LayoutOption]:
    """Return the layouts that agree with the run's stated inputs and fit, with headroom if any can, fastest first."""
    if result.step is None:
        raise InputError("A layout needs the model's size.", "params")
    work = result.step.work
    every = replace(
        result.step, layout=every_layout(result.resolved, work, float(result.step.layout.optimizer_bytes))
    )
    usable = every.fits & ~has_idle_ranks(work, every.layout)
    has_headroom = usable & (every.memory_share <= USABLE_MEMORY)
    usable = has_headroom if has_headroom.any() else usable
    if result.run.stated_batch_tokens:
        # Keep the stated batch exactly, if any layout can.
        is_exact = usable & (work.sequences % (every.layout.dp * every.layout.micro_batch) == 0)
        usable = is_exact if is_exact.any() else usable

    seconds: Array = np.asarray(every.seconds)
    table, memory = np.array(every.layout), np.asarray(sum(every.memory_parts.values()))
    options: dict[Layout, LayoutOption] = {}
    for index in np.flatnonzero(usable)[seconds[usable].argsort(kind="stable")]:
        if len(options) == limit:
            break
        layout, ratio = Layout(*table[:, index].tolist()), float(seconds[index] / result.step.seconds)
        option = LayoutOption(
            work,
            layout,
            float(memory[index]),
            ratio * result.likely.wall_hours,
            ratio * result.likely.cost_usd,
        )
        # Of layouts that differ only in recomputation, the fastest is enough.
        options.setdefault(layout._replace(recompute=0.0), option)
    return list(options.values())
