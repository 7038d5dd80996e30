"""What a run trains on: its sequences, its batch and its tokens, however they were described."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from costcore.base.errors import InputError
from costcore.catalog.architecture import Architecture
from costcore.estimator.conditions import Conditions
from costcore.estimator.workloads import Workload
from costcore.formulas import Numbers, flops

DEFAULT_SEQ_LEN = 4096
# Assumptions, all near the middle of the published recipes in the catalog.
EXAMPLES_PER_STEP, PROMPTS_PER_STEP, PROMPT_TOKENS, RESPONSE_TOKENS = 128.0, 256.0, 256.0, 1024.0
CAP_OVER_MEAN, LONGEST_OVER_MEAN = 2.0, 3.0

# The sum of the first fields cannot exceed the last.
_LIMITS = (
    ("response_tokens", "max_response_tokens"),
    ("tokens_per_example", "seq_len"),
    ("prompt_tokens", "response_tokens", "seq_len"),
)


@dataclass(frozen=True)
class Data:
    """A run's data, with defaults filled in.

    `stated` returns a field's value or None. In a grid, any value may be an array.
    """

    kind: Workload
    stated: Callable[[str], Any]
    model: Architecture | None

    def _or(self, field: str, otherwise: Numbers) -> Numbers:
        return otherwise if (value := self.stated(field)) is None else value

    def check(self) -> None:
        """Raise an InputError if a stated length exceeds its limit."""
        for *parts, limit in _LIMITS:
            given = [part for part in parts if self.stated(part) is not None]
            if self.stated(limit) is not None and np.any(sum(map(self.stated, given)) > self.stated(limit)):
                names = [f"{Conditions.declared(field).label} ({field})" for field in (*given, limit)]
                raise InputError(f"{' + '.join(names[:-1])} cannot exceed {names[-1]}.", given[-1])

    @cached_property
    def prompt(self) -> Numbers:
        """The mean prompt length, in tokens."""
        room = self._or("seq_len", np.inf)
        return self._or(
            "prompt_tokens", np.minimum(PROMPT_TOKENS, (room - self._or("response_tokens", 0)) / 2)
        )

    @cached_property
    def _stated_cap(self) -> Numbers | None:
        room = (
            None if self.stated("seq_len") is None else np.maximum(self.stated("seq_len") - self.prompt, 1.0)
        )
        return room if (cap := self.stated("max_response_tokens")) is None else cap

    @cached_property
    def response(self) -> Numbers:
        """The mean response length, in tokens."""
        cap = self._stated_cap
        return self._or("response_tokens", RESPONSE_TOKENS if cap is None else cap / CAP_OVER_MEAN)

    @cached_property
    def cap(self) -> Numbers:
        """The longest response, in tokens."""
        return self.response * CAP_OVER_MEAN if self._stated_cap is None else self._stated_cap

    @property
    def prompts(self) -> Numbers:
        """The number of prompts in one step."""
        return self._or("prompts_per_step", PROMPTS_PER_STEP)

    @property
    def samples(self) -> Numbers:
        """The number of responses for each prompt."""
        return self._or("samples_per_prompt", self.kind.samples_per_prompt)

    @cached_property
    def example(self) -> Numbers | None:
        """The mean tokens in one sequence of the data, or None for a continuous stream of text."""
        return self.prompt + self.response if self.kind.generates else self.stated("tokens_per_example")

    @cached_property
    def context(self) -> Numbers:
        """The sequence length, in tokens."""
        if self.kind.generates:
            return self._or("seq_len", self.prompt + self.cap)
        if self.stated("seq_len") is not None:
            return self._or("seq_len", 0.0)
        usual: Numbers = float(DEFAULT_SEQ_LEN)
        if self.model and self.model.max_seq_len:
            usual = min(usual, float(self.model.max_seq_len))
        if self.stated("params") is not None and self.example is None:
            # Small models are trained on shorter sequences. At 4,096, attention would be most of their cost.
            usual = np.minimum(usual, flops.typical_seq_len(self.stated("params")))
        return usual if self.example is None else np.maximum(usual, self.example)

    @property
    def is_packed(self) -> bool:
        """Whether examples are packed. By default, pretraining and RL trainers pack and fine-tuning trainers do not."""
        usual = "on" if self.kind.is_pretraining or self.kind.generates else "off"
        return self.example is None or (self.stated("packing") or usual) == "on"

    @property
    def span(self) -> Numbers:
        """The number of tokens that attention covers. Packed examples do not attend to each other."""
        return self.context if self.example is None else self.example

    @property
    def row(self) -> Numbers:
        """The real tokens in one sequence of a batch."""
        return self.context if self.is_packed else self.span

    @cached_property
    def longest_row(self) -> Numbers:
        """The tokens in the longest sequence of a batch."""
        return self.context if self.is_packed else np.minimum(self.context, self.row * LONGEST_OVER_MEAN)

    @cached_property
    def stated_batch(self) -> Numbers | None:
        """The global batch in tokens if the user gave one, or else None."""
        sequences = self.stated("batch_sequences")
        return self.stated("batch_tokens") if sequences is None else sequences * self.row  # type: ignore[no-any-return]

    @property
    def step_is_known(self) -> bool:
        """Whether the tokens of a step follow from what was stated, with at most a prompt's length assumed."""
        if self.kind.generates:
            return all(self.stated(field) is not None for field in ("prompts_per_step", "response_tokens"))
        return self.stated_batch is not None

    @cached_property
    def batch(self) -> Numbers:
        """The global batch in tokens."""
        if self.kind.generates:
            return self.prompts * self.samples * self.span
        if self.stated_batch is not None:
            return self.stated_batch
        tokens = None if self.stated("steps") is not None else self.tokens
        if self.example is None or self.kind.is_pretraining:
            return flops.typical_batch_tokens(1e10 if tokens is None else tokens)
        usual = self.example * (EXAMPLES_PER_STEP * self.kind.sequences_per_example)
        return usual if tokens is None else np.minimum(usual, tokens)

    def batch_on(self, gpus: Numbers) -> Numbers:
        """Return the global batch on this many GPUs. In tokens, it does not depend on them."""
        return self.batch

    @cached_property
    def factors(self) -> dict[str, Numbers]:
        """The named factors whose product is the total tokens. Empty if the run has no tokens."""
        if self.stated("steps") is not None:
            return {"batch": self.batch, "steps": self.stated("steps")}
        passes = {"passes": self._or("passes", 1.0)}
        if self.stated("examples") is not None:
            factors = {"examples": self.stated("examples")}
            if self.kind.generates:
                factors["samples"] = self.samples
            elif self.kind.sequences_per_example == 2:
                factors["sequences in a pair"] = 2.0
            return {**factors, "length": self.span, **passes}
        if self.stated("dataset_tokens") is not None:
            return {"dataset": self.stated("dataset_tokens"), **passes}
        return {} if self.stated("tokens") is None else {"tokens": self.stated("tokens")}

    @cached_property
    def items(self) -> Numbers | None:
        """The total tokens or samples, or None if the amount of data is not given."""
        return reduce(operator.mul, self.factors.values()) if self.factors else None

    @property
    def tokens(self) -> Numbers | None:
        """The total tokens, or None if the run is not counted in tokens."""
        return self.items
