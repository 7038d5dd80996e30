"""Runs of image and audio models."""

import numpy as np
import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.catalog.models import preset, preset_rows
from costcore.estimator import estimate_grid
from costcore.estimator.cautions import Caution

RESNET = Scenario.build(model="resnet-50", samples=1_281_167, passes=90, gpu="a100", gpus=8, price=2)
WHISPER = Scenario.build(model="whisper-small", audio_hours=1000, gpu="a100", gpus=8, price=2)
PRESETS = [id_ for id_ in preset_rows() if preset(id_).sample]


def test_imagenet_by_hand():
    # timm lists 4.11 GMACs, and NVIDIA measured 2,078 images per second on each of 8 A100s.
    result = estimate(RESNET)
    assert result.flops == approx(1_281_167 * 90 * 3 * 2 * 4.11e9, rel=0.01)
    assert result.as_dict()["samples_per_second"] == approx(2078, rel=0.2)
    assert result.low.gpu_hours < 1_281_167 * 90 / 2078 / 3600 < result.high.gpu_hours


def test_a_measured_speed_needs_no_model_of_it():
    run = RESNET.edit(samples=1.8e6, passes=2, samples_per_second=1000)
    assert estimate(run).textbook.gpu_hours == approx(1)
    timed_steps = RESNET.edit(steps=9000, batch_sequences=256, seconds_per_step=0.4)
    assert estimate(timed_steps).textbook.wall_hours == approx(1)


def test_a_measured_speed_is_rescaled_to_another_resolution():
    measured = RESNET.edit(samples_per_second=1000, micro_batch=128)
    before, after = estimate(measured), estimate(measured.edit(resolution=448))
    assert after.run.measured_with.resolution is None
    assert 3 < after.likely.gpu_hours / before.likely.gpu_hours < 4
    assert after.high.gpu_hours / after.likely.gpu_hours > before.high.gpu_hours / before.likely.gpu_hours


def test_whisper_pays_for_its_padded_window():
    # 120,000 full windows of 420.3 GFLOPs forward, or 600,000 clips of 6 s at 393.3, by PyTorch's counter.
    assert estimate(WHISPER).flops == approx(120_000 * 3 * 420.3e9, rel=0.005)
    assert estimate(WHISPER.edit(clip_seconds=6)).flops == approx(600_000 * 3 * 393.3e9, rel=0.005)


def test_a_long_recording_is_cut_into_windows():
    assert estimate(WHISPER.edit(clip_seconds=600)).flops == approx(estimate(WHISPER).flops)
    assert estimate(WHISPER.edit(clip_seconds=40)).as_dict()["samples"] == 2 * 90_000


def test_audio_has_a_wider_range_and_says_why():
    image, audio = estimate(RESNET), estimate(WHISPER)
    assert audio.high.cost_usd / audio.low.cost_usd > 1.4 * image.high.cost_usd / image.low.cost_usd
    assert "no measurement" in audio.cautions[Caution.OUTSIDE_DATA]
    assert Caution.OUTSIDE_DATA not in image.cautions


def test_lora_saves_a_third_of_the_weights_flops_and_most_of_the_state():
    assert estimate(RESNET.edit(method="lora")).flops == approx(estimate(RESNET).flops * 2 / 3)
    sdxl = Scenario.build(model="sdxl", samples=1000, gpu="rtx-4090", gpus=1, optimizer="adamw")
    assert (estimate(sdxl).fits, estimate(sdxl.edit(method="lora")).fits) == (False, True)
    assert "VAE" in estimate(sdxl).cautions[Caution.MODEL_NOTE]


def test_the_data_loader_warning_gives_the_rate_to_deliver():
    result = estimate(RESNET.edit(mfu=0.2))
    # 20% of 312 TFLOP/s, at 24.5 GFLOPs for each image.
    assert "2,540 images per second for each GPU, or 20.3k in all" in result.cautions[Caution.DATA_LOADER]
    for slow_or_measured in (RESNET.edit(model="vit-l-16"), RESNET.edit(samples_per_second=2500)):
        assert Caution.DATA_LOADER not in estimate(slow_or_measured).cautions


