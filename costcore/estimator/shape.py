"""A model's sizes, counted from its config or assumed from its parameters. Any of them may be an array."""

from dataclasses import dataclass

import numpy as np

from costcore.base.errors import InputError
from costcore.catalog.architecture import Architecture
from costcore.formulas import Numbers, flops

# Assumption for a model known by its size alone; it only affects the logits' memory.
TYPICAL_VOCAB = 32_000.0


@dataclass(frozen=True)
class Shape:
    total: Numbers
    active: Numbers
    in_products: Numbers
    attention_width: Numbers
    layers: Numbers
    hidden: Numbers
    vocab: float

    @classmethod
    def typical(cls, total: Numbers, active: Numbers) -> "Shape":
        layers, hidden = flops.typical_shape(active)
        return cls(total, active, active, layers * hidden, layers, hidden, TYPICAL_VOCAB)

    @classmethod
    def of(cls, model: Architecture) -> "Shape":
        sizes = (model.params_total, model.params_active, model.params_in_products, model.attention_width)
        return cls(*map(float, (*sizes, model.layers, model.hidden, model.vocab)))

    @property
    def idle_share(self) -> Numbers:
        return 1.0 - self.active / self.total

    def scaled(self, factor: Numbers) -> "Shape":
        """The same proportions with `factor` times the parameters."""
        side = np.cbrt(factor)
        weights = (self.total * factor, self.active * factor, self.in_products * factor)
        return Shape(
            *weights, self.attention_width * side**2, self.layers * side, self.hidden * side, self.vocab
        )


def shape_of(model: Architecture | None, params: Numbers | None, active: Numbers | None) -> Shape | None:
    if model:
        return Shape.of(model)
    if params is None:
        return None
    if active is not None and np.any(active > params):
        raise InputError("Active parameters cannot exceed the model's parameters.", "active_params")
    return Shape.typical(params, params if active is None else active)
