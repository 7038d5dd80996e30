"""Parses one frame (one redraw) of a progress bar: tqdm's, Lightning's Rich bar, or the Trainer's notebook bar."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from costcore.base.units import SECONDS_PER_UNIT

Work = Literal["training", "epochs", "evaluation", "preparation", ""]

CLOCK = r"(?:\d{1,4} days?, )?(?:\d{1,6}:){1,2}\d\d"
_TQDM = re.compile(
    rf"(?<![\d.])(?P<step>\d{{1,12}})(?:/(?P<total>\d{{1,12}})|/\?|it)\s\[(?P<elapsed>{CLOCK})"
    rf"(?:<(?:(?P<left>{CLOCK})|\?))?(?P<rest>(?:,[^\]]{{0,400}})?)\]"
)
_RICH = re.compile(
    rf"[━╸╺] +(?P<step>\d{{1,12}})/(?:(?P<total>\d{{1,12}})|-+) +(?P<elapsed>{CLOCK}) • "
    rf"(?:(?P<left>{CLOCK})|[-:]+)(?P<rest>.{{0,400}})"
)
_NOTEBOOK = re.compile(
    rf"\[ *(?P<step>\d{{1,12}})/(?P<total>\d{{1,12}}) (?P<elapsed>{CLOCK})"
    rf"(?: < (?P<left>{CLOCK}))?(?P<rest>(?:,[^\]]{{0,400}})?)\]"
)
_RATE = re.compile(
    r",?\s*(?P<rate>\d{1,12}\.\d+|\?)\s?(?:s/(?P<slow_unit>[A-Za-z]+)|(?P<unit>[A-Za-z ]+)/s\b)"
)
# Below this many steps a second, two decimals are too coarse, so the time left is used instead.
_COARSE_RATE, _MIN_CLOCK_SECONDS = 0.5, 20

# What launchers put before a line: Ray's actor, a rank, a host, or the end of another line.
_PREFIX = re.compile(
    r"^.*(?:\}|#015|\[A)|\([^()]*pid=[^()]*\)|^\s*\[[^\]]*\](?:<\w+>)?:|^\s*(?!epoch)[\w.-]*\d[\w.-]*:(?!\d)",
    re.IGNORECASE,
)
_EVALUATION = re.compile(
    r"(?<![a-z])(?:eval|valid|val(?![a-z])|test|sanity|predict|inferenc|sampling|map50)[a-z]{0,9}"
)
_PREPARATION = re.compile(
    r"(?<![a-z])(?:(?:down|up)?load|fetch|map(?![a-z])|filter|tokeniz|(?:pre)?process|prepar|pars|extract|convert"
    r"|cach|sav|writ|resolv|captur|encoding|generat|rollout|dataset|shard|pack|finding|adding|comput|safetensors)[a-z]{0,9}"
)
_TRAINING = re.compile(
    r"train|tuning|(?<![a-z])(?:steps?|iter(?:ation)?s?|epochs?|episodes?|updates?|sft|dpo|ppo|grpo)(?![a-z])"
)
_OPENS_WITH_TRAINING = re.compile(r"(?:training|epoch|steps?)\b")
_COUNTS_EPOCHS = re.compile(r"(?:train\w* |total )?epochs|epoch")
_STEP_UNIT = re.compile(r"|it(?:er\w*)?|steps?|batch(?:es)?|updates?|epochs?")
_EPOCH = re.compile(
    r"(?<![a-z_])(?:epoch|episode|ep)[\s:#=\[(]{0,6}(\d{1,6})(?![\d%]|\.\d)(?:\]?\s?(?:/|of)\s?\[?(\d{1,6}))?",
    re.IGNORECASE,
)
_LEADING_FRACTION = re.compile(r"\[?(\d{1,6})/(\d{1,6})\b")  # YOLO's titles start with the epoch.
TRAINING_LOSS = re.compile(
    r"(?<!val[ _/])(?<!test[ _/])(?<!valid[ _/])(?<!validation[ _/])loss\w{0,12}['\"]?[\s:='\"]{1,4}-?\d",
    re.IGNORECASE,
)


class Epoch(NamedTuple):
    """An epoch as the log numbers it, such as 2 of 10."""

    number: int
    of: int | None


class Title(NamedTuple):
    """A bar's title, and what it says about the bar."""

    text: str
    keyword: str  # identifies the bar while the rest of its title changes
    work: Work
    epoch: Epoch | None


class Frame(NamedTuple):
    """A progress bar as it was drawn at one moment."""

    title: Title
    step: int
    total: int  # 0 if unknown
    elapsed: float
    seconds: float | None  # per step
    work: Work  # what it counts, judging by its title, unit and style
    epoch: Epoch | None
    unit: str
    shows_loss: bool
    trainer: str  # "hf", "lightning" or ""

    @property
    def is_auxiliary(self) -> bool:
        """Whether it counts evaluation or preparation."""
        return self.work in ("evaluation", "preparation")

    @property
    def is_nearly_done(self) -> bool:
        """Whether it may have finished. A bar that is erased when it closes may not draw its last steps."""
        return bool(self.total and self.step) and self.step >= min(0.9 * self.total, self.total - 1)


