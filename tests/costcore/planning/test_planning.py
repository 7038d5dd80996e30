import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate
from costcore.catalog.accelerators import accelerator
from costcore.estimator.cautions import Caution
from costcore.formulas.growth import LOSS_LAWS
from costcore.planning.cheapest import cheapest_setups, left_out
from costcore.planning.odds import chance_on_time
from costcore.planning.search import Search
from costcore.planning.tradeoff import tradeoff
from flopsheet.advice.planning import describe_left_out, describe_limit, describe_setups, reason_left_out
from tests.workloads import RUNS

RUN = Scenario(params=7e9, tokens=2e11, gpus=64)
LLAMA = Scenario(model="llama-2-7b", tokens=2e12, gpu="a100", gpus=512)
# Whole nodes up to 16, and then eight counts for each doubling.
COUNTS = [*range(8, 128, 8), *range(128, 256, 16), *range(256, 512, 32), *range(512, 1024, 64)]


def describe_cheapest(setups):
    return describe_left_out(setups, setups.setups[0])


def test_chinchillas_compute_gives_about_chinchillas_size():
    assert LOSS_LAWS["Besiroglu et al. 2024"].best_params(6 * 70e9 * 1.4e12) == approx(70e9, rel=0.1)


@pytest.mark.parametrize("confidence", [0.5, 0.8, 0.95])
def test_both_searches_recommend_the_cheapest_count_that_is_on_time_with_the_users_confidence(confidence):
    results = [estimate(RUN.edit(gpus=gpus)) for gpus in COUNTS]
    on_time = [result for result in results if chance_on_time(result, 48) >= confidence]
    cheapest = min(on_time, key=lambda result: result.likely.cost_usd)
    search = Search(deadline=48, confidence=confidence, capacity="on-demand", only_this_gpu=True)
    assert tradeoff(estimate(RUN), 48, confidence).on_time.gpus == cheapest.gpus
    assert cheapest_setups(RUN, search).best.gpus == cheapest.gpus


def test_the_last_useful_count_costs_at_most_twice_the_cheapest():
    trade = tradeoff(estimate(RUN), 0.1)
    limit = 2 * estimate(RUN.edit(gpus=trade.cheapest.gpus)).likely.cost_usd
    last, twice = (estimate(RUN.edit(gpus=times * trade.last_useful.gpus)).likely for times in (1, 2))
    assert last.cost_usd <= limit < twice.cost_usd
    assert trade.on_time is None


@pytest.mark.parametrize("gpus", [64, 304])
def test_a_day_saved_has_one_price(gpus):
    trade = tradeoff(estimate(RUN.edit(gpus=gpus)), 48)
    now, faster = (estimate(RUN.edit(gpus=count)).likely for count in (gpus, trade.next_point.gpus))
    by_hand = 24 * (faster.cost_usd - now.cost_usd) / (now.wall_hours - faster.wall_hours)
    assert trade.next_day_usd == trade.day_prices[trade.curve.index(trade.next_point)] == approx(by_hand)


@pytest.mark.parametrize("speed", [{}, {"mfu": 0.3}, {"tokens_per_second": 8000}])
def test_every_setup_is_feasible_and_equals_its_own_estimate(speed):
    search_result = cheapest_setups(RUN.edit(**speed), Search(deadline=72))
    assert len({setup.gpu for setup in search_result.setups}) > 10
    assert [setup.cost_usd for setup in search_result.setups] == sorted(
        setup.cost_usd for setup in search_result.setups
    )
    for setup in search_result.setups:
        result, node = estimate(setup.run), accelerator(setup.gpu).node_size
        assert (result.fits, result.likely.cost_usd) == (True, approx(setup.cost_usd))
        assert result.high.wall_hours > setup.wall_hours < 72
        assert setup.on_time_probability >= 0.8
        assert setup.gpus % node == 0 or node % setup.gpus == 0
        assert (setup.interrupt_every_hours is not None) == (setup.capacity == "spot")


