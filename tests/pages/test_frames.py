"""Frames shown during a drag, compared with the page that the release draws."""

import asyncio
import html
import json
import re

import pytest
from starlette.requests import Request

from flopsheet.ledger.ledger import Ledger
from flopsheet.plans.templates import template
from flopsheet.state import examples, links
from flopsheet.state.examples import DEFAULT_STATE
from flopsheet.team.actors import owner
from pages.frames import route
from tests.pages.driver import Visitor

SWEEP_OF_THE_RUN = DEFAULT_STATE.edit(
    budget=3e7, sweeps=[DEFAULT_STATE.sweeps[0].edit(gpu_hours=None, price=None)]
)
VIEWS = [
    ("estimate", "", DEFAULT_STATE),
    ("estimate", "", DEFAULT_STATE.edit(cost_axes="Linear", **examples.ESTIMATE["Llama 2 7B"])),
    ("estimate", "", DEFAULT_STATE.edit(**examples.ESTIMATE["ResNet-50"])),
    ("estimate", "", DEFAULT_STATE.with_workload("audio")),
    ("estimate", "", DEFAULT_STATE.edit(run={"run_time": 0.2, "pilot_share": 0.1, "gpu": "cpu", "price": 1})),
    ("gpus", "", DEFAULT_STATE.with_workload("images")),
    ("estimate", "", DEFAULT_STATE.with_workload("dpo")),
    ("estimate", "", DEFAULT_STATE.with_workload("grpo").edit(cost_axes="Linear")),
    (
        "estimate",
        "",
        DEFAULT_STATE.edit(run={"params": 7e10, "method": "qlora", "dataset_tokens": 1e8, "gpus": 16}),
    ),
    ("scale_up", "", DEFAULT_STATE.edit(**examples.SCALE_UP["Three example pilots"])),
    ("scale_up", "From your run", DEFAULT_STATE),
    ("best_model", "", DEFAULT_STATE.edit(best_model={"serve_tokens": 1e12})),
    ("plan", "", DEFAULT_STATE),
    ("plan", "", DEFAULT_STATE.edit(request=template("Fine-tuning project").with_prices(), open_stage=1)),
    ("gpus", "", DEFAULT_STATE.edit(run=DEFAULT_STATE.run.edit(mfu=0.3))),
    # The run's price moves the answer only while its own GPU wins.
    (
        "gpus",
        "Cheapest setup",
        DEFAULT_STATE.edit(search={"only_this_gpu": True, "capacity": "on-demand"}),
    ),
    ("gpus", "Layout", DEFAULT_STATE),
    ("capacity", "", DEFAULT_STATE),
    ("capacity", "Reserved or owned", DEFAULT_STATE),
    ("sweep", "", DEFAULT_STATE),
    ("sweep", "", SWEEP_OF_THE_RUN),
    ("sweep", "", SWEEP_OF_THE_RUN.edit(budget=50, **examples.ESTIMATE["CPU fit"])),
]
GOOD = {
    "view": "cost",
    "app_state": links.to_token(DEFAULT_STATE),
    "slider": "run.params",
    "first": 0,
    "count": 8,
}


def post(body, kind="application/json", server=None):
    async def receive():
        return {
            "type": "http.request",
            "body": body if isinstance(body, bytes) else json.dumps(body).encode(),
        }

    request = Request({"type": "http", "headers": [(b"content-type", kind.encode())]}, receive)
    response = asyncio.run((server or route.FrameServer(lambda _: owner())).serve(request))
    return response.status_code, json.loads(response.body)


def frames_for(visitor, key, first, count=1):
    source = {name: re.search(f'data-{name}="(.*?)"', visitor.markup)[1] for name in ("view", "app_state")}
    status, answer = post({**source, "slider": key, "first": first, "count": count})
    assert status == 200
    return answer["frames"]


def opened(page, tab, app_state):
    visitor = Visitor(page, app_state)
    return visitor.tab(page, tab) if tab else visitor


@pytest.mark.parametrize(("page", "tab", "app_state"), VIEWS)
@pytest.mark.slow
def test_every_slider_changes_the_page_and_its_frame_is_what_release_gives(page, tab, app_state):
    start = opened(page, tab, app_state)
    sliders = {key: box for key, box in start.boxes.items() if "steps" in box}
    assert sliders
    for key, box in sliders.items():
        index = abs(int(box["position"]) - 3)
        (frame,) = frames_for(start, key, index)
        released = opened(page, tab, app_state).set(key, box["steps"][index][1])
        assert (released.answer, released.figures) != (start.answer, start.figures), key
        for slot, content in frame["html"].items():
            assert re.search(f'data-slot="{slot}"[^>]*>{re.escape(content)}</div>', released.markup), (
                key,
                slot,
            )
        assert f'data-stamp="{frame["stamp"]}"' in start.markup


