"""Sweeps, requests and logs of runs that are timed, on a CPU machine, or counted in images."""

from datetime import datetime

import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.base.errors import InputError
from costcore.planning.sweep import Sweep, price_sweep
from tests.flopsheet.requests.stores import request_of
from tests.samples import EXAMPLES

FIT = "--run-time 12m --gpu cpu --price 0.5"
# $50 for 100 machine-hours, and $100 for 50 GPU-hours.
CPU_RUN = Scenario.build(run_time=100, gpu="cpu", price=0.5)
GPU_RUN = Scenario.build(run_time=25, gpus=2, price=2)
# 1,000 steps.
RESNET = "--model resnet-50 --samples 64k --passes 4 --batch-sequences 256 --gpus 1 --price 2"
# A quarter of the steps in 30 minutes, so 2 hours in all.
BAR = "".join(
    f"Training: {minute / 1.2:3.0f}%|█   | {60 * minute}/7200 [{minute:02}:00<1:{60 - minute:02}:00,  1.00it/s]\n"
    for minute in range(1, 31)
)


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "train.log"
    path.write_text(BAR, encoding="utf-8")
    return path


@pytest.fixture
def saved(tmp_path):
    def save(*runs, **fields):
        path = tmp_path / "request.json"
        path.write_text(request_of(runs=runs, project="lab", **fields).to_json())
        return path

    return save


def approved(flopsheet, request):
    return flopsheet("request submit --approve --json", request).json["id"]


def codes(result):
    return {finding["code"]: finding["message"] for finding in result["findings"]}


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (FIT, (10, 0, 20)),
        (f"{FIT} --pilot-share 10%", (100, 0, 200)),
        (f"{FIT} --pilot-share 10% --exponent 2 --data-multiplier 0.5", (250, 0, 500)),
        ("--run-time 12m --gpus 4 --price 2", (160, 80, None)),
    ],
)
def test_a_sweep_of_timed_runs(flopsheet, run, expected):
    result = flopsheet("sweep --runs 100 --json", run).json
    assert (result["cost_usd"], result["gpu_hours"], result["machine_hours"]) == approx(expected)
    assert result["fits"] is None


def test_a_cpu_sweep_is_cut_to_its_budget(flopsheet):
    result = flopsheet("sweep --axis depth=10 --axis rate=10 --budget 5 --working", FIT)
    assert result.status == 1
    assert "The budget covers 50 runs." in result.out
    assert "GPU" not in result.out


def test_a_slurm_array_without_gpus_takes_its_hours_from_the_run(flopsheet, tmp_path):
    script = tmp_path / "fits.sbatch"
    script.write_text("#!/bin/bash\n#SBATCH --array=1-30\n#SBATCH --time=60\npython train.py\n")
    assert flopsheet("sweep", script, FIT).out.startswith("30 runs will cost $3, for 6 machine-hours.")


def test_a_sweep_of_image_runs(flopsheet):
    # 256,000 images at 100 a second take 2,560 s.
    speed = "--samples-per-second 100 --restarts-overhead 0 --downtime-overhead 0"
    assert flopsheet("sweep --runs 90 --json", RESNET, speed).json["gpu_hours"] == approx(64)


def test_a_sweeps_data_multiplier_follows_its_runs_exponent():
    run = estimate(Scenario.build(run_time=1, pilot_share=0.5, exponent=2, gpu="cpu", price=0.5))
    alone = price_sweep(Sweep(runs=10, data_multiplier=3), run)
    assert (alone.gpu_hours, alone.machine_hours, alone.cost_usd) == approx((0, 360, 180))


def test_gpu_hours_are_never_priced_at_a_machines_price():
    with pytest.raises(InputError, match="needs its own price"):
        price_sweep(Sweep(runs=10, gpu_hours=4), estimate(CPU_RUN))


def test_a_cpu_request_gets_no_advice_about_gpus(flopsheet, saved, tmp_path):
    request = saved(CPU_RUN, sweeps=[Sweep(runs=2)], margin=1 / 3, deadline=50, budget=120)
    memo = tmp_path / "memo.md"
    result = flopsheet("review --json --memo", memo, request).json
    assert (result["cost_usd"], result["gpu_hours"], result["machine_hours"]) == approx((200, 0, 400))
    assert "Cut it to $120" in codes(result)["over_budget"]
    assert "deadline_at_risk" in codes(result)
    assert "GPU" not in memo.read_text()
    flopsheet("review --requested-gpu-hours 5", request).refused("takes no GPU-hours")


def test_more_gpus_are_not_advised_for_a_run_that_is_only_timed(flopsheet):
    pilot = "--run-time 10h --price 2 --pilot-share 10%"
    result = flopsheet("review --json --deadline 2d --budget 210", pilot).json
    assert result["right_sized"] is None
    assert "faster hardware" in codes(result)["deadline_at_risk"]
    assert "more of the data" in codes(result)["pilot_first"]


