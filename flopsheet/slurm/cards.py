"""The catalog's card behind a site's own name for a GPU."""

import re
from functools import lru_cache

from costcore.catalog.accelerators import Accelerator, accelerators, match_accelerator


@lru_cache(maxsize=1024)
def card_named(site_name: str) -> Accelerator | None:
    """Sites name their own GPU types: `a100`, `nvidia_h100_80gb`, `v100-32g`. A MIG slice is no whole card."""
    if re.search(r"\dg\.\d+gb", site_name.lower()):
        return None
    words = re.findall(r"[a-z0-9]+", site_name.lower())
    # A model may be written as one word or as several, and `80GB` or `SXM4` tells its variants apart.
    said = {"".join(words[first : first + count]) for first in range(len(words)) for count in (1, 2, 3)}
    said |= {re.sub(r"^(\d+)gb?$|^(sxm)\d$", r"\1\2", word) for word in words}

    def fit(card: Accelerator) -> tuple[int, bool]:
        usual = match_accelerator(_model(card))
        return len(said & set(card.id.split("-"))), card is usual

    cards = [card for card in accelerators().values() if _model(card) in said]
    by_alias = next(filter(None, map(match_accelerator, words)), None)
    return match_accelerator(site_name) or max(cards, key=fit, default=by_alias)


def _model(card: Accelerator) -> str:
    return re.sub(r"-(sxm|pcie|nvl)\b.*|-", "", card.id)
