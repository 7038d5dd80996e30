from dataclasses import replace

from costcore import Scenario, estimate
from costcore.base.display import GIB
from costcore.estimator.phases import PhaseHours
from flopsheet.advice.breakdown import breakdown_notes, describe_peak_memory, memory_parts, phase_shares

SFT = Scenario(workload="sft", params=1e9, tokens=1e8, seq_len=512, micro_batch=1, gpus=1)


def test_one_phase_is_not_split():
    assert phase_shares(estimate(SFT)) == []


def test_rounded_shares_add_up():
    thirds = tuple(PhaseHours(name, 200 / 3) for name in ("generate", "score", "train"))
    shares = phase_shares(replace(estimate(SFT.edit(gpu_hours=200)), phases=thirds))
    assert [phase.share_text for phase in shares] == ["34%", "33%", "33%"]
    assert [phase.hours_text for phase in shares] == ["67", "67", "66"]


def test_rounded_parts_add_up_and_a_small_one_is_not_zero():
    parts = {"weights": 10.04, "optimiser": 20.04, "activations": 5.045, "logits": 0.002, "critic": 0}
    result = replace(estimate(SFT), expected_memory={part: size * GIB for part, size in parts.items()})
    assert list(memory_parts(result).values()) == ["10 GiB", "20 GiB", "5.1 GiB", "0.002 GiB"]


def test_the_sentence_says_what_the_peak_assumes():
    assert "assuming" not in describe_peak_memory(estimate(SFT))
    # 11B × 8 bytes is 88 GB, and × 6 is 66.
    assert "assuming recomputation and an 8-bit optimizer" in describe_peak_memory(
        estimate(SFT.edit(params=11e9))
    )


def test_the_notes_say_what_the_textbook_cost_includes():
    assert breakdown_notes(estimate(Scenario(params=7e9, tokens=1e12))) == []
    assert "every phase" in breakdown_notes(estimate(SFT.edit(workload="dpo")))[0]
    assert "Your speed" in breakdown_notes(estimate(SFT.edit(mfu=0.3)))[0]
    assert "embeddings" in breakdown_notes(estimate(SFT.edit(model="qwen3-8b")))[1]