def test_90_percent_confidence_is_the_top_of_the_80_percent_range():
    search = Search(deadline=72, confidence=0.9, capacity="on-demand", only_this_gpu=True)
    (setup,) = cheapest_setups(RUN, search).setups
    results = [estimate(RUN.edit(gpus=gpus)) for gpus in COUNTS]
    assert setup.cost_usd == approx(
        min(each.likely.cost_usd for each in results if each.high.wall_hours <= 72)
    )


def test_spot_is_billed_as_spot_and_unpriced_gpus_are_skipped():
    offers = [
        {"gpu": "h100-sxm", "on_demand": 4, "spot": 1},
        {"gpu": "h800", "on_demand": 2, "provider": "lab"},
    ]
    setups = cheapest_setups(RUN, Search(own_offers=offers)).setups
    assert [(setup.gpu, setup.capacity, setup.usd_per_gpu_hour) for setup in setups] == [
        ("h100-sxm", "spot", 1),
        ("h800", "on_demand", 2),
        ("h100-sxm", "on_demand", 4),
    ]
    assert [
        setup.gpu for setup in cheapest_setups(RUN, Search(own_offers=offers, providers=["LAB"])).setups
    ] == ["h800"]
    assert "h800" not in {setup.gpu for setup in cheapest_setups(RUN, Search()).setups}
    with pytest.raises(InputError, match="Lambda"):
        cheapest_setups(RUN, Search(providers=["Nowhere"]))


@pytest.mark.parametrize(
    ("run", "search", "limit", "has_nearest"),
    [
        (RUN, Search(deadline="5min", max_gpus=131_072), "deadline", True),
        (RUN, Search(deadline="5min", max_gpus=64), "max_gpus", True),
        (RUN.edit(params=1e12), Search(max_gpus=8), "memory", False),
        (RUN.edit(gpu="h800"), Search(only_this_gpu=True), "price", False),
        (
            # 6,400 hours on 64 GPUs are 100 hours, and a measured speed's range reaches 1.35 times that.
            RUN.edit(tokens_per_second=2e11 / 6400 / 3600, restarts_overhead=0, downtime_overhead=0),
            Search(deadline=125, max_gpus=64, only_this_gpu=True, confidence=0.95),
            "confidence",
            True,
        ),
    ],
)
def test_a_search_with_no_setup_names_the_limit(run, search, limit, has_nearest):
    search_result = cheapest_setups(run, search)
    assert (search_result.setups, search_result.nearest is not None) == ([], has_nearest)
    assert search_result.limit == limit
    assert describe_limit(search_result) in describe_setups(search_result)


def test_a_dated_price_from_the_runs_vendor_is_recommended_and_each_cheaper_setup_has_a_reason():
    found = cheapest_setups(LLAMA, Search())
    assert (found.best.base.card.vendor, found.best.price_origin.is_undated) == ("NVIDIA", False)
    cheaper = left_out(found)
    assert cheaper
    assert all(setup in cheaper for setup in found.setups if setup.cost_usd < found.best.cost_usd)
    assert all(reason_left_out(found, setup) for setup in cheaper)
    assert "cheapest" not in describe_setups(found)
    assert cheapest_setups(LLAMA.edit(gpu="mi300x"), Search()).best.base.card.vendor == "AMD"


def test_another_vendor_is_recommended_once_the_search_names_it():
    offers = [{"gpu": "mi300x", "on_demand": 0.1}, {"gpu": "h200", "on_demand": 9}]
    unnamed = cheapest_setups(LLAMA, Search(own_offers=offers))
    assert (unnamed.best.gpu, "another vendor" in describe_cheapest(unnamed)) == ("h200", True)
    assert cheapest_setups(LLAMA, Search(own_offers=offers, vendors=["NVIDIA", "AMD"])).best.gpu == "mi300x"


@pytest.mark.parametrize("limits", [{"providers": ["AWS"]}, {"deadline": "21d"}])
def test_no_setup_is_a_cluster_of_pcie_or_consumer_cards(limits):
    found = cheapest_setups(LLAMA, Search(capacity="on-demand", **limits))
    assert found.setups
    for setup in found.setups + found.frontier:
        assert setup.gpus <= 8 or accelerator(setup.gpu).kind not in ("pcie", "consumer")
    assert all(any(found.drawbacks(setup)) for setup in found.setups if setup.cost_usd < found.best.cost_usd)


