"""What a scenario remembers about its own values, so that a link or a file can say where they came from."""

from dataclasses import dataclass
from typing import Annotated

from costcore.base.origin import Origin, Source
from costcore.catalog.prices import Price
from costcore.estimator.quantities import PRICE

# Stands for a GPU of the user's own, whatever they have named it.
OWN_GPU = "your own"
YOUR_PRICE = Origin(Source.TYPED, "your price")


@dataclass(frozen=True)
class Quote:
    """A price and its origin. One that was looked up for a GPU holds for that GPU alone."""

    usd_per_gpu_hour: Annotated[float, PRICE]
    origin: Origin = YOUR_PRICE

    @classmethod
    def listed(cls, price: Price, gpu: str) -> "Quote":
        return cls(price.usd_per_gpu_hour, Origin(Source.CATALOG, price.basis, price.date, gpu))
