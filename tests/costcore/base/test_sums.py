import pytest
from hypothesis import given
from hypothesis import strategies as st

from costcore.base import units
from costcore.base.sums import usd_split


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
    assert usd_split(*amounts) == shown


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
    assert usd_split(*amounts, exact=(0, 1)) == shown


@given(st.floats(100, 1e6), st.floats(1, 1e6))
def test_amounts_shown_together_add_up_and_stay_close(total, part):
    whole, first, rest = (units.parse(text, "usd") for text in usd_split(total, part))
    assert whole == pytest.approx(first + rest, rel=2e-6)
    assert (whole, first) == pytest.approx((total, part), rel=0.005, abs=0.5)
