"""What the controls keep, replace and say. The browser's side is in tests/browser."""

import json
from datetime import date

import pytest

from flopsheet.ledger.entries import Entry
from flopsheet.ledger.ledger import Ledger
from flopsheet.state import examples
from flopsheet.state.example_runs import WHITEBOARD
from flopsheet.state.examples import DEFAULT_STATE
from tests.pages.driver import Visitor

MORE = "More about the run"


def test_typing_is_applied_before_a_click_that_arrives_with_it():
    visitor = Visitor()
    visitor.widget("pin").click()
    assert visitor.type({"run.gpus": "8"}).app_state.pinned.gpus == 8


@pytest.mark.parametrize(("key", "choice"), [("gpu", "own GPU"), ("amount", "dataset_tokens")])
def test_a_choice_keeps_the_typing_that_arrives_with_it(key, choice):
    visitor = Visitor().expand(MORE)
    visitor.choose(key, choice)
    run = visitor.type({"run.gpus": "8"}).app_state.run
    assert run.gpus == 8
    assert run.peak_tflops or run.dataset_tokens


def test_a_click_does_nothing_if_the_typing_before_it_changes_what_the_button_says():
    visitor = Visitor("gpus").set("run.gpus", "256")
    visitor.widget("use_count").click()
    assert visitor.type({"search.deadline": "3 days"}).app_state.run.gpus == 256
    assert "Look again" in visitor.app.toast[0].value


def test_an_edit_is_applied_once_and_only_by_the_visit_that_it_was_sent_to():
    visitor = Visitor().set("run.gpus", "8")
    sent = dict(visitor.app.session_state["edits"])
    visitor.set("examples.estimate", "Llama 2 7B").app.session_state["edits"] = sent
    assert visitor.run().app_state.run.gpus == 512
    restarted = Visitor(app_state=visitor.app_state)
    restarted.app.session_state["edits"] = sent
    assert restarted.run().app_state.run.gpus == 512


def test_rejected_text_and_its_message_outlast_clicks_and_other_edits():
    visitor = Visitor().set("run.gpus", "256").set("run.gpus", "8 or so").click("pin").set("run.tokens", "1T")
    assert (visitor.boxes["run.gpus"]["refused"], visitor.app_state.run.gpus) == ("8 or so", 256)
    assert "not understood" in visitor.errors[0]


@pytest.mark.parametrize(
    "correct",
    [
        lambda visitor: visitor.set("run.params", "3B"),
        lambda visitor: visitor.set("run.params", None),  # Escape
        lambda visitor: visitor.set("model", "mixtral-8x7b"),
        lambda visitor: visitor.set("examples.estimate", "Llama 2 7B"),
    ],
)
def test_rejected_text_is_replaced_by_a_new_value(correct):
    visitor = correct(Visitor().set("run.params", "big"))
    assert (visitor.boxes["run.params"]["refused"], visitor.errors) == (None, [])


def test_nothing_is_sent_while_a_box_in_view_holds_rejected_text(tmp_path):
    visitor, ledger = Visitor().click("send.run").set("run.gpus", "8 or so"), Ledger(tmp_path / "ledger.db")
    assert visitor.click("send.run.submit").errors[0].startswith("Nothing was saved")
    assert not ledger.has_requests()
    visitor.go("sweep").click("send.sweeps").click("send.sweeps.submit")
    assert ledger.has_requests()


def test_an_edit_that_outlives_its_sweep_changes_nothing():
    visitor = Visitor("sweep").expand("More sweeps, more data and failed runs").click("add_sweep")
    before = visitor.click("remove_sweep").app_state
    after = visitor.type({"sweeps.1.gpu_hours": "9", "sweeps.1.name": "late"})
    assert (after.app_state, after.errors) == (before, [])


def test_an_assumption_looks_like_one_until_it_is_typed():
    visitor = Visitor()
    shown = [(visitor.boxes[key]["text"], visitor.boxes[key]["assumed"]) for key in ("run.price", "run.gpus")]
    assert shown == [("$3.87", True), ("256", True)]
    assert not visitor.set("run.gpus", "256").boxes["run.gpus"]["assumed"]
    assert not visitor.set("run.mfu", visitor.boxes["run.mfu"]["text"]).boxes["run.mfu"]["assumed"]


@pytest.mark.parametrize(
    ("page", "replace"),
    [
        ("estimate", lambda visitor: visitor.set("examples.estimate", "70B with LoRA")),
        (
            "estimate",
            lambda visitor: visitor.upload("any_file", "a.json", WHITEBOARD.to_json()),
        ),
        ("gpus", lambda visitor: visitor.click("use_count")),
        ("gpus", lambda visitor: visitor.tab("gpus", "Cheapest setup").click("apply.0")),
        ("best_model", lambda visitor: visitor.click("use_best")),
        ("sweep", lambda visitor: visitor.click("cut.0")),
        (
            "sweep",
            lambda visitor: visitor.expand("Read a W&B, Hydra or sbatch file").upload(
                "sweep_file", "s.sh", "python t.py -m a=1,2"
            ),
        ),
        ("plan", lambda visitor: visitor.set("examples.plan", "Fine-tuning project")),
        ("plan", lambda visitor: visitor.click("stage.remove")),
    ],
)
def test_whatever_replaces_work_can_be_undone(page, replace):
    visitor = Visitor(page, DEFAULT_STATE.edit(budget=500, run=DEFAULT_STATE.run.edit(tokens=3e12)))
    before = visitor.app_state
    assert replace(visitor).app_state != before
    assert visitor.click("undo.replacement").app_state == before
    assert "undo.replacement" not in visitor.buttons


def test_undo_is_not_offered_once_it_would_drop_a_later_edit():
    visitor = Visitor().set("examples.estimate", "Llama 2 7B").set("run.gpus", "8")
    assert "undo.replacement" not in visitor.buttons


