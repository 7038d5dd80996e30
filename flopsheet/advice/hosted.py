"""A fine-tune on rented GPUs against a hosted service that charges by the token."""

from costcore.base.inputs import Quantity
from costcore.estimator.quantities import PRICE

HOSTED_PRICE = Quantity(
    "Hosted price", "What a service charges for a million training tokens.", PRICE.kind, 1e-4, 1e4
)
