"""Which parallel degrees and GPU counts go together."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from costcore.base.errors import InputError
from costcore.estimator.conditions import DEGREES, Conditions
from costcore.estimator.quantities import MAX_GPUS
from costcore.formulas import Array, flops


def divisors(number: int) -> list[int]:
    """Return the divisors of a number in ascending order."""
    small = [divisor for divisor in range(1, math.isqrt(number) + 1) if number % divisor == 0]
    return sorted({*small, *(number // divisor for divisor in small)})


@lru_cache(maxsize=64)
def cluster_sizes(node_size: int, multiple: int = 1) -> Array:
    """Return the GPU counts to search: parts of a node, up to 16 nodes, and then eight counts for each doubling.

    Clusters come in such round sizes, which many layouts divide. Each count is a multiple of `multiple`.
    """
    nodes = [*range(1, 16), *(count * 2**power for power in range(1, 21) for count in range(8, 16))]
    counts = np.union1d(divisors(node_size), math.lcm(node_size, multiple) * np.array(nodes)).astype(float)
    return np.compress((counts % multiple == 0) & (counts <= MAX_GPUS), counts)


def layer_count(run: Conditions) -> int | None:
    """Return the model's layers, which are assumed if only its size is known. Without a size, return None."""
    if run.model:
        return run.model.layers
    params = run.active_params or run.params
    return math.ceil(flops.typical_shape(params)[0]) if params else None


def check_degrees(run: Conditions, gpus: int | None) -> None:
    """Raise an InputError that names both conflicting inputs and the nearest valid value, if a degree is impossible."""
    model = run.model
    if run.tp and model and model.heads and model.heads % run.tp:
        valid = divisors(math.gcd(model.heads, gpus or 0))
        raise _impossible(run, "tp", f"does not divide the model's {model.heads:,} attention heads", valid)
    layers = layer_count(run)
    if run.pp and layers and run.pp > layers:
        valid = [stages for stages in range(1, layers + 1) if (gpus or 0) % (stages * (run.tp or 1)) == 0]
        assumed = "" if model else " (assumed from its size)"
        raise _impossible(run, "pp", f"is more stages than the model's {layers:,} layers{assumed}", valid)
    if run.cp and run.seq_len and run.seq_len % run.cp:
        valid = divisors(math.gcd(run.seq_len, gpus or 0))
        raise _impossible(run, "cp", f"does not divide the sequence length of {run.seq_len:,}", valid)
    if run.ep and run.ep > 1 and not run.is_sparse:
        raise _impossible(run, "ep", "needs a mixture of experts, and the model is dense", [1])
    if run.ep and model and model.experts and model.experts % run.ep:
        valid = divisors(math.gcd(model.experts, gpus or 0))
        raise _impossible(run, "ep", f"does not divide the model's {model.experts:,} experts", valid)
    if gpus and gpus % run.gpu_multiple:
        raise _does_not_divide(run, gpus)


def _does_not_divide(run: Conditions, gpus: int) -> InputError:
    """Return the error for the first degree that does not divide what the earlier ones leave of the GPUs."""
    left, earlier = gpus, ""
    for degree in DEGREES:
        value = getattr(run, degree) or 1
        if left % value:
            break
        left //= value
        if value > 1:
            earlier += f" / {degree} {value:,}"
    count = max(round(gpus / run.gpu_multiple), 1) * run.gpu_multiple
    error = _impossible(
        run, degree, f"does not divide the GPU count (gpus {gpus:,}{earlier})", divisors(left)
    )
    return InputError(f"{error} The nearest GPU count for this layout is {count:,}.", degree)


def _impossible(run: Conditions, degree: str, problem: str, valid: Iterable[int]) -> InputError:
    value = getattr(run, degree)
    nearest = min(valid, key=lambda other: abs(other - value), default=1)
    label = run.declared(degree).label
    return InputError(
        f"{label} ({degree}) {value:,} {problem}. The nearest valid {degree} is {nearest:,}.", degree
    )
