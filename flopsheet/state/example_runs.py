"""The example runs: the default for each training type, and those that Estimate and GPUs offer."""

from typing import Any

from costcore.estimator.scenario import Scenario
from costcore.estimator.workloads import WORKLOADS, Workload

# The speed is the same on any number of GPUs, as in a calculation by hand.
WHITEBOARD = Scenario(params=1e9, tokens=1e12, gpu="a100", gpus=1, price=2).edit(sustained_tflops=150)
TIMED_FIT = Scenario(run_time=0.2, gpu="cpu", price=1.5)

_PRETRAINING = Scenario(params=7e9, tokens=2e12, sized_for_hours=14 * 24)
# Example data, in the proportions of published recipes. The GPU count follows from the model size.
_RL_DATA = {"steps": 500, "prompt_tokens": 256}
_DEFAULT_DATA: dict[str, dict[str, Any]] = {
    "sft": {"examples": 100_000, "tokens_per_example": 600, "passes": 2},
    "dpo": {"examples": 60_000, "tokens_per_example": 500, "passes": 1},
    "distill": {"examples": 500_000, "tokens_per_example": 1000, "passes": 1, "teacher": 70e9},
    "grpo": {**_RL_DATA, "prompts_per_step": 256, "samples_per_prompt": 8, "response_tokens": 1024},
    "ppo": {**_RL_DATA, "prompts_per_step": 1024, "samples_per_prompt": 1, "response_tokens": 512},
    # ImageNet, for the usual 90 epochs.
    "images": {"model": "resnet-50", "samples": 1_281_167, "passes": 90},
    "audio": {"model": "whisper-small", "audio_hours": 1000, "clip_seconds": 12, "passes": 3},
}


def default_run(workload: Workload) -> Scenario:
    """Return the example run that a training type opens with."""
    if workload.is_image_or_audio:
        return Scenario.build(**_DEFAULT_DATA[workload.id])
    return _PRETRAINING if workload.is_pretraining else _example(workload.id, params=_PRETRAINING.params)


def _example(workload: str, **fields: Any) -> Scenario:
    return Scenario.build(**{"workload": workload, **_DEFAULT_DATA[workload], **fields})


ESTIMATE_RUNS = {
    "1B on 1T, by hand": WHITEBOARD,
    "Llama 2 7B": Scenario.build(model="llama-2-7b", tokens=2e12, gpu="a100", gpus=512),
    "70B with LoRA": Scenario.build(model="llama-3-70b", method="lora", tokens=5e8, gpus=8),
    "ResNet-50": default_run(WORKLOADS["images"]).edit(gpu="a100", gpus=8),
    "CPU fit": TIMED_FIT,
    "8B SFT": _example("sft", model="qwen3-8b", packing="on"),
    "8B DPO": _example("dpo", model="llama-3.1-8b"),
    "Distill 32B to 4B": _example("distill", model="qwen3-4b", teacher="qwen3-32b"),
    "7B GRPO": _example("grpo", model="qwen2.5-7b", max_response_tokens=4096),
}
SPEEDUPS_BY_HAND = WHITEBOARD.edit(speedups=((8, 7.5), (32, 28)), gpus=8)
GPUS_RUNS = {
    "125M on 4,096": Scenario(params=125e6, tokens=3e11, gpus=4096),
    "GRPO on 128": _example("grpo", model="qwen3-8b", response_tokens=4096, gpus=128),
    "405B on 16,384": Scenario.build(model="llama-3.1-405b", tokens=15.6e12, seq_len=8192, gpus=16_384),
}
EXAMPLE_RUNS = (
    *map(default_run, WORKLOADS.values()),
    *ESTIMATE_RUNS.values(),
    SPEEDUPS_BY_HAND,
    *GPUS_RUNS.values(),
)
