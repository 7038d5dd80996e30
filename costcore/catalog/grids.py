"""Carbon intensity of electricity by country and cloud region, and data-centre overhead."""

from dataclasses import dataclass
from functools import cache
from statistics import mean

from costcore.base.errors import InputError, quoted
from costcore.catalog import optional, rows


@dataclass(frozen=True)
class Grid:
    id: str
    name: str
    grams_per_kwh: float
    provider: str = ""
    year: str = ""
    pue: float | None = None
    source: str = ""

    @property
    def label(self) -> str:
        return f"{self.provider} {self.id} ({self.name})" if self.provider else self.name


@cache
def grids() -> dict[str, Grid]:
    return {
        row["id"]: Grid(
            row["id"],
            row["name"],
            float(row["grams_per_kwh"]),
            row["provider"],
            row["year"],
            optional(row["pue"]),
            row["source"],
        )
        for row in rows("grids")
    }


def grid(name: str) -> Grid:
    """By id or name, in any letter case. A country comes before a cloud region of the same name."""
    wanted = name.strip().lower()
    for each in grids().values():
        if wanted in (each.id.lower(), each.name.lower(), f"{each.provider}/{each.id}".lower()):
            return each
    raise InputError(
        f"Grid {quoted(name)} is not known. Give gCO2e per kWh, or one of {', '.join(grids())}.", "grid"
    )


@cache
def _fleet_pue() -> dict[str, float]:
    return {row["provider"]: float(row["pue"]) for row in rows("fleet_pue")}


def default_pue(region: Grid) -> tuple[float, str]:
    """The region's own figure, else its provider's, else the large clouds' mean; and which it was."""
    fleets = _fleet_pue()
    if region.pue:
        return region.pue, "reported for this region"
    if region.provider:
        return fleets[region.provider], f"{region.provider} fleet average"
    clouds = mean(pue for provider, pue in fleets.items() if provider != "on-premises")
    return clouds, f"assumed: mean of three cloud fleets; on premises it averages {fleets['on-premises']}"
