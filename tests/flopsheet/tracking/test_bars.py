"""Which progress bar is the run. The expected values are calculated from each log's bars."""

from pathlib import Path

import pytest
from pytest import approx

from flopsheet.state import links
from flopsheet.tracking.inputs import TrackInputs
from tests.flopsheet.requests.stores import store_on
from tests.flopsheet.tracking.logs import bar, read, sweep
from tests.flopsheet.tracking.test_tracking import approved
from tests.pages.driver import Visitor

FIXTURES = Path(__file__).parents[2] / "fixtures" / "bars"
LOSS = "\n{'loss': 1.2, 'learning_rate': 0.0001, 'epoch': 0.3}\n"


@pytest.fixture
def track(flopsheet, tmp_path):
    def run(text, flags="--json"):
        (tmp_path / "train.log").write_text(text, encoding="utf-8")
        return flopsheet("track --gpus 1 --price 2", tmp_path / "train.log", flags)

    return run


@pytest.mark.parametrize(
    ("name", "flags", "step", "seconds", "hours"),
    [
        ("epoch-bar-a", "", 40, 12, 4 * 300 * 12 / 3600),
        ("inner-bar-a", "", 6, 270, 200 * 270 / 3600),
        ("stray-bar-a", "--epochs 2", 1500, 0.8, 2 * 5000 * 0.8 / 3600),
        ("tail-eval-a", "", 412, 6, 1500 * 6 / 3600),
        ("finished-screen-a", "", 600, 9, 1.5),
        ("titled-bar-a", "", 40, 8, 1800 * 8 / 3600),
        ("lightning-a", "--total-steps 27000", 2000, 0.5, 27_000 * 0.5 / 3600),
        ("bare-bar-a", "", 40, 24, 300 * 24 / 3600),
        ("notebook-bar-a", "", 151, 10, 900 * 10 / 3600),
    ],
)
def test_logs_from_bug_reports(flopsheet, name, flags, step, seconds, hours):
    output = flopsheet(f"track --json --gpus 2 --price 2 {flags}", FIXTURES / f"{name}.log").json
    assert (output["last_step"], output["seconds_per_step"]) == (step, approx(seconds))
    assert output["likely"]["wall_hours"] == approx(hours, rel=0.005)


