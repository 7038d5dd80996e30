"""What tuned benchmarks can settle: scaling, and the gain from fp8."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from costcore.estimator.shape import Shape
from costcore.formulas import Array, flops, scaling
from flopsheet.calibration.evidence import Benchmark, card_of

# Misses beyond about 2% count linearly, so one odd series cannot steer the fit.
_ROBUST_SCALE = 0.02
_FIRST_GUESS = (0.01, 0.1, 0.001)


@dataclass(frozen=True)
class BenchmarkColumns:
    """Benchmarks as columns."""

    gpus: Array
    params: Array
    batch_seconds: Array
    links: scaling.Interconnect
    mfu: Array

    @classmethod
    def of(cls, rows: Sequence[Benchmark]) -> "BenchmarkColumns":
        def column(name: str) -> Array:
            return np.array([getattr(row, name) for row in rows])

        cards = [card_of(row.gpu) for row in rows]
        peak = np.array([card.peak_tflops * 1e12 for card in cards])
        total, active = column("params_total"), column("params_active")
        per_token = flops.flops_per_token(
            active, Shape.typical(total, active).attention_width, column("seq_len")
        )
        return cls(
            gpus=column("gpus"),
            params=total,
            batch_seconds=column("batch_tokens") * per_token / peak,
            links=scaling.Interconnect(*np.array([card.links for card in cards]).T),
            mfu=np.asarray(flops.mfu(column("tokens_per_second"), per_token, peak)),
        )

    def compute_mfu(self, fit: scaling.ScalingConstants) -> Array:
        """The MFU with the modelled communication taken out. Within a series it should be constant."""
        return self.mfu * scaling.step_slowdown(self.gpus, self.params, self.batch_seconds, self.links, fit)


def series_pairs(rows: Sequence[Benchmark], kind: str = "") -> list[tuple[Benchmark, Benchmark]]:
    """Each later point of a series, with the series' first point."""
    series = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.gpus):
        for name in row.series:
            series[name].append(row)
    return [
        (first, later)
        for name, (first, *rest) in sorted(series.items())
        if name.startswith(kind)
        for later in rest
    ]


def fit_scaling(rows: Sequence[Benchmark]) -> scaling.ScalingConstants:
    from scipy.optimize import least_squares

    first, later = (BenchmarkColumns.of(side) for side in zip(*series_pairs(rows), strict=True))

    def misses(constants: Array) -> Array:
        fit = scaling.ScalingConstants(*constants)
        return np.log(first.compute_mfu(fit) / later.compute_mfu(fit))

    solution = least_squares(
        misses,
        _FIRST_GUESS,
        bounds=(0, np.inf),
        loss="soft_l1",
        f_scale=_ROBUST_SCALE,
        x_scale=_FIRST_GUESS,
        ftol=1e-13,
        xtol=1e-13,
        gtol=1e-13,
    )
    return scaling.ScalingConstants(*map(float, solution.x))


def fit_fp8_gain(rows: Sequence[Benchmark]) -> float:
    """The median speed ratio of set-ups that were measured in both fp8 and bf16."""
    best: dict[tuple[object, ...], dict[str, float]] = defaultdict(dict)
    for row in rows:
        speeds = best[row.org, row.model, row.gpu, row.gpus, row.seq_len]
        speeds[row.precision] = max(speeds.get(row.precision, 0.0), row.tokens_per_second)
    return float(np.median([s["fp8"] / s["bf16"] for s in best.values() if {"fp8", "bf16"} <= s.keys()]))
