"""Carbon intensity of electricity by country and cloud region, and data center overhead."""

from dataclasses import dataclass
from functools import cache
from statistics import mean

from costcore.base.errors import InputError, quoted
from costcore.catalog import optional, rows


@dataclass(frozen=True)
class Grid:
    """The electricity grid of a country or a cloud region."""

    id: str
    name: str
    grams_per_kwh: float
    provider: str = ""
    year: str = ""
    pue: float | None = None
    source: str = ""

    @property
    def label(self) -> str:
        """The name to show, with the provider and region id for a cloud region."""
        if self.provider:
            return f"{self.provider} {self.id} ({self.name})"
        return self.name


@cache
def grids() -> dict[str, Grid]:
    """Return the catalog's grids by id."""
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
    """Return the grid with this id or name, in any letter case. A country wins over a cloud region of the same name."""
    wanted = name.strip().lower()
    for region in grids().values():
        if wanted in (region.id.lower(), region.name.lower(), f"{region.provider}/{region.id}".lower()):
            return region
    raise InputError(
        f"Grid {quoted(name)} is not known. Give gCO2e per kWh, or one of {', '.join(grids())}.", "grid"
    )


@cache
def _fleet_pue() -> dict[str, float]:
    return {row["provider"]: float(row["pue"]) for row in rows("fleet_pue")}


def default_pue(region: Grid) -> tuple[float, str]:
    """Return the PUE and its source: the region's own, else its provider's, else the mean of the large clouds."""
    fleets = _fleet_pue()
    if region.pue:
        return region.pue, "reported for this region"
    if region.provider:
        return fleets[region.provider], f"{region.provider} fleet average"
    clouds = mean(pue for provider, pue in fleets.items() if provider != "on-premises")
    return clouds, f"assumed: mean of three cloud fleets; on premises it averages {fleets['on-premises']}"
