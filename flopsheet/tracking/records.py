"""Turns the numbers on a log's line into a record of a training step.

Each `build_` function takes the line's `values`, the `facts` so far and the `line` itself. Most formats need only
`build_step`. The others are for trainers whose step or step time must be calculated.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from flopsheet.tracking.bar_frames import parse_frames

# What a log states outside its steps, by name: `total` steps, `gpus`, `step_tokens`, `sequences` per step, `seq_len`,
# `params`, the step that it `resumed` from, and anything that a format's own parser needs.
Facts = dict[str, float]

UNKNOWN_YEAR = 1970  # of timestamps that have none
DECIMAL = r"\d{1,12}(?:\.\d+)?(?:[eE][-+]?\d\d?)?"
_VERL_VALUE = re.compile(
    rf" - (?:timing(?:_s)?/|perf/|(?=total_num_tokens|Tokens/Sec/GPU))([\w/]+):(?:np\.\w+\()?({DECIMAL})"
)
_VERL_PHASES = ("gen", "reward", "old_log_prob", "ref", "values", "adv", "update_critic", "update_actor")
# Keras shows whole seconds, which are too coarse below this many.
_KERAS_PRECISE_SECONDS = 20
_METRIC_LOGGER_WINDOW = 20  # the steps that its time is averaged over
_TORCHTUNE_TITLE = re.compile(r"\d\|(\d{1,12})\|Loss: [^|]*$")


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


def build_step(values: Facts, facts: Facts, _line: str) -> Iterator[StepRecord]:
    """Yield the record of a line that states its `step`, and any of these.

    - `global_step`: replaces a `step` that may restart. It may also come from an earlier line, as `rate` may.
    - `total` or `last_step`: the steps in the run, or the last one's number if they count from 0
    - `seconds` or `ms`: the step time
    - `elapsed` or `elapsed_ms`: the time since the launch
    - `rate` or `global_rate`: tokens per second, on each GPU or on all of them
    - `batch`: the sequences in a step
    """
    if "batch" in values:  # A line that was cut off before its batch size keeps the previous one.
        facts["batch"] = values["batch"]
    step = int(values.get("global_step", facts.get("global_step", values["step"])))
    record = StepRecord(step, values.get("seconds"), facts.get("evaluated") != step)
    record.total = int(values.get("total", values.get("last_step", -1) + 1)) or None
    record.sequences = int(facts.get("batch", 0)) or None
    record.elapsed, record.rate = values.get("elapsed"), values.get("rate", facts.get("rate"))
    if "ms" in values:
        record.seconds = values["ms"] / 1000
    if "elapsed_ms" in values:
        record.elapsed, record.resolution = values["elapsed_ms"] / 1000, 0.001
    if record.seconds and "step_tokens" not in facts:
        record.tokens = record.seconds * values.get("global_rate", 0)
    yield record


def build_epoch_step(values: Facts, facts: Facts, _line: str) -> Iterator[StepRecord]:
    """Yield a step of a trainer that counts from 0 within each `epoch` of `size` steps."""
    index, size = values["step"], values["size"]
    facts["epoch_steps"] = size
    epochs = values.get("whole_run") or values.get("epochs") or facts.get("epochs", 0)
    # An epoch's first step starts the data loader, and its last may be a partial batch.
    first_steady = min(_METRIC_LOGGER_WINDOW, size // 2) if "averaged" in values else 1
    yield StepRecord(
        int(values.get("epoch", 0) * size + index),
        values["seconds"],
        is_steady=first_steady <= index < size - 1,
        total=int(epochs * size) or None,
    )


def build_keras_step(values: Facts, facts: Facts, _line: str) -> Iterator[StepRecord]:
    """Yield a step whose clock runs across epochs. Only the bar that follows an "Epoch 2/40" line is training.

    The `shown` time is what is left of the epoch, until its last line shows the whole epoch's, with validation.
    """
    step, size, shown = values["step"], values["size"], values["shown"]
    is_last = step >= size
    if "epoch" not in facts or not (step and shown) or (shown < _KERAS_PRECISE_SECONDS and not is_last):
        return
    epoch = facts["epoch"]
    # Epochs that were not read took as long as the last that was. An earlier epoch is from a new launch.
    unread_epochs = epoch - facts.get("timed_epoch", 0) - 1
    if unread_epochs < -1:
        facts["clock"] = facts["epoch_seconds"] = facts["timed_epoch"] = 0
    elapsed = facts.get("clock", 0) + unread_epochs * facts.get("epoch_seconds", 0)
    if is_last:
        if shown < min(_KERAS_PRECISE_SECONDS, values.get("ms", 0)):
            shown = size * values["ms"] / 1000
        seconds = shown / size
        elapsed += shown
        facts.update(clock=elapsed, epoch_seconds=shown, timed_epoch=facts.pop("epoch"))
        facts.pop("first_seconds", None)
    else:
        seconds = shown / (size - step)
        if step == 1:  # It includes compilation, and later frames leave it out of their average.
            facts["first_seconds"] = seconds
        elapsed += facts.get("first_seconds", seconds) + (step - 1) * seconds
    facts["epoch_steps"] = size
    steps_done, total = int((epoch - 1) * size + step), int(facts["epochs"] * size)
    yield StepRecord(steps_done, seconds, is_steady=step > 1 or is_last, total=total, elapsed=elapsed)


def build_litgpt_step(values: Facts, facts: Facts, _line: str) -> Iterator[StepRecord]:
    """Yield an optimizer step, at its last iteration. Its time is the mean of those logged, times their number."""
    if values["iteration"] == facts.get("iteration"):  # Each node prints it.
        return
    facts["iteration"] = values["iteration"]
    facts["logged_ms"] = facts.get("logged_ms", 0) + values["ms"]
    facts["logged_iterations"] = facts.get("logged_iterations", 0) + 1
    if "ends_step" in values and values["step"]:
        iteration_seconds = facts.pop("logged_ms") / facts.pop("logged_iterations") / 1000
        yield StepRecord(int(values["step"]), iteration_seconds * values["iteration"] / values["step"])


def build_verl_step(values: Facts, facts: Facts, line: str) -> Iterator[StepRecord]:
    """Yield a step whose time leaves out validation and saving."""
    metrics = {key: float(value) for key, value in _VERL_VALUE.findall(line)}
    phase_seconds = sum(metrics.get(phase, 0) for phase in _VERL_PHASES)
    seconds = printed_seconds = metrics.get("step", phase_seconds)
    extras = [metrics.get("testing", 0), metrics.get("save_checkpoint", 0)]
    # Only some versions include these in the step time. The sum of the phases shows whether this one does.
    for extra in sorted(extras, reverse=True):
        if seconds - phase_seconds > extra / 2 and seconds > extra:
            seconds -= extra
    if not seconds:
        return
    tokens, rate = metrics.get("total_num_tokens"), metrics.get("throughput", metrics.get("Tokens/Sec/GPU"))
    if tokens and rate:
        facts["gpus"] = round(tokens / (rate * printed_seconds))
    rate = rate and rate * printed_seconds / seconds
    yield StepRecord(int(values["step"]), seconds, extra_seconds=sum(extras), tokens=tokens, rate=rate)


def build_torchtune_steps(values: Facts, facts: Facts, line: str) -> Iterator[StepRecord]:
    """Yield the step of a line in the metrics file, or of each frame of the bar."""
    if values:
        yield from build_step(values, facts, line)
    for frame in parse_frames(line):
        # The bar restarts with each epoch, and its title has the global step.
        title = _TORCHTUNE_TITLE.search(frame.title.text)
        if title:
            facts["epoch_steps"] = frame.total
            total = int(frame.total * facts.get("epochs", 0)) or None
            yield StepRecord(int(title[1]), frame.seconds, is_steady=frame.step > 1, total=total)
