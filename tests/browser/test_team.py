"""A member and a lead in two browsers, signed in through a real OpenID Connect provider on loopback."""

import json
import re
import secrets
import subprocess
import sys
from datetime import date

import pytest
from playwright.sync_api import expect

from benchmarks import browser as harness
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests.store import RequestStore
from flopsheet.state import links
from flopsheet.state.examples import DEFAULT_STATE
from tests.browser.actions import answer, box, choose, download, figure, go, press, type_in, upload
from tests.browser.signing_in import at_sign_in_page, sign_in, signed_in, status_of
from tests.flopsheet.requests.stores import asking

PEOPLE = """
members = ["*@example.org"]
leads = ["head@example.org"]
"""
PROJECTS = """
[projects]
llm = ["lead@example.org"]
"""
AUTH = """
[auth]
redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
cookie_secret = "{secret}"
client_id = "flopsheet"
client_secret = "invented"
server_metadata_url = "http://127.0.0.1:{provider}/.well-known/openid-configuration"
"""
FRAMES = json.dumps(
    {
        "view": "cost",
        "app_state": links.to_token(DEFAULT_STATE),
        "slider": "run.params",
        "first": 3,
        "count": 1,
    }
)
REFUSAL = "stAlertContentError"


@pytest.fixture
def team(chromium, provider, tmp_path):
    port = harness.free_port()
    auth = AUTH.format(port=port, provider=provider, secret=secrets.token_hex(32))
    (tmp_path / "team.toml").write_text(PEOPLE + PROJECTS + auth)
    with harness.serve([*harness.FLOPSHEET, "--team", tmp_path / "team.toml"], port=port) as server:
        yield server


def frames_status(page):
    script = """(body) => fetch("/api/frames", {method: "POST", body, headers: {"Content-Type": "application/json"}})
        .then((response) => response.status)"""
    return page.evaluate(script, FRAMES)


def test_ask_decide_launch_and_see_the_bill(chromium, team, tmp_path):
    Ledger.at(None).set_ceiling("llm", 1000)
    with signed_in(chromium, f"{team.address}/sweep", "member@example.org") as member:
        choose(member, "Project", "llm")
        press(member, "Send for approval")
        expect(member.get_by_role("button", name="Send and approve")).to_have_count(0)
        box(member, "Purpose").fill("Tune the baseline")
        member.get_by_role("button", name="Send it").dblclick()
        link = member.get_by_test_id("stCode").inner_text().strip()
        id_ = links.request_id_in(link)
        assert link == f"{team.address}/review?request={id_}"
        press(member, "Open it")
        expect(member.get_by_text("A lead of llm decides it.")).to_be_visible()

        # The link survives signing in.
        with signed_in(chromium, link, "lead@example.org") as lead:
            expect(figure(lead, "Asked")).to_have_text("$720")
            box(lead, "Note").fill("Two seeds are enough")
            press(lead, "Ask for changes")
            member.reload()
            expect(member.get_by_text("Two seeds are enough").first).to_be_visible()
            press(member, "Revise it")
            press(member, "Send for approval")
            type_in(member, "GPU-hours asked for", "200")
            press(member, "Send as a revision")
            expect(figure(member, "Asked")).to_have_text("$600")

            press(lead, "Inbox")
            expect(answer(lead)).to_contain_text("approve 1 of them ($600)")
            press(lead, "Open")
            box(lead, "Amount to approve").fill("$480")
            lead.get_by_role("button", name="Approve").last.dblclick()
            expect(figure(lead, "Approved")).to_have_text("$480")
            expect(lead.get_by_test_id(REFUSAL)).to_have_count(0)

            guard = [sys.executable, "-m", "flopsheet", "guard", id_, "--gpu-hours=100", "--", "true"]
            assert [subprocess.run(guard, cwd=harness.ROOT).returncode for _ in range(2)] == [0, 1]
            tags = f'"{{""flopsheet"": ""{id_}""}}"'
            (tmp_path / "bill.csv").write_text(
                f"BilledCost,ChargePeriodStart,Tags\n330,{date.today()},{tags}\n"
            )
            go(lead, "Budget")
            expect(figure(lead, "Reserved")).to_have_text("$300")
            press(lead, "Import", "tab")
            upload(lead, "usage_file", tmp_path / "bill.csv")
            press(lead, "Save to the ledger")
            for label, value in (
                ("Spent", "$330"),
                ("Reserved", "$0"),
                ("Approved", "$150"),
                ("Free", "$520"),
            ):
                expect(figure(lead, label)).to_have_text(value)

        member.goto(link)
        for label, value in (
            ("Asked", "$600"),
            ("Estimated", "$720"),
            ("Approved", "$480"),
            ("Spent", "$330"),
        ):
            expect(figure(member, label)).to_have_text(value)
        memo = re.sub("<[^>]*>", "", download(member, "Memo, printable"))
        assert "Approved $480 (160 GPU-hours) by lead@example.org" in memo
        assert frames_status(member) == 200
    _, events = RequestStore(Ledger.at(None)).with_history(id_)
    assert [(event.action, event.by.partition("@")[0]) for event in events[:4]] == [
        ("submitted", "member"),
        ("changes", "lead"),
        ("revised", "member"),
        ("approved", "lead"),
    ]


