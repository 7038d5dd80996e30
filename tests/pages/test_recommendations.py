"""A recommendation fits, can be rented, and meets the deadline with the user's confidence."""

import re

import pytest

from costcore import Scenario, estimate
from flopsheet.state.app_state import AppState
from tests.pages.driver import Visitor

LLAMA = Scenario(model="llama-2-7b", tokens=2e12, gpu="a100-sxm-80", gpus=256)


def searching(run=LLAMA, **search):
    return Visitor("gpus", AppState(run=run, search=search)).tab("gpus", "Cheapest setup")


def chance_on_time(visitor):
    return int(re.search(r"chance of finishing in .*? is (?:over )?(\d+)%", visitor.text)[1])


@pytest.mark.parametrize("confidence", [80, 95])
def test_gpus_the_search_and_review_recommend_one_count_that_meets_the_confidence(flopsheet, confidence):
    run = Scenario(params=7e9, tokens=2e12, gpus=64)
    visitor = Visitor("gpus", AppState(run=run)).set("search.confidence", f"{confidence}%").click("use_count")
    gpus = visitor.app_state.run.gpus
    assert chance_on_time(visitor) >= confidence
    plans = searching(run, only_this_gpu=True, capacity="on-demand", confidence=confidence / 100)
    assert f"is {gpus:,} × H100 SXM on demand" in plans.answer
    if confidence == 80:
        review = flopsheet("review --json --params 7B --tokens 2T --gpus 64 --deadline 14d").json
        assert review["right_sized"]["stages"][0]["run"]["gpus"] == gpus


@pytest.mark.parametrize(
    "search", [{"providers": ["aws"]}, {"capacity": "on-demand", "deadline": "21d"}], ids=str
)
def test_no_plan_is_a_cluster_of_cards_that_come_one_machine_at_a_time(search):
    visitor = searching(**search).expand("The other setups")
    plans = re.findall(r"[\d,]+ × ([^:\n]*?) on (?:demand|spot): \$[^\n]* on time", visitor.text)
    assert plans
    assert not [name for name in plans if re.search("RTX|L4|A10G|T4|PCIe", name)]


def test_a_long_run_leads_with_on_demand_and_shows_spot_beside_it():
    visitor = searching(Scenario(params=23.6e9, tokens=4.7e11), deadline="42d")
    assert " on demand: " in visitor.answer
    assert visitor.figures["On spot instead"].startswith("$")
    assert "spot capacity may not last" in visitor.text


def test_typing_the_mfu_that_is_shown_keeps_the_cheapest_setup():
    modeled = searching(capacity="on-demand")
    typed = searching(LLAMA.edit(mfu=estimate(LLAMA).mfu), capacity="on-demand")
    runs = [visitor.click("apply.0").app_state.run for visitor in (modeled, typed)]
    assert runs[0].gpu == runs[1].gpu != LLAMA.gpu
    costs = [estimate(run.edit(gpus=runs[0].gpus)).likely.cost_usd for run in runs]
    assert costs[1] == pytest.approx(costs[0], rel=0.01)


def test_the_best_model_for_a_budget_gets_the_gpus_that_it_needs():
    visitor = Visitor().set("examples.estimate", "1B on 1T, by hand").go("best_model")
    visitor.set("best_model.budget", "$50k").set("search.confidence", "90%")
    (use,) = [key for key in visitor.buttons if key.startswith("use")]
    result = estimate(visitor.click(use).app_state.run)
    assert result.fits
    assert result.high.wall_hours < 14 * 24
    assert 45_000 < result.high.cost_usd <= 50_001


@pytest.mark.parametrize("gpus", [256, 200])
def test_a_day_saved_has_one_price_in_the_figure_and_the_table(gpus):
    visitor = (
        Visitor("gpus").set("run.gpus", str(gpus)).expand("Every count, and the price of each day saved")
    )
    faster = re.search(r"Going to ([\d,]+) GPUs", visitor.text)[1]
    row = re.search(rf"^\| {faster} .*", visitor.text, re.MULTILINE)[0]
    assert row.endswith(f"| {visitor.figures['A day saved costs']} |")
