import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from costcore import Scenario, estimate, estimate_grid
from costcore.catalog.accelerators import accelerators
from tests.strategies import between, counts, plain_runs, post_training_runs, runs

SIZES = np.geomspace(1e6, 1e12, 121)
COUNTS = np.array([1, 8, 64, 320, 4096])[:, None]
every_gpu = pytest.mark.parametrize("gpu", accelerators())
every_stage = pytest.mark.parametrize("workload", ["pretrain", "sft", "grpo"])


@given(runs | post_training_runs)
def test_every_figure_is_finite_positive_and_in_order(run):
    result = estimate(run)
    assert 0 < result.low.cost_usd <= result.likely.cost_usd <= result.high.cost_usd < math.inf
    assert "nan" not in json.dumps(result.as_dict(), allow_nan=False).lower().split()


@given(runs, st.sampled_from(["params", "tokens", "price"]), st.floats(1.01, 10))
def test_more_never_costs_less(run, field, factor):
    run = run.edit(checkpoint_every=None)
    more = run.edit(**{field: getattr(run, field) * factor})
    # A step with less than one sequence costs as much as a whole one.
    assert estimate(more).likely.cost_usd >= (1 - 1e-9) * estimate(run).likely.cost_usd


@given(post_training_runs)
def test_a_larger_model_never_costs_less_on_the_same_gpus(run):
    costs = estimate_grid(run.edit(gpus=run.gpus or 8), params=np.geomspace(1e7, 1e12, 200)).likely.cost_usd
    assert np.all(np.diff(costs) > 0)


@given(runs)
def test_more_gpus_never_cost_less_with_plain_data_parallelism(run):
    # In other layouts they may, since they free memory for a faster one.
    run = run.edit(checkpoint_every=None, zero=0, micro_batch=1, recompute="off")
    costs = estimate_grid(run, gpus=2 ** np.arange(21)).likely.cost_usd
    assert np.all(np.diff(costs) >= 0)


@every_gpu
@every_stage
def test_nothing_beats_the_peak(gpu, workload):
    card = accelerators()[gpu]
    for precision in card.precisions:
        run = Scenario(workload=workload, params=1e9, tokens=1e11, gpu=gpu, precision=precision, price=1)
        grid = estimate_grid(run, params=SIZES, gpus=COUNTS)
        peak = 1e12 * ((card.fp8_tflops or 2 * card.peak_tflops) if precision == "fp8" else card.peak_tflops)
        assert np.all(grid.low.gpu_hours * 3600 * peak >= (1 - 1e-9) * 6 * SIZES * 1e11)
        assert np.all((grid.mfu > 0) & (grid.mfu * card.peak_tflops * 1e12 < peak))


@every_gpu
@every_stage
def test_one_gpu_has_no_communication(gpu, workload):
    run = Scenario(workload=workload, params=1e9, tokens=1e11, gpu=gpu, gpus=1, price=1)
    bill = estimate_grid(run, params=SIZES).bill
    assert np.all(bill.factors["communication"] == 1)
    assert (bill.step.time.communication + bill.step.time.pipeline_idle) / bill.step.seconds == approx(0)


@every_stage
def test_a_larger_model_never_costs_less_on_any_gpu_type_and_count(workload):
    cheaper = []
    for gpu in accelerators():
        run = Scenario(workload=workload, params=1e9, tokens=1e11, seq_len=4096, gpu=gpu, price=1)
        costs = estimate_grid(run, params=SIZES, gpus=COUNTS).likely.cost_usd
        ratios = costs[:, 1:] / costs[:, :-1]
        cheaper += [
            (ratios[at].round(3), gpu, COUNTS[at[0], 0], SIZES[at[1]])
            for at in zip(*np.where(ratios < 1), strict=True)
        ]
    assert sorted(cheaper) == []


@pytest.mark.parametrize(
    "inputs",
    [
        # The assumed sequence length doubles with the size.
        {"workload": "sft", "gpus": 256},
        {"workload": "sft", "gpus": 4096},
        {"gpu": "b200", "gpus": 64},
        # The larger model takes a faster layout that the smaller one passed over, for its memory or its idle ranks.
        {"gpu": "tpu-v5e", "gpus": 4, "seq_len": 8192},
        {"workload": "dpo", "gpu": "h100-nvl", "gpus": 64, "seq_len": 8192},
    ],
)
def test_a_model_twice_as_large_never_costs_less_where_an_assumption_changes(inputs):
    costs = estimate_grid(Scenario(params=1e9, tokens=1e9, price=1, **inputs), params=SIZES).likely.cost_usd
    assert SIZES[6] == approx(2 * SIZES[0], rel=0.01)
    assert np.min(costs[6:] / costs[:-6]) > 1


