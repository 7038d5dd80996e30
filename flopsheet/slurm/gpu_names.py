"""Match a site's own name for a GPU to the catalog."""

import re
from functools import lru_cache

from costcore.catalog.accelerators import Accelerator, accelerators, match_accelerator


@lru_cache(maxsize=1024)
def match_site_gpu(site_name: str) -> Accelerator | None:
    """Return the GPU for a name such as `nvidia_h100_80gb` or `v100-32g`, or None if unknown or a MIG slice."""
    if re.search(r"\dg\.\d+gb", site_name.lower()):
        return None
    words = re.findall(r"[a-z0-9]+", site_name.lower())
    # A model may be written as up to three words, and `80GB` or `SXM4` tells its variants apart.
    terms = {"".join(words[start : start + count]) for start in range(len(words)) for count in (1, 2, 3)}
    terms |= {re.sub(r"^(\d+)gb?$|^(sxm)\d$", r"\1\2", word) for word in words}

    def match_score(gpu: Accelerator) -> tuple[int, bool]:
        """Return how many parts of the id the name has. The model's default variant wins a tie."""
        return len(terms & set(gpu.id.split("-"))), gpu is match_accelerator(model_name(gpu))

    variants = [gpu for gpu in accelerators().values() if model_name(gpu) in terms]
    by_alias = next(filter(None, map(match_accelerator, words)), None)
    return match_accelerator(site_name) or max(variants, key=match_score, default=by_alias)


def model_name(gpu: Accelerator) -> str:
    """Return a GPU's id without its form factor, memory or hyphens: `a100-sxm-80` gives `a100`."""
    return re.sub(r"-(sxm|pcie|nvl)\b.*|-", "", gpu.id)
