import re

from playwright.sync_api import expect

from benchmarks import browser as harness
from tests.browser.actions import answer, box, choose, click_text, figure, go, press, type_in, upload
from tests.flopsheet.requests.stores import store_on
from tests.flopsheet.tracking.logs import launch, sweep
from tests.flopsheet.tracking.test_tracking import approved
from tests.price_server import row


def test_a_pasted_pilot_survives_a_reload_and_prices_the_run(visit, server):
    page = visit(f"{server}/track")
    click_text(page, "Or paste it")
    page.get_by_role("textbox", name="The log").fill(launch("nanogpt", [3.6] * 50))
    press(page, "Read it")
    expect(answer(page)).to_contain_text("How many GPUs")
    box(page, "GPU count").fill("8")
    type_in(page, "Price per GPU-hour", "2")
    page.reload()
    expect(figure(page, "Likely cost")).to_have_text("$16")

    box(page, "GPU count").fill("4")
    press(page, "Use this speed")
    # 64,000 tokens in 3.6 s, on the four GPUs that were typed without Enter.
    expect(box(page, "Tokens per second, per GPU")).to_have_value("4,444.4")
    page.go_back()
    expect(figure(page, "Likely cost")).to_have_text("$8")


def test_an_unclear_bar_and_its_epochs_are_asked_for(visit, server, tmp_path):
    (tmp_path / "train.log").write_text(2 * (sweep(400, 3) + sweep(500, 0.01)) + sweep(900, 2, until=100))
    page = visit(f"{server}/track")
    upload(page, "log", tmp_path / "train.log")
    expect(answer(page)).to_contain_text("Which is it?")
    page.reload()
    choose(page, "Training bar", "untitled:400 (at step 800, 3 s per step)")
    expect(answer(page)).to_contain_text("How many epochs")
    type_in(page, "Epochs", "6")
    expect(answer(page)).to_contain_text("At step 800 of 2,400")


def test_a_lead_sees_a_forecast_and_a_refresh_from_another_browser(visit, tmp_path, price_server):
    request = approved(store_on(path=tmp_path / "team.db"))
    (tmp_path / "train.log").write_text(launch("megatron-lm", [7.2] * 100))
    price_server.catalogs = {"aws": [row(8)]}
    with harness.serve([*harness.FLOPSHEET, "--db", tmp_path / "team.db"]) as server:
        member, lead = visit(f"{server.address}/review?request={request}"), visit(server.address)
        press(member, "Track its log")
        upload(member, "log", tmp_path / "train.log")
        expect(answer(member)).to_contain_text("$12 over the $20 approved")
        press(member, "Attach to the request")
        press(lead, "Prices", "tab")
        pays = lead.get_by_text("This run pays $")
        before = pays.inner_text()
        press(lead, "Refresh prices")
        expect(pays).not_to_contain_text(re.search(r"pays \$[\d.]+/", before)[0])
        price = re.search(r"pays (\$[\d.]+)/", pays.inner_text())[1]
        go(lead, "Review")
        expect(lead.get_by_text("is forecast to cost $32")).to_be_visible()
        go(member, "Estimate")
        expect(member.get_by_text(f"Price: {price} per GPU-hour (catalog)")).to_be_visible()