@every_gpu
def test_the_stated_mfu_agrees_with_the_hours(gpu):
    run = Scenario(
        params=1e9, tokens=1e11, seq_len=2048, gpu=gpu, price=1, restarts_overhead=0, downtime_overhead=0
    )
    grid = estimate_grid(run, params=SIZES, gpus=COUNTS)
    # N = 12 × layers × width², and a typical model has a layer for each 128 of its width.
    width = np.cbrt(SIZES * 128 / 12)
    flops = 1e11 * (6 * SIZES + 12 * width / 128 * width * 2048)
    assert grid.mfu == approx(flops / (grid.likely.gpu_hours * 3600 * accelerators()[gpu].peak_tflops * 1e12))


@every_gpu
@every_stage
def test_the_range_widens_outside_the_measured_sizes(gpu, workload):
    run = Scenario(workload=workload, params=1e9, tokens=1e11, gpu=gpu, gpus=8, zero=3, price=1)
    grid = estimate_grid(run, params=[1e6, 1e7, 3e9, 1e12])
    tiny, small, inside, huge = grid.high.cost_usd / grid.likely.cost_usd
    assert tiny > small > inside < huge


@given(plain_runs | post_training_runs, st.sampled_from(list(accelerators())), st.sampled_from([None, 0.1]))
def test_a_chosen_layout_is_whole_numbers_that_multiply_to_the_gpu_count(run, gpu, active_share):
    result = estimate(run.edit(gpu=gpu, active_share=active_share))
    layout = result.step.layout
    assert all(
        value >= 1 and value % 1 == 0 for value in (layout.dp, layout.dp / layout.ep, layout.micro_batch)
    )
    shown = result.as_dict()["layout"]
    assert shown["dp"] * shown["tp"] * shown["pp"] * shown["cp"] == result.gpus
    assert all(type(value) is int for value in shown.values())


@pytest.mark.parametrize("speed", [{}, {"tokens_per_second": 5000, "measured_on": 8}])
def test_a_grid_that_is_split_into_blocks_equals_its_scalars(speed):
    run, rng = Scenario(params=7e9, tokens=1e11, gpus=8, **speed), np.random.default_rng(0)
    sizes, gpus = np.geomspace(1e6, 1e12, 2500), [4096, 1, 320, 8, 64, 24]
    grid = estimate_grid(run, params=sizes[:, None], gpus=gpus)
    assert len(grid.blocks) > 1
    for at in zip(rng.integers(2500, size=36), [*range(6)] * 6, strict=True):
        one = estimate(run.edit(params=sizes[at[0]], gpus=gpus[at[1]]))
        assert (grid.likely.cost_usd[at], grid.high.wall_hours[at], grid.expected_memory_bytes[at]) == approx(
            (one.likely.cost_usd, one.high.wall_hours, one.expected_memory_bytes), rel=1e-9
        )
        assert (grid.mfu[at], grid.fits[at]) == (approx(one.mfu), one.fits)


@given(post_training_runs)
def test_the_phases_add_up_and_the_peak_holds_a_share_of_the_weights(run):
    result = estimate(run)
    assert sum(phase.gpu_hours for phase in result.phases) == approx(result.likely.gpu_hours)
    assert result.mfu <= 1
    assert result.expected_memory_bytes > (0.5 if run.method == "qlora" else 2) * run.params / result.gpus


@given(
    runs | post_training_runs,
    st.lists(between(1e6, 1e12), min_size=1, max_size=3),
    st.lists(counts, min_size=1, max_size=3),
)
def test_an_array_equals_its_scalars(run, sizes, gpus):
    grid = estimate_grid(run, params=np.array(sizes)[:, None], gpus=gpus)
    for (row, column), cost in np.ndenumerate(grid.likely.cost_usd):
        one = estimate(run.edit(params=sizes[row], gpus=gpus[column]))
        assert (cost, grid.low.wall_hours[row, column]) == approx(
            (one.likely.cost_usd, one.low.wall_hours), rel=1e-9
        )
        assert grid.fits[row, column] == one.fits


def test_a_speed_rescaled_to_fewer_gpus_stays_below_the_peak():
    run = Scenario(params=8e9, tokens=1e10, tokens_per_second=9000, gpus=8, measured_on=1024)
    result = estimate(run)
    assert result.low.gpu_hours * 3600 * 989e12 > 6 * 8e9 * 1e10
    assert result.mfu_text.endswith("on 1,024 GPUs")
