"""Image and audio presets against PyTorch's own counts, which tests/fixtures/count_models.py writes."""

import csv
import json
from pathlib import Path

import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate
from costcore.catalog.models import from_config, match_preset, preset, preset_rows

with (Path(__file__).parents[2] / "fixtures" / "torch_counts.csv").open() as file:
    COUNTS = list(csv.DictReader(file))


def name(row):
    return f"{row['model']}-{row['size']}"


def test_every_preset_is_checked_at_two_sizes_or_more():
    for id_ in preset_rows():
        assert sum(row["model"] == id_ for row in COUNTS) >= (2 if preset(id_).sample else 0), id_


@pytest.mark.parametrize("row", COUNTS, ids=name)
def test_flops_and_parameters_match_pytorch(row, flopsheet):
    work = preset(row["model"]).sample
    flag = "--clip-seconds" if work.is_audio else "--resolution"
    counted = flopsheet("model", row["model"], flag, row["size"], "--json").json
    assert counted["forward_flops_per_sample"] == approx(float(row["forward_flops"]), rel=0.005)
    # PyTorch's counter ignores groups in a convolution's backward pass, and overstates these two many times.
    if not row["model"].startswith(("convnext", "efficientnet")):
        assert counted["flops_per_sample"] == approx(float(row["training_flops"]), rel=0.03)
    if float(row["size"]) == work.size:
        assert counted["params_total"] == int(row["params"])


@pytest.mark.parametrize("row", [row for row in COUNTS if row["saved_bytes"]], ids=name)
def test_activation_memory_is_near_what_autograd_saves(row):
    run = Scenario.build(model=row["model"], samples=1e6, gpus=1, micro_batch=8, recompute="off")
    assert 0.6 < estimate(run).expected_memory["activations"] / 8 / float(row["saved_bytes"]) < 1.6


@pytest.mark.parametrize(
    ("spelling", "id_"),
    [
        ("ResNet50", "resnet-50"),
        ("microsoft/resnet-50", "resnet-50"),
        ("ViT-B/16", "vit-b-16"),
        ("CLIP ViT-L/14", "clip-vit-l-14"),
        ("google/vit-base-patch16-224", "vit-b-16"),
        ("openai/clip-vit-base-patch32", "clip-vit-b-32"),
        ("openai/whisper-base", "whisper-base"),
        ("DiT-XL/2", "dit-xl-2"),
    ],
)
def test_usual_spellings(spelling, id_):
    assert match_preset(spelling) == id_


def test_text_presets_match_transformers():
    assert (preset("bert-large").params_total, preset("t5-11b").params_total) == (335_174_458, 11_307_321_344)


@pytest.mark.parametrize(
    ("config", "id_"),
    [
        # A saved config may leave out whatever equals transformers' defaults.
        (
            {"model_type": "clip", "text_config": {}, "vision_config": {"model_type": "clip_vision_model"}},
            "clip-vit-b-32",
        ),
        (
            {"model_type": "clip", "architectures": ["CLIPModel"], "vision_config": {"patch_size": 16}},
            "clip-vit-b-16",
        ),
        ({"model_type": "whisper", "architectures": ["WhisperForConditionalGeneration"]}, "whisper-tiny"),
        (
            {
                "model_type": "ViT",
                "architectures": ["ViTForImageClassification"],
                "id2label": dict.fromkeys(map(str, range(1000)), "a class"),
            },
            "vit-b-16",
        ),
    ],
)
def test_a_config_counts_as_its_preset(config, id_, flopsheet, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(config))
    from_file, known = (flopsheet("model", model, "--json").json for model in (tmp_path, id_))
    assert from_file | {"name": ""} == known | {"name": ""}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "vit", "patch_size": 0}, "patch_size must be"),
        ({"model_type": "vit", "patch_size": 256}, "patch_size cannot exceed image_size"),
        ({"model_type": "vit", "hidden_size": "wide"}, "hidden_size must be"),
        ({"model_type": "clip", "vision_config": {"image_size": None}}, "vision_config.image_size must be"),
        (
            {"model_type": "whisper", "architectures": ["WhisperForAudioClassification"]},
            "encoder and a decoder",
        ),
        ({"model_type": "resnet", "depths": [3, 4, 6, 3]}, "choose a preset"),
    ],
)
def test_a_bad_config_names_its_fault(config, message):
    with pytest.raises(InputError, match=message):
        from_config(config, "x")
