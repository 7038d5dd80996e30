"""Step time and peak memory against the papers' formulas, with every fitted loss switched off."""

import pytest
from pytest import approx

from costcore.formulas.memory import MemoryConstants, peak_memory
from costcore.formulas.parallelism import Hardware, Layout, StepWork
from costcore.formulas.step_time import StepConstants, step_time

N, LAYERS, HIDDEN, SEQ_LEN, VOCAB = 7.5e9, 32, 4096, 2048, 50_000
WORK = StepWork(**dict.fromkeys(StepWork._fields, 0.0))._replace(
    sequences=64,
    seq_len=SEQ_LEN,
    longest_seq=SEQ_LEN,
    flops=6 * N,
    recomputed_flops=2 * N,
    passes=1,
    training_passes=1,
    layers=LAYERS,
    hidden=HIDDEN,
    width=LAYERS * HIDDEN,
    params=N,
    trained_params=N,
    weight_bytes=2 * N,
)
# A model's products reach 90% of the best one, which makes 450 TFLOP/s.
GPU = Hardware(500e12, 1, 80e9, 2e12, node_size=8, node_bandwidth=400e9, network_bandwidth=25e9)
NO_WIRES = GPU._replace(node_bandwidth=1e30, network_bandwidth=1e30)
ONE_SEQUENCE_S = SEQ_LEN * 6 * N / 450e12
IDEAL = StepConstants(**dict.fromkeys(StepConstants._fields, 0.0))._replace(fp8_gain=1, link_share=1)
KORTHIKANTI = MemoryConstants(activation_bytes=34, logit_bytes=2, buffer_share=0, workspace_gb=0, slack_mb=0)
SBH = SEQ_LEN * HIDDEN


def layout(gpus, **changes):
    return Layout(gpus, 1, 1, 1, 1, zero=0, micro_batch=1, recompute=0, optimizer_bytes=12)._replace(
        **changes
    )


def communication(split, work=WORK):
    return step_time(work, split, GPU, IDEAL).communication


@pytest.mark.parametrize(("zero", "gb"), [(0, 120), (1, 31.4), (2, 16.6), (3, 1.9)])
def test_zeros_example_of_7_5b_on_64_gpus(zero, gb):
    peak = peak_memory(WORK, layout(64, zero=zero), GPU, KORTHIKANTI)
    assert (peak.weights + peak.gradients + peak.optimizer) / 1e9 == approx(gb, abs=0.05)


def test_tensor_and_pipeline_parallelism_split_the_state_without_zero():
    peak = peak_memory(WORK, layout(64, tp=4, pp=2), GPU, KORTHIKANTI)
    assert peak.weights + peak.gradients + peak.optimizer == approx(120e9 / 8)


def test_expert_parallelism_splits_only_the_experts():
    peak = peak_memory(WORK._replace(expert_share=0.8), layout(64, ep=8), GPU, KORTHIKANTI)
    assert peak.weights == approx(2 * N * (0.2 + 0.8 / 8))


@pytest.mark.parametrize(
    ("changes", "sequences", "size"),
    [
        ({}, 64, LAYERS * 34 * SBH),
        ({"micro_batch": 4}, 64, 4 * LAYERS * 34 * SBH),
        ({"tp": 4, "cp": 2}, 64, LAYERS * 34 * SBH / 8),
        # Each layer's input, and the one layer that is being recomputed.
        ({"recompute": 2}, 64, LAYERS * 2 * SBH + 34 * SBH),
        # The first stage has 4 of the layers, and holds min(p, m) micro-batches.
        ({"pp": 8}, 64, 8 * 4 * 34 * SBH),
        ({"pp": 8}, 3, 3 * 4 * 34 * SBH),
    ],
)
def test_activations_by_korthikantis_table(changes, sequences, size):
    peak = peak_memory(WORK._replace(sequences=sequences), layout(8, **changes), GPU, KORTHIKANTI)
    assert peak.activations == approx(size)


def test_logits_take_sequence_times_micro_batch_times_vocabulary():
    peak = peak_memory(WORK._replace(vocab=VOCAB), layout(8, micro_batch=2), GPU, KORTHIKANTI)
    assert peak.logits == approx(2 * SEQ_LEN * 2 * VOCAB)


def test_one_gpu_only_computes_and_recomputation_adds_a_third():
    for zero in range(4):
        assert step_time(WORK, layout(1, zero=zero), GPU, IDEAL).total == approx(64 * ONE_SEQUENCE_S)
    assert step_time(WORK, layout(1, recompute=2), GPU, IDEAL).total == approx(64 * ONE_SEQUENCE_S * 4 / 3)


@pytest.mark.parametrize(("stages", "micro_batches"), [(2, 1), (4, 4), (8, 64), (16, 5)])
def test_a_pipeline_takes_m_plus_p_minus_1_stage_times(stages, micro_batches):
    time = step_time(WORK._replace(sequences=micro_batches), layout(stages, pp=stages), NO_WIRES, IDEAL)
    stage = ONE_SEQUENCE_S / stages
    assert (time.total, time.pipeline_idle) == approx(
        ((micro_batches + stages - 1) * stage, (stages - 1) * stage)
    )


def test_tensor_parallelism_moves_activations_eight_times_and_is_slow_across_nodes():
    moved = 64 * LAYERS * 8 * 2 * SBH
    assert communication(layout(4, tp=4)) == approx(moved * 3 / 4 / 400e9)
    assert communication(layout(8, tp=8)) == approx(moved * 7 / 8 / 400e9)
    assert communication(layout(16, tp=16)) > 8 * communication(layout(8, tp=8))


@pytest.mark.parametrize(("zero", "transfers"), [(0, 2), (1, 2), (2, 8 + 1), (3, 3 * 8)])
def test_data_parallelism_moves_zeros_volumes_and_computation_hides_some(zero, transfers):
    # With 8 micro-batches: ZeRO-2 reduces gradients in each, and ZeRO-3 also gathers the weights twice in each.
    seconds = transfers * 2 * N * 7 / 8 / 400e9
    assert communication(layout(8, zero=zero), WORK._replace(flops=1)) == approx(seconds)
    assert 0 < communication(layout(8, zero=zero)) < seconds


def test_short_micro_batches_hit_a_floor_for_each_layer():
    time = step_time(WORK._replace(seq_len=4), layout(1), GPU, IDEAL._replace(floor_s=0.002))
    assert time.total == approx(64 * LAYERS * 0.002)


def test_ranks_without_a_sequence_do_not_shorten_a_step():
    assert step_time(WORK, layout(256), NO_WIRES, IDEAL).total == approx(ONE_SEQUENCE_S)
