"""Each format, and the traps in it."""

import gzip
import io
import json
import random
import tracemalloc

import pytest
from pytest import approx

from costcore import InputError
from flopsheet.tracking.formats import FORMATS
from flopsheet.tracking.reader import LogReader, read_log
from tests.flopsheet.tracking.logs import ELAPSED, LINES, NO_TOTAL, bar, launch, read, smoothed
from tests.samples import expected

every_format = pytest.mark.parametrize("name", LINES)
HF = "hf-trainer-stdout"
NO_TOKENS = (*ELAPSED, *NO_TOTAL, "nemo", "timm")
WITH_CLOCK = (HF, "megatron-lm", "torchtitan", "maxtext", "modded-nanogpt", "olmo-core")


def flags_for(name, total=1000):
    return f"--gpus 8 --total-steps {total}" if name in NO_TOTAL else "--gpus 8"


@pytest.fixture
def track(flopsheet, tmp_path):
    def run(text, flags="--gpus 8"):
        (tmp_path / "train.log").write_bytes(text if isinstance(text, bytes) else text.encode())
        return flopsheet("track --json --price 2", tmp_path / "train.log", flags).json

    return run


@pytest.mark.parametrize("sample", expected("logs"))
def test_a_real_log_gives_its_known_values(flopsheet, sample):
    output = flopsheet("track --json --gpus 4", sample["path"]).json
    numbers = {name: float(sample[name]) if sample[name] else None for name in list(sample)[4:8]}
    if sample["tokens_scope"] == "per GPU":
        numbers["tokens_per_second"] *= 4
    if sample["file"] == "hf_state_checkpoint_no_time.json":
        assert (output["likely"], output["needs"]) == (None, ["elapsed"])
    assert output["format"] == sample["format"]
    assert (output["last_step"], output["total_steps"]) == (numbers["last_step"], numbers["total_steps"])
    for name in ("seconds_per_step", "tokens_per_second"):
        assert output[name] == (numbers[name] and approx(numbers[name], rel=0.02))


def test_every_format_is_tried():
    # Keras and the MetricLogger do not time single steps. test_trainer_files.py has their cases.
    assert {*LINES, "hf-trainer-state", "progress-bar", "keras", "metric-logger"} == FORMATS.keys()


@every_format
def test_warm_up_counts_toward_cost_but_not_speed(track, name):
    output = track(launch(name, [60] + [4] * 99), flags_for(name))
    assert (output["format"], output["last_step"], output["total_steps"]) == (name, 100, 1000)
    assert output["seconds_per_step"] == approx(4, rel=0.01)
    assert output["tokens_per_second"] == (None if name in NO_TOKENS else approx(16_000, rel=0.01))
    assert output["remaining_hours"] == approx(900 * 4 / 3600, rel=0.01)
    assert output["likely"]["cost_usd"] == approx((60 + 999 * 4) / 3600 * 8 * 2, rel=0.02)
    assert output["low"]["cost_usd"] < output["likely"]["cost_usd"] < output["high"]["cost_usd"]


def test_a_garbled_clock_does_not_crash_the_reader():
    assert read(launch(HF, [2] * 30) + "\r 3%|#| 31/1000 [1:999:00<3 days, 20:10, 2.00s/it]").last_step == 31


@every_format
def test_a_last_line_that_is_cut_anywhere_does_no_harm(name):
    whole, longer = (launch(name, [4.25] * count).encode() for count in (3, 4))
    for end in range(len(whole), len(longer) + 1):
        summary = read(longer[:end])
        assert summary.last_step in (3, 4)
        assert summary.seconds_per_step == approx(4.25, rel=0.06 if name in ELAPSED else 0.01), longer[
            len(whole) : end
        ]
    assert read(longer.rstrip()).last_step == 4


def test_a_line_that_was_cut_by_a_crash_does_not_set_the_speed():
    cut = LINES["megatron-lm"](51, 9, 109, 1000).partition("global")[0]
    assert read(launch("megatron-lm", [2] * 50) + cut + "\n").seconds_per_step == 2


@every_format
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("cp1252", "replace"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: "".join(f"3: {line}\n" for line in text.split("\n")),
        lambda text: "".join(f"{line}\n{line}\n" for line in text.split("\n")) if "\r" not in text else text,
    ],
    ids=["utf-16", "bom", "ansi", "crlf", "no-break spaces", "trailing spaces", "rank prefix", "every rank"],
)
def test_a_log_as_people_save_it_reads_like_a_clean_one(name, saved):
    text = launch(name, [9] + [2] * 30)
    assert read(saved(text)) == read(text)


