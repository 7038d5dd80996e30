"""One-click examples. Each is a set of changes to a Sheet."""

from typing import Any

from costcore.estimator.scenario import Scenario
from costcore.estimator.workloads import Workload
from flopsheet.planning.capacity import Capacity
from flopsheet.planning.scale_up import Pilot, ScaleUp
from flopsheet.requests.request import Request
from flopsheet.workspace.practice_settings import LATEST_EDITION, Practice
from flopsheet.workspace.sheet import FIRST_SWEEP, Sheet, another_run

Examples = dict[str, dict[str, Any]]

OPENING = Sheet(run=Scenario(params=7e9, tokens=2e12, gpus=256), practice=Practice(edition=LATEST_EDITION))
# Its speed holds on any count, as it does at a whiteboard.
WHITEBOARD = Scenario(params=1e9, tokens=1e12, gpu="a100", gpus=1, price=2).edit(sustained_tflops=150)

# Invented, in the proportions of published recipes. With no GPU count, it follows the model's size.
_PROMPTS = {"steps": 500, "prompt_tokens": 256}
_OPENING_DATA: dict[str, dict[str, Any]] = {
    "sft": {"examples": 100_000, "tokens_per_example": 600, "passes": 2},
    "dpo": {"examples": 60_000, "tokens_per_example": 500, "passes": 1},
    "distill": {"examples": 500_000, "tokens_per_example": 1000, "passes": 1, "teacher": 70e9},
    "grpo": {**_PROMPTS, "prompts_per_step": 256, "samples_per_prompt": 8, "response_tokens": 1024},
    "ppo": {**_PROMPTS, "prompts_per_step": 1024, "samples_per_prompt": 1, "response_tokens": 512},
}


def opening_run(kind: Workload) -> Scenario:
    return OPENING.run if kind.is_pretraining else _example(kind.id, params=OPENING.run.params)


def _example(kind: str, **own: Any) -> Scenario:
    return Scenario.build(**{"workload": kind, **_OPENING_DATA[kind], **own})


ESTIMATE: Examples = {
    "1B on 1T, by hand": another_run(WHITEBOARD),
    "Llama 2 7B": another_run(Scenario.build(model="llama-2-7b", tokens=2e12, gpu="a100", gpus=512)),
    "70B with LoRA": another_run(Scenario.build(model="llama-3-70b", method="lora", tokens=5e8, gpus=8)),
    "A vision model": another_run(Scenario(samples=115e6, samples_per_second=1500, gpu="a100", gpus=8)),
    "8B SFT": another_run(_example("sft", model="qwen3-8b", packing="on")),
    "8B DPO": another_run(_example("dpo", model="llama-3.1-8b")),
    "Distil 32B to 4B": another_run(_example("distill", model="qwen3-4b", teacher="qwen3-32b")),
    "7B GRPO": another_run(_example("grpo", model="qwen2.5-7b", max_response_tokens=4096)),
}

SCALE_UP: Examples = {
    "$720, ten times larger": {"scale_up": ScaleUp(), "budget": 5000},
    "Double the model and its data": {
        "scale_up": ScaleUp(scale=2, k=2, grows="Model and data"),
        "budget": 5000,
    },
    "Three invented pilots": {
        "scale_up": ScaleUp(scale=30).with_pilots(
            [
                dict(Pilot(scale=scale, cost_usd=cost, invented=True))
                for scale, cost in ((1, 720), (2, 1850), (4, 4300))
            ]
        )
    },
}

GPUS: Examples = {
    "1, 8 and 32 GPUs, by hand": {
        **another_run(WHITEBOARD.edit(speedups=((8, 7.5), (32, 28)), gpus=8)),
        "textbook_curve": True,
    },
    "125M on 4,096": another_run(Scenario(params=125e6, tokens=3e11, gpus=4096)),
    "GRPO on 128": another_run(_example("grpo", model="qwen3-8b", response_tokens=4096, gpus=128)),
    "405B on 16,384": another_run(
        Scenario.build(model="llama-3.1-405b", tokens=15.6e12, seq_len=8192, gpus=16_384)
    ),
}

_SPOT = Capacity(work=100, gpus=8, price=2.5, spot_price=1, checkpoint_takes=3 / 60, restart_takes=15 / 60)
CAPACITY: Examples = {
    "My run": {"capacity": Capacity()},
    "100 hours, by hand": {"capacity": _SPOT},
    "One of a sweep's small runs": {
        "capacity": _SPOT.edit(work=4, gpus=1, checkpoint_every=0.5, checkpoint_takes="20s")
    },
    "A rarely saved final run": {
        "capacity": _SPOT.edit(work=240, gpus=64, checkpoint_every=48, hardware_failures=True)
    },
}

_MONTH = {"budget": 5000, "spent": 0, "project": None}
SWEEP: Examples = {
    "60 runs": {**_MONTH, "sweeps": [FIRST_SWEEP]},
    "Trimmed to 24": {**_MONTH, "sweeps": [FIRST_SWEEP.trimmed_to((3, 4, 2))]},
    "Seven in a month": {**_MONTH, "sweeps": [FIRST_SWEEP.edit(repeats=7)]},
    "Ten, on 10× the data": {**_MONTH, "sweeps": [FIRST_SWEEP.edit(repeats=10, data_multiplier=10)]},
}

REQUEST = Request(
    purpose="Invented example: pretrain a 350M baseline",
    runs=(Scenario(params=350e6, tokens=1e11, gpus=512, price=3.5),),
    requested_gpu_hours=1500,
    deadline=72,
    budget=4000,
    payoff_usd=60_000,
    payoff_probability=0.3,
    invented=True,
)
REVIEW: Examples = {
    "Too many GPUs": {"request": REQUEST},
    "A $50 trial": {
        "request": Request(
            purpose="Invented example: a quick trial",
            runs=(Scenario(gpu_hours=25, gpus=1, price=2),),
            budget=5000,
            payoff_usd=20_000,
            payoff_probability=0.1,
            invented=True,
        )
    },
    "A $5,000 search": {
        "request": Request(
            purpose="Invented example: a wide search",
            sweeps=(FIRST_SWEEP.edit(axes=(), runs=250, gpu_hours=10, price=2),),
            budget=5000,
            payoff_usd=10_000,
            payoff_probability=0.2,
            invented=True,
        )
    },
}