@pytest.mark.parametrize(
    ("page", "app_state"),
    [
        ("scale_up", DEFAULT_STATE),
        ("sweep", DEFAULT_STATE),
        ("accuracy", DEFAULT_STATE),
        ("capacity", DEFAULT_STATE.edit(**examples.CAPACITY["100 hours, by hand"])),
        ("queue", DEFAULT_STATE.edit(queue=DEFAULT_STATE.queue.edit(joins=False))),
    ],
)
def test_no_sidebar_where_the_run_changes_nothing(page, app_state):
    assert not Visitor(page, app_state).app.sidebar.children


def test_a_gpu_with_no_price_keeps_its_time_and_the_pages_actions():
    visitor = Visitor().click("pin").set("gpu", "h800").set("run.mfu", "40")
    # 6 × 7e9 × 2e12 FLOPs at 40% of 989 TFLOP/s.
    assert "Textbook: 59k" in visitor.text
    assert visitor.figures["Likely cost"] == "needs a price"
    assert "$1 " not in visitor.text
    assert visitor.figures["Wall time"] == visitor.go("gpus").figures["Wall time"]
    assert visitor.go("estimate").click("unpin").app_state.pinned is None
    assert visitor.upload("any_file", "a.json", WHITEBOARD.to_json()).app_state.run.price == 2


def test_a_job_with_its_own_price_does_not_need_the_runs():
    run = DEFAULT_STATE.run.edit(gpu="h800", gpu_hours=100, params=None, tokens=None)
    sweep = DEFAULT_STATE.sweeps[0].edit(gpu_hours=None)
    visitor = Visitor(
        "sweep", DEFAULT_STATE.edit(run=run, sweeps=[sweep], **examples.CAPACITY["100 hours, by hand"])
    )
    # 60 runs × 100 GPU-hours × $3.
    assert visitor.figures["Cost"] == "$18k"
    assert (
        visitor.go("capacity").figures
        == Visitor("capacity", visitor.app_state.edit(run=DEFAULT_STATE.run)).figures
    )
    assert "Idle cost a month" in visitor.tab("capacity", "Reserved or owned").figures
    assert "run.price" not in visitor.boxes


def test_a_config_of_an_unknown_family_is_explained():
    (error,) = Visitor().upload("any_file", "config.json", json.dumps({"model_type": "mystery"})).errors
    assert "Type the model's size instead" in error


def test_metrics_shown_together_add_up():
    pilot = Visitor("scale_up").type(
        {"scale_up.pilot_usd": "100", "scale_up.scale": "10x", "scale_up.k": "1.3"}
    )
    assert list(pilot.figures.values())[:3] == ["$1,995", "$1,000", "+$995"]
    assert Visitor("sweep").set("examples.sweep", "Trimmed to 24").figures["Left"] == "$4,712"


def test_the_recommended_count_has_a_label_and_a_row():
    visitor = Visitor("gpus").expand("Every count, and the price of each day saved")
    count = visitor.figures["Cheapest on time"].split()[0]
    labels = " ".join(visitor.charts[0].data[-1].text)
    for words in (
        f"Recommended: {count}",
        "Deadline, 14 days",
        f"saved: {visitor.figures['A day saved costs']}",
    ):
        assert words in labels
    assert f"| {count} (recommended) |" in visitor.text


def test_a_sweep_of_many_axes_puts_most_sliders_in_an_expander():
    sweep = DEFAULT_STATE.sweeps[0].edit(axes=[{"name": name, "count": 2} for name in "abcdef"])
    visitor = Visitor("sweep", DEFAULT_STATE.edit(sweeps=[sweep]))
    assert "sweeps.0.axes.5.count" not in visitor.boxes
    assert visitor.expand("The other axes").set("sweeps.0.axes.5.count", "3").figures["Runs"] == "96"


def test_a_short_job_is_not_told_to_checkpoint():
    job = examples.CAPACITY["100 hours, by hand"]["capacity"].edit(work=1)
    assert (
        Visitor("capacity", DEFAULT_STATE.edit(capacity=job)).figures["Best checkpoint interval"]
        == "none needed"
    )


def test_budgets_month_and_project_are_in_the_link(tmp_path):
    ledger = Ledger(tmp_path / "ledger.db")
    for project, cost, day in (
        ("llm", 1455, date(2025, 3, 2)),
        ("vision", 7, date(2025, 3, 2)),
        ("llm", 9, date.today()),
    ):
        ledger.add(Entry(project=project, cost_usd=cost, day=day))
    visitor = Visitor("budget").set("budget.month", "2025-03").set("budget.project", "llm")
    assert Visitor("budget", visitor.app_state).figures["Spent"] == "$1,455"


def test_uploading_and_removing_a_workload_can_be_undone():
    jobs = "job_id,team,submit_s,duration_s,gpus\n1,a,0,3600,4\n2,a,0,3600,4\n"
    visitor = Visitor("queue").expand("The workload, the pool and quotas")
    assert "Replaying" not in visitor.upload("jobs_file", "jobs.csv", jobs).click("undo.replacement").text
    visitor.upload("jobs_file", "jobs.csv", jobs).click("queue.drop")
    assert "Replaying 2 jobs" in visitor.click("undo.replacement").text


def test_examples_tried_in_turn_are_undone_together_and_the_offer_stays_on_its_page():
    visitor = Visitor().set("run.gpus", "32")
    own = visitor.app_state
    visitor.set("examples.estimate", "8B SFT").set("examples.estimate", "8B DPO")
    assert visitor.click("undo.replacement").app_state == own
    assert "undo.replacement" not in visitor.set("examples.estimate", "8B SFT").go("sweep").buttons