@every_format
def test_the_chunk_size_does_not_change_the_summary(name):
    content, reader, rng = launch(name, [9] + [2] * 30).encode(), LogReader("train.log"), random.Random(1)
    source = io.BytesIO(content)
    while piece := source.read(rng.randint(1, 90)):
        reader.feed(piece)
        if source.tell() > len(content) / 2:
            reader.peek()
    assert reader.finish() == read(content)


@every_format
@pytest.mark.parametrize("banner", [True, False])
def test_a_resume_pays_for_lost_steps_and_not_for_the_wait(track, name, banner):
    text = launch(name, [4] * 130) + "\nKilled\n" + launch(name, [4] * 20, 101, clock=40_000, banner=banner)
    output = track(text, flags_for(name))
    assert (output["last_step"], output["restarts"], output["earlier_stages"]) == (120, 1, 0)
    assert output["seconds_per_step"] == approx(4, rel=0.01)
    assert output["likely"]["wall_hours"] == approx((1000 + 30) * 4 / 3600, rel=0.005)


@every_format
def test_the_last_of_several_stages_is_the_run(track, name):
    text = launch(name, [9] * 200, total=200) + "\n" + launch(name, [2] * 40, total=600, clock=2000)
    output = track(text, flags_for(name, 600))
    assert (output["last_step"], output["total_steps"], output["earlier_stages"]) == (40, 600, 1)
    assert output["likely"]["wall_hours"] == approx(600 * 2 / 3600, rel=0.01)
    assert any("1 earlier stage, which took" in note for note in output["notes"])


@every_format
def test_a_lasting_slowdown_is_reported_and_forecast(track, name):
    output = track(launch(name, [4] * 180 + [6] * 60), flags_for(name))
    assert output["slowed_by"] == approx(1.5, rel=0.01)
    assert output["remaining_hours"] == approx(760 * 6 / 3600, rel=0.04)
    assert "since about step 1" in output["warnings"][0]


@every_format
def test_noise_and_a_hiccup_are_not_a_slowdown(track, name):
    rng = random.Random(3)
    output = track(launch(name, [4 * rng.uniform(0.9, 1.1) for _ in range(240)] + [8] * 3), flags_for(name))
    assert (output["slowed_by"], output["seconds_per_step"]) == (None, approx(4, rel=0.05))


@pytest.mark.parametrize("name", WITH_CLOCK)
def test_time_outside_the_steps_is_reported_and_expected_again(track, name):
    output = track(launch(name, [4] * 401, pauses=dict.fromkeys(range(50, 401, 100), 100)))
    assert output["outside_share"] == approx(0.2, abs=0.005)
    assert output["remaining_hours"] == approx(599 * 5 / 3600, rel=0.01)


@pytest.mark.parametrize("name", WITH_CLOCK)
def test_a_lone_pause_is_paid_for_once(track, name):
    output = track(launch(name, [4] * 201, pauses={100: 1800}))
    assert output["likely"]["wall_hours"] == approx(0.5 + 1000 * 4 / 3600, rel=0.01)
    assert output["high"]["wall_hours"] >= 5 * 0.5 + 1000 * 4 / 3600 - 0.05
    assert "One pause took 69%" in output["warnings"][0]


def test_a_days_silence_between_timestamps_is_a_wait_in_the_queue(track):
    output = track(launch("megatron-lm", [4] * 201, pauses={100: 86_400}))
    assert output["likely"]["wall_hours"] == approx(1000 * 4 / 3600, rel=0.01)
    assert (output["high"]["wall_hours"] > 25, "silent for 24 hours" in output["warnings"][0]) == (True, True)


def test_other_nodes_lines_are_not_a_restart():
    joined = "".join(launch("torchtitan", [4] * 50).replace("rank0", f"rank{rank}") for rank in range(8))
    assert read(joined) == read(launch("torchtitan", [4] * 50))
    bars = "".join(
        bar(step, 900, 1.5 * step + lag, 1.5) for step in range(1, 400) for lag in (5, 0)[:: (-1) ** step]
    )
    assert (read(bars).restarts, read(bars).seen_seconds) == (0, approx(600, abs=6))