def test_each_is_refused_what_is_not_theirs(chromium, team, tmp_path):
    store = RequestStore(Ledger.at(None))
    id_ = store.submit(asking(900, name="Secret work")).id
    link = f"{team.address}/review?request={id_}"
    with at_sign_in_page(chromium, link) as visitor:
        assert ("Secret" in visitor.content(), frames_status(visitor)) == (False, 401)
    assert (
        status_of(team.port, "POST", "/api/frames", FRAMES, Cookie='_streamlit_user={"is_logged_in":true}')
        == 401
    )
    with signed_in(chromium, link, "outsider@example.net") as outsider:
        expect(outsider.get_by_test_id(REFUSAL)).to_contain_text("is not a member")
        assert ("Secret" in outsider.content(), frames_status(outsider)) == (False, 401)
    with signed_in(chromium, link, "head@example.org", email="head@example.org") as unverified:
        expect(unverified.get_by_test_id(REFUSAL)).to_contain_text("the provider has not verified")
        assert ("Secret" in unverified.content(), frames_status(unverified)) == (False, 401)

    (tmp_path / "bill.csv").write_text(f"Date,Project,Cost\n{date.today()},llm,40\n")
    with signed_in(chromium, f"{team.address}/budget", "member@example.org") as member:
        press(member, "Allocations", "tab")
        choose(member, "Project to cap", "llm")
        box(member, "Monthly ceiling").fill("1M")
        press(member, "Set the ceiling")
        expect(member.get_by_test_id(REFUSAL)).to_contain_text("Only a lead of 'llm' may set its allocations")
        press(member, "Import", "tab")
        upload(member, "usage_file", tmp_path / "bill.csv")
        press(member, "Save to the ledger")
        expect(member.get_by_test_id(REFUSAL)).to_contain_text("Only a lead of 'llm' may import")

    with signed_in(chromium, link, "lead@example.org") as lead:
        # The button is on the page, and the right behind it has gone.
        (tmp_path / "team.toml").write_text((tmp_path / "team.toml").read_text().replace(PROJECTS, ""))
        lead.get_by_role("button", name="Approve").last.click()
        expect(lead.get_by_test_id(REFUSAL)).to_contain_text("Only a lead of 'llm' may decide")
    assert (
        store.get(id_).status,
        store.ledger.all_ceilings(),
        store.ledger.imports(),
    ) == (
        "submitted",
        [],
        [],
    )


def test_signing_out_ends_access_in_every_tab_and_leaves_nothing_typed(chromium, team):
    store = RequestStore(Ledger.at(None))
    id_ = store.submit(asking(900)).id
    link = f"{team.address}/review?request={id_}"
    with signed_in(chromium, link, "lead@example.org") as first:
        second = first.context.new_page()
        second.goto(link)
        expect(figure(second, "Asked")).to_have_text("$900")
        harness.settle(second)
        cookies = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in first.context.cookies())
        assert status_of(team.port, "POST", "/api/frames", FRAMES, Cookie=cookies) == 200
        type_in(first, "Note", "Between us")
        first.get_by_role("button", name="Sign out").click()
        first.wait_for_url(lambda url: "request=" not in url)

        second.get_by_role("button", name="Approve").last.click()
        expect(second.get_by_role("heading", name="Sign in to Flopsheet")).to_be_visible()
        assert status_of(team.port, "POST", "/api/frames", FRAMES, Cookie=cookies) == 401
        assert store.get(id_).status == "submitted"

        first.goto(link)
        sign_in(first, "head@example.org")
        expect(figure(first, "Asked")).to_have_text("$900", timeout=60_000)
        harness.settle(first)
        expect(box(first, "Note")).to_have_value("")
        assert "Between us" not in first.evaluate("JSON.stringify(sessionStorage)")


def test_a_header_says_who_decides_only_beside_the_proxys_secret(chromium, visit, tmp_path):
    secret, named = secrets.token_hex(32), {"X-Forwarded-Email": "Head@example.org"}
    (tmp_path / "team.toml").write_text(f'header = "X-Forwarded-Email"\nproxy_secret = "{secret}"{PEOPLE}')
    with harness.serve([*harness.FLOPSHEET, "--team", tmp_path / "team.toml"]) as server:
        with at_sign_in_page(chromium, f"{server.address}/budget", extra_http_headers=named) as direct:
            expect(direct.get_by_test_id(REFUSAL)).to_contain_text("X-Forwarded-Email")
            assert frames_status(direct) == 401
        head = visit(f"{server.address}/sweep", extra_http_headers={**named, "X-Flopsheet-Secret": secret})
        assert frames_status(head) == 200
        press(head, "Send for approval")
        press(head, "Send it")
        press(head, "Open it")
        head.get_by_role("button", name="Approve").last.click()
        expect(head.get_by_test_id(REFUSAL)).to_contain_text("You cannot approve your own request")
        expect(head.get_by_text("Sent by head")).to_be_visible()
