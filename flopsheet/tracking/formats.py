"""The supported log formats, and how each prints a training step. A format is one entry of `FORMATS`."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from costcore.base.units import SECONDS_PER_UNIT
from flopsheet.tracking.bar_frames import parse_frames
from flopsheet.tracking.records import Facts, StepRecord

# Maps text that a line must contain to a regular expression whose named groups are facts. An empty group means 1.
Patterns = Mapping[str, str]

_WHOLE, _DECIMAL = r"\d[\d,]{0,16}", r"\d{1,12}(?:\.\d+)?(?:[eE][-+]?\d\d?)?"


@dataclass(frozen=True)
class LogFormat:
    """How one trainer prints its steps and settings."""

    id: str
    name: str
    markers: tuple[str, ...] = ()  # every line about a step contains one of these
    parse_steps: Callable[[str, Facts], Iterator[StepRecord]] | None = None
    banner: Patterns = field(default_factory=dict)  # lines that are printed at each launch
    messages: Patterns = field(default_factory=dict)  # lines that are printed at any time
    first_step: int = 1
    generates: bool = False  # whether it is an RL trainer


def parse_facts(line: str, patterns: Patterns) -> Facts | None:
    """Return the facts on a line, or None if no pattern matches."""
    facts = None
    for marker, pattern in patterns.items():
        match = marker in line and re.search(pattern, line)
        if match:
            groups = match.groupdict().items()
            facts = (facts or {}) | {
                name: _to_number(text or "1") for name, text in groups if text is not None
            }
    return facts


def _to_number(text: str) -> float:
    return float(text.replace(",", ""))


def _find_number(pattern: str, line: str) -> float | None:
    match = re.search(pattern, line)
    return match and _to_number(match[1])


_MEGATRON = re.compile(
    rf"iteration +(\d{{1,12}}) */ *(\d{{1,12}}) *\|.{{0,200}}?per iteration \((m?s)\): *({_DECIMAL})[^|]{{0,20}}\|"
)


def _parse_megatron(line: str, facts: Facts) -> Iterator[StepRecord]:
    match = _MEGATRON.search(line)
    if match:
        step, total, unit, duration = match.groups()
        # A line that was cut off before its batch size keeps the previous one.
        facts["batch"] = _find_number(r"global batch size: *(\d{1,9}) *\|", line) or facts.get("batch", 0)
        yield StepRecord(
            int(step),
            float(Decimal(duration) * SECONDS_PER_UNIT[unit]),
            total=int(total),
            sequences=int(facts["batch"]) or None,
            rate=_find_number(rf"tokens/s/GPU\): *({_DECIMAL})", line),
        )


_TORCHTITAN = re.compile(rf"(?<!validate )step: *(\d{{1,12}}) +loss:.{{0,200}}?[tw]ps: *({_WHOLE})(?![\d,])")


def _parse_torchtitan(line: str, _facts: Facts) -> Iterator[StepRecord]:
    match = _TORCHTITAN.search(line)
    if match:
        yield StepRecord(int(match[1]), rate=_to_number(match[2]))


_NANOGPT = re.compile(rf"\biter (\d{{1,12}}): loss [^,]{{1,30}}, time ({_DECIMAL})ms")


def _parse_nanogpt(line: str, facts: Facts) -> Iterator[StepRecord]:
    match = _NANOGPT.search(line)
    if match:
        step = int(match[1])
        yield StepRecord(step, float(match[2]) / 1000, is_steady=facts.get("evaluated") != step)


_NANOCHAT = re.compile(rf"step (\d{{1,12}})(?:/(\d{{1,12}}))? \([\d.]+%\).{{0,200}}?dt: *({_DECIMAL})ms")


def _parse_nanochat(line: str, facts: Facts) -> Iterator[StepRecord]:
    match = _NANOCHAT.search(line)
    if match:
        seconds, tokens = float(match[3]) / 1000, None
        # Versions that print neither bf16_mfu nor eta may leave gradient accumulation out of tok/sec.
        if "step_tokens" not in facts and ("bf16_mfu" in line or "eta:" in line):
            tokens = seconds * (_find_number(rf"tok/sec: *({_WHOLE})", line) or 0)
        yield StepRecord(int(match[1]), seconds, total=int(match[2] or 0) or None, tokens=tokens)


_VERL = re.compile(r"(?<![\w/])step:(\d{1,12}) - ")
_VERL_VALUE = re.compile(
    rf" - (?:timing(?:_s)?/|perf/|(?=total_num_tokens|Tokens/Sec/GPU))([\w/]+):(?:np\.\w+\()?({_DECIMAL})"
)
_VERL_PHASES = ("gen", "reward", "old_log_prob", "ref", "values", "adv", "update_critic", "update_actor")


def _parse_verl(line: str, facts: Facts) -> Iterator[StepRecord]:
    match = _VERL.search(line)
    if not match:
        return
    values = {key: float(value) for key, value in _VERL_VALUE.findall(line)}
    phase_seconds = sum(values.get(phase, 0) for phase in _VERL_PHASES)
    seconds = printed_seconds = values.get("step", phase_seconds)
    extras = [values.get("testing", 0), values.get("save_checkpoint", 0)]
    # Only some versions include these in the step time. The sum of the phases shows whether this one does.
    for extra in sorted(extras, reverse=True):
        if seconds - phase_seconds > extra / 2 and seconds > extra:
            seconds -= extra
    if not seconds:
        return
    tokens, rate = values.get("total_num_tokens"), values.get("throughput", values.get("Tokens/Sec/GPU"))
    if tokens and rate:
        facts["gpus"] = round(tokens / (rate * printed_seconds))
    rate = rate and rate * printed_seconds / seconds
    yield StepRecord(int(match[1]), seconds, extra_seconds=sum(extras), tokens=tokens, rate=rate)


_TORCHTUNE = re.compile(
    rf"Step (\d{{1,12}}) \|.{{0,2000}}?tokens_per_second_per_gpu:(?:tensor\()?({_DECIMAL})"
)
_TORCHTUNE_TITLE = re.compile(r"\d\|(\d{1,12})\|Loss: [^|]*$")


def _parse_torchtune(line: str, facts: Facts) -> Iterator[StepRecord]:
    match = _TORCHTUNE.search(line)
    if match:
        yield StepRecord(int(match[1]), rate=float(match[2]))
    for frame in parse_frames(line):
        # The bar restarts with each epoch, and its title has the global step.
        title = _TORCHTUNE_TITLE.search(frame.title.text)
        if title:
            facts["epoch_steps"] = frame.total
            total = int(frame.total * facts.get("epochs", 0)) or None
            yield StepRecord(int(title[1]), frame.seconds, is_steady=frame.step > 1, total=total)


# Such as "num_epochs: 8", "MAX_EPOCH = 8" or "--epochs 8", but not "warmup_epochs: 2" or "epoch: 3".
_EPOCHS = (
    r"(?i)(?<![\w-])(?:--)?(?:(?:(?:num|max|n|total)[ _-])?(?:train_)?epochs|(?:num|max|total)_epoch)"
    r"['\"]?(?: ?[:=] ?| (?=\d+(?: -|\s*$)))(?P<epochs>\d{1,6})(?![\d.%/])"
)
# One of several trainings in the same log, such as "Fold 1/4" or "Trial 2 of 20".
_ROUND = r"(?i)\b(?:fold|seed|trial)\W{0,3}(?P<round>\d{1,6})\]? ?(?:/|of) ?(?P<rounds>\d{1,6})"

# `BarParser` reads every progress bar with these patterns. It reports the Trainer's as BARS, and others as OTHER_BARS.
# Some keys omit a word's first letter, so that they match it in either case.
BARS = LogFormat(
    "hf-trainer-stdout",
    "the Hugging Face Trainer's output",
    markers=("%", "it/s", "s/it", "/s]", "loss", "Loss", "poch", "POCH"),
    banner={
        "Total optimization steps": rf"Total optimization steps = (?P<total>{_WHOLE})",
        "Total train batch size": rf"accumulation\) = (?P<sequences>{_WHOLE})",
        "batch size per device": rf"per device = (?P<micro_batch>{_WHOLE})",
        "Gradient Accumulation steps": rf"Accumulation steps = (?P<accumulation>{_WHOLE})",
        " global step ": rf"training from.{{0,60}} global step (?P<resumed>{_WHOLE})",
        "GPU available: ": r"GPU available: \w+.{0,20}, used(?P<lightning>)",
    },
    messages={
        "'loss':": r"'loss':(?=.{0,2000}?'(?:learning_rate|grad_norm|epoch': '?\d+\.))(?P<logs>)"
        r"(?:.{0,2000}?'(?:completion|objective/kl)(?P<generates>))?",
        "'eval_": r"'eval_\w*(?:loss|runtime)':(?P<evaluated>)",
        "'train_loss':": rf"'train_runtime': '?(?P<runtime>{_DECIMAL})(?P<ended>)",
        "`Trainer.fit` stopped": r"stopped(?P<ended>)",
        **dict.fromkeys(("poch", "POCH"), _EPOCHS),
        " epochs": r"(?i)train\w*(?: \w+){0,3} for (?P<epochs>\d{1,6}) epochs",
        "_steps": r"\bmax_(?:train_)?steps['\"]? ?[:= ] ?(?P<max_steps>[1-9]\d{0,11})",
        "optimization steps": r"total optimization steps[^:=]{0,30}[:=] ?(?P<max_steps>[1-9]\d{0,11})",
        **dict.fromkeys(("old", "OLD", "eed", "rial"), _ROUND),
    },
)
OTHER_BARS = LogFormat("progress-bar", "a progress bar, such as tqdm's or Lightning's")
TRAINER_STATE = LogFormat("hf-trainer-state", "Hugging Face's trainer_state.json")

FORMATS = {
    log_format.id: log_format
    for log_format in (
        TRAINER_STATE,
        BARS,
        LogFormat(
            "megatron-lm",
            "Megatron-LM",
            ("elapsed time per iteration",),
            _parse_megatron,
            banner={
                " seq_length ....": r" seq_length \.+ (?P<seq_len>\d{1,9})",
                " world_size ....": r" world_size \.+ (?P<gpus>\d{1,7})",
                "loaded checkpoint from": r"at iteration +(?P<resumed>\d{1,12})",
            },
        ),
        LogFormat(
            "torchtitan",
            "torchtitan",
            ("memory:",),
            _parse_torchtitan,
            banner={
                "total steps ": rf"(?:global batch size (?P<sequences>{_WHOLE}).{{0,80}}"
                rf"sequence length (?P<seq_len>{_WHOLE}).{{0,20}})?total steps (?P<total>{_WHOLE})",
                "Training starts at step": rf"starts at step (?:1\b|(?P<resumed>{_WHOLE}))",
                " total parameters": rf"size: (?P<params>{_WHOLE}) total parameters",
            },
        ),
        LogFormat(
            "nanogpt",
            "nanoGPT",
            (", time ",),
            _parse_nanogpt,
            banner={
                "tokens per iteration will be": rf"will be: (?P<step_tokens>{_WHOLE})",
                "max_iters": r"^[^#]{0,200}?\bmax_iters *= *(?P<total>\d(?:_?\d){0,11}) *(?:#|$)",
                "Resuming training from": r"Resuming(?P<resumed>)",
            },
            messages={": train loss": r"step (?P<evaluated>\d{1,12}): train loss"},
        ),
        LogFormat(
            "nanochat",
            "nanochat",
            ("| dt: ",),
            _parse_nanochat,
            banner={
                "Total batch size": rf"Total batch size:? (?P<step_tokens>{_WHOLE})",
                "Distributed world size": r"world size: (?P<gpus>\d{1,7})",
                "Number of parameters": rf"Number of parameters: (?P<params>{_WHOLE})",
            },
            first_step=0,
        ),
        LogFormat(
            "verl",
            "verl",
            (" - timing",),
            _parse_verl,
            banner={
                "Total training steps": r"Total training steps: (?P<total>\d{1,12})",
                "Setting global step to": r"global step to (?P<resumed>\d{1,12})",
            },
            messages={"Training Progress": r"Training Progress:[^/]{0,400}\d/(?P<total>\d{1,12}) \["},
            generates=True,
        ),
        LogFormat(
            "torchtune",
            "torchtune",
            ("tokens_per_second_per_gpu", "|Loss: "),
            _parse_torchtune,
            banner={"epochs: ": r"(?:^|[:\]] ?)epochs: (?P<epochs>\d{1,6}) *$"},
        ),
        OTHER_BARS,
    )
}