def test_asking_for_more_gpu_hours_leaves_the_cpu_work_as_it_is(flopsheet, saved):
    sent = flopsheet("request submit --json", saved(CPU_RUN, GPU_RUN, requested_gpu_hours=60)).json
    assert (sent["estimated_usd"], sent["asked_usd"], sent["machine_hours"]) == approx((150, 170, 100))
    half = flopsheet("request approve --json --gpu-hours 30", sent["id"]).json
    assert half["approved_usd"] == 85


def test_a_cpu_request_does_not_draw_on_gpu_hours(flopsheet, saved):
    assert flopsheet("ledger allocate --project lab --gpu-hours 10").status == 0
    assert flopsheet("request submit --approve", saved(GPU_RUN)).status == 1
    sent = flopsheet("request submit --json", saved(CPU_RUN)).json
    flopsheet("request approve --gpu-hours 5", sent["id"]).refused("no GPU-hours")
    result = flopsheet("request approve --json --usd 20", sent["id"]).json
    assert (result["approved_usd"], result["approved_gpu_hours"]) == (20, 0)
    assert "--machine-hours 40 " in flopsheet("request show", sent["id"]).out
    assert flopsheet("ledger check").status == 0


def test_the_guard_reserves_the_dollars_of_machine_hours(flopsheet, saved):
    request_id = approved(flopsheet, saved(CPU_RUN))
    flopsheet("guard", request_id, "--gpu-hours 1 -- true").refused("--machine-hours")
    assert flopsheet("guard", request_id, "--machine-hours 60 -- true").status == 0
    rejected = flopsheet("guard", request_id, "--machine-hours 41 -- true")
    assert (rejected.status, "needs $20.50" in rejected.err) == (1, True)
    shown = flopsheet("request show --json", request_id).json
    assert (shown["reserved_usd"], shown["reserved_gpu_hours"], shown["left_usd"]) == (30, 0, 20)
    assert flopsheet("request close --json", request_id).json["reserved_usd"] == 0


@pytest.fixture
def sbatch(tmp_path):
    path = tmp_path / "sbatch"
    path.write_text('#!/bin/sh\necho "$@" > "$0.words"\necho Submitted batch job 7\n')
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("options", "usd", "limit"),
    [
        ("--array=1-10 --time=120", 10, "--time=120"),
        ("--nodes=16 --time=60", 8, "--time=60"),
        ("--nodes=2", 0.5, "--time=30"),
    ],
)
def test_a_slurm_job_without_gpus_reserves_its_nodes_time(flopsheet, saved, sbatch, options, usd, limit):
    request_id = approved(flopsheet, saved(CPU_RUN))
    flopsheet("guard", request_id, "--machine-hours 1 --", sbatch, options, "--wrap=true")
    assert flopsheet("request show --json", request_id).json["reserved_usd"] == usd
    assert limit in sbatch.with_suffix(".words").read_text().split()


def test_a_slurm_job_is_reserved_in_its_own_unit(flopsheet, saved, sbatch):
    guard = f"guard {approved(flopsheet, saved(CPU_RUN, GPU_RUN))}"
    flopsheet(guard, "--machine-hours 1 --", sbatch, "-G1 -t60 --wrap=true").refused("GPU-hours")
    flopsheet(guard, "--", sbatch, "-t60 --wrap=true").refused("--machine-hours")


def test_an_imported_cpu_job_is_spent_at_its_requests_price(flopsheet, saved, sbatch, tmp_path):
    request_id = approved(flopsheet, saved(CPU_RUN))
    flopsheet("guard", request_id, "--machine-hours 100 --", sbatch, "--nodes=4 --wrap=true")
    start = f"{datetime.now():%FT%T}"
    (tmp_path / "sacct.txt").write_text(
        "JobID|Account|State|Start|Elapsed|NNodes|AllocTRES\n"
        f"7|lab|COMPLETED|{start}|10:00:00|4|cpu=64,node=4\n"
        f"8|lab|COMPLETED|{start}|10:00:00|4|cpu=64,node=4\n"
    )
    command = ("ledger import", tmp_path / "sacct.txt")
    flopsheet(*command).refused("0 for CPU machines")
    flopsheet(*command, "--gpus-per-node 1 --gpu cpu --price 0.5").refused("0 GPUs")
    for _ in range(2):
        assert flopsheet(*command, "--gpus-per-node 0").status == 0
        shown = flopsheet("request show --json", request_id).json
        amounts = [shown[key] for key in ("spent_usd", "spent_gpu_hours", "reserved_usd", "left_usd")]
        assert amounts == [20, 0, 0, 30]


def test_cpu_work_cannot_take_the_dollars_of_gpu_work(flopsheet, saved):
    guard = f"guard {approved(flopsheet, saved(CPU_RUN, GPU_RUN))} --machine-hours"
    assert [flopsheet(guard, f"{hours} -- true").status for hours in (101, 100, 1)] == [1, 0, 1]


