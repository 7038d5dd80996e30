"""The printed address opens the real ledger, and no other address does."""

import http.client
from contextlib import closing
from datetime import date

import pytest
from playwright.sync_api import expect

from benchmarks import browser as harness
from flopsheet.ledger.entries import Entry
from flopsheet.ledger.ledger import Ledger
from tests.browser.actions import figure, go, type_in
from tests.samples import ROOT

HOW_TO_OPEN = "use the address that Flopsheet printed"


@pytest.mark.parametrize(
    ("command", "port_flag"),
    [(harness.FLOPSHEET, "--port"), (harness.streamlit_run(ROOT / "app.py"), "--server.port")],
    ids=["flopsheet", "streamlit run"],
)
def test_the_browser_remembers_the_token_and_links_never_hold_it(visit, command, port_flag):
    Ledger.at(None).add(Entry(project="Skunkworks", day=date.today(), cost_usd=1234))
    with harness.serve(command, port_flag, token="") as server:
        token = server.printed_address.partition("/?token=")[2]
        assert len(token) >= 32
        owner = visit(server.printed_address, token="")
        type_in(owner, "Tokens", "5T")
        go(owner, "Budget")
        expect(figure(owner, "Spent")).to_have_text("$1,234")
        link = owner.url
        assert token not in link + owner.content() + owner.evaluate("document.cookie")
        owner.go_back()
        harness.settle(owner)
        assert token not in owner.url

        another_tab = owner.context.new_page()
        another_tab.goto(link)
        expect(figure(another_tab, "Spent")).to_have_text("$1,234")
        expect(another_tab.get_by_text(HOW_TO_OPEN)).to_have_count(0)

        for address in (link, f"{link}&token=wrong"):
            guest = visit(address, token="")
            expect(guest.get_by_text(HOW_TO_OPEN)).to_be_visible()
            assert ("Skunkworks" in guest.content(), "token=" in guest.url) == (False, False)
        guest.goto(f"{link}&token={token}")
        expect(figure(guest, "Spent")).to_have_text("$1,234")
        go(guest, "Estimate")
        expect(guest.get_by_role("textbox", name="Tokens")).to_have_value("5T")


def test_under_a_base_path_the_cookie_and_the_redirect_stay_inside_it(chromium):
    def answer_to(path):
        with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)) as connection:
            connection.request("GET", path)
            return connection.getresponse().headers

    with harness.serve([*harness.FLOPSHEET, "--base-path=/costs"], base="/costs") as server:
        right = answer_to(f"/costs/budget?token={harness.TOKEN}&view=Import")
        wrong = answer_to("//example.org?token=wrong")
    assert right["Location"] == "./budget?view=Import"
    assert {"HttpOnly", "Path=/costs", "SameSite=lax"} <= set(right["Set-Cookie"].split("; "))
    assert (wrong["Location"], wrong["Set-Cookie"]) == ("./example.org", None)
