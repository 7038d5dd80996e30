"""On-demand, reserved or owned: the cost of a used GPU-hour against the share of time in use."""

from dataclasses import dataclass
from typing import Annotated

from costcore.base import display
from costcore.base.calculation import Step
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
    """Every default here is an assumption for the user to replace."""

    share_used: Annotated[
        float, Quantity("Share of time used", "How much of the time the GPUs do work.", "fraction", 0.01, 1)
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
    life_years: Annotated[float, Quantity("Life in years", "Until it is replaced.", "number", 0.1, 20)] = 4.0
    usd_per_kwh: Annotated[float, Quantity("Electricity per kWh", "At the meter.", "usd", 0, 10)] = 0.12
    upkeep_usd: Annotated[
        float, Quantity("Upkeep per year", "Per GPU: space, staff and repairs.", "usd", 0, 1e6)
    ] = 0.0
    idle_power: Annotated[
        float, Quantity("Idle power", "An idle GPU's power, as a share of a busy one's.", "fraction", 0, 1)
    ] = 0.15


@dataclass(frozen=True)
class Tariff:
    """Dollars per GPU-hour: one part is paid around the clock, the other only while working."""

    name: str
    always: float
    when_used: float

    def per_used_hour(self, share_used: Numbers) -> Numbers:
        return self.always / share_used + self.when_used

    def break_even(self, other: "Tariff") -> float | None:
        """The share of time used at which the two cost the same, if there is one."""
        if self.when_used == other.when_used:
            return None
        share = (self.always - other.always) / (other.when_used - self.when_used)
        return share if 0 < share <= 1 else None


@dataclass(frozen=True)
class OwnershipChoice:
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
        return self.on_demand, self.reserved, self.owned

    def rate(self, tariff: Tariff) -> float:
        return float(tariff.per_used_hour(self.inputs.share_used))

    @property
    def idle_gpu_hours(self) -> float:
        """In a month."""
        return (1 - self.inputs.share_used) * self.gpus * HOURS_PER_MONTH

    def idle_usd(self, tariff: Tariff) -> float:
        return self.idle_gpu_hours * tariff.always

    @property
    def idle_co2e_kg(self) -> float:
        return self.idle_gpu_hours * self.inputs.idle_power * self.busy_hour.co2e_kg

    @property
    def sentence(self) -> str:
        best, *others = sorted(self.tariffs, key=self.rate)
        rest = " and ".join(f"{display.usd(self.rate(each))} {each.name.lower()}" for each in others)
        return (
            f"Used {display.percent(self.inputs.share_used)} of the time, {best.name.lower()} capacity is cheapest: "
            f"{display.usd(self.rate(best))} for each GPU-hour of work, against {rest}."
        )

    @property
    def working(self) -> list[Step]:
        n, own = display.precise, self.inputs
        share, kwh = n(own.share_used), n(self.busy_hour.facility_kwh)

        def rate(value: float) -> str:
            return f"${n(value)} per GPU-hour"

        reserved = (
            "your price"
            if own.reserved_price
            else f"assumed: {display.percent(ASSUMED_RESERVED_SHARE)} of list"
        )
        steps = [
            Step(
                "On-demand",
                rate(self.rate(self.on_demand)),
                "list × (1 − discount)",
                f"${n(self.list_price)} × (1 − {n(own.discount)})",
            ),
            Step(
                "Reserved",
                rate(self.rate(self.reserved)),
                "price / share used",
                f"${n(self.reserved.always)} / {share}",
                reserved,
            ),
            Step(
                "Owned, around the clock",
                rate(self.owned.always),
                "(purchase / life + upkeep) / 8,760 h + idle share × kWh × electricity",
                f"(${n(self.purchase_usd)} / {n(own.life_years)} + ${n(own.upkeep_usd)}) / 8,760 + "
                f"{n(own.idle_power)} × {kwh} × ${n(own.usd_per_kwh)}",
                "your purchase price"
                if own.purchase_usd
                else "assumed: the purchase equals one year of list rent",
            ),
            Step(
                "Owned",
                rate(self.rate(self.owned)),
                "around the clock / share used + power above idle",
                f"${n(self.owned.always)} / {share} + ${n(self.owned.when_used)}",
            ),
        ]
        for tariff in (self.reserved, self.owned):
            even = tariff.break_even(self.on_demand)
            steps.append(
                Step(
                    f"{tariff.name} breaks even with on-demand",
                    f"{display.percent(even)} of the time used" if even else "never",
                    "cost around the clock / (on-demand − cost while working)",
                    f"${n(tariff.always)} / (${n(self.on_demand.when_used)} − ${n(tariff.when_used)})",
                )
            )
        idle = n(self.idle_gpu_hours)
        return [
            *steps,
            Step(
                "Idle time",
                f"{idle} GPU-hours a month",
                "(1 − share used) × GPUs × 730 h",
                f"(1 − {share}) × {self.gpus:,} × 730",
            ),
            Step(
                "Idle emissions",
                f"{n(self.idle_co2e_kg)} kg CO₂e a month",
                "idle time × idle share × a busy hour's emissions",
                f"{idle} × {n(own.idle_power)} × {n(self.busy_hour.co2e_kg)} kg",
            ),
        ]


def choose_ownership(inputs: Ownership, run: Scenario, gpus: int, list_price: float) -> OwnershipChoice:
    busy_hour = energy_of(run, 1.0)
    if busy_hour is None:
        raise InputError("Owning a GPU means paying for its power. Give its watts.", "watts")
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
