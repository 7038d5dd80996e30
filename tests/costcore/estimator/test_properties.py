import base64
import json
import math
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from costcore import InputError, Scenario, estimate, estimate_grid
from costcore.catalog.accelerators import accelerators
from flopsheet.workspace import links
from flopsheet.workspace.examples import OPENING
from flopsheet.workspace.sheet import Sheet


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


@given(runs)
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


@given(runs)
def test_more_gpus_never_cost_less(run):
    costs = estimate_grid(run.edit(checkpoint_every=None), gpus=2 ** np.arange(21)).likely.cost_usd
    assert np.all(np.diff(costs) >= 0)


@given(runs, st.lists(between(1e6, 1e12), min_size=1, max_size=3), st.lists(counts, min_size=1, max_size=3))
def test_an_array_equals_its_scalars(run, sizes, gpus):
    grid = estimate_grid(run, params=np.array(sizes)[:, None], gpus=gpus)
    for (row, column), cost in np.ndenumerate(grid.likely.cost_usd):
        one = estimate(run.edit(params=sizes[row], gpus=gpus[column]))
        assert (cost, grid.low.wall_hours[row, column]) == approx(
            (one.likely.cost_usd, one.low.wall_hours), rel=1e-9
        )
        assert grid.fits[row, column] == one.fits


@given(runs, runs, between(1, 1e9))
def test_links_and_files_round_trip(run, pinned, budget):
    sheet = Sheet(run=run, pinned=pinned, budget=budget)
    assert links.from_link(f"http://127.0.0.1:8501/gpus?s={links.to_token(sheet)}") == sheet
    assert Scenario.from_json(run.to_json().encode("utf-16")) == run


def test_a_link_carries_the_resolved_price():
    assert OPENING.run.price is None
    assert links.from_token(links.to_token(OPENING)).run.price == estimate(OPENING.run).usd_per_gpu_hour


def token_of(content):
    return "1." + base64.urlsafe_b64encode(zlib.compress(content)).decode()


@pytest.mark.parametrize(
    ("token", "words"),
    [
        (links.to_token(OPENING)[:-5], "damaged"),
        ("hello", "damaged"),
        ("1.é", "damaged"),
        ("7." + links.to_token(OPENING)[2:], "upgrade"),
        (token_of(b" " * 5_000_000), "damaged"),
        (token_of(b"[" * 100_000), "damaged"),
        (token_of(b'{"run": {"params": 7e9, "tokens": -1}}'), "run.tokens"),
        (token_of(b'{"run": {"model": "../secret.json", "tokens": 1}}'), "not a preset"),
        ("1." + "A" * 40_000, "limit"),
    ],
    ids=range(9),
)
def test_a_damaged_link_says_so(token, words):
    with pytest.raises(InputError, match=words):
        links.from_token(token)
