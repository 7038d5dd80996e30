"""Prices compare like with like. Expected figures are worked by hand from prices.csv."""

from itertools import pairwise
from threading import Thread

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from costcore import Scenario, estimate
from costcore.catalog import prices
from costcore.catalog.accelerators import accelerators
from costcore.catalog.offers import Offer, Tier, listed_prices, market_prices
from costcore.catalog.prices import PriceBook, catalog_price

H100 = 3.8723  # Scaleway's, the middle one of 15 dated offers


def usd(gpu, terms="on_demand"):
    return catalog_price(gpu, terms).usd_per_gpu_hour


def test_shipped_prices_by_hand():
    assert usd("h100-sxm") == H100
    # AWS's discount lies between Azure's and GCP's.
    assert usd("h100-sxm", "spot") == approx(H100 * 1.9435 / 6.88)
    # RunPod's is the middle one of 11 ratios, and OCI's of 5.
    assert usd("a100-sxm-80") == approx(H100 * 1.59 / 3.29)
    assert usd("a100-sxm-40") == approx(H100 * 1.59 / 3.29 * 3.05 / 4)
    assert usd("rtx-4090") == approx(H100 * (0.74 / 3.29 + 0.4 / 2) / 2)
    assert "1.8714 × 0.7625" in str(catalog_price("a100-sxm-40").working[0])


def test_a_card_that_one_cloud_has_to_itself_costs_what_that_cloud_asks():
    assert (usd("tpu-v5p"), usd("tpu-v5p", "spot"), usd("a10g")) == (4.2, 2.1, 1.418)


def test_spot_is_below_on_demand_for_every_card():
    both = [gpu for gpu in accelerators() if catalog_price(gpu) and catalog_price(gpu, "spot")]
    assert len(both) > 10
    assert [gpu for gpu in both if usd(gpu, "spot") >= usd(gpu)] == []


@pytest.mark.parametrize(
    ("terms", "cheapest_first"),
    [
        ("on_demand", "a100-pcie-40 a100-sxm-40 a100-sxm-80 h100-pcie h100-nvl h100-sxm h200 b200 b300"),
        ("on_demand", "a100-pcie-40 a100-pcie-80 a100-sxm-80"),
        ("on_demand", "rtx-3090 rtx-4090 rtx-5090 l40s rtx-pro-6000"),
        ("spot", "a100-sxm-40 a100-sxm-80 h100-sxm h200 b200"),
    ],
)
def test_a_lesser_card_costs_less(terms, cheapest_first):
    assert all(usd(lesser, terms) < usd(better, terms) for lesser, better in pairwise(cheapest_first.split()))


MARKUPS = {"cheap": 1, "usual": 2, "dear": 5}
SOME_PROVIDERS = st.sets(st.sampled_from(list(MARKUPS)), min_size=1, max_size=2)


@given(SOME_PROVIDERS, SOME_PROVIDERS, SOME_PROVIDERS)
def test_a_price_does_not_depend_on_who_lists_the_card(with_b200, with_a100, with_spot):
    listed_by = {("h100-sxm", 2): MARKUPS, ("b200", 3): with_b200, ("a100-sxm-40", 0.5): with_a100}
    offers = [
        Offer(name, gpu, base * MARKUPS[name], 0.4 * base * MARKUPS[name] if name in with_spot else None)
        for (gpu, base), names in listed_by.items()
        for name in names
    ]
    found = market_prices(offers)
    assert [found[gpu]["on_demand"].usd_per_gpu_hour for gpu, _ in listed_by] == approx([4, 6, 1])
    assert found["h100-sxm"]["spot"].usd_per_gpu_hour == approx(1.6)


def test_a_spot_offer_above_the_on_demand_price_is_no_discount():
    offers = [Offer("a", "l4", on_demand=1), Offer("b", "l4", spot=2), Offer("c", "l4", on_demand=1, spot=3)]
    assert list(market_prices(offers)["l4"]) == list(listed_prices(offers, "l4")) == ["on_demand"]


def test_chosen_providers_are_priced_as_they_list_with_their_own_discount():
    offers = [Offer("a", "l4", 1), Offer("b", "l4", 2), Offer("c", "l4", 10, spot=4)]
    found = listed_prices(offers, "l4")
    assert (found["on_demand"].usd_per_gpu_hour, found["spot"].usd_per_gpu_hour) == (2, 0.8)


@pytest.mark.parametrize("rate", [0.5, 2])
def test_a_teams_rate_without_a_spot_price_also_holds_on_spot(rate):
    with prices.using(PriceBook((Offer("campus", "h100-sxm", rate, tier=Tier.TEAM),))):
        assert estimate(Scenario(gpu_hours=100, gpus=8, interrupt_every=24)).usd_per_gpu_hour == rate


def test_prices_in_use_do_not_reach_another_thread():
    seen = []
    with prices.using(PriceBook((Offer("campus", "h100-sxm", 2, tier=Tier.TEAM),))):
        other = Thread(target=lambda: seen.append(usd("h100-sxm")))
        other.start()
        other.join()
        seen.append(usd("h100-sxm"))
    assert [*seen, usd("h100-sxm")] == [H100, 2, H100]
