import json
import re

import pytest
from pytest import approx

from flopsheet.cli.options import flag_name
from flopsheet.cli.run_options import RUN_FIELDS
from tests.samples import EXAMPLES

STEADY = "--restarts-overhead 0 --downtime-overhead 0"
DATA = "--examples 18k --tokens-per-example 1000 --passes 2"
# 36M tokens at 5,000 a second: 2 GPU-hours, and $7.20.
TUNE = f"estimate --params 1B {DATA} --gpus 1 --tokens-per-second 5000 --price 3.60 {STEADY}"
ROLLOUT = "--steps 100 --prompts-per-step 64 --samples-per-prompt 4 --prompt-tokens 200 --response-tokens 800"
TOO_BIG = "estimate --workload sft --params 8B --tokens 50M --seq-len 512 --optimizer adamw --gpus 1"


def test_dpo_gives_a_quarter_of_its_hours_to_the_reference(flopsheet):
    # Twice the tokens; one forward pass against three passes' worth of training.
    assert "GPU-hours by phase: score 1 (25%), train 3 (75%)." in flopsheet(TUNE, "--workload dpo").out
    assert "by phase" not in flopsheet(TUNE, "--workload sft").out


@pytest.mark.parametrize("workload", ["grpo", "ppo"])
def test_rl_is_priced_from_its_steps(flopsheet, workload):
    command = f"estimate --workload {workload} --params 1B {ROLLOUT} --max-response-tokens 2k --overlap on"
    result = flopsheet(command, f"--seconds-per-step 36 --gpus 8 {STEADY} --json").json
    assert (result["tokens"], result["likely"]["gpu_hours"]) == approx((25.6e6, 8))
    assert [phase["name"] for phase in result["phases"]] == ["generate", "score", "train"]
    assert sum(phase["gpu_hours"] for phase in result["phases"]) == approx(8)
    assert (result["usd_per_million_tokens"], result["hosted"]) == (None, None)


@pytest.mark.parametrize(
    "setting",
    [
        "--micro-batch 16",
        "--packing on",
        "--recompute on",
        "--optimizer adamw-8bit",
        "--offload on",
        "--lora-rank 256",
    ],
)
def test_each_setting_changes_the_peak(flopsheet, setting):
    command = f"{TUNE} --method lora --micro-batch 2 --recompute off --json"
    assert (
        flopsheet(command, setting).json["expected_memory_bytes"]
        != flopsheet(command).json["expected_memory_bytes"]
    )


def test_a_teacher_is_a_size_a_preset_or_a_config(flopsheet, tmp_path):
    def flops(teacher):
        return flopsheet(
            "estimate --workload distill --params 1B --tokens 1B --json --teacher", teacher
        ).json["flops"]

    assert flops("7B") == approx(20e18)
    assert flops("llama-2-7b") == approx(6e18 + 2e9 * 6_738_415_616)
    size = flopsheet("model --json", EXAMPLES / "config.json").json["params_active"]
    assert flops(EXAMPLES / "config.json") == flops(EXAMPLES) == approx(6e18 + 2e9 * size)
    (tmp_path / "config.json").write_text("{}")
    flopsheet("estimate --workload distill --params 1B --tokens 1B --teacher", tmp_path).refused("--teacher")


def test_a_hosted_price_is_compared(flopsheet):
    assert flopsheet(TUNE, "--workload sft --json").json["hosted"] is None
    result = flopsheet(TUNE, "--workload sft --hosted-price $0.50 --json").json
    assert result["usd_per_million_tokens"] == approx({"likely": 0.2, "low": 0.18, "high": 0.27})
    assert result["hosted"] == approx(
        {
            "usd_per_million_tokens": 0.5,
            "cost_usd": 18,
            "saving_usd": 10.8,
            "break_even_usd_per_gpu_hour": 9,
            "within_range": False,
        }
    )
    text = flopsheet(TUNE, "--workload sft --hosted-price 0.5 --working").out
    assert "hosted bill / likely GPU-hours = $18 / 2 = $9/GPU-hour" in text


@pytest.mark.parametrize("speed", ["", "--tokens-per-second 5000"])
def test_the_printed_flags_make_it_fit(flopsheet, speed):
    remedies = flopsheet(TOO_BIG, speed, "--json").json["remedies"]
    printed = re.findall(r"^  (--.*?)  ", flopsheet(TOO_BIG, speed).out, re.MULTILINE)
    assert printed
    for flags, remedy in zip(printed, remedies, strict=True):
        after = flopsheet(TOO_BIG, speed, flags, "--json").json
        assert (after["fits"], after["remedies"]) == (True, [])
        assert after["expected_memory_bytes"] == remedy["expected_memory_bytes"]
        assert remedy["outdates_speed"] or after["likely"]["cost_usd"] == remedy["cost_usd"]


@pytest.mark.parametrize(
    ("flags", "both"),
    [
        ("--tokens 1B --teacher 70B", ("--teacher", "pretrain")),
        ("--tokens 1B --workload distill", ("--teacher", "distill")),
        ("--tokens 1B --workload distill --teacher missing.json", ("--teacher", "missing.json")),
        ("--tokens 1B --workload sft --ppo-epochs 4", ("--ppo-epochs", "sft")),
        ("--tokens 1B --workload sft --lora-rank 8", ("--lora-rank", "full")),
        ("--tokens 1B --workload sft --overlap on", ("--overlap", "sft")),
        ("--tokens 1B --hosted-price 1", ("--hosted-price", "pretrain")),
        ("--tokens 1B --workload sft --hosted-price 0", ("--hosted-price",)),
        (f"--tokens 1B {DATA}", ("tokens", "examples")),
        ("--examples 10k", ("--examples", "Tokens per example")),
        (f"{DATA} --seq-len 512", ("tokens_per_example", "seq_len")),
        (f"--workload grpo {DATA}", ("--tokens-per-example", "grpo")),
        (
            f"--workload grpo {ROLLOUT} --max-response-tokens 500",
            ("(response_tokens)", "max_response_tokens"),
        ),
        (f"--workload grpo {ROLLOUT} --seconds-per-step 60 --mfu 20%", ("mfu", "seconds_per_step")),
    ],
)
def test_an_invalid_combination_names_both_inputs(flopsheet, flags, both):
    flopsheet("estimate --params 1B", flags).refused(*both)


def test_help_lists_every_flag_under_a_heading(flopsheet, capsys):
    with pytest.raises(SystemExit):
        flopsheet("estimate --help")
    sections = {part.partition(":\n")[0]: part for part in capsys.readouterr().out.split("\n\n")[2:]}
    assert all(any(f"  {flag_name(field)} " in part for part in sections.values()) for field in RUN_FIELDS)
    assert "--teacher NAME_OR_SIZE" in sections["what is trained"]
    assert "--overlap" in sections["reinforcement learning (grpo, ppo), with --steps or --examples"]
    assert "--offload" in sections["settings that change memory and speed"]


def test_an_approximate_count_is_labeled(flopsheet, tmp_path):
    config = json.loads((EXAMPLES / "config.json").read_text()) | {
        "model_type": "novel",
        "architectures": None,
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert flopsheet("model --json", tmp_path).json["approximate"] is True
    assert " has roughly " in flopsheet("model", tmp_path).out
    assert "roughly" not in flopsheet("model", EXAMPLES).out
