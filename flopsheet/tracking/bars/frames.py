"""Parsing one drawing of a progress bar: tqdm's, Rich's as Lightning draws it, or the Trainer's in a notebook."""

import re
from collections.abc import Iterator
from functools import lru_cache
from string import digits
from typing import Literal, NamedTuple

Work = Literal["training", "epochs", "evaluation", "preparation", ""]

_CLOCK = r"(?:\d{1,4} days?, )?(?:\d{1,6}:){1,2}\d\d"
_TQDM = re.compile(
    rf"(?<![\d.])(?P<step>\d{{1,12}})(?:/(?P<total>\d{{1,12}})|/\?|it)\s\[(?P<elapsed>{_CLOCK})"
    rf"(?:<(?:(?P<left>{_CLOCK})|\?))?(?P<rest>(?:,[^\]]{{0,400}})?)\]"
)
_RICH = re.compile(
    rf"[━╸╺] +(?P<step>\d{{1,12}})/(?:(?P<total>\d{{1,12}})|-+) +(?P<elapsed>{_CLOCK}) • "
    rf"(?:(?P<left>{_CLOCK})|[-:]+)(?P<rest>.{{0,400}})"
)
_NOTEBOOK = re.compile(
    rf"\[ *(?P<step>\d{{1,12}})/(?P<total>\d{{1,12}}) (?P<elapsed>{_CLOCK})"
    rf"(?: < (?P<left>{_CLOCK}))?(?P<rest>(?:,[^\]]{{0,400}})?)\]"
)
_RATE = re.compile(
    r",?\s*(?P<rate>\d{1,12}\.\d+|\?)\s?(?:s/(?P<slow_unit>[A-Za-z]+)|(?P<unit>[A-Za-z ]+)/s\b)"
)
# Below this many steps a second, two decimals are too coarse, so the time left is used instead.
_COARSE_RATE, _ENOUGH_SECONDS = 0.5, 20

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
    text: str
    word: str  # identifies the bar while the rest of its title changes
    work: Work
    epoch: Epoch | None


class Bar(NamedTuple):
    title: Title
    step: int
    total: int  # 0 if unknown
    elapsed: int
    seconds: float | None  # per step
    work: Work  # what its title, unit and style say that it counts
    epoch: Epoch | None
    unit: str
    shows_loss: bool
    trainer: Literal["hf", "lightning", ""] = ""

    @property
    def is_auxiliary(self) -> bool:
        return self.work in ("evaluation", "preparation")

    @property
    def is_nearly_done(self) -> bool:
        """Whether it may have finished. A bar that is erased when it closes need not draw its last steps."""
        return bool(self.total and self.step) and self.step >= min(0.9 * self.total, self.total - 1)


def bars_in(line: str) -> Iterator[Bar]:
    """Yield each bar in a line. A pasted log may have lost the carriage returns between them."""
    start = 0
    for match in _TQDM.finditer(line):
        yield _bar(match, _title_before(line[max(start, match.start() - 600) : match.start()]))
        start = match.end()
    if start:
        return
    for match in _NOTEBOOK.finditer(line):
        # Only the training bar shows the epoch, and it covers all of them.
        work: Work = "training" if "Epoch" in match["rest"] else "evaluation"
        yield _bar(match, "")._replace(work=work, epoch=None, trainer="hf")
    if "•" in line and (rich := _RICH.search(line)):
        yield _bar(rich, line[: rich.start()].rstrip("━╸╺ ")[-200:])._replace(trainer="lightning")


def epoch_in(text: str) -> Epoch | None:
    """Return the epoch that a title or a line names."""
    return _epoch(_EPOCH.search(text))


def _epoch(match: re.Match[str] | None) -> Epoch | None:
    return Epoch(int(match[1]), int(match[2]) if match[2] else None) if match else None


def _title_before(text: str) -> str:
    """Return the text before the percentage and the drawn part, if it ends in a colon as tqdm's titles do."""
    text = text.rstrip()
    if text.endswith("|"):
        text = text[:-1].rpartition("|")[0].rstrip()
    if text.endswith("%"):
        text = text[:-1].rstrip(digits).rstrip()
    return text[-200:] if text.endswith(":") else ""


@lru_cache(maxsize=256)
def _title(raw: str) -> Title:
    text = " ".join(_PREFIX.sub("", raw).split()).strip(": ")
    # Metrics such as val_loss may follow the first loss, and say nothing about the bar.
    name = "".join(text.lower().partition("loss")[:2])
    epoch = epoch_in(text) or _epoch(_LEADING_FRACTION.match(text))
    if found := _EVALUATION.search(name):
        return Title(text, found[0], "evaluation", epoch)
    if not _OPENS_WITH_TRAINING.match(name) and (found := _PREPARATION.search(name)):
        return Title(text, found[0], "preparation", epoch)
    word = found[0] if (found := re.search("[a-z]{2,30}", name)) else ""
    if _COUNTS_EPOCHS.fullmatch(name):
        return Title(text, "epochs", "epochs", None)
    return Title(text, word, "training" if epoch or _TRAINING.search(name) else "", epoch)


def _bar(match: re.Match[str], raw_title: str) -> Bar:
    title, rest = _title(raw_title), match["rest"]
    step, total, elapsed = int(match["step"]), int(match["total"] or 0), _seconds(match["elapsed"])
    rate = _RATE.match(rest)
    unit = (rate["unit"] or rate["slow_unit"]).strip() if rate else ""
    postfix = rest[rate.end() :] if rate else rest
    shows_loss = bool(TRAINING_LOSS.search(f"{title.text} {postfix}"))
    epoch = title.epoch or epoch_in(postfix)

    work = title.work
    if work == "preparation" and shows_loss:
        work = ""
    elif not work and not shows_loss and not _STEP_UNIT.fullmatch(unit):
        work = "preparation"  # It counts bytes, examples or files.
    elif work != "evaluation" and (unit.startswith("epoch") or (epoch and epoch.of == total)):
        work, epoch = "epochs", None
    seconds = _step_seconds(rate, step, total, elapsed, _seconds(match["left"] or "0"))
    trainer: Literal["lightning", ""] = "lightning" if "v_num" in postfix else ""
    return Bar(title, step, total, elapsed, seconds, work, epoch, unit, shows_loss, trainer)


def _step_seconds(rate: re.Match[str] | None, step: int, total: int, elapsed: int, left: int) -> float | None:
    """Return the seconds per step from the printed rate or, if that is missing or coarse, from the clocks."""
    printed = float(rate["rate"]) if rate and rate["rate"] != "?" else 0.0
    if rate and rate["slow_unit"]:
        return printed or None
    if printed < _COARSE_RATE and total > step and left >= _ENOUGH_SECONDS:
        return left / (total - step)
    if printed < _COARSE_RATE and step and elapsed >= _ENOUGH_SECONDS:
        return elapsed / step
    return 1 / printed if printed else None


def _seconds(clock: str) -> int:
    days, _, time = clock.rpartition(", ")
    seconds = 0
    for part in time.split(":"):
        seconds = 60 * seconds + int(part)
    return seconds + (86_400 * int(days.split()[0]) if days else 0)
