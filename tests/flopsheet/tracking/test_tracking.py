"""A forecast against its request, on the page, and while the file grows."""

import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.base.example_data import EXAMPLE_PREFIX
from costcore.estimator.describe import speed_origin
from flopsheet.state import links
from flopsheet.state.app_state import AppState
from tests.flopsheet.ledger.ledgers import load
from tests.flopsheet.requests.stores import request_of, store_on
from tests.flopsheet.tracking.logs import launch
from tests.pages.driver import Visitor

# 1,000 steps of 3.6 s on 8 GPUs at $2 are 8 GPU-hours and $16.
RUN = Scenario(params=1e8, steps=1000, batch_tokens=64_000, gpus=8, price=2)


@pytest.fixture
def store(tmp_path):
    return store_on(path=tmp_path / "ledger.db")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "train.log"


def approved(store, *runs, gpu_hours=10):
    request = request_of(name="Baseline", project="llm", runs=runs or [RUN], requested_gpu_hours=gpu_hours)
    return store.submit_and_approve(request).id


def bare(times, first=1):
    return launch("nanogpt", times, first, banner=False)


def test_what_the_log_lacks_is_asked_for(flopsheet, log):
    log.write_text(bare([3.6] * 10))
    assert "Add --total-steps and --gpus." in flopsheet("track", log).out
    output = flopsheet("track --json --total-steps 1000", log).json
    assert (output["remaining_hours"], output["likely"], output["needs"]) == (approx(0.99), None, ["gpus"])
    flopsheet("track --total-steps 5", log).refused("--total-steps", "past a total of 5")


def test_a_crash_replaces_the_forecast_that_was_attached(flopsheet, store, log):
    request = approved(store)
    log.write_text(bare([3.6] * 250))
    flopsheet("track", log, "--request", request)
    assert "is forecast to cost $16" in store.get(request).forecast
    log.write_text(bare([3.6] * 250) + "torch.OutOfMemoryError: CUDA out of memory.\n")
    flopsheet("track", log, "--request", request)
    assert "has failed (it ran out of memory) after costing $4" in store.get(request).forecast


def test_a_step_count_and_a_time_stand_in_for_an_unknown_log(flopsheet, log):
    log.write_text("epoch 1 done\n")
    flopsheet("track", log).refused("Megatron-LM", "torchtitan", "--step", "--elapsed")
    output = flopsheet(
        "track --json --step 250 --elapsed 30min --total-steps 1000 --gpus 8 --price 2", log
    ).json
    assert output["likely"] == approx({"gpu_hours": 16, "wall_hours": 2, "cost_usd": 32})


@pytest.mark.parametrize("run", [RUN, RUN.edit(tokens=64e6)], ids=["steps", "tokens"])
def test_the_request_fills_the_gaps_and_gets_the_forecast(flopsheet, store, log, run):
    request = approved(store, run)
    log.write_text(bare([3.6] * 100))
    done = flopsheet("track --json --request", request, log)
    assert (done.status, done.json["total_steps"], done.json["likely"]["cost_usd"]) == (0, 1000, approx(16))
    checked = flopsheet("ledger check")
    assert (checked.status, "forecast to cost $16, inside the $20 approved" in checked.out) == (0, True)
    assert flopsheet("ledger check --quiet").out == ""

    log.write_text(bare([3.6] * 100 + [7.2] * 100))
    assert flopsheet("track --request", request, log).status == 1
    over = "is forecast to cost $30.40, $10.40 over the $20 approved"
    checked = flopsheet("ledger check")
    assert (checked.status, over in checked.out) == (1, True)
    inbox = Visitor("review")
    assert over in inbox.text
    assert "1 approval is going over" in inbox.answer

    store.close(request)
    assert flopsheet("ledger check").status == 0
    assert "is not attached" in flopsheet("track --request", request, log).out


