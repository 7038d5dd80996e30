"""How a run's cost grows with its model: on the same data, and on data that grows with it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from costcore.base import display
from costcore.base.errors import InputError
from costcore.estimator import Estimate, estimate, estimate_grid
from costcore.estimator.conditions import MODEL_FIELDS
from costcore.estimator.quantities import PARAMS
from costcore.estimator.sample_data import SampleData
from costcore.formulas import Array

# The limit of `estimate_grid`'s size factor, in both directions.
_MAX_FACTOR = 1e6
_MODEL_AND_SAMPLE_FIELDS = (
    *MODEL_FIELDS,
    "flops_per_sample",
    "ep",
    "resolution",
    "audio_hours",
    "clip_seconds",
)


@dataclass(frozen=True)
class CostCurve:
    """The likely cost and its 80% range at each size, in USD."""

    sizes: Array
    likely: Array
    low: Array
    high: Array
    doubled_usd: float | None  # at twice the run's size, unless that is past a limit


@dataclass(frozen=True)
class CostScaling:
    """A run's cost as a function of model size or, if that is unknown, of the run's length."""

    result: Estimate

    @property
    def data_field(self) -> str:
        """The field in which the run's length was given."""
        run = self.result.run
        return next(
            (field for field in ("samples", "audio_hours", "steps", "examples") if getattr(run, field)),
            "tokens",
        )

    @property
    def own_data(self) -> float:
        """The run's length, in the unit of `data_field`."""
        run = self.result.run
        return float(getattr(run, self.data_field) or run.total_tokens or 1.0)

    @property
    def data_name(self) -> str:
        """The plural noun for that unit."""
        if self.data_field == "examples":
            return f"{self.result.run.kind.example}s"
        return self.data_field.replace("audio_hours", "hours of audio")

    @property
    def max_data(self) -> float:
        """The largest allowed length in that unit. The limit on tokens applies too."""
        run = self.result.run
        by_tokens = run.quantity("tokens").high / (run.total_tokens or 1.0) * self.own_data
        return min(run.quantity(self.data_field).high, by_tokens)

    @cached_property
    def varies(self) -> str:
        """The field on the x axis: params, resolution, the known hours or the data field."""
        run = self.result.run
        if run.hours_are_known:
            return str(run.stated_speed)
        if run.kind.id == "images":
            return "resolution"
        if self.result.resolved.shape and run.total_tokens:
            return "params"
        return self.data_field

    @cached_property
    def own_size(self) -> float:
        """The run's own value on the x axis."""
        shape = self.result.resolved.shape
        if shape and self.varies == "params":
            return float(shape.total)
        run, data = self.result.run, self.result.resolved.data
        if isinstance(data, SampleData) and self.varies == "resolution":
            return float(data.input_size)
        return run.gpu_hours or run.run_time or self.own_data

    def curves(self, sizes: Array) -> list[CostCurve]:
        """Return the curve with all else fixed and, for a model of known size, the curve with its data growing too."""
        run = self.result.run.edit(gpus=self.result.gpus)
        bounds = run.quantity(self.varies)
        sizes = np.append(sizes, 2 * self.own_size)
        valid = np.atleast_2d((bounds.low <= sizes) & (sizes <= bounds.high))
        varied: dict[str, Any] = {}
        if self.varies == "params":
            field, factors = self.data_field, sizes / self.own_size
            amounts = self.own_data * np.vstack([np.ones_like(factors), factors])
            valid = valid & (factors >= 1 / _MAX_FACTOR) & (factors <= _MAX_FACTOR)
            valid = valid & (amounts >= 1) & (amounts <= self.max_data)
            amounts = np.where(valid, amounts, self.own_data)
            varied["size_factor"] = np.where(valid, factors, 1.0)
        else:
            field, amounts = self.varies, np.where(valid, sizes, self.own_size)
        rescaling = 1.0
        if run.hours_are_known:
            # The model is cleared, since fewer hours could imply a speed above the GPU's peak.
            cleared = dict.fromkeys(
                (*_MODEL_AND_SAMPLE_FIELDS, *(["workload"] if run.kind.is_image_or_audio else []))
            )
            if run.run_time:
                # The model converted the time to this hardware, so that conversion is kept as a factor.
                run = run.edit(**cleared, measured_on=None, measured_with=None)
                rescaling = self.result.billed_hours / estimate(run).billed_hours
            else:
                run = run.edit(**cleared)
                if not run.speedups:
                    varied["measured_on"] = float(self.result.resolved.pinned_gpus)
        varied[field] = np.round(amounts) if field in ("steps", "resolution") else amounts
        grid = estimate_grid(run, **varied)
        # Only whole steps can be priced. Scaling the cost back keeps a short run's curve smooth.
        costs = (
            rescaling * amounts / varied[field] * spend.cost_usd
            for spend in (grid.likely, grid.low, grid.high)
        )
        curves = []
        for is_valid, likely, low, high in zip(valid, *costs, strict=True):
            drawn = np.flatnonzero(is_valid[:-1])
            doubled_usd = float(likely[-1]) if is_valid[-1] else None
            curves.append(CostCurve(sizes[drawn], likely[drawn], low[drawn], high[drawn], doubled_usd))
        return curves

    @cached_property
    def doubled_usd(self) -> tuple[float, float]:
        """The cost of a model twice as large: on the same data, and on twice the data."""
        if self.result.run.kind.is_image_or_audio:
            raise InputError(
                "An image or audio model has one size. To compare two, pin this run on Estimate."
            )
        if self.varies != "params":
            raise InputError("This needs the model's size and the amount of data. Start from 'Model size'.")
        fixed, growing = (curve.doubled_usd for curve in self.curves(np.array([])))
        if fixed is None or growing is None:
            limits = (
                f"{PARAMS.show(PARAMS.high)} parameters or {display.count(self.max_data)} {self.data_name}"
            )
            raise InputError(f"Twice this run is past the limit of {limits}.")
        return fixed, growing
