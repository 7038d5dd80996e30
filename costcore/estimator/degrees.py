"""Which parallel degrees and GPU counts go together."""

import math
from functools import lru_cache

import numpy as np

from costcore.base.errors import InputError
from costcore.estimator.conditions import DEGREES, Conditions
from costcore.estimator.quantities import MAX_GPUS
from costcore.formulas import Array, flops

# Without a GPU count to divide, the nearest valid degree is sought below this.
_LARGEST_SUGGESTED = 4097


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
    step = math.lcm(node_size, multiple)
    counts = np.array(sorted({*divisors(node_size), *(step * count for count in nodes)}), dtype=float)
    return np.compress((counts % multiple == 0) & (counts <= MAX_GPUS), counts)


def layer_count(run: Conditions) -> int | None:
    """Return the model's layers, which are assumed if only its size is known. Without a size, return None."""
    if run.model:
        return run.model.layers
    params = run.active_params or run.params
    return math.ceil(flops.typical_shape(params)[0]) if params else None


def check_degrees(run: Conditions, gpus: int | None) -> None:
    """Raise an InputError that names both conflicting inputs and the nearest valid value, if a degree is impossible."""
    if gpus is None and math.lcm(run.card.node_size, run.gpu_multiple) > MAX_GPUS:
        largest = max(DEGREES, key=lambda degree: getattr(run, degree) or 1)
        raise InputError(
            f"In whole nodes, the parallel degrees need more than the limit of {MAX_GPUS:,} GPUs.", largest
        )
    left, earlier = gpus or 0, ""
    for degree in DEGREES:
        value = getattr(run, degree) or 1
        problem, advice = _model_problem(run, degree, value), ""
        if not problem and left % value:
            problem = f"does not divide the GPU count (gpus {gpus:,}{earlier})"
            count = max(round((gpus or 0) / run.gpu_multiple), 1) * run.gpu_multiple
            advice = f" The nearest GPU count for this layout is {count:,}."
        if problem:
            tried = divisors(left) if left else range(1, min(2 * value, _LARGEST_SUGGESTED))
            valid = (other for other in tried if not _model_problem(run, degree, other))
            nearest = min(valid, key=lambda other: abs(other - value))
            name = f"{run.declared(degree).label} ({degree}) {value:,}"
            raise InputError(f"{name} {problem}. The nearest valid {degree} is {nearest:,}.{advice}", degree)
        if value > 1:
            left, earlier = left // value, f"{earlier} / {degree} {value:,}"


def _model_problem(run: Conditions, degree: str, value: int) -> str:
    """Return why the model or its sequences cannot be split this many ways, or "" if they can."""
    model = run.model
    if value == 1:
        return ""
    if degree == "tp" and model and model.heads and model.heads % value:
        return f"does not divide the model's {model.heads:,} attention heads"
    if degree == "pp" and (layers := layer_count(run)) and value > layers:
        assumed = "" if model else " (assumed from its size)"
        return f"is more stages than the model's {layers:,} layers{assumed}"
    if degree == "cp" and run.seq_len and run.seq_len % value:
        return f"does not divide the sequence length of {run.seq_len:,}"
    if degree == "ep" and not run.is_sparse:
        return "needs a mixture of experts, and the model is dense"
    if degree == "ep" and model and model.experts and model.experts % value:
        return f"does not divide the model's {model.experts:,} experts"
    return ""
