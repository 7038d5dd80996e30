"""What a running request is forecast to come to, as its training log last showed."""

from datetime import date

from pydantic import BaseModel, ConfigDict

from costcore.base import display
from flopsheet.ledger.money import FundUnit

ROUNDING = 0.01


class Outlook(BaseModel):
    """For the whole request. Stored in ledgers: a new field needs a default."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    usd: float
    gpu_hours: float
    low_usd: float
    high_usd: float
    step: int
    total_steps: int | None  # With no known end, the amounts are those so far.
    usd_by_run: dict[int, float] = {}  # the latest forecast of each of its runs that has one
    failure: str = ""  # why the run stopped, if its log ends in a crash
    by: str = ""
    made_on: date | None = None

    def excess(self, approved_usd: float, approved_gpu_hours: float) -> str:
        """How far it passes an approval, which holds in both units. Empty if it does not."""
        pairs = (
            (FundUnit.USD, self.usd, approved_usd),
            (FundUnit.GPU_HOURS, self.gpu_hours, approved_gpu_hours),
        )
        passed = (
            f"{unit.about(likely - approved)} over the {unit.show(approved)} approved"
            for unit, likely, approved in pairs
            if likely - approved >= ROUNDING
        )
        return next(passed, "")

    def against(self, approved_usd: float, approved_gpu_hours: float) -> str:
        inside = f"inside the {display.usd_exact(approved_usd)} approved"
        near = ", though the top of its range is not" if self.high_usd - approved_usd >= ROUNDING else ""
        return self.excess(approved_usd, approved_gpu_hours) or inside + near

    def words(self, approved_usd: float, approved_gpu_hours: float) -> str:
        verb, total = (
            ("is forecast to cost", f" of {self.total_steps:,}")
            if self.total_steps
            else ("has already cost", "")
        )
        if self.failure:
            verb = f"has failed ({self.failure}) after costing"
        return (
            f"{verb} {display.usd(self.usd)}, {self.against(approved_usd, approved_gpu_hours)} "
            f"(from its log at step {self.step:,}{total}, on {self.made_on})"
        )