def test_a_total_is_never_taken_from_an_assumed_batch(flopsheet, store, log):
    log.write_text(bare([3.6] * 10))
    request = approved(store, Scenario(params=1e8, tokens=64e6, gpus=8, price=2))
    assert flopsheet("track --json --request", request, log).json["needs"] == ["total_steps"]


def test_other_work_under_the_approval_counts_once(flopsheet, store, log):
    request = approved(store)
    log.write_text(bare([3.6] * 500))
    jobs = "JobID|State|Start|ElapsedRaw|AllocTRES|Comment\n" + "".join(
        f"{number}|{state}|2026-03-09T0{number}:00:00|{seconds}|gres/gpu=8|flopsheet:{request}\n"
        for number, state, seconds in ((1, "FAILED", 1350), (2, "RUNNING", 1800))
    )
    load(store.ledger, jobs, price=2)
    done = flopsheet("track --request", request, log)
    assert (done.status, "with $6 of other work, that is $2 over the $20 approved" in done.out) == (1, True)


def test_a_request_with_two_runs_asks_which(flopsheet, store, log):
    request = approved(store, RUN, Scenario(gpu_hours=5, price=2), gpu_hours=12)
    log.write_text(bare([3.6] * 100))
    flopsheet("track --request", request, log).refused("--run 1", "--run 2")
    assert flopsheet("track --run 1 --request", request, log).status == 1
    assert store.get(request).outlook.usd == approx(16 + 10)
    # The second run's forecast takes the place of its estimate, and of nothing else.
    assert flopsheet("track --run 2 --total-steps 750 --price 2 --request", request, log).status == 1
    assert store.get(request).outlook.usd == approx(16 + 12)


@pytest.fixture
def between_polls(monkeypatch):
    """Run one action in place of each sleep of --follow, and fail if it sleeps after the last."""

    def script(*actions):
        left = list(actions)
        monkeypatch.setattr("time.sleep", lambda _: left.pop(0)())
        return left

    return script


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_following_survives_rotation_and_exits_once_the_forecast_exceeds_the_approval(
    flopsheet, store, log, between_polls
):
    request, older, line = approved(store), log.with_suffix(".1"), bare([3.6], 61)
    log.write_text("Loading the data\n")
    left = between_polls(
        lambda: append(log, bare([900])),  # warm-up, which alone would pass any approval
        lambda: append(log, bare([3.6] * 59, 2) + line[:30]),
        lambda: append(log, line[30:]),
        lambda: log.write_text(""),
        lambda: append(log, bare([3.6] * 9, 62)),
        lambda: log.write_text(bare([3.6] * 30, 71)),  # truncated, and already longer than before
        lambda: log.rename(older),
        lambda: (append(older, bare([3.6] * 10, 101)), log.write_text(bare([3.6] * 10, 111))),
        lambda: append(log, bare([9] * 40, 121)),
    )
    done = flopsheet("track --json --follow --request", request, log)
    assert (done.status, left, done.json["last_step"], done.json["restarts"]) == (1, [], 160, 0)
    assert done.json["likely"]["wall_hours"] == approx((900 + 119 * 3.6 + 880 * 9) / 3600, rel=0.02)
    assert "Waiting." in done.err
    assert store.get(request).outlook.step == 160


def test_following_ends_with_the_run_and_reads_a_replaced_file_once(flopsheet, log, between_polls):
    def replace_with(steps):
        log.with_suffix(".new").write_text(launch("megatron-lm", [3.6] * steps))
        log.with_suffix(".new").replace(log)

    replace_with(300)
    waiting = [lambda: None] * 15
    left = between_polls(lambda: replace_with(600), lambda: replace_with(1000), *waiting)
    done = flopsheet("track --follow --linger 15 --price 2 --budget 20", log)
    assert (done.status, left, "has cost $16, which is inside the $20 approved" in done.out) == (0, [], True)


def test_following_goes_on_into_the_next_stage(flopsheet, log, between_polls):
    log.write_text(launch("nanochat", [3.6] * 1000, first=0))
    between_polls(
        *[lambda: None] * 600, lambda: append(log, launch("nanochat", [3.6] * 20, first=0, total=500))
    )
    done = flopsheet("track --follow --price 2 --budget 20", log)
    assert (done.status, "with $16 of other work, that is $4 over" in done.out) == (1, True)


