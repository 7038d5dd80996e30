"""What a column's name says: whether it is a quality or a resource, and which way is better."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Meaning(NamedTuple):
    pattern: str  # whole words, in lower case
    direction: str | None  # None for a setting, which is neither good nor bad
    is_quality: bool = False


# The first that matches holds. Of a table's columns, the earliest meaning makes the best axis.
_SETTING = Meaning(r"seed|fold|trial|lr|learning rate|batch|dropout|decay|warmup|id|std|stdev|stderr", None)
_ACCURACY = Meaning(r"acc|accuracy|quality|top ?[15]|exact match|em", "max", True)
_SCORE = Meaning(
    r"f ?1|auc|auroc|map|bleu|rouge\w*|recall|precision|ndcg|mrr|m?iou|dice|psnr|ssim|r2|reward|elo|win rate|score"
    r"|success|pass|mmlu|gsm ?8k|glue|human ?eval|hella ?swag",
    "max",
    True,
)
_ERROR = Meaning(
    r"\w*loss|err|errors?|perplexity|ppl|r?mse|mae|mape|wer|cer|fid|nll|bpb|bpc|ece", "min", True
)
_PRICE = Meaning(r"costs?|price|usd|dollars?|[$€£]", "min")
_RATE = Meaning(r"throughput|speed|speedup|[qrft]ps|mfu|tflops|per (s|sec|second|min|minute|hour)", "max")
_USE = Meaning(
    r"latency|p ?(50|9\d+)|ttft|tpot|\w*time|duration|elapsed|\w*hours?|hrs?|gpu h|minutes?|mins|seconds?|secs?|ms"
    r"|memory|mem|v?ram|[kmg]i?b|energy|k?wh|watts?|power|co2e?|carbon|[gpe]?flops?|macs|compute",
    "min",
)
_SIZE = Meaning(r"params|parameters|size|hidden|width|layers|depth|gpus|epochs|steps|tokens", "min")
# `accuracy loss` is a loss and `time to accuracy` a time, so the order of matching is not that of choosing.
_MATCHED = (_SETTING, _PRICE, _RATE, _USE, _ERROR, _ACCURACY, _SCORE, _SIZE)
_RANK = {_ACCURACY: 0, _SCORE: 1, _ERROR: 2, _PRICE: 0, _USE: 0, _RATE: 1, _SIZE: 2}
_HELD_OUT = re.compile(r"\b(test|val|valid|validation|eval|dev)\b")


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name[:300]).lower()
    spaced = re.sub(r"/(?=(s|sec|min)\b)", " per ", spaced)
    return " ".join(re.findall(r"[^\W_]+|[$€£]", spaced))


def meaning_of(name: str) -> Meaning | None:
    words = _words(name)
    return next((each for each in _MATCHED if re.search(rf"(^| )({each.pattern})( |$)", words)), None)


def is_chosen(name: str) -> bool:
    """Whether the experimenter sets it, as a learning rate or a width, and does not measure it."""
    return meaning_of(name) in (_SETTING, _SIZE)


def wanted_direction(name: str) -> str:
    """A first guess for the user to correct."""
    meaning = meaning_of(name)
    return (meaning and meaning.direction) or "max"


def opening_axes(columns: Mapping[str, Sequence[float | None]]) -> dict[str, str]:
    """A quality and a resource, with their directions. One that no name reveals is left for the user to choose."""
    known = [(name, meaning) for name in columns if (meaning := meaning_of(name)) and meaning.direction]

    def rank(column: tuple[str, Meaning]) -> tuple[bool, int, bool]:
        name, meaning = column
        is_flat = len(set(columns[name][:5000]) - {None}) < 2
        return is_flat, _RANK[meaning], meaning.is_quality and not _HELD_OUT.search(_words(name))

    qualities, resources = (
        sorted((each for each in known if each[1].is_quality == wanted), key=rank) for wanted in (True, False)
    )
    return {name: wanted_direction(name) for name, _ in (*qualities[:1], *resources[:1])}


def opening_metric(names: Sequence[str]) -> str:
    """The first that is a quality, before a learning rate or a time."""
    return next((name for name in names if (meaning := meaning_of(name)) and meaning.is_quality), names[0])
