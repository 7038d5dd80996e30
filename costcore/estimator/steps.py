"""The steps that an estimate's calculation can contain."""

from collections.abc import Iterable, Sequence
from enum import Enum

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.origin import Origin
from costcore.formulas import Numbers

LEFT_OUT = (
    "The textbook cost counts only the matrix products with the weights, at the run's MFU. The likely cost adds "
    "attention, restarts and downtime, and communication that the MFU leaves out. Neither includes "
    "hyperparameter search, abandoned runs, data preparation, storage, network fees or people's time."
)


class Key(Enum):
    """Each step with its name on screen, in the order in which they are read."""

    SIZE = "Model size, N"
    SHAPE = "Shape"
    TEACHER = "Teacher"
    ADAPTERS = "Adapters"
    SAMPLES = "Samples, D"
    RESOLUTION = "Resolution"
    CLIP = "Clip length"
    FORWARD = "Forward pass of one sample"
    SAMPLE_FLOPS = "Training on one sample"
    SEQUENCE = "Sequence length"
    RESPONSE_CAP = "Longest response"
    BATCH = "Batch"
    TOKENS = "Tokens, D"
    PEAK = "Peak"
    PRECISION = "Precision"
    GPUS = "GPU count"
    PRICE = "Price"
    INTERRUPTIONS = "Spot interruptions"
    LAYOUT = "Layout"
    PADDING = "Padding"
    TUNED_STEP = "Step in a tuned benchmark"
    TYPICAL_STEP = "Step in a typical run"
    SERIAL_GENERATION = "Waiting for the longest response"
    SHARED_GENERATION = "Other generation"
    RUN_TIME = "Run time"
    FULL_TIME = "Time of the full job"
    STEP_TIME = "Step time"
    SPEED = "Speed"
    CARRIED_SPEED = "Speed on this run"
    PAST_RUN = "Correction from an earlier run"
    LEARNED = "Correction"
    MFU = "MFU"
    COMPUTE = "Compute"
    ONE_GPU_TIME = "Time on one GPU"
    TEXTBOOK_TIME = "Textbook GPU time"
    TEXTBOOK_WALL = "Textbook wall time"
    TEXTBOOK_COST = "Textbook cost"
    ATTENTION = "Attention"
    COMMUNICATION = "Communication"
    RESTARTS = "Restarts"
    DOWNTIME = "Downtime"
    LIKELY_TIME = "Likely GPU time"
    PHASES = "Phases"
    LIKELY_WALL = "Likely wall time"
    LIKELY_COST = "Likely cost"
    RANGE = "80% range"
    STATE = "Model state"
    EXPECTED_MEMORY = "Expected peak per GPU"
    DEVICE_ENERGY = "Device energy"
    FACILITY_ENERGY = "Facility energy"
    EMISSIONS = "Emissions"

    @property
    def id(self) -> str:
        """The stable id that programs use to find the step."""
        return self.name.lower()

    def step(self, result: str, formula: str = "", values: str = "", source: Origin | str = "") -> Step:
        """Return a calculation step with this name and id."""
        return Step.of(self.value, result, source, formula=formula, values=values, key=self.id)


# The steps that mean something on a CPU machine.
WITHOUT_GPU = (
    *(Key.PRICE, Key.INTERRUPTIONS, Key.RUN_TIME, Key.FULL_TIME),
    *(Key.RESTARTS, Key.LIKELY_WALL, Key.LIKELY_COST),
    *(Key.RANGE, Key.DEVICE_ENERGY, Key.FACILITY_ENERGY, Key.EMISSIONS),
)


def in_reading_order(steps: Sequence[Step], keys: Iterable[Key]) -> list[Step]:
    """Return the steps that have these keys, in the order of the keys."""
    return [step for key in keys for step in steps if step.key == key.id]


def n(value: Numbers) -> str:
    """Format a value for use in a formula."""
    return display.precise(float(value))