@pytest.mark.parametrize(
    ("config", "total"),
    [
        ("max_iters = 5000 # short\n# max_iters = 600000", 5000),
        ("max_iters=600_000\nlr_decay_iters = max_iters", 600_000),
        ("max_iters = 5 * 1000", None),
    ],
)
def test_nanogpts_echoed_config_is_read_as_python_would(config, total):
    assert read(f"{config}\n" + launch("nanogpt", [1] * 9, banner=False)).total_steps == total


def test_torchtitans_batch_and_rate_give_its_gpus(track):
    output = track(launch("torchtitan", [4] * 9), "--gpus 32")
    assert "The log says 8 GPUs, and you gave 32." in output["warnings"]


@every_format
def test_the_range_narrows_and_contains_the_end(track, name):
    rng = random.Random(7)
    times = [3 * rng.lognormvariate(0, 0.05) for _ in range(1000)]
    output = [track(launch(name, times[:done]), flags_for(name)) for done in (10, 100, 500, 900)]
    widths = [forecast["high"]["wall_hours"] - forecast["low"]["wall_hours"] for forecast in output]
    assert widths == sorted(widths, reverse=True)
    assert all(
        forecast["low"]["wall_hours"] < sum(times) / 3600 < forecast["high"]["wall_hours"]
        for forecast in output
    )
    assert (output[1]["high"]["cost_usd"] / output[1]["low"]["cost_usd"] > 2) is (name == "verl")


@pytest.mark.parametrize("banner", ["", "Continuing training from global step 5000\n"])
def test_a_resumed_bars_rate_is_ignored_until_its_jump_has_decayed(track, banner):
    for steps in (8, 25, 80):
        output = track(banner + smoothed([6] * steps, 9000, first=5001))
        assert output["seconds_per_step"] == approx(6, rel=0.02)
        assert output["likely"]["wall_hours"] == approx(9000 * 6 / 3600, rel=0.02)


def test_a_stall_does_not_distort_the_step_time(track):
    output = track(smoothed([3] * 60 + [200] + [3] * 8, 500))
    assert (output["seconds_per_step"], output["slowed_by"]) == (approx(3, rel=0.02), None)


@pytest.mark.parametrize("banner", ["", "Total optimization steps = 1,000\n"])
def test_bars_of_evaluation_and_preparation_are_not_training(track, banner):
    loading = bar(4, 4, 20, 5, "Loading checkpoint shards: ") + "\n"
    evaluating = "\n" + "".join(bar(step, 5000, step / 20, 0.05) for step in range(0, 3000, 50))
    output = track(loading + banner + smoothed([2] * 40, 1000) + evaluating)
    assert (output["last_step"], output["total_steps"], output["seconds_per_step"]) == (40, 1000, 2)


def test_an_evaluation_before_training_is_not_the_run(track):
    for printed, steps in (("\n{'eval_loss': 2.0}\n", 2), ("\n", 40)):
        output = track(smoothed([0.5] * 20, 20) + printed + smoothed([2] * steps, 1000))
        assert (output["last_step"], output["total_steps"]) == (steps, 1000)


def test_another_trainers_bar_does_not_make_it_the_hugging_face_trainers():
    text = (
        launch("verl", [90] * 5, banner=False)
        + bar(5, 105, 450, 90, "Training Progress: ")
        + "\n"
        + bar(3, 9, 3, 1)
    )
    assert (read(text).format, read(text).total_steps) == ("verl", 105)


def test_validation_lines_are_not_steps():
    validating = "validate step: 20  loss:  7.1  memory: 9GiB(9%)  tps: 90,000\n"
    assert read(launch("torchtitan", [4] * 3) + validating * 5).tokens_per_gpu_second == 2000
    slow = "".join(
        f"step {step}: train loss 2.1, val loss 2.2\n" * (step % 3 > 0)
        + LINES["nanogpt"](step, 9 if step % 3 else 1, step, 0)
        for step in range(12)
    )
    assert read(slow).seconds_per_step == 1


@pytest.mark.parametrize("whole", [100, 140], ids=["beside the step", "inside it"])
def test_verls_validation_is_counted_once(whole):
    line = "step:{} - timing_s/gen:60.0 - timing_s/update_actor:39.0 - timing_s/testing:40.0 - timing_s/step:{}.0\n"
    summary = read("".join(line.format(step, whole) for step in range(1, 6)))
    assert (summary.seconds_per_step, summary.seen_seconds) == (100, 5 * 140)


