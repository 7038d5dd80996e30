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


@pytest.mark.parametrize(
    ("amounts", "shown"),
    [
        ((1995.26, 1000), ["$1,995", "$1,000", "$995"]),
        ((5000, 0, 288), ["$5,000", "$0", "$288", "$4,712"]),
        ((58_749, 21_960), ["$58.7k", "$22k", "$36.7k"]),
        ((22_768, 7200), ["$22.8k", "$7,200", "$15.6k"]),
        ((5000, 5000.004), ["$5,000", "$5,000", "−$0.004"]),
        ((0.3, 0.1, 0.2), ["$0.30", "$0.10", "$0.20", "$0"]),
    ],
)
def test_amounts_shown_together(amounts, shown):
    assert display.usd_split(*amounts) == shown


@pytest.mark.parametrize(
    ("amounts", "shown"),
    [
        ((5000, 1455, 720), ["$5,000", "$1,455", "$720", "$2,825"]),
        ((50_000, 14_552, 7200), ["$50k", "$14,552", "$7,200", "$28,248"]),
        ((5000, 1455.37, 720.456), ["$5,000", "$1,455.37", "$720.46", "$2,824.17"]),
        ((3e7, 0, 39_893_210), ["$30M", "$0", "$39.89M", "−$9.89M"]),
    ],
)
def test_a_budget_and_what_was_spent_are_never_rounded(amounts, shown):
    assert display.usd_split(*amounts, exact=(0, 1)) == shown


@given(st.floats(100, 1e6), st.floats(1, 1e6))
def test_amounts_shown_together_add_up_and_stay_close(total, part):
    whole, first, rest = (units.parse(text, "usd") for text in display.usd_split(total, part))
    assert whole == pytest.approx(first + rest, rel=2e-6)
    assert (whole, first) == pytest.approx((total, part), rel=0.005, abs=0.5)
