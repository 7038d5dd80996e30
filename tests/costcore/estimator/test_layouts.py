"""Stated, chosen and listed layouts of whole runs."""

import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate, estimate_grid
from costcore.estimator.steps import Key
from costcore.planning.layout_search import fastest_layouts
from tests.workloads import RUNS

H100_BYTES = 81_559 * 2**20
LLAMA = Scenario(model="llama-3.1-8b", tokens=1e12, batch_sequences=512, seq_len=4096, gpus=64)
SEARCHED = {
    "1B": Scenario(params=1e9, tokens=1e11, gpus=8),
    "8B": LLAMA,
    "8B on A100s": LLAMA.edit(gpu="a100-sxm-40", gpus=256),
    "8B on 40 nodes": LLAMA.edit(gpus=320, batch_sequences=None),
    "8B with a long context": LLAMA.edit(seq_len=65_536, batch_sequences=64, gpus=128),
    "70B": LLAMA.edit(model="llama-3.1-70b", gpus=1024, batch_sequences=1024),
    "405B": LLAMA.edit(model="llama-3.1-405b", gpus=16_384, batch_sequences=2048, seq_len=8192),
    "mixtral": LLAMA.edit(model="mixtral-8x7b", gpus=256),
    "measured": LLAMA.edit(tokens_per_second=6000, measured_on=8),
    "typed mfu": LLAMA.edit(mfu=0.4),
    **{name: RUNS[name] for name in ("sft", "qlora", "dpo", "grpo", "timed grpo")},
}


@pytest.mark.parametrize(("zero", "gb"), [(0, 120), (1, 31.4), (2, 16.6), (3, 1.9)])
def test_a_zero_stage_alone_is_the_papers_data_parallel_run(zero, gb):
    result = estimate(Scenario(params=7.5e9, tokens=1e12, gpus=64, zero=zero))
    state = sum(result.expected_memory[part] for part in ("weights", "gradients", "optimizer"))
    assert state / 1e9 == approx(gb, abs=0.05)
    assert (result.fits, result.likely.cost_usd > 0) == (zero > 0, True)


def test_a_stated_layout_is_kept_and_the_rest_is_labeled_as_assumed():
    stated = {"tp": 2, "pp": 4, "cp": 1, "zero": 1, "micro_batch": 2}
    whole = estimate(LLAMA.edit(**stated, recompute="off"))
    assert whole.as_dict()["layout"] == {"dp": 8, "ep": 1, "accumulation": 512 / 8 / 2, **stated}
    origins = [result.steps(Key.LAYOUT)[0].origin.kind for result in (whole, estimate(LLAMA.edit(tp=2)))]
    assert origins == ["typed", "assumed"]


def test_a_stated_layout_with_room_to_spare_keeps_adamw():
    run = Scenario(workload="sft", params=1e9, tokens=1e9, gpus=8, zero=3, micro_batch=1, recompute="off")
    assert (estimate(run).expected_memory["optimizer"], estimate(run).memory_sentence) == (12e9 / 8, "")


def test_tensor_parallelism_is_slow_across_nodes():
    inside, across = (estimate(LLAMA.edit(model="llama-2-70b", tp=tp, pp=4)) for tp in (8, 16))
    assert across.likely.cost_usd > 1.5 * inside.likely.cost_usd


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"tp": 6, "gpus": 48}, ("(tp) 6", "32 attention heads", "valid tp is 4")),
        ({"tp": 8, "gpus": 20}, ("(tp) 8", "gpus 20", "valid tp is 4", "count for this layout is 16")),
        ({"tp": 8, "pp": 5}, ("(pp) 5", "gpus 64 / tp 8", "valid pp is 4", "count for this layout is 80")),
        ({"pp": 64}, ("(pp) 64", "32 layers", "valid pp is 32")),
        ({"cp": 7, "gpus": 56}, ("(cp) 7", "sequence length of 4,096", "valid cp is 8")),
        ({"ep": 4}, ("(ep) 4", "dense", "valid ep is 1")),
        ({"model": "mixtral-8x7b", "ep": 16}, ("(ep) 16", "8 experts", "valid ep is 8")),
    ],
)
def test_an_impossible_layout_names_both_inputs_and_a_nearest_value_that_works(changes, words):
    with pytest.raises(InputError) as refusal:
        LLAMA.edit(**changes)
    nearest = int(str(refusal.value).split(f"valid {refusal.value.field} is ")[1].split(".")[0])
    assert estimate(LLAMA.edit(**{**changes, refusal.value.field: nearest})).likely.cost_usd > 0
    assert [word for word in words if word not in str(refusal.value)] == []


def test_a_grid_refuses_a_count_that_the_stated_degrees_do_not_divide():
    with pytest.raises(InputError, match="gpus 12"):
        estimate_grid(LLAMA.edit(tp=8), gpus=[8, 12, 16])


