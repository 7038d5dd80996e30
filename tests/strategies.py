"""Runs drawn from the whole range of each input."""

import math

from hypothesis import strategies as st

from costcore import Scenario
from costcore.catalog.accelerators import accelerators


def between(low, high):
    return st.floats(math.log(low), math.log(high)).map(lambda x: min(max(math.exp(x), low), high))


counts = between(1, 2**20).map(int)
runs = st.builds(
    Scenario,
    params=between(100, 1e13),
    tokens=between(1, 1e15),
    gpu=st.sampled_from(list(accelerators())),
    gpus=counts,
    price=between(0.01, 100),
    mfu=st.none() | between(0.001, 1),
    seq_len=st.none() | between(1, 1e6).map(int),
    batch_tokens=st.none() | between(1, 1e9),
    method=st.sampled_from(["full", "lora", "qlora"]),
    speedups=st.sampled_from([None, None, "8:7.5,32:28"]),
    interrupt_every=st.none() | between(0.1, 1000),
    checkpoint_every=st.none() | between(0.01, 100),
)

switches = st.sampled_from([None, "on", "off"])
_shared = {
    "params": between(1e6, 2e12),
    "gpu": st.sampled_from(list(accelerators())),
    "gpus": st.none() | counts,
    "price": between(0.01, 100),
    "method": st.sampled_from(["full", "lora", "qlora"]),
    "micro_batch": st.none() | between(1, 1000).map(int),
    "optimizer": st.sampled_from([None, "adamw", "adamw-bf16", "adamw-8bit"]),
    **dict.fromkeys(("packing", "recompute", "offload"), switches),
}
_examples = {"examples": between(1, 1e9), "tokens_per_example": between(1, 1e5), **_shared}
post_training_runs = st.one_of(
    st.builds(Scenario, workload=st.sampled_from(["sft", "dpo"]), **_examples),
    st.builds(Scenario, workload=st.just("distill"), teacher=between(1e6, 2e12), **_examples),
    st.builds(
        Scenario,
        workload=st.sampled_from(["grpo", "ppo"]),
        steps=between(1, 1e4).map(int),
        prompts_per_step=st.none() | between(1, 1e4).map(int),
        response_tokens=st.none() | between(1, 1e5),
        overlap=switches,
        **_shared,
    ),
)


# Runs that people would train, with every setting left to Flopsheet.
plain_runs = st.builds(
    Scenario,
    workload=st.sampled_from(["pretrain", "pretrain", "sft", "dpo"]),
    params=between(1e6, 1e12),
    tokens=between(1e8, 1e13),
    gpus=st.sampled_from([1, 2, 8, 24, 64, 256, 320, 1024, 4096, 16_384]),
    seq_len=st.sampled_from([None, 128, 2048, 32_768]),
    price=st.just(2),
)
