"""A fine-tune on rented GPUs against a hosted service that charges by the token."""

from dataclasses import dataclass
from typing import Annotated, Any

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from costcore.base.origin import TYPED
from costcore.base.sums import usd_split
from costcore.estimator import Estimate
from costcore.estimator.quantities import PRICE
from costcore.estimator.scenario import Scenario

HOSTED_PRICE = Quantity(
    "Hosted price", "What a service charges for a million training tokens.", PRICE.kind, 1e-4, 1e4
)
# The workloads that services sell by the training token.
SOLD_BY_TOKEN = ("sft", "dpo")


class Hosted(Inputs):
    hosted_price: Annotated[float | None, HOSTED_PRICE] = None


@dataclass(frozen=True)
class TokenCost:
    """Dollars for a million training tokens."""

    result: Estimate
    millions: float

    @property
    def likely(self) -> float:
        return self.result.likely.cost_usd / self.millions

    @property
    def low(self) -> float:
        return self.result.low.cost_usd / self.millions

    @property
    def high(self) -> float:
        return self.result.high.cost_usd / self.millions

    @property
    def range(self) -> str:
        return f"{display.usd(self.low)} to {display.usd(self.high)}"

    @property
    def sentence(self) -> str:
        spread = f" (80% range {self.range})" if self.high != self.low else ""
        return f"A million training tokens cost {display.usd(self.likely)}{spread}."

    @property
    def counting(self) -> str:
        """Services count tokens in different ways, so this says ours."""
        pairs = ", and both responses of a pair, each with its prompt" if self._has_pairs else ""
        return f"Training tokens count every epoch{pairs}, but no padding."

    @property
    def _has_pairs(self) -> bool:
        return self.result.run.kind.sequences_per_example == 2

    @property
    def working(self) -> list[Step]:
        usd, millions, result = display.usd_exact, display.precise(self.millions), self.result
        return [
            Step(
                "Cost per million tokens",
                display.usd(self.likely),
                "likely cost / millions of tokens",
                f"{usd(result.likely.cost_usd)} / {millions}",
                "a service that charges this much breaks even",
            ),
            Step(
                "Its 80% range",
                self.range,
                "low and high cost / millions of tokens",
                f"{usd(result.low.cost_usd)} / {millions} to {usd(result.high.cost_usd)} / {millions}",
            ),
        ]

    def as_dict(self) -> dict[str, float]:
        return {"likely": self.likely, "low": self.low, "high": self.high}


@dataclass(frozen=True)
class BreakEven:
    own: TokenCost
    hosted_price: float  # for a million tokens

    @property
    def hosted_usd(self) -> float:
        return self.hosted_price * self.own.millions

    @property
    def saving_usd(self) -> float:
        """By running it yourself. Negative where the service is cheaper."""
        return self.hosted_usd - self.own.result.likely.cost_usd

    @property
    def usd_per_gpu_hour(self) -> float:
        """The GPU price at which both cost the same."""
        return self.hosted_usd / self.own.result.likely.gpu_hours

    @property
    def within_range(self) -> bool:
        return self.own.low < self.hosted_price < self.own.high

    @property
    def sentence(self) -> str:
        hosted, own = self.hosted_usd, self.own.result.likely.cost_usd
        dearer, cheaper, gap = usd_split(max(hosted, own), min(hosted, own), most_digits=4)
        verdict = f"{dearer}, so your own run at {cheaper} likely saves {gap}"
        if hosted < own:
            verdict = f"{cheaper}, likely {gap} less than your own run at {dearer}"
        if dearer == cheaper:
            verdict = f"{dearer}, the same as your own run"
        doubt = (
            " That price is inside the 80% range, so either could be cheaper." if self.within_range else ""
        )
        return (
            f"At {display.usd_exact(self.hosted_price)} a million the service charges {verdict}.{doubt} "
            f"They break even if GPUs cost {display.rate(self.usd_per_gpu_hour)}."
        )

    @property
    def working(self) -> list[Step]:
        usd, n, likely = display.usd_exact, display.precise, self.own.result.likely
        hosted = usd(self.hosted_usd)
        return [
            Step.of(
                "Hosted bill",
                hosted,
                TYPED,
                formula="hosted price × millions of tokens",
                values=f"${n(self.hosted_price)} × {n(self.own.millions)}",
            ),
            Step(
                "Your own run saves",
                usd(self.saving_usd),
                "hosted bill − likely cost",
                f"{hosted} − {usd(likely.cost_usd)}",
                "GPU time alone: not your time, failed runs, or a service's minimum charge",
            ),
            Step(
                "Break-even GPU price",
                display.rate(self.usd_per_gpu_hour),
                "hosted bill / likely GPU-hours",
                f"{hosted} / {n(likely.gpu_hours)}",
            ),
        ]

    def as_dict(self) -> dict[str, Any]:
        return {
            "usd_per_million_tokens": self.hosted_price,
            "cost_usd": self.hosted_usd,
            "saving_usd": self.saving_usd,
            "break_even_usd_per_gpu_hour": self.usd_per_gpu_hour,
            "within_range": self.within_range,
        }


def is_sold_by_token(run: Scenario) -> bool:
    return run.kind.id in SOLD_BY_TOKEN and _known_tokens(run) is not None


def token_cost(result: Estimate) -> TokenCost:
    run, price = result.run, f"{HOSTED_PRICE.label} (hosted_price)"
    if run.kind.id not in SOLD_BY_TOKEN:
        sold = display.listing(SOLD_BY_TOKEN, last="or")
        raise InputError(f"{price} is for the workload {sold}, not {run.kind.id}.", "hosted_price")
    if (tokens := _known_tokens(run)) is None:
        raise InputError(f"{price} needs the run's tokens, examples, or steps with a batch.", "hosted_price")
    return TokenCost(result, tokens / 1e6)


def _known_tokens(run: Scenario) -> float | None:
    """Timed steps need no batch, and then their tokens are only a guess."""
    return None if run.steps and not run.data.step_is_known else run.total_tokens