def test_an_unstated_count_suits_the_stated_degrees():
    assert estimate(LLAMA.edit(gpus=None, tp=4, pp=3)).gpus % 12 == 0


@pytest.mark.parametrize("name", SEARCHED)
def test_the_default_layout_is_close_to_the_fastest(name):
    result = estimate(SEARCHED[name])
    (fastest,) = fastest_layouts(result, 1)
    assert result.fits
    assert result.likely.cost_usd <= 1.15 * fastest.cost_usd


@pytest.mark.parametrize("name", SEARCHED)
def test_each_listed_layout_fits_and_gives_its_figures_when_applied(name):
    options = fastest_layouts(estimate(SEARCHED[name]))
    assert [option.wall_hours for option in options] == sorted(option.wall_hours for option in options)
    for option in options[:5] + options[5 :: max(len(options) // 5, 1)]:
        applied = estimate(option.applied_to(SEARCHED[name]))
        assert applied.as_dict()["layout"].items() <= option.as_dict().items()
        assert applied.step.memory.total <= 0.9 * applied.resolved.card.memory_bytes
        assert (applied.likely.cost_usd, applied.likely.wall_hours, applied.expected_memory_bytes) == approx(
            (option.cost_usd, option.wall_hours, option.expected_memory_bytes)
        )


def test_listed_layouts_keep_what_was_stated_and_the_batch():
    options = [option.as_dict() for option in fastest_layouts(estimate(LLAMA.edit(tp=2)))]
    assert {option["tp"] for option in options} == {2}
    assert {option["dp"] * option["micro_batch"] * option["accumulation"] for option in options} == {512}
    assert max(option["expected_memory_bytes"] for option in options) < 0.9 * H100_BYTES


def test_nothing_is_listed_where_nothing_fits_and_a_list_needs_a_model():
    assert fastest_layouts(estimate(LLAMA.edit(gpus=1))) == []
    with pytest.raises(InputError, match="model's size"):
        fastest_layouts(estimate(Scenario(gpu_hours=100)))


@pytest.mark.parametrize(("params", "measured"), [(1.2e9, 1.69), (8e9, 1.38)])
def test_the_playbooks_gpu_hours_on_256_gpus_against_8(params, measured):
    run = Scenario(params=params, tokens=1e11, seq_len=4096, batch_sequences=256)
    few, many = estimate_grid(run, gpus=[8, 256]).likely.gpu_hours
    assert many / few == approx(measured, rel=0.1)


def test_a_micro_batch_that_exceeds_a_ranks_share_of_the_batch_is_pointed_out():
    run = Scenario(params=1e9, tokens=1e11, gpus=8, zero=1, batch_sequences=32, micro_batch=8)
    assert "A micro-batch of 8 on 8 ranks exceeds the batch of 32 sequences" in " ".join(
        estimate(run).warnings
    )
    assert "exceeds the batch" not in " ".join(estimate(run.edit(micro_batch=4)).warnings)


def test_the_search_takes_a_zero_stage_alone_as_data_parallel():
    options = fastest_layouts(estimate(Scenario(model="llama-3.1-8b", tokens=1e11, gpus=8, zero=3)))
    assert {option.layout.dp for option in options} == {8}


def test_the_search_lists_a_tight_layout_if_none_has_headroom():
    result = estimate(Scenario(workload="sft", params=8e9, tokens=1e8, gpus=1))
    assert 0.88 < result.step.memory_share <= 1
    assert fastest_layouts(result)[0].expected_memory_bytes <= result.run.card.memory_bytes


def test_a_model_with_unknown_heads_is_split_in_powers_of_two():
    options = fastest_layouts(estimate(Scenario(params=7e9, tokens=2e12, gpus=480)))
    assert {option.layout.tp for option in options} <= {1, 2, 4, 8, 16, 32}


@pytest.mark.parametrize(("per_rank", "seq_len"), [(32, 630), (44, 512), (3, 512)])
def test_a_stated_batch_is_split_into_equal_micro_batches_of_a_useful_size(per_rank, seq_len):
    run = Scenario(params=1e9, tokens=1e11, gpus=8, zero=1, seq_len=seq_len, batch_sequences=8 * per_rank)
    layout = estimate(run.edit(workload="sft")).as_dict()["layout"]
    assert layout["micro_batch"] * layout["accumulation"] == per_rank
    assert layout["micro_batch"] >= 3


def test_a_step_too_long_for_single_precision_still_gets_a_layout():
    result = estimate(
        Scenario(params=1e12, tokens=1e13, seq_len=10**8, batch_tokens=1e11, micro_batch=1000, gpus=8)
    )
    assert result.fits is False
    assert result.min_gpus is None or result.min_gpus > 8
    # 6ND alone takes this long at the H100's peak.
    assert 6 * 1e12 * 1e13 / 989e12 / 3600 < result.likely.gpu_hours < float("inf")
