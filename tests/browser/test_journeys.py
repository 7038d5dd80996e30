"""What a researcher and a teacher come for, from end to end. A lead's days are in test_team.py and test_track.py."""

from playwright.sync_api import expect

from benchmarks.browser import settle
from flopsheet.state import links
from flopsheet.state.examples import DEFAULT_STATE
from tests.browser.actions import (
    answer,
    app_state_of,
    box,
    choose,
    click_text,
    download,
    edit_cell,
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

    press(page, "Add to plan")
    expect(figure(page, "Times the main run")).to_have_text("1×")
    go(page, "Estimate")
    choose(page, "Training type", "GRPO")
    type_in(page, "Steps", "100")
    press(page, "Add to plan")
    type_in(page, "Budget", "$5,000")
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


def test_a_student_edits_a_proposal_and_exports_it_in_node_hours(visit, server):
    page = visit(f"{server}/plan", viewport={"width": 1366, "height": 1400})
    before = figure(page, "GPU-hours").inner_text()
    edit_cell(page, 1, 0.15, "48")
    expect(figure(page, "GPU-hours")).not_to_have_text(before)
    edit_cell(page, 1, 0.05, "Ablations & seeds")
    edit_cell(page, 2, 0.4, "lots")
    expect(page.get_by_text("Stage 3 ('Main run')")).to_be_visible()
    edit_cell(page, 2, 0.4, "100B")
    expect(page.get_by_text("Stage 3 ('Main run')")).to_have_count(0)
    page.go_back()
    settle(page)
    page.reload()
    expect(figure(page, "GPU-hours")).to_be_visible()
    settle(page)
    _, ablations, main_run, *_ = app_state_of(page).request.stages
    assert (ablations.name, ablations.runs, main_run.run.tokens) == ("Ablations & seeds", 48, 3e11)

    choose(page, "Stage", "3. Main run")
    press(page, "Open in Estimate")
    type_in(page, "GPU count", "32")
    press(page, "Save to plan")
    click_text(page, "No price")
    press(page, "Node-hours", "radio")
    latex = download(page, "LaTeX")
    assert all(text in latex for text in (r"Ablations \& seeds", r"32 $\times$ A100", "Node-hours"))


def test_an_old_link_to_the_best_model_tab_opens_that_page(visit, server):
    page = visit(f"{server}/" + links.to_address("scale-up", DEFAULT_STATE, "The best model for a budget"))
    expect(figure(page, "Predicted loss")).to_be_visible()
    press(page, "Add to plan")
    expect(answer(page)).to_contain_text("budget of $250k is 20%")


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
