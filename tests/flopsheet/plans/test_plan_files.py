"""Pricing a plan from its file."""

import json
import shutil

import pytest
import yaml
from pytest import approx

from costcore import InputError, Scenario, estimate
from flopsheet.plans.reader import read_plan
from flopsheet.plans.templates import TEMPLATES, template
from flopsheet.requests.reviews import review
from tests.samples import EXAMPLES

PROPOSAL = """
name: 3B proposal
start: 2027-04-01
budget: $80,000
margin: 20%
defaults: {gpu: a100, price: 2}
stages:
  - {name: Ablations, runs: 24, params: 400M, tokens: 20B, gpus: 8}
  - {name: Main run, params: 3B, tokens: 300B, gpus: 64}
  - {name: Evaluation, gpu_hours: 500}
  - {name: Storage, cost_usd: 300}
"""


def on_a100(params, tokens, gpus):
    return estimate(Scenario(params=params, tokens=tokens, gpus=gpus, gpu="a100", price=2))


def test_the_totals_follow_from_the_runs_and_the_margin_spares_flat_costs(flopsheet, plan_file):
    small, main = on_a100(4e8, 2e10, 8), on_a100(3e9, 3e11, 64)
    plan = flopsheet("plan --json", plan_file(PROPOSAL)).json
    assert [(stage["name"], stage["runs"]) for stage in plan["stages"]] == [
        ("Ablations", 24),
        ("Main run", 1),
        ("Evaluation", 1),
        ("Storage", 0),
    ]
    hours = [24 * small.likely.gpu_hours, main.likely.gpu_hours, 500, 0]
    assert [stage["gpu_hours"] for stage in plan["stages"]] == approx(hours)
    for end in ("likely", "low", "high"):
        gpu_hours = 1.2 * (24 * getattr(small, end).gpu_hours + getattr(main, end).gpu_hours + 500)
        assert plan[end] == approx({"gpu_hours": gpu_hours, "cost_usd": 2 * gpu_hours + 300})
    assert plan["node_hours"] == approx(plan["likely"]["gpu_hours"] / 8)
    assert plan["times_main_run"] == approx(plan["likely"]["cost_usd"] / main.likely.cost_usd)
    assert plan["months"][0]["month"] == "2027-04"
    assert sum(month["cost_usd"] for month in plan["months"]) == approx(plan["likely"]["cost_usd"])


def test_the_budget_decides_the_chance_and_the_exit_status(flopsheet, plan_file):
    path = plan_file(PROPOSAL)
    plan = flopsheet("plan --json", path).json
    for end, chance, status in (("high", 0.1, 0), ("low", 0.9, 1)):
        result = flopsheet("plan --json", path, f"--budget {plan[end]['cost_usd']}")
        assert (result.json["over_budget_probability"], result.status) == (approx(chance), status)


def test_stages_run_in_order_unless_they_state_a_start(flopsheet, plan_file):
    """40 days from 1 April, then 10; the third takes 2 days from 31 July, and the flat cost follows it."""
    text = """
start: 2027-04-01
defaults: {price: 1, gpus: 1}
stages:
  - {gpu_hours: 960}
  - {gpu_hours: 240, runs: 3, parallel: 3}
  - {gpu_hours: 96, gpus: 2, start: 2027-07-31}
  - {cost_usd: 5, runs: 12}
"""
    plan = flopsheet("plan --json", plan_file(text)).json
    months = {month["month"]: month["cost_usd"] for month in plan["months"]}
    assert months == approx({"2027-04": 720, "2027-05": 960, "2027-06": 0, "2027-07": 48, "2027-08": 108})
    assert plan["finish_date"] == "2027-08-01"


