"""Spend by project, user or outcome, with the carbon of the hours whose GPU type is known."""

from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from costcore.base import display
from costcore.base.inputs import Choice
from costcore.estimator.energy import energy_of
from costcore.estimator.scenario import Scenario
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import WASTED_OUTCOMES
from flopsheet.ledger.ledger import Ledger
from flopsheet.slurm.gpu_names import match_site_gpu
from flopsheet.slurm.tres import gpu_shares

_GROUP_BY = Choice("A breakdown", "", ("project", "user", "outcome", "waste"))


@dataclass
class SpendGroup:
    """The spend of one project, user or outcome."""

    name: str
    gpu_hours: float = 0.0
    cost_usd: Decimal = Decimal(0)
    co2e_kg: float = 0.0
    unknown_gpu_hours: float = 0.0  # on GPUs of unknown type, which `co2e_kg` leaves out

    @property
    def carbon(self) -> str:
        """The emissions as text, marked if some hours are left out."""
        if self.gpu_hours and not self.unknown_gpu_hours:
            return display.carbon(self.co2e_kg)
        if self.co2e_kg:
            return f"at least {display.carbon(self.co2e_kg)}"
        return "unknown"


def breakdown(
    ledger: Ledger,
    by: str,
    month: Month | None,
    project: str | None = None,
    grid: str | float = "world",
    pue: float | None = None,
) -> list[SpendGroup]:
    """Return spend by project, user or outcome, largest first. "waste" is one group of all jobs with no result."""
    by = _GROUP_BY.read(by)
    groups: dict[str, SpendGroup] = {}
    for total in ledger.totals("user" if by == "user" else "outcome", month):
        if project not in (None, total.project) or (by == "waste" and total.label not in WASTED_OUTCOMES):
            continue
        name = {"project": total.project, "waste": "waste"}.get(by, total.label or "not stated")
        group = groups.setdefault(name, SpendGroup(name))
        group.gpu_hours += total.gpu_hours
        group.cost_usd += total.cost_usd
        kg_per_gpu_hour = _co2e_kg_per_gpu_hour(total.gpu, grid, pue)
        if kg_per_gpu_hour is None:
            group.unknown_gpu_hours += total.gpu_hours
        else:
            group.co2e_kg += total.gpu_hours * kg_per_gpu_hour
    return sorted(groups.values(), key=lambda group: (-group.cost_usd, group.name))


@lru_cache(maxsize=1024)
def _co2e_kg_per_gpu_hour(gpu_names: str, grid: str | float, pue: float | None) -> float | None:
    """Return the average emissions of a job's GPUs, or None if any of them is of unknown type."""
    total_kg = 0.0
    for name, share in gpu_shares(gpu_names).items():
        gpu = match_site_gpu(name)
        energy = gpu and energy_of(Scenario(gpu_hours=1, gpu=gpu.id, grid=grid, pue=pue), 1.0)
        if not energy:
            return None
        total_kg += share * energy.co2e_kg
    return total_kg