def test_cards_that_are_not_rented_as_clusters_are_listed_with_that_reason():
    offers = [{"gpu": "l40s", "on_demand": 0.01}, {"gpu": "h200", "on_demand": 9}]
    found = cheapest_setups(RUN, Search(own_offers=offers))
    assert ([setup.gpu for setup in found.setups], [setup.gpu for setup in left_out(found)]) == (
        ["h200"],
        ["l40s"],
    )
    assert "one machine (8 GPUs) at a time" in reason_left_out(found, left_out(found)[0])
    assert cheapest_setups(RUN, Search(own_offers=offers[:1])).limit == "network"


def test_a_long_run_leads_with_on_demand_and_a_short_one_with_spot():
    long = cheapest_setups(Scenario(params=23.6e9, tokens=472e9), Search(deadline="42d"))
    assert (long.best.capacity, long.alternative.capacity) == ("on_demand", "spot")
    assert long.alternative.cost_usd < long.best.cost_usd
    assert cheapest_setups(Scenario(params=1e9, tokens=1e9), Search(deadline=12)).best.capacity == "spot"


def test_typing_the_mfu_that_is_shown_changes_no_setup():
    modeled = cheapest_setups(LLAMA, Search())
    typed = cheapest_setups(LLAMA.edit(mfu=estimate(LLAMA).mfu), Search())
    for before, after in zip(modeled.setups, typed.setups, strict=True):
        assert (after.gpu, after.gpus, after.cost_usd) == (before.gpu, before.gpus, approx(before.cost_usd))


def test_a_setup_does_not_mark_assumptions_as_typed():
    search_result = cheapest_setups(RUN, Search(capacity="spot"))
    origins = estimate(search_result.best.run).origins
    assert (origins["price"].kind, origins["interrupt_every"].kind) == ("catalog", "assumed")
    assert search_result.best.is_in_use_by(search_result.best.run)
    assert not search_result.best.is_in_use_by(RUN)


@pytest.mark.parametrize("name", RUNS)
def test_every_workloads_setups_equal_their_estimates_and_the_best_fits_its_peak_memory(name):
    search_result = cheapest_setups(RUNS[name], Search(deadline=240))
    for setup in search_result.setups:
        result = estimate(setup.run)
        assert (result.run.kind, result.likely.cost_usd) == (RUNS[name].kind, approx(setup.cost_usd))
        assert setup.tight_memory == (Caution.TIGHT_MEMORY in result.cautions)
    assert not search_result.best.tight_memory


def test_a_gpu_with_too_little_memory_has_no_setup():
    # The logits of 8 sequences of 16,384 tokens, over 128k words, take 31 GiB even in 16 bits.
    run = Scenario(model="llama-3.2-1b", method="lora", tokens=1e8, seq_len=16_384, micro_batch=8, zero=3)
    offers = [{"gpu": "l4", "on_demand": 0.01}, {"gpu": "b300", "on_demand": 9}]
    assert [setup.gpu for setup in cheapest_setups(run, Search(own_offers=offers)).setups] == ["b300"]
    assert cheapest_setups(run, Search(own_offers=offers[:1])).limit == "memory"


def test_a_gpu_without_the_runs_precision_is_not_recommended():
    run = Scenario(params=1e9, tokens=1e10)
    search = Search(own_offers=[{"gpu": "v100-sxm-32", "on_demand": 0.01}, {"gpu": "h200", "on_demand": 9}])
    search_result = cheapest_setups(run, search)
    assert (search_result.best.gpu, describe_cheapest(search_result)[-19:]) == (
        "h200",
        "but it has no bf16.",
    )
    assert cheapest_setups(run.edit(precision="fp16"), search).best.gpu == "v100-sxm-32"


@pytest.mark.parametrize("name", RUNS)
def test_the_textbook_curve_scales_by_the_users_table(name):
    tabled = estimate(RUNS[name].edit(speedups=((8, 6), (32, 16))))
    walls = {point.gpus: point.wall_hours for point in tradeoff(tabled, 48, textbook=True).curve}
    assert walls[8] / walls[32] == approx(16 / 6)