def test_megatrons_batch_is_read_on_every_line(track):
    ramp = launch("megatron-lm", [1] * 50).replace("size:    64", "size:    16")
    output = track(ramp + launch("megatron-lm", [4] * 10, 51, clock=50, banner=False))
    assert (output["seconds_per_step"], output["tokens_per_second"], output["slowed_by"]) == (4, 16_000, None)


def state(*history, done=100, **fields):
    return json.dumps(
        {"best_metric": None, "global_step": done, "log_history": history, "max_steps": 100, **fields}
    )


def summary(runtime, rate, loss=1.0):
    return {"step": 100, "train_runtime": runtime, "train_steps_per_second": rate, "train_loss": loss}


LOSSES = [{"step": step, "loss": 1.0} for step in range(10, 101, 10)]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        (state(*LOSSES, summary(700, 0.143), logging_steps=10), 7),
        (state(*LOSSES, summary(280, 0.143)), 7),
        (state(*LOSSES, summary(280, 0.357, loss=0.4), logging_steps=10), None),
        (state({"step": 50, "eval_runtime": 9, "eval_code_runtime": 3, "loss": float("nan")}, done=50), None),
        (
            state(
                *({"step": 10 * n, "train_runtime": 70 * m} for n, m in enumerate((1, 2, 3, 1, 2), 1)),
                done=50,
            ),
            7,
        ),
    ],
    ids=["whole", "resumed", "resumed, in an old version", "a checkpoint", "a resumed checkpoint"],
)
def test_a_state_files_time_is_that_of_its_last_launch(track, text, seconds):
    output = track(text)
    assert output["seconds_per_step"] == approx(seconds)
    assert (output["likely"] and 3600 * output["likely"]["wall_hours"]) == approx(seconds and 100 * seconds)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"Epoch 3 took 8 s, loss 2.1\n", "nanochat, verl, torchtune"),
        (b"", "is empty"),
        (gzip.compress(b"iter 1: loss 1, time 5ms"), "compressed"),
        (random.Random(0).randbytes(5000), "the steps done and the time"),
        (state(*LOSSES)[:-40].encode(), "not valid JSON"),
        (b'{"other": 1, "global_step": "many", "log_history": []}', "needs a global_step"),
    ],
)
def test_a_file_that_is_not_a_log_is_rejected(content, words):
    with pytest.raises(InputError, match=words):
        read(content)


class LongLog(io.RawIOBase):
    """A long log that is never in memory: two stages, and the second is resumed and slows."""

    def __init__(self):
        parts = [(3, 1, 50_000, 50_000), (1, 1, 90_000, 900_000), (2, 80_001, 60_000, 900_000)]
        self.pieces = (
            launch("nanochat", [seconds] * 5000, first + done, total, done, banner=not done).encode()
            for seconds, first, steps, total in parts
            for done in range(0, steps, 5000)
        )

    def read(self, _size):
        return next(self.pieces, b"")


@pytest.mark.slow
def test_a_long_log_is_sampled_in_bounded_memory():
    tracemalloc.start()
    summary = read_log(LongLog(), "train.log")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (summary.last_step, summary.total_steps, summary.seconds_per_step) == (140_000, 900_000, 2)
    assert (summary.earlier_stages, summary.restarts) == (1, 1)
    assert summary.seen_seconds == approx(90_000 + 2 * 60_000, rel=0.01)
    assert peak < 12e6  # of a log of 25 MB


@pytest.mark.parametrize("banner", [True, False])
def test_sampling_loses_no_launch_of_a_requeued_run(track, banner):
    padding = " " * 120
    text = "".join(launch(HF, [2] * 2500, first, 100_000, banner=banner) for first in range(1, 40_000, 2500))
    output = track(text.replace("]", f"]{padding}"))
    assert output["so_far"]["wall_hours"] == approx(40_000 * 2 / 3600, rel=0.01)


def test_sampling_keeps_the_share_of_validation(track):
    line = "step:{} - timing_s/gen:60.0 - timing_s/step:60.0{}" + " - a/b:0.1" * 300 + "\n"
    text = "".join(
        line.format(step, " - timing_s/testing:600.0" * (step % 20 == 0)) for step in range(1, 2501)
    )
    assert track(text, "--gpus 8 --total-steps 4000")["likely"]["wall_hours"] == approx(100, rel=0.05)
