"""Many variations of one run at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from costcore.estimator import overheads
from costcore.estimator.moving import with_pin
from costcore.estimator.resolved import ResolvedRun, resolve
from costcore.estimator.result import Spend
from costcore.estimator.scenario import SPEEDS, Scenario
from costcore.formulas import Array, Numbers

VARIABLE = (
    *("params", "active_params", "size_factor", "tokens", "samples", "seq_len", "batch_tokens"),
    *("gpus", "measured_on", "price", "interrupt_every", *SPEEDS),
    *(
        "steps",
        "dataset_tokens",
        "examples",
        "tokens_per_example",
        "passes",
        "micro_batch",
        "lora_rank",
        "teacher",
    ),
    *("prompts_per_step", "samples_per_prompt", "prompt_tokens", "response_tokens", "max_response_tokens"),
)
_SIZE_FACTOR = Quantity("Size factor", "", "number", 1e-6, 1e6)


@dataclass(frozen=True)
class GridEstimate:
    """Like an Estimate, with arrays of one broadcast shape. Figures are computed when first read."""

    resolved: ResolvedRun
    bill: overheads.Bill
    shape: tuple[int, ...]

    def spread(self, values: Numbers) -> Array:
        """Return the values broadcast to the grid's shape."""
        return np.broadcast_to(np.asarray(values, dtype=np.float64), self.shape)

    def _spend(self, gpu_hours: Numbers) -> Spend[Array]:
        cost = gpu_hours * self.resolved.required_price()
        return Spend(self.spread(gpu_hours), self.spread(gpu_hours / self.resolved.gpus), self.spread(cost))

    @cached_property
    def _range(self) -> tuple[Numbers, Numbers]:
        return overheads.range_factors(self.resolved, self.bill)

    @cached_property
    def textbook(self) -> Spend[Array]:
        """The cost of the weight FLOPs alone."""
        return self._spend(self.bill.textbook_gpu_hours)

    @cached_property
    def likely(self) -> Spend[Array]:
        """The expected cost, with all overheads."""
        return self._spend(self.bill.likely_gpu_hours)

    @cached_property
    def low(self) -> Spend[Array]:
        """The low end of the 80% range."""
        return self._spend(self.bill.likely_gpu_hours * self._range[0])

    @cached_property
    def high(self) -> Spend[Array]:
        """The high end of the 80% range."""
        return self._spend(self.bill.likely_gpu_hours * self._range[1])

    @property
    def flops(self) -> Array | None:
        """The textbook FLOPs, or None if the model's size is unknown."""
        per_item, items = self.resolved.textbook_flops_per_item, self.resolved.items
        return None if per_item is None or items is None else self.spread(per_item * items)

    @property
    def mfu(self) -> Array | None:
        """The MFU, or None if the FLOPs are unknown."""
        return None if self.resolved.mfu is None else self.spread(self.resolved.mfu)

    @property
    def fits(self) -> NDArray[np.bool_] | None:
        """Whether the lower bound on memory fits, or None if the model's size is unknown."""
        return (
            None
            if self.resolved.min_gpus is None
            else self.spread(self.resolved.gpus) >= self.resolved.min_gpus
        )

    @property
    def has_enough_gpus(self) -> NDArray[np.bool_]:
        """Whether there are enough GPUs without relying on offloading that is not priced."""
        needed = self.resolved.needed_gpus
        return self.spread(self.resolved.gpus) >= (1.0 if needed is None else needed)

    @property
    def expected_memory_bytes(self) -> Array | None:
        """The expected peak memory per GPU, or None if the model's size is unknown."""
        parts = self.resolved.expected_memory
        return self.spread(sum(parts.values())) if parts else None


def estimate_grid(run: Scenario, **varied: ArrayLike) -> GridEstimate:
    """Estimate `run` with some fields replaced by arrays, which broadcast.

    Each element equals the estimate of the run so edited, with a stated speed pinned to its present count.
    `size_factor` scales the model in its own proportions.
    """
    arrays = {field: _checked(field, values) for field, values in varied.items()}
    try:
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{field} {array.shape}" for field, array in arrays.items())
        raise InputError(f"These arrays do not broadcast together: {shapes}.") from None
    # A new speed is stated at the run's own count, so that count stays out of the edit.
    firsts = {field: float(arrays[field].flat[0]) for field in arrays if field not in ("size_factor", "gpus")}
    if firsts:
        run = run.edit(**firsts)
    if "gpus" in arrays:
        run = with_pin(run)
    resolved = resolve(run, card=None, fit=None, **arrays)
    return GridEstimate(resolved, overheads.bill(resolved), shape)


def _checked(field: str, values: ArrayLike) -> Array:
    if field not in VARIABLE:
        raise InputError(f"{field} cannot vary in a grid; these can: {', '.join(VARIABLE)}.", field)
    declared = _SIZE_FACTOR if field == "size_factor" else Scenario.declared(field)
    try:
        # Convert to float64 first: products of NumPy integers overflow silently.
        array = np.asarray(values, dtype=np.float64)
        suspects = [array.min(), array.max()]
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{declared.label} must be one or more numbers.", field) from None
    if isinstance(declared, Quantity) and declared.kind == "whole":
        suspects += list(array[array != np.floor(array)][:1])
    try:
        for value in suspects:
            declared.read(float(value))
    except InputError as error:
        raise InputError(str(error), field) from None
    return array
