"""How a run's cost bends as its model grows: on the same tokens, and on tokens that grow with it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from costcore.base import display
from costcore.base.errors import InputError
from costcore.base.working import Step
from costcore.estimator import Estimate, GridEstimate, estimate_grid
from costcore.estimator.fields import MAX_TOKENS
from costcore.estimator.moving import portable
from costcore.estimator.quantities import PARAMS
from costcore.formulas import Array

# The limits of `estimate_grid`'s size factor.
_FACTORS = (1e-6, 1e6)


@dataclass(frozen=True)
class Curve:
    sizes: Array
    likely: Array
    low: Array
    high: Array
    doubled_usd: float | None  # at twice the run's size, unless that is past a limit


@dataclass(frozen=True)
class Bends:
    """Along the model's size if it is known, or else along whatever the run is measured in."""

    result: Estimate

    @cached_property
    def _measure(self) -> tuple[str, float]:
        job, run = self.result.job, self.result.run
        if job.shape and run.total_tokens and not run.gpu_hours:
            return "params", float(job.shape.total)
        field = "gpu_hours" if run.gpu_hours else "samples" if run.samples else "tokens"
        return field, run.gpu_hours or run.samples or run.total_tokens or 1.0

    @property
    def varies(self) -> str:
        return self._measure[0]

    @property
    def own_size(self) -> float:
        return self._measure[1]

    def curves(self, sizes: Array) -> list[Curve]:
        """With all else fixed; then, for a model of known size, with the tokens growing too."""
        declared = self.result.run.quantity(self.varies)
        sizes = np.append(sizes, 2 * self.own_size)
        factors = sizes / self.own_size
        allowed = (declared.low <= sizes) & (sizes <= declared.high)
        if self.varies != "params":
            rows, grid = allowed[None], self.priced(np.where(allowed, sizes, self.own_size)[None])
        else:
            own_tokens = self.result.run.total_tokens or 1.0
            tokens = own_tokens * np.vstack([np.ones_like(factors), factors])
            rows = allowed & (_FACTORS[0] <= factors) & (factors <= _FACTORS[1])
            rows = rows & (tokens >= 1) & (tokens <= MAX_TOKENS)
            grid = self.priced(np.where(rows, sizes, self.own_size), np.where(rows, tokens, own_tokens))
        curves = []
        for kept, likely, low, high in zip(
            rows, grid.likely.cost_usd, grid.low.cost_usd, grid.high.cost_usd, strict=True
        ):
            drawn, doubled = np.flatnonzero(kept[:-1]), float(likely[-1]) if kept[-1] else None
            curves.append(Curve(sizes[drawn], likely[drawn], low[drawn], high[drawn], doubled))
        return curves

    def priced(self, sizes: Array, tokens: Array | None = None) -> GridEstimate:
        run = self.result.run.edit(gpus=self.result.gpus)
        if self.varies == "params" and tokens is not None:
            return estimate_grid(portable(run), size_factor=sizes / self.own_size, tokens=tokens)
        if run.gpu_hours:
            run = run.edit(
                params=None, active_params=None, active_share=None, model=None, flops_per_sample=None
            )
        pin = (
            {"measured_on": float(self.result.job.pinned_gpus)} if run.gpu_hours and not run.speedups else {}
        )
        return estimate_grid(run, **{self.varies: sizes}, **pin)

    def times_the_run(self, cost_usd: float) -> str:
        return display.times(cost_usd / self.result.likely.cost_usd)

    @cached_property
    def doubled_usd(self) -> tuple[float, float]:
        """Twice the model, on the same tokens and on twice as many."""
        if self.varies != "params":
            raise InputError("This needs the model's size and its tokens. Start from 'Model size'.")
        fixed, growing = (curve.doubled_usd for curve in self.curves(np.array([])))
        if fixed is None or growing is None:
            limits = f"{PARAMS.show(PARAMS.high)} parameters or {display.count(MAX_TOKENS)} tokens"
            raise InputError(f"Twice this run is past the limit of {limits}.")
        return fixed, growing

    @property
    def sentence(self) -> str:
        fixed, growing = self.doubled_usd
        return (
            f"Doubling {display.count(self.own_size)} parameters takes the bill from "
            f"{display.usd(self.result.likely.cost_usd)} to {display.usd(fixed)} on the same tokens, "
            f"and to {display.usd(growing)} if the tokens double too."
        )

    @property
    def working(self) -> list[Step]:
        now = display.usd_exact(self.result.likely.cost_usd)
        reasons = (
            ("Twice the model", "6ND doubles; attention and communication become another share of the bill"),
            ("Twice the model and the tokens", "6ND is linear in each, so it grows fourfold"),
        )
        steps = [
            Step(
                name,
                self.times_the_run(cost),
                "its bill / this run's",
                f"{display.usd_exact(cost)} / {now}",
                why,
            )
            for (name, why), cost in zip(reasons, self.doubled_usd, strict=True)
        ]
        return [*steps, *self.result.working]
