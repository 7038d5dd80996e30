"""Energy and carbon of a number of GPU-hours, under a run's power settings."""

from dataclasses import dataclass

from costcore.base.calculation import Step
from costcore.catalog.grids import Grid, default_pue, grid, grids
from costcore.estimator.scenario import Scenario
from costcore.estimator.steps import Key, n
from costcore.formulas import carbon


@dataclass(frozen=True)
class Energy:
    """A run's energy use and emissions, with the calculation."""

    watts: float
    pue: float
    grid: Grid
    device_kwh: float
    facility_kwh: float
    co2e_kg: float
    working: tuple[Step, ...]


def energy_of(run: Scenario, gpu_hours: float) -> Energy | None:
    """Return the energy and emissions of these GPU-hours, or None for a custom GPU with no stated power."""
    watts = run.watts or run.card.watts
    if watts is None:
        return None
    region = grid(run.grid) if isinstance(run.grid, str) else Grid("", "your figure", run.grid)
    pue, pue_basis = (run.pue, "your figure") if run.pue else default_pue(region)
    device = float(carbon.device_kwh(gpu_hours, watts))
    facility = float(carbon.facility_kwh(gpu_hours, watts, pue))
    co2e = float(carbon.co2e_kg(facility, region.grams_per_kwh))
    working = (
        Key.DEVICE_ENERGY.step(
            f"{n(device)} kWh",
            f"{run.card.billed_unit}s × watts",
            f"{n(gpu_hours)} h × {n(watts)} W",
            "your watts" if run.watts else "assumed: the GPU's rated power, without the host",
        ),
        Key.FACILITY_ENERGY.step(
            f"{n(facility)} kWh",
            "device energy × PUE",
            f"{n(device)} × {n(pue)}",
            f"PUE: {pue_basis}",
        ),
        Key.EMISSIONS.step(
            f"{n(co2e)} kg CO₂e",
            "facility energy × grid intensity",
            f"{n(facility)} kWh × {n(region.grams_per_kwh)} g/kWh",
            f"{region.label} {region.year}".strip(),
        ),
    )
    return Energy(watts, pue, region, device, facility, co2e, working)


def on_other_grids(energy: Energy) -> list[tuple[Grid, float]]:
    """Return the kg of CO2e for the same energy in each country and on the run's own grid, cleanest first."""
    regions = {energy.grid, *(region for region in grids().values() if not region.provider)}
    ranked = sorted(regions, key=lambda region: region.grams_per_kwh)
    return [(region, float(carbon.co2e_kg(energy.facility_kwh, region.grams_per_kwh))) for region in ranked]
