"""GPUs in Slurm's AllocTRES, and in the AllocGRES of old exports."""

import math
import re
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

SHARED = ("shard", "mps")  # Slurm's two ways to give a job part of a GPU

_TRES = re.compile(r"(?:^|,) *gres/(gpu|shard|mps)(?::([^=,]+))?=([^,]*)")
# Some old releases print the number that stands for "gpu".
_GRES = re.compile(r"(?:^|,) *(gpu|7696487)(?::([^,:(]*[a-z][^,:(]*))?:(\d+)")
_NODES = re.compile(r"(?:^|,) *node=(\d{1,7})(?:,|$)")
_UNTYPED = "untyped"
_PART_OF_MIX = re.compile(r"([1-9]\d{0,8})×(\S+)", re.ASCII)


class Tres(NamedTuple):
    gpus: float  # NaN when the cell was cut before it could say
    gpu_type: str
    nodes: float
    shard: float = 0  # held in place of a whole GPU
    mps: float = 0
    may_hide_a_type: bool = False  # cut after a typed count, where another type or the total would follow


def allocation(cell: str) -> Tres:
    text = cell.lower()
    # The last token of a cut cell may have lost digits: =1+ could be 16.
    whole, _, stump = text[:-1].rpartition(",") if text.endswith("+") else (text, "", None)
    found: dict[str, list[tuple[str, int]]] = {name: [] for name in ("gpu", *SHARED)}
    for name, kind, count in _TRES.findall(whole) or _GRES.findall(whole):
        if not (count.isascii() and count.isdigit() and len(count) < 8):
            raise ValueError("has a GPU count that is not a whole number")
        found.get(name, found["gpu"]).append((kind, int(count)))
    name = next((name for name in found if _total(found[name])), "gpu")
    count, nodes = _total(found[name]), _NODES.search(whole)
    held = Tres(0, _type_name(found[name], count), int(nodes[1]) if nodes else math.nan)
    held = held._replace(**{"gpus" if name == "gpu" else name: count})  # type: ignore[arg-type]
    if stump is None or any(not kind for kind, _ in found[name]) or _is_past_gpus(text[:-1]):
        return held
    # Typed counts come before their total, so what is left of the total must agree with them.
    if name == "gpu" and count and f"gres/gpu={count}".startswith(stump):
        return held._replace(may_hide_a_type="=" not in stump)
    return Tres(math.nan, held.gpu_type, held.nodes)


def _total(counts: list[tuple[str, int]]) -> int:
    """The count with no type already includes the others."""
    return next((count for kind, count in counts if not kind), sum(count for _, count in counts))


def _is_past_gpus(text: str) -> bool:
    """Slurm lists resources in alphabetical order. A list in any other order may have its GPUs anywhere."""
    initials = re.findall(r"(?:^|,) *(\w)", text)
    return initials == sorted(initials) and initials[-1:] > ["g"]


def _type_name(found: list[tuple[str, int]], gpus: int) -> str:
    counts = Counter[str]()
    for kind, count in found:
        counts[kind] += count if kind else 0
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
