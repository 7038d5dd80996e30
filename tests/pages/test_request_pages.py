"""Sending, deciding and following a request on the pages."""

from datetime import date

import pytest

from costcore import Scenario, estimate
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import Entry, LumpSum
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests import launches
from flopsheet.requests.inbox import search
from flopsheet.requests.store import RequestStore
from flopsheet.state.examples import DEFAULT_STATE, REQUEST
from pages.shared.open_request import PLAN_REVIEW
from tests.flopsheet.requests.stores import asking
from tests.pages.driver import Visitor

SMALL = DEFAULT_STATE.edit(run=Scenario(gpu_hours=10, price=3))


@pytest.fixture
def store():
    return RequestStore(Ledger.at(None))


def sent(store):
    """Oldest first."""
    return search(store.ledger, "").first[::-1]


def opening(request_id):
    visitor = Visitor("review")
    visitor.app.query_params["request"] = request_id
    return visitor.run()


def test_nothing_is_stored_until_it_is_confirmed(store):
    visitor = Visitor(app_state=SMALL).click("send.run")
    assert ("Ask for $30 (10 GPU-hours)" in visitor.text, store.ledger.database.path.exists()) == (
        True,
        False,
    )
    assert "not understood" in visitor.set("send.run.requested_gpu_hours", "12 or so").errors[0]
    assert "Nothing was saved" in visitor.click("send.run.approve").errors[-1]
    visitor.type({"send.run.requested_gpu_hours": "12", "send.run.name": "**Pilot**"})
    before = visitor.go("sweep").go("estimate").app_state
    visitor.click("send.run.approve")
    (ticket,) = sent(store)
    assert (ticket.purpose, ticket.approved_usd, visitor.app_state) == ("**Pilot**", 36, before)
    assert visitor.app.code[0].value.endswith(f"/review?request={ticket.id}")
    assert visitor.go("budget").figures["Approved"] == "$36"


def test_an_approved_sweep_does_not_count_against_itself(store):
    store.ledger.set_ceiling("llm", 2000)
    store.ledger.add(Entry(project="llm", day=date.today(), cost_usd=900))
    visitor = Visitor("sweep").set("project", "llm").click("send.sweeps").click("send.sweeps.approve")
    assert (visitor.figures["Left"], visitor.go("budget").figures["Free"]) == ("$380", "$380")
    visitor.go("sweep").click("sweeps.add_to_plan")
    assert "The ledger sets the limit: $1,100 is left" in visitor.text
    assert f"sent before. Request {sent(store)[0].id} is approved for $720" in visitor.text


def test_the_first_link_of_a_right_sized_request_shows_its_decision(store):
    link = DEFAULT_STATE.edit(request=REQUEST.edit(invented=None, name="Baseline"))
    lead = (
        Visitor("plan", link)
        .expand(PLAN_REVIEW)
        .click("right_size")
        .click("send.plan")
        .click("send.plan.approve")
    )
    (ticket,) = sent(store)
    assert (lead.answer, ticket.approved_usd < 4000) == (ticket.sentence, True)
    elsewhere = Visitor("plan", link)
    assert ticket.sentence in elsewhere.text
    assert "written reason" in elsewhere.click("send.plan").click("send.plan.approve").errors[0]
    assert sent(store) == [ticket]


def test_changes_a_revision_and_a_smaller_approval(store):
    id_ = store.submit(asking(900)).id
    key = f"request.{id_}"
    assert "Give a reason" in opening(id_).click(f"{key}.decline").errors[0]
    visitor = opening(id_).set(f"{key}.note", "Too expensive").click(f"{key}.changes").click(f"{key}.edit")
    assert "1 request of yours came back" in Visitor("review").answer
    assert "Too expensive" in Visitor("plan", visitor.app_state).text
    reloaded = (
        visitor.click("send.plan").set("send.plan.requested_gpu_hours", "400").click("send.plan.revise")
    )
    assert "while you had it open" not in reloaded.text
    assert (reloaded.figures["Asked"], reloaded.app_state.revises) == ("$800", None)
    reloaded.set(f"{key}.usd", "250 GPU-hours").click(f"{key}.approve")
    assert reloaded.figures == {"Asked": "$800", "Estimated": "$900", "Approved": "$500", "Spent": "$0"}
    assert '"Too expensive"' in reloaded.text
    assert "while you had it open" not in reloaded.text


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda store, id_: store.decline(id_, "No"),
        lambda store, id_: store.revise(id_, asking(9e5)),
    ],
)
def test_a_lead_who_comes_second_is_told_and_keeps_their_note(store, meanwhile):
    id_ = store.submit(asking(900)).id
    visitor = opening(id_).set(f"request.{id_}.note", "Go ahead")
    meanwhile(store, id_)
    visitor.click(f"request.{id_}.approve")
    assert store.get(id_).approved_usd == 0
    assert "while you had it open" in visitor.text
    assert "Go ahead" in visitor.text


