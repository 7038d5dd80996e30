"""GPUs in Slurm's AllocTRES, and in the AllocGRES of old exports."""

import math
import re
from typing import NamedTuple

_TRES = re.compile(r"(?:^|,) *gres/gpu(?::([^=,]+))?=([^,]*)")
_GRES = re.compile(r"(?:^|,) *gpu(?::([^,:(]*[a-z][^,:(]*))?:(\d+)")
_NODES = re.compile(r"(?:^|,) *node=(\d{1,7})(?:,|$)")
# Slurm lists resources in alphabetical order, so these come after any GPUs.
_AFTER_GPUS = re.compile(r"(?:^|,) *(license/|mem=|node=)")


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
        next((kind for kind, _ in found if kind), ""),
        int(nodes[1]) if nodes else math.nan,
    )
