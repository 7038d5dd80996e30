"""Reads Hugging Face's trainer_state.json. Its times cover the latest launch, and its counts cover the whole run."""

from statistics import fmean
from typing import Any

from costcore.base.errors import InputError
from flopsheet.tracking.formats import TRAINER_STATE
from flopsheet.tracking.records import StepRecord
from flopsheet.tracking.timeline import LAUNCH, Timeline

_RESOLUTION_SECONDS = 1e-4
_RATE_ROUNDING = 0.0005  # train_steps_per_second has three decimals

Entry = dict[str, Any]


def parse_trainer_state(state: Any, name: str) -> Timeline:
    """Return the timeline of a parsed state file. `name` is the file's name in error messages."""
    steps_done = _get_number(state, "global_step")
    if steps_done is None or not isinstance(state.get("log_history", []), list):
        raise InputError(
            f"{name} is not a complete trainer_state.json: it needs a global_step and a log_history."
        )
    entries = [entry for entry in state.get("log_history", []) if _get_number(entry, "step") is not None]
    timeline = Timeline(TRAINER_STATE)
    timeline.facts["total"] = _get_number(state, "max_steps") or 0
    if steps_done:
        timeline.facts["step_tokens"] = (_get_number(state, "num_input_tokens_seen") or 0) / steps_done
    if any(key.startswith(("completion", "objective/kl")) for entry in entries[:50] for key in entry):
        timeline.facts["generates"] = 1

    timed = [entry for entry in entries if _get_number(entry, "train_runtime")]
    if steps_done and timed and "train_loss" in timed[-1] and timed[-1]["step"] == steps_done:
        timeline.facts["ended"] = 1
        timeline.add(_parse_summary(state, entries, timed[-1]))
    else:
        last_runtime = 0
        for entry in timed:
            step, runtime = int(entry["step"]), entry["train_runtime"]
            record = StepRecord(step, elapsed=runtime, resolution=_RESOLUTION_SECONDS)
            if runtime < last_runtime:
                timeline.facts[LAUNCH] = 1
            if entry is entries[0] and step:  # Only the first launch began at step 0.
                record.seconds = runtime / step
            timeline.add(record)
            last_runtime = runtime
        timeline.add(StepRecord(int(steps_done)))
    timeline.flush()
    return timeline


def _parse_summary(state: Entry, entries: list[Entry], summary: Entry) -> StepRecord:
    """Return one record for a finished run, with the step time of its last launch."""
    step, runtime = int(summary["step"]), summary["train_runtime"]
    launch_steps, rate = step, _get_number(summary, "train_steps_per_second")
    # Recent versions count only the last launch's steps in the rate.
    if rate and (rate + _RATE_ROUNDING) * runtime < step - 0.5:
        launch_steps = round(rate * runtime)
    elif _was_resumed(state, entries, summary):
        return StepRecord(step)
    return StepRecord(step, runtime / max(launch_steps, 1), elapsed=runtime, resolution=_RESOLUTION_SECONDS)


def _was_resumed(state: Entry, entries: list[Entry], summary: Entry) -> bool:
    """Detect a resume in older versions, which divide the last launch's losses and time by all the steps."""
    losses = [entry["loss"] for entry in entries if _get_number(entry, "loss")]
    logged_steps = len(losses) * (_get_number(state, "logging_steps") or 0)
    has_all_losses = len(losses) > 2 and logged_steps >= 0.9 * summary["step"]
    return has_all_losses and 0 < (_get_number(summary, "train_loss") or 0) < 0.8 * fmean(losses[1:])


def _get_number(entry: Any, key: str) -> float | None:
    """Return a JSON object's value if it is a finite number that is not negative."""
    value: Any = isinstance(entry, dict) and entry.get(key)
    if type(value) in (int, float) and 0 <= value < 1e18:
        return float(value)
    return None
