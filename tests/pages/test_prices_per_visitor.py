"""The team's prices on the dashboard: who sees them, and what a change does to an open tab."""

import re

import pytest

from costcore import InputError, Scenario
from costcore.base.origin import Origin, Source
from costcore.catalog import prices
from costcore.catalog.offers import Offer, Tier
from costcore.estimator.records import Quote
from flopsheet.ledger.database import Database
from flopsheet.practice.lessons import lessons
from flopsheet.practice.sets import question_set
from flopsheet.prices import updates
from flopsheet.state import links
from flopsheet.state.app_state import AppState
from flopsheet.state.examples import DEFAULT_STATE
from flopsheet.state.practice_settings import QuestionSet
from flopsheet.team.actors import EXAMPLE_VISITOR, owner
from pages.frames import route
from tests.pages.driver import Visitor
from tests.pages.test_frames import post

HOURS = AppState(run=Scenario(gpu_hours=100, gpus=8))
TEAM = prices.PriceBook(
    tuple(Offer("campus", gpu, 0.77, tier=Tier.TEAM) for gpu in ("h100-sxm", "a100-sxm-80"))
)


@pytest.fixture
def set_price(flopsheet, tmp_path):
    def set_team_list(usd, gpu="h100"):
        (tmp_path / "ours.csv").write_text(f"gpu,price,provider\n{gpu},{usd},campus\n")
        assert flopsheet("prices set", tmp_path / "ours.csv").status == 0

    return set_team_list


def prices_tab(**settings):
    return Visitor(**settings).tab("estimate", "Prices").expand("Set the team's own price list")


def test_an_upload_reprices_a_reloaded_tab_and_tells_the_others():
    lead, other = prices_tab(app_state=HOURS), Visitor(app_state=HOURS)

    lead.upload("team_prices", "ours.csv", "gpu,price\nH100,2\n")

    assert lead.figures["Likely cost"] == other.run().figures["Likely cost"] == "$200"
    assert "saved with a price" not in lead.text + other.text
    (notice,) = other.app.toast
    assert re.search(r"now pays .*\$2/.*instead of .*\$3.*87/", notice.value)
    assert not other.run().app.toast
    assert lead.click("undo.replacement").figures["Likely cost"] == "$387"


def test_a_link_from_before_a_change_keeps_its_price_through_the_next(set_price):
    token = links.to_token(HOURS)
    set_price(2)
    visitor = Visitor(token=token)
    set_price(1)
    assert visitor.run().figures["Likely cost"] == "$387"
    assert "would cost $100 instead of $387" in visitor.text


def test_an_upload_asks_what_a_price_for_several_gpus_is_for():
    lead = prices_tab(app_state=HOURS).upload(
        "team_prices", "ours.csv", "gpu,price,spot\n8x H100,24.00,n/a\n"
    )
    assert lead.figures["Likely cost"] == "$387"
    assert lead.set("team_prices.ours.csv.price_per", "machine").figures["Likely cost"] == "$300"
    assert "no price under 'spot' on line 2" in lead.text


def test_an_edit_is_applied_at_the_teams_prices(set_price):
    set_price(2)
    visitor = Visitor().set("gpu", "own GPU")  # which copies the H100's price
    assert visitor.app_state.run.price == 2


def test_a_demo_visitor_has_the_shipped_prices(set_price, monkeypatch):
    set_price(2)
    assert Visitor().tab("estimate", "Prices").text.count("This run pays $2/")
    monkeypatch.setenv("FLOPSHEET_DEMO", "1")
    visitor = Visitor().tab("estimate", "Prices")
    assert "This run pays $3.87/" in visitor.text
    assert not {"prices.refresh", "prices.clear"} & set(visitor.buttons)
    with pytest.raises(InputError, match="shipped prices"):
        updates.refresh(Database(None), EXAMPLE_VISITOR)


def test_frames_have_the_prices_of_whoever_asks(set_price):
    app_state = links.to_token(DEFAULT_STATE.edit(search={"capacity": "on-demand"}))
    asked = {"view": "cheapest", "app_state": app_state, "slider": "run.params", "first": 20, "count": 1}

    def frames(actor):
        status, answer = post(asked, server=route.FrameServer(lambda _: actor))
        assert status == 200
        return answer["frames"][0]["html"]

    shipped = frames(EXAMPLE_VISITOR)
    assert frames(owner()) == shipped
    set_price(0.05, "h200")
    assert "H200" in str(frames(owner()))
    assert "H200" not in str(shipped)
    assert frames(EXAMPLE_VISITOR) == shipped


def test_lessons_and_drills_do_not_depend_on_the_teams_prices():
    def taught():
        lessons.cache_clear()
        questions = [question for seed in range(5) for question in question_set(QuestionSet(seed=seed))]
        return lessons(), [(question.text, question.solution) for question in questions]

    with prices.using(TEAM):
        with_team_prices = taught()
    assert with_team_prices == taught()


def test_capacity_opens_on_a_spot_price_below_on_demand():
    visitor = Visitor("capacity")
    assert visitor.answer.startswith("Spot pays")
    assert "Spot costs $1.09/GPU-hour" in visitor.text


@pytest.mark.parametrize("changes", [{"gpu": "b300"}, {"price": 1}])
def test_capacity_asks_for_a_spot_price_where_no_cheaper_one_is_listed(changes):
    visitor = Visitor("capacity", app_state=DEFAULT_STATE.edit(run=DEFAULT_STATE.run.edit(**changes)))
    assert "Give one to compare" in visitor.errors[0]
    assert visitor.set("capacity.spot_price", "0.3").answer.startswith("Spot pays")


def test_capacity_offers_todays_spot_price_to_an_older_link():
    saved = Quote(4.34, Origin(Source.CATALOG, "median of 2 spot offers", "2026-08-22", "h100-sxm"))
    visitor = Visitor("capacity", app_state=DEFAULT_STATE.edit(run=DEFAULT_STATE.run.edit(spot_quote=saved)))
    assert "Spot costs $4.34/GPU-hour" in visitor.text
    assert "Spot costs $1.09/GPU-hour" in visitor.click("prices.today").text
