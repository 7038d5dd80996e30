"""GPUs and other accelerators, with dense peaks."""

import math
import re
from dataclasses import dataclass
from functools import cache

from costcore.base.errors import InputError, quoted
from costcore.catalog import optional, rows

ALIASES = {"h100": "h100-sxm", "a100": "a100-sxm-80"}
PRECISIONS = ("bf16", "fp16", "fp8")

# An "80 GB" H100 reports 81,559 MiB. Assumption: other GPUs' labels are as close to GiB.
BYTES_PER_LABELED_GB = 81_559 * 2**20 / 80
# Assumption for a GPU whose memory bandwidth is not known: its peak FLOPs per byte of memory traffic.
TYPICAL_RIDGE = 200.0
# Assumption for a GPU whose best matrix product was not measured: between the A100's 87% and the H100's 80%.
ASSUMED_MATMUL_SHARE = 0.85

# Assumptions by class of GPU, used where the catalog has a blank.
# A TPU's own link also connects hosts, so it needs no network figure.
_ASSUMED_NODE_SIZE = {"consumer": 4, "pcie": 8, "datacenter": 8, "tpu": 4}
_ASSUMED_NETWORK_GBIT = {"consumer": 10.0, "pcie": 25.0, "datacenter": 200.0}
_ASSUMED_LINK_GB = {"consumer": 32.0, "pcie": 32.0, "datacenter": 300.0}


@dataclass(frozen=True)
class Accelerator:
    """A GPU or TPU. Peaks are dense, and a figure that is not known is None."""

    id: str
    name: str
    peak_tflops: float
    memory_gb: float
    vendor: str = ""
    kind: str = "datacenter"
    family: str = ""
    precisions: tuple[str, ...] = PRECISIONS
    fp16_tflops: float | None = None
    fp8_tflops: float | None = None
    best_matmul_tflops: float | None = None
    watts: float | None = None
    gpus_per_node: float | None = None
    node_link_gb_per_s: float | None = None
    network_gbit_per_s: float | None = None
    sources_agree: bool = True
    source: str = "your figures"
    memory_gb_per_s: float | None = None
    sold_only_by: str = ""  # the cloud, if only one offers this GPU

    @property
    def is_cpu(self) -> bool:
        """Whether this stands for a machine without a GPU."""
        return self.kind == "cpu"

    @property
    def billed_unit(self) -> str:
        """What a price is for: "GPU-hour" or "machine-hour"."""
        return "machine-hour" if self.is_cpu else "GPU-hour"

    def highest_mfu(self, precision: str) -> float:
        """Return the highest possible MFU.

        MFU refers to the 16-bit peak, so in fp8 it can pass 100%. An unknown fp8 peak is assumed to be double.
        """
        if precision != "fp8":
            return 1.0
        return self.fp8_tflops / self.peak_tflops if self.fp8_tflops else 2.0

    def peak_flops_per_s(self, precision: str) -> float:
        """Return the dense 16-bit peak, which MFU refers to in every precision."""
        return 1e12 * (self.fp16_tflops if precision == "fp16" and self.fp16_tflops else self.peak_tflops)

    @property
    def memory_bytes(self) -> float:
        """The usable memory, in bytes."""
        return self.memory_gb * BYTES_PER_LABELED_GB

    @property
    def memory_bytes_per_s(self) -> float:
        """The memory bandwidth. If it is not known, its ratio to the peak is that of a typical GPU."""
        return 1e9 * (self.memory_gb_per_s or 1e3 * self.peak_tflops / TYPICAL_RIDGE)

    @property
    def best_matmul_share(self) -> float:
        """The share of the peak that the best measured matrix product reaches, or else an assumed share."""
        return self.best_matmul_tflops / self.peak_tflops if self.best_matmul_tflops else ASSUMED_MATMUL_SHARE

    @property
    def ridge(self) -> float:
        """The roofline's ridge point: peak FLOPs per byte of memory traffic."""
        return 1e12 * self.peak_tflops / self.memory_bytes_per_s

    @property
    def generation(self) -> str:
        """The hardware generation. Measurements on one GPU apply to the others of its generation."""
        return self.family or self.id

    @property
    def node_size(self) -> int:
        """The number of GPUs in one node."""
        return int(self.gpus_per_node or _ASSUMED_NODE_SIZE[self.kind])

    @property
    def largest_cluster(self) -> float:
        """The most GPUs that can be rented with a network fit for training.

        Assumption: PCIe and consumer cards, and those sold one to a machine, come only as single machines.
        """
        return self.node_size if self.kind in ("pcie", "consumer") or self.node_size == 1 else math.inf

    @property
    def links(self) -> tuple[float, float, float]:
        """The node size, and the bytes per second inside a node and between nodes. Unknown ones are assumed."""
        link_gb = self.node_link_gb_per_s or _ASSUMED_LINK_GB[self.kind]
        network_gbit = self.network_gbit_per_s or _ASSUMED_NETWORK_GBIT.get(self.kind, 8 * link_gb)
        return float(self.node_size), link_gb * 1e9, network_gbit * 1e9 / 8

    @property
    def assumed_links(self) -> list[str]:
        """The names of the figures in `links` that are assumed."""
        figures = {
            "node size": self.gpus_per_node,
            "link speed": self.node_link_gb_per_s,
            "network speed": self.network_gbit_per_s,
        }
        return [name for name, figure in figures.items() if figure is None]


# Only a timed run uses it, so its peak and memory never reach a result. It is not in the catalog, and has no price.
CPU = Accelerator("cpu", "CPU machine", peak_tflops=1.0, memory_gb=1.0, kind="cpu", gpus_per_node=1)


@cache
def accelerators() -> dict[str, Accelerator]:
    """Return the catalog's accelerators by id."""
    return {
        row["id"]: Accelerator(
            id=row["id"],
            name=row["name"],
            peak_tflops=float(row["peak_tflops"]),
            memory_gb=float(row["memory_gb"]),
            vendor=row["vendor"],
            kind=row["kind"],
            family=row["family"],
            precisions=tuple(row["precisions"].split()),
            fp16_tflops=optional(row["fp16_tflops"]),
            fp8_tflops=optional(row["fp8_tflops"]),
            best_matmul_tflops=optional(row["best_matmul_tflops"]),
            watts=optional(row["watts"]),
            gpus_per_node=optional(row["gpus_per_node"]),
            node_link_gb_per_s=optional(row["node_link_gb_per_s"]),
            network_gbit_per_s=optional(row["network_gbit_per_s"]),
            sources_agree=row["sources_agree"] == "yes",
            source=row["source"],
            memory_gb_per_s=optional(row["memory_gb_per_s"]),
            sold_only_by=row["sold_only_by"],
        )
        for row in rows("accelerators")
    }


def _slug(text: str) -> str:
    return re.sub(r"[\s_]+", "-", text.strip().lower())


def match_accelerator(name: str) -> Accelerator | None:
    """Return the accelerator with this id, alias or display name in any letter case, or None."""
    slug = _slug(name)
    by_id = accelerators().get(ALIASES.get(slug, slug))
    return by_id or next((card for card in accelerators().values() if _slug(card.name) == slug), None)


def accelerator(name: str) -> Accelerator:
    """Return the accelerator with this name, or raise an InputError that lists the choices."""
    if _slug(name) == CPU.id:
        return CPU
    if card := match_accelerator(name):
        return card
    raise InputError(
        f"GPU {quoted(name)} is not in the catalog. Choose one of {', '.join(accelerators())}; "
        "cpu for a machine without one; or describe your own with its peak TFLOP/s, memory and price.",
        "gpu",
    )
