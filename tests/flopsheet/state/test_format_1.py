"""The defaults that format 1 left out. The expected prices are those of release 03645e6."""

import json

import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate
from costcore.base.documents import with_defaults
from costcore.planning.scale_up import forecast
from flopsheet.requests.request import Request
from flopsheet.requests.reviews import review
from flopsheet.state import format_1, format_2, links
from tests.flopsheet.state.test_links import token_of
from tests.test_stored_formats import assert_holds, text_of


def without_blanks(value):
    if isinstance(value, dict):
        return {key: without_blanks(item) for key, item in value.items() if item not in (None, [])}
    return [without_blanks(item) for item in value] if isinstance(value, list) else value


def test_every_default_of_a_link_is_frozen_and_none_is_taken_from_todays_models():
    as_opened_then = without_blanks(json.loads(text_of("links_opened.json"))[1])
    del as_opened_then["run"]
    assert format_2.upgraded({}, 1)["best_model"]["loss_law"] == as_opened_then["scale_up"].pop("loss_law")
    assert_holds(with_defaults({}, format_1._DEFAULTS), as_opened_then)


@pytest.mark.parametrize(
    ("gpu", "price", "spot_price"),
    [("a100", 2.045, 1.065), ("l4", 0.9213, 0.1625), ("rtx-4090", 0.54, 0.54), ("a100", 2, 2)],
)
def test_a_spot_request_keeps_its_price_whatever_the_catalog_says_now(gpu, price, spot_price, raise_prices):
    run = {"params": 7e9, "tokens": 2e11, "gpu": gpu, "gpus": 64, "price": price}
    stored = json.dumps({"kind": "request", "version": 1, "capacity": "spot", "runs": [run]})
    hours = estimate(Scenario(**run, spot=True)).likely.gpu_hours
    raise_prices()
    request = Request.from_json(stored)
    assert review(request).priced.cost_usd == approx(hours * spot_price)
    assert review(Request.from_json(request.to_json())).priced.cost_usd == approx(hours * spot_price)


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"price": 3.8723}, "catalog"),
        ({"price": 3.87}, "typed"),
        ({"price": 4.3404}, "typed"),
        ({"price": 4.3404, "interrupt_every": 5}, "catalog"),
        ({"price": 3.8723, "interrupt_every": 5}, "catalog"),
        ({"price": 3.8723, "peak_tflops": 100, "memory_gb": 80}, "typed"),
    ],
)
def test_a_stored_price_keeps_its_value_and_regains_its_origin(fields, kind):
    result = estimate(Scenario.from_json(json.dumps({"params": 7e9, "tokens": 1e12, **fields})))
    assert (result.usd_per_gpu_hour, result.origins["price"].kind) == (fields["price"], kind)


def test_a_curve_that_followed_its_pilots_still_does():
    fitted, opening = (links.from_link(link).scale_up for link in text_of("links.txt").split())
    assert forecast(fitted, 1).cost_interval
    assert not opening.fitted


@pytest.mark.parametrize("part", ["run", "capacity", "sweeps", "request", "scale_up", "other_requests"])
@pytest.mark.parametrize("value", [7, "text", [7], [[{}]], {"version": [], "axes": 7, "gpu": {}}])
def test_a_part_of_the_wrong_shape_is_rejected(part, value):
    with pytest.raises(InputError, match="cannot be opened"):
        links.from_token(token_of(json.dumps({"run": {"params": 7e9, "tokens": 1e9}, part: value}).encode()))
