"""Reduce gpuhunt's prices for whole instances to one offer for each provider and GPU."""

import re
from collections import defaultdict
from collections.abc import Iterable
from statistics import median
from typing import Any

from costcore.catalog.accelerators import accelerators
from costcore.estimator.quantities import PRICE

# The providers whose catalogs gpuhunt publishes, with their names in our catalog.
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
# gpuhunt has one name for a GPU's SXM and PCIe forms. Only the instance's name tells them apart.
_PCIE_INSTANCE = re.compile(r"(?i)pcie|^standard_nc\d+ads_a100|^gpu_\dx_a100$")
# The first marks a price that needs a booking in advance, and the second a copy of another row.
_SKIPPED_FLAGS = {"gcp-dws-calendar-mode", "gcp-g4-preview"}
# Providers round a GPU's memory differently. A slice of a GPU has half of it or less.
_MEMORY_TOLERANCE = 0.15


def median_rates(instances: Iterable[dict[str, Any]]) -> dict[str, dict[str, float]]:
    """Return one provider's USD per GPU-hour, by GPU id and then by "on_demand" or "spot".

    Each rate is the median, over the provider's locations, of the cheapest instance there.
    """
    lowest: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for instance in instances:
        gpu, rate = _match_gpu(instance), instance["price"] / instance["gpu_count"]
        if gpu and PRICE.low <= rate <= PRICE.high and _SKIPPED_FLAGS.isdisjoint(instance["flags"]):
            by_location = lowest[gpu, "spot" if instance["spot"] else "on_demand"]
            by_location[instance["location"]] = min(by_location.get(instance["location"], rate), rate)
    rates: dict[str, dict[str, float]] = defaultdict(dict)
    for (gpu, terms), by_location in sorted(lowest.items()):
        rates[gpu][terms] = round(median(by_location.values()), 4)
    return rates


def _match_gpu(instance: dict[str, Any]) -> str | None:
    """Return the catalog's id, or None for an unknown GPU, a slice of one, or a TPU, which is priced by the pod."""
    name, memory_gb = str(instance["gpu_name"]).lower(), instance["gpu_memory"] or 0
    # gpuhunt's A100 is `a100-sxm-80`, its H100NVL is `h100-nvl`, and its A6000 is `rtx-a6000`.
    matches = [
        gpu.id
        for gpu in accelerators().values()
        if name.replace("rtxa", "a") == re.sub(r"-(sxm|pcie)\b.*|-", "", gpu.id).replace("rtxa", "a")
        and abs(memory_gb / gpu.memory_gb - 1) <= _MEMORY_TOLERANCE
    ]
    is_pcie = bool(_PCIE_INSTANCE.search(instance["instance_name"]))
    return min(matches, key=lambda gpu: ("pcie" in gpu) != is_pcie, default=None)
