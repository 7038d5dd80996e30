import json
import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from costcore import estimate, estimate_grid
from tests.strategies import between, counts, post_training_runs, runs


@given(runs | post_training_runs)
def test_every_figure_is_finite_positive_and_in_order(run):
    result = estimate(run)
    assert 0 < result.low.cost_usd <= result.likely.cost_usd <= result.high.cost_usd < math.inf
    assert "nan" not in json.dumps(result.as_dict(), allow_nan=False).lower().split()


@given(runs, st.sampled_from(["params", "tokens", "price"]), st.floats(1.01, 10))
def test_more_never_costs_less(run, field, factor):
    run = run.edit(checkpoint_every=None)
    assert (
        estimate(run.edit(**{field: getattr(run, field) * factor})).likely.cost_usd
        > estimate(run).likely.cost_usd
    )


@given(post_training_runs)
def test_a_larger_model_never_costs_less_on_the_same_gpus(run):
    costs = estimate_grid(run.edit(gpus=run.gpus or 8), params=np.geomspace(1e7, 1e12, 200)).likely.cost_usd
    assert np.all(np.diff(costs) > 0)


@given(runs)
def test_more_gpus_never_cost_less(run):
    costs = estimate_grid(run.edit(checkpoint_every=None), gpus=2 ** np.arange(21)).likely.cost_usd
    assert np.all(np.diff(costs) >= 0)


@given(post_training_runs)
def test_the_phases_add_up_and_the_expected_peak_is_no_less_than_the_bound(run):
    result = estimate(run)
    assert sum(phase.gpu_hours for phase in result.phases) == approx(result.likely.gpu_hours)
    assert result.mfu <= 1
    if run.offload != "on":
        assert result.expected_memory_bytes >= sum(result.memory_bytes.values())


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