@pytest.mark.parametrize(("page", "tab", "app_state"), VIEWS)
def test_at_both_ends_of_a_slider_a_frame_has_the_charts_own_traces(page, tab, app_state):
    start = opened(page, tab, app_state)
    (chart,) = start.charts
    for key, box in start.boxes.items():
        for index in (0, len(box["steps"]) - 1) if "steps" in box else ():
            for frame in filter(None, frames_for(start, key, index)):
                traces = frame["charts"][chart.layout.meta["name"]]
                assert [trace.get("mode") for trace in traces] == [
                    getattr(trace, "mode", None) for trace in chart.data
                ]
                assert None not in traces[-1]["x"] + traces[-1]["y"], (key, index)


def test_a_frame_has_the_value_by_hand_and_the_curve_from_before():
    start = Visitor("scale_up")
    (frame,) = frames_for(start, "scale_up.k", 180)
    assert ">$72k<" in frame["html"]["figures"]  # $720 × 10²
    before = next(trace for trace in frame["charts"]["scale-up"] if trace.get("name") == "Before")
    assert max(filter(None, before["y"])) == pytest.approx(720 * 10**1.2)


def test_a_value_that_the_page_would_reject_has_no_frame():
    app_state = DEFAULT_STATE.edit(run=DEFAULT_STATE.run.edit(active_params=1e9))
    assert frames_for(Visitor(app_state=app_state), "run.params", 0) == [None]


def test_a_response_has_frames_up_to_its_cap():
    start = Visitor(app_state=DEFAULT_STATE.edit(**examples.ESTIMATE["7B GRPO"]))
    index = [value for value, _ in start.boxes["run.response_tokens"]["steps"]].index(4096)
    assert frames_for(start, "run.response_tokens", index) != [None]
    assert frames_for(start, "run.response_tokens", index + 1) == [None]


def test_a_request_that_runs_out_of_time_gets_the_frames_made_so_far(monkeypatch):
    monkeypatch.setattr(route, "MAX_CPU_SECONDS", -1)
    (frame,) = frames_for(Visitor("scale_up"), "scale_up.k", 80, count=8)
    assert ">$7,200<" in frame["html"]["figures"]  # $720 × 10¹


def test_a_name_stays_text_in_a_frame():
    run = DEFAULT_STATE.run.edit(gpu="<img src=x>", peak_tflops=100, memory_gb=80, price=1)
    (frame,) = frames_for(Visitor(app_state=DEFAULT_STATE.edit(run=run)), "run.gpus", 5)
    assert html.escape("<img src=x>") in frame["html"]["answer"]
    assert "<img" not in json.dumps(frame)


def test_a_projects_ceiling_comes_from_the_page_and_never_from_the_route(tmp_path):
    Ledger(tmp_path / "ledger.db").set_ceiling("llm", 1234, None)
    app_state = DEFAULT_STATE.edit(project="llm")
    (frame,) = frames_for(Visitor("sweep", app_state), "sweeps.0.gpu_hours", 0)
    assert "$1,23" in frame["html"]["answer"]
    _, stranger = post(
        {**GOOD, "view": "sweep", "app_state": links.to_token(app_state), "slider": "sweeps.0.gpu_hours"}
    )
    assert "$5,000" in stranger["frames"][0]["html"]["answer"]
    assert "1,23" not in json.dumps([frame["html"] for frame in stranger["frames"]])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({**GOOD, "count": 9}, "count"),
        ({**GOOD, "first": -1}, "first"),
        ({**GOOD, "view": "budget"}, "no view"),
        ({**GOOD, "slider": "project"}, "no slider"),
        ({**GOOD, "app_state": "2.broken"}, "damaged"),
        ({**GOOD, "app_state": "2." + "A" * 40_000}, "limited to"),
        ({**GOOD, "db": "ledger.db"}, "db"),
        (b"\xff{", "JSON"),
        ([], "object"),
    ],
)
def test_a_bad_request_is_rejected_with_its_cause(body, words):
    status, answer = post(body)
    assert status == 400
    assert words in answer["error"]


def test_another_sites_form_and_a_full_queue_are_rejected():
    assert post(GOOD, "text/plain")[0] == 415
    full = route.FrameServer(lambda _: owner())
    full.waiting = route.MAX_WAITING
    assert post(GOOD, server=full)[0] == 503
