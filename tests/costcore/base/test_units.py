import pytest
from hypothesis import given
from hypothesis import strategies as st

from costcore import InputError
from costcore.base import display, units


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("7B", "count", 7e9),
        ("7b", "count", 7e9),
        ("10x", "number", 10),
        ("20 ×", "number", 20),
        ("7e9", "count", 7e9),
        (" 1.4 T ", "count", 1.4e12),
        ("7 billion", "count", 7e9),
        ("300,000", "count", 3e5),
        ("6 x 10^21", "count", 6e21),
        ("6 × 10²¹", "count", 6e21),
        ("$5,000", "usd", 5000),
        ("$22k", "usd", 22_000),
        ("-$3", "usd", -3),
        ("40%", "fraction", 0.4),
        ("0.4", "fraction", 0.4),
        ("14d", "hours", 336),
        ("36h", "hours", 36),
        ("15min", "hours", 0.25),
        ("1h 30m", "hours", 1.5),
        ("460 days", "hours", 11_040),
    ],
)
def test_typed_forms(text, kind, value):
    assert units.parse(text, kind) == value


@pytest.mark.parametrize(
    "text", ["", "nan", "inf", "7X", "1,5", "0,500", "7B 3", "1..2", "40%", "$5", "9" * 500]
)
def test_what_is_not_a_count_is_refused_with_an_example(text):
    with pytest.raises(InputError, match="like 7B"):
        units.parse(text, "count")


@given(st.floats(1e-6, 1e18), st.sampled_from(["count", "usd", "fraction", "hours", "number"]))
def test_a_box_shows_text_that_reads_back_exactly(value, kind):
    assert units.parse(units.typed(value, kind), kind) == value


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (display.usd, 22_222.22, "$22.2k"),
        (display.usd, 5040, "$5,040"),
        (display.usd, 3.6923, "$3.69"),
        (display.usd, 2.5, "$2.50"),
        (display.usd, 999_999, "$1M"),
        (display.usd, -432, "−$432"),
        (display.usd, 0, "$0"),
        (display.usd_exact, 22_222.222, "$22,222.22"),
        (display.duration, 11_111.11, "463 days"),
        (display.duration, 0.25, "15 min"),
        (display.flops, 6e21, "6 × 10²¹ FLOPs"),
        (display.percent, 0.0576, "5.76%"),
        (display.count, 174.6e9, "175B"),
        (display.gib, 83e9, "77.3 GiB"),
        (display.precise, 3.12e14, "3.12e14"),
    ],
)
def test_figures_on_screen(show, value, text):
    assert show(value) == text


def test_a_box_shows_whole_cents():
    assert [units.typed(price, "usd") for price in (3.2, 3, 2.125, 1250.5)] == [
        "$3.20",
        "$3",
        "$2.125",
        "$1,250.50",
    ]
