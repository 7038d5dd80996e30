"""The planning pages, with each post-training workload."""

import pytest

from costcore import estimate
from costcore.base import display
from costcore.planning.sweep import Sweep
from flopsheet.state import sliders
from flopsheet.state.app_state import AppState
from flopsheet.state.example_runs import ESTIMATE_RUNS
from pages.best_model.live import best_model_view
from pages.capacity import live
from pages.gpus import live as gpus
from pages.plan.live import plan_view
from pages.scale_up import live as scale_up
from pages.shared.open_request import PLAN_REVIEW
from pages.sweep import live as sweep
from pages.ui.charts import DEFAULT_VIEWPORT, Viewport
from tests.flopsheet.requests.stores import request_of
from tests.pages.driver import Visitor
from tests.workloads import GRPO, RUNS

VIEWS = (
    *(gpus.tradeoff_view, gpus.cheapest_view, sweep.sweep_view, live.spot_view, live.ownership_view),
    *(scale_up.doubling_view, best_model_view, plan_view, gpus.layout_view),
)


def app_state_of(run):
    return AppState(run=run, sweeps=[Sweep(runs=4)], request=request_of(runs=[run]), budget=50_000)


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize("build", VIEWS)
def test_every_view_accepts_every_workload_and_keeps_its_traces_during_a_drag(build, name):
    app_state = app_state_of(RUNS[name])
    canvas = build(app_state).chart(DEFAULT_VIEWPORT).canvas
    moved = sliders.slider(app_state, "run.gpus").apply(app_state, "4")
    assert len(build(moved).chart(Viewport(before=canvas)).canvas.all_traces()) == len(canvas.all_traces())


@pytest.mark.parametrize(
    ("page", "tab", "label"),
    [
        ("gpus", "More of this GPU", "No count is this fast"),
        ("gpus", "Cheapest setup", "Too fast for"),
        ("sweep", "", "a run:"),
    ],
)
def test_rls_serial_generation_shows_in_words_and_in_the_chart(page, tab, label):
    for run, shown in ((GRPO, True), (RUNS["dpo"], False)):
        visitor = Visitor(page, app_state_of(run)).tab(page, tab)
        assert not visitor.errors
        assert ("which more GPUs do not shorten" in visitor.text) == shown
        assert any(label in text for text in visitor.charts[0].data[-1].text) == shown


def test_a_count_that_is_faster_and_cheaper_has_no_negative_day_price():
    view = gpus.tradeoff_view(app_state_of(ESTIMATE_RUNS["Distill 32B to 4B"]))
    assert view.result.day_prices[1] < 0
    tooltips = view.chart(DEFAULT_VIEWPORT).canvas.traces[1]["hovertext"]
    assert tooltips[1].endswith("costs nothing")


def test_a_sweep_is_priced_from_an_rl_run():
    figures = Visitor("sweep", app_state_of(GRPO.edit(gpu_hours=100, price=2))).figures
    assert figures["Cost"] == "$800"


def test_the_loss_chart_says_why_an_rl_run_is_not_on_it():
    visitor = Visitor("best_model", app_state_of(GRPO))
    assert "Your run is not shown" in visitor.text


def test_review_shows_and_keeps_an_rl_request():
    visitor = Visitor("plan", app_state_of(GRPO)).expand(PLAN_REVIEW)
    assert visitor.figures["Likely cost"] == display.usd(estimate(GRPO).likely.cost_usd)
    (run,) = visitor.click("right_size").app_state.request.stages[0].scenarios
    assert run.edit(gpus=64) == GRPO
    visitor.click("send.plan").click("send.plan.submit").expand("inputs")
    assert "Workload GRPO; Method full; Steps 500; Prompts per step 64" in visitor.text
    visitor.click("request.back").shown.clear()
    assert "· GRPO ·" in visitor.run().text
