"""The forecast of a running request's total, from its training log."""

from datetime import date

from pydantic import BaseModel, ConfigDict

from costcore.base import display
from flopsheet.ledger.money import FundUnit

TOLERANCE = 0.01  # in USD or GPU-hours. A smaller excess over an approval is rounding.


class RequestForecast(BaseModel):
    """A forecast for a whole request. It is stored in ledgers, so a new field needs a default."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    usd: float
    gpu_hours: float
    low_usd: float
    high_usd: float
    step: int
    total_steps: int | None  # If it is unknown, the amounts are those so far.
    usd_by_run: dict[int, float] = {}  # the latest forecast of each of the request's runs
    failure: str = ""  # why the run stopped, if its log ends in a crash
    by: str = ""
    made_on: date | None = None

    def excess(self, approved_usd: float, approved_gpu_hours: float) -> str:
        """Describe how far the forecast exceeds an approval in a unit that it has. Return "" if it does not."""
        for unit, forecast, approved in (
            (FundUnit.USD, self.usd, approved_usd),
            (FundUnit.GPU_HOURS, self.gpu_hours, approved_gpu_hours),
        ):
            if approved and forecast - approved >= TOLERANCE:
                return f"{unit.about(forecast - approved)} over the {unit.show(approved)} approved"
        return ""

    def against(self, approved_usd: float, approved_gpu_hours: float) -> str:
        """Compare the forecast with an approval, as a phrase."""
        inside = f"inside the {display.usd_exact(approved_usd)} approved"
        if not approved_usd:
            inside = f"inside the {FundUnit.GPU_HOURS.show(approved_gpu_hours)} approved"
        elif self.high_usd - approved_usd >= TOLERANCE:
            inside += ", though the top of its range is not"
        return self.excess(approved_usd, approved_gpu_hours) or inside

    def describe(self, approved_usd: float, approved_gpu_hours: float) -> str:
        """Return the forecast, its comparison with an approval and its source, as a sentence with no subject."""
        verb = "has already cost"
        step = f"step {self.step:,}"
        if self.total_steps:
            verb = "is forecast to cost"
            step += f" of {self.total_steps:,}"
        if self.failure:
            verb = f"has failed ({self.failure}) after costing"
        comparison = self.against(approved_usd, approved_gpu_hours)
        amount = display.usd(self.usd) if approved_usd else display.gpu_hours(self.gpu_hours)
        return f"{verb} {amount}, {comparison} (from its log at {step}, on {self.made_on})"
