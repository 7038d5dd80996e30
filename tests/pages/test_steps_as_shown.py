"""A step on a request acts on the values that were on the page, though the ledger changes before the click."""

from datetime import date

import pytest

from costcore.planning.sweep import Sweep
from flopsheet.ledger.entries import Entry
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests import launches
from flopsheet.requests.sent_requests import Outcome, Status
from flopsheet.requests.store import RequestStore
from flopsheet.state.examples import DEFAULT_STATE
from tests.flopsheet.requests.stores import asking, request_of
from tests.pages.driver import Visitor
from tests.pages.test_request_pages import opening

SWEEP = request_of(project="llm", sweeps=[Sweep(runs=100, gpu_hours=25, price=2)])


@pytest.fixture
def store():
    return RequestStore(Ledger.at(None))


def must_look_again(visitor):
    return any("Check them again" in error for error in visitor.errors)


def test_a_right_sized_amount_is_stored_only_once_it_has_been_shown(store):
    """Each of 100 runs costs $50, so 32 fit in $1,600 and 29 in $1,450."""
    store.ledger.set_ceiling("llm", 1600)
    request_id = store.submit(SWEEP).id
    visitor = opening(request_id)
    assert "it asks for $1,600," in visitor.text
    store.ledger.set_ceiling("llm", 1450)
    visitor.click(f"request.{request_id}.right_size")
    assert (store.get(request_id).revision, must_look_again(visitor)) == (1, True)
    assert "it asks for $1,450," in visitor.text
    visitor.click(f"request.{request_id}.right_size")
    assert store.get(request_id).estimate.asked_usd == 1450


def test_a_proposal_that_is_no_longer_needed_is_not_stored(store):
    store.ledger.set_ceiling("llm", 1600)
    request_id = store.submit(SWEEP).id
    visitor = opening(request_id)
    store.ledger.set_ceiling("llm", 9000)
    visitor.click(f"request.{request_id}.right_size")
    assert (store.get(request_id).estimate.asked_usd, must_look_again(visitor)) == (5000, True)


def test_a_note_does_not_approve_past_a_finding_that_nobody_saw(store):
    store.ledger.set_ceiling("llm", 1000)
    request_id = store.submit(asking(900)).id
    visitor = opening(request_id).set(f"request.{request_id}.note", "Good luck")
    store.ledger.set_ceiling("llm", 100)
    visitor.click(f"request.{request_id}.approve")
    assert (store.get(request_id).approved_usd, must_look_again(visitor)) == (0, True)
    visitor.click(f"request.{request_id}.approve")
    assert store.get(request_id).approved_usd == 900


def test_closing_does_not_release_a_launch_that_nobody_saw(store):
    request_id = store.submit_and_approve(asking(900)).id
    visitor = opening(request_id).expand(f"request.{request_id}.end")
    launches.confirm(store, launches.reserve(store, request_id, 100))
    visitor.click(f"request.{request_id}.close")
    ticket = store.get(request_id)
    assert (ticket.status, ticket.reserved_usd, must_look_again(visitor)) == (Status.APPROVED, 200, True)


def test_matching_does_not_count_jobs_that_nobody_saw(store):
    request_id = store.submit_and_approve(asking(900)).id
    store.ledger.add(Entry(project="llm", name="train", day=date.today(), cost_usd=40))
    visitor = opening(request_id).expand(f"request.{request_id}.match")
    visitor.set(f"request.{request_id}.jobs", ["train"])
    store.ledger.add(Entry(project="llm", name="train", day=date.today(), cost_usd=500))
    visitor.click(f"request.{request_id}.match")
    assert (store.get(request_id).spent_usd, must_look_again(visitor)) == (0, True)
    visitor.click(f"request.{request_id}.match")
    assert store.get(request_id).spent_usd == 540


def test_an_outcome_does_not_replace_one_that_nobody_saw(store):
    request_id = store.close(store.submit_and_approve(asking(900)).id).id
    visitor = opening(request_id).set(f"request.{request_id}.outcome", "finished")
    store.give_outcome(request_id, Outcome.FAILED)
    visitor.click(f"request.{request_id}.give")
    assert (store.get(request_id).outcome, must_look_again(visitor)) == ("failed", True)


def test_send_and_approve_does_not_pass_a_finding_that_nobody_saw(store):
    store.ledger.set_ceiling("llm", 1000)
    visitor = Visitor("plan", DEFAULT_STATE.edit(request=asking(900))).click("send.plan")
    visitor.set("send.plan.note", "Good luck")
    store.ledger.set_ceiling("llm", 100)
    visitor.click("send.plan.approve")
    assert (store.ledger.has_requests(), must_look_again(visitor)) == (False, True)
