"""Who may do what, tried on the ledger itself and with no page in between."""

from contextlib import closing

import pytest

from flopsheet.ledger.backup import backup_bytes, restore
from flopsheet.ledger.entries import Entry, LumpSum
from flopsheet.ledger.export import export_lines
from flopsheet.ledger.forecasts import RequestForecast
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.money import FundUnit
from flopsheet.requests import launches
from flopsheet.requests.inbox import load_inbox
from flopsheet.requests.sent_requests import Outcome
from flopsheet.requests.store import RequestStore
from flopsheet.team.actors import LAB, NotAllowedError, unverified
from flopsheet.team.config import Team
from tests.flopsheet.ledger.ledgers import batch, job, load, sacct
from tests.flopsheet.requests.stores import asking, store_on

TEAM = Team.build(
    header="X-User",
    proxy_secret="0123456789abcdef" * 2,
    leads=["Head@lab"],
    projects={"LLM": ["llm@lab"], "vision": ["vision@lab"]},
    members=["*@lab"],
)
PEOPLE = ("head", "llm", "vision", "sender", "member", "stranger", "nobody")
RENT = Entry(project="llm", day="2026-03-10", cost_usd=100, name="rent")
GRANT = LumpSum.build(name="Grant", project="llm", amount=9000, first="2026-01-01", last="2026-12-31")
OUTLOOK = RequestForecast(usd=9, gpu_hours=4, low_usd=8, high_usd=10, step=1, total_steps=2)


def actor(name, team=TEAM):
    return team.actor({"stranger": "head@lab.example", "nobody": ""}.get(name, f"{name}@lab"))


class Fixture:
    """A ledger with one of everything, all in the project llm, as one person sees it."""

    def __init__(self, name):
        self.owner = owner = store_on().ledger
        self.entry, self.plan, self.gone = (
            owner.add(entry) for entry in (RENT, RENT.edit(kind="planned"), RENT)
        )
        owner.delete(self.gone)
        self.grant = owner.add_lump_sum(GRANT)
        load(owner, sacct(job(1, 4)))
        sender = RequestStore(owner.used_by(actor("sender")))
        self.waiting, self.approved = (sender.submit(asking(usd)).id for usd in (10, 20))
        RequestStore(owner).approve(self.approved)
        self.closed = (
            RequestStore(owner).close(RequestStore(owner).approve(sender.submit(asking(5)).id).id).id
        )
        launches.reserve(RequestStore(owner), self.approved, 1)
        self.backup, self.ledger = backup_bytes(owner), owner.used_by(actor(name))
        self.store = RequestStore(self.ledger)

    def contents(self):
        with self.owner.reading() as connection, closing(connection.iterdump()) as lines:
            return list(lines)


