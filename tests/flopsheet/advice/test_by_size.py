import numpy as np
from pytest import approx

from costcore import Scenario, estimate
from costcore.planning.cost_scaling import CostScaling
from flopsheet.advice.by_size import costs_by_size

SFT = Scenario(workload="sft", params=7e9, examples=1e5, tokens_per_example=600)


def test_a_point_on_the_curve_is_the_run_with_a_model_of_that_size():
    full, lora = costs_by_size(estimate(SFT), np.array([1e9, 7e10, 4e11]))
    assert full.sizes.tolist() == [1e9, 7e9, 7e10, 4e11]
    for size, full_usd, lora_usd in zip(full.sizes.tolist(), full.likely, lora.likely, strict=True):
        assert full_usd == approx(estimate(SFT.edit(params=size)).likely.cost_usd)
        assert lora_usd == approx(estimate(SFT.edit(params=size, method="lora")).likely.cost_usd)


def test_a_fixed_gpu_count_fits_only_some_sizes_and_a_given_speed_has_only_its_method():
    (costs,) = costs_by_size(estimate(SFT.edit(gpus=1, mfu=0.3)), np.array([1e9, 4e11]))
    assert costs.fits.tolist() == [True, True, False]


def test_with_no_size_it_follows_the_steps():
    run = Scenario(workload="grpo", steps=100, seconds_per_step=36, gpus=8, price=2, downtime_overhead=0)
    (costs,) = CostScaling(estimate(run)).curves(np.array([0.2, 100, 200]))
    assert costs.sizes.tolist() == [100, 200]
    # 200 steps × 36 s on 8 GPUs are 16 GPU-hours.
    assert costs.likely[-1] == approx(32, rel=0.01)