def test_a_mixed_request_is_cut_in_dollars(flopsheet, saved):
    findings = codes(flopsheet("review --json", saved(CPU_RUN, GPU_RUN, budget=40)).json)
    assert "Cut it to $40" in findings["over_budget"]


def test_a_timed_sweep_runs_on_its_scripts_gpus(flopsheet):
    result = flopsheet("sweep --json --run-time 1h --price 2", EXAMPLES / "array.sbatch").json
    assert (result["runs"], result["gpu_hours"], result["cost_usd"]) == approx((12, 48, 96))


def test_the_cheapest_setup_says_what_its_data_loader_must_deliver(flopsheet):
    command = "cheapest --samples 1.28M --epochs 90 --deadline 1d --model"
    assert "the data loader must deliver" in flopsheet(command, "resnet-18").out
    assert "data loader" not in flopsheet(command, "sdxl").out


def test_a_mixed_request_launches_all_of_both_kinds_of_work(flopsheet, saved):
    request_id = approved(flopsheet, saved(CPU_RUN, GPU_RUN))
    assert flopsheet("guard", request_id, "--machine-hours 100 -- true").status == 0
    assert flopsheet("request show --json", request_id).json["left_gpu_hours"] == approx(50)
    assert flopsheet("guard", request_id, "--gpu-hours 50 -- true").status == 0
    shown = flopsheet("request show --json", request_id).json
    assert (shown["reserved_usd"], shown["reserved_gpu_hours"], shown["left_usd"]) == approx((150, 50, 0))


def test_gpu_work_under_a_cent_can_be_launched_beside_cpu_work(flopsheet, saved):
    request_id = approved(flopsheet, saved(CPU_RUN, Scenario.build(run_time=0.001, price=2)))
    assert flopsheet("guard", request_id, "--gpu-hours 0.001 -- true").status == 0
    assert flopsheet("request show --json", request_id).json["reserved_usd"] == approx(0.002, rel=1e-3)


def test_a_gpu_request_launches_no_machine_hours(flopsheet, saved):
    assert flopsheet("guard", approved(flopsheet, saved(GPU_RUN)), "--machine-hours 1 -- true").status == 1


def test_a_log_on_a_cpu_machine(flopsheet, log):
    result = flopsheet("track --gpu cpu --price 0.5 --json", log).json
    assert result["likely"] == approx({"gpu_hours": 0, "wall_hours": 2, "cost_usd": 1})
    assert (result["gpus"], result["usd_per_gpu_hour"], result["usd_per_machine_hour"]) == (0, None, 0.5)
    assert "GPU" not in flopsheet("track --gpu cpu --price 0.5 --working", log).out
    assert "price per machine-hour?" in flopsheet("track --gpu cpu", log).out
    flopsheet("track --gpu cpu --gpus 4", log).refused("no GPU count")


@pytest.mark.parametrize(("run", "usd", "gpu_hours"), [(1, 1 + 100, 50), (2, 8 + 50, 4)])
def test_a_log_of_one_run_in_a_mixed_request(flopsheet, saved, log, run, usd, gpu_hours):
    request_id = approved(flopsheet, saved(CPU_RUN, GPU_RUN))
    assert flopsheet("track", log, f"--request {request_id} --run {run}").status == 0
    forecast = flopsheet("request show --json", request_id).json["forecast"]
    assert (forecast["usd"], forecast["gpu_hours"]) == approx((usd, gpu_hours))


def test_a_log_of_a_cpu_sweep(flopsheet, saved, log):
    request_id = approved(flopsheet, saved(sweeps=[Sweep(runs=10, machine_hours=2, price=0.5)]))
    result = flopsheet("track --json", log, "--request", request_id).json
    assert result["likely"] == approx({"gpu_hours": 0, "wall_hours": 2, "cost_usd": 1})
    assert result["warnings"] == []
    (warning,) = flopsheet("track --json --price 3", log, "--request", request_id).json["warnings"]
    assert "they will cost $60" in warning


def test_an_image_run_gives_a_log_its_epochs(flopsheet, tmp_path):
    lines = [
        f"Train: 0 [{step:4}/249 ({step // 2.5:3.0f}%)]  Loss: 6.9  Time: 0.200s, 1280/s"
        for step in (0, 50, 100)
    ]
    (tmp_path / "timm.log").write_text("\n".join(lines))
    request_id = approved(flopsheet, "--model resnet-50 --samples 64k --epochs 4 --gpus 1 --price 2")
    result = flopsheet("track --json", tmp_path / "timm.log", "--request", request_id).json
    assert result["total_steps"] == 4 * result["steps_per_epoch"]


def test_an_image_run_gives_a_log_its_total_steps(flopsheet):
    request_id = approved(flopsheet, RESNET)
    result = flopsheet("track --json --step 100 --elapsed 6m --request", request_id).json
    assert (result["total_steps"], result["likely"]["cost_usd"]) == approx((1000, 2))
