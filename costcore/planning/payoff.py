"""Whether an experiment is worth its cost."""

from typing import Annotated

from costcore.base.documents import Inputs
from costcore.base.inputs import Quantity


class Payoff(Inputs):
    """What success would be worth, and how likely it is."""

    payoff_usd: Annotated[
        float | None, Quantity("Payoff", "What success would be worth.", "usd", 0.01, 1e15)
    ] = None
    payoff_probability: Annotated[
        float | None, Quantity("Chance of success", "How likely that payoff is.", "fraction", 0, 1)
    ] = None

    @property
    def expected_payoff_usd(self) -> float | None:
        """The payoff times its probability, if both are given."""
        if self.payoff_usd is None or self.payoff_probability is None:
            return None
        return self.payoff_usd * self.payoff_probability

    def break_even_probability(self, cost_usd: float) -> float | None:
        """Return the chance of success at which the expected payoff equals a cost, or None without a payoff."""
        return self.payoff_usd and cost_usd / self.payoff_usd
