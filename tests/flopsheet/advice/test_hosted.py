import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate
from flopsheet.advice.hosted import HostedComparison, TokenCost, is_sold_by_token

# 36M tokens at 5,000 a second take 2 GPU-hours, which cost $7.20: $0.20 a million.
SFT = Scenario(
    workload="sft",
    params=1e9,
    examples=18_000,
    tokens_per_example=1000,
    passes=2,
    gpus=1,
    tokens_per_second=5000,
    price=3.6,
    restarts_overhead=0,
    downtime_overhead=0,
)


def test_cost_per_million_tokens():
    cost = TokenCost(estimate(SFT))
    assert (cost.likely, cost.low, cost.high) == approx((0.2, 0.18, 0.27))
    assert cost.sentence == "A million training tokens cost $0.20 (80% range $0.18 to $0.27)."
    assert cost.calculation[0].equation == "likely cost / millions of tokens = $7.20 / 36 = $0.20"


def test_dpo_counts_both_sequences_of_a_pair():
    cost = TokenCost(estimate(SFT.edit(workload="dpo", tokens_per_second=5000)))
    assert (cost.millions, cost.likely) == approx((72, 0.2))


@pytest.mark.parametrize(
    ("price", "saving", "gpu_price", "words"),
    [
        (0.5, 10.8, 9, "charges $18, so your own run at $7.20 likely saves $10.80. They"),
        (0.1, -3.6, 1.8, "charges $3.60, likely $3.60 less than your own run at $7.20. They"),
        (0.25, 1.8, 4.5, "either could be cheaper"),
        (0.2, 0, 3.6, "the same as your own run"),
    ],
)
def test_break_even(price, saving, gpu_price, words):
    hosted = HostedComparison(TokenCost(estimate(SFT)), price)
    assert (hosted.saving_usd, hosted.break_even_usd_per_gpu_hour) == approx((saving, gpu_price))
    assert words in hosted.sentence


@pytest.mark.parametrize(
    "run",
    [
        SFT.edit(workload="pretrain"),
        Scenario(workload="sft", gpu_hours=5),
        Scenario(workload="sft", params=1e9, steps=100, seconds_per_step=3),
    ],
)
def test_it_needs_a_fine_tune_whose_tokens_are_known(run):
    assert not is_sold_by_token(run)
    with pytest.raises(InputError, match="Hosted price"):
        TokenCost(estimate(run))
