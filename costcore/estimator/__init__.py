"""Scenario in, Estimate out. One kernel serves the headline figure, the charts and the searches."""

from costcore.estimator.grid import GridEstimate, estimate_grid
from costcore.estimator.result import Estimate, Spend, estimate

__all__ = ["Estimate", "GridEstimate", "Spend", "estimate", "estimate_grid"]
