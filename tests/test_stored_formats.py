"""What users stored with a released Flopsheet opens whole in this one. The files in stored/ are never edited."""

import json
import shutil
from pathlib import Path

import pytest

from costcore import Scenario, estimate
from costcore.base.documents import FORMAT_VERSION
from flopsheet.compare.frontier import compare
from flopsheet.compare.study import Study
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.funds import Funds
from flopsheet.practice.sets import interview, question_set
from flopsheet.queue.settings import example_jobs
from flopsheet.requests.drafts import sent_before
from flopsheet.requests.inbox import search
from flopsheet.requests.request import Request
from flopsheet.requests.reviews import review
from flopsheet.state import links
from flopsheet.state.app_state import AppState
from tests.flopsheet.requests.stores import store_on
from tests.samples import ROOT

STORED = ROOT / "tests" / "stored"
V1, V2 = STORED / "v1", STORED / "v2"
every_format = pytest.mark.parametrize(
    "folder",
    [STORED / f"v{version}" for version in range(1, FORMAT_VERSION + 1)],
    ids=lambda folder: folder.name,
)


def text_of(name, folder=V1):
    return (folder / name).read_text(encoding="utf-8")


def assert_holds(opened, stored):
    """Later versions may add fields, and may lose or change none."""
    if isinstance(stored, dict):
        for key in stored.keys() - {"version", "kind"}:
            assert_holds(opened[key], stored[key])
    elif isinstance(stored, list):
        for pair in zip(opened, stored, strict=True):
            assert_holds(*pair)
    else:
        assert opened == stored


def as_plan(request):
    """Return what a request from before format 3 must hold today."""
    if not request or "stages" in request:
        return request
    plan = dict(request)
    on_spot = {"spot": True} if plan.pop("capacity") == "spot" else {}
    runs, sweeps, allowance = plan.pop("runs"), plan.pop("sweeps"), plan.pop("rerun_allowance")
    plan["margin"], failed_share = (0, allowance) if sweeps else (allowance, 0)
    plan["stages"] = [*({"run": run | on_spot, "failed_share": failed_share} for run in runs), *sweeps]
    return {{"purpose": "name", "starts": "start"}.get(key, key): value for key, value in plan.items()}


def as_format_3(state):
    """Return what a link must hold today."""
    if "best_model" not in state:
        budget = state.pop("model_budget", state["budget"])
        state["best_model"] = {"budget": budget, "loss_law": state["scale_up"].pop("loss_law")}
    return state | {
        "request": as_plan(state["request"]),
        "other_requests": [*map(as_plan, state["other_requests"])],
    }


@every_format
@pytest.mark.parametrize(("document", "use"), [(Scenario, estimate), (Request, review), (Study, compare)])
def test_files(document, use, folder):
    text = text_of(f"{document.noun}.json", folder)
    opened = document.from_json(text)
    stored = json.loads(text)
    assert_holds(opened.model_dump(mode="json"), as_plan(stored) if document is Request else stored)
    assert use(opened).sentence


@every_format
def test_links_and_the_defaults_that_they_leave_out(folder):
    opened = [links.from_link(link).model_dump(mode="json") for link in text_of("links.txt", folder).split()]
    assert_holds(opened, [*map(as_format_3, json.loads(text_of("links_opened.json", folder)))])


def test_format_2_keeps_where_each_value_came_from():
    carried = estimate(Scenario.from_json(text_of("scenario.json", V2))).as_dict()["origins"]
    assert [carried["speed"][key] for key in ("gpu", "gpus", "model")] == ["h100-sxm", 8, "Llama 2 7B"]
    runs = [
        stage.run for stage in Request.from_json(text_of("request.json", V2)).stages if stage.is_single_run
    ]
    prices = [estimate(run).as_dict()["origins"]["price"]["kind"] for run in runs]
    assert prices == ["typed", "typed", "catalog", "assumed"]


def with_old_record(record, **fields):
    """Return a run whose speed was saved when a measurement kept only some of its conditions."""
    stored = {"kind": "scenario", "version": 2, "params": 7e9, "pin_follows_gpus": False, **fields}
    run = Scenario.from_json(json.dumps({**stored, "measured_with": record}))
    assert_holds(run.model_dump(mode="json"), stored)
    assert Scenario.from_json(run.to_json()) == run
    return run


PILOT = {"tokens": 1e9, "seq_len": 2048, "gpus": 8, "measured_on": 8, "tokens_per_second": 5000}


@pytest.mark.parametrize("work", [{}, {"work": []}])
@pytest.mark.parametrize("fields", [{}, {"method": "lora", "micro_batch": 4}, {"precision": "fp8"}])
def test_a_record_of_only_the_gpu_and_model_takes_the_runs_own_settings(fields, work):
    run = with_old_record({"gpu": "h100-sxm", "params": 7e9, **work}, **PILOT, **fields)
    assert run.changed_since_measured == []
    assert estimate(run).textbook.gpu_hours == pytest.approx(1e9 / 5000 / 3600)


