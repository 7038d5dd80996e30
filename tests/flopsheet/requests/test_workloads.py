"""Review believes a measurement, judges a speed by its workload, and asks for a pilot where the range is too wide."""

import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.planning.sweep import Sweep
from flopsheet.calibration.published_runs import fine_tunes, rl_steps
from flopsheet.requests.memo import build_memo
from flopsheet.requests.pilot import describe_pilot, size_pilot
from flopsheet.requests.request import Request
from flopsheet.requests.reviews import review
from flopsheet.requests.run_checks import check_size, check_speed
from tests.flopsheet.requests.stores import request_of
from tests.workloads import GRPO, RUNS, SFT

PRETRAIN = Scenario(params=7e9, tokens=2e11, gpus=64, price=2)
STATED_SETTINGS = {"tp": 1, "pp": 1, "cp": 1, "micro_batch": 1, "recompute": "on", "optimizer": "adamw"}


def reviewed(run, **request):
    return review(request_of(runs=[run], **request))


def findings(run, **request):
    return {
        finding.code: finding
        for finding in reviewed(run, **request).findings
        if finding.code != "no_search_allowance"
    }


@pytest.mark.parametrize("table", [rl_steps, fine_tunes])
def test_no_ordinary_published_speed_is_called_low(table):
    for row in table():
        # In fp8 a speed can pass the 16-bit peak, which the estimator refuses.
        if row.seconds and not row.flag and row.scenario.precision != "fp8":
            result = estimate(row.scenario.edit(tokens_per_second=1 / row.seconds, price=2))
            assert "mfu_low" not in [finding.code for finding in check_speed(result, str)], row.name


@pytest.mark.parametrize(
    ("run", "code"),
    [
        (PRETRAIN.edit(tokens_per_second=1000), "mfu_low"),
        (PRETRAIN.edit(gpu_hours=50_000), "mfu_low"),
        (PRETRAIN.edit(tokens_per_second=19_000), "mfu_implausible"),
        (PRETRAIN.edit(gpus=8192).edit(tokens_per_second=7000), "oversized"),
        (SFT.edit(tokens_per_second=50), "mfu_low"),
        (GRPO.edit(seconds_per_step=200), "oversized"),
        (GRPO.edit(seconds_per_step=20_000), "mfu_low"),
    ],
)
def test_a_measurement_is_questioned_and_never_replaced(run, code):
    hours = estimate(run).likely.gpu_hours
    checked = reviewed(run, requested_gpu_hours=hours)
    assert code in [finding.code for finding in checked.findings]
    assert not any(
        words in finding.remedy for finding in checked.findings for words in ("saves", "plan on the usual")
    )
    assert (checked.proposal, checked.priced.gpu_hours) == (None, hours)


def test_right_sizing_for_another_reason_keeps_the_measurement():
    (run,) = (
        reviewed(PRETRAIN.edit(tokens_per_second=1000), deadline=240).proposal.priced.plan.stages[0].scenarios
    )
    assert (run.tokens_per_second, run.measured_on) == (1000, 64)
    assert run.gpus > 64


def test_an_rl_speed_with_no_step_to_judge_it_by_is_believed():
    assert findings(Scenario(workload="grpo", params=7e9, tokens=1e9, gpus=256, tokens_per_second=5)) == {}


def test_pretrainings_mfu_is_optimistic_in_rl():
    run = GRPO.edit(gpus=8).edit(mfu=0.4)
    assert findings(run)["mfu_high"].severity == "warning"
    proposal = reviewed(run).proposal
    assert proposal.priced.plan.stages[0].run.mfu is None


def test_rl_is_right_sized_to_a_count_that_takes_nearly_the_same_time():
    checked = reviewed(GRPO)
    before, after = checked.priced, checked.proposal.priced
    assert "waits for the longest response" in findings(GRPO)["oversized"].problem
    assert after.cost_usd < before.cost_usd / 2
    assert before.wall_hours < after.wall_hours < before.wall_hours * 4 / 3
    assert checked.proposal.changes == [f"GPU count 64 → {after.runs[0].gpus}"]
    assert findings(after.plan.stages[0].run) == {}


def test_right_sizing_does_not_make_late_a_run_that_was_likely_on_time():
    deadline = 1.05 * estimate(GRPO).likely.wall_hours
    assert "barely shorten generation" in findings(GRPO, deadline=deadline)["deadline_at_risk"].remedy
    after = reviewed(GRPO, deadline=deadline).proposal.priced
    assert after.wall_hours <= deadline
    assert after.runs[0].gpus < 64


@pytest.mark.parametrize(
    ("limit", "figure"),
    [("budget", "cost_usd"), ("requested_gpu_hours", "gpu_hours"), ("deadline", "wall_hours")],
)
def test_a_limit_inside_an_unmeasured_range_asks_for_a_pilot(limit, figure):
    result = estimate(GRPO)
    low, likely, high = (getattr(end, figure) for end in (result.low, result.likely, result.high))
    asks = ["pilot_first" in findings(GRPO, **{limit: value}) for value in (0.9 * low, likely, high)]
    assert asks == [False, True, False]
    measured = GRPO.edit(seconds_per_step=200)
    assert "pilot_first" not in findings(measured, **{limit: getattr(estimate(measured).likely, figure)})
    moved = measured.edit(gpu="a100")
    assert "pilot_first" in findings(moved, **{limit: getattr(estimate(moved).likely, figure)})


