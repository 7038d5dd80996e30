from datetime import date

from playwright.sync_api import expect

from benchmarks import browser as harness
from tests.browser.actions import answer, click_text, download, figure, go, press, type_in, upload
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
        type_in(page, "Price per GPU-hour", "2.50")
        expect(figure(page, "Cost in the file")).to_have_text("$400")
        press(page, "Save to the ledger")
        expect(figure(page, "Spent")).to_have_text("$400")
        press(page, "Ceilings", "tab")
        page.get_by_role("combobox", name="Project to cap").click()
        page.get_by_role("option", name="llm").click()
        page.get_by_role("textbox", name="Monthly ceiling").fill("$1,500")
        press(page, "Set the ceiling")
        expect(figure(page, "Remaining")).to_have_text("$1,100")

        go(page, "Sweep")
        click_text(page, "Read a W&B, Hydra or sbatch file")
        upload(page, "sweep_file", EXAMPLES / "sweep.yaml")
        page.get_by_role("combobox", name="Project").click()
        page.get_by_role("option", name="llm").click()
        expect(figure(page, "Left")).to_have_text("$380")
        go(page, "Review")
        press(page, "Write or open a request", "tab")
        press(page, "New, from my sweeps")
        type_in(page, "Purpose", "Tune the baseline")

        lead = visit(page.url)
        expect(answer(lead)).to_have_text("Approve. It will likely cost $720; $1,100 is left.")
        memo = download(lead, "Memo, printable")
        assert "Review: Tune the baseline" in memo
        assert "Tuning, 60 runs" in memo
        press(lead, "Approve: add to plan")
        expect(lead.get_by_text("is planned for llm")).to_be_visible()

    with harness.serve(command) as restarted:
        page = visit(f"{restarted.address}/budget")
        for label, value in (("Spent", "$400"), ("Planned", "$720"), ("Remaining", "$380")):
            expect(figure(page, label)).to_have_text(value)
