import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate
from costcore.catalog.accelerators import accelerator
from costcore.estimator.cautions import Caution
from costcore.formulas.growth import LOSS_LAWS
from costcore.planning.cheapest import cheapest_plans
from costcore.planning.search import Search
from costcore.planning.tradeoff import tradeoff
from flopsheet.advice.planning import describe_cheaper_plan, describe_limit, describe_plans
from tests.workloads import RUNS

RUN = Scenario(params=7e9, tokens=2e11, gpus=64)


def test_chinchillas_compute_gives_about_chinchillas_size():
    assert LOSS_LAWS["Besiroglu et al. 2024"].best_params(6 * 70e9 * 1.4e12) == approx(70e9, rel=0.1)


def test_the_cheapest_count_on_time_and_the_last_useful_one():
    trade = tradeoff(estimate(RUN), 48)

    def spend(gpus):
        return estimate(RUN.edit(gpus=gpus)).likely

    assert spend(trade.on_time.gpus).wall_hours <= 48 < spend(trade.on_time.gpus - 8).wall_hours
    assert (
        spend(trade.last_useful.gpus).cost_usd
        <= 2 * spend(2).cost_usd
        < spend(trade.last_useful.gpus + 8).cost_usd
    )
    assert tradeoff(estimate(RUN), 0.1).on_time is None


@pytest.mark.parametrize("speed", [{}, {"mfu": 0.3}, {"tokens_per_second": 8000}])
def test_every_plan_is_feasible_and_equals_its_own_estimate(speed):
    search_result = cheapest_plans(RUN.edit(**speed), Search(deadline=72))
    assert len({plan.gpu for plan in search_result.plans}) > 10
    assert [plan.cost_usd for plan in search_result.plans] == sorted(
        plan.cost_usd for plan in search_result.plans
    )
    for plan in search_result.plans:
        result, node = estimate(plan.run), accelerator(plan.gpu).node_size
        assert (result.fits, result.likely.cost_usd) == (True, approx(plan.cost_usd))
        assert result.high.wall_hours > plan.wall_hours < 72
        assert plan.on_time_probability >= 0.8
        assert plan.gpus % node == 0 or node % plan.gpus == 0
        assert (plan.interrupt_every_hours is not None) == (plan.capacity == "spot")


def test_90_percent_confidence_is_the_top_of_the_80_percent_range():
    search = Search(deadline=72, confidence=0.9, capacity="on-demand", only_this_gpu=True)
    (plan,) = cheapest_plans(RUN, search).plans
    assert plan.gpus == next(
        gpus for gpus in range(8, 999, 8) if estimate(RUN.edit(gpus=gpus)).high.wall_hours <= 72
    )


def test_spot_is_billed_as_spot_and_unpriced_gpus_are_skipped():
    offers = [
        {"gpu": "h100-sxm", "on_demand": 4, "spot": 1},
        {"gpu": "h800", "on_demand": 2, "provider": "lab"},
    ]
    plans = cheapest_plans(RUN, Search(own_offers=offers)).plans
    assert [(plan.gpu, plan.capacity, plan.usd_per_gpu_hour) for plan in plans] == [
        ("h100-sxm", "spot", 1),
        ("h800", "on_demand", 2),
        ("h100-sxm", "on_demand", 4),
    ]
    assert [plan.gpu for plan in cheapest_plans(RUN, Search(own_offers=offers, providers=["LAB"])).plans] == [
        "h800"
    ]
    assert "h800" not in {plan.gpu for plan in cheapest_plans(RUN, Search()).plans}
    with pytest.raises(InputError, match="Lambda"):
        cheapest_plans(RUN, Search(providers=["Nowhere"]))


