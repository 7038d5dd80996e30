"""The supported log formats, and how each prints a training step. A format is one entry of `FORMATS`."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from costcore.base import units
from flopsheet.tracking import records
from flopsheet.tracking.bar_frames import CLOCK, clock_seconds
from flopsheet.tracking.records import DECIMAL, Facts, StepRecord

# Maps text that a line must contain to a regular expression whose named groups are facts.
Patterns = Mapping[str, str]

_WHOLE = r"\d[\d,]{0,16}"
_BATCH_INDEX = r"\[ *(?P<step>\d{1,12})/(?P<size>\d{1,12})"
_STEP, _TOTAL = r"(?P<step>\d{1,12})", r"(?P<total>\d{1,12})"


@dataclass(frozen=True)
class LogFormat:
    """How one trainer prints its steps and settings."""

    id: str
    name: str
    markers: tuple[str, ...] = ()  # every line about a step contains one of these
    step_pattern: str = ""  # matches a line about a step; `records.build_step` lists the names for its groups
    build_steps: Callable[[Facts, Facts, str], Iterator[StepRecord]] = records.build_step
    banner: Patterns = field(default_factory=dict)  # lines that are printed at each launch
    messages: Patterns = field(default_factory=dict)  # lines that are printed at any time
    epoch_markers: tuple[str, ...] = ()  # of messages that are needed to number the steps after them
    first_step: int = 1
    is_fallback: bool = False  # a library prints it inside other trainers' logs, which say more
    generates: bool = False  # whether it is an RL trainer


def parse_facts(line: str, patterns: Patterns) -> Facts | None:
    """Return the facts on a line, or None if no pattern matches."""
    facts = None
    for marker, pattern in patterns.items():
        match = marker in line and re.search(pattern, line)
        if match:
            facts = (facts or {}) | parse_groups(match)
    return facts


def parse_groups(match: re.Match[str]) -> Facts:
    """Return the number in each named group that matched. An empty group means 1."""
    return {name: _to_number(text or "1") for name, text in match.groupdict().items() if text is not None}


def _to_number(text: str) -> float:
    """Return a number such as 1,024, or the seconds in a duration such as 1:30:00 or 1h 30m 0s."""
    if ":" in text:
        return clock_seconds(text)
    if text[-1] == "s":
        return round(3600 * units.parse(text, "hours"))
    return float(text.replace(",", ""))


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
        "'train_loss':": rf"'train_runtime': '?(?P<runtime>{DECIMAL})(?P<ended>)",
        "`Trainer.fit` stopped": r"stopped(?P<ended>)",
        **dict.fromkeys(("pochs", "_epoch", "_Epoch", "POCH"), _EPOCHS),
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
            rf"iteration +{_STEP} */ *{_TOTAL} *\|.{{0,200}}?per iteration "
            rf"\((?:ms\): *(?P<ms>{DECIMAL})|s\): *(?P<seconds>{DECIMAL}))[^|]{{0,20}}\|"
            rf"(?=.*?global batch size: *(?P<batch>\d{{1,9}}) *\|)?(?:.*?tokens/s/GPU\): *(?P<rate>{DECIMAL}))?",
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
            rf"step:(?<!validate step:) *{_STEP} +loss:.{{0,200}}?[tw]ps: *(?P<rate>{_WHOLE})(?![\d,])",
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
            rf"\biter {_STEP}: loss [^,]{{1,30}}, time (?P<ms>{DECIMAL})ms",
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
            rf"step {_STEP}(?:/{_TOTAL})? \([\d.]+%\).{{0,200}}?dt: *(?P<ms>{DECIMAL})ms"
            # Versions that print neither bf16_mfu nor eta may leave gradient accumulation out of tok/sec.
            rf"(?:.{{0,40}}?tok/sec: *(?P<global_rate>{_WHOLE}).{{0,200}}?(?:bf16_mfu|eta:))?",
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
            rf"(?<![\w/])step:{_STEP} - ",
            records.build_verl_step,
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
            rf"Step {_STEP} \|.{{0,2000}}?tokens_per_second_per_gpu:(?:tensor\()?(?P<rate>{DECIMAL})|\|Loss: ",
            records.build_torchtune_steps,
            banner={"epochs: ": r"(?:^|[:\]] ?)epochs: (?P<epochs>\d{1,6}) *$"},
        ),
        LogFormat(
            "llama-factory",
            "LLaMA-Factory's trainer_log.jsonl",
            ('"current_steps"',),
            # Lines with no loss and no epoch count the batches of a prediction.
            rf'\{{(?=.{{0,400}}"current_steps": ?{_STEP}\b)(?=.{{0,400}}"total_steps": ?{_TOTAL}\b)'
            rf'(?=.{{0,400}}"(?:loss|epoch)").{{0,400}}"elapsed_time": ?"(?P<elapsed>{CLOCK})"',
        ),
        LogFormat(
            "ms-swift",
            "ms-swift",
            ("elapsed_time'", 'elapsed_time"'),
            rf"(?:global_step/max_steps|iteration)['\"]: ?['\"]{_STEP}/{_TOTAL}['\"].{{0,400}}?"
            r"elapsed_time['\"]: ?['\"](?P<elapsed>(?:\d{1,4}[dhm] ){0,3}\d\d?s)",
        ),
        LogFormat(
            "nemo",
            "NeMo 2",
            ("train_step_timing in s:",),
            # The iteration restarts with each epoch, and global_step does not.
            rf"Training epoch \d+, iteration {_STEP}/(?P<last_step>\d{{1,12}}) "
            r"(?=.{0,2000}?\| global_step: (?P<global_step>\d{1,12})(?![\d.]))?"
            r"(?=.{0,2000}?\| global_batch_size: (?P<batch>\d{1,9}) \|)?"
            rf".{{0,2000}}?train_step_timing in s: (?P<seconds>{DECIMAL})",
            first_step=0,
        ),
        LogFormat(
            "maxtext",
            "MaxText",
            ("completed step: ",),
            rf"completed step: {_STEP}, seconds: (?P<seconds>{DECIMAL}),"
            rf"(?:.{{0,100}}?Tokens/s/device: (?P<rate>{DECIMAL}),)?",
            banner={
                "Config param steps: ": rf"param steps: {_TOTAL}",
                "from this run's directory": r"directory (?:latest )?step (?P<resumed>\d{1,12})",
            },
            first_step=0,
        ),
        LogFormat(
            "llm.c",
            "llm.c",
            (" ms | ", " ms, "),
            rf"step +{_STEP}/{_TOTAL}(?: \||:) (?:train )?loss .{{0,200}}?[ (](?P<ms>{DECIMAL}) ms(?: \||,)"
            r"(?:.{0,40}? (?P<global_rate>\d{1,12}) tok/s)?",
            banner={
                " * num_processes=": r"seq_len T=(?P<seq_len>\d{1,9}) \* num_processes=(?P<gpus>\d{1,7}) "
                r"and total_batch_size=(?P<step_tokens>\d{1,12})"
            },
        ),
        LogFormat(
            "modded-nanogpt",
            "modded-nanogpt",
            (" step_avg:",),
            # Older versions reset their clock after warm-up, and print an average of nan until then.
            rf"step:{_STEP}/{_TOTAL} .{{0,100}}?train_time:(?P<elapsed_ms>{DECIMAL})ms step_avg:\d",
        ),
        LogFormat(
            "olmo-core",
            "OLMo-core",
            ("[step=",),
            rf"\[step={_STEP}/(?:{_TOTAL}|\?+),epoch=",
            banner={
                "Training for ": rf"Training for (?P<total>{_WHOLE}) steps\s*$",
                "Will resume training": r"from step (?P<resumed>\d{1,12}), epoch",
            },
            messages={"device/TPS=": rf"throughput/device/TPS=(?P<rate>{_WHOLE}(?:\.\d+)?)\s*$"},
        ),
        LogFormat(
            "deepspeed",
            "DeepSpeed",
            ("RunningAvgSamplesPerSec=",),
            rf"/global_step={_STEP}, RunningAvg",
            banner={"DeepSpeed info: ": "info: version="},
            # The timer counts from 0 after a resume. The engine's line, just before it, does not.
            messages={", skipped=": r"\] step=(?P<global_step>\d{1,12}), skipped="},
            is_fallback=True,
        ),
        LogFormat(
            "litgpt",
            "LitGPT",
            ("| iter time: ",),
            rf"iter (?P<iteration>\d{{1,12}}) step {_STEP} \|.{{0,200}}?iter time: (?P<ms>{DECIMAL}) ms"
            r"(?: \(step\)(?P<ends_step>))?",
            records.build_litgpt_step,
        ),
        LogFormat(
            "keras",
            "Keras",
            ("/step - ", " - ETA: ", "s - loss: "),
            rf"\b{_STEP}/(?P<size>[1-9]\d{{0,11}}) (?:\[[=>.]+\] - (?:ETA: )?|━+ |- )"
            rf"(?P<shown>{CLOCK}|\d{{1,9}}s)(?=.{{0,2000}}?(?P<ms>\b\d{{1,4}})ms/step)?.{{0,2000}}?loss: ",
            records.build_keras_step,
            messages={"Epoch ": r"Epoch (?P<epoch>[1-9]\d{0,5})/(?P<epochs>\d{1,6})\s*$"},
            epoch_markers=("Epoch ",),
        ),
        LogFormat(
            "timm",
            "timm",
            ("%)] ",),
            rf"Train: (?P<epoch>\d{{1,6}}) {_BATCH_INDEX} \( *\d+%\)\].{{0,200}}?Time: (?P<seconds>{DECIMAL})s",
            records.build_epoch_step,
            banner={"Scheduled epochs: ": r"Scheduled epochs: (?P<epochs>\d{1,6})"},
            first_step=0,
        ),
        LogFormat(
            "metric-logger",
            "the MetricLogger of DINO, DeiT and torchvision",
            (" eta: ", "\teta: "),
            # DINOv2's header is "Training", and its one epoch is the whole run.
            r"(?:Epoch: \[(?P<epoch>\d{1,6})(?:/(?P<epochs>\d{1,6}))?\]|Training(?P<whole_run>))\s+"
            rf"{_BATCH_INDEX}\]\s+eta: .{{0,2000}}?\stime: (?P<seconds>{DECIMAL})\s(?P<averaged>)",
            records.build_epoch_step,
            banner={"Start training for ": r"Start training for (?P<epochs>\d{1,6}) epochs"},
            first_step=0,
        ),
        OTHER_BARS,
    )
}
