"""How cost and loss change with scale."""

from typing import NamedTuple

import numpy as np

from costcore.formulas import Numbers


def scaled_cost(pilot_cost: Numbers, scale: Numbers, k: Numbers) -> Numbers:
    """Return the cost at `scale` times the pilot's size, by the power law cost = pilot × scale^k."""
    cost: Numbers = pilot_cost * scale**k
    return cost


class LossLaw(NamedTuple):
    """A Chinchilla scaling law: loss = E + A / N^alpha + B / D^beta."""

    e: float
    a: float
    b: float
    alpha: float
    beta: float

    def loss(self, params: Numbers, tokens: Numbers) -> Numbers:
        """Return the predicted pretraining loss, in nats per token."""
        loss: Numbers = self.e + self.a / params**self.alpha + self.b / tokens**self.beta
        return loss

    def tokens_for(self, loss: Numbers, params: Numbers) -> Numbers:
        """Return the tokens that bring a model of this size to a loss. They are infinite if it is too small."""
        data_term = np.maximum(loss - self.e - self.a / params**self.alpha, 0.0)
        with np.errstate(divide="ignore"):
            tokens: Numbers = (self.b / data_term) ** (1.0 / self.beta)
        return tokens

    @property
    def g(self) -> float:
        """The coefficient G in the compute-optimal size N = G × (C / 6)^a."""
        return float((self.alpha * self.a / (self.beta * self.b)) ** (1.0 / (self.alpha + self.beta)))

    @property
    def size_exponent(self) -> float:
        """The exponent a in the compute-optimal size N = G × (C / 6)^a."""
        return self.beta / (self.alpha + self.beta)

    def best_params(self, flops: Numbers) -> Numbers:
        """Return the parameter count with the lowest loss for a compute budget of C = 6ND FLOPs."""
        params: Numbers = self.g * (flops / 6.0) ** self.size_exponent
        return params


LOSS_LAWS = {
    "Besiroglu et al. 2024": LossLaw(1.8169, 482.01, 2085.43, 0.3478, 0.3659),
    "Hoffmann et al. 2022": LossLaw(1.6934, 406.40, 410.72, 0.33917, 0.28491),
}
