from datetime import date

from playwright.sync_api import expect

from benchmarks import browser as harness
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests.inbox import search
from tests.browser.actions import answer, box, click_text, download, figure, go, press, type_in, upload
from tests.flopsheet.ledger.ledgers import ceilings
from tests.samples import EXAMPLES


def test_from_sacct_to_a_memo_and_through_a_restart(visit, tmp_path):
    start = f"{date.today():%Y-%m}-01T00:00:00"
    (tmp_path / "sacct.txt").write_text(
        f"JobID|Account|State|Start|Elapsed|AllocTRES\n1|llm|COMPLETED|{start}|10:00:00|gres/gpu=16\n"
    )
    command = [*harness.FLOPSHEET, "--db", tmp_path / "team.db"]
    with harness.serve(command) as server:
        page = visit(f"{server.address}/budget")
        press(page, "Import", "tab")
        upload(page, "usage_file", tmp_path / "sacct.txt")
        type_in(page, "Your answer", "2.50")
        expect(figure(page, "Cost in the file")).to_have_text("$400")
        press(page, "Save to the ledger")
        expect(figure(page, "Spent")).to_have_text("$400")
        press(page, "Allocations", "tab")
        page.get_by_role("combobox", name="Project to cap").click()
        page.get_by_role("option", name="llm").click()
        page.get_by_role("textbox", name="Monthly ceiling").fill("$1,500")
        press(page, "Set the ceiling")
        expect(figure(page, "Free")).to_have_text("$1,100")

        go(page, "Sweep")
        click_text(page, "Read a W&B, Hydra or sbatch file")
        upload(page, "sweep_file", EXAMPLES / "sweep.yaml")
        page.get_by_role("combobox", name="Project").click()
        page.get_by_role("option", name="llm").click()
        expect(figure(page, "Left")).to_have_text("$380")
        press(page, "Add to plan")
        type_in(page, "Purpose", "Tune the baseline")

        lead = visit(page.url.partition("&view=")[0])
        click_text(lead, "Review it as a lead would")
        expect(lead.locator(".st-key-proposal-review")).to_contain_text(
            "It will likely cost $720; $1,100 is left in llm's ceiling"
        )
        memo = download(lead, "Memo, printable")
        assert "Review: Tune the baseline" in memo
        assert "<td>tuning</td>" in memo
        press(lead, "Send for approval")
        press(lead, "Send and approve")
        expect(answer(lead)).to_contain_text("is approved for $720")
        press(lead, "Inbox")
        lead.go_back()
        expect(answer(lead)).to_contain_text("is approved for $720")

    with harness.serve(command) as restarted:
        page = visit(f"{restarted.address}/budget")
        for label, value in (("Spent", "$400"), ("Approved", "$720"), ("Free", "$380")):
            expect(figure(page, label)).to_have_text(value)


def test_a_double_click_saves_once_and_takes_what_was_not_entered(visit, tmp_path):
    (tmp_path / "bill.csv").write_text(f"Date,Cost\n{date.today()},40\n")
    with harness.serve([*harness.FLOPSHEET, "--db", tmp_path / "team.db"]) as server:
        page = visit(f"{server.address}/sweep")
        page.get_by_role("combobox", name="Project").fill("speech")
        page.keyboard.press("Enter")
        harness.settle(page)
        press(page, "Send for approval")
        page.get_by_role("button", name="Send and approve").dblclick()
        harness.settle(page)
        go(page, "Budget")
        for tab, save, texts in (
            ("Import", "Save to the ledger", {"Put it all in project": "vision"}),
            ("Entries", "Save the entry", {"Project": "llm", "Cost": "100"}),
        ):
            press(page, tab, "tab")
            if tab == "Import":
                upload(page, "usage_file", tmp_path / "bill.csv")
            for label, text in texts.items():
                box(page, label).fill(text)
            page.get_by_role("button", name=save).dblclick()
            harness.settle(page)
            expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
        expect(figure(page, "Spent")).to_have_text("$140")
    ledger = Ledger(tmp_path / "team.db")
    saved = sorted((stored.entry.project, stored.entry.cost_usd) for stored in ledger.entries(None))
    assert (saved, len(ledger.imports())) == ([("llm", 100), ("vision", 40)], 1)
    assert [(sent.project, sent.approved_usd) for sent in search(ledger, "").first] == [("speech", 720)]


def test_two_leads_set_one_ceiling(visit, tmp_path):
    ledger = Ledger(tmp_path / "team.db")
    ledger.set_ceiling("llm", 1000)
    month = Month.of(date.today())
    with harness.serve([*harness.FLOPSHEET, "--db", tmp_path / "team.db"]) as server:
        first, second = (visit(f"{server.address}/budget") for _ in range(2))
        for page in (first, second):
            press(page, "Allocations", "tab")
            page.get_by_role("combobox", name="Project to cap").click()
            page.get_by_role("option", name="llm").click()
        press(first, "Set the ceiling")
        expect(first.get_by_text("Type the monthly ceiling")).to_be_visible()
        for page, usd in ((first, "2000"), (second, "3000")):
            page.get_by_role("textbox", name="Monthly ceiling").fill(usd)
            page.get_by_role("button", name="Set the ceiling").dblclick()
            harness.settle(page)
        expect(second.get_by_text("Someone has just changed this ceiling")).to_be_visible()
        assert ceilings(ledger, month) == {"llm": 2000}
        second.get_by_role("button", name="Replace their change").click()
        expect(figure(second, "Free")).to_have_text("$3,000")