STYLES = {
    "a host's prefix": (sweep(900, 4, "gpu-03: Train: ", 100), 100, 900, 4),
    "SageMaker": (sweep(900, 4, until=100).replace("\r", "#015") + LOSS, 100, 900, 4),
    "a notebook widget": ("Epoch 2/3: 33%\n 100/300 [06:40<13:20, 4.00s/it, loss=1.1]\n", 400, 900, 4),
    "a finished notebook bar": ("[900/900 1:00:00, Epoch 3/3]\n", 900, 900, 4),
    "a notebook in evaluation": (
        "[101/900 06:40 < 53:16, 0.25 it/s, Epoch 0.33/3]\n[12/50 00:03 < 00:10, 3.50 it/s]\n",
        *(101, 900, 4),
    ),
    "Lightning with Rich": (
        "Epoch 1/2  ━━━━╸━━━━━━━ 100/300 0:06:40 • 0:13:20 0.25it/s v_num: 3.000\n",
        *(400, 900, 4),
    ),
    "Rich, with days left": (
        "Epoch 0/0  ━━━━╸━━━━━━━ 100/900 5:33:20 • 1 day, 20:26:40 0.01it/s v_num: 3.000\n",
        *(100, 900, 200),
    ),
    "Lightning's coarse rate": (
        "max_epochs: 3\nEpoch 0:  33%|###   | 100/300 [1:51:40<3:43:20,  0.01it/s, v_num=3]\n",
        *(100, 900, 67),
    ),
    "NeMo, with no rate": (
        "max_epochs: 3\nEpoch 1: :  33%|###   | 100/300 [06:40<13:20, v_num=0, reduced_train_loss=2.1]\n",
        *(400, 900, 4),
    ),
    "YOLO": (
        sweep(300, 4, "  1/3   2.5G   1.2   640: ") + sweep(50, 1, "Class Images mAP50 mAP50-95): "),
        *(300, 900, 4),
    ),
    "a screen with one line for each epoch": (
        bar(300, 300, 1200, 4, "Epoch 1/3: ") + "\n" + bar(300, 300, 1200, 4, "Epoch 2/3: "),
        *(600, 900, 4),
    ),
    "epochs of unequal length": (
        sweep(300, 4, "Epoch 1/3: ") + sweep(310, 4, "Epoch 2/3: ", 100),
        *(400, 930, 4),
    ),
    "a screen with epochs in lines": (
        "".join(f"Epoch {epoch}/3\n" + bar(300, 300, 1200, 4) + "\n" for epoch in (1, 2)),
        *(600, 900, 4),
    ),
    "an erased bar that is seldom drawn": (
        "Epoch 1/3\n" + sweep(300, 4, until=200) + "Epoch 2/3\n" + sweep(300, 4, until=100),
        *(400, 900, 4),
    ),
    "epochs in their summaries": (
        sweep(300, 4, "Train: ") + "Epoch 1/3, loss 2.1\n" + sweep(50, 0.1) + sweep(300, 4, "Train: ", 100),
        *(400, 900, 4),
    ),
    "a screen in mid-run": (bar(0, 900, 0, None) + 3 * LOSS + bar(100, 900, 400, 4), 100, 900, 4),
    "an evaluation just after a loss": (
        sweep(900, 4, until=100) + LOSS + bar(2, 8, 1, 0.5),
        *(100, 900, 4),
    ),
    "a loss just after an evaluation": (bar(3, 8, 1, 0.5) + LOSS + bar(100, 900, 400, 4), 100, 900, 4),
    "a long download": (
        "model.safetensors:  40%|##  | 400/999 [20:00<30:00, 3.00s/MB]\n" + sweep(900, 4, until=100),
        *(100, 900, 4),
    ),
    "a banner's total, with epochs in the title": (
        "Total optimization steps = 900\n" + sweep(900, 4, "Epoch 1/3: ", 100),
        *(100, 900, 4),
    ),
    "a tail that starts in an inner bar": (
        sweep(20, 1, "Train epoch [1/1]: ") + bar(100, 900, 9000, 90, "Steps: "),
        *(100, 900, 90),
    ),
}


@pytest.mark.parametrize("style", STYLES)
def test_each_style_of_bar_is_read(track, style):
    text, step, total, seconds = STYLES[style]
    output = track(text).json
    assert (output["last_step"], output["total_steps"], output["earlier_stages"]) == (step, total, 0)
    assert output["seconds_per_step"] == approx(seconds, rel=0.01)
    assert 3600 * output["likely"]["wall_hours"] == approx(total * seconds, rel=0.04)


UNKNOWN_LENGTHS = {
    "Lightning": sweep(300, 4, "Epoch 0: ", 100, ", v_num=1"),
    "a finished epoch": sweep(300, 4, "Epoch 1: "),
    "counted from zero": sweep(300, 4, "Epoch 0/3: ", 100),
    "a bar that starts again": sweep(300, 4, "Training: ") + sweep(300, 4, "Training: ", 100),
    "epochs in the config": "epochs: 3\n" + sweep(300, 4, "Training: ", 100),
    "a limit on steps": "max_epochs: 1000\nmax_steps: 500\n" + sweep(300, 4, "Epoch 0: ", 100),
    "inner updates alone": 3 * sweep(300, 4, "Train epoch [1/1]: "),
    "a line in mid-epoch": sweep(300, 4, until=100) + "Epoch 1/3, step 100, loss 2.1\n",
    "validation after the first pass": sweep(300, 4, "Training: ") + sweep(50, 1, "Evaluating: ", 20),
    "a fold": sweep(300, 4, "Fold 1/5: ", 100, ", loss=1.2"),
    "batches": sweep(300, 4, "Training: ", 100).replace("s/it", "s/batch"),
    "an iterable data set": "Epoch 0: |          | 150/? [10:00<00:00,  0.25it/s, v_num=3]\n",
}


