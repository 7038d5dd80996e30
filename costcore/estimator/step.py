"""One training step of a run: its layout, its peak memory and its time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from costcore.catalog.fitted import Calibration
from costcore.estimator.layouts import choose_layout
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.work import hardware_of, rollout_work, step_work
from costcore.formulas import Numbers, rollout
from costcore.formulas.memory import Memory, peak_memory
from costcore.formulas.parallelism import Hardware, Layout, StepWork, has_idle_ranks
from costcore.formulas.rollout import RolloutTime
from costcore.formulas.step_time import StepTime, step_time


@dataclass(frozen=True, eq=False)
class TrainingStep:
    """The modeled step of a run in one layout. Its figures are computed when first read, and may be arrays."""

    resolved: ResolvedRun
    work: StepWork
    gpu: Hardware
    layout: Layout

    @property
    def fit(self) -> Calibration:
        """The constants for the run's training type."""
        return self.resolved.fit.for_run(self.resolved.run.kind.evidence)

    @cached_property
    def memory(self) -> Memory:
        """The peak on the fullest GPU while training."""
        return peak_memory(self.work, self.layout, self.gpu, self.fit.memory)

    @property
    def memory_parts(self) -> dict[str, Numbers]:
        """The peak by part. In RL, an inference engine takes the room that is left for its cache, up to its share."""
        parts = {name.replace("_", " "): size for name, size in self.memory._asdict().items()}
        if self.resolved.run.kind.generates:
            capacity = self.resolved.card.memory_bytes
            room = np.clip(capacity - self.memory.total, 0.0, rollout.CACHE_SHARE * capacity)
            cache = self.resolved.data.batch * self.work.kv_bytes / self.resolved.gpus
            parts["generation cache"] = np.minimum(cache, room)
        return parts

    @property
    def fits(self) -> NDArray[np.bool_]:
        """Whether the peak fits in a GPU's memory."""
        return np.asarray(self.memory_share <= 1.0)

    @property
    def memory_share(self) -> Numbers:
        """The peak as a share of a GPU's memory."""
        return self.memory.total / self.resolved.card.memory_bytes

    @property
    def has_idle_ranks(self) -> NDArray[np.bool_]:
        """Whether there are more data-parallel ranks than sequences in a batch."""
        return has_idle_ranks(self.work, self.layout)

    @cached_property
    def time(self) -> StepTime:
        """The time of scoring and training in a typical run."""
        return step_time(self.work, self.layout, self.gpu, self.fit.step)

    @cached_property
    def tuned_time(self) -> StepTime:
        """The same in a tuned benchmark."""
        return step_time(self.work, self.layout, self.gpu, self.resolved.fit.tuned)

    @cached_property
    def rollout(self) -> RolloutTime | None:
        """The whole step of an RL run, generation included, or None for any other run."""
        work = rollout_work(self.resolved)
        return work and rollout.rollout_time(
            work, self.time.total, self.resolved.gpus, self.resolved.fit.rollout
        )

    @cached_property
    def seconds(self) -> Numbers:
        """The wall time of the whole step."""
        return self.rollout.total if self.rollout else self.time.total

    @property
    def time_parts(self) -> dict[str, Numbers]:
        """The wall time by part."""
        parts = {name.replace("_", " "): seconds for name, seconds in self.time._asdict().items()}
        if not self.rollout:
            return parts
        slowdown = self.resolved.fit.rollout.trainer_slowdown
        parts = {name: slowdown * seconds for name, seconds in parts.items()}
        return {"generation": self.rollout.total - self.rollout.trainer, **parts}

    @property
    def generating_share(self) -> Numbers:
        """The share of the step's work that is generation, weight synchronization included."""
        if not self.rollout:
            return 0.0
        generation = self.rollout.longest_response + self.rollout.other_generation + self.rollout.weight_sync
        return generation / (generation + self.rollout.trainer)

    @property
    def waiting_share(self) -> Numbers:
        """The share of the step that more GPUs added: waiting for other GPUs and, in RL, for the longest response."""
        parts, gpus = self.time_parts, self.layout.gpus
        waiting = parts["communication"] + parts["pipeline idle"]
        if self.rollout:
            waiting = waiting + (self.rollout.longest_response + self.rollout.weight_sync) * (
                1.0 - 1.0 / gpus
            )
        return np.minimum(waiting / self.seconds, 1.0)

    @property
    def communication_share(self) -> Numbers:
        """The share of the step that waits for other GPUs."""
        return self.time_parts["communication"] / self.seconds

    @property
    def items(self) -> Numbers:
        """The tokens or samples in the step."""
        return self.resolved.batch

    @cached_property
    def gpu_seconds_per_item(self) -> Numbers:
        """The GPU-seconds for one token or sample."""
        return self.seconds * self.layout.gpus / self.items


def model_step(resolved: ResolvedRun) -> TrainingStep | None:
    """Return the run's step in its stated or chosen layout, or None if its FLOPs are unknown."""
    work = step_work(resolved)
    if work is None:
        return None
    gpu = hardware_of(resolved)
    return TrainingStep(resolved, work, gpu, choose_layout(resolved, work, gpu))