def test_a_ladder_a_sweep_and_a_config_are_stages(flopsheet, plan_file, tmp_path):
    shutil.copy(EXAMPLES / "train.yaml", tmp_path)
    text = """
defaults: {gpu: a100, price: 2, gpus: 8, params: 7B, tokens: 1T}
stages:
  - {params: [100M, 1B], tokens_per_param: 20, runs: 2}
  - {axes: {lr: [0.1, 0.2, 0.3], depth: 2}, per_trial: {seeds: 5}, gpu_hours: 2}
  - {config: train.yaml, examples: 50k, tokens_per_example: 600}
"""
    ladder, sweep, config = flopsheet("plan --json", plan_file(text)).json["stages"]
    rungs = [on_a100(size, 20 * size, 8).likely.gpu_hours for size in (1e8, 1e9)]
    assert (ladder["runs"], ladder["gpu_hours"]) == (4, approx(2 * sum(rungs)))
    assert (sweep["runs"], sweep["cost_usd"]) == (30, 120)
    options = "--gpu a100 --price 2 --gpus 8 --examples 50k --tokens-per-example 600"
    alone = flopsheet("estimate --json", EXAMPLES / "train.yaml", options).json
    assert config["cost_usd"] == approx(alone["likely"]["cost_usd"])


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(yaml.safe_load(PROPOSAL), default=str, indent="\t"),
        PROPOSAL.replace("\n", "\r\n").replace("gpu_hours", "GPU-hours").replace("name:", "Name:"),
        *(PROPOSAL.replace("2027-04-01", day) for day in ("2027/04/01", "1 Apr 2027", "April 2027")),
        "\ufeff---" + PROPOSAL.replace("$80,000", "80k").replace("20%", "0.2"),
    ],
)
def test_other_spellings_give_the_same_plan(text):
    assert read_plan(text.encode(), "plan") == read_plan(PROPOSAL, "plan")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("tokens: 300B", "tokenz: 300B", ("Stage 2 ('Main run')", "tokenz", "Did you mean tokens")),
        ("tokens: 300B", "tokens: lots", ("Stage 2 ('Main run'), tokens",)),
        ("runs: 24", "runs: -1", ("Stage 1 ('Ablations'), runs",)),
        ("runs: 24", "runs: 24, runs: 2", ("line 8", "'runs' appears twice")),
        (", gpu_hours: 500", "", ("Stage 3 ('Evaluation')", "gpu_hours or cost_usd")),
        ("cost_usd: 300", "cost_usd: 300, gpu_hours: 4", ("Stage 4 ('Storage'), gpu_hours",)),
        ("gpus: 64", "gpus: 64, config: missing.yaml", ("Stage 2", "missing.yaml")),
        ("gpus: 64", "gpus: 64, start: soon", ("Stage 2 ('Main run'), start",)),
        ("gpus: 64", "gpus: 64, price: 0", ("all of its GPUs have a price, or none",)),
        ("gpu_hours: 500", "run_time: 1:30:00", ("Stage 3 ('Evaluation'), run_time",)),
        ("cost_usd: 300", "cost_usd: 1,200", ("Stage 4", "without commas")),
        ("cost_usd: 300", "cost_usd: 300, failed_share: 5%", ("Stage 4 ('Storage'), failed_share",)),
        ("margin: 20%", "margin: 20", ("margin", "such as 20%")),
        ("2027-04-01", "4/1/2027", ("start", "2027-01-04 or 2027-04-01")),
        ("margin: 20%", "gpu: h100", ("under defaults",)),
        ("margin: 20%", "margin: much", ("plan.yaml, margin",)),
        ("price: 2}", "prize: 2}", ("defaults", "prize")),
        ("  - {name: Storage, cost_usd: 300}", "  - Storage", ("Stage 4", "keys and values")),
        ("cost_usd: 300}", "cost_usd: 300}\n---\nstages: []", ("several YAML documents",)),
    ],
)
def test_a_bad_file_gets_a_message_with_the_stage_and_the_key(flopsheet, plan_file, old, new, words):
    flopsheet("plan", plan_file(PROPOSAL.replace(old, new))).refused(*words)


def test_the_limit_on_stages_is_checked_before_any_is_read(flopsheet, plan_file):
    flopsheet("plan", plan_file("stages:\n" + "  - {tokenz: 1}\n" * 1001)).refused("1,001 stages", "1,000")
    assert (
        flopsheet("plan --json", plan_file("stages:\n" + "  - {cost_usd: 1}\n" * 1000)).json["likely"][
            "cost_usd"
        ]
        == 1000
    )


@pytest.mark.parametrize("key", ["config", "scenario", "dataset", "history", "model"])
def test_an_uploaded_plan_reads_no_file(key):
    with pytest.raises(InputError, match=f"Stage 1, {key}"):
        read_plan(f"stages: [{{tokens: 1B, {key}: {EXAMPLES / 'config.json'}}}]", "plan.yaml")


@pytest.mark.parametrize("defaults", ["{price: 0}", "{price: none}", "{peak_tflops: 300, memory_gb: 80}"])
def test_gpus_with_no_price_are_counted_in_hours_alone(flopsheet, plan_file, defaults):
    text = f"budget: 100 node-hours\ngpus_per_node: 4\ndefaults: {defaults}\nstages: [{{gpu_hours: 500}}]"
    result = flopsheet("plan --json", plan_file(text))
    assert result.json["likely"] == {"gpu_hours": 500, "cost_usd": None}
    assert (result.json["node_hours"], result.status) == (125, 1)
    assert "$" not in flopsheet("plan --working", plan_file(text)).out


def test_a_cpu_stage_a_preset_and_a_dated_cost(flopsheet, plan_file):
    text = """
start: 2027-04-01
defaults: {gpu: a100, gpus: 8, price: 2}
stages:
  - {cost_usd: 10, repeats: 12, start: 2027-08-01}
  - {gpu: cpu, run_time: 10h, price: 0.5, start: 2027-04-01}
  - {model: gpt2, tokens_per_param: 20}
"""
    plan = flopsheet("plan --json", plan_file(text)).json
    gpt2 = estimate(Scenario.build(model="gpt2", tokens=20 * 124_439_808, gpu="a100", gpus=8, price=2))
    assert [stage["cost_usd"] for stage in plan["stages"]] == approx([120, 5, gpt2.likely.cost_usd])
    assert (plan["finish_date"], plan["months"][-1]["cost_usd"]) == ("2027-08-01", approx(120))


def test_a_gpu_with_no_price_cannot_slip_under_a_budget_in_dollars(flopsheet, plan_file):
    text = "budget: 5\nstages: [{name: Mine, gpu_hours: 500, peak_tflops: 300, memory_gb: 80}]"
    flopsheet("plan", plan_file(text)).refused("'Mine'", "no price")


@pytest.mark.parametrize("name", TEMPLATES)
def test_every_template_passes_its_review(name):
    assert [
        finding.problem for finding in review(template(name)).findings if finding.severity != "note"
    ] == []
