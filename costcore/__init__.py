"""What training will cost: the calculations behind Flopsheet."""

import sys

from costcore.base.compatibility import OldPathFinder, keep_old_names

sys.meta_path.insert(0, OldPathFinder)

from costcore.errors import InputError  # noqa: E402
from costcore.estimator import Estimate, estimate, estimate_grid  # noqa: E402
from costcore.scenario import Scenario  # noqa: E402

__all__ = ["Estimate", "InputError", "Scenario", "estimate", "estimate_grid"]

keep_old_names(__name__)
