"""Parse the GPUs in Slurm's AllocTRES field, and in the AllocGRES field of old exports."""

import math
import re
from collections import Counter, defaultdict
from fractions import Fraction
from typing import NamedTuple

# Slurm's resources for GPUs, each with its field in Allocation. Shards and MPS are parts of a GPU.
GPU_RESOURCES = {"gpu": "gpus", "shard": "shard", "mps": "mps"}

_TRES = re.compile(r"(?:^|,) *gres/(gpu|shard|mps)(?::([^=,]+))?=([^,]*)")
_GRES = re.compile(r"(?:^|,) *(gpu)(?::([^,:(]*[a-z][^,:(]*))?:(\d+)")
_GPU_PLUGIN_ID = "7696487:"  # what some old releases print in place of "gpu:"
_NODES = re.compile(r"(?:^|,) *node=(\d{1,7})(?:,|$)")
_UNTYPED = "untyped"
_PART_OF_MIX = re.compile(r"([1-9]\d{0,8})×(\S+)", re.ASCII)


class Allocation(NamedTuple):
    """The GPUs and nodes that one job was given."""

    gpu_type: str  # the site's name for it, or a mix such as `1×a100 + 3×h100`
    nodes: float
    gpus: float = 0  # NaN if the cell was truncated before the count
    shard: float = 0
    mps: float = 0
    may_hide_a_type: bool = False  # truncated after a typed count, where another type could have followed


def parse_allocation(cell: str) -> Allocation:
    """Return the allocation in a cell such as `cpu=8,gres/gpu:a100=2,node=1`. Raises ValueError.

    sacct ends a truncated cell with `+`. Its last entry is not trusted, since `=1+` could have been 16.
    """
    text, partial_entry = cell.lower().replace(_GPU_PLUGIN_ID, "gpu:"), ""
    if cell.endswith("+"):
        text, _, partial_entry = text[:-1].rpartition(",")
    counts_by_resource: dict[str, Counter[str]] = defaultdict(Counter)
    for resource, gpu_type, digits in _TRES.findall(text) or _GRES.findall(text):
        if not re.fullmatch("[0-9]{1,7}", digits):
            raise ValueError("has a GPU count that is not a whole number")
        if gpu_type or "" not in counts_by_resource[resource]:  # a repeated total must not add up
            counts_by_resource[resource][gpu_type] += int(digits)
    resource = next((name for name in GPU_RESOURCES if counts_by_resource[name].total()), "gpu")
    counts = counts_by_resource[resource]
    # The count without a type includes the typed ones.
    total = counts.get("", counts.total())
    nodes = _NODES.search(text)
    allocation = Allocation(_type_name(counts, total), int(nodes[1]) if nodes else math.nan)
    counted = allocation._replace(**{GPU_RESOURCES[resource]: total})  # type: ignore[arg-type]
    if not cell.endswith("+") or "" in counts or _is_truncated_after_gpus(cell.lower()):
        return counted
    # Typed counts come before their total, so what is left of the total must agree with them.
    if counted.gpus and f"gres/gpu={total}".startswith(partial_entry):
        return counted._replace(may_hide_a_type="=" not in partial_entry)
    return allocation._replace(gpus=math.nan)


def gpu_shares(gpu: str) -> dict[str, Fraction]:
    """Return each type's share of the GPU-hours, for `a100` or a mix such as `1×a100 + 3×h100`. No type is ""."""
    parts = [_PART_OF_MIX.fullmatch(part) for part in gpu.split(" + ")]
    counts = {"" if part[2] == _UNTYPED else part[2]: int(part[1]) for part in parts if part}
    if len(parts) < 2 or len(counts) < len(parts):
        return {gpu: Fraction(1)}
    return {gpu_type: Fraction(count, sum(counts.values())) for gpu_type, count in counts.items()}


def _is_truncated_after_gpus(text: str) -> bool:
    """Return whether the resources are in Slurm's alphabetical order, and the last one comes after `gres`."""
    initials = re.findall(r"(?:^|,) *(\w)", text)
    return initials == sorted(initials) and initials[-1:] > ["g"]


def _type_name(counts: Counter[str], total: int) -> str:
    """Return the job's one GPU type, or its mix of types with their counts."""
    typed = {gpu_type: count for gpu_type, count in counts.items() if gpu_type}
    mix = sorted((typed | {_UNTYPED: total - sum(typed.values())}).items())
    parts = [f"{count}×{gpu_type}" for gpu_type, count in mix if count > 0]
    if len(parts) > 1:
        return " + ".join(parts)
    return next(iter(typed), "")
