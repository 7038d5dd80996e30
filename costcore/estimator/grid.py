"""Many variations of one run at once."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from costcore.estimator.bill import Bill, bill_of
from costcore.estimator.degrees import check_degrees
from costcore.estimator.moving import with_pin
from costcore.estimator.resolved import resolve
from costcore.estimator.scenario import ONLY_TIMED, SPEEDS, Scenario
from costcore.formulas import Array, Numbers

VARIABLE = (
    *("params", "active_params", "size_factor", "tokens", "samples", "seq_len", "batch_tokens"),
    *("gpus", "measured_on", "price", "interrupt_every", *SPEEDS),
    *("steps", "dataset_tokens", "examples", "tokens_per_example", "passes"),
    *("micro_batch", "lora_rank", "teacher", "resolution", "audio_hours", "clip_seconds"),
    *("prompts_per_step", "samples_per_prompt", "prompt_tokens", "response_tokens", "max_response_tokens"),
)
_SIZE_FACTOR = Quantity("Size factor", "", "number", 1e-6, 1e6)

_BLOCK_SIZE = 12_000

T = TypeVar("T")


@dataclass(frozen=True)
class Spend(Generic[T]):
    """GPU-hours, wall time and dollars. A CPU machine has no GPU-hours, and is billed for the wall time."""

    gpu_hours: T
    wall_hours: T
    cost_usd: T


@dataclass(frozen=True)
class GridEstimate:
    """Like an Estimate, with arrays of one broadcast shape. Figures are computed when first read."""

    shape: tuple[int, ...]
    blocks: list[tuple[Any, Bill]]  # the flat indexes of each block, and its bill

    @classmethod
    def of(cls, bill: Bill, shape: tuple[int, ...] = ()) -> Self:
        """Return the grid of one bill."""
        return cls(shape, [(..., bill)])

    @property
    def bill(self) -> Bill:
        """The bill of a grid that is small enough to be one block."""
        ((_, bill),) = self.blocks
        return bill

    def gather(self, figure: Callable[[Bill], Any]) -> Array:
        """Return a figure of the bill for each element."""
        if len(self.blocks) == 1:
            return np.broadcast_to(np.asarray(figure(self.bill), dtype=np.float64), self.shape)
        values = np.empty(math.prod(self.shape))
        for indexes, bill in self.blocks:
            values[indexes] = figure(bill)
        return values.reshape(self.shape)

    def _known(self, figure: Callable[[Bill], Any]) -> Array | None:
        return None if figure(self.blocks[0][1]) is None else self.gather(figure)

    @cached_property
    def _gpus_and_price(self) -> tuple[Array, Array]:
        return self.gather(attrgetter("resolved.gpus")), self.gather(
            lambda bill: bill.resolved.required_price()
        )

    def _spend(self, figure: Callable[[Bill], Numbers]) -> Spend[Array]:
        hours, (gpus, price) = self.gather(figure), self._gpus_and_price
        return Spend(self.blocks[0][1].gpu_hours_in(hours), hours / gpus, hours * price)

    @cached_property
    def textbook(self) -> Spend[Array]:
        """The cost of the weight FLOPs alone."""
        return self._spend(lambda bill: bill.throughput.textbook_gpu_hours)

    @cached_property
    def likely(self) -> Spend[Array]:
        """The expected cost, with all overheads."""
        return self._spend(lambda bill: bill.likely_gpu_hours)

    @cached_property
    def low(self) -> Spend[Array]:
        """The low end of the 80% range."""
        return self._spend(lambda bill: bill.likely_gpu_hours * bill.range_factors[0])

    @cached_property
    def high(self) -> Spend[Array]:
        """The high end of the 80% range."""
        return self._spend(lambda bill: bill.likely_gpu_hours * bill.range_factors[1])

    @property
    def flops(self) -> Array | None:
        """The textbook FLOPs, or None if the model's size is unknown."""
        return self._known(lambda bill: bill.resolved.flops)

    @property
    def mfu(self) -> Array | None:
        """The MFU, or None if the FLOPs are unknown."""
        return self._known(lambda bill: bill.throughput.mfu)

    @property
    def fits(self) -> NDArray[np.bool_] | None:
        """Whether the expected peak memory fits, or None if the model's size is unknown."""
        fits = self._known(lambda bill: bill.sized_step and bill.sized_step.fits)
        return None if fits is None else fits.astype(bool)

    @property
    def expected_memory_bytes(self) -> Array | None:
        """The expected peak memory per GPU, or None if the model's size is unknown."""
        return self._known(lambda bill: bill.sized_step and sum(bill.sized_step.memory_parts.values()))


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
    if run.is_only_timed and "measured_on" in arrays:
        raise InputError(ONLY_TIMED, "measured_on")
    if run.card.is_cpu and "gpus" in arrays:
        raise InputError(
            "A CPU machine has no GPUs to add or compare. Time the run on a GPU for that.", "gpu"
        )
    # A new speed is stated at the run's own count, so that count stays out of the edit.
    firsts = {field: float(arrays[field].flat[0]) for field in arrays if field not in ("size_factor", "gpus")}
    if firsts:
        run = run.edit(**firsts)
    if "gpus" in arrays:
        run = with_pin(run)
        if run.gpu_multiple > 1:
            check_degrees(run, int(arrays["gpus"].flat[np.argmax(arrays["gpus"] % run.gpu_multiple)]))

    def price(indexes: Any) -> tuple[Any, Bill]:
        """Return one block's indexes and its bill."""
        block: dict[str, Any] = arrays
        if indexes is not ...:
            block = {field: _compact(values[indexes]) for field, values in flat.items()}
        resolved = resolve(run, card=None, fit=None, **block)
        resolved.data.check()
        return indexes, bill_of(resolved)

    if math.prod(shape) <= _BLOCK_SIZE:
        return GridEstimate(shape, [price(...)])
    flat = {field: np.broadcast_to(values, shape).ravel() for field, values in arrays.items()}
    # NumPy releases the GIL, so threads use every core.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return GridEstimate(
            shape, list(pool.map(price, _blocks(flat.get("gpus", np.ones(math.prod(shape))))))
        )


def _blocks(gpus: Array) -> Iterator[NDArray[np.intp]]:
    """Yield the indexes of each block of a large grid.

    A block's arrays stay in the processor's cache. Where it has one GPU count, few layouts need to be tried for it.
    """
    # NumPy sorts 16-bit integers in linear time. Larger counts share a key, which only makes their blocks slower.
    order = np.minimum(gpus, 2**16 - 1).astype(np.uint16).argsort(kind="stable")
    # Cut where the count changes, but not into blocks that are too small to be worth it.
    changes = np.flatnonzero(np.diff(gpus[order])) + 1
    cuts = changes[np.unique(changes // (_BLOCK_SIZE // 4), return_index=True)[1]]
    for group in np.split(order, cuts):
        yield from np.array_split(group, math.ceil(len(group) / _BLOCK_SIZE))


def _compact(values: Array) -> Numbers:
    return values if np.ptp(values) else values[0]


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
