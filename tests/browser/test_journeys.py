"""What a researcher and a teacher come for, from end to end. A lead's days are in test_team.py and test_track.py."""

from playwright.sync_api import expect

from benchmarks.browser import settle
from tests.browser.actions import (
    answer,
    app_state_of,
    box,
    choose,
    figure,
    go,
    hold,
    press,
    release,
    type_in,
    upload,
)
from tests.samples import EXAMPLES


def test_two_stages_a_pilot_and_one_request_with_a_reload_in_the_middle(visit, server):
    page = visit(server)
    choose(page, "Training type", "SFT")
    choose(page, "Model", "Qwen3 8B")
    type_in(page, "Examples", "50,000")
    go(page, "Track")
    upload(page, "log", EXAMPLES / "train.log")
    press(page, "Use this speed")
    expect(answer(page)).to_contain_text("Qwen3 8B")
    sft = figure(page, "Likely cost").inner_text()
    page.go_back()
    expect(page.get_by_role("button", name="Use this speed")).to_be_visible()
    assert (app_state_of(page).run.examples, app_state_of(page).run.stated_speed) == (50_000, None)
    page.go_forward()
    expect(figure(page, "Likely cost")).to_have_text(sft)

    choose(page, "Training type", "GRPO")
    type_in(page, "Steps", "100")
    press(page, "Send for approval")
    press(page, f"SFT: {sft}")
    type_in(page, "Budget left", "$5,000")
    type_in(page, "Purpose", "SFT, then GRPO")
    page.reload()
    expect(figure(page, "Likely cost")).to_be_visible()
    settle(page)
    press(page, "Send for approval")
    expect(box(page, "Purpose")).to_have_value("SFT, then GRPO")
    expect(page.locator(".st-key-proposal-to-send")).to_contain_text("$5,000")
    expect(page.locator(".st-key-sending tbody tr").filter(has_text="Qwen3 8B")).to_have_count(2)
    press(page, "Send, and decide later")
    expect(page.get_by_test_id("stCode")).to_contain_text("/review?request=")


def test_the_three_pictures_on_a_projector(visit, server):
    page = visit(f"{server}/scale-up", viewport={"width": 1280, "height": 720})
    press(page, "From your run", "tab")
    expect(page.get_by_text("compute grows fourfold").first).to_be_in_viewport()
    for name, slider in (("GPUs", "GPU count"), ("Sweep", "learning rate")):
        go(page, name)
        before = answer(page).inner_text()
        hold(page, slider, right=40)
        expect(answer(page)).not_to_have_text(before)
        expect(page.locator(".js-plotly-plot").first).to_be_in_viewport(ratio=0.8)
        release(page)
        page.go_back()
        expect(answer(page)).to_have_text(before)
