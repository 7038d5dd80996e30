"""What is particular to each trainer's lines: epochs, validation, accumulation and other loggers."""

import json
from pathlib import Path

import pytest
from pytest import approx

from costcore import InputError
from flopsheet.tracking import looks_like_log
from tests.flopsheet.tracking.logs import LINES, launch, read, smoothed, sweep

FIXTURES = Path(__file__).parents[2] / "fixtures" / "logs"


@pytest.fixture
def track(flopsheet, tmp_path):
    def run(text, flags=""):
        (tmp_path / "train.log").write_text(text, encoding="utf-8")
        return flopsheet("track --json --gpus 8 --price 2", tmp_path / "train.log", flags).json

    return run


@pytest.mark.parametrize(
    ("name", "flags", "steps", "seconds"),
    [
        ("llama-factory", "", 2000, 5.4),
        ("ms-swift", "", 240, 60),
        ("nemo", "", 4000, 3.6),
        ("maxtext", "--total-steps 10000", 10_000, 4.5),
        ("llm.c", "", 18_000, 0.4),
        ("modded-nanogpt", "", 6000, 0.24),
        ("olmo-core", "", 12_000, 6),
        ("deepspeed", "--total-steps 5000", 5000, 7.2),
        ("litgpt", "--total-steps 3600", 3600, 4 * 0.5),
        ("keras", "", 40 * 600, 450 / 600),
        ("timm", "--epochs 30", 30 * 1250, 0.48),
    ],
)
def test_a_steady_run_takes_its_steps_times_their_time(track, name, flags, steps, seconds):
    text = (FIXTURES / f"{name}.log").read_text()
    output = track(text, flags)
    assert (output["format"], output["total_steps"], looks_like_log(text)) == (name, steps, True)
    assert output["seconds_per_step"] == approx(seconds)
    assert output["likely"]["wall_hours"] == approx(steps * seconds / 3600)
    assert track(text)["needs"] == (["total_steps"] if flags else [])


@pytest.mark.parametrize("name", ["llama-factory", "ms-swift"])
def test_a_clock_may_pass_a_day(name):
    summary = read(launch(name, [3000] * 70))
    assert (summary.seconds_per_step, summary.seen_seconds, summary.restarts) == (3000, 210_000, 0)


def test_a_precise_timestamp_does_not_make_a_coarse_clock_precise():
    lines = launch("llama-factory", [0.4] * 200).splitlines(keepends=True)
    text = "".join(f"2026-03-02T09:00:00.123Z {line}" for line in lines)
    assert read(text).seconds_per_step == approx(0.4)


def test_a_timestamp_with_no_year_gives_no_finish_date():
    summary = read(launch("maxtext", [4] * 9))
    assert (summary.has_clock, summary.ends_at) == (True, None)


def test_llama_factorys_prediction_is_not_training():
    predicting = '{"current_steps": 5, "total_steps": 90, "percentage": 5.5, "elapsed_time": "0:00:09"}\n'
    assert read(launch("llama-factory", [4] * 50) + predicting).last_step == 50


def test_llama_factorys_keys_may_be_in_any_order():
    text = launch("llama-factory", [30] * 5)
    rows = [json.dumps(json.loads(line), sort_keys=True) for line in text.splitlines()]
    assert read("\n".join(rows) + "\n") == read(text)


def test_ms_swifts_jsonl_is_not_taken_for_a_state_file():
    text = launch("ms-swift", [30] * 5, total=5).replace("'", '"')
    summary = read(text + json.dumps({"best_metric": None, "global_step": 5, "log_history": []}) + "\n")
    assert (summary.format, summary.seen_seconds) == ("ms-swift", 150)


def test_modded_nanogpts_clock_reset_is_not_a_restart():
    warm_up = "".join(
        f"step:{step}/1000 train_loss:9.1 train_time:{60_000 + 200 * step}ms step_avg:nanms\n"
        for step in range(1, 11)
    )
    summary = read(warm_up + launch("modded-nanogpt", [0.2] * 30, first=11))
    assert (summary.restarts, summary.seconds_per_step) == (0, approx(0.2))


