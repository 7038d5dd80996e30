import numpy as np
import pytest
from pytest import approx

from costcore import Scenario, estimate
from flopsheet.advice.by_size import costs_by_size
from flopsheet.advice.differences import differences
from flopsheet.advice.mfu_check import check_mfu
from tests.workloads import GRPO, RUNS

RUN = Scenario(params=7e9, tokens=2e11, gpus=64)


def test_the_mfu_check():
    typical = estimate(RUN).mfu
    verdicts = [
        check_mfu(estimate(RUN.edit(mfu=mfu))).verdict for mfu in (typical / 2, typical, 1.2 * typical, 0.85)
    ]
    assert verdicts == ["starved", "typical", "good", "implausible"]
    check = check_mfu(estimate(RUN.edit(mfu=0.15)))
    assert check.saving_usd == approx(check.result.likely.cost_usd * (1 - 0.15 / check.typical))


def test_differences_list_what_changed():
    changed = {
        row.name: row
        for row in differences(estimate(RUN.edit(price=2)), estimate(RUN.edit(price=3, method="lora")))
    }
    assert (changed["Price"].change, changed["Method"].after) == ("+50%", "lora")
    assert "GPU count" not in changed


@pytest.mark.parametrize("speed", [{}, {"mfu": 0.3}, {"tokens_per_second": 7000}, {"sustained_tflops": 300}])
def test_the_chart_band_equals_the_80_percent_range_at_the_runs_size(speed):
    result = estimate(RUN.edit(**speed))
    (costs,) = costs_by_size(result, np.array([]))
    assert (*costs.low, *costs.high) == approx((result.low.cost_usd, result.high.cost_usd))


@pytest.mark.parametrize("name", ["sft", "qlora", "dpo", "distill", "grpo", "ppo"])
def test_a_speed_is_judged_against_its_own_workload_and_settings(name):
    run = RUNS[name].edit(gpus=4)
    typical = estimate(run).mfu
    checks = [check_mfu(estimate(run.edit(mfu=max(typical * times, 0.001)))) for times in (1, 0.5, 1 / 30)]
    assert checks[0].typical == approx(typical)
    assert [check.verdict for check in checks] == ["typical", "typical", "starved"]
    assert f"typical for {run.kind.name} with these settings" in checks[0].sentence


@pytest.mark.parametrize(
    ("run", "ratio"),
    [
        (RUNS["dpo"], 10 / 8),
        (GRPO, 14 / 12),
        (RUNS["ppo"], 24 / 20),
        (RUNS["distill"], (8 * 1 + 2 * 7) / (6 * 1 + 2 * 7)),
    ],
)
def test_recomputation_adds_a_forward_pass_to_each_trained_model_alone(run, ratio):
    check = check_mfu(estimate(run))
    assert check.hfu == approx(check.mfu * ratio)


def test_generation_is_the_first_cause_listed_for_a_slow_rl_run():
    assert check_mfu(estimate(GRPO)).causes[0][0] == "Generation"


def test_differences_cover_a_workloads_inputs():
    def changed(before, after):
        return {row.key: (row.before, row.after) for row in differences(estimate(before), estimate(after))}

    rows = changed(GRPO, GRPO.edit(workload="ppo", response_tokens=500))
    assert (rows["workload"], rows["response_tokens"]) == (("GRPO", "PPO"), ("1,000", "500"))
    assert "expected_memory" in rows
    assert changed(RUNS["distill"], RUNS["distill"].edit(teacher="70B"))["teacher"] == ("7B", "70B")
    assert "workload" not in changed(RUN, RUN.edit(workload="pretrain"))