@pytest.mark.parametrize(
    ("steps", "flags"), [(1000, ""), (500, ""), (999, "--linger 5")], ids=["ended", "half way", "nearly done"]
)
def test_a_silent_log_exits_with_an_unknown_outcome(flopsheet, log, between_polls, steps, flags):
    log.write_text(launch("megatron-lm", [3.6] * steps))
    left = between_polls(*[lambda: None] * 4)
    done = flopsheet(f"track --json --follow --every 1000 --price 2 --budget 20 {flags}", log)
    assert (done.status, left, done.json["is_over"], done.json["likely"]) == (3, [], None, None)
    assert "does not show whether the job has finished" in done.json["warnings"][0]
    assert ("inside" in done.err) is (steps < 1000)  # as a forecast, while steps remain


def test_a_typed_total_ends_a_stage_and_a_planned_one_does_not(flopsheet, store, log, between_polls):
    log.write_text(bare([3.6] * 1000))
    for flags, status in (("--total-steps 1000", 0), ("", 3)):
        between_polls(*[lambda: None] * 4)
        done = flopsheet(f"track --follow --every 1000 --linger 5 {flags} --request", approved(store), log)
        assert done.status == status


def test_with_no_approval_following_ends_soon_after_the_last_step(flopsheet, log, between_polls):
    log.write_text(launch("megatron-lm", [3.6] * 1000))
    left = between_polls(*[lambda: None] * 15)
    done = flopsheet("track --follow --price 2", log)
    assert (done.status, left, "Another stage may follow" in done.out) == (0, [], True)


def test_following_outlasts_a_survived_error_and_ends_with_a_crash(flopsheet, log, between_polls):
    error = "torch.OutOfMemoryError: CUDA out of memory.\n"
    log.write_text(bare([3.6] * 50) + error)
    left = between_polls(
        lambda: append(log, bare([3.6] * 10, 51)),
        *[lambda: None] * 20,
        lambda: append(log, error),
        *[lambda: append(log, "Shutting down\n")] * 10,
    )
    done = flopsheet("track --follow --linger 900 --total-steps 1000 --gpus 8 --price 2 --budget 20", log)
    assert (done.status, left) == (1, [])
    assert "The run has failed at step 60 of 1,000: it ran out of memory." in done.out


def test_an_ended_stage_is_not_within_budget_once_the_next_has_started(flopsheet, log):
    log.write_text(launch("megatron-lm", [3.6] * 1000) + launch("megatron-lm", []))
    done = flopsheet("track --price 2 --budget 20", log)
    assert ("inside" in done.out, "the whole cost is not known" in done.out) == (False, True)


def test_a_run_that_is_past_its_plan_is_judged_by_what_it_has_spent(flopsheet, store, log, between_polls):
    request = approved(store)
    log.write_text(bare([3.6] * 1100))
    between_polls(lambda: append(log, bare([3.6] * 400, 1101)))
    done = flopsheet("track --follow --request", request, log)
    assert (done.status, "has cost $24 so far, which is $4 over" in done.out) == (1, True)
    assert "has already cost $24" in flopsheet("ledger check --quiet").out


def test_following_is_rejected_if_it_could_never_detect_an_overrun(flopsheet, log):
    log.write_text(bare([3.6] * 10))
    flopsheet("track --follow --budget 20 --gpus 8", log).refused("--total-steps")
    log.write_text(
        "".join(f"Step {step} | loss:1.{step} tokens_per_second_per_gpu:4.0\n" for step in range(9))
    )
    flopsheet("track --follow --budget 20 --gpus 8", log).refused("does not time its steps")
    flopsheet("track --follow", log.with_suffix(".gone")).refused("no file")


