"""The pages that follow from one estimate, for a run on a CPU machine and for an image model."""

import pytest
from pytest import approx

from costcore import Scenario
from costcore.catalog.models import preset
from costcore.planning.sweep import Sweep
from flopsheet.state.examples import DEFAULT_STATE
from flopsheet.tracking.inputs import TrackInputs
from tests.pages.driver import Visitor

FIT = Scenario.build(run_time="12m", gpu="cpu", price=0.5)
RESNET = Scenario.build(
    model=preset("resnet-50"), samples=64_000, passes=4, batch_sequences=256, gpus=1, price=2
)


def visit(page, run=FIT, **fields):
    return Visitor(page, DEFAULT_STATE.edit(**{"run": run, "sweeps": [Sweep(runs=100)], **fields}))


def test_a_sweep_of_cpu_runs_is_priced_halved_and_sent():
    visitor = visit("sweep").expand("Stop poor runs early")
    assert visitor.figures["Cost"] == "$10"
    assert "20 machine-hours" in visitor.text
    # 100 runs to a ninth, 34 on to a third, and 12 on to the end: 26.7 runs.
    assert "would cost about $2.67" in visitor.text
    assert "Ask for $10 (20 machine-hours)" in visitor.click("send.sweeps").text
    assert "is approved for $10" in visitor.click("send.sweeps.approve").text
    assert visitor.set("sweeps.0.machine_hours", "1").figures["Cost"] == "$50"


def test_a_sweep_in_gpu_hours_asks_for_a_price_beside_a_cpu_run():
    visitor = visit("sweep", sweeps=[Sweep(runs=10, gpu_hours=4)])
    assert "needs its own price" in visitor.errors[0]
    assert visitor.set("sweeps.0.price", "2").figures["Cost"] == "$80"


def test_a_cpu_run_is_reviewed_and_approved():
    visitor = visit("estimate").click("run.add_to_plan")
    assert (visitor.figures["Likely cost"], visitor.figures["Machine-hours"]) == ("$0.10", "0.2")
    assert "send.plan.requested_gpu_hours" not in visitor.click("send.plan").boxes
    visitor.click("send.plan.approve")
    assert "0.2 machine-hours can still be launched" in visitor.text
    assert "GPU" not in visitor.text


@pytest.mark.parametrize(("is_own_run", "pilot_share"), [(True, None), (False, 0.1)])
def test_a_timed_run_takes_a_logs_whole_time(is_own_run, pilot_share):
    tracked = TrackInputs(step=25, elapsed=1, total_steps=100, is_own_run=is_own_run)
    visitor = visit("track", FIT.edit(pilot_share=0.1), track=tracked)
    assert visitor.figures["Likely cost"] == "$2"
    assert "track.gpus" not in visitor.boxes
    run = visitor.click("track.use").app_state.run
    assert (run.run_time, run.pilot_share, run.gpu) == (4, pilot_share, "cpu")


def test_a_cpu_log_replaces_a_run_on_gpus():
    tracked = TrackInputs(step=25, elapsed=1, total_steps=100, gpu="cpu", price=0.5)
    run = visit("track", RESNET, track=tracked).click("track.use").app_state.run
    assert (run.run_time, run.gpu, run.price, run.model) == (4, "cpu", 0.5, None)


def test_an_image_run_takes_a_logs_step_time():
    visitor = visit("track", RESNET, track=TrackInputs(step=100, elapsed=0.1, is_own_run=True))
    assert visitor.figures["Likely cost"] == "$2"
    run = visitor.click("track.use").app_state.run
    assert (run.seconds_per_step, run.model) == (approx(3.6), RESNET.model)


@pytest.mark.parametrize("page", ["sweep", "capacity", "queue"])
def test_an_image_run_has_an_answer(page):
    visitor = visit(page, RESNET)
    assert visitor.answer
    assert not visitor.errors


def test_spot_is_compared_per_machine_hour():
    visitor = visit("capacity")
    assert "No spot price" in visitor.errors[0]
    assert "Spot costs $0.20/machine-hour" in visitor.set("capacity.spot_price", "0.2").text


@pytest.mark.parametrize(
    ("run", "offered"),
    [
        (FIT, {"restarts"}),
        (FIT.edit(downtime_overhead=0.2), {"restarts", "downtime"}),
        (RESNET, {"attention", "communication", "restarts", "downtime"}),
    ],
)
def test_the_breakdown_leaves_out_overheads_that_a_cpu_run_lacks(run, offered):
    boxes = visit("estimate", run).tab("estimate", "Cost breakdown").boxes
    assert {key for key in boxes if key.endswith("_overhead")} == {f"run.{line}_overhead" for line in offered}


def test_pages_about_gpus_say_that_the_run_has_none():
    assert "on a CPU machine" in visit("capacity").tab("capacity", "Reserved or owned").errors[0]
    assert "on a CPU machine" in visit("queue").errors[0]
