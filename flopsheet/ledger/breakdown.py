"""Spend by project, user or outcome, with the carbon of the hours whose GPU is known."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from costcore.base import display
from costcore.base.inputs import Choice
from costcore.estimator.energy import energy_of
from costcore.estimator.scenario import Scenario
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import WASTED_OUTCOMES
from flopsheet.ledger.ledger import Ledger, Total
from flopsheet.slurm.cards import card_named
from flopsheet.slurm.tres import gpu_shares


@dataclass
class Share:
    name: str
    gpu_hours: float = 0.0
    cost_usd: Decimal = Decimal(0)
    co2e_kg: float = 0.0
    unknown_gpu_hours: float = 0.0  # on GPUs of unknown type, which `co2e_kg` leaves out

    @property
    def carbon(self) -> str:
        if not self.co2e_kg:
            return "unknown" if self.unknown_gpu_hours or not self.gpu_hours else display.carbon(0)
        return ("at least " if self.unknown_gpu_hours else "") + display.carbon(self.co2e_kg)


@lru_cache(maxsize=1024)
def _kg_per_gpu_hour(gpu: str, grid: str | float, pue: float | None) -> float | None:
    total = 0.0
    for kind, share in gpu_shares(gpu).items():
        card = card_named(kind)
        energy = card and energy_of(Scenario(gpu_hours=1, gpu=card.id, grid=grid, pue=pue), 1.0)
        if not energy:
            return None
        total += share * energy.co2e_kg
    return total


class _Grouping(NamedTuple):
    facet: str  # which of the ledger's totals it reads
    name_of: Callable[[Total], str | None]  # None leaves a total out


_GROUPINGS = {
    "project": _Grouping("outcome", lambda total: total.project),
    "user": _Grouping("user", lambda total: total.label or "not stated"),
    "outcome": _Grouping("outcome", lambda total: total.label or "not stated"),
    "waste": _Grouping("outcome", lambda total: "waste" if total.label in WASTED_OUTCOMES else None),
}


def breakdown(
    ledger: Ledger,
    by: str,
    month: Month | None,
    project: str | None = None,
    grid: str | float = "world",
    pue: float | None = None,
) -> list[Share]:
    """Largest first. `by` is project, user, outcome, or "waste" for all that bought no result together."""
    grouping = _GROUPINGS[Choice("A breakdown", "", tuple(_GROUPINGS)).read(by)]
    shares: dict[str, Share] = {}
    for total in ledger.totals(grouping.facet, month):
        name = grouping.name_of(total)
        if name is None or project not in (None, total.project):
            continue
        share = shares.setdefault(name, Share(name))
        share.gpu_hours += total.gpu_hours
        share.cost_usd += total.cost_usd
        kg = _kg_per_gpu_hour(total.gpu, grid, pue)
        if kg is None:
            share.unknown_gpu_hours += total.gpu_hours
        else:
            share.co2e_kg += total.gpu_hours * kg
    return sorted(shares.values(), key=lambda share: (-share.cost_usd, share.name))
