"""Fits communication costs and the gain from fp8 to published throughput benchmarks."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from costcore.catalog import DATA
from costcore.estimator.shape import Shape
from costcore.formulas import Array, flops
from costcore.formulas.scaling import Interconnect, ScalingConstants, step_slowdown
from flopsheet.calibration.published_runs import find_gpu

# Errors beyond about 2% count linearly, so that one odd series cannot steer the fit.
_ROBUST_SCALE = 0.02
_FIRST_GUESS = (0.01, 0.1, 0.001)
_TOLERANCE = 1e-13


@cache
def load_benchmarks() -> pd.DataFrame:
    """Return the benchmarks, with each one's MFU and the seconds that its batch takes one GPU at peak speed."""
    table = pd.read_csv(DATA / "throughput.csv")
    total, active = table.params_total.to_numpy(float), table.params_active.to_numpy(float)
    attention_width = Shape.typical(total, active).attention_width
    flops_per_token = flops.flops_per_token(active, attention_width, table.seq_len.to_numpy(float))
    peak_flops = np.array([find_gpu(gpu).peak_tflops * 1e12 for gpu in table.gpu])
    return table.assign(
        batch_seconds=table.batch_tokens * flops_per_token / peak_flops,
        mfu=flops.mfu(table.tokens_per_second.to_numpy(), flops_per_token, peak_flops),
    )


class ScalingPairs:
    """Each later point of a scaling series, paired with the first point of that series."""

    def __init__(self, benchmarks: pd.DataFrame, series_prefix: str = "") -> None:
        points = benchmarks.assign(series=benchmarks.series.str.split()).explode("series")
        points = points[points.series.str.startswith(series_prefix, na=False)].sort_values(["series", "gpus"])
        self.later = points[points.duplicated("series")]
        self.first = points.drop_duplicates("series").set_index("series").loc[self.later.series]
        self._columns = [_slowdown_inputs(self.first), _slowdown_inputs(self.later)]

    def speed_ratios(self, constants: ScalingConstants) -> Array:
        """Return predicted over measured speed for each later point, given the speed of its first point."""
        first, later = (mfu * step_slowdown(*inputs, constants) for mfu, inputs in self._columns)
        return np.asarray(first / later)


def _slowdown_inputs(points: pd.DataFrame) -> tuple[Array, tuple[Array, Array, Array, Interconnect]]:
    """Return the points' MFU and their arguments to `step_slowdown`, as arrays."""
    mfu, gpus, params, seconds = points[["mfu", "gpus", "params_total", "batch_seconds"]].to_numpy(float).T
    links = Interconnect(*np.array([find_gpu(gpu).links for gpu in points.gpu]).T)
    return mfu, (gpus, params, seconds, links)


def fit_scaling(benchmarks: pd.DataFrame) -> ScalingConstants:
    """Return the communication constants that best explain how speed changes along each series."""
    pairs = ScalingPairs(benchmarks)

    def log_errors(constants: Array) -> Array:
        """Return log(predicted / measured speed) for each pair."""
        return np.log(pairs.speed_ratios(ScalingConstants(*constants)))

    solution = least_squares(
        log_errors,
        _FIRST_GUESS,
        bounds=(0, np.inf),
        loss="soft_l1",
        f_scale=_ROBUST_SCALE,
        x_scale=_FIRST_GUESS,
        ftol=_TOLERANCE,
        xtol=_TOLERANCE,
        gtol=_TOLERANCE,
    )
    return ScalingConstants(*solution.x.tolist())


def fit_fp8_gain(benchmarks: pd.DataFrame) -> float:
    """Return the median speed ratio of the setups that were measured in both fp8 and bf16."""
    setup = ["org", "model", "gpu", "gpus", "seq_len"]
    best = benchmarks.pivot_table("tokens_per_second", setup, "precision", "max")
    return float((best.fp8 / best.bf16).median())
