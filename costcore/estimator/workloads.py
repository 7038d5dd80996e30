"""The training types. Each entry gives the inputs that it takes and the passes that each token goes through."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from costcore.catalog.fitted import Evidence


class Phase(StrEnum):
    """The phases of a training step."""

    GENERATE = "generate"
    SCORE = "score"  # forward passes with no gradient: the reference model, old log-probabilities, a critic's values
    TEACHER = "teacher"
    TRAIN = "train"


@dataclass(frozen=True)
class Workload:
    """One training type, such as pretraining, SFT or GRPO."""

    id: str
    name: str
    evidence: Evidence
    inputs: tuple[str, ...]  # of those that not every workload takes
    phases: Mapping[Phase, int]  # passes of each token; a second in training is a critic's, of the same size
    why: str = ""  # its FLOPs beyond training's, in words
    sequences_per_example: int = 1
    samples_per_prompt: float = 1.0  # assumed

    def passes(self, phase: Phase) -> int:
        """Return how many times each token goes through this phase."""
        return self.phases.get(phase, 0)

    @property
    def title(self) -> str:
        """The name at the start of a sentence."""
        return self.name[0].upper() + self.name[1:]

    @property
    def example(self) -> str:
        """The word for one training example: "pair" for DPO, "prompt" for RL, "image" or "clip"."""
        if self.is_image_or_audio:
            return "clip" if "audio_hours" in self.inputs else "image"
        if self.generates:
            return "prompt"
        return "pair" if self.sequences_per_example == 2 else "example"

    @property
    def batch_field(self) -> str:
        """The run's field that counts the sequences or the prompts in a step."""
        return "prompts_per_step" if self.generates else "batch_sequences"

    @property
    def generates(self) -> bool:
        """Whether the run generates responses, as RL does."""
        return Phase.GENERATE in self.phases

    @property
    def is_image_or_audio(self) -> bool:
        """Whether the model takes images or audio. Such a model decides the training type."""
        return self.evidence is Evidence.IMAGES

    @property
    def is_pretraining(self) -> bool:
        """Whether the run is pretraining."""
        return self.evidence is Evidence.PRETRAINING


_TOKENS = ("tokens", "tokens_per_second", "seq_len", "packing", "tp", "pp", "cp", "ep")
_TEXT = (
    *_TOKENS,
    "examples",
    "tokens_per_example",
    "dataset_tokens",
    "passes",
    "batch_tokens",
    "batch_sequences",
)
_ANY_DATA = (*_TEXT, "samples")
ROLLOUT_INPUTS = (
    *("prompts_per_step", "samples_per_prompt"),
    *("prompt_tokens", "response_tokens", "max_response_tokens", "ppo_epochs", "overlap"),
)
_PROMPTS = (*_TOKENS, *ROLLOUT_INPUTS, "examples", "passes")
_SAMPLES = ("samples", "passes", "batch_sequences")

WORKLOADS = {
    workload.id: workload
    for workload in (
        Workload("pretrain", "pretraining", Evidence.PRETRAINING, _ANY_DATA, {Phase.TRAIN: 1}),
        Workload("sft", "SFT", Evidence.FINE_TUNING, _ANY_DATA, {Phase.TRAIN: 1}),
        Workload(
            *("dpo", "DPO", Evidence.FINE_TUNING, _TEXT, {Phase.SCORE: 1, Phase.TRAIN: 1}),
            why="2N for the reference model",
            sequences_per_example=2,
        ),
        Workload(
            *("distill", "distillation", Evidence.FINE_TUNING, (*_TEXT, "teacher")),
            phases={Phase.TEACHER: 1, Phase.TRAIN: 1},
            why="2 × the teacher's N for its logits",
        ),
        Workload(
            *("grpo", "GRPO", Evidence.RL, _PROMPTS),
            phases={Phase.GENERATE: 1, Phase.SCORE: 2, Phase.TRAIN: 1},
            why="2N each to generate, for old log-probabilities and for the reference model",
            samples_per_prompt=8.0,
        ),
        Workload(
            *("ppo", "PPO", Evidence.RL, _PROMPTS),
            phases={Phase.GENERATE: 1, Phase.SCORE: 3, Phase.TRAIN: 2},
            why="the same for a critic of equal size; 2N each to generate, for old log-probabilities, "
            "for the reference model and for the critic's values",
        ),
        Workload("images", "image training", Evidence.IMAGES, ("resolution", *_SAMPLES), {Phase.TRAIN: 1}),
        Workload(
            "audio",
            "audio training",
            Evidence.IMAGES,
            ("audio_hours", "clip_seconds", *_SAMPLES),
            {Phase.TRAIN: 1},
        ),
    )
}
OWN_INPUTS = tuple(dict.fromkeys(field for workload in WORKLOADS.values() for field in workload.inputs))
TEXT_WORKLOADS = {id_: workload for id_, workload in WORKLOADS.items() if not workload.is_image_or_audio}
