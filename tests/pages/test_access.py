"""What each visitor can reach of the real ledger, on every page."""

import pytest
from streamlit import config

from app import PAGES
from costcore import Scenario
from flopsheet.ledger.entries import Entry
from flopsheet.state.examples import DEFAULT_STATE
from flopsheet.team import tokens
from flopsheet.team.actors import NotAllowedError
from pages.ui import identity, layout
from pages.ui.http_auth import Credentials
from tests.flopsheet.calibration.test_own_runs import closed
from tests.flopsheet.requests.stores import asking, store_on
from tests.flopsheet.team.test_access import BY_HEADER, PEOPLE, SECRET
from tests.pages.driver import Visitor

SMALL = DEFAULT_STATE.edit(run=Scenario(gpu_hours=10, price=3))
NO_TOKEN = Credentials({}, {}, {})
WRONG_TOKEN = Credentials({}, {tokens.COOKIE: "0" * 48}, {})
HOW_TO_OPEN = "use the address that Flopsheet printed"


@pytest.fixture
def store(tmp_path):
    return store_on(path=tmp_path / "ledger.db")


def proxied(name):
    return Credentials({"x-user": name, "x-flopsheet-secret": SECRET}, {}, {})


def everything_shown(visitor):
    return "\n".join(str(getattr(element, "proto", "")) for element in visitor.app._tree)


def pages_that_show(word, credentials):
    visitor = Visitor(credentials=credentials)
    return {page for page, _, _ in PAGES if word in everything_shown(visitor.go(page))}


@pytest.mark.parametrize("credentials", [NO_TOKEN, WRONG_TOKEN], ids=["none", "wrong"])
def test_without_the_token_no_page_shows_the_real_ledger(store, credentials):
    store.submit(asking(900, project="Skunkworks"))
    store.ledger.add(Entry(project="Skunkworks", day="2026-03-10", cost_usd=100))
    assert pages_that_show("Skunkworks", None) >= {"sweep", "review", "budget"}
    assert pages_that_show("Skunkworks", credentials) == set()
    assert len(pages_that_show(HOW_TO_OPEN, credentials)) == len(PAGES)
    assert HOW_TO_OPEN not in Visitor().text


def test_without_the_token_the_teams_history_corrects_nothing(store):
    plain = Visitor().figures
    closed(store, ("COMPLETED", 2))
    visitor = Visitor(credentials=NO_TOKEN)
    assert Visitor().figures != plain
    assert (visitor.figures, "run.learn_more" in visitor.buttons) == (plain, False)


def test_without_the_token_a_request_goes_to_a_private_ledger(store):
    real = store.submit(asking(900))
    before = store.ledger.database.path.read_bytes()
    visitor = Visitor(app_state=SMALL, credentials=NO_TOKEN).click("send.run").click("send.run.approve")
    assert visitor.go("budget").figures["Approved"] == "$30"
    assert store.ledger.database.path.read_bytes() == before
    assert "Example data" in Visitor("budget", credentials=NO_TOKEN).text

    visitor.go("review").app.query_params["request"] = real.id
    assert "no request" in visitor.run().errors[0]


def test_a_run_that_outlasts_its_connection_still_writes_to_the_real_ledger(store):
    visitor = Visitor(app_state=SMALL).click("send.run")
    visitor.credentials = NO_TOKEN  # what Streamlit gives once the socket has closed
    visitor.click("send.run.submit")
    assert store.ledger.has_requests()


def test_on_a_shared_server_whoever_has_the_token_is_recorded_as_unverified(store, monkeypatch):
    """Only the setting is changed: nothing listens."""
    settings = {"server.address": "0.0.0.0"}
    monkeypatch.setattr(identity.st, "get_option", lambda name: settings.get(name) or config.get_option(name))
    visitor = Visitor(app_state=SMALL).click("send.run").set("identity.name", "Ana").click("send.run.submit")
    assert store.get(visitor.app.code[0].value[-8:]).requester == "Ana (unverified)"


def test_the_next_person_in_a_tab_gets_nothing_that_was_typed(tmp_path, monkeypatch):
    def note_of(visitor):
        return visitor.click("send.run").boxes["send.run.note"]["text"]

    (tmp_path / "team.toml").write_text(PEOPLE + BY_HEADER)
    monkeypatch.setenv("FLOPSHEET_TEAM", str(tmp_path / "team.toml"))
    first = Visitor(credentials=proxied("ana@lab")).click("send.run").set("send.run.note", "Private")
    drafts = {"drafts": first.elements("flop-receipt")[0]["drafts"]}
    assert note_of(Visitor(credentials=proxied("ana@lab")).type(drafts)) == "Private"
    assert note_of(Visitor(credentials=proxied("ben@lab")).type(drafts)) == ""
    first.credentials = proxied("ben@lab")
    assert note_of(first.run()) == ""


def test_a_download_has_the_visitors_prices_and_ends_with_their_access(flopsheet, tmp_path, monkeypatch):
    offered = {}
    monkeypatch.setattr(
        layout.st, "download_button", lambda _, build, name, **more: offered.update({name: build})
    )
    (tmp_path / "rates.csv").write_text("gpu,on_demand_usd\nh100-sxm,0.77\n")
    flopsheet("prices set", tmp_path / "rates.csv")
    (tmp_path / "team.toml").write_text(PEOPLE + BY_HEADER)
    monkeypatch.setenv("FLOPSHEET_TEAM", str(tmp_path / "team.toml"))
    Visitor(credentials=proxied("ana@lab"))
    assert Scenario.from_json(offered["scenario.json"]()).on_demand_quote.usd_per_gpu_hour == 0.77
    (tmp_path / "team.toml").write_text(PEOPLE.replace("*@lab", "ben@lab") + BY_HEADER)
    with pytest.raises(NotAllowedError):
        offered["scenario.json"]()
