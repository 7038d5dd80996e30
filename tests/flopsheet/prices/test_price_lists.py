"""Reading a user's price list."""

import pytest

from costcore import InputError
from flopsheet.files.questions import Question
from flopsheet.prices.price_list import read_price_list


def read(text, **options):
    return [(offer.gpu, offer.on_demand) for offer in read_price_list(text, "ours.csv", **options).offers]


@pytest.mark.parametrize(
    "name",
    [
        "8x H100",
        "8xH100",
        "8 × H100 SXM",
        "H100 x8",
        "H100x8",
        "H100 80GB x 8",
        "h100:8",
        "8 H100",
        "H100 (8 GPUs)",
        "gpu_8x_h100_sxm5",
        "BM.GPU.H100.8",
        "H100 8x",
        "8*H100",
        "8-GPU H100",
    ],
)
def test_a_row_of_several_gpus_is_a_question(name):
    text = f"gpu,price\n{name},24.00\nL4,1\n"
    with pytest.raises(Question, match="line 2 lists 8 GPUs"):
        read(text)
    assert read(text, price_per="machine") == [("h100-sxm", 3), ("l4", 1)]
    assert read(text, price_per="gpu") == [("h100-sxm", 24), ("l4", 1)]


@pytest.mark.parametrize(
    ("text", "offer"),
    [
        ("gpu,usd_per_gpu_hour\n8x H100,3", ("h100-sxm", 3)),
        ("gpu,gpus,price (per node)\nH100,8,24", ("h100-sxm", 3)),
        ("gpu,price\n1x H100,3", ("h100-sxm", 3)),
        ("gpu,price\nMI300X 192GB,3", ("mi300x", 3)),
        ("gpu,price\nRTX 4090,3", ("rtx-4090", 3)),
        ("gpu,price\nA100 SXM 40 GB,3", ("a100-sxm-40", 3)),
        ("gpu,price\n80 GB A100,3", ("a100-sxm-80", 3)),
        ("gpu,price\na100:40gb,3", ("a100-sxm-40", 3)),
        ("gpu,price\n2x A100 40GB,3\n", None),
        ("gpu,GPU count,price\nH100,8,24", None),
    ],
)
def test_only_an_unclear_row_is_a_question(text, offer):
    if offer:
        assert read(text) == [offer]
    else:
        with pytest.raises(Question):
            read(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("gpu,price (per month)\nH100,2000", "dollars per hour"),
        ("gpu,price (per node)\nH100,24", "Add its GPUs"),
        ("gpu,gpus,price\nH100,0,24", "whole number of GPUs"),
        ("gpu,price,spot\nH100,1,3", "above the on-demand price"),
        ("gpu,price\nH100,n/a", "has no price"),
    ],
)
def test_a_price_that_cannot_be_per_gpu_hour_is_rejected(text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_commands_ask_and_report_missing_prices(flopsheet, tmp_path):
    (tmp_path / "ours.csv").write_text("gpu,price,spot\n8x H100,24.00,n/a\nL4,,0.2\nT4,1,\n")
    for command in ("prices set", "cheapest --params 1B --tokens 10B --deadline 9d --prices"):
        flopsheet(command, tmp_path / "ours.csv").refused("--price-per machine ($3 per GPU)")
        output = flopsheet(command, tmp_path / "ours.csv", "--price-per machine").out
        assert "no price under 'price' on line 3." in output
        assert "no price under 'spot' on line 2 and line 4." in output
    assert flopsheet("estimate --gpu-hours 1 --json").json["usd_per_gpu_hour"] == 3
