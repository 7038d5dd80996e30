"""A model's sizes, counted from its config or assumed from its parameters. Any of them may be an array."""

from dataclasses import dataclass, replace

import numpy as np

from costcore.base.errors import InputError
from costcore.catalog.architecture import Architecture
from costcore.formulas import Numbers, flops

# Assumptions for a model known by its size alone. Its vocabulary is this many times its width, up to a limit.
VOCAB_PER_WIDTH, LARGEST_VOCAB = 64.0, 128_000.0
TYPICAL_ROUTED_COPIES = 4.0


@dataclass(frozen=True)
class Shape:
    """A model's parameter counts and dimensions."""

    total: Numbers
    active: Numbers
    in_products: Numbers
    attention_width: Numbers
    layers: Numbers
    hidden: Numbers
    vocab: Numbers  # 0 without a vocabulary head
    expert_share: Numbers  # the routed experts' share of the parameters
    routed_copies: float  # how many experts each token is sent to
    window_width: Numbers = 0.0
    window: float = 0.0
    counted_cache: Numbers | None = None
    adapter_width: Numbers | None = None
    head_weights: Numbers = 0.0  # the part of `in_products` that is in the vocabulary head

    @classmethod
    def typical(cls, total: Numbers, active: Numbers) -> "Shape":
        """Return the shape of a typical transformer with this many parameters."""
        layers, hidden = flops.typical_shape(active)
        vocab = np.minimum(VOCAB_PER_WIDTH * hidden, LARGEST_VOCAB)
        # Attention is a third of a typical layer's active weights, and the rest is in experts.
        experts = 0.0 if active is total else (active < total) * (1.0 - active / (3.0 * total))
        return cls(
            total, active, active, layers * hidden, layers, hidden, vocab, experts, TYPICAL_ROUTED_COPIES
        )

    @classmethod
    def of(cls, model: Architecture) -> "Shape":
        """Return the shape of a model that was counted from its config."""
        total, active = float(model.params_total), float(model.params_active)
        copies = float(model.experts_per_token or TYPICAL_ROUTED_COPIES)
        expert_share = cls.typical(total, active).expert_share
        if model.experts and model.experts > copies:
            expert_share = (1.0 - active / total) / (1.0 - copies / model.experts)
        return cls(
            total,
            active,
            in_products=float(model.params_in_products),
            attention_width=float(model.attention_width),
            layers=float(model.layers),
            hidden=float(model.hidden),
            vocab=float(model.vocab * model.has_vocabulary_head),
            expert_share=expert_share,
            routed_copies=copies,
            window_width=float(model.window_width),
            window=float(model.window),
            counted_cache=model.cache_width,
            adapter_width=model.adapter_width,
            head_weights=float(model.vocab * model.hidden * model.has_vocabulary_head),
        )

    @property
    def width(self) -> Numbers:
        """Layers × hidden size, scaled by the layers' weights against the usual 12 × hidden²."""
        return np.maximum(self.in_products - self.head_weights, 1.0) / (12.0 * self.hidden)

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

    def forward_flops(self, seq_len: Numbers) -> Numbers:
        """Return the FLOPs of one token's forward pass, attention included."""
        return 2.0 * self.in_products + 4.0 * self.attended(seq_len)

    def scaled(self, factor: Numbers) -> "Shape":
        """Return the same proportions with `factor` times the parameters."""
        side = np.cbrt(factor)
        powers = {
            **dict.fromkeys(("total", "active", "in_products", "head_weights"), factor),
            **dict.fromkeys(("attention_width", "window_width", "counted_cache", "adapter_width"), side**2),
            **dict.fromkeys(("layers", "hidden"), side),
        }
        known = {name: size for name in powers if (size := getattr(self, name)) is not None}
        return replace(self, **{name: size * powers[name] for name, size in known.items()})


def shape_of(model: Architecture | None, params: Numbers | None, active: Numbers | None) -> Shape | None:
    """Return the shape from a config or from a parameter count, or None if neither is given."""
    if model:
        return Shape.of(model)
    if params is None:
        return None
    if active is not None and np.any(active > params):
        raise InputError("Active parameters cannot exceed the model's parameters.", "active_params")
    return Shape.typical(params, params if active is None else active)
