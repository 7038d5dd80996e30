"""The working is true: each line's values give its result, and its results are the estimate's."""

import math
import re

import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.estimator.steps import Key

MIXTRAL = Scenario(model="mixtral-8x7b", tokens=1e12, gpus=64)
MEASURED = Scenario(params=8e9, tokens=1e11, tokens_per_second=7000, gpus=64, measured_on=8)
GRPO = Scenario(workload="grpo", model="qwen3-8b", steps=200, prompts_per_step=512, response_tokens=3000)
RUNS = [
    MIXTRAL.edit(precision="fp8", method="qlora", spot=True),
    MEASURED,
    MEASURED.edit(gpu="b200", params=1e9),
    Scenario(
        params=8e9, steps=1000, batch_sequences=64, sustained_tflops=300, speedups="8:7.5,32:28", gpus=16
    ),
    Scenario(params=1e9, dataset_tokens=1e9, passes=3, gpu_hours=100, downtime_overhead=0.2),
    Scenario(samples=1e8, flops_per_sample=2e10, samples_per_second=900, gpus=32, measured_on=8),
    Scenario(params=30e9, active_share=0.1, tokens=1e12, mfu=0.3, checkpoint_every=4, attention_overhead=0.5),
    Scenario(workload="dpo", model="gemma-3-4b", examples=2e4, tokens_per_example=2000, passes=2),
    Scenario(workload="distill", params=1e9, teacher="qwen3-32b", tokens=1e9, offload="on"),
    Scenario(model="llama-3.1-70b", tokens=1e12, gpus=512, tp=8, pp=4, cp=2, zero=1),
    GRPO,
    GRPO.edit(workload="ppo", overlap="on", gpus=2),
    GRPO.edit(seconds_per_step=300, gpus=8).edit(gpus=32, gpu="h200"),
]
AS_PYTHON = {
    ",": "",
    "$": "",
    "×": "*",
    "²": "**2",
    "√": "sqrt",
    "−": "-",
    "%": "e-2",
    " e^": " * e**",
    "(e^": "(e**",
    ") (": ") * (",
    " GiB": " * 2**30",
    " g/kWh": " / 1000",
    " µs": "e-6",
    " kWh": "",
    " W": " / 1000",
    " bytes": "",
    " h": "",
    " s": "",
}


def value_of(expression):
    for symbol, python in AS_PYTHON.items():
        expression = expression.replace(symbol, python)
    return eval(expression, {"e": math.e, "sqrt": math.sqrt})


def result_of(step):
    return value_of(re.match(r"\$?[\d,.e+-]+(%| GiB)?", step.result)[0])


@pytest.mark.parametrize("run", RUNS)
def test_each_lines_values_give_its_result(run):
    equations = [step for step in estimate(run).working if step.values]
    assert len(equations) > 10
    for step in equations:
        assert step.formula
        # Percentages and GiB are shown to three figures, and the rest to five.
        within = 5e-3 if re.search("%|GiB", step.equation) else 2e-3 if "e" in step.equation else 2e-4
        assert value_of(step.values) == approx(result_of(step), rel=within), step


@pytest.mark.parametrize("run", RUNS)
def test_the_working_holds_the_estimates_own_figures(run):
    result = estimate(run)
    shown = {step.key: result_of(step) for step in result.working if re.match(r"[$\d]", step.result)}
    figures = {
        "gpus": result.gpus,
        "price": result.usd_per_gpu_hour,
        "compute": result.flops,
        "mfu": result.mfu,
        "textbook_time": result.textbook.gpu_hours,
        "textbook_wall": result.textbook.wall_hours,
        "textbook_cost": result.textbook.cost_usd,
        **{line.name: line.factor for line in result.lines},
        "likely_time": result.likely.gpu_hours,
        "likely_wall": result.likely.wall_hours,
        "likely_cost": result.likely.cost_usd,
        "facility_energy": result.energy_kwh,
        "emissions": result.co2e_kg,
    }
    assert {key: shown[key] for key in figures} == approx(figures, rel=5e-3)


def test_compute_counts_the_active_parameters_and_memory_all_of_them():
    size, compute, memory = estimate(MIXTRAL).steps(Key.SIZE, Key.COMPUTE, Key.STATE)
    assert size.result == "1.288e10 active of 4.67e10 parameters"
    assert compute.equation == "6 × N × D = 6 × 1.288e10 × 1e12 = 7.728e22 FLOPs"
    assert value_of(memory.values) == approx(16 * 46.7e9, rel=1e-3)


@pytest.mark.parametrize("run", RUNS)
def test_every_input_says_where_it_came_from_and_no_step_stands_twice(run):
    working = estimate(run).working
    assert all(step.formula or step.source for step in working)
    assert len({step.key for step in working}) == len(working)
    assert "None" not in " ".join(map(str, working))


@pytest.mark.parametrize(
    ("key", "typed"),
    [
        (Key.SEQUENCE, {"seq_len": 4096}),
        (Key.BATCH, {"batch_tokens": 4e6}),
        (Key.PRECISION, {"precision": "bf16"}),
        (Key.GPUS, {"gpus": 8}),
        (Key.MFU, {"mfu": 0.4}),
        (Key.DOWNTIME, {"downtime_overhead": 0.1}),
    ],
)
def test_a_value_is_assumed_until_it_is_typed_even_as_the_same_number(key, typed):
    run = Scenario(params=1e9, tokens=1e12)
    assert [estimate(each).steps(key)[0].origin.kind for each in (run, run.edit(**typed))] == [
        "assumed",
        "typed",
    ]


def test_the_calculation_shows_the_tuned_step_and_the_slower_typical_one():
    tuned, typical = estimate(MIXTRAL).steps(Key.TUNED_STEP, Key.TYPICAL_STEP)
    assert result_of(tuned) < result_of(typical)
    assert tuned.source.endswith("nodes of 8, with 450 GB/s inside and 50 between")
