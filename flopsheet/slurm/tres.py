"""GPUs in Slurm's AllocTRES, and in the AllocGRES of old exports."""

import math
import re
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

_TRES = re.compile(r"(?:^|,) *gres/gpu(?::([^=,]+))?=([^,]*)")
_GRES = re.compile(r"(?:^|,) *gpu(?::([^,:(]*[a-z][^,:(]*))?:(\d+)")
_NODES = re.compile(r"(?:^|,) *node=(\d{1,7})(?:,|$)")
# Slurm lists resources in alphabetical order, so these come after any GPUs.
_AFTER_GPUS = re.compile(r"(?:^|,) *(license/|mem=|node=)")
_UNTYPED = "untyped"
_PART_OF_MIX = re.compile(r"([1-9]\d{0,8})×(\S+)", re.ASCII)


class Allocation(NamedTuple):
    gpus: float  # NaN when the cell was cut before it could say
    gpu_type: str
    nodes: float


def allocation(cell: str) -> Allocation:
    text = cell.lower()
    cut = text.endswith("+")
    if cut:
        # The last token may have lost digits: =1+ could be 16.
        text = text.rpartition(",")[0]
    found = _TRES.findall(text) or _GRES.findall(text)
    if not all(count.isascii() and count.isdigit() and len(count) < 8 for _, count in found):
        raise ValueError("has a GPU count that is not a whole number")
    untyped = [int(count) for kind, count in found if not kind]
    gpus = untyped[0] if untyped else sum(int(count) for _, count in found)
    nodes = _NODES.search(text)
    return Allocation(
        math.nan if cut and not found and not _AFTER_GPUS.search(text) else gpus,
        _type_name(found, gpus),
        int(nodes[1]) if nodes else math.nan,
    )


def _type_name(found: list[tuple[str, str]], gpus: int) -> str:
    counts = Counter[str]()
    for kind, count in found:
        counts[kind] += int(count) if kind else 0
    counts[_UNTYPED] = gpus - counts.total()
    held = sorted((+counts).items())
    if len(held) > 1:
        return " + ".join(f"{count}×{kind}" for kind, count in held)
    return next((kind for kind, _ in found if kind), "")


def gpu_shares(gpu: str) -> dict[str, Fraction]:
    """Each type's share of the GPU-hours of `a100`, or of a mix such as `1×a100 + 3×h100`. No type is ""."""
    parts = [_PART_OF_MIX.fullmatch(part) for part in gpu.split(" + ")]
    counts = {"" if part[2] == _UNTYPED else part[2]: int(part[1]) for part in parts if part}
    if len(parts) < 2 or len(counts) < len(parts):
        return {gpu: Fraction(1)}
    return {kind: Fraction(count, sum(counts.values())) for kind, count in counts.items()}
