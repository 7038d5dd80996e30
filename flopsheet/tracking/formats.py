"""The formats of training logs. Each is one entry of `FORMATS`."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from flopsheet.tracking.bars.frames import bars_in
from flopsheet.tracking.marks import Facts, LogMark, number
from flopsheet.tracking.trainer_state import read_state

ReadLine = Callable[[str, Facts], Iterator[LogMark]]
# By a piece of text that the line holds, a pattern whose named groups are facts. An empty group means "yes".
Patterns = Mapping[str, str]

_WHOLE, _DECIMAL = r"\d[\d,]{0,16}", r"\d{1,12}(?:\.\d+)?(?:[eE][-+]?\d\d?)?"


@dataclass(frozen=True)
class LogFormat:
    id: str
    name: str
    markers: tuple[str, ...] = ()  # every line about a step holds one
    reader: Callable[[], ReadLine] | None = None  # makes one for each log, since it may keep state
    banner: Patterns = field(default_factory=dict)  # printed at each launch
    passing: Patterns = field(default_factory=dict)  # printed at any time
    read_json: Callable[[object, str, Facts], Iterator[LogMark]] | None = None  # in place of all those
    counts_from: int = 1
    generates: bool = False


def _found(pattern: str, line: str) -> float | None:
    return number(match[1]) if (match := re.search(pattern, line)) else None


_MEGATRON = re.compile(
    rf"iteration +(\d{{1,12}}) */ *(\d{{1,12}}) *\|.{{0,200}}?per iteration \((m?s)\): *({_DECIMAL})[^|]{{0,20}}\|"
)


def _megatron(line: str, facts: Facts) -> Iterator[LogMark]:
    if match := _MEGATRON.search(line):
        # A line that was cut before its batch has the last one's.
        facts["batch"] = _found(r"global batch size: *(\d{1,9}) *\|", line) or facts.get("batch", 0)
        yield LogMark(
            int(match[1]),
            float(match[4]) / (1000 if match[3] == "ms" else 1),
            total=int(match[2]),
            sequences=int(facts["batch"]) or None,
            rate=_found(rf"tokens/s/GPU\): *({_DECIMAL})", line),
        )


_TORCHTITAN = re.compile(rf"(?<!validate )step: *(\d{{1,12}}) +loss:.{{0,200}}?[tw]ps: *({_WHOLE})(?![\d,])")


def _torchtitan(line: str, _facts: Facts) -> Iterator[LogMark]:
    if match := _TORCHTITAN.search(line):
        yield LogMark(int(match[1]), rate=number(match[2]))


_NANOGPT = re.compile(rf"\biter (\d{{1,12}}): loss [^,]{{1,30}}, time ({_DECIMAL})ms")


def _nanogpt(line: str, facts: Facts) -> Iterator[LogMark]:
    if match := _NANOGPT.search(line):
        step = int(match[1])
        yield LogMark(step, float(match[2]) / 1000, is_steady=facts.get("evaluated") != step)


_NANOCHAT = re.compile(rf"step (\d{{1,12}})(?:/(\d{{1,12}}))? \([\d.]+%\).{{0,200}}?dt: *({_DECIMAL})ms")


def _nanochat(line: str, facts: Facts) -> Iterator[LogMark]:
    if match := _NANOCHAT.search(line):
        seconds, tokens = float(match[3]) / 1000, None
        # The versions that print neither of these may leave gradient accumulation out of tok/sec.
        if "step_tokens" not in facts and ("bf16_mfu" in line or "eta:" in line):
            tokens = seconds * (_found(rf"tok/sec: *({_WHOLE})", line) or 0)
        yield LogMark(int(match[1]), seconds, total=int(match[2]) if match[2] else None, tokens=tokens)


_VERL = re.compile(r"(?<![\w/])step:(\d{1,12}) - ")
_VERL_VALUE = re.compile(
    rf" - (?:timing(?:_s)?/|perf/|(?=total_num_tokens|Tokens/Sec/GPU))([\w/]+):(?:np\.\w+\()?({_DECIMAL})"
)
_VERL_PHASES = ("gen", "reward", "old_log_prob", "ref", "values", "adv", "update_critic", "update_actor")


def _verl(line: str, facts: Facts) -> Iterator[LogMark]:
    if not (match := _VERL.search(line)):
        return
    values = {key: float(value) for key, value in _VERL_VALUE.findall(line)}
    phases = sum(values.get(phase, 0) for phase in _VERL_PHASES)
    seconds = whole = values.get("step", phases)
    others = [values.get(key, 0) for key in ("testing", "save_checkpoint")]
    # Some versions count these inside the step's time, and some beside it. The step's phases tell which.
    for other in sorted(others, reverse=True):
        if seconds - phases > other / 2 and seconds > other:
            seconds -= other
    tokens, rate = values.get("total_num_tokens"), values.get("throughput", values.get("Tokens/Sec/GPU"))
    if tokens and rate and whole:
        facts["gpus"] = round(tokens / (rate * whole))
    if seconds:
        yield LogMark(
            int(match[1]), seconds, aside=sum(others), tokens=tokens, rate=rate and rate * whole / seconds
        )


_TORCHTUNE = re.compile(
    rf"Step (\d{{1,12}}) \|.{{0,2000}}?tokens_per_second_per_gpu:(?:tensor\()?({_DECIMAL})"
)
_TORCHTUNE_TITLE = re.compile(r"\d\|(\d{1,12})\|Loss: [^|]*$")


def _torchtune(line: str, facts: Facts) -> Iterator[LogMark]:
    if match := _TORCHTUNE.search(line):
        yield LogMark(int(match[1]), rate=float(match[2]))
    for bar in bars_in(line):
        # Its bar starts again with each epoch, and its title has the step.
        if title := _TORCHTUNE_TITLE.search(bar.title.text):
            facts["epoch_steps"] = bar.total
            total = int(bar.total * facts["epochs"]) if "epochs" in facts else None
            yield LogMark(int(title[1]), bar.seconds, is_steady=bar.step > 1, total=total)


# Such as "num_epochs: 8", "MAX_EPOCH = 8" or "--epochs 8", but not "warmup_epochs: 2" or "epoch: 3".
_EPOCHS = (
    r"(?i)(?<![\w-])(?:--)?(?:(?:(?:num|max|n|total)[ _-])?(?:train_)?epochs|(?:num|max|total)_epoch)"
    r"['\"]?(?: ?[:=] ?| (?=\d+(?: -|\s*$)))(?P<epochs>\d{1,6})(?![\d.%/])"
)
# One of several trainings in the same log, such as "Fold 1/4" or "Trial 2 of 20".
_ROUND = r"(?i)\b(?:fold|seed|trial)\W{0,3}(?P<round>\d{1,6})\]? ?(?:/|of) ?(?P<rounds>\d{1,6})"

# `BarTracker` reads every progress bar. It reports the Trainer's as BARS, and any other as OTHER_BARS.
# Each key is text that a line must contain. Some drop a word's first letter, to match it in either case.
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
    passing={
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

FORMATS = {
    each.id: each
    for each in (
        LogFormat("hf-trainer-state", "Hugging Face's trainer_state.json", read_json=read_state),
        BARS,
        LogFormat(
            *("megatron-lm", "Megatron-LM", ("elapsed time per iteration",), lambda: _megatron),
            banner={
                " seq_length ....": r" seq_length \.+ (?P<seq_len>\d{1,9})",
                " world_size ....": r" world_size \.+ (?P<gpus>\d{1,7})",
                "loaded checkpoint from": r"at iteration +(?P<resumed>\d{1,12})",
            },
        ),
        LogFormat(
            *("torchtitan", "torchtitan", ("memory:",), lambda: _torchtitan),
            banner={
                "total steps ": rf"(?:global batch size (?P<sequences>{_WHOLE}).{{0,80}}"
                rf"sequence length (?P<seq_len>{_WHOLE}).{{0,20}})?total steps (?P<total>{_WHOLE})",
                "Training starts at step": rf"starts at step (?:1\b|(?P<resumed>{_WHOLE}))",
                " total parameters": rf"size: (?P<params>{_WHOLE}) total parameters",
            },
        ),
        LogFormat(
            *("nanogpt", "nanoGPT", (", time ",), lambda: _nanogpt),
            banner={
                "tokens per iteration will be": rf"will be: (?P<step_tokens>{_WHOLE})",
                "max_iters": r"^[^#]{0,200}?\bmax_iters *= *(?P<total>\d(?:_?\d){0,11}) *(?:#|$)",
                "Resuming training from": r"Resuming(?P<resumed>)",
            },
            passing={": train loss": r"step (?P<evaluated>\d{1,12}): train loss"},
        ),
        LogFormat(
            *("nanochat", "nanochat", ("| dt: ",), lambda: _nanochat),
            banner={
                "Total batch size": rf"Total batch size:? (?P<step_tokens>{_WHOLE})",
                "Distributed world size": r"world size: (?P<gpus>\d{1,7})",
                "Number of parameters": rf"Number of parameters: (?P<params>{_WHOLE})",
            },
            counts_from=0,
        ),
        LogFormat(
            *("verl", "verl", (" - timing",), lambda: _verl),
            banner={
                "Total training steps": r"Total training steps: (?P<total>\d{1,12})",
                "Setting global step to": r"global step to (?P<resumed>\d{1,12})",
            },
            passing={"Training Progress": r"Training Progress:[^/]{0,400}\d/(?P<total>\d{1,12}) \["},
            generates=True,
        ),
        LogFormat(
            *("torchtune", "torchtune", ("tokens_per_second_per_gpu", "|Loss: "), lambda: _torchtune),
            banner={"epochs: ": r"(?:^|[:\]] ?)epochs: (?P<epochs>\d{1,6}) *$"},
        ),
        OTHER_BARS,
    )
}
