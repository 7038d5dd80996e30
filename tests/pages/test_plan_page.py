"""The Plan page, and the ways into it from Estimate, Sweep, Best model and old links."""

import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate
from costcore.planning.plan import Stage
from flopsheet.plans.table import cells_of, with_cells
from flopsheet.plans.templates import TEMPLATES, template
from flopsheet.requests.pricing import price_request
from flopsheet.requests.reviews import review
from flopsheet.state import links, plan_edits
from flopsheet.state.examples import DEFAULT_STATE
from tests.pages.driver import Visitor
from tests.samples import EXAMPLES, ROOT

RUN = Scenario(params=1e9, tokens=2e10, gpus=8, price=2)
STATE = DEFAULT_STATE.edit(run=RUN)
FILES = "Open a plan, or add a config"


def stages(visitor):
    return visitor.app_state.request.stages


def edited(stage, **cells):
    return with_cells(stage, cells_of(stage) | cells)


def test_a_first_stage_starts_a_plan_without_the_example():
    visitor = Visitor("plan", STATE)
    assert visitor.answer.startswith("Example data")
    visitor.go("estimate").click("run.add_to_plan").go("sweep").click("sweeps.add_to_plan")
    assert visitor.app.title[0].value == "What will the whole project cost?"
    assert price_request(visitor.app_state.request).cost_usd == approx(estimate(RUN).likely.cost_usd + 720)
    assert not visitor.answer.startswith("Example data")


def test_a_stage_opens_in_estimate_and_comes_back_after_a_reload():
    visitor = Visitor("plan").set("open_stage", 1).click("stage.estimate")
    assert "400M parameters on 20B tokens" in visitor.answer
    reloaded = Visitor(app_state=visitor.set("run.tokens", "40B").app_state).click("stage.save")
    stage = stages(reloaded)[1]
    assert (stage.name, stage.runs, stage.run.tokens, len(stages(reloaded))) == ("Ablations", 24, 4e10, 8)
    assert reloaded.app_state.run == Visitor().app_state.run
    assert "stage.save" not in reloaded.go("estimate").buttons


@pytest.mark.parametrize("page", ["estimate", "sweep"])
@pytest.mark.parametrize("name", TEMPLATES)
def test_every_stage_comes_back_at_the_same_cost(name, page):
    plan = template(name).with_prices()
    plan = plan.edit(
        stages=[*plan.stages, Stage(runs=3, gpu_hours=4, price=3), Stage(machine_hours=4, price=1)]
    )
    for index, stage in enumerate(plan.stages):
        if stage.cost_usd is None and not (page == "sweep" and stage.sizes):
            opened = getattr(plan_edits, f"with_stage_in_{page}")(
                DEFAULT_STATE.edit(request=plan, open_stage=index)
            )
            saved = plan_edits.with_stage_saved(opened).request
            assert price_request(saved).cost_usd == approx(price_request(plan).cost_usd), stage.name


def test_cancel_gives_the_users_own_run_and_sweeps_back():
    before = Visitor(app_state=STATE).app_state
    after = Visitor("plan", STATE).set("open_stage", 4).click("stage.sweep").click("stage.cancel").app_state
    assert (after.run, after.sweeps, after.other_kinds) == (before.run, before.sweeps, ())


def test_stages_are_added_moved_copied_and_removed():
    visitor = (
        Visitor(app_state=STATE).click("run.add_to_plan").click("stage.add.A flat cost").click("stage.up")
    )
    assert [stage.cost_usd for stage in stages(visitor.click("stage.copy"))] == [100, 100, None]
    assert len(stages(visitor.click("stage.remove").click("stage.remove"))) == 1
    assert "at least one stage" in visitor.click("stage.remove").errors[0]


def test_cells_turn_a_run_into_a_ladder_and_back():
    ladder = edited(Stage(run=RUN), model="100M, 300M,1B", tokens="20x", runs="2")
    assert [(run.params, run.tokens) for run in ladder.scenarios] == [(1e8, 2e9), (3e8, 6e9), (1e9, 2e10)]
    assert edited(ladder) == ladder
    single = edited(ladder, model="1,500M")
    assert (single.sizes, single.run.params, single.run.tokens, single.runs) == ((), 1.5e9, 3e10, 2)


