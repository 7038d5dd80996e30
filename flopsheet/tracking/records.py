"""What a log says about a training step."""

from dataclasses import dataclass

# What a log states outside its steps, by name: `total` steps, `gpus`, `step_tokens`, `sequences` per step, `seq_len`,
# `params`, the step that it `resumed` from, and anything that a format's own parser needs.
Facts = dict[str, float]


@dataclass(slots=True)
class StepRecord:
    """What a log says about one training step."""

    step: int
    seconds: float | None = None  # the printed step time
    is_steady: bool = True  # False if `seconds` includes other work
    extra_seconds: float = 0.0  # evaluation and saving, in addition to `seconds`
    total: int | None = None
    elapsed: float | None = None  # seconds since this launch
    timestamp: float | None = None  # seconds since 1970, in the log's own time zone
    resolution: float = 1.0  # of `elapsed` or `timestamp`, in seconds
    tokens: float | None = None  # in the step, over all GPUs
    rate: float | None = None  # tokens per second per GPU
    sequences: int | None = None

    # Filled in by the timeline.
    measured_seconds: float | None = None  # the step time that counts toward the speed
    seen_seconds: float = 0.0  # since the stage's first record
    untimed_steps: int = 0  # since then, steps whose time the log does not show

    @property
    def clock(self) -> float | None:
        """The elapsed time if the log prints it, or else the timestamp."""
        return self.timestamp if self.elapsed is None else self.elapsed

    def merge(self, other: "StepRecord") -> None:
        """Fill gaps from another line about the same step: another rank's, a redrawn bar, or a second logger's."""
        for name in ("seconds", "total", "timestamp", "tokens", "rate", "sequences"):
            if getattr(self, name) is None:
                setattr(self, name, getattr(other, name))
        if other.elapsed is not None:
            self.elapsed = max(self.elapsed or 0, other.elapsed)
