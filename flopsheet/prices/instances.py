"""From gpuhunt's whole instances to one offer for each provider and GPU."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import median
from typing import Any, NamedTuple

from costcore.catalog.accelerators import accelerators
from costcore.estimator.quantities import PRICE

# The providers whose catalogs gpuhunt publishes, with their names in ours.
PROVIDERS = {
    "aws": "AWS",
    "azure": "Azure",
    "gcp": "GCP",
    "oci": "OCI",
    "nebius": "Nebius",
    "lambdalabs": "Lambda",
    "runpod": "RunPod",
    "verda": "Verda",
    "cloudrift": "CloudRift",
}
# gpuhunt gives one name to a card's SXM and PCIe forms. Only the instance's name tells them apart.
_IS_PCIE = re.compile(r"(?i)pcie|^standard_nc\d+ads_a100|^gpu_\dx_a100$")
# A price that needs a booking in advance, and a copy of another row.
_LEFT_OUT_FLAGS = {"gcp-dws-calendar-mode", "gcp-g4-preview"}
# Providers round a card's memory differently. A slice of a card has half or less.
_SAME_MEMORY = 0.15


class Rates(NamedTuple):
    """Dollars per GPU-hour."""

    gpu: str
    on_demand: float | None
    spot: float | None


def rates_in(items: Iterable[dict[str, Any]]) -> Iterator[Rates]:
    """Each is the median over the provider's locations of the cheapest instance there."""
    lowest: dict[tuple[str, bool], dict[str, float]] = defaultdict(dict)
    for item in items:
        gpu, each = _gpu_of(item), item["price"] / item["gpu_count"]
        if gpu and PRICE.low <= each <= PRICE.high and not _LEFT_OUT_FLAGS.intersection(item["flags"]):
            places = lowest[gpu, item["spot"]]
            places[item["location"]] = min(places.get(item["location"], each), each)
    for gpu in sorted({gpu for gpu, _ in lowest}):
        both = (lowest[gpu, spot].values() for spot in (False, True))
        yield Rates(gpu, *(round(median(each), 4) if each else None for each in both))


def _gpu_of(item: dict[str, Any]) -> str | None:
    """None for a card that our catalog lacks, for a slice of one, and for TPUs, which are priced by the pod."""
    name, memory = str(item["gpu_name"]).lower(), item["gpu_memory"] or 0
    cards = [
        card
        for card in accelerators().values()
        if name in _names_of(card.id) and abs(memory / card.memory_gb - 1) <= _SAME_MEMORY
    ]
    is_pcie = bool(_IS_PCIE.search(item["instance_name"]))
    return min(cards, key=lambda card: ("pcie" in card.id) != is_pcie).id if cards else None


def _names_of(gpu: str) -> set[str]:
    """`a100-sxm-80` is A100 there, `h100-nvl` is H100NVL, and `rtx-a6000` is A6000."""
    bare = re.sub(r"-(sxm|pcie)\b.*|-", "", gpu)
    return {bare, bare.replace("rtxa", "a")}