MEMBERS, LEADS, HEAD = PEOPLE[:5], ("head", "llm"), ("head",)
ACTIONS = {
    "read the inbox": (MEMBERS, lambda o: load_inbox(o.ledger)),
    "read a request": (MEMBERS, lambda o: o.store.get(o.waiting)),
    "read the money": (MEMBERS, lambda o: Funds.of(o.ledger)),
    "export": (MEMBERS, lambda o: list(export_lines(o.ledger))),
    "send": (MEMBERS, lambda o: o.store.submit(asking(5))),
    "revise": (("sender",), lambda o: o.store.revise(o.waiting, asking(6))),
    "withdraw": ((*LEADS, "sender"), lambda o: o.store.withdraw(o.waiting)),
    "give an outcome": ((*LEADS, "sender"), lambda o: o.store.give_outcome(o.closed, Outcome.FAILED)),
    "attach a forecast": ((*LEADS, "sender"), lambda o: o.store.attach(o.approved, OUTLOOK)),
    "close": ((*LEADS, "sender"), lambda o: o.store.close(o.approved)),
    "launch": ((*LEADS, "sender"), lambda o: launches.reserve(o.store, o.approved, 1)),
    "release": ((*LEADS, "sender"), lambda o: launches.release(o.store, o.approved)),
    "match jobs": (LEADS, lambda o: launches.match(o.store, o.approved, ["rent"])),
    "approve": (LEADS, lambda o: o.store.approve(o.waiting)),
    "decline": (LEADS, lambda o: o.store.decline(o.waiting)),
    "ask for changes": (LEADS, lambda o: o.store.ask_for_changes(o.waiting)),
    "approve one's own": ((), lambda o: o.store.submit_and_approve(asking(5))),
    "import": (LEADS, lambda o: o.ledger.import_batch(batch(sacct(job(2, 1))))),
    "import two projects": (
        HEAD,
        lambda o: o.ledger.import_batch(batch("date,project,cost\n2026-03-01,llm,1\n2026-03-01,vision,2")),
    ),
    "import over another's": (
        HEAD,
        lambda o: o.ledger.import_batch(batch(sacct(job(1, 4)), project="vision", overlap="replace")),
    ),
    "undo an import": (LEADS, lambda o: o.ledger.undo_import()),
    "add": (LEADS, lambda o: o.ledger.add(RENT)),
    "charge another project's request": (
        HEAD,
        lambda o: o.ledger.add(RENT.edit(project="vision", request=o.approved)),
    ),
    "import against it": (
        HEAD,
        lambda o: o.ledger.import_batch(
            batch(f"date,cost,flopsheet\n2026-03-01,1,{o.approved}", project="vision")
        ),
    ),
    "plan": (LEADS, lambda o: o.ledger.add(RENT.edit(kind="planned"))),
    "edit a plan": (LEADS, lambda o: o.ledger.update(o.plan, RENT.edit(kind="planned", cost_usd=1))),
    "delete a plan": (LEADS, lambda o: o.ledger.delete(o.plan)),
    "withdraw a plan": (LEADS, lambda o: o.store.withdraw(o.ledger.entry(o.plan).plan_request)),
    "edit": (LEADS, lambda o: o.ledger.update(o.entry, RENT.edit(cost_usd=1))),
    "move": (HEAD, lambda o: o.ledger.update(o.entry, RENT.edit(project="vision"))),
    "revert": (LEADS, lambda o: o.ledger.revert(o.entry)),
    "delete": (LEADS, lambda o: o.ledger.delete(o.entry)),
    "undelete": (LEADS, lambda o: o.ledger.undelete(o.gone)),
    "match a plan": (LEADS, lambda o: launches.match(o.store, o.ledger.entry(o.plan).plan_request, ["rent"])),
    "set a ceiling": (LEADS, lambda o: o.ledger.set_ceiling("Llm", 5)),
    "set the lab's": (HEAD, lambda o: o.ledger.set_ceiling(LAB, 5, None, FundUnit.USD)),
    "add a lump sum": (LEADS, lambda o: o.ledger.add_lump_sum(GRANT.edit(amount=1))),
    "remove a lump sum": (LEADS, lambda o: o.ledger.remove_lump_sum(o.grant)),
    "back up": (HEAD, lambda o: backup_bytes(o.ledger)),
    "restore": (HEAD, lambda o: restore(o.ledger, o.backup, "backup")),
}


@pytest.mark.parametrize("name", PEOPLE)
def test_each_person_may_do_just_what_is_theirs(name):
    fixture, done = Fixture(name), set()
    before = fixture.contents()
    for action, (_, take) in ACTIONS.items():
        try:
            take(fixture)
        except NotAllowedError:
            assert fixture.contents() == before, action
        else:
            done.add(action)
            restore(fixture.owner, fixture.backup, "backup")
            before = fixture.contents()
    assert done == {action for action, (allowed, _) in ACTIONS.items() if name in allowed}


def test_an_inbox_holds_only_what_its_owner_may_decide():
    ledger = store_on().ledger
    for name, project in (("member", "llm"), ("member", "vision"), ("llm", "llm")):
        RequestStore(ledger.used_by(actor(name))).submit(asking(10, project))
    inboxes = {name: load_inbox(ledger.used_by(actor(name))) for name in ("head", "llm", "member")}
    assert {name: (inbox.waiting.size, inbox.own.size) for name, inbox in inboxes.items()} == {
        "head": (3, 0),
        "llm": (1, 1),
        "member": (0, 2),
    }


def test_the_config_may_let_a_lead_approve_their_own_but_never_a_member():
    ledger, team = store_on().ledger, TEAM.edit(approve_own=True)
    assert RequestStore(ledger.used_by(actor("llm", team))).submit_and_approve(asking(10)).approved_usd == 10
    with pytest.raises(NotAllowedError):
        RequestStore(ledger.used_by(actor("member", team))).submit_and_approve(asking(10))


def test_an_unverified_name_is_recorded_as_one():
    store = RequestStore(store_on().ledger.used_by(unverified("Ana")))
    (event,) = store.with_history(store.submit(asking(10)).id)[1]
    assert (event.by, event.verified) == ("Ana (unverified)", False)
