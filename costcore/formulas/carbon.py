"""Energy and emissions (Patterson et al. 2021)."""

from costcore.formulas import Numbers


def device_kwh(gpu_hours: Numbers, watts: Numbers) -> Numbers:
    """Return the energy that the GPUs themselves draw, in kWh."""
    return gpu_hours * watts / 1000.0


def facility_kwh(gpu_hours: Numbers, watts: Numbers, pue: Numbers) -> Numbers:
    """Return the energy in kWh, including the data center's overhead (PUE)."""
    return device_kwh(gpu_hours, watts) * pue


def co2e_kg(kwh: Numbers, grams_per_kwh: Numbers) -> Numbers:
    """Return the emissions in kilograms of CO₂ equivalent."""
    return kwh * grams_per_kwh / 1000.0
