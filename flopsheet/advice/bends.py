"""How a run's cost bends as its model grows: on the same data, and on data that grows with it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import InputError
from costcore.estimator import Estimate, GridEstimate, estimate_grid
from costcore.estimator.moving import portable
from costcore.estimator.quantities import PARAMS
from costcore.formulas import Array

# The limits of `estimate_grid`'s size factor.
_FACTORS = (1e-6, 1e6)


@dataclass(frozen=True)
class CostCurve:
    sizes: Array
    likely: Array
    low: Array
    high: Array
    doubled_usd: float | None  # at twice the run's size, unless that is past a limit


@dataclass(frozen=True)
class Bends:
    """Along the model's size if it is known, or else along whatever the run is measured in."""

    result: Estimate

    @property
    def data_field(self) -> str:
        """What the run's length was given in."""
        run = self.result.run
        return next((field for field in ("samples", "steps", "examples") if getattr(run, field)), "tokens")

    @property
    def own_data(self) -> float:
        run = self.result.run
        return float(getattr(run, self.data_field) or run.total_tokens or 1.0)

    @property
    def data_name(self) -> str:
        return f"{self.result.run.kind.example}s" if self.data_field == "examples" else self.data_field

    @property
    def most_data(self) -> float:
        """The limit on tokens holds however they are given."""
        run = self.result.run
        by_tokens = run.quantity("tokens").high / (run.total_tokens or 1.0) * self.own_data
        return min(run.quantity(self.data_field).high, by_tokens)

    @cached_property
    def _measure(self) -> tuple[str, float]:
        job, run = self.result.job, self.result.run
        if job.shape and run.total_tokens and not run.gpu_hours:
            return "params", float(job.shape.total)
        return ("gpu_hours", run.gpu_hours) if run.gpu_hours else (self.data_field, self.own_data)

    @property
    def varies(self) -> str:
        return self._measure[0]

    @property
    def own_size(self) -> float:
        return self._measure[1]

    def curves(self, sizes: Array) -> list[CostCurve]:
        """With all else fixed; then, for a model of known size, with its data growing too."""
        declared = self.result.run.quantity(self.varies)
        sizes = np.append(sizes, 2 * self.own_size)
        factors = sizes / self.own_size
        allowed = (declared.low <= sizes) & (sizes <= declared.high)
        if self.varies != "params":
            rows, amounts = allowed[None], np.where(allowed, sizes, self.own_size)[None]
            grid = self.priced(amounts)
        else:
            amounts = self.own_data * np.vstack([np.ones_like(factors), factors])
            rows = allowed & (_FACTORS[0] <= factors) & (factors <= _FACTORS[1])
            rows = rows & (amounts >= 1) & (amounts <= self.most_data)
            amounts = np.where(rows, amounts, self.own_data)
            grid = self.priced(np.where(rows, sizes, self.own_size), amounts)
        # Steps are priced whole, which would show as stairs in a short run's curve.
        part = amounts / self._whole(amounts)
        costs = (part * spend.cost_usd for spend in (grid.likely, grid.low, grid.high))
        curves = []
        for kept, likely, low, high in zip(rows, *costs, strict=True):
            drawn, doubled = np.flatnonzero(kept[:-1]), float(likely[-1]) if kept[-1] else None
            curves.append(CostCurve(sizes[drawn], likely[drawn], low[drawn], high[drawn], doubled))
        return curves

    def _whole(self, amounts: Array) -> Array:
        return np.round(amounts) if self.data_field == "steps" and self.varies != "gpu_hours" else amounts

    def priced(self, sizes: Array, amounts: Array | None = None) -> GridEstimate:
        run = self.result.run.edit(gpus=self.result.gpus)
        if self.varies == "params" and amounts is not None:
            data = {self.data_field: self._whole(amounts)}
            return estimate_grid(portable(run), size_factor=sizes / self.own_size, **data)
        if run.gpu_hours:
            run = run.edit(
                params=None, active_params=None, active_share=None, model=None, flops_per_sample=None
            )
        pin = (
            {"measured_on": float(self.result.job.pinned_gpus)} if run.gpu_hours and not run.speedups else {}
        )
        return estimate_grid(run, **{self.varies: self._whole(sizes)}, **pin)

    def times_the_run(self, cost_usd: float) -> str:
        return display.times(cost_usd / self.result.likely.cost_usd)

    @cached_property
    def doubled_usd(self) -> tuple[float, float]:
        """Twice the model, on the same data and on twice as much."""
        if self.varies != "params":
            raise InputError("This needs the model's size and the amount of data. Start from 'Model size'.")
        fixed, growing = (curve.doubled_usd for curve in self.curves(np.array([])))
        if fixed is None or growing is None:
            limits = (
                f"{PARAMS.show(PARAMS.high)} parameters or {display.count(self.most_data)} {self.data_name}"
            )
            raise InputError(f"Twice this run is past the limit of {limits}.")
        return fixed, growing

    @property
    def sentence(self) -> str:
        fixed, growing = self.doubled_usd
        return (
            f"Doubling {display.count(self.own_size)} parameters takes the bill from "
            f"{display.usd(self.result.likely.cost_usd)} to {display.usd(fixed)} on the same {self.data_name}, "
            f"and to {display.usd(growing)} if the {self.data_name} double too."
        )

    @property
    def _reasons(self) -> tuple[str, str]:
        """Why twice the model costs what it does, and why twice the data too."""
        run = self.result.run
        if run.kind.is_pretraining:
            return (
                "compute (6 × parameters × tokens) doubles, and the bill roughly so, as MFU shifts with size",
                "both factors double, so compute grows fourfold",
            )
        slower = "the time to launch each layer grows less"
        if run.kind.generates:
            slower = (
                "the wait for the longest response follows its weights and layers, and the hand-over stays"
            )
        elif run.teacher:
            slower = "the teacher's stays as it is"
        return f"the model's arithmetic doubles; {slower}", f"the bill is linear in the {self.data_name}"

    @property
    def why(self) -> str:
        return "Twice the model: {}. With twice the {data}: {}.".format(*self._reasons, data=self.data_name)

    @property
    def working(self) -> list[Step]:
        now = display.usd_exact(self.result.likely.cost_usd)
        names = ("Twice the model", f"Twice the model and the {self.data_name}")
        steps = [
            Step(
                name,
                self.times_the_run(cost),
                "its bill / this run's",
                f"{display.usd_exact(cost)} / {now}",
                why,
            )
            for name, why, cost in zip(names, self._reasons, self.doubled_usd, strict=True)
        ]
        return [*steps, *self.result.working]
