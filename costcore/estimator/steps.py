"""The steps that an estimate's calculation can contain."""

from collections.abc import Iterable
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


def in_reading_order(steps: Iterable[Step]) -> list[Step]:
    """Return the steps in the order of `Key`."""
    order = [key.id for key in Key]
    return sorted(steps, key=lambda step: order.index(step.key))


def n(value: Numbers) -> str:
    """Format a value for use in a formula."""
    return display.precise(float(value))
