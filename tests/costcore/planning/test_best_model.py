"""The best model for a budget, a deadline and a confidence."""

import numpy as np
import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.formulas.growth import LOSS_LAWS
from costcore.planning.cheapest import cheapest_setups
from costcore.planning.compute_optimal import ModelGoal, _best_for_serving, best_model
from costcore.planning.frontier import Frontier, Limits
from costcore.planning.search import Search

SIX_WEEKS = 6 * 168
LEAD = "optimal --json --budget 250k --deadline 6w"


def besiroglu(params, tokens):
    return 1.8169 + 482.01 / params**0.3478 + 2085.43 / tokens**0.3659


@pytest.mark.parametrize("options", ["", "--gpu a100", "--gpu h100 --price 2", "--serve-tokens 10T"])
def test_at_90_percent_confidence_the_top_of_the_runs_own_range_is_the_budget(flopsheet, options):
    best = flopsheet(LEAD, "--confidence 90%", options).json
    run = {key: best[key] for key in ("params", "tokens", "gpu", "gpus")}
    result = estimate(Scenario(**run, price=best["usd_per_gpu_hour"]))
    assert best["likely"]["cost_usd"] == approx(result.likely.cost_usd)
    assert 0.9 * 250_000 < result.high.cost_usd <= 250_000
    assert (result.high.wall_hours <= SIX_WEEKS, result.fits) == (True, True)
    assert min(best["within_budget_probability"], best["on_time_probability"]) >= 0.9
    assert best["loss"] == approx(besiroglu(best["params"], best["tokens"]))


def test_no_model_in_a_plain_search_beats_it(flopsheet):
    """At even odds the limits apply to the likely figures, so each candidate's tokens follow by proportion."""
    best = flopsheet(LEAD, "--confidence 50% --gpu h100 --price 2").json
    losses = []
    for params in np.geomspace(5e9, 1e11, 9):
        for gpus in (64, 96, 128, 160, 256):
            run = Scenario(params=params, tokens=1e12, gpus=gpus, price=2)
            for _ in range(3):
                likely = estimate(run).likely
                run = run.edit(
                    tokens=run.tokens * min(250_000 / likely.cost_usd, SIX_WEEKS / likely.wall_hours)
                )
            if estimate(run).fits:
                losses.append(besiroglu(params, run.tokens))
    assert best["loss"] == approx(min(losses), abs=0.001)


def test_the_cheapest_setup_for_the_result_costs_about_the_same():
    best = best_model(ModelGoal(), Limits(250_000, SIX_WEEKS, 0.8, 16_384))
    setup = cheapest_setups(best.result.run, Search(deadline=SIX_WEEKS)).best
    assert setup.cost_usd == approx(best.result.likely.cost_usd, rel=0.03)


@pytest.mark.parametrize(
    "tighter", ["--deadline 2d", "--confidence 95%", "--ablation-share 30%", "--max-gpus 8"]
)
def test_each_tighter_limit_raises_the_loss(flopsheet, tighter):
    assert flopsheet(LEAD, tighter).json["loss"] > flopsheet(LEAD).json["loss"] + 0.002


def test_more_tokens_to_serve_give_a_smaller_model_that_trains_longer(flopsheet):
    results = [flopsheet(LEAD, "--serve-tokens", served).json for served in ("0", "1T", "10T", "100T")]
    assert np.all(np.diff([result["params"] for result in results]) < 0)
    assert np.all(np.diff([result["tokens"] for result in results]) > 0)


@pytest.mark.parametrize("name", LOSS_LAWS)
def test_the_serving_optimum_meets_the_first_order_condition(name):
    """With a cost proportional to N × D: αA / N^α = βB / D^β × (1 + serving cost / training cost)."""
    law, result = LOSS_LAWS[name], estimate(Scenario(params=1e10, tokens=1e12, gpus=64, price=2))
    params = np.geomspace(1e8, 1e11, 600)
    frontier = Frontier(result.run, params, 1e22 / params, params * 0)
    index = _best_for_serving(frontier, law, result, 1e13)
    size, tokens = params[index], frontier.tokens[index]
    serving_usd = 2 * size * 1e13 / (989e12 * 0.2 * 3600) * 2
    data_term = law.beta * law.b / tokens**law.beta * (1 + serving_usd / result.likely.cost_usd)
    assert law.alpha * law.a / size**law.alpha == approx(data_term, rel=0.02)


def test_the_result_becomes_a_plan_with_its_ablations(flopsheet, tmp_path):
    best = flopsheet(LEAD, "--ablation-share 20% --save", tmp_path / "plan.json").json
    plan = flopsheet("plan --json", tmp_path / "plan.json").json
    assert [stage["cost_usd"] for stage in plan["stages"]] == approx(
        [50_000, best["likely"]["cost_usd"]], rel=1e-5
    )
    assert plan["over_budget_probability"] == approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "--budget"),
        ("--budget 5k --gpu cpu", "Choose a GPU"),
        ("--budget 5k --gpu nonesuch", "--gpu"),
        ("--budget 5k --ablation-share 100%", "--ablation-share"),
        ("--budget 0.01 --price 1000 --ablation-share 95% --confidence 99.9%", "No model"),
    ],
)
def test_bad_input_is_named(flopsheet, options, cause):
    flopsheet("optimal", options).refused(cause)