@pytest.mark.parametrize("case", UNKNOWN_LENGTHS)
def test_one_epoch_is_not_forecast_as_the_whole_run(track, case):
    output = track(UNKNOWN_LENGTHS[case], "--json --budget 100").json
    assert (output["total_steps"], output["likely"], output["is_over"]) == (None, None, None)
    assert (output["seconds_per_step"], output["needs"]) == (approx(4), ["total_steps"])
    printed = track(UNKNOWN_LENGTHS[case], "--budget 100").out
    assert ("inside" in printed, "has ended" in printed, "--total-steps" in printed) == (False, False, True)


@pytest.mark.parametrize("options", ["", "--json", "--follow --every 3600"])
@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (UNKNOWN_LENGTHS["Lightning"], "only one epoch"),
        ("Fold 1/4\n" + sweep(900, 4, until=100) + LOSS, "More folds"),
    ],
    ids=["epochs", "folds"],
)
def test_every_output_says_why_the_length_is_unknown(track, monkeypatch, options, text, reason):
    monkeypatch.setattr("flopsheet.cli.track.time.sleep", lambda seconds: None)
    assert reason in track(text, options).out


def test_a_requests_steps_are_not_taken_for_an_epochs_batches(track, tmp_path):
    store = store_on(path=tmp_path / "ledger.db")
    request = approved(store)
    assert "Add --epochs" in track(UNKNOWN_LENGTHS["Lightning"], f"--request {request}").out
    assert store.get(request).outlook is None
    track(UNKNOWN_LENGTHS["Lightning"], f"--follow --request {request}").refused("--epochs")


def test_epochs_are_rejected_for_a_bar_that_covers_the_run(track):
    track(sweep(900, 4, until=100) + LOSS, "--epochs 3").refused("--epochs", "--total-steps")


def test_typed_epochs_multiply_a_bar_that_gives_no_sign_of_them(track):
    assert track(sweep(300, 4, "Training: ", 100), "--json --epochs 3").json["total_steps"] == 900


@pytest.mark.parametrize("title", ["Epoch {}/5: ", "Training: "])
@pytest.mark.parametrize("lag", [1, 2, 3])
def test_a_lagging_rank_does_not_add_an_epoch(title, lag):
    drawings = [
        bar(step, 200, step / 2, 0.5, title.format(epoch)) for epoch in (1, 2, 3) for step in range(201)
    ][:500]
    summary = read("".join(ahead + behind for ahead, behind in zip(drawings[lag:], drawings, strict=False)))
    assert (summary.last_step, summary.restarts) == (497, 0)


def test_a_resumed_epoch_is_paid_for_twice(track):
    first = sweep(300, 4, "Epoch 1/3: ") + sweep(300, 4, "Epoch 2/3: ", 200)
    output = track(first + "Killed\n" + sweep(300, 4, "Epoch 2/3: ", 150)).json
    assert (output["last_step"], output["restarts"], output["failure"]) == (450, 1, None)
    assert 3600 * output["likely"]["wall_hours"] == approx((900 + 200) * 4, rel=0.01)


def test_epochs_are_counted_through_the_sampled_part_of_a_long_log():
    text = "".join(sweep(2000, 2, f"Epoch {epoch}/400: ", postfix=" " * 200) for epoch in range(1, 101))
    summary = read(text)
    assert len(text) > 4 * 2**20
    assert (summary.last_step, summary.total_steps, summary.restarts) == (200_000, 800_000, 0)
    assert summary.seen_seconds == approx(400_000, rel=0.01)