def test_a_record_of_some_settings_keeps_them_and_those_that_it_omits_were_not_stated():
    work = [["method", "lora"], ["micro_batch", 4], ["seq_len", 2048]]
    now = {"workload": "sft", "method": "qlora", "packing": "on", "gpu": "a100-sxm-80"}
    run = with_old_record({"gpu": "h100-sxm", "params": 3e9, "work": work}, **PILOT, **now)
    then = {field: getattr(run.measured_with, field) for field in run.changed_since_measured}
    assert then == {"params": 3e9, "method": "lora", "micro_batch": 4, "packing": None, "gpu": "h100-sxm"}


def test_a_record_of_a_timed_step_keeps_its_prompts():
    work = [["method", "full"], ["prompts_per_step", 128], ["response_tokens", 800.0]]
    now = {"workload": "grpo", "steps": 10, "prompts_per_step": 512, "response_tokens": 800, "gpus": 8}
    run = with_old_record({"gpu": "h100-sxm", "params": 7e9, "work": work}, seconds_per_step=180, **now)
    assert (run.changed_since_measured, run.measured_with.prompts_per_step) == (["prompts_per_step"], 128)
    assert estimate(run.edit(prompts_per_step=128)).textbook.wall_hours == pytest.approx(0.5)


def test_a_record_of_a_custom_gpu_opens_with_its_speed():
    own = {"gpu": "Lab", "peak_tflops": 500, "memory_gb": 48, "price": 1}
    run = with_old_record({"gpu": "your own", "peak_tflops": 500, "params": 7e9, "work": []}, **PILOT, **own)
    assert run.changed_since_measured == []
    assert estimate(run).textbook.cost_usd == pytest.approx(1e9 / 5000 / 3600)


def test_a_stored_preset_that_was_measured_and_never_changed_is_not_rescaled():
    stored = json.loads(text_of("scenario.json", V2))
    model = stored["measured_with"]["model"]
    run = with_old_record({"gpu": "h100-sxm", "model": model}, **PILOT, params=None, model=model)
    assert run.changed_since_measured == []


@pytest.mark.parametrize(
    ("measured", "changes"),
    [
        ({"model": "llama-3.1-8b", "tp": 2, "pp": 2, "zero": 0}, {"tp": 4, "zero": 1, "gpus": 64}),
        ({"params": 7e9}, {"model": "qwen3-30b-a3b", "ep": 8, "gpu": "b200", "precision": "fp8"}),
        ({"params": 7e9}, {"method": "lora", "recompute": "on"}),
        ({"params": 7e9, "method": "qlora", "lora_rank": 8}, {"method": "full", "seq_len": None}),
        ({"params": 1e9, "workload": "distill", "teacher": "qwen3-8b"}, {"teacher": "70B"}),
        ({"params": 1e9, "gpu": "Lab", "peak_tflops": 100, "memory_gb": 48, "price": 1}, {"gpu": "a100"}),
    ],
)
def test_a_measurements_conditions_survive_a_file_and_a_link(measured, changes):
    run = Scenario.build(**PILOT, **measured).edit(**changes)
    assert run.changed_since_measured
    linked = links.from_token(links.to_token(AppState(run=run))).run
    for opened in (Scenario.from_json(run.to_json()), linked):
        assert (opened.measured_with, opened.measured_on) == (run.measured_with, 8)
        assert (estimate(opened).likely, estimate(opened).high) == (estimate(run).likely, estimate(run).high)


def test_a_links_seeds_give_the_same_questions_and_jobs():
    app_state, stored = links.from_link(text_of("links.txt").split()[0]), json.loads(text_of("seeded.json"))
    assert [question.text for question in question_set(app_state.practice)] == stored["questions"]
    assert interview(app_state.practice.seed)[0].text == stored["interview"]
    assert list(example_jobs(app_state.queue)[-1]) == pytest.approx(stored["last_job"])


def test_the_ledger_opens_and_still_recognizes_its_imports(flopsheet, tmp_path):
    shutil.copy(V1 / "ledger.db", tmp_path / "ledger.db")
    march = flopsheet("ledger show --month 2026-03 --json").json
    assert {name: project["cost_usd"] for name, project in march["projects"].items()} == {
        "language": 1300,
        "speech": 1536.6,
        "vision": 24.75,
    }
    assert (march["planned_usd"], march["ceilings"]["language"]["ceiling_usd"]) == (99.99, 5000)
    for name in ("sacct.txt", "spend.csv"):
        assert flopsheet("ledger import --price 9 --json", V1 / name).json["added"] == 0
    assert [flopsheet("ledger undo --json").json["added"] for _ in range(3)] == [0, 0, 3]


