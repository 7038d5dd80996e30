from playwright.sync_api import expect

from benchmarks import browser as harness
from tests.browser.actions import answer, click_text, go, type_in


def test_an_uploaded_list_reaches_members_and_no_visitor(visit, tmp_path):
    (tmp_path / "rates.csv").write_text("gpu,price,spot,provider\n8x H100,16.00,n/a,Campus\n")
    with harness.serve([*harness.FLOPSHEET, "--db", tmp_path / "team.db"]) as server:
        lead, member, visitor = visit(server.address), visit(server.address), visit(server.address, token="")
        lead.reload()
        harness.settle(lead)
        lead.get_by_role("tab", name="Prices").click()
        click_text(lead, "Set the team's own price list")
        lead.locator(".st-key-team_prices input[type=file]").set_input_files(tmp_path / "rates.csv")
        click_text(lead, "$2 per GPU")
        expect(lead.get_by_text("This run pays $2/GPU-hour")).to_be_visible()

        for page in (member, visitor):
            go(page, "Capacity")
        expect(member.get_by_text("The team's prices have changed")).to_be_visible()
        expect(member.get_by_text("No spot price below $2/GPU-hour")).to_be_visible()
        type_in(member, "Spot price", "0.80")
        expect(answer(member)).to_contain_text("Spot pays")
        expect(visitor.get_by_text("against $3.87")).to_be_visible()
