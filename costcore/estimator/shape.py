"""A model's sizes, counted from its config or assumed from its parameters. Any of them may be an array."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from costcore.base.errors import InputError
from costcore.catalog.architecture import Architecture
from costcore.formulas import Numbers, flops

# Assumption for a model known by its size alone; it only affects the logits' memory.
TYPICAL_VOCAB = 32_000.0


@dataclass(frozen=True)
class Shape:
    """A model's parameter counts and dimensions."""

    total: Numbers
    active: Numbers
    in_products: Numbers
    attention_width: Numbers
    layers: Numbers
    hidden: Numbers
    vocab: float
    window_width: Numbers = 0.0
    window: float = 0.0
    counted_cache: Numbers | None = None
    adapter_width: Numbers | None = None

    @classmethod
    def typical(cls, total: Numbers, active: Numbers) -> "Shape":
        """Return the shape of a typical transformer with this many parameters."""
        layers, hidden = flops.typical_shape(active)
        return cls(total, active, active, layers * hidden, layers, hidden, TYPICAL_VOCAB)

    @classmethod
    def of(cls, model: Architecture) -> "Shape":
        """Return the shape of a model that was counted from its config."""
        sizes = (model.params_total, model.params_active, model.params_in_products, model.attention_width)
        sides = (model.layers, model.hidden, model.vocab, model.window_width, model.window)
        counted: Any = (*sizes, *sides, model.cache_width, model.adapter_width)
        return cls(*(None if each is None else float(each) for each in counted))  # type: ignore[arg-type]

    @property
    def idle_share(self) -> Numbers:
        """The fraction of the weights that a token does not use."""
        return 0.0 if self.active is self.total else 1.0 - self.active / self.total

    @property
    def cache_bytes(self) -> Numbers:
        """The KV cache bytes per token. Without a config, each layer is assumed to have 8 heads of 128."""
        if self.counted_cache is None:
            return 4.0 * self.layers * np.minimum(self.hidden, 1024.0)
        return 2.0 * self.counted_cache

    def attended(self, seq_len: Numbers) -> Numbers:
        """Return layers × width × the tokens that each layer attends to."""
        full = self.attention_width * seq_len
        return full + self.window_width * np.minimum(seq_len, self.window) if self.window else full

    def scaled(self, factor: Numbers) -> "Shape":
        """Return the same proportions with `factor` times the parameters."""
        side = np.cbrt(factor)
        weights = (self.total * factor, self.active * factor, self.in_products * factor)
        sides = (self.attention_width * side**2, self.layers * side, self.hidden * side)
        cache, adapter = (
            None if width is None else width * side**2 for width in (self.counted_cache, self.adapter_width)
        )
        return Shape(*weights, *sides, self.vocab, self.window_width * side**2, self.window, cache, adapter)


def shape_of(model: Architecture | None, params: Numbers | None, active: Numbers | None) -> Shape | None:
    """Return the shape from a config or from a parameter count, or None if neither is given."""
    if model:
        return Shape.of(model)
    if params is None:
        return None
    if active is not None and np.any(active > params):
        raise InputError("Active parameters cannot exceed the model's parameters.", "active_params")
    return Shape.typical(params, params if active is None else active)