TWO_BARS = sweep(400, 3) + sweep(500, 2, until=100)


@pytest.mark.parametrize(
    "text",
    [
        TWO_BARS,
        sweep(400, 3, until=200, first=150),
        sweep(400, 3, "Map: "),
        sweep(200, 3) + LOSS + "{'train_runtime': 600.0, 'train_loss': 1.0}\n" + sweep(900, 4, until=20),
        sweep(300, 4, "Epoch 1/3: ") + sweep(100, 1, "Epoch 1/3: ", 50),
    ],
    ids=[
        "two long bars",
        "a tail",
        "preparation alone",
        "a stage or a prediction",
        "one title for two loops",
    ],
)
def test_an_unclear_bar_is_a_question(track, text):
    track(text, "--budget 100").refused("which progress bar", "Answer with --bar ")


def test_the_answer_chooses_the_bar(track):
    assert track(TWO_BARS, "--json --bar untitled:500").json["remaining_hours"] == approx(400 * 2 / 3600)
    track(TWO_BARS, "--bar train").refused("no progress bar named train", "--bar untitled:400")


def test_the_page_asks_for_the_bar_and_the_epochs_even_after_a_reload():
    visitor = Visitor("track").upload("log", "train.log", 2 * (sweep(400, 3) + sweep(500, 2)))
    assert "Which is it?" in visitor.answer
    visitor = Visitor("track", token=links.to_token(visitor.app_state)).set("track.bar", "untitled:400")
    assert "How many epochs" in visitor.answer
    visitor.type({"track.epochs": "6", "track.gpus": "3", "track.price": "2"})
    assert "At step 800 of 2,400" in visitor.answer

    visitor.upload("log", "other.log", UNKNOWN_LENGTHS["Lightning"])
    assert (visitor.app_state.track.bar, visitor.figures["Likely cost"]) == (None, "unknown")


@pytest.mark.parametrize(
    ("before", "title"),
    [
        ("Training for 8 epochs", "Training: "),
        ("+ python train.py --epochs 8 --lr 3e-4", "Training: "),
        ("  MAX_EPOCH: 8", "Train: "),
        ("num_train_epochs=8", "Train: "),
        ("num_epochs: 8", "Steps: "),
        ("", "Fold 1/4 Epoch 1/2: "),
        ("", "Epoch 1/8 shard 1/4: "),
        ("===== Fold 1/4 =====", "Epoch 1/2: "),
        ("Trial 1 of 4", "Training: "),
        ("max_steps: 1500", "Epoch 1/8: "),
    ],
)
def test_a_bar_that_may_not_be_the_whole_run_gives_no_forecast(track, before, title):
    output = track(f"{before}\n" + sweep(1000, 2, title, 700)).json
    assert (output["likely"], output["needs"]) == (None, ["total_steps"])


@pytest.mark.parametrize(
    ("before", "title", "total"),
    [
        ("warmup_epochs: 2", "Training: ", 1000),
        ("===== Fold 4/4 =====", "Epoch 1/2: ", 2000),
        ("max_steps: 1000", "Epoch 1/8: ", 1000),
        ("  total optimization steps / steps: 1000\nepoch 1/8", "steps: ", 1000),
        ("max_steps: 50000", "Epoch 1/8: ", 8000),
    ],
)
def test_the_total_is_read_despite_similar_settings(track, before, title, total):
    assert track(f"{before}\n" + sweep(1000, 2, title, 700)).json["total_steps"] == total


def test_a_total_that_is_only_assumed_says_so_and_clears_nothing_typed(track):
    early, later = (sweep(1000, 2, "Training: ", step) for step in (500, 700))
    assert "assumed: the bar is the whole run" in track(early, "").out
    typed = TrackInputs(reading=read(early), epochs=8, total_steps=8000).with_log(read(later))
    assert (typed.epochs, typed.total_steps) == (8, 8000)
