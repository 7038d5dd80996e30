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
