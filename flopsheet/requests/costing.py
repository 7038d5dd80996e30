"""A request, recomputed."""

from dataclasses import dataclass

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.sums import usd_split
from costcore.estimator import Estimate, estimate
from costcore.planning import odds
from costcore.planning.sweep import PricedSweep, price_sweep
from flopsheet.calibration.history import correction_sentence
from flopsheet.ledger.spans import whole_days
from flopsheet.prices.changes import price_notes
from flopsheet.requests.request import Request, kind_name


@dataclass(frozen=True)
class Costing:
    request: Request
    runs: tuple[Estimate, ...]
    sweeps: tuple[PricedSweep, ...]

    def total(self, quantity: str, end: str = "likely") -> float:
        """Of gpu_hours or cost_usd. Ends are added as they are: one team's runs tend to miss the same way."""
        runs = sum(getattr(getattr(run, end), quantity) for run in self.runs)
        # A sweep that takes its hours from the first run shares that run's range.
        spread = getattr(self.runs[0], end).gpu_hours / self.runs[0].likely.gpu_hours if self.runs else 1.0
        sweeps = sum(
            getattr(each, quantity) * (1.0 if each.sweep.gpu_hours else spread) for each in self.sweeps
        )
        return float(runs * (1 + self.request.rerun_allowance) + sweeps)

    @property
    def gpu_hours(self) -> float:
        return self.total("gpu_hours")

    @property
    def cost_usd(self) -> float:
        return self.total("cost_usd")

    @property
    def cost_range(self) -> str:
        low, high = (display.usd(self.total("cost_usd", end)) for end in ("low", "high"))
        return f"{low} to {high}" if low != high else ""

    @property
    def asked_usd(self) -> float | None:
        asked = self.request.requested_gpu_hours
        return asked and self.cost_usd * asked / self.gpu_hours

    @property
    def amount_usd(self) -> float:
        """The amount that sending it asks for, to the cent: the hours that it names, or else its likely hours."""
        return max(round(self.asked_usd or self.cost_usd, 2), 0.01)

    @property
    def at_stake_gpu_hours(self) -> float:
        """What it may take: the hours asked for, or the likely hours if they are more."""
        return max(self.request.requested_gpu_hours or 0, self.gpu_hours)

    @property
    def at_stake_usd(self) -> float:
        return self.cost_usd * (self.at_stake_gpu_hours / self.gpu_hours)

    @property
    def wall_hours(self) -> float:
        return sum(run.likely.wall_hours for run in self.runs)

    @property
    def days(self) -> int:
        """Over which its cost is spread. Sweeps run beside the runs, and alone they take one day."""
        return whole_days(self.wall_hours * (1 + self.request.rerun_allowance))

    def deadline_for(self, run: Estimate) -> float | None:
        """A run's share of the deadline, in proportion to its length."""
        return self.request.deadline and self.request.deadline * run.likely.wall_hours / self.wall_hours

    def chance_on_time(self, run: Estimate) -> float:
        deadline = self.deadline_for(run)
        return odds.chance_on_time(run.run, deadline) if deadline else 1.0

    @property
    def expected_payoff_usd(self) -> float | None:
        value, chance = self.request.payoff_usd, self.request.payoff_probability
        return None if value is None or chance is None else value * chance

    @property
    def break_even_probability(self) -> float | None:
        return self.request.payoff_usd and self.cost_usd / self.request.payoff_usd

    @property
    def kinds(self) -> str:
        """What it asks for, in a word or two: "GRPO and a sweep"."""
        sweeps = ["sweeps" if len(self.sweeps) > 1 else "a sweep"] if self.sweeps else []
        return display.listing([*dict.fromkeys(kind_name(run.run) or "a run" for run in self.runs), *sweeps])

    @property
    def notes(self) -> list[str]:
        """What its runs have learnt from earlier ones, and whether their prices still hold."""
        return [*filter(None, map(correction_sentence, self.runs)), *price_notes(*self.runs)]

    @property
    def items(self) -> list[tuple[str, str, str, str]]:
        """What it asks for: each item, its GPU-hours, its wall time and its likely cost."""
        rows = [
            (
                f"{run.subject}, {run.hardware}{' on spot' if run.run.terms == 'spot' else ''}",
                run.likely.gpu_hours,
                display.duration(run.likely.wall_hours),
                run.likely.cost_usd,
            )
            for run in self.runs
        ]
        if (allowance := self.request.rerun_allowance) and rows:
            hours, cost = (
                allowance * sum(getattr(run.likely, name) for run in self.runs)
                for name in ("gpu_hours", "cost_usd")
            )
            rows.append((f"Allowance for reruns, {display.percent(allowance)}", hours, "", cost))
        rows += [
            (f"{each.sweep.name}, {display.plural(each.runs, 'run')}", each.gpu_hours, "", each.cost_usd)
            for each in self.sweeps
        ]
        costs = [cost for *_, cost in rows]
        # Beside the total that is asked for, they must add up.
        shown = usd_split(sum(costs), *costs[:-1], exact=(0,))[1:] if costs[1:] else [display.usd(costs[0])]
        return [
            (name[0].upper() + name[1:], display.count(hours), wall, cost)
            for (name, hours, wall, _), cost in zip(rows, shown, strict=True)
        ]

    @property
    def working(self) -> list[Step]:
        n, usd, request = display.precise, display.usd_exact, self.request
        runs, sweeps = (
            sum(run.likely.cost_usd for run in self.runs),
            sum(each.cost_usd for each in self.sweeps),
        )
        values = f"{usd(runs)} × (1 + {n(request.rerun_allowance)}) + {usd(sweeps)}"
        steps = [
            Step(
                "Likely cost of the request",
                usd(self.cost_usd),
                "runs × (1 + allowance) + sweeps",
                values,
                "a sweep's hours have no range unless they come from the run",
            )
        ]
        if self.at_stake_usd > self.cost_usd:
            values = f"{usd(self.cost_usd)} × {n(request.requested_gpu_hours or 0)} / {n(self.gpu_hours)}"
            steps.append(
                Step("At stake", usd(self.at_stake_usd), "likely cost × hours asked / likely hours", values)
            )
        if request.payoff_usd and self.break_even_probability:
            values = f"{usd(self.cost_usd)} / {usd(request.payoff_usd)}"
            steps.append(
                Step(
                    "Break-even probability",
                    display.percent(self.break_even_probability),
                    "likely cost / payoff",
                    values,
                )
            )
        workings = [run.working for run in self.runs] + [each.working for each in self.sweeps]
        return [*steps, *(step for working in workings for step in working)]


def cost_request(request: Request) -> Costing:
    runs = tuple(map(estimate, request.runs_as_priced))
    return Costing(
        request, runs, tuple(price_sweep(sweep, runs[0] if runs else None) for sweep in request.sweeps)
    )
