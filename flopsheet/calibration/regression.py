"""Fits some of the step model's constants to published runs, within each constant's physical bounds."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from costcore.catalog import rows
from costcore.catalog.fitted import Fitted
from costcore.estimator.step import model_step
from costcore.estimator.work import rollout_work
from costcore.formulas import Array
from costcore.formulas.memory import MemoryConstants, peak_memory
from costcore.formulas.rollout import RolloutConstants, rollout_time
from costcore.formulas.step_time import StepConstants, step_time
from flopsheet.calibration.published_runs import PublishedRun

Mask = NDArray[np.bool_]
Constants = TypeVar("Constants", StepConstants, MemoryConstants, RolloutConstants)

# A constant that few runs depend on stays near its start.
_START_WEIGHT = 0.3
# In logs. Larger errors count linearly, so that one odd trainer cannot steer a fit.
_ROBUST_SCALE = 0.1


@cache
def _limits() -> dict[str, list[float]]:
    return {
        row["name"]: [float(row[column]) for column in ("low", "guess", "high")] for row in rows("constants")
    }


def first_guess(kind: type[Constants]) -> Constants:
    """Return the catalog's starting value of each constant."""
    return kind(*(_limits()[name][1] for name in kind._fields))


def _stack(records: Sequence[Any]) -> Any:
    """Return one named tuple of arrays from many of numbers."""
    return type(records[0])(*np.array(records, dtype=float).T)


class Sample:
    """Published runs as arrays. A setting that a run does not state is chosen once, with the constants `fit`."""

    def __init__(self, runs: Sequence[PublishedRun], fit: Fitted) -> None:
        steps = [step for run in runs if (step := model_step(run.resolve(fit)))]
        self.runs, self.groups = runs, np.array([run.group for run in runs])
        self.inputs = [_stack([getattr(step, part) for step in steps]) for part in ("work", "layout", "gpu")]
        self.rollouts = [rollout_work(step.resolved) for step in steps]
        self.step_seconds = np.array(
            [run.seconds * s.items / s.layout.gpus for run, s in zip(runs, steps, strict=True)]
        )
        self.peak_bytes = np.array([run.peak_bytes for run in runs])

    def memory_errors(self, constants: MemoryConstants) -> Array:
        """Return log(measured / predicted) for each run's peak memory."""
        work, layout, gpu = self.inputs
        return np.asarray(np.log(self.peak_bytes / peak_memory(work, layout, gpu, constants).total))

    def time_errors(self, constants: StepConstants) -> Array:
        """Return the same for each run's step time."""
        work, layout, gpu = self.inputs
        return np.asarray(np.log(self.step_seconds / step_time(work, layout, gpu, constants).total))

    def rollout_errors(self, trainer: StepConstants) -> Callable[[RolloutConstants], Array]:
        """Return the function that gives the same for each RL step, whose training takes these constants."""
        work, layout, gpu = self.inputs
        rollouts, trainer_s = _stack(self.rollouts), step_time(work, layout, gpu, trainer).total
        return lambda constants: np.log(
            self.step_seconds / rollout_time(rollouts, trainer_s, layout.gpus, constants).total
        )


class Regression(NamedTuple):
    """A robust least-squares problem in logs."""

    sample: Sample
    errors: Callable[[Any], Array]
    free: Sequence[str]  # the constants to fit
    pulls: Mapping[str, float] = {}  # how many times harder than usual some of them are held near their start

    def solve(self, start: Constants, included: Mask | bool = True) -> Constants:
        """Return the constants that fit the included runs. A group's runs are much alike, so n of them weigh as √n."""
        included = np.broadcast_to(included, self.sample.groups.shape)
        _, group_index, counts = np.unique(
            self.sample.groups[included], return_inverse=True, return_counts=True
        )
        low, scale, high = np.array([_limits()[name] for name in self.free]).T
        first = np.array([getattr(start, name) for name in self.free])
        pull = _START_WEIGHT / scale * np.array([self.pulls.get(name, 1.0) for name in self.free])

        def constants(values: Array) -> Constants:
            """Return the start with these values of the free constants."""
            return start._replace(**dict(zip(self.free, values.tolist(), strict=True)))

        def residuals(values: Array) -> Array:
            """Return the weighted errors, followed by the penalty for leaving the start."""
            errors = self.errors(constants(values))[included]
            weighted = errors / (counts[group_index] * (errors**2 + _ROBUST_SCALE**2)) ** 0.25
            return np.concatenate([weighted, pull * (values - first)])

        return constants(least_squares(residuals, first, bounds=(low, high), x_scale=scale, ftol=1e-12).x)

    def held_out_errors(self, start: Constants, included: Mask, scored: Mask | bool = True) -> Array:
        """Return the error of each included run that is scored, by constants that were fitted without its group."""
        groups = self.sample.groups
        return np.concatenate(
            [
                self.errors(self.solve(start, included & (groups != group)))[included & (groups == group)]
                for group in np.unique(groups[included & scored])
            ]
        )
