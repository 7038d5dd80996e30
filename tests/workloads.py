"""A run of each kind after pretraining."""

from costcore import Scenario

# Few prompts and a long cap on many GPUs: nearly all of a step is the wait for its longest response.
GRPO = Scenario.build(
    workload="grpo",
    model="llama-3.1-8b",
    steps=500,
    prompts_per_step=64,
    samples_per_prompt=8,
    prompt_tokens=200,
    response_tokens=1000,
    max_response_tokens=8192,
    gpus=64,
)
SFT = Scenario.build(
    workload="sft", model="llama-3.1-8b", examples=1e5, tokens_per_example=600, passes=2, gpus=8
)
RUNS = {
    "sft": SFT,
    "qlora": SFT.edit(method="qlora", gpus=1),
    "dpo": SFT.edit(workload="dpo"),
    "distill": Scenario.build(workload="distill", params=1e9, teacher="7B", tokens=1e10, gpus=16),
    "grpo": GRPO,
    "ppo": GRPO.edit(workload="ppo", gpus=16),
    "timed grpo": GRPO.edit(seconds_per_step=200, measured_on=64),
    "timed sft": Scenario(workload="sft", params=7e9, steps=5000, seconds_per_step=2, gpus=8),
}
