"""What a log says, in the terms that all formats share."""

from dataclasses import dataclass, fields

# What a banner or a passing line says, by name: `total` steps, `gpus`, `step_tokens`, `sequences` in a step,
# `seq_len`, `params`, the step `resumed` at, and whatever a format's own reader needs.
Facts = dict[str, float]
LAUNCH = "launch"  # among them, while the trainer has started again and has logged no step yet


@dataclass(slots=True)
class LogMark:
    """What one line says about one step."""

    step: int
    seconds: float | None = None  # of one step
    is_steady: bool = True  # False where `seconds` holds other work too
    aside: float = 0.0  # seconds of evaluation and saving, beside the step
    total: int | None = None
    elapsed: float | None = None  # seconds since this launch
    stamp: float | None = None  # seconds since 1970, on the log's own clock
    tick: float = 1.0  # how finely either clock is printed, in seconds
    tokens: float | None = None  # in the step, over all GPUs
    rate: float | None = None  # tokens per second on each GPU
    sequences: int | None = None

    @property
    def clock(self) -> float | None:
        return self.stamp if self.elapsed is None else self.elapsed

    def complete_with(self, other: "LogMark") -> None:
        """Another line about the same step: from another rank, a bar drawn again, or a second logger."""
        for name in _NAMES:
            if getattr(self, name) is None:
                setattr(self, name, getattr(other, name))
        if self.elapsed is not None and other.elapsed is not None:
            self.elapsed = max(self.elapsed, other.elapsed)


_NAMES = [each.name for each in fields(LogMark)]


def number(text: str) -> float:
    return float(text.replace(",", ""))
