"""What training will cost: the calculations behind Flopsheet."""

import sys

from costcore.base.compatibility import OldPathFinder, keep_old_names
from costcore.base.errors import InputError
from costcore.estimator import Estimate, estimate, estimate_grid
from costcore.estimator.scenario import Scenario

__all__ = ["Estimate", "InputError", "Scenario", "estimate", "estimate_grid"]

sys.meta_path.insert(0, OldPathFinder)
keep_old_names(__name__)
