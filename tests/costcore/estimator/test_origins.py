import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from costcore import InputError, Scenario, estimate, estimate_grid
from costcore.estimator.pricing import on_terms, with_price
from costcore.planning.price_edits import as_own_gpu, with_own_price

RUN = Scenario(params=7e9, tokens=2e12, gpus=256)
MEASURED = RUN.edit(params=8e9, tokens_per_second=7000, measured_on=256)
EDITS = {
    "params": st.sampled_from([1e9, 3e10]),
    "tokens": st.sampled_from([1e10, 1e12]),
    "gpu": st.sampled_from(["a100", "b200", "rtx-4090"]),
    "gpus": st.sampled_from([1, 8, 4096]),
    "mfu": st.sampled_from([0.2, 0.4]),
    "price": st.sampled_from([2, 3.8723]),
    "spot": st.booleans(),
    "interrupt_every": st.just(12),
    "batch_tokens": st.just(4e6),
    "watts": st.just(500),
    "method": st.just("lora"),
}


def kinds(run):
    return {name: origin and origin["kind"] for name, origin in estimate(run).as_dict()["origins"].items()}


def width(run):
    result = estimate(run)
    return result.high.cost_usd / result.low.cost_usd


@given(
    st.sampled_from([RUN, with_price(RUN), RUN.edit(model="qwen3-30b-a3b"), MEASURED.edit(gpu="h200")]),
    st.fixed_dictionaries({}, optional=EDITS).flatmap(lambda edits: st.permutations(list(edits.items()))),
)
def test_any_order_of_the_same_edits_gives_the_same_estimate(start, edits):
    answers = []
    for order in (edits, edits[::-1], sorted(edits)):
        run = start
        for field, value in order:
            run = run.edit(**{field: value})
        answers.append(estimate(run).as_dict())
    assert answers[0] == answers[1] == answers[2]


def test_json_says_where_each_value_came_from():
    assert kinds(RUN) == {"speed": "assumed", "price": "catalog", "interrupt_every": None, "batch": "assumed"}
    assert kinds(RUN.edit(spot=True))["interrupt_every"] == "assumed"
    assert set(kinds(RUN.edit(mfu=0.4, price=3.8723, interrupt_every=24, batch_tokens=4e6)).values()) == {
        "typed"
    }
    origins = estimate(MEASURED.edit(gpu="b200", gpus=8, params=1e9)).as_dict()["origins"]
    assert origins["price"].items() >= {"kind": "catalog", "date": "2026-08-22", "gpu": "b200"}.items()
    measured = {"kind": "measured", "gpu": "h100-sxm", "gpus": 256, "model": "8B parameters"}
    assert origins["speed"].items() >= measured.items()


def test_a_saved_price_is_still_the_catalogs_after_an_update(raise_prices):
    saved = with_price(RUN.edit(gpu="a100")).to_json()
    raise_prices()
    run = Scenario.from_json(saved)
    assert (estimate(run).usd_per_gpu_hour, kinds(run)["price"]) == (approx(1.871416), "catalog")
    assert estimate(on_terms(run, "spot")).usd_per_gpu_hour == approx(0.732987)
    assert estimate(run.edit(price=None)).usd_per_gpu_hour == approx(3.8823 * 1.6 / 3.3)
    assert estimate(run.edit(gpu="h100")).usd_per_gpu_hour == approx(3.8823)


@pytest.mark.parametrize(
    ("change", "priced"),
    [
        ({"price": 9}, (9, "typed")),
        ({"gpu": "a100"}, (approx(1.871416), "catalog")),
        ({"gpu": "a100", "price": 9}, (9, "typed")),
    ],
)
def test_in_a_file_changed_by_hand_only_a_changed_price_is_the_users(change, priced):
    run = Scenario.from_json(json.dumps(json.loads(with_price(RUN).to_json()) | change))
    assert (estimate(run).usd_per_gpu_hour, kinds(run)["price"]) == priced


def test_spot_is_never_billed_at_a_discount_that_nobody_offers():
    result = estimate(RUN.edit(gpu="rtx-4090", spot=True))
    assert (result.usd_per_gpu_hour, kinds(result.run)["price"]) == (approx(0.822717), "assumed")
    assert any("no cheaper spot offer" in warning for warning in result.warnings)
    with pytest.raises(InputError, match="no price"):
        estimate(RUN.edit(gpu="mi355x"))


def test_each_terms_keep_their_own_typed_price():
    run = with_own_price(RUN.edit(price=3), "spot", 1)
    for on_spot in (on_terms(run, "spot"), run.edit(spot=True)):
        assert estimate(on_spot).usd_per_gpu_hour == 1
        assert estimate(on_terms(on_spot, "on_demand")).usd_per_gpu_hour == 3
    assert estimate(on_terms(RUN.edit(price=3), "spot")).usd_per_gpu_hour == approx(1.093868)