def test_utilization_differs_between_models():
    mfu = {id_: estimate(RESNET.edit(model=id_, gpus=1)).mfu for id_ in ("efficientnet-b0", "vit-l-16")}
    assert mfu["efficientnet-b0"] < 0.04 < 0.3 < mfu["vit-l-16"]


@pytest.mark.parametrize("model", PRESETS)
def test_every_preset_is_plausible_and_can_be_saved(model):
    run = Scenario.build(model=model, samples=1e7)
    result = estimate(run)
    assert result.fits
    assert 0.005 < result.mfu < 0.6
    assert result.as_dict()["layout"]["dp"] == result.gpus
    assert Scenario.from_json(run.to_json()) == run


@pytest.mark.parametrize(
    ("run", "field", "values"),
    [
        (RESNET, "resolution", [64, 176, 1024]),
        (WHISPER, "clip_seconds", [2, 30, 45]),
        (WHISPER, "gpus", [1, 64, 4096]),
    ],
)
def test_a_grid_equals_single_estimates(run, field, values):
    single = [estimate(run.edit(**{field: value})).likely.cost_usd for value in values]
    assert estimate_grid(run, **{field: np.array(values)}).likely.cost_usd == approx(single)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--model resnet-50 --tokens 1B", ("--tokens", "--samples")),
        ("--model resnet-50 --examples 1M", ("--examples", "--samples")),
        ("--model resnet-50 --audio-hours 10", ("--audio-hours", "--samples")),
        ("--model resnet-50", ("--samples",)),
        ("--model vit-b-16 --samples 1M --seq-len 197", ("--seq-len", "--resolution")),
        ("--model vit-b-16 --samples 1M --tokens-per-second 5", ("--samples-per-second",)),
        ("--model vit-b-16 --samples 1M --tp 2", ("--tp", "--zero")),
        ("--model vit-b-16 --samples 1M --workload dpo", ("--workload", "language models")),
        ("--model whisper-small --audio-hours 10 --resolution 224", ("--resolution", "--clip-seconds")),
        ("--model whisper-small", ("--audio-hours",)),
        ("--model llama-3-8b --tokens 1B --resolution 224", ("--resolution", "--seq-len")),
        ("--model llama-3-8b --audio-hours 10", ("--audio-hours", "--tokens")),
        ("--model bert-large --samples 1M", ("--samples", "--examples")),
        ("--workload images --samples 1M", ("--model", "resnet-50")),
        ("--workload distill --params 1B --tokens 1B --teacher resnet-50", ("--teacher", "language model")),
    ],
)
def test_an_option_that_does_not_apply_names_the_right_one(flags, words, flopsheet):
    flopsheet("estimate", flags).refused(*words)


@pytest.mark.parametrize(
    "flags", ["--model clip-vit-b-16 --samples 400M", "--model whisper-small --audio-hours 50k"]
)
def test_a_recommended_plan_and_layout_can_be_reproduced(flags, flopsheet):
    best = flopsheet("cheapest", flags, "--deadline 1d --capacity on-demand --json").json["plans"][0]
    hardware = f"--gpu {best['gpu']} --gpus {best['gpus']}"
    again = flopsheet("estimate", flags, hardware, "--json").json
    assert (again["fits"], again["likely"]["cost_usd"]) == (True, approx(best["cost_usd"]))
    layout = flopsheet("layouts", flags, hardware, "--json").json["layouts"][0]
    stated = " ".join(
        f"--{key.replace('_', '-')} {layout[key]}" for key in ("tp", "zero", "micro_batch", "recompute")
    )
    assert flopsheet("estimate", flags, hardware, stated, "--json").json["fits"]