@pytest.mark.parametrize("name", ["ms-swift", "nemo", "deepspeed"])
def test_a_finished_stray_bar_does_not_hide_the_steps(name):
    text = sweep(40, 1) + launch(name, [4] * 20)
    if name == "nemo":
        text += "`Trainer.fit` stopped: `max_steps=20` reached.\n"
    assert read(text).format == name


@pytest.mark.parametrize(
    "trainer", [smoothed([4] * 20, 500) + "\n", launch("megatron-lm", [4] * 20, total=500)]
)
def test_deepspeeds_timer_gives_way_to_the_trainer_that_runs_it(trainer):
    assert read(trainer + launch("deepspeed", [4] * 20, banner=False)).total_steps == 500


def test_a_resumed_deepspeed_run_is_numbered_by_its_engine():
    text = "".join(
        f"[INFO] [logging.py:96:log_dist] [Rank 0] step={7000 + step}, skipped=0, lr=[0.0001]\n"
        + LINES["deepspeed"](step, 4, 4 * step, 0)
        for step in range(10, 101, 10)
    )
    assert (read(text).last_step, read(text).seconds_per_step) == (7100, 4)


def test_litgpts_pretraining_logs_one_iteration_of_each_step():
    text = "".join(
        f"Epoch 1 | iter {16 * step} step {step} | loss train: 2.6, val: n/a | iter time: 250.00 ms (step) "
        f"remaining time: 1 day, 2:00:00\niter {16 * step}: val loss 2.5000, val time: 9000.00 ms\n"
        for step in range(10, 60, 10)
    )
    assert (read(text).last_step, read(text).seconds_per_step) == (50, 16 * 0.25)


def metric_logger(epochs, size, header="Epoch: [{}/100]", first=0):
    """Steps of 0.5 s. Each epoch's first takes 10 s more, which shows in the average of the last 20."""
    lines = []
    for epoch in range(first, first + epochs):
        for index in sorted({*range(0, size, 10), size - 1}):
            seconds = 0.5 + 10 / (index + 1) * (index < 20)
            lines.append(
                f"{header.format(epoch)}  [{index:4}/{size}]  eta: 1 day, 0:10:00  loss: {epoch}.1 (6.9)  "
                f"time: {seconds:.4f}  data: 0.0001  max mem: 9000\n"
            )
        lines.append(
            "Test:  [ 0/40]  eta: 0:01:00  loss: 1.1 (1.1)  time: 3.0000  data: 2.0  max mem: 9000\n"
        )
    return "".join(lines)


@pytest.mark.parametrize("size", [501, 502, 510])
@pytest.mark.parametrize(
    ("banner", "header"), [("", "Epoch: [{}/100]"), ("Start training for 100 epochs\n", "Epoch: [{}]")]
)
def test_the_metric_loggers_steps_are_counted_across_epochs(track, size, banner, header):
    output = track(banner + metric_logger(30, size, header))
    assert (output["format"], output["total_steps"], output["restarts"]) == ("metric-logger", 100 * size, 0)
    assert output["seconds_per_step"] == 0.5
    assert output["remaining_hours"] == approx(70 * (0.5 * size + 10) / 3600, rel=0.01)
    assert output["likely"]["wall_hours"] == approx(100 * (0.5 * size + 10) / 3600, rel=0.01)


def test_a_resumed_vision_run_repeats_its_epoch():
    summary = read(metric_logger(3, 500) + metric_logger(2, 500, first=2).replace("(6.9)", "(6.8)"))
    assert (summary.steps_done, summary.restarts, summary.repeated_steps) == (2000, 1, 500)


def test_dinov2s_one_loop_is_the_whole_run():
    assert read(metric_logger(1, 500, "Training")).total_steps == 500


def _eta(seconds):
    return f"{seconds // 60:.0f}:{seconds % 60 // 1:02.0f}" if seconds > 60 else f"{seconds // 1:.0f}s"


