"""From a pilot's cost to a larger project's: cost = pilot × scale^k."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.example_data import Invented, invented_mark
from costcore.base.inputs import Choice, Quantity
from costcore.base.sums import usd_split
from costcore.formulas import Array, growth

EXPONENT = Quantity("Exponent k", "How cost grows with scale. 1 is a straight line.", "number", 0.2, 3)
PILOT_COST = Quantity("Pilot cost", "What the pilot cost, with its search and reruns.", "usd", 0.01, 1e9)
MODEL_BUDGET = Quantity("Budget", "Dollars to spend on training this one model.", "usd", 0.01, 1e12)
MAX_PILOTS = 50

# What grows, and the part of k that 6ND alone gives it.
COMPUTE_PART = {"Model or data": 1.0, "Model and data": 2.0}

PRESETS = {
    "Straight line": ("Model or data", 1.0),
    "A little more tuning": ("Model or data", 1.2),
    "Much more tuning": ("Model or data", 1.5),
    "Data grows with the model": ("Model and data", 2.0),
    "Small pilots do the tuning": ("Model and data", 1.7),
}


class Pilot(Inputs):
    scale: Annotated[
        float, Quantity("Pilot scale", "Size as a multiple of the base pilot's.", "number", 1e-3, 1e4)
    ]
    cost_usd: Annotated[float, PILOT_COST]
    invented: Invented = False


class ScaleUp(Inputs):
    pilot_usd: Annotated[float, PILOT_COST] = 720.0
    scale: Annotated[
        float, Quantity("Scale", "How many times larger the project is than the pilot.", "number", 1.1, 1e4)
    ] = 10.0
    k: Annotated[float, EXPONENT] = 1.2
    grows: Annotated[
        str,
        Choice("What grows", "6ND is linear in each, so growing both squares the cost.", tuple(COMPUTE_PART)),
    ] = "Model or data"
    axes: Annotated[str, Choice("Axes", "On log axes a power law is a straight line.", ("Linear", "Log"))] = (
        "Linear"
    )
    pilots: tuple[Pilot, ...] = Field(default=(), max_length=MAX_PILOTS)
    fitted: bool = False  # k and the pilot cost are the pilots' fit, rounded for their boxes
    loss_law: Annotated[
        str,
        Choice(
            "Loss law",
            "Two fits of the Chinchilla data; the later one corrects the earlier.",
            tuple(growth.LOSS_LAWS),
        ),
    ] = "Besiroglu et al. 2024"

    def edit(self, /, **changes: Any) -> Self:
        """A typed k or pilot cost takes the curve off the fit, and so do other pilots."""
        implied = {"fitted": False} if changes.keys() & {"k", "pilot_usd", "pilots"} else {}
        return super().edit(**{**implied, **changes})

    def growing(self, grows: str) -> "ScaleUp":
        """Another compute part, with the tuning part as it was."""
        k = round(self.k + COMPUTE_PART[grows] - COMPUTE_PART[self.grows], 9)
        return self.edit(grows=grows, k=min(max(k, EXPONENT.low), EXPONENT.high))

    def with_pilots(self, pilots: list[dict[str, object]]) -> "ScaleUp":
        """New pilots, and the curve moved onto their fit where there is one."""
        plan = self.edit(pilots=pilots)
        fit = fit_pilots(plan.pilots)
        if fit is None:
            return plan
        try:
            return plan.edit(k=round(fit.k, 2), pilot_usd=display.rounded(fit.pilot_usd, 4), fitted=True)
        except InputError:
            # The forecast reports a fit that the curve cannot follow.
            return plan


@dataclass(frozen=True)
class PilotFit:
    """Least squares on log cost against log scale. The intervals need three pilots."""

    k: float
    pilot_usd: float
    pilots: int
    largest_scale: float
    mean_log_scale: float
    spread: float  # sum of squared deviations of log scale
    margin: float | None  # residual standard deviation × Student's t, for 80%

    @property
    def k_interval(self) -> tuple[float, float] | None:
        if self.margin is None:
            return None
        return self.k - self.margin / self.spread**0.5, self.k + self.margin / self.spread**0.5

    def cost_interval(self, scale: float) -> tuple[float, float] | None:
        """The 80% prediction interval for one project at this scale."""
        if self.margin is None:
            return None
        leverage = 1 + 1 / self.pilots + (np.log(scale) - self.mean_log_scale) ** 2 / self.spread
        centre, half = np.log(self.pilot_usd) + self.k * np.log(scale), self.margin * np.sqrt(leverage)
        low, high = np.exp(np.clip([centre - half, centre + half], -100, 100))
        return float(low), float(high)


def fit_pilots(pilots: tuple[Pilot, ...]) -> PilotFit | None:
    """None until two pilots differ in scale by at least 1%."""
    x, y = np.log([pilot.scale for pilot in pilots]), np.log([pilot.cost_usd for pilot in pilots])
    if len(x) < 2 or np.ptp(x) < 0.01:
        return None
    k, intercept = np.polyfit(x, y, 1)
    margin = None
    if (freedom := len(x) - 2) > 0:
        from scipy.special import stdtrit

        margin = float(stdtrit(freedom, 0.9) * np.sqrt(np.sum((y - intercept - k * x) ** 2) / freedom))
    return PilotFit(
        k=float(k),
        pilot_usd=float(np.exp(np.clip(intercept, -100, 100))),
        pilots=len(x),
        largest_scale=max(pilot.scale for pilot in pilots),
        mean_log_scale=float(x.mean()),
        spread=float(np.sum((x - x.mean()) ** 2)),
        margin=margin,
    )


@dataclass(frozen=True)
class Forecast:
    plan: ScaleUp
    budget_usd: float
    cost_usd: float
    straight_usd: float
    fit: PilotFit | None

    @property
    def gap_usd(self) -> float:
        return self.cost_usd - self.straight_usd

    @property
    def amounts_shown(self) -> list[str]:
        """The cost, the straight-line guess and the gap."""
        return usd_split(self.cost_usd, self.straight_usd)

    @property
    def doubling(self) -> float:
        """What twice the scale multiplies the cost by."""
        return float(growth.scaled_cost(1.0, 2.0, self.plan.k))

    @property
    def months(self) -> float:
        return self.cost_usd / self.budget_usd

    @property
    def budget_used(self) -> str:
        return display.percent(self.months) if self.months < 1 else f"{display.count(self.months)} months"

    @property
    def compute_part(self) -> float:
        return COMPUTE_PART[self.plan.grows]

    @property
    def tuning_part(self) -> float:
        return self.plan.k - self.compute_part

    @property
    def follows_fit(self) -> bool:
        return self.fit is not None and self.plan.fitted

    @property
    def cost_interval(self) -> tuple[float, float] | None:
        """The fit's 80% interval, which says nothing about a curve of the user's own."""
        return self.fit.cost_interval(self.plan.scale) if self.fit and self.follows_fit else None

    def curve(self) -> dict[str, Array]:
        plan, scales = self.plan, np.linspace(1, self.plan.scale, 46)
        cost, straight = (np.asarray(growth.scaled_cost(plan.pilot_usd, scales, k)) for k in (plan.k, 1.0))
        return {"scale": scales, "cost_usd": cost, "straight_line_usd": straight}

    @property
    def mark(self) -> str:
        pilots = self.plan.pilots if self.follows_fit else ()
        names = [f"the pilot at {display.times(pilot.scale)}" for pilot in pilots]
        return invented_mark(names, [pilot.invented for pilot in pilots])

    @property
    def sentence(self) -> str:
        plan, (cost, _, gap) = self.plan, self.amounts_shown
        gap = f"{gap.lstrip('−')} {'more' if plan.k > 1 else 'less'} than"
        return (
            f"{self.mark}At k = {plan.k:.2f}, scaling a {display.usd(plan.pilot_usd)} pilot "
            f"{display.times(plan.scale)} costs {cost}, "
            f"which is {'exactly' if plan.k == 1 else gap} the straight-line guess."
        )

    @property
    def evidence(self) -> str:
        """What k rests on, and how far the forecast reaches beyond it."""
        scale, fit = self.plan.scale, self.fit
        if fit is None:
            return (
                f"k is an assumption, and the forecast reaches {display.times(scale)} beyond the pilot. "
                "Add two or more pilots of different scales to fit it."
            )
        invented = sum(bool(pilot.invented) for pilot in self.plan.pilots)
        of_them = f", {invented} of them invented," if invented else ""
        text = f"{fit.pilots} pilots{of_them} fit k = {fit.k:.2f}"
        if fit.k_interval:
            text += " (80% interval {:.2f} to {:.2f})".format(*fit.k_interval)
        if costs := self.cost_interval:
            text += ", which puts the cost between {} and {}. ".format(*map(display.usd, costs))
        elif self.follows_fit:
            text += "; a third would give an interval. "
        else:
            text += ". The curve uses your own k and pilot cost, not that fit, so it has no interval. "
        if scale <= fit.largest_scale:
            return text + "The forecast lies within the pilots' scales."
        return (
            text
            + f"The forecast reaches {display.times(scale / fit.largest_scale)} beyond the largest pilot."
        )

    @property
    def working(self) -> list[Step]:
        plan, n, usd = self.plan, display.precise, display.usd_exact
        pilot = usd(plan.pilot_usd)
        return [
            Step(
                "Exponent k",
                n(plan.k),
                "compute part + tuning part",
                f"{n(self.compute_part)} + {n(round(self.tuning_part, 9))}",
                "least squares on the pilots' logs"
                if self.follows_fit
                else "assumed; it is not a loss-law exponent",
            ),
            Step("Cost", usd(self.cost_usd), "pilot × scale^k", f"{pilot} × {n(plan.scale)}^{n(plan.k)}"),
            Step(
                "Straight-line guess", usd(self.straight_usd), "pilot × scale", f"{pilot} × {n(plan.scale)}"
            ),
            Step(
                "Gap", usd(self.gap_usd), "cost − guess", f"{usd(self.cost_usd)} − {usd(self.straight_usd)}"
            ),
            Step(
                "Budget used",
                f"{n(self.months)} months",
                "cost / monthly budget",
                f"{usd(self.cost_usd)} / {usd(self.budget_usd)}",
            ),
        ]


def forecast(plan: ScaleUp, budget_usd: float) -> Forecast:
    fit = fit_pilots(plan.pilots)
    if fit and plan.fitted:
        # Twelve digits only remove the float noise of the fit.
        exact = {"k": display.rounded(fit.k, 12), "pilot_usd": display.rounded(fit.pilot_usd, 12)}
        plan = plan.model_copy(update=exact)
    cost, straight = (float(growth.scaled_cost(plan.pilot_usd, plan.scale, k)) for k in (plan.k, 1.0))
    return Forecast(plan, budget_usd, cost, straight, fit)
