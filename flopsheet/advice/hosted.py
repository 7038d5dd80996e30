"""Compares a fine-tune on rented GPUs with a hosted service that charges per token."""

from typing import Annotated, Any

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from costcore.base.origin import TYPED
from costcore.base.sums import usd_split
from costcore.estimator import Estimate
from costcore.estimator.scenario import Scenario

HOSTED_PRICE = Quantity(
    "Hosted price", "What a service charges per million training tokens.", "usd", 1e-4, 1e4
)


class Hosted(Inputs):
    """The input behind `--hosted-price`."""

    hosted_price: Annotated[float | None, HOSTED_PRICE] = None


def is_sold_by_token(run: Scenario) -> bool:
    """Return whether hosted services sell this workload per token, and the run's tokens are known."""
    # With timed steps and no batch size, the number of tokens is only an assumption.
    return (
        run.kind.id in ("sft", "dpo") and bool(run.total_tokens) and (not run.steps or run.data.step_is_known)
    )


class TokenCost:
    """A run's cost in USD per million training tokens: `likely`, and the 80% range from `low` to `high`."""

    def __init__(self, result: Estimate) -> None:
        run = result.run
        if not is_sold_by_token(run):
            raise InputError(
                f"Hosted price (hosted_price) needs the workload sft or dpo (this run is {run.kind.id}), "
                "and its tokens, its examples, or its steps with a batch size.",
                "hosted_price",
            )
        self.result, self.millions = result, (run.total_tokens or 0) / 1e6
        self.likely, self.low, self.high = (
            spend.cost_usd / self.millions for spend in (result.likely, result.low, result.high)
        )
        self.range_text = f"{display.usd(self.low)} to {display.usd(self.high)}"

    @property
    def sentence(self) -> str:
        """The cost per million tokens, with its range."""
        text = f"A million training tokens cost {display.usd(self.likely)}"
        if self.high != self.low:
            text += f" (80% range {self.range_text})"
        return f"{text}."

    @property
    def calculation(self) -> list[Step]:
        """The steps from the run's cost to the cost per million tokens."""
        values = f"{display.usd_exact(self.result.likely.cost_usd)} / {display.precise(self.millions)}"
        source = "a service that charges this much breaks even"
        return [
            Step(
                "Cost per million tokens",
                display.usd(self.likely),
                "likely cost / millions of tokens",
                values,
                source,
            ),
            Step("Its 80% range", self.range_text, "low and high cost / millions of tokens"),
        ]

    def as_dict(self) -> dict[str, float]:
        """Return the three costs as JSON-ready values."""
        return {"likely": self.likely, "low": self.low, "high": self.high}


class HostedComparison:
    """A run against a service's price per million tokens. `saving_usd` is negative if the service is cheaper."""

    def __init__(self, token_cost: TokenCost, hosted_price: float) -> None:
        if token_cost.result.run.card.is_cpu:
            raise InputError("A hosted price is compared with a run on GPUs.", "hosted_price")
        self.token_cost, self.hosted_price, self.own = token_cost, hosted_price, token_cost.result.likely
        self.hosted_usd = hosted_price * token_cost.millions
        self.saving_usd = self.hosted_usd - self.own.cost_usd
        self.break_even_usd_per_gpu_hour = self.hosted_usd / self.own.gpu_hours
        self.within_range = token_cost.low < hosted_price < token_cost.high

    @property
    def sentence(self) -> str:
        """Which is cheaper and by how much, and the GPU price at which they break even."""
        higher, lower, gap = usd_split(
            *sorted((self.hosted_usd, self.own.cost_usd), reverse=True), most_digits=4
        )
        if higher == lower:
            verdict = f"{higher}, the same as your own run."
        elif self.saving_usd < 0:
            verdict = f"{lower}, likely {gap} less than your own run at {higher}."
        else:
            verdict = f"{higher}, so your own run at {lower} likely saves {gap}."
        if self.within_range:
            verdict += " That price is inside the 80% range, so either could be cheaper."
        return (
            f"At {display.usd_exact(self.hosted_price)} per million tokens, the service charges {verdict} "
            f"They break even if GPUs cost {display.rate(self.break_even_usd_per_gpu_hour)}."
        )

    @property
    def calculation(self) -> list[Step]:
        """The steps to the hosted bill, the saving and the break-even GPU price."""
        hosted = display.usd_exact(self.hosted_usd)
        values = f"${display.precise(self.hosted_price)} × {display.precise(self.token_cost.millions)}"
        return [
            Step.of("Hosted bill", hosted, TYPED, formula="hosted price × millions of tokens", values=values),
            Step(
                "Your own run saves",
                display.usd_exact(self.saving_usd),
                "hosted bill − likely cost",
                f"{hosted} − {display.usd_exact(self.own.cost_usd)}",
                "GPU time only; excludes your time, failed runs and a service's minimum charge",
            ),
            Step(
                "Break-even GPU price",
                display.rate(self.break_even_usd_per_gpu_hour),
                "hosted bill / likely GPU-hours",
                f"{hosted} / {display.precise(self.own.gpu_hours)}",
            ),
        ]

    def as_dict(self) -> dict[str, Any]:
        """Return the comparison as JSON-ready values."""
        return {
            "usd_per_million_tokens": self.hosted_price,
            "cost_usd": self.hosted_usd,
            "saving_usd": self.saving_usd,
            "break_even_usd_per_gpu_hour": self.break_even_usd_per_gpu_hour,
            "within_range": self.within_range,
        }
