import base64
import random
import zlib

import pytest
from hypothesis import given

from costcore import InputError, Scenario, estimate
from costcore.estimator.records import PastRun
from costcore.planning.sweep import Sweep
from flopsheet.compare.examples import DEFAULT_STUDY
from flopsheet.files.text import read_document
from flopsheet.state import link_size, links
from flopsheet.state.app_state import AppState
from flopsheet.state.examples import DEFAULT_STATE
from tests.flopsheet.requests.stores import request_of
from tests.strategies import between, runs


@given(runs, runs, between(1, 1e9))
def test_links_and_files_round_trip(run, pinned, budget):
    app_state = AppState(run=run, pinned=pinned, budget=budget)
    assert links.from_link(f"http://127.0.0.1:8501/gpus?s={links.to_token(app_state)}") == app_state
    assert read_document(Scenario, run.to_json().encode("utf-16"), "run.json") == run


def test_a_link_carries_the_resolved_price():
    assert DEFAULT_STATE.run.price is None
    assert (
        links.from_token(links.to_token(DEFAULT_STATE)).run.price
        == estimate(DEFAULT_STATE.run).usd_per_gpu_hour
    )


def token_of(content):
    return "1." + base64.urlsafe_b64encode(zlib.compress(content)).decode()


@pytest.mark.parametrize(
    ("token", "words"),
    [
        (links.to_token(DEFAULT_STATE)[:-5], "damaged"),
        ("hello", "damaged"),
        ("1.é", "damaged"),
        ("7." + links.to_token(DEFAULT_STATE)[2:], "upgrade"),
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


@pytest.mark.parametrize("version", "12")
def test_the_one_budget_of_an_earlier_link_is_the_months_and_the_models(version):
    token = version + token_of(b'{"run": {"params": 7e9, "tokens": 1e9}, "budget": 50000}')[1:]
    opened = links.from_token(token)
    assert (opened.budget, opened.best_model.budget) == (50_000, 50_000)


def reloaded(app_state):
    token, left_out = links.to_limited_token(app_state)
    assert left_out
    return links.from_token(token)


def test_sweeps_too_large_for_a_link_keep_their_counts_and_trims():
    draw = random.Random(1)
    axes = ([{"name": draw.randbytes(50).hex(), "count": 3, "keep": 2} for _ in range(40)] for _ in range(20))
    sweeps = [Sweep.build(axes=own, gpu_hours=7, price=1, failed_share=0.1) for own in axes]
    opened = reloaded(
        DEFAULT_STATE.edit(sweeps=sweeps, request=request_of(name="Mine", sweeps=sweeps), study=DEFAULT_STUDY)
    )
    for sweep in (*opened.sweeps, *opened.request.stages):
        assert (sweep.kept_runs, sweep.gpu_hours, sweep.failed_share) == (2**40, 7, 0.1)
    assert (len(opened.sweeps), opened.request.name, opened.study) == (20, "Mine", DEFAULT_STUDY)


def test_a_request_too_large_for_a_link_keeps_what_was_typed_and_says_what_is_missing():
    draw = random.Random(1).uniform
    histories = (
        [PastRun(draw(1e8, 1e9), draw(1e9, 1e10), "h100-sxm", draw(1, 9), draw(1, 9)) for _ in range(100)]
        for _ in range(10)
    )
    request = request_of(
        name="Mine", budget=70, runs=[DEFAULT_STATE.run.edit(past_runs=own) for own in histories]
    )
    opened = reloaded(DEFAULT_STATE.edit(request=request))
    assert opened.request == request_of(name="Mine", budget=70, runs=[DEFAULT_STATE.run] * 10)
    assert link_size.missing_parts(opened) == ["the past runs that correct the plan's cost"]


def test_a_large_study_that_compresses_well_still_gives_a_link_that_opens():
    study = DEFAULT_STUDY.with_table(["m" * 300] * 5000, {"Quality": [1] * 5000})
    assert len(links.to_token(DEFAULT_STATE.edit(study=study))) < links.MAX_TOKEN_CHARS
    assert reloaded(DEFAULT_STATE.edit(study=study)).study.missing_methods == 5000
