"""What training will cost: the calculations behind Flopsheet."""

from costcore.base.errors import InputError
from costcore.estimator import Estimate, estimate, estimate_grid
from costcore.estimator.scenario import Scenario

__all__ = ["Estimate", "InputError", "Scenario", "estimate", "estimate_grid"]