def test_the_page_opens_on_an_example_that_never_joins_a_users_log():
    visitor = Visitor("track")
    assert visitor.answer.startswith(EXAMPLE_PREFIX)
    assert "track.use" not in visitor.buttons
    visitor.set("track.budget", "100").upload("log", "train.log", launch("megatron-lm", [3.6] * 100))
    assert "example" not in visitor.text.lower()
    assert (visitor.app_state.track.price, visitor.app_state.track.budget) == (None, 100)
    assert "past a total of 50 steps" in visitor.set("track.total_steps", "50").text
    assert "past a total" not in visitor.set("track.total_steps", "").text


def test_the_page_keeps_its_log_over_a_reload_and_attaches_it(store):
    request = approved(store)
    visitor = Visitor("track").upload("log", "train.log", bare([3.6] * 100))
    assert [visitor.boxes[key]["placeholder"] for key in ("track.total_steps", "track.gpus")] == [
        "Needed"
    ] * 2
    visitor.set("track.against", request)

    again = Visitor("track", token=links.to_token(visitor.app_state))
    assert again.answer == visitor.answer
    assert (again.figures["Likely cost"], again.figures["Time remaining"]) == ("$16", "54 min")
    (chart,) = again.charts
    assert sorted(trace.y[0] for trace in chart.data if trace.line.dash == "dash") == approx(
        [estimate(RUN).likely.cost_usd, 20], abs=0.01
    )
    assert store.get(request).outlook is None
    again.click("track.attach")
    assert store.get(request).outlook.usd == approx(16)


def test_the_page_takes_a_step_count_for_an_unknown_log_and_never_a_path(log):
    log.write_text(launch("megatron-lm", [3.6] * 100))
    visitor = Visitor("track").expand("Or paste it").set("track.paste", str(log)).click("track.read")
    assert "Megatron-LM" in visitor.errors[0]
    visitor.type({"track.step": "250", "track.elapsed": "30min"})
    visitor.type({"track.total_steps": "1000", "track.gpus": "8", "track.price": "2"})
    assert visitor.figures["Likely cost"] == "$32"


def test_values_typed_for_one_log_do_not_override_the_next_logs_own():
    visitor = Visitor("track").upload("log", "unknown.log", "epoch 1 done\n")
    visitor.type({"track.step": "25", "track.elapsed": "3min"})
    visitor.type({"track.total_steps": "200", "track.gpus": "2", "track.price": "2"})
    visitor.upload("log", "train.log", launch("megatron-lm", [3.6] * 100))
    assert visitor.figures["Likely cost"] == "$16"


def test_the_speed_goes_to_the_requests_own_run(store):
    request = approved(store, Scenario(params=1e9, tokens=7.2e9, gpus=8, price=2), gpu_hours=100)
    mine = Scenario(params=7e9, tokens=1e12)
    visitor = Visitor("track", AppState(run=mine)).set("track.against", request)
    run = visitor.upload("log", "train.log", launch("torchtitan", [4] * 20)).click("track.use").app_state.run
    # 7.2B tokens at 2,000 a second on each GPU are 1,000 GPU-hours.
    assert (run.params, estimate(run).textbook.cost_usd) == (1e9, approx(2000, rel=1e-3))
    assert visitor.click("undo.replacement").app_state.run.params == mine.params


HF_BANNER = "Total train batch size (w. parallel, distributed & accumulation) = 50\n"
SFT = Scenario(workload="sft", params=1e9, examples=50_000, tokens_per_example=400, passes=2)


