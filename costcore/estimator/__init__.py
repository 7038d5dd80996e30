"""Scenario in, Estimate out. `bill.py` shows the whole path, and is the place to start reading."""

from costcore.estimator.grid import GridEstimate, Spend, estimate_grid
from costcore.estimator.result import Estimate, estimate

__all__ = ["Estimate", "GridEstimate", "Spend", "estimate", "estimate_grid"]