def test_another_gpu_drops_the_old_ones_price_and_known_hours_replace_the_estimate():
    assert (
        estimate(edited(Stage(run=RUN), gpu="a100").run).usd_per_gpu_hour
        == estimate(Scenario(gpu_hours=1, gpu="a100")).usd_per_gpu_hour
    )
    assert estimate(edited(Stage(run=RUN), known="500 GPU-hours").run).likely.cost_usd == 1000
    with pytest.raises(InputError, match="flat cost"):
        edited(Stage(run=RUN), known="$5")


def test_every_stage_takes_one_gpu_and_price():
    visitor = Visitor("plan").expand("One GPU type, price or capacity for every stage")
    priced = price_request(visitor.set("plan.gpu", "h200").set("plan.price", "2").app_state.request)
    assert {run.run.gpu for run in priced.runs} == {"h200"}
    assert priced.cost_usd == approx(2 * priced.gpu_hours + 300)


def test_the_unit_changes_the_totals_and_the_allocation_keeps_its_meaning():
    visitor = Visitor(app_state=DEFAULT_STATE.edit(run=Scenario(gpu_hours=800, price=2))).click(
        "run.add_to_plan"
    )
    visitor.set("request.unit", "node-hours").set("request.allocation", "90")
    assert (
        visitor.answer
        == "The plan will likely take 100 node-hours. That is over the allocation of 90 node-hours."
    )
    visitor.expand("Deadline, payoff and nodes").set("request.gpus_per_node", "4")
    assert "200 node-hours. That is over the allocation of 90 node-hours" in visitor.answer
    assert "360 GPU-hours" in visitor.set("request.unit", "GPU-hours").answer
    assert "$" not in visitor.set("request.no_price", True).answer + "".join(visitor.figures.values())


def test_a_plan_file_opens_and_a_config_goes_by_way_of_estimate():
    visitor = Visitor("plan").expand(FILES).upload("plan_file", "plan.yaml", "stages: [{cost_usd: 40}]")
    assert visitor.figures["Likely cost"] == "$40"
    assert "Stage 1" in visitor.upload("plan_file", "bad.yaml", "stages: [{cost: 4}]").errors[0]
    visitor.upload("plan_file", "train.yaml", (EXAMPLES / "train.yaml").read_bytes())
    assert (visitor.app.title[0].value, len(stages(visitor))) == ("What will this run cost?", 1)
    assert "train.yaml" in visitor.text
    assert Visitor().upload("any_file", "p.yaml", "stages: [{cost_usd: 40}]").figures["Likely cost"] == "$40"


def test_the_best_model_goes_to_the_plan_with_its_ablations():
    visitor = Visitor("best_model").set("best_model.ablation_share", "20%").click("best_model.add_to_plan")
    assert [stage.name for stage in stages(visitor)] == ["Ablations", "Main run"]
    assert "The chance of exceeding the budget of $250k is 20%" in visitor.answer
    assert "within the deadline of 14 days" in visitor.text
    assert "deadline_at_risk" not in [finding.code for finding in review(visitor.app_state.request).findings]
    assert (
        len(stages(visitor.go("best_model").set("best_model.budget", "9k").click("best_model.add_to_plan")))
        == 2
    )


def test_the_loss_chart_has_the_users_run_and_landmarks():
    texts = Visitor("best_model", STATE).charts[0].data[-1].hovertext
    assert all(any(name in text for text in texts) for name in ("Your run", "Llama 2 7B"))


def test_an_old_link_to_a_draft_opens_as_a_plan_with_its_review():
    addresses = (ROOT / "tests/stored/v2/links.txt").read_text().split()
    token = next(address for address in addresses if links.from_link(address).request).partition("s=")[2]
    visitor = Visitor("review", token=token.partition("&")[0])
    assert visitor.app.title[0].value == "What will the whole project cost?"
    assert "download.memo.md" in str(visitor.app.get("download_button"))
    assert visitor.go("review").app.title[0].value == "Which requests should be approved?"


def test_a_sweep_shows_its_risk_finish_and_payoff():
    visitor = Visitor("sweep", STATE).click("from_estimate").expand("Trials, folds and seeds")
    visitor.type({"sweeps.0.runs": "4", "sweeps.0.per_trial.folds": "12", "payoff.payoff_usd": "$1M"})
    run = estimate(RUN)
    visitor.set("budget", str(48 * run.high.cost_usd)).set("sweeps.0.parallel", "48")
    assert (visitor.figures["Runs"], visitor.figures["Chance over budget"]) == ("48", "10%")
    assert float(visitor.figures["Takes"].split()[0]) == approx(run.likely.wall_hours, rel=0.01)
    assert f"breaks even at a {48 * run.likely.cost_usd / 1e4:.3g}% chance" in visitor.text
