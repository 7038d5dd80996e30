"""Prices a request's runs and sweeps with the current catalog and estimator."""

from dataclasses import dataclass, replace

from costcore.base import display
from costcore.base.calculation import Step
from costcore.estimator import Estimate, estimate
from costcore.planning import odds
from costcore.planning.sweep import PricedSweep, price_sweep
from flopsheet.advice.sweep import sweep_steps
from flopsheet.calibration.history import correction_sentence
from flopsheet.prices.changes import price_notes
from flopsheet.requests.request import Request


@dataclass(frozen=True)
class PricedRequest:
    """A request with an estimate for each run and a price for each sweep."""

    request: Request
    runs: tuple[Estimate, ...]
    sweeps: tuple[PricedSweep, ...]

    def total(self, quantity: str, end: str = "likely") -> float:
        """Return the total "gpu_hours" or "cost_usd" at the "low", "likely" or "high" end of the range.

        The ends of the runs' ranges are simply added, because one team's runs tend to miss in the same direction.
        """
        total = sum(getattr(getattr(run, end), quantity) for run in self.runs)
        total *= 1 + self.request.rerun_allowance
        for sweep in self.sweeps:
            amount = getattr(sweep, quantity)
            if self.runs and not sweep.sweep.own_hours:
                # It takes its hours from the first run, so it shares that run's range.
                amount *= getattr(self.runs[0], end).cost_usd / self.runs[0].likely.cost_usd
            total += amount
        return float(total)

    @property
    def gpu_hours(self) -> float:
        """The likely GPU-hours."""
        return self.total("gpu_hours")

    @property
    def cost_usd(self) -> float:
        """The likely cost."""
        return self.total("cost_usd")

    @property
    def on_cpus(self) -> "PricedRequest":
        """The runs and sweeps that are on CPU machines, for their totals."""
        runs = tuple(run for run in self.runs if run.run.card.is_cpu)
        return replace(self, runs=runs, sweeps=tuple(sweep for sweep in self.sweeps if sweep.on_cpu))

    @property
    def machine_hours(self) -> float:
        """The likely hours on CPU machines."""
        run_hours = self.on_cpus.wall_hours * (1 + self.request.rerun_allowance)
        return run_hours + sum(sweep.machine_hours for sweep in self.sweeps)

    @property
    def asked_gpu_hours(self) -> float:
        """The hours that the request names, or else its likely hours."""
        return self.request.requested_gpu_hours or self.gpu_hours

    @property
    def asked_usd(self) -> float:
        """The cost of the hours asked for, to the cent."""
        return max(round(self._cost_with(self.asked_gpu_hours), 2), 0.01)

    @property
    def asked_machine_usd(self) -> float:
        """The part of the rounded amount asked for that pays for CPU machines."""
        return self.asked_usd * (self.on_cpus.cost_usd / self._cost_with(self.asked_gpu_hours))

    @property
    def at_stake_usd(self) -> float:
        """The cost of the hours asked for, or the likely cost if that is more."""
        return self._cost_with(max(self.asked_gpu_hours, self.gpu_hours))

    def _cost_with(self, gpu_hours: float) -> float:
        """Return the cost of this many GPU-hours and of the likely work on CPU machines."""
        if gpu_hours == self.gpu_hours:
            return self.cost_usd
        machine_usd = self.on_cpus.cost_usd
        return machine_usd + (self.cost_usd - machine_usd) * (gpu_hours / self.gpu_hours)

    @property
    def wall_hours(self) -> float:
        """The likely duration of the runs, one after another."""
        return sum(run.likely.wall_hours for run in self.runs)

    def prefix_for(self, run: Estimate) -> str:
        """Return a prefix such as "Run 2: " for a finding about a run, or "" if the request has only one."""
        if len(self.runs) == 1:
            return ""
        return f"Run {[other is run for other in self.runs].index(True) + 1}: "

    def deadline_for(self, run: Estimate) -> float | None:
        """Return a run's share of the deadline in hours, in proportion to its duration."""
        return self.request.deadline and self.request.deadline * run.likely.wall_hours / self.wall_hours

    @property
    def chance_on_time(self) -> float:
        """The lowest probability that any run meets its share of the deadline."""
        chances = [1.0]
        for run in self.runs:
            deadline = self.deadline_for(run)
            if deadline:
                chances.append(odds.chance_on_time(run, deadline))
        return min(chances)

    @property
    def expected_payoff_usd(self) -> float | None:
        """The payoff times its probability, if both are given."""
        if self.request.payoff_usd is None or self.request.payoff_probability is None:
            return None
        return self.request.payoff_usd * self.request.payoff_probability

    @property
    def break_even_probability(self) -> float | None:
        """The chance of success at which the expected payoff equals the likely cost."""
        return self.request.payoff_usd and self.cost_usd / self.request.payoff_usd

    @property
    def notes(self) -> list[str]:
        """Sentences on corrections from earlier runs, and on prices that have changed."""
        return [*filter(None, map(correction_sentence, self.runs)), *price_notes(*self.runs)]

    @property
    def calculation(self) -> list[Step]:
        """The calculation of the totals, followed by that of each run and sweep."""
        number, usd, request = display.precise, display.usd_exact, self.request
        runs_usd = sum(run.likely.cost_usd for run in self.runs)
        sweeps_usd = sum(sweep.cost_usd for sweep in self.sweeps)
        steps = [
            Step(
                "Likely cost of the request",
                usd(self.cost_usd),
                "runs × (1 + allowance) + sweeps",
                f"{usd(runs_usd)} × (1 + {number(request.rerun_allowance)}) + {usd(sweeps_usd)}",
                "a sweep's hours have no range unless they come from the run",
            )
        ]
        if self.at_stake_usd > self.cost_usd:
            formula, machine_usd = "likely cost × hours asked / likely hours", self.on_cpus.cost_usd
            values = f"{usd(self.cost_usd - machine_usd)} × {number(self.asked_gpu_hours)} / {number(self.gpu_hours)}"
            if machine_usd:
                formula, values = f"the GPUs' {formula} + CPU machines", f"{values} + {usd(machine_usd)}"
            steps.append(Step("At stake", usd(self.at_stake_usd), formula, values))
        if request.payoff_usd:
            result = display.percent(self.cost_usd / request.payoff_usd)
            values = f"{usd(self.cost_usd)} / {usd(request.payoff_usd)}"
            steps.append(Step("Break-even probability", result, "likely cost / payoff", values))
        for run in self.runs:
            steps += run.working
        for sweep in self.sweeps:
            steps += sweep_steps(sweep)
        return steps


def price_request(request: Request) -> PricedRequest:
    """Price a request. A sweep with no hours or price of its own takes them from the first run."""
    runs = tuple(map(estimate, request.runs_as_priced))
    first_run = next(iter(runs), None)
    return PricedRequest(request, runs, tuple(price_sweep(sweep, first_run) for sweep in request.sweeps))