@pytest.mark.parametrize(
    ("run", "text", "gpu_hours"),
    [
        # 64,000 tokens in 4 s on 8 GPUs are 2,000 a second on each.
        (Scenario(params=1e9, tokens=7.2e9), launch("torchtitan", [4] * 20), 1000),
        (Scenario(params=1e9, tokens=7.2e9), launch("nanochat", [4] * 20), 1000),
        # 100,000 examples are 2,000 steps of 50.
        (SFT, HF_BANNER + launch("hf-trainer-stdout", [4.5] * 20, total=20), 20),
        (Scenario(workload="grpo", params=1e9, steps=300), launch("verl", [90] * 9), 60),
        # With no size for a step, only the log's own 1,000 steps can be priced.
        (Scenario(params=1e9, tokens=7.2e9), launch("hf-trainer-stdout", [3.6] * 20), 8),
    ],
    ids=["per GPU", "for all GPUs", "examples", "RL", "no batch"],
)
def test_a_pilots_log_prices_the_full_run(run, text, gpu_hours):
    before = run.edit(gpus=8, price=2)
    visitor = Visitor("track", AppState(run=before)).upload("log", "pilot.log", text).set("track.gpus", "8")
    result = estimate(visitor.click("track.use").app_state.run)
    assert result.textbook.gpu_hours == approx(gpu_hours, rel=1e-3)
    origin = speed_origin(result.resolved)
    assert (origin.kind, origin.gpus) == ("measured", 8)
    assert visitor.app.title[0].value == "What will this run cost?"
    assert visitor.click("undo.replacement").app_state.run == before


@pytest.mark.parametrize(
    ("left", "steps"), [(None, 200), (Scenario(workload="grpo", params=1e9, steps=300), 300)]
)
def test_an_rl_pilot_has_the_length_of_the_users_rl_run_or_else_its_own(left, steps):
    app_state = AppState(run=left).with_workload("pretrain") if left else AppState(run=RUN)
    visitor = Visitor("track", app_state).upload("log", "pilot.log", launch("verl", [90] * 9))
    run = visitor.set("track.gpus", "8").set("track.total_steps", "200").click("track.use").app_state.run
    assert (run.kind.id, run.steps, run.seconds_per_step) == ("grpo", steps, 90)


def test_a_pilot_of_another_model_is_rescaled_and_says_so():
    text = "Number of parameters: 500,000,000\n" + launch("nanochat", [0.1] * 20)
    visitor = Visitor("track").upload("log", "pilot.log", text).click("track.use")
    assert visitor.app_state.run.measured_with.params == 500e6
    assert "500M parameters" in visitor.text


def test_a_pilot_brings_its_time_outside_the_steps_and_its_sequence_length():
    text = launch("megatron-lm", [4] * 401, pauses=dict.fromkeys(range(50, 401, 100), 100))
    run = Scenario(params=1e9, tokens=7.2e9, seq_len=8192, gpus=8)
    visitor = Visitor("track", AppState(run=run)).upload("log", "pilot.log", text).click("track.use")
    assert visitor.app_state.run.downtime_overhead == approx(0.25, abs=0.005)
    assert "for a change in: Sequence length." in visitor.text


PILOT = HF_BANNER + launch("hf-trainer-stdout", [4.5] * 20, total=20)


def with_pilot(app_state, text=PILOT):
    return Visitor("track", app_state).upload("log", "pilot.log", text).set("track.gpus", "8")


def test_a_fine_tunes_log_goes_to_the_fine_tune_and_leaves_the_rl_run_alone():
    planned = AppState(run=SFT).with_workload("grpo")
    app_state = with_pilot(planned).click("track.use").app_state
    assert (app_state.run.examples, app_state.run.seconds_per_step) == (50_000, 4.5)
    assert app_state.with_workload("grpo").run.steps == planned.run.steps


def test_a_step_of_another_or_an_unknown_size_is_asked_about():
    rl = AppState(run=RUN).with_workload("grpo")
    assert "have 50 responses, and your run's have 2,048" in with_pilot(rl).text
    packed = with_pilot(AppState(run=SFT.edit(packing="on", gpus=8)))
    assert (packed.widget("track.use").disabled, "Give the pilot's sequence length" in packed.text) == (
        True,
        True,
    )
    run = packed.expand("track.more").set("track.seq_len", "400").click("track.use").app_state.run
    # 40M tokens, at 50 × 400 in 4.5 s, on 8 GPUs.
    assert estimate(run).textbook.gpu_hours == approx(20, rel=1e-3)