def test_a_format_2_ledger_keeps_its_sources_and_corrections(flopsheet, tmp_path):
    shutil.copy(V2 / "ledger.db", tmp_path / "ledger.db")
    for path, options in ((V1 / "sacct.txt", "--price 2"), (V2 / "bill.csv", "--source cloud")):
        assert flopsheet("ledger import --json", path, options).json["added"] == 0
    march = flopsheet("ledger show --month 2026-03 --json").json
    spent = {name: project["cost_usd"] for name, project in march["projects"].items()}
    assert spent == {"language": 1040, "speech": 60, "cloud": 180}
    assert march["ceilings"]["language"]["ceiling_usd"] == 2000


def test_a_stored_request_keeps_its_figures_and_history(flopsheet, tmp_path):
    shutil.copy(V2 / "requests.db", tmp_path / "ledger.db")
    (listed,) = flopsheet("request list --json").json["requests"]
    shown = flopsheet("request show --json", listed["id"], "--save", tmp_path / "draft.json").json
    amounts = [
        shown[f"{name}_usd"] for name in ("asked", "estimated", "approved", "spent", "reserved", "left")
    ]
    assert amounts == [480, 480, 240, 30, 70, 140]
    assert [event["action"] for event in shown["events"]] == ["submitted", "approved", "reserved", "launched"]
    assert flopsheet("review --json", tmp_path / "draft.json").json["cost_usd"] == 480


def test_a_format_3_ledger_keeps_a_plans_pace_and_a_request_with_no_price(tmp_path):
    store = store_on(path=Path(shutil.copy(STORED / "v3" / "requests.db", tmp_path)))
    funds = Funds.of(store.ledger)
    assert [funds.month_balance(Month(2026, month), "llm").approved for month in (4, 5)] == [720, 4800]
    (unpriced,) = search(store.ledger, "no price").first
    assert (unpriced.show("reserved"), unpriced.show("left")) == ("100 GPU-hours", "200 GPU-hours")


def test_a_format_2_request_is_still_recognized_as_sent_before(tmp_path):
    store = store_on(path=Path(shutil.copy(V2 / "requests.db", tmp_path)))
    (sent,) = search(store.ledger, "").first
    assert sent_before(store.ledger, store.document(sent)) == [sent]


def test_a_version_5_ledger_keeps_its_prices_and_can_undo_each_repeated_import(flopsheet, tmp_path):
    """It has a bill of $12, and twice the next day's export of it, which is $24."""
    shutil.copy(STORED / "ledger5" / "ledger.db", tmp_path / "ledger.db")
    assert flopsheet("estimate --gpu-hours 100 --json").json["likely"]["cost_usd"] == 225
    totals = []
    for import_id in (2, 3, 1):
        flopsheet(f"ledger undo {import_id}")
        totals.append(flopsheet("ledger show --json").json["cost_usd"])
    assert totals == [24, 12, 0]


@pytest.mark.parametrize("name", ["version5.db", "ledger.db"])
def test_plans_have_the_same_values_before_and_after_they_became_requests(flopsheet, tmp_path, name):
    """`outputs.json` has what the last release with planned entries printed for `version5.db`.

    That ledger has open, matched, edited, deleted and imported plans, one of hours alone, a credit, a plan that
    was edited into spend, and imported spend that was edited into a plan. `ledger.db` is the same at version 6.
    """
    folder = STORED / "ledger6"
    shutil.copy(folder / name, tmp_path / "ledger.db")
    for command, expected in json.loads(text_of("outputs.json", folder)).items():
        assert flopsheet(command).json == expected, command
    requests = flopsheet("request list --json").json["requests"]
    assert {request["purpose"]: request["status"] for request in requests} == {
        "open": "approved",
        "matched": "closed",
        "edited": "approved",
        "deleted": "withdrawn",
        "hours": "approved",
        "credit": "approved",
        "imported": "approved",
        "was spend": "approved",
    }
    assert all(flopsheet("request show", request["id"]).status == 0 for request in requests)

    def march():
        totals = flopsheet("ledger show --month 2026-03 --json").json
        return totals["cost_usd"], totals["planned_usd"]

    assert march() == (290, 1119.99)
    for file in ("spend.csv", "export.csv"):
        assert flopsheet("ledger import --json", folder / file).json["added"] == 0
    assert march() == (290, 1119.99)
    flopsheet("ledger undelete 5")
    assert march() == (290, 1519.99)
    for import_id in (4, 2):
        flopsheet(f"ledger undo {import_id}")
    assert march() == (290, 1019.99)