def test_a_launch_is_released_and_untagged_jobs_are_matched(store):
    id_ = store.submit_and_approve(asking(900)).id
    launch = launches.reserve(store, id_, 100)
    store.ledger.add(Entry(project="llm", day=date.today(), cost_usd=450, name="train.sh"))
    key = f"request.{id_}"
    visitor = opening(id_).click(f"{key}.release.{launch.id}").expand(f"{key}.match")
    assert visitor.set(f"{key}.jobs", ["train.sh"]).click(f"{key}.match").figures["Spent"] == "$450"
    assert "50% of the estimate" in visitor.text
    assert "is closed. It spent $450" in visitor.expand(f"{key}.end").click(f"{key}.close").answer


def test_the_inbox_opens_on_an_example_and_then_on_the_ledger(store):
    assert Visitor("review").answer.startswith("Example data: 3 requests are waiting")
    assert not store.ledger.database.path.exists()
    ids = [store.submit(asking(10 + place, name=f"<i>{place}</i>")).id for place in range(12)]
    visitor = Visitor("review")
    assert (visitor.figures["Waiting for you"], "<i>11</i>" in visitor.text) == ("$186", False)
    assert "<i>11</i>" in visitor.click("inbox.waiting.more").text
    assert visitor.set("inbox.search", ids[3]).click(f"inbox.found.{ids[3]}").figures["Asked"] == "$13"
    assert "no request 'nope'" in opening("nope").errors[0]


def test_an_old_link_keeps_its_list_as_drafts():
    visitor = Visitor("review", DEFAULT_STATE.edit(other_requests=[asking(10), asking(20)]))
    assert visitor.click("drafts.open.2").figures["Likely cost"] == "$20"


def test_budget_opens_on_a_grant_and_shows_a_long_runs_later_months(store):
    last, ahead = Month.of(date.today()).next.next.day(20), Month.of(date.today()).next
    visitor = (
        Visitor("budget")
        .tab("budget", "Allocations")
        .set("ceiling.project", "")
        .set("ceiling.kind", "A lump sum of GPU-hours")
    )
    visitor.type({"ceiling.usd": "1k", "ceiling.title": "Award", "ceiling.last": str(last)}).click(
        "ceiling.add"
    )
    (grant,) = store.ledger.lump_sums().values()
    assert grant == LumpSum.build(name="Award", unit="gpu_hours", amount=1000, first=date.today(), last=last)
    store.submit_and_approve(asking(600, start=ahead.day(3)))
    assert visitor.tab("budget", "Burn-up").figures["Free, GPU-hours"] == "700"
    assert "with about 700 GPU-hours unused" in visitor.answer
    assert len(visitor.charts) == 1
    assert visitor.set("budget.project", None).set("budget.month", str(ahead)).figures["Approved"] == "$600"
    visitor.tab("budget", "Allocations").click("lump.1.remove").click("undo.replacement")
    assert list(store.ledger.lump_sums().values()) == [grant]


@pytest.mark.parametrize("value", ["1", "true"])
def test_a_demo_never_shows_or_stores_a_real_request(store, monkeypatch, value):
    real = store.submit(asking(900, name="Secret"))
    monkeypatch.setenv("FLOPSHEET_DEMO", value)
    first = Visitor(app_state=SMALL).click("send.run").click("send.run.approve")
    assert (first.go("budget").figures["Approved"], "Secret" in first.go("review").text) == ("$30", False)
    assert "no request" in opening(real.id).errors[0]
    assert "Example data" in Visitor("budget").text
    assert sent(store) == [real]


def test_a_team_file_that_breaks_lets_nobody_in(tmp_path, monkeypatch):
    monkeypatch.setenv("FLOPSHEET_TEAM", str(tmp_path / "gone.toml"))
    visitor = Visitor("budget")
    assert ("nobody is let in" in visitor.errors[0], visitor.figures) == (True, {})


def test_two_stages_are_sent_from_estimate_as_one_request_within_a_budget():
    visitor = Visitor().set("kind", "sft").set("run.examples", "50k").click("run.add_to_plan").go("estimate")
    sft = estimate(visitor.app_state.run).likely.cost_usd
    grpo = estimate(visitor.set("kind", "grpo").app_state.run).likely.cost_usd
    visitor.click("run.add_to_plan").set("request.budget", "$5,000").click("send.plan").click(
        "send.plan.submit"
    )
    store = RequestStore(Ledger.at(None))
    (ticket,) = sent(store)
    plan = store.document(ticket)
    assert ([stage.run.kind.id for stage in plan.stages], plan.budget) == (["sft", "grpo"], 5000)
    assert ticket.estimate.asked_usd == pytest.approx(sft + grpo, abs=0.01)
    assert "| Total |" in visitor.text


def test_a_reviewer_sees_what_was_read_from_the_requests_config(flopsheet, tmp_path):
    config = tmp_path / "run.yaml"
    config.write_text("base_model: gpt2\nnum_epochs: 3\nrelora_steps: 10")
    options = "--gpu h100 --gpus 1 --examples 1000 --tokens-per-example 100 --passes 1"
    visitor = opening(flopsheet("request submit --json --config", config, options).json["id"])
    text = visitor.expand("inputs").text
    assert "Epochs 3 (num_epochs)" in text
    assert "Changed from the file: Epochs." in text
    assert "may change the cost: relora_steps" in text
