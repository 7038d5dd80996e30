"""Extrapolates a pilot's cost to a larger project: cost = pilot × scale^k."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from costcore.base import display
from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.example_data import ExampleFlag
from costcore.base.inputs import Choice, Quantity
from costcore.estimator.quantities import EXPONENT
from costcore.formulas import growth

PILOT_COST = Quantity("Pilot cost", "The pilot's total cost, including tuning and reruns.", "usd", 0.01, 1e9)
MAX_PILOTS = 50

# The part of k that follows from compute = 6ND, by what grows.
COMPUTE_PART = {"Model or data": 1.0, "Model and data": 2.0}

PRESETS = {
    "Straight line": ("Model or data", 1.0),
    "A little more tuning": ("Model or data", 1.2),
    "Much more tuning": ("Model or data", 1.5),
    "Data grows with the model": ("Model and data", 2.0),
    "Small pilots do the tuning": ("Model and data", 1.7),
}


class Pilot(Inputs):
    """A finished small project, used to fit k."""

    scale: Annotated[
        float, Quantity("Pilot scale", "Size as a multiple of the base pilot's.", "number", 1e-3, 1e4)
    ]
    cost_usd: Annotated[float, PILOT_COST]
    invented: ExampleFlag = False


class ScaleUp(Inputs):
    """The inputs of the Scale up page."""

    pilot_usd: Annotated[float, PILOT_COST] = 720.0
    scale: Annotated[
        float, Quantity("Scale", "How many times larger the project is than the pilot.", "number", 1.1, 1e4)
    ] = 10.0
    k: Annotated[float, EXPONENT] = 1.2
    grows: Annotated[
        str,
        Choice(
            "What grows",
            "Compute is 6 × parameters × tokens, so growing both makes it quadratic in scale.",
            tuple(COMPUTE_PART),
        ),
    ] = "Model or data"
    axes: Annotated[str, Choice("Axes", "On log axes a power law is a straight line.", ("Linear", "Log"))] = (
        "Linear"
    )
    pilots: tuple[Pilot, ...] = Field(default=(), max_length=MAX_PILOTS)
    fitted: bool = False  # k and the pilot cost come from the fit, rounded for display

    def edit(self, /, **changes: Any) -> Self:
        """Return a changed copy. A new k, pilot cost or list of pilots takes the curve off the fit."""
        if changes.keys() & {"k", "pilot_usd", "pilots"}:
            changes.setdefault("fitted", False)
        return super().edit(**changes)

    def growing(self, grows: str) -> "ScaleUp":
        """Return a copy in which `grows` is scaled. The tuning part of an assumed k stays the same, and a fit stays."""
        if self.fitted:
            return self.edit(grows=grows)
        k = round(self.k + COMPUTE_PART[grows] - COMPUTE_PART[self.grows], 9)
        return self.edit(grows=grows, k=min(max(k, EXPONENT.low), EXPONENT.high))

    def with_pilots(self, pilots: list[dict[str, object]]) -> "ScaleUp":
        """Return a copy with these pilots, and with k and the pilot cost fitted to them if possible."""
        plan = self.edit(pilots=pilots)
        fit = fit_pilots(plan.pilots)
        if fit is None:
            return plan
        try:
            return plan.edit(k=round(fit.k, 2), pilot_usd=display.rounded(fit.pilot_usd, 4), fitted=True)
        except InputError:
            # The fit is out of bounds. The page warns about it.
            return plan


@dataclass(frozen=True)
class PilotFit:
    """A least-squares fit of log cost against log scale. Its intervals need three pilots."""

    k: float
    pilot_usd: float
    pilots: int
    largest_scale: float
    mean_log_scale: float
    log_scale_sum_squares: float  # about the mean
    margin: float | None  # residual standard deviation × Student's t, for 80%

    @property
    def k_interval(self) -> tuple[float, float] | None:
        """The 80% confidence interval for k."""
        if self.margin is None:
            return None
        half_width = self.margin / self.log_scale_sum_squares**0.5
        return self.k - half_width, self.k + half_width

    def cost_interval(self, scale: float) -> tuple[float, float] | None:
        """Return the 80% prediction interval, in USD, for one project at this scale."""
        if self.margin is None:
            return None
        leverage = (
            1 + 1 / self.pilots + (np.log(scale) - self.mean_log_scale) ** 2 / self.log_scale_sum_squares
        )
        center, half_width = np.log(self.pilot_usd) + self.k * np.log(scale), self.margin * np.sqrt(leverage)
        low, high = np.exp(np.clip([center - half_width, center + half_width], -100, 100))
        return float(low), float(high)


def fit_pilots(pilots: tuple[Pilot, ...]) -> PilotFit | None:
    """Return the fit, or None unless two pilots differ in scale by at least 1%."""
    x, y = np.log([pilot.scale for pilot in pilots]), np.log([pilot.cost_usd for pilot in pilots])
    if len(x) < 2 or np.ptp(x) < 0.01:
        return None
    k, intercept = np.polyfit(x, y, 1)
    margin = None
    degrees_of_freedom = len(x) - 2
    if degrees_of_freedom:
        from scipy.special import stdtrit

        margin = float(
            stdtrit(degrees_of_freedom, 0.9)
            * np.sqrt(np.sum((y - intercept - k * x) ** 2) / degrees_of_freedom)
        )
    return PilotFit(
        k=float(k),
        pilot_usd=float(np.exp(np.clip(intercept, -100, 100))),
        pilots=len(x),
        largest_scale=max(pilot.scale for pilot in pilots),
        mean_log_scale=float(x.mean()),
        log_scale_sum_squares=float(np.sum((x - x.mean()) ** 2)),
        margin=margin,
    )


@dataclass(frozen=True)
class Forecast:
    """The scaled-up cost, and the linear (k = 1) guess for comparison."""

    plan: ScaleUp
    budget_usd: float
    cost_usd: float
    straight_usd: float
    fit: PilotFit | None

    @property
    def gap_usd(self) -> float:
        """The cost minus the linear guess."""
        return self.cost_usd - self.straight_usd

    @property
    def months(self) -> float:
        """The cost in months of budget."""
        return self.cost_usd / self.budget_usd

    @property
    def compute_part(self) -> float:
        """The part of k that follows from compute = 6ND."""
        return COMPUTE_PART[self.plan.grows]

    @property
    def tuning_part(self) -> float:
        """The rest of k, which stands for extra attempts at scale."""
        return self.plan.k - self.compute_part

    @property
    def follows_fit(self) -> bool:
        """Whether k and the pilot cost come from the pilots' fit."""
        return self.fit is not None and self.plan.fitted

    @property
    def cost_interval(self) -> tuple[float, float] | None:
        """The fit's 80% interval for the cost, or None if the curve does not follow the fit."""
        if self.fit and self.plan.fitted:
            return self.fit.cost_interval(self.plan.scale)
        return None


def forecast(plan: ScaleUp, budget_usd: float) -> Forecast:
    """Return the scaled-up cost. A fitted curve uses the unrounded fit."""
    fit = fit_pilots(plan.pilots)
    if fit and plan.fitted:
        # Rounding to twelve digits only removes float noise.
        exact = {"k": display.rounded(fit.k, 12), "pilot_usd": display.rounded(fit.pilot_usd, 12)}
        plan = plan.model_copy(update=exact)
    cost_usd = float(growth.scaled_cost(plan.pilot_usd, plan.scale, plan.k))
    return Forecast(plan, budget_usd, cost_usd, plan.pilot_usd * plan.scale, fit)
