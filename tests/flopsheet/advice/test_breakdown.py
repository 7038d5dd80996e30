from types import SimpleNamespace

from costcore import Scenario, estimate
from costcore.base.display import GIB
from costcore.estimator.phases import PhaseHours
from flopsheet.advice.breakdown import breakdown_notes, describe_peak_memory, describe_phases, memory_parts

SFT = Scenario(workload="sft", params=1e9, tokens=1e8, seq_len=512, micro_batch=1, gpus=1)


def test_rounded_shares_add_up():
    thirds = tuple(PhaseHours(name, 200 / 3) for name in ("generate", "score", "train"))
    text = describe_phases(SimpleNamespace(likely=SimpleNamespace(gpu_hours=200), phases=thirds))
    assert text == "GPU-hours by phase: generate 67 (34%), score 67 (33%), train 66 (33%)."


def test_rounded_parts_add_up_and_a_small_one_is_not_zero():
    parts = {"weights": 10.04, "optimizer": 20.04, "activations": 5.045, "logits": 0.002, "frozen models": 0}
    result = SimpleNamespace(run=SFT, expected_memory={part: size * GIB for part, size in parts.items()})
    assert list(memory_parts(result).values()) == ["10 GiB", "20 GiB", "5.1 GiB", "0.002 GiB"]


def test_the_sentence_gives_the_state_within_the_peak():
    # 1B × 16 bytes.
    assert "of which 14.9 GiB (16 GB) is weights, gradients and optimizer" in describe_peak_memory(
        estimate(SFT)
    )


def test_the_notes_say_what_the_textbook_cost_includes():
    assert "at the modeled MFU" in breakdown_notes(estimate(Scenario(params=7e9, tokens=1e12)))[0]
    assert "Your speed is assumed to include every phase" in breakdown_notes(estimate(SFT.edit(mfu=0.3)))[0]
    assert "embeddings" in breakdown_notes(estimate(SFT.edit(model="qwen3-8b")))[1]
