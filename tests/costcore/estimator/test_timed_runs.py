"""Runs that are given by their measured time."""

import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate, estimate_grid
from flopsheet.advice.differences import differences

CPU = "--gpu cpu --price 1.5"


def test_a_timed_run_is_complete_and_gets_no_overheads(flopsheet):
    one, four = (
        flopsheet("estimate --run-time 12m --price 2 --json", gpus).json for gpus in ("", "--gpus 4")
    )
    assert (
        one["likely"]
        == one["low"]
        == one["high"]
        == approx({"gpu_hours": 0.2, "wall_hours": 0.2, "cost_usd": 0.4})
    )
    assert four["likely"] == approx({"gpu_hours": 0.8, "wall_hours": 0.2, "cost_usd": 1.6})


def test_a_cpu_machine_has_no_gpu_hours(flopsheet):
    fields = flopsheet("estimate --run-time 12min --json", CPU).json
    assert fields["likely"] == approx({"gpu_hours": 0, "wall_hours": 0.2, "cost_usd": 0.3})
    assert (fields["gpus"], fields["machine_hours"], fields["usd_per_machine_hour"]) == (0, approx(0.2), 1.5)
    assert not any(part["gpu_hours"] for part in (*fields["lines"], *fields["phases"]))
    assert "GPU" not in flopsheet("estimate --run-time 12min --pilot-share 5% --working", CPU).out


def test_a_model_on_a_cpu_machine_gets_no_utilization_or_memory(flopsheet):
    fields = flopsheet("estimate --model resnet-50 --samples 1M --run-time 2d --json", CPU).json
    assert (fields["likely"]["cost_usd"], fields["mfu"], fields["fits"]) == (approx(72), None, None)


@pytest.mark.parametrize(("exponent", "hours"), [(None, 20), (1.5, 200), (0.5, 2)])
def test_a_pilot_scales_with_the_exponent(exponent, hours):
    result = estimate(Scenario(run_time=0.2, pilot_share=0.01, exponent=exponent, price=1))
    assert result.likely.wall_hours == approx(hours)
    assert result.low.wall_hours < hours < result.high.wall_hours


def test_a_time_with_a_model_gives_its_mfu():
    # 100M images of 24.5 GFLOPs, in 10 hours at 312 TFLOP/s.
    run = Scenario.build(model="resnet-50", samples=1e8, gpu="a100", run_time=10)
    assert estimate(run).mfu == approx(0.218, abs=0.001)


def test_a_price_does_not_pass_between_a_gpu_and_a_machine():
    on_gpus = Scenario(run_time=1, gpus=8, price=3)
    assert (on_gpus.edit(gpu="cpu").price, on_gpus.edit(gpu="cpu").gpus) == (None, None)
    assert Scenario(run_time=1, gpu="cpu", price=0.1).edit(gpu="a100").price is None


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("estimate --run-time 12m --gpu cpu", ("--price", "machine-hour")),
        (f"estimate --params 1B --tokens 1B {CPU}", ("--run-time",)),
        (f"estimate --gpu-hours 5 {CPU}", ("--run-time",)),
        (f"estimate --run-time 12m --gpus 8 {CPU}", ("--gpus", "one machine")),
        ("estimate --run-time 12m --gpu-hours 5", ("not both",)),
        ("estimate --params 1B --tokens 1B --pilot-share 10%", ("--pilot-share", "Run time")),
        ("estimate --run-time 0", ("--run-time",)),
        ("estimate --model llama-2-7b --tokens 2T --run-time 1h", ("--run-time", "GPU count")),
        ("estimate --run-time 12h --measured-on 1 --gpus 64", ("--speedups", "other GPU counts")),
        ("estimate --run-time 12h --measured-with gpu=t4", ("--measured-with", "cannot be converted")),
        (
            "estimate --model resnet-50 --samples 1M --run-time 9h --measured-with gpu=cpu",
            ("cannot be converted",),
        ),
        ("estimate --run-time 12m --resolution 224", ("--resolution", "--model")),
        (f"estimate --workload sft --tokens 1M --run-time 1h --hosted-price 2 {CPU}", ("--hosted-price",)),
        (f"cheapest --run-time 12m --deadline 1d {CPU}", ("--gpu", "no GPUs")),
    ],
)
def test_bad_input(command, words, flopsheet):
    flopsheet(command).refused(*words)


def test_a_comparison_gives_a_cpu_machine_no_gpus():
    on_gpu = Scenario.build(run_time="1h", gpu="a100", gpus=2, price=3)
    on_cpu = Scenario.build(run_time="4h", gpu="cpu", price=0.5)
    rows = {row.key: (row.before, row.after) for row in differences(estimate(on_gpu), estimate(on_cpu))}
    assert rows["price"] == ("$3/GPU-hour", "$0.50/machine-hour")
    assert rows["gpus"] == ("2 GPUs", "none")
    assert not any(row.change for row in differences(estimate(on_gpu), estimate(on_cpu)) if row.key == "gpus")


def test_more_gpus_are_recommended_only_with_speedups(flopsheet):
    command = "cheapest --run-time 12h --price 2 --deadline 4h --capacity on-demand --json"
    assert flopsheet(command).json["recommended"] is None
    assert "give a speedup table" in flopsheet(command.removesuffix(" --json")).out
    assert flopsheet(command, "--speedups 2:1.5,4:2,8:4").json["recommended"]["gpus"] == 8
    spot_or_not = flopsheet("cheapest --run-time 12h --gpus 2 --deadline 2d --json").json["plans"]
    assert {(plan["gpu"], plan["gpus"]) for plan in spot_or_not} == {("h100-sxm", 2)}


def test_a_time_holds_for_the_runs_own_gpus_in_a_grid_too():
    run = Scenario(run_time=2, gpus=8, price=1)
    assert estimate(run.edit(gpus=16)).likely.cost_usd == approx(32)
    assert estimate_grid(run, gpus=[1, 16]).likely.cost_usd == approx([2, 32])
    with pytest.raises(InputError, match="other GPU counts"):
        estimate_grid(run, measured_on=[8, 4])
    with pytest.raises(InputError, match="no GPUs"):
        estimate_grid(run.edit(gpu="cpu", price=1), gpus=[1, 4])


def test_a_gpu_of_ones_own_may_be_named_cpu():
    run = Scenario(gpu="CPU", peak_tflops=2, memory_gb=256, price=1, params=1e7, tokens=1e9)
    assert run.edit(tokens=2e9).price == run.edit(gpu="cpu", peak_tflops=2, memory_gb=256).price == 1
