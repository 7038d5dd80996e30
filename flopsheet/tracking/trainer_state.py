"""Hugging Face's trainer_state.json. Its times are those of the latest launch, and its counts are of the whole run."""

import math
from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean
from typing import Any

from costcore.base.errors import InputError
from flopsheet.tracking.marks import LAUNCH, Facts, LogMark

_TICK = 1e-4
_RATE_ROUNDING = 0.0005


def read_state(state: Any, name: str, facts: Facts) -> Iterator[LogMark]:
    history = state.get("log_history", []) if isinstance(state, dict) else None
    if not isinstance(history, list) or (done := _figure(state, "global_step")) is None:
        raise InputError(
            f"{name} is not a whole trainer_state.json: it needs a global_step and a log_history."
        )
    entries = [each for each in history if isinstance(each, dict) and _figure(each, "step") is not None]
    if total := _figure(state, "max_steps"):
        facts["total"] = total
    if done and (tokens := _figure(state, "num_input_tokens_seen")):
        facts["step_tokens"] = tokens / done
    if any(key.startswith(("completion", "objective/kl")) for each in entries[:50] for key in each):
        facts["generates"] = 1
    timed = [each for each in entries if _figure(each, "train_runtime")]
    if done and timed and "train_loss" in timed[-1] and timed[-1]["step"] == done:
        facts["ended"] = 1
        yield _whole_run(state, entries, timed[-1])
        return
    for before, each in pairwise([{"train_runtime": 0}, *timed]):
        if each["train_runtime"] < before["train_runtime"]:
            facts[LAUNCH] = 1
        # Only the first launch began at step 0.
        seconds = each["train_runtime"] / each["step"] if each is entries[0] and each["step"] else None
        yield LogMark(int(each["step"]), seconds, elapsed=each["train_runtime"], tick=_TICK)
    yield LogMark(int(done))


def _whole_run(state: dict[str, Any], entries: list[dict[str, Any]], summary: dict[str, Any]) -> LogMark:
    done, runtime = int(summary["step"]), summary["train_runtime"]
    rate = _figure(summary, "train_steps_per_second")
    # Recent versions count only this launch's steps in the rate, which has three decimals.
    if rate and (rate + _RATE_ROUNDING) * runtime < done - 0.5:
        return LogMark(done, runtime / max(round(rate * runtime), 1), elapsed=runtime, tick=_TICK)
    if _hides_a_resume(state, entries, summary):
        return LogMark(done)
    return LogMark(done, runtime / done, elapsed=runtime, tick=_TICK)


def _hides_a_resume(state: dict[str, Any], entries: list[dict[str, Any]], summary: dict[str, Any]) -> bool:
    """Older versions divide the last launch's losses by all the steps, as they do its time."""
    losses = [loss for each in entries if (loss := _figure(each, "loss"))]
    every = _figure(state, "logging_steps") or 0
    is_whole = len(losses) > 2 and len(losses) * every >= 0.9 * summary["step"]
    return is_whole and 0 < (_figure(summary, "train_loss") or 0) < 0.8 * fmean(losses[1:])


def _figure(fields: dict[str, Any], key: str) -> float | None:
    value = fields.get(key)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number and 0 <= value < 1e18 and math.isfinite(value) else None  # type: ignore[operator,arg-type]