def test_ones_own_gpu_starts_at_an_assumed_price_that_stays_with_it():
    own = as_own_gpu(RUN)
    renamed = own.edit(gpu="Lab card", peak_tflops=500, memory_gb=80)
    assert (estimate(renamed).usd_per_gpu_hour, kinds(renamed)["price"]) == (3.8723, "assumed")
    assert estimate(own.edit(gpu="a100")).usd_per_gpu_hour == approx(1.871416)
    assert kinds(as_own_gpu(RUN.edit(price=2)))["price"] == "typed"


@pytest.mark.parametrize(("gpus", "hours"), [(4, 168), (8, 168), (9, 84), (256, 5.25)])
def test_the_assumed_interruption_rate_follows_the_node_count(gpus, hours):
    assert estimate(RUN.edit(spot=True).edit(gpus=gpus)).as_dict()["interrupt_every_hours"] == hours


def test_a_measured_speed_keeps_its_ratio_to_the_modeled_one_on_another_gpu_or_model():
    def ratio(run):
        return estimate(run).mfu / estimate(run.edit(tokens_per_second=None)).mfu

    on_b200, smaller = MEASURED.edit(gpu="b200"), MEASURED.edit(params=1e8)
    assert (ratio(on_b200), ratio(smaller)) == approx((ratio(MEASURED), ratio(MEASURED)))
    assert (width(on_b200), width(smaller)) == approx((width(RUN.edit(gpu="b200")), width(RUN)), rel=0.1)
    assert width(MEASURED) == approx(1.35 / 0.9)
    assert width(MEASURED) < width(MEASURED.edit(params=16e9)) < width(RUN)
    assert estimate(on_b200.edit(gpu="h100")).likely == estimate(MEASURED).likely


def test_a_speed_typed_again_or_a_size_given_later_describes_the_measurement():
    assert not MEASURED.edit(gpu="b200").edit(tokens_per_second=7000).changed_since_measured
    unsized = Scenario(tokens=1e12, tokens_per_second=7000)
    assert not unsized.edit(params=1e9).changed_since_measured
    assert unsized.edit(params=1e9).edit(params=2e9).changed_since_measured
    own = as_own_gpu(RUN).edit(tokens_per_second=7000)
    assert not own.edit(peak_tflops=900).changed_since_measured


def test_samples_per_second_follow_the_peak_without_a_model():
    run = Scenario(samples=3.6e6, samples_per_second=1000, gpu="a100")
    assert estimate(run.edit(gpu="h100")).textbook.gpu_hours == approx(312 / 989)


def test_a_grid_carries_a_measured_speed_but_not_its_own_speeds():
    sizes = np.array([1e9, 8e9])
    carried = estimate_grid(MEASURED, params=sizes)
    for place, size in enumerate(sizes):
        one = estimate(MEASURED.edit(params=size))
        assert (carried.likely.cost_usd[place], carried.high.cost_usd[place]) == approx(
            (one.likely.cost_usd, one.high.cost_usd)
        )
    stated = estimate_grid(MEASURED, params=sizes, tokens_per_second=[2000, 1000])
    assert stated.textbook.gpu_hours == approx([2e12 / 2000 / 3600, 2e12 / 1000 / 3600])


@pytest.mark.parametrize("line", ["attention", "communication", "restarts", "downtime"])
def test_no_figure_is_added_on_top_of_known_hours(line):
    result = estimate(Scenario(gpu_hours=100, price=3, **{f"{line}_overhead": 0.3}))
    assert result.likely.cost_usd == 300
    assert f"figure for {line} is not added" in result.warnings[0]


def test_a_measured_speed_holds_attention_and_no_downtime():
    result = estimate(MEASURED.edit(attention_overhead=0.2, downtime_overhead=0.3))
    assert (result.line("attention").factor, result.line("downtime").factor) == (1, 1.3)


def test_an_estimate_and_its_working_can_be_sent_to_another_process():
    result = estimate(MEASURED)
    assert pickle.loads(pickle.dumps(result)).working == result.working


def test_an_unknown_key_in_an_origin_is_named():
    quote = {"usd_per_gpu_hour": 2, "origin": {"kind": "catalog", "remarks": "x"}}
    with pytest.raises(InputError, match=r"origin\.remarks' is not a known field"):
        Scenario.build(params=7e9, tokens=1e12, on_demand_quote=quote)


def test_a_stand_in_for_a_spot_price_is_not_saved():
    saved = with_price(RUN.edit(gpu="rtx-4090", spot=True))
    assert estimate(with_own_price(saved, "on_demand", 1)).usd_per_gpu_hour == 1


def test_another_gpu_on_the_command_line_leaves_a_saved_price_behind(flopsheet, tmp_path):
    (file := tmp_path / "run.json").write_text(RUN.edit(price=9).to_json())
    prices = [
        flopsheet("estimate --json --scenario", file, flags).json["usd_per_gpu_hour"]
        for flags in ("--gpu a100", "--gpu h100", "--gpu a100 --price 3")
    ]
    assert prices == [approx(1.871416), 9, 3]
