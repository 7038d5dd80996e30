import numpy as np
from pytest import approx

from costcore import Scenario, estimate
from flopsheet.advice.by_size import BySize

SFT = Scenario(workload="sft", params=7e9, examples=1e5, tokens_per_example=600)


def test_a_point_on_the_curve_is_the_run_with_a_model_of_that_size():
    found, sizes = BySize(estimate(SFT)), np.array([1e9, 7e10, 4e11])
    for size in sizes:
        assert found.own(sizes).at(size) == approx(estimate(SFT.edit(params=size)).likely.cost_usd)
        adapted = SFT.edit(params=size, method="lora")
        assert found.other_method(sizes).at(size) == approx(estimate(adapted).likely.cost_usd)


def test_a_stated_count_holds_only_some_sizes_and_a_stated_speed_only_its_method():
    found = BySize(estimate(SFT.edit(gpus=1, mfu=0.3)))
    assert found.own(np.array([1e9, 4e11])).fits.tolist() == [True, True, False]
    assert found.other_method(np.array([1e9])) is None


def test_with_no_size_it_follows_the_steps():
    run = Scenario(workload="grpo", steps=100, seconds_per_step=36, gpus=8, price=2, downtime_overhead=0)
    # 200 steps × 36 s on 8 GPUs are 16 GPU-hours.
    assert BySize(estimate(run)).own(np.array([0.2, 200.4])).at(200) == approx(32, rel=0.01)