def parse_frames(line: str) -> Iterator[Frame]:
    """Yield each frame on a line. A pasted log may have lost the carriage returns between them."""
    start = 0
    for match in _TQDM.finditer(line):
        yield _build_frame(match, _tqdm_title(line[max(start, match.start() - 600) : match.start()]))
        start = match.end()
    if start:
        return
    for match in _NOTEBOOK.finditer(line):
        # Only the training bar shows the epoch, and it covers all epochs.
        work: Work = "training" if "Epoch" in match["rest"] else "evaluation"
        yield _build_frame(match, "")._replace(work=work, epoch=None, trainer="hf")
    rich = "•" in line and _RICH.search(line)
    if rich:
        yield _build_frame(rich, line[: rich.start()].rstrip("━╸╺ ")[-200:])._replace(trainer="lightning")


def parse_epoch(text: str) -> Epoch | None:
    """Return the epoch that a title or a line names."""
    return _to_epoch(_EPOCH.search(text))


def _to_epoch(match: re.Match[str] | None) -> Epoch | None:
    return match and Epoch(int(match[1]), int(match[2]) if match[2] else None)


def _tqdm_title(text: str) -> str:
    """Return the text before the percentage and the bar itself, if it ends in a colon as tqdm's titles do."""
    text = text.rstrip()
    if text.endswith("|"):
        text = text[:-1].rpartition("|")[0].rstrip()
    if text.endswith("%"):
        text = text[:-1].rstrip("0123456789").rstrip()
    if text.endswith(":"):
        return text[-200:]
    return ""


@lru_cache(maxsize=256)
def _parse_title(raw: str) -> Title:
    text = " ".join(_PREFIX.sub("", raw).split()).strip(": ")
    # Metrics such as val_loss may follow the first loss, and say nothing about the bar.
    name = "".join(text.lower().partition("loss")[:2])
    epoch = parse_epoch(text) or _to_epoch(_LEADING_FRACTION.match(text))
    evaluation, preparation = _EVALUATION.search(name), _PREPARATION.search(name)
    if evaluation:
        return Title(text, evaluation[0], "evaluation", epoch)
    if preparation and not _OPENS_WITH_TRAINING.match(name):
        return Title(text, preparation[0], "preparation", epoch)
    if _COUNTS_EPOCHS.fullmatch(name):
        return Title(text, "epochs", "epochs", None)
    first_word = re.search("[a-z]{2,30}", name)
    keyword = first_word[0] if first_word else ""
    if epoch or _TRAINING.search(name):
        return Title(text, keyword, "training", epoch)
    return Title(text, keyword, "", None)


def _build_frame(match: re.Match[str], raw_title: str) -> Frame:
    title, postfix, unit = _parse_title(raw_title), match["rest"], ""
    step, total, elapsed = int(match["step"]), int(match["total"] or 0), clock_seconds(match["elapsed"])
    rate = _RATE.match(postfix)
    printed_rate = 0.0
    if rate:
        unit, postfix = (rate["unit"] or rate["slow_unit"]).strip(), postfix[rate.end() :]
        printed_rate = float(rate["rate"].replace("?", "0"))
    if rate and rate["slow_unit"]:
        seconds = printed_rate or None
    else:
        seconds = _step_seconds(printed_rate, step, total, elapsed, match["left"])

    shows_loss = bool(TRAINING_LOSS.search(f"{title.text} {postfix}"))
    work, epoch = title.work, title.epoch or parse_epoch(postfix)
    if work == "preparation" and shows_loss:
        work = ""
    elif not work and not shows_loss and not _STEP_UNIT.fullmatch(unit):
        work = "preparation"  # It counts bytes, examples or files.
    elif work != "evaluation" and (unit.startswith("epoch") or (epoch and epoch.of == total)):
        work, epoch = "epochs", None
    trainer = "lightning" if "v_num" in postfix else ""
    return Frame(title, step, total, elapsed, seconds, work, epoch, unit, shows_loss, trainer)


def _step_seconds(
    steps_per_second: float, step: int, total: int, elapsed: float, left: str | None
) -> float | None:
    """Return the seconds per step from the printed rate or, if that is missing or coarse, from the clocks."""
    if steps_per_second < _COARSE_RATE:
        seconds_left = clock_seconds(left or "0")
        if total > step and seconds_left >= _MIN_CLOCK_SECONDS:
            return seconds_left / (total - step)
        if step and elapsed >= _MIN_CLOCK_SECONDS:
            return elapsed / step
    if steps_per_second:
        return 1 / steps_per_second
    return None


def clock_seconds(clock: str) -> int:
    """Return the seconds in a clock such as 05:12 or "1 day, 20:26:40".

    This runs for every frame. pytimeparse makes a log of bars much slower to read, and rejects a garbled clock.
    """
    days, _, time = clock.rpartition(", ")
    seconds = 0
    for part in time.split(":"):
        seconds = 60 * seconds + int(part)
    if days:
        seconds += int(int(days.split()[0]) * SECONDS_PER_UNIT["day"])
    return seconds
