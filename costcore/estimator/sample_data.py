"""What a run trains on if it is counted in samples: images, audio clips or rows."""

from functools import cached_property

import numpy as np

from costcore.catalog.architecture import SampleWork
from costcore.estimator.data import Data
from costcore.formulas import Numbers
from costcore.formulas.flops import SECONDS_PER_HOUR
from costcore.formulas.samples import ForwardPass

# Assumptions. The batch grows with the GPU count, up to a limit for the task, and leaves at least this many steps.
SAMPLES_PER_GPU, FEWEST_STEPS = 256.0, 100.0
LARGEST_BATCH = {"classifier": 8192.0, "contrastive": 32_768.0, "diffusion": 2048.0, "speech": 2048.0}


class SampleData(Data):
    """A run's samples, with defaults filled in. In a batch, a sample takes the place of a sequence."""

    row = 1.0  # A sample fills one row of a batch.
    tokens = None

    @property
    def work(self) -> SampleWork | None:
        """The model's work on one sample, or None if it is not an image or audio model."""
        return self.model.sample if self.model else None

    @cached_property
    def input_size(self) -> Numbers:
        """The resolution in pixels, or the length of a clip in seconds. By default it is the model's own."""
        assert self.work
        return self._or(self.work.size_field, self.work.size)

    @cached_property
    def windows(self) -> Numbers:
        """The number of pieces that a clip is cut into, to fit the model's window. It is 1 for anything else."""
        return np.ceil(self.input_size / self.work.size) if self.work and self.work.is_audio else 1.0

    @cached_property
    def forward(self) -> ForwardPass | None:
        """The forward pass of one sample, or None if the model is not an image or audio model."""
        return self.work.forward(self.input_size / self.windows) if self.work else None

    @cached_property
    def stated_batch(self) -> Numbers | None:
        """The global batch in samples if the user gave one, or else None."""
        batch: Numbers | None = self.stated("batch_sequences")
        return batch

    def batch_on(self, gpus: Numbers) -> Numbers:
        """Return the global batch in samples on this many GPUs."""
        if self.stated_batch is not None:
            return self.stated_batch
        batch = self._or("micro_batch", SAMPLES_PER_GPU) * gpus
        if self.work is None or self.items is None or self.stated("micro_batch") is not None:
            return batch
        by_data = np.maximum(np.floor(self.items / FEWEST_STEPS / gpus) * gpus, np.minimum(gpus, self.items))
        limited: Numbers = np.minimum(np.minimum(batch, LARGEST_BATCH[self.work.task]), np.ceil(by_data))
        return limited

    @cached_property
    def factors(self) -> dict[str, Numbers]:
        """The named factors whose product is the total samples. Empty if the amount of data is not given."""
        if self.stated("steps") is not None:
            return {"batch": self.stated("batch_sequences"), "steps": self.stated("steps")}
        if self.stated("audio_hours") is not None:
            factors = {
                "hours": self.stated("audio_hours"),
                "clips per hour": SECONDS_PER_HOUR / self.input_size,
            }
        elif self.stated("samples") is not None:
            factors = {"samples": self.stated("samples")}
        else:
            return {}
        if np.any(self.windows > 1):
            factors["windows per clip"] = self.windows
        return factors if self.stated("passes") is None else {**factors, "epochs": self.stated("passes")}