def test_a_pilots_size_and_cost():
    def timed(seconds):
        run = GRPO.edit(seconds_per_step=seconds, price=2, restarts_overhead=0, downtime_overhead=0)
        return estimate(run)

    # Five minutes to start, and then ten steps, or ten minutes of them.
    assert size_pilot(timed(150)) == (10, approx(0.5), approx(0.5 * 64 * 2))
    assert size_pilot(timed(15)) == (40, approx(0.25), approx(0.25 * 64 * 2))
    assert "10 steps on 64 × H100 SXM, about 30 min and $64" in describe_pilot(timed(150))


def test_a_short_run_is_its_own_pilot():
    run = GRPO.edit(steps=20)
    assert "pilot_first" not in findings(run, budget=estimate(run).likely.cost_usd)


def with_peak_at(share, run):
    """Return the run on a GPU that its expected peak fills to this share."""
    run = run.edit(gpu="mine", peak_tflops=989, memory_gb=80, price=2)
    result = estimate(run)
    return run.edit(memory_gb=80 * result.expected_memory_bytes / result.resolved.card.memory_bytes / share)


def test_tight_memory_is_fixed_by_more_gpus_unless_the_run_has_run():
    run = with_peak_at(0.99, SFT.edit(gpus=4, zero=3, **STATED_SETTINGS))
    assert (estimate(run).fits, findings(run)["tight_memory"].severity) == (True, "warning")
    (fixed,) = reviewed(run).proposal.priced.runs
    assert fixed.gpus > 4
    assert "tight_memory" not in findings(fixed.run)
    assert "tight_memory" not in findings(run.edit(tokens_per_second=2000))


def test_tight_memory_that_no_count_fixes():
    # Under DDP, every GPU holds the same whatever their number.
    finding = findings(with_peak_at(0.99, SFT.edit(zero=0, **STATED_SETTINGS)))["tight_memory"]
    assert (finding.edit, "a larger GPU" in finding.remedy) == ({}, True)


@pytest.mark.parametrize("speed", [{}, {"tokens_per_second": 500}], ids=["modeled", "measured"])
def test_a_full_fine_tune_of_16b_on_one_consumer_card_is_blocked(speed):
    # Its weights alone are 32 GB, and the card has 24.
    run = SFT.edit(params=16e9, gpu="rtx-4090", gpus=1).edit(**speed)
    assert findings(run)["does_not_fit"].severity == "blocking"


def test_a_stated_zero_stage_that_overflows_is_blocked():
    # Under ZeRO-2 each GPU holds all 64 GB of weights, and 28 GB more. Fully sharded, it holds 32 GB.
    run = SFT.edit(params=32e9, gpus=16, **STATED_SETTINGS)
    assert findings(run.edit(zero=2))["does_not_fit"].severity == "blocking"
    assert "does_not_fit" not in findings(run.edit(zero=3))


def test_review_repeats_estimates_warning_of_more_gpus_than_sequences():
    run = Scenario(params=3e9, tokens=2e10, seq_len=65_536, batch_sequences=10, gpu="a100", gpus=64)
    problem = findings(run)["few_sequences"].problem
    assert "more GPUs (64) than sequences in a batch (10)" in problem
    assert problem in estimate(run).warnings


@pytest.mark.parametrize("name", RUNS)
def test_a_request_keeps_and_names_its_workload(flopsheet, tmp_path, name):
    run, file = RUNS[name], tmp_path / "request.json"
    file.write_text(request_of(runs=[run], requested_gpu_hours=1e6).to_json())
    answer = flopsheet("review --json", file).json
    (kept,) = Request.build(**answer["right_sized"]).stages[0].scenarios
    assert (answer["workloads"], kept.kind, kept.total_tokens) == ([run.kind.id], run.kind, run.total_tokens)
    text = build_memo(reviewed(run)).html()
    assert f"Workload {run.kind.name}" in text
    assert "pretrain" not in text


def test_the_memo_lists_the_inputs_and_the_ranking_the_kinds():
    text = build_memo(reviewed(GRPO)).html()
    assert all(
        words in text for words in ("Samples per prompt 8", "Max response tokens 8,192", "published RL runs")
    )
    assert (
        review(request_of(runs=[SFT, GRPO, GRPO], sweeps=[Sweep(runs=2)])).estimate.kinds
        == "SFT, GRPO and a sweep"
    )


def test_rl_that_wastes_half_its_gpu_time_is_oversized_before_it_reaches_its_floor():
    run = GRPO.edit(prompts_per_step=256, max_response_tokens=2000)
    assert estimate(run).likely.cost_usd > 2 * estimate(run.edit(gpus=8)).likely.cost_usd
    (finding,) = check_size(estimate(run), None, str)
    assert "longest response" in finding.problem
    assert 8 < finding.edit["gpus"] < 64


def test_a_speed_measured_on_smaller_steps_is_rescaled_and_not_questioned():
    timed = GRPO.edit(seconds_per_step=200, measured_on=64)
    larger = estimate(timed.edit(prompts_per_step=2 * timed.prompts_per_step))
    assert 1 < larger.likely.cost_usd / estimate(timed).likely.cost_usd <= 2
    assert list(check_speed(larger, str)) == []
