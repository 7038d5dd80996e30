import base64
import zlib

import pytest
from hypothesis import given

from costcore import InputError, Scenario, estimate
from flopsheet.workspace import links
from flopsheet.workspace.examples import OPENING
from flopsheet.workspace.sheet import Sheet
from tests.strategies import between, runs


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


@pytest.mark.parametrize("version", "12")
def test_the_one_budget_of_an_earlier_link_is_the_months_and_the_models(version):
    token = version + token_of(b'{"run": {"params": 7e9, "tokens": 1e9}, "budget": 50000}')[1:]
    opened = links.from_token(token)
    assert (opened.budget, opened.model_budget) == (50_000, 50_000)
