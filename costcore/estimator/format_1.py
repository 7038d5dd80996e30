"""Migrates a scenario from format 1 to format 2."""

from functools import cache
from typing import Any

from costcore.base.documents import FrozenDefaults, with_defaults
from costcore.base.origin import Origin, Source
from costcore.catalog import rows
from costcore.catalog.accelerators import match_accelerator
from costcore.estimator.records import Quote

_DEFAULTS: FrozenDefaults = {
    "": {"method": "full", "gpu": "h100-sxm", "grid": "world"},
    "model": {"note": ""},
}


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a format 1 scenario's fields in format 2."""
    fields = with_defaults(stored, _DEFAULTS)
    return {**_quotes_behind(fields), **fields}


def _quotes_behind(fields: dict[str, Any]) -> dict[str, Quote]:
    """Format 1 wrote the catalog's price as if it were typed, and knew it again by its value.

    That is done here once more, against the catalog as it then stood, so a price update cannot change the answer.
    """
    card = None if fields.get("peak_tflops") else match_accelerator(str(fields["gpu"]))
    quotes = _prices_then().get(card.id, {}) if card else {}
    # A run on spot could be left at the on-demand price.
    paid, candidates = "on_demand_quote", ["on_demand_quote"]
    if fields.get("interrupt_every") is not None:
        paid, candidates = "spot_quote", ["spot_quote", "on_demand_quote"]
    for name in candidates:
        if name in quotes and quotes[name].usd_per_gpu_hour == fields.get("price"):
            return {**quotes, paid: quotes[name]}
    return {}


@cache
def _prices_then() -> dict[str, dict[str, Quote]]:
    by_gpu: dict[str, dict[str, Quote]] = {}
    for row in rows("format_1_prices"):
        origin = Origin(Source.CATALOG, row["basis"], row["date"] or None, row["gpu"])
        by_gpu.setdefault(row["gpu"], {})[f"{row['terms']}_quote"] = Quote(
            float(row["usd_per_gpu_hour"]), origin
        )
    return by_gpu