# A frame during an epoch, and the epoch's last line. Steps of over a second are rounded to whole seconds.
KERAS = {
    "2, verbose=1": (
        "\b\b\b\r{step:3}/{size} [=>....] - ETA: {eta} - loss: 2.1",
        "\b\b\b\r{size}/{size} [======] - {took}s 1s/step - loss: 2.1 - val_loss: 2.2\n",
    ),
    "3, verbose=1": (
        "\r\x1b[1m{step:3}/{size}\x1b[0m \x1b[32m━\x1b[0m\x1b[37m━━\x1b[0m \x1b[1m{eta}\x1b[0m 1s/step - acc: 0.1 - loss: 2.1",
        "\r\x1b[1m{size}/{size}\x1b[0m \x1b[32m━━━\x1b[0m \x1b[1m{took}s\x1b[0m 1s/step - acc: 0.1 - loss: 2.1\n",
    ),
    "2, verbose=2": ("", "{size}/{size} - {took}s - loss: 2.1 - val_loss: 2.2 - {took}s/epoch - 1s/step\n"),
    "3, verbose=2": ("", "{size}/{size} - {took}s - 1s/step - acc: 0.1 - loss: 2.1\n"),
}
every_keras = pytest.mark.parametrize("version", KERAS)


def keras(version, epochs, size=500, until=None):
    """Steps of 1.4 s and 100 s of validation in each epoch. The launch's first step takes 60 s more."""
    (frame, last_line), lines = KERAS[version], []
    for epoch in epochs:
        compiling = 60 * (epoch == epochs[0])
        lines.append(f"Epoch {epoch}/40\n")
        for step in range(1, (until or size) + 1):
            eta = _eta((size - step) * (1.4 + compiling * (step == 1)))
            lines.append(frame.format(step=step, size=size, eta=eta))
        if not until:
            lines.append(last_line.format(size=size, took=round(1.4 * size) + 100 + compiling))
    return "".join(lines)


@every_keras
def test_keras_pays_for_validation_in_every_epoch_and_for_compilation_once(track, version):
    evaluating = KERAS[version][1].format(size=70, took=30)
    output = track(keras(version, range(1, 5)) + evaluating)
    assert (output["last_step"], output["total_steps"], output["restarts"]) == (2000, 20_000, 0)
    assert output["so_far"]["wall_hours"] == approx((60 + 4 * 800) / 3600, rel=0.01)
    assert output["remaining_hours"] == approx(36 * 800 / 3600, rel=0.01)


@pytest.mark.parametrize("version", ["2, verbose=1", "3, verbose=1"])
def test_keras_is_forecast_during_its_first_epoch(track, version):
    output = track(keras(version, [1], until=100) + "\n")
    assert (output["last_step"], output["seconds_per_step"]) == (100, approx(1.4, rel=0.01))
    assert output["likely"]["wall_hours"] == approx((60 + 20_000 * 1.4) / 3600, rel=0.01)


@every_keras
def test_a_resumed_keras_run_pays_for_its_lost_epochs(version):
    resumed = keras(version, range(4, 7)).replace("2.1", "2.0")
    summary = read(keras(version, range(1, 6)) + resumed)
    assert (summary.steps_done, summary.restarts, summary.earlier_stages) == (3000, 1, 0)
    assert summary.seen_seconds == approx(2 * 60 + 8 * 800, rel=0.01)


def test_sampling_loses_none_of_kerass_epochs(track):
    output = track(keras("3, verbose=1", range(1, 6), size=15_000))
    assert (output["last_step"], output["restarts"]) == (75_000, 0)
    assert output["likely"]["wall_hours"] == approx(40 * (15_000 * 1.4 + 100) / 3600, rel=0.01)


@pytest.mark.parametrize("ending", ["61ms/step - loss: 2.1", "loss: 2.1 - 2s/epoch - 61ms/step"])
def test_a_short_keras_epoch_is_timed_by_its_steps(ending):
    text = "".join(f"Epoch {epoch}/9\n40/40 - 2s - {ending}\n" for epoch in range(1, 5))
    assert read(text).seconds_per_step == approx(0.061)


def test_an_epoch_count_alone_is_not_a_keras_log():
    with pytest.raises(InputError, match="no line that Flopsheet recognizes"):
        read("Epoch 1/40\ntrain loss 2.1\nEpoch 2/40\n")
