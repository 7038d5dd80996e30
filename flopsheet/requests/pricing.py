"""Prices a request's plan with the current catalog and estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.estimator import Estimate
from costcore.estimator.scenario import Scenario
from costcore.planning import odds
from costcore.planning.priced_plan import PricedPlan, distinct_runs, price_plan
from costcore.planning.timeline import Timeline
from flopsheet.advice.plan import plan_steps
from flopsheet.advice.sweep import payoff_steps
from flopsheet.calibration.history import correction_sentence
from flopsheet.prices.changes import price_notes
from flopsheet.requests.import_prices import describe_import_prices
from flopsheet.requests.request import Request

_MAX_NOTES = 3  # of each kind


@dataclass(frozen=True)
class PricedRequest(PricedPlan):
    """A priced plan, with what its request asks for."""

    plan: Request

    @property
    def show_cost(self) -> Callable[[float], str]:
        """The function that formats a cost inside one of its estimates. Without a price, that is in GPU-hours."""
        return display.usd if self.has_price else display.gpu_hours

    @property
    def asked_gpu_hours(self) -> float:
        """The hours that the request names, or else its likely hours."""
        return self.plan.requested_gpu_hours or self.gpu_hours

    @property
    def asked_usd(self) -> float:
        """The cost of the hours asked for, to the cent."""
        usd = self._cost_with(self.asked_gpu_hours)
        return usd and max(round(usd, 2), 0.01)

    def part_of_asked(self, usd: float) -> float | None:
        """Return the part of the rounded amount asked for that pays for something other than GPUs, if any."""
        return self.asked_usd * (usd / self._cost_with(self.asked_gpu_hours)) if usd else None

    @property
    def at_stake_usd(self) -> float:
        """The cost of the hours asked for, or the likely cost if that is more."""
        return self._cost_with(max(self.asked_gpu_hours, self.gpu_hours))

    @property
    def other_usd(self) -> float:
        """The likely cost of everything but GPUs."""
        return self.machine_usd + self.flat_usd

    def _cost_with(self, gpu_hours: float) -> float:
        """Return the cost of this many GPU-hours and of everything else."""
        if gpu_hours == self.gpu_hours:
            return self.cost_usd
        return self.other_usd + (self.cost_usd - self.other_usd) * (gpu_hours / self.gpu_hours)

    @cached_property
    def stated_timeline(self) -> Timeline:
        """The fastest schedule that the request allows: runs go all at once unless it says how many do."""
        return self.timeline(date.today(), only_stated=True)

    @property
    def wall_hours(self) -> float:
        """The likely duration of that schedule."""
        return self.stated_timeline.wall_hours

    @cached_property
    def timed_runs(self) -> list[Estimate]:
        """The runs that its duration depends on."""
        return distinct_runs(stage for stage in self.stages if stage.pace_is_stated)

    @property
    def wall_range(self) -> tuple[float, float]:
        """The ends of the duration's 80% range."""
        low, high = np.transpose([stage.range_factors for stage in self.stages])
        return self.stated_timeline.wall_hours_if(low), self.stated_timeline.wall_hours_if(high)

    def prefix_for(self, run: Estimate) -> str:
        """Return a prefix such as "Main run: " for a finding about a run, or "" if the request has only one."""
        if len(self.runs) == 1:
            return ""
        stage = next(stage for stage in self.stages if any(run.run == own.run for own in stage.estimates))
        return f"{stage.name}, {run.subject}: " if stage.stage.sizes else f"{stage.name}: "

    @cached_property
    def _slack_by_run(self) -> dict[Scenario, float]:
        """How many times as long each run that the deadline depends on may take."""
        slack: dict[Scenario, float] = {}
        if self.plan.deadline:
            is_uncertain = np.array([stage.range_factors != (1, 1) for stage in self.stages])
            factors = self.stated_timeline.slack(self.plan.deadline, is_uncertain)
            for stage, factor in zip(self.stages, factors, strict=True):
                if not stage.pace_is_stated or np.isnan(factor):
                    continue
                for run in stage.estimates:
                    slack[run.run] = min(slack.get(run.run, np.inf), float(factor))
        return slack

    def deadline_for(self, run: Estimate) -> float | None:
        """Return the hours that the deadline leaves for a run. None if it does not matter, or no speed is enough."""
        slack = self._slack_by_run.get(run.run, 0)
        return slack * run.likely.wall_hours if slack > 0 else None

    @cached_property
    def chance_on_time(self) -> float:
        """The lowest probability that any run meets its share of the deadline."""
        chances = [
            odds.chance_on_time(run, deadline)
            for run in self.timed_runs
            if (deadline := self.deadline_for(run))
        ]
        if odds.exceeds(self.wall_hours, self.plan.deadline or np.inf) and min(chances, default=1) > 0.5:
            return 0.0  # Something that has no estimate makes it late.
        return min(chances, default=1.0)

    @property
    def break_even_probability(self) -> float | None:
        """The chance of success at which the expected payoff equals the likely cost."""
        return self.plan.break_even_probability(self.cost_usd)

    @property
    def notes(self) -> list[str]:
        """Sentences on corrections from earlier runs, and on prices that have changed or come from imports."""
        corrections = dict.fromkeys(filter(None, map(correction_sentence, self.runs)))
        prices = [*describe_import_prices(self.plan), *price_notes(*self.runs)]
        if not self.has_price:
            prices = ["The GPUs have no price, so they are counted in hours alone."]
        return [*list(corrections)[:_MAX_NOTES], *prices[:_MAX_NOTES]]

    @property
    def memory_problems(self) -> list[str]:
        """A sentence for each of the first few runs that do not fit in memory."""
        too_large = [run for run in self.runs if run.fits is False][:_MAX_NOTES]
        return [f"{self.prefix_for(run)}{run.memory_problem}" for run in too_large]

    @property
    def calculation(self) -> list[Step]:
        """The calculation of the amount at stake and the payoff, followed by the plan's."""
        number, usd, steps = display.precise, display.usd_exact, []
        if self.at_stake_usd > self.cost_usd:
            formula = "likely cost × hours asked / likely hours"
            gpu_usd = usd(self.cost_usd - self.other_usd)
            values = f"{gpu_usd} × {number(self.asked_gpu_hours)} / {number(self.gpu_hours)}"
            if self.other_usd:
                formula, values = f"the GPUs' {formula} + other costs", f"{values} + {usd(self.other_usd)}"
            steps.append(Step("At stake", usd(self.at_stake_usd), formula, values))
        return [*steps, *payoff_steps(self.plan, self.cost_usd), *plan_steps(self)]


def price_request(request: Request) -> PricedRequest:
    """Return the priced request."""
    priced = price_plan(request)
    return PricedRequest(request, priced.stages, priced.has_price)