@pytest.mark.parametrize(
    ("run", "search", "limit", "has_nearest"),
    [
        (RUN, Search(deadline="5min"), "deadline", True),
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
def test_a_search_with_no_plan_names_the_limit(run, search, limit, has_nearest):
    search_result = cheapest_plans(run, search)
    assert (search_result.plans, search_result.nearest is not None) == ([], has_nearest)
    assert search_result.limit == limit
    assert describe_limit(search_result) in describe_plans(search_result)


def test_a_dated_price_from_the_runs_vendor_is_recommended_and_the_list_stays_cheapest_first():
    # At one MFU on every GPU, the price of a peak FLOP decides.
    run = Scenario(model="llama-2-7b", tokens=2e12, mfu=0.4)
    search_result = cheapest_plans(run, Search())
    assert (search_result.plans[0].gpu, search_result.best.gpu) == ("tpu-v6e", "h100-sxm")
    assert "TPU v6e (Trillium) on spot looks cheaper" in describe_cheaper_plan(search_result)
    assert "but its price is undated" in describe_cheaper_plan(search_result)
    assert search_result.drawbacks(search_result.plans[0]) == (False, True, True, False)
    assert "cheapest" not in describe_plans(search_result)
    assert cheapest_plans(run.edit(gpu="mi300x"), Search()).best.gpu == "mi355x"
    assert cheapest_plans(run, Search(vendors=["NVIDIA", "AMD"])).best.gpu == "mi355x"


def test_a_plan_does_not_mark_assumptions_as_typed():
    search_result = cheapest_plans(RUN, Search(capacity="spot"))
    origins = estimate(search_result.best.run).origins
    assert (origins["price"].kind, origins["interrupt_every"].kind) == ("catalog", "assumed")
    assert search_result.best.is_in_use_by(search_result.best.run)
    assert not search_result.best.is_in_use_by(RUN)


@pytest.mark.parametrize("name", RUNS)
def test_every_workloads_plans_equal_their_estimates_and_the_best_fits_its_peak_memory(name):
    search_result = cheapest_plans(RUNS[name], Search(deadline=240))
    for plan in search_result.plans:
        result = estimate(plan.run)
        assert (result.run.kind, result.likely.cost_usd) == (RUNS[name].kind, approx(plan.cost_usd))
        assert plan.tight_memory == (Caution.TIGHT_MEMORY in result.cautions)
    assert not search_result.best.tight_memory


def test_a_gpu_with_too_little_memory_is_recommended_only_if_there_is_no_other():
    # The logits of 8 sequences of 16,384 tokens, over 128k words, take 31 GiB even in 16 bits.
    run = Scenario.build(model="llama-3.2-1b", method="lora", tokens=1e8, seq_len=16_384, micro_batch=8)
    offers = [{"gpu": "l4", "on_demand": 0.01}, {"gpu": "b300", "on_demand": 9}]
    search_result = cheapest_plans(run, Search(own_offers=offers))
    assert (search_result.plans[0].gpu, search_result.best.gpu) == ("l4", "b300")
    assert search_result.drawbacks(search_result.plans[0]).tight_memory
    assert "memory" in describe_cheaper_plan(search_result)
    alone = cheapest_plans(run, Search(own_offers=offers[:1]))
    assert "Check it first: its expected peak memory" in describe_plans(alone)


def test_a_gpu_without_the_runs_precision_is_not_recommended():
    run = Scenario(params=1e9, tokens=1e10)
    search = Search(own_offers=[{"gpu": "v100-sxm-32", "on_demand": 0.01}, {"gpu": "h200", "on_demand": 9}])
    search_result = cheapest_plans(run, search)
    assert (search_result.best.gpu, describe_cheaper_plan(search_result)[-19:]) == (
        "h200",
        "but it has no bf16.",
    )
    assert cheapest_plans(run.edit(precision="fp16"), search).best.gpu == "v100-sxm-32"


@pytest.mark.parametrize("name", RUNS)
def test_the_textbook_curve_scales_perfectly_or_by_the_users_table(name):
    result = estimate(RUNS[name])
    for point in tradeoff(result, 48, textbook=True).curve:
        assert point.wall_hours * point.gpus == approx(result.textbook.gpu_hours)
    tabled = estimate(RUNS[name].edit(speedups=((8, 6), (32, 16))))
    walls = {point.gpus: point.wall_hours for point in tradeoff(tabled, 48, textbook=True).curve}
    assert walls[8] / walls[32] == approx(16 / 6)
