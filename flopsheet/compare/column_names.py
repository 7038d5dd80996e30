"""Defaults guessed from a column's name. The page shows each guess, and the user can change it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Meaning(NamedTuple):
    """What a column holds, and whether it should be maximized or minimized."""

    role: str
    direction: str
    priority: int = 0  # among the candidates for a default axis, the lowest wins


# Patterns of whole lowercase words. The first match wins: `accuracy loss` is a loss, and `time to accuracy` a time.
_MEANINGS = {
    r"std|stdev|stddev|stderr|sem|ci": Meaning("spread", "max"),
    # `steps_sec` is a rate, and `step_sec` is a time.
    r"(toks?|tokens|samples|images|imgs?|examples|steps|it|iters|requests|req|queries|frames|words)"
    r" (per \S+|s|sec|second)": Meaning("resource", "max", 1),
    # A price, or a unit that ends the name, as in `Speed (ms)` but not `MS MARCO`.
    r"costs?|price|usd|dollars?|[$€£]|(?<!per )(ms|s|secs?|[kmg]i?b|k?wh)$": Meaning("resource", "min"),
    r"throughput|speed|speedup|[qrft]ps|mfu|tflops|per (s|sec|second|min|minute|hour)": Meaning(
        "resource", "max", 1
    ),
    r"(ms|s|sec) (per )?(step|it|token|batch)|latency|p (50|9\d+)|ttft|tpot"
    r"|\w*time|duration|elapsed|\w*hours?|hrs?|gpu h|minutes?|mins|seconds?"
    r"|memory|mem|v?ram|energy|watts?|power|co 2|carbon|[gpe]?flops?|macs|compute": Meaning(
        "resource", "min"
    ),
    r"\w*loss|err|errors?|perplexity|ppl|r?mse|mae|mape|wer|cer|fid|nll|bpb|bpc|ece"
    r"|toxicity|bias|hallucinations?|regret|failures?|violations?": Meaning("quality", "min", 2),
    r"acc|accuracy|quality|top [15]|exact match|em": Meaning("quality", "max"),
    r"f 1|auc|auroc|map|bleu|rouge\w*|recall|precision|ndcg|mrr"
    r"|m?iou|dice|psnr|ssim|r 2|reward|elo|win rate|score|success|pass|mmlu|gsm 8 k|glue|human ?eval"
    r"|hella ?swag": Meaning("quality", "max", 1),
    r"seed|fold|trial|lr|learning rate|batch|dropout|decay|warmup|temperature|momentum|rank|id": Meaning(
        "setting", "max"
    ),
    r"params|parameters|size|hidden|width|layers|depth|gpus|epochs|steps|tokens": Meaning("size", "min", 2),
}
_HELD_OUT = {"test", "val", "valid", "validation", "eval", "dev"}


def split_words(name: str) -> list[str]:
    """Return the lowercase words, numbers and currency signs in a name. `tokens/s` is "tokens per s"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name[:300]).lower()
    spaced = re.sub(r"/(?=(s|sec|min)\b|[$€£])", " per ", spaced)
    return re.findall(r"[^\W\d_]+|\d+|[$€£]", spaced)


def guess_meaning(name: str) -> Meaning:
    """Return what a column with this name probably holds."""
    words = " ".join(split_words(name))
    for pattern, meaning in _MEANINGS.items():
        if re.search(rf"(^| )({pattern})( |$)", words):
            return meaning
    return Meaning("unknown", "max")


def is_hyperparameter(name: str) -> bool:
    """Return whether the name is that of a value that the experimenter sets, such as a learning rate."""
    return guess_meaning(name).role in ("setting", "size")


def is_measurement(name: str) -> bool:
    """Return whether the name is that of a measured value, such as an accuracy or a latency."""
    return guess_meaning(name).role in ("quality", "resource", "spread")


def default_axes(columns: Mapping[str, Sequence[float | None]]) -> dict[str, str]:
    """Return one quality column and one resource column, each with its direction.

    Trackers list settings such as `precision` or `loss_scale` first, so the least ambiguous name wins, not the
    first. If no name suggests one of the two, it is omitted and the user has to choose it.
    """

    def rank(name: str) -> tuple[bool, int, bool]:
        """Sort constant columns last, then by priority, and put held-out metrics before training metrics."""
        meaning = guess_meaning(name)
        is_constant = len(set(columns[name][:5000]) - {None}) < 2
        return (
            is_constant,
            meaning.priority,
            meaning.role == "quality" and _HELD_OUT.isdisjoint(split_words(name)),
        )

    axes = {}
    for roles in (["quality"], ["resource", "size"]):
        candidates = [name for name in columns if guess_meaning(name).role in roles]
        if candidates:
            name = min(candidates, key=rank)
            axes[name] = guess_meaning(name).direction
    return axes
