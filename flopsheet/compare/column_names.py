"""What a column's name says: whether it is a quality or a resource, and which way is better."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Meaning(NamedTuple):
    pattern: str  # whole words, in lower case
    direction: str | None  # None for a setting, which is neither good nor bad
    is_quality: bool = False


_SCATTER = Meaning(r"std|stdev|stddev|stderr|sem|ci", None)
_SETTING = Meaning(
    r"seed|fold|trial|lr|learning rate|batch|dropout|decay|warmup|temperature|momentum|rank|id", None
)
_ACCURACY = Meaning(r"acc|accuracy|quality|top [15]|exact match|em", "max", True)
_SCORE = Meaning(
    r"f 1|auc|auroc|map|bleu|rouge\w*|recall|precision|ndcg|mrr|m?iou|dice|psnr|ssim|r 2|reward|elo|win rate|score"
    r"|success|pass|mmlu|gsm 8 k|glue|human ?eval|hella ?swag",
    "max",
    True,
)
_ERROR = Meaning(
    r"\w*loss|err|errors?|perplexity|ppl|r?mse|mae|mape|wer|cer|fid|nll|bpb|bpc|ece"
    r"|toxicity|bias|hallucinations?|regret|failures?|violations?",
    "min",
    True,
)
# `steps_sec` is a rate, and `step_sec` a time.
_WORK = r"toks?|tokens|samples|images|imgs?|examples|steps|it|iters|requests|req|queries|frames|words"
_YIELD = Meaning(rf"({_WORK}) (per \S+|s|sec|second)", "max")
_PRICE = Meaning(r"costs?|price|usd|dollars?|[$€£]", "min")
_RATE = Meaning(r"throughput|speed|speedup|[qrft]ps|mfu|tflops|per (s|sec|second|min|minute|hour)", "max")
_USE = Meaning(
    r"(ms|s|sec) (per )?(step|it|token|batch)|latency|p (50|9\d+)|ttft|tpot"
    r"|\w*time|duration|elapsed|\w*hours?|hrs?|gpu h|minutes?|mins|seconds?"
    r"|memory|mem|v?ram|energy|watts?|power|co 2|carbon|[gpe]?flops?|macs|compute",
    "min",
)
# A unit of time or size that ends a name, as in `Speed (ms)`, and not the one in `MS MARCO`.
_IN_UNITS = Meaning(r"(?<!per )(ms|s|secs?|[kmg]i?b|k?wh)$", "min")
_SIZE = Meaning(r"params|parameters|size|hidden|width|layers|depth|gpus|epochs|steps|tokens", "min")
# The first that matches holds: `accuracy loss` is a loss, `time to accuracy` a time, and `batch size` no size.
_MATCHED = (_SCATTER, _YIELD, _PRICE, _IN_UNITS, _RATE, _USE, _ERROR, _ACCURACY, _SCORE, _SETTING, _SIZE)
# Of a table's columns, the lowest makes the best axis.
_RANK = {_ACCURACY: 0, _SCORE: 1, _ERROR: 2, _PRICE: 0, _USE: 0, _IN_UNITS: 0, _YIELD: 1, _RATE: 1, _SIZE: 2}
_HELD_OUT = re.compile(r"\b(test|val|valid|validation|eval|dev)\b")


def words_in(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name[:300]).lower()
    spaced = re.sub(r"/(?=(s|sec|min)\b|[$€£])", " per ", spaced)
    return " ".join(re.findall(r"[^\W\d_]+|\d+|[$€£]", spaced))


def meaning_of(name: str) -> Meaning | None:
    words = words_in(name)
    return next((each for each in _MATCHED if re.search(rf"(^| )({each.pattern})( |$)", words)), None)


def is_chosen(name: str) -> bool:
    """Whether the experimenter sets it, as a learning rate or a width, and does not measure it."""
    return meaning_of(name) in (_SETTING, _SIZE)


def is_measured(name: str) -> bool:
    meaning = meaning_of(name)
    return meaning is not None and not is_chosen(name)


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
        return is_flat, _RANK[meaning], meaning.is_quality and not _HELD_OUT.search(words_in(name))

    qualities, resources = (
        sorted((each for each in known if each[1].is_quality == wanted), key=rank) for wanted in (True, False)
    )
    return {name: wanted_direction(name) for name, _ in (*qualities[:1], *resources[:1])}


def opening_metric(names: Sequence[str]) -> str:
    """The first that is a quality, before a learning rate or a time."""
    return next((name for name in names if (meaning := meaning_of(name)) and meaning.is_quality), names[0])
