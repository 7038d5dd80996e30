"""On-demand, reserved or owned: the cost of a used GPU-hour against the share of time in use."""

from dataclasses import dataclass
from typing import Annotated

from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from costcore.estimator.energy import Energy, energy_of
from costcore.estimator.scenario import Scenario
from costcore.formulas import Numbers

HOURS_PER_YEAR = 8760.0
HOURS_PER_MONTH = HOURS_PER_YEAR / 12
# Assumption: the catalog's two one-year commitments cost 63% and 69% of their on-demand price.
ASSUMED_RESERVED_SHARE = 0.65


class Ownership(Inputs):
    """The inputs for reserved and owned GPUs. Every default is an assumption for the user to replace."""

    share_used: Annotated[
        float,
        Quantity("Share of time used", "The share of time that the GPUs are busy.", "fraction", 0.01, 1),
    ] = 0.6
    discount: Annotated[
        float, Quantity("Discount on list price", "Taken off the on-demand price.", "fraction", 0, 0.95)
    ] = 0.0
    reserved_price: Annotated[
        float | None, Quantity("Reserved price", "Per GPU-hour, used or not.", "usd", 1e-4, 1e3)
    ] = None
    purchase_usd: Annotated[
        float | None,
        Quantity("Purchase price", "Per GPU, with its share of server and network.", "usd", 1, 1e7),
    ] = None
    life_years: Annotated[
        float, Quantity("Lifetime in years", "Until it is replaced.", "number", 0.1, 20)
    ] = 4.0
    usd_per_kwh: Annotated[float, Quantity("Electricity per kWh", "At the meter.", "usd", 0, 10)] = 0.12
    upkeep_usd: Annotated[
        float, Quantity("Upkeep per year", "Per GPU: space, staff and repairs.", "usd", 0, 1e6)
    ] = 0.0
    idle_power: Annotated[
        float, Quantity("Idle power", "An idle GPU's power, as a share of a busy one's.", "fraction", 0, 1)
    ] = 0.15


@dataclass(frozen=True)
class Tariff:
    """A price in USD per GPU-hour: `always` is paid around the clock, and `when_used` only while working."""

    name: str
    always: float
    when_used: float

    def per_used_hour(self, share_used: Numbers) -> Numbers:
        """Return the cost of a GPU-hour of work, at this share of time used."""
        return self.always / share_used + self.when_used

    def break_even(self, other: "Tariff") -> float | None:
        """Return the share of time used at which the two cost the same, or None."""
        if self.when_used == other.when_used:
            return None
        share = (self.always - other.always) / (other.when_used - self.when_used)
        if 0 < share <= 1:
            return share
        return None


@dataclass(frozen=True)
class OwnershipChoice:
    """The three ways to pay for a cluster."""

    inputs: Ownership
    gpus: int
    list_price: float
    purchase_usd: float
    busy_hour: Energy
    on_demand: Tariff
    reserved: Tariff
    owned: Tariff

    @property
    def tariffs(self) -> tuple[Tariff, Tariff, Tariff]:
        """The on-demand, reserved and owned tariffs."""
        return self.on_demand, self.reserved, self.owned

    def rate(self, tariff: Tariff) -> float:
        """Return the tariff's cost per GPU-hour of work, at the user's share of time used."""
        return float(tariff.per_used_hour(self.inputs.share_used))

    @property
    def idle_gpu_hours(self) -> float:
        """The idle GPU-hours in a month."""
        return (1 - self.inputs.share_used) * self.gpus * HOURS_PER_MONTH

    @property
    def idle_co2e_kg(self) -> float:
        """The emissions of idle GPUs in a month."""
        return self.idle_gpu_hours * self.inputs.idle_power * self.busy_hour.co2e_kg


def choose_ownership(inputs: Ownership, run: Scenario, gpus: int, list_price: float) -> OwnershipChoice:
    """Return the three tariffs for a GPU that rents for `list_price` USD per hour."""
    if run.card.is_cpu:
        raise InputError(
            "This compares ways to pay for GPUs, and your run is on a CPU machine. Choose a GPU.", "gpu"
        )
    busy_hour = energy_of(run, 1.0)
    if busy_hour is None:
        raise InputError("Owning a GPU means paying for its power. Enter its power draw in watts.", "watts")
    purchase = inputs.purchase_usd or list_price * HOURS_PER_YEAR
    power = busy_hour.facility_kwh * inputs.usd_per_kwh
    capital = (purchase / inputs.life_years + inputs.upkeep_usd) / HOURS_PER_YEAR
    return OwnershipChoice(
        inputs,
        gpus,
        list_price,
        purchase,
        busy_hour,
        Tariff("On-demand", 0.0, list_price * (1 - inputs.discount)),
        Tariff("Reserved", inputs.reserved_price or ASSUMED_RESERVED_SHARE * list_price, 0.0),
        Tariff("Owned", capital + inputs.idle_power * power, (1 - inputs.idle_power) * power),
    )
