"""As people act: without Enter, in a hurry, on a slow line, and with a Back or a restart in the middle."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks import browser as harness
from benchmarks.browser import settle
from flopsheet.state import examples, links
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
    start_cell,
    type_in,
)

LLAMA = DEFAULT_STATE.edit(**examples.ESTIMATE["Llama 2 7B"])


def test_a_click_anywhere_keeps_what_was_typed_without_enter(visit, server):
    page = visit(server)
    clicks = {
        "8": lambda: click_text(page, "More about the run"),
        "16": lambda: press(page, "Memory", "tab"),
        "24": lambda: press(page, "Pin"),
        "32": lambda: go(page, "Scale up"),
    }
    for count, click in clicks.items():
        box(page, "GPU count").fill(count)
        click()
        assert app_state_of(page).run.gpus == int(count)
    assert app_state_of(page).pinned.gpus == 24
    page.reload()
    settle(page)
    go(page, "Estimate")
    expect(box(page, "GPU count")).to_have_value("32")


def test_leaving_a_page_does_not_load_its_lit_example_over_what_was_typed(visit, server):
    page = visit(f"{server}/scale-up")
    box(page, "Pilot cost").fill("$90")
    go(page, "Estimate")
    expect(answer(page)).to_contain_text("7B parameters")
    settle(page)
    assert app_state_of(page).scale_up.pilot_usd == 90


def test_quick_edits_all_hold_and_leave_the_chosen_model_behind(visit, server):
    page = visit(f"{server}/{links.to_address('', LLAMA)}")
    for label, text in (
        ("Parameters", "3B"),
        ("Tokens", "1T"),
        ("GPU count", "64"),
        ("Price per GPU-hour", "2"),
    ):
        box(page, label).fill(text)
        box(page, label).press("Enter")
    press(page, "Pin")
    run = app_state_of(page).pinned
    assert (run.model, run.params, run.tokens, run.gpus, run.price) == (None, 3e9, 1e12, 64, 2)
    expect(page.get_by_role("combobox", name="Model")).to_have_value("Any model, by size")


def test_widgets_that_load_late_report_no_default(visit, server):
    page, late = visit(f"{server}/practice"), []
    app_state = LLAMA.edit(cost_axes="Linear")
    page.route(re.compile(r"/(Selectbox|ButtonGroup|Checkbox)\."), lambda route: late.append(route))
    page.goto(f"{server}/{links.to_address('', app_state)}")
    for tab in ("Cost breakdown", "Cost by size"):
        page.get_by_role("tab", name=tab).click()
        page.wait_for_timeout(700)
    assert late
    for route in late:
        route.continue_()
    expect(page.get_by_role("combobox", name="GPU type")).to_have_value("A100 SXM 80GB")
    press(page, "Memory", "tab")
    assert links.to_token(app_state_of(page)) == links.to_token(app_state)


def test_back_and_forward_undo_and_redo_edits_tabs_and_pages(visit, server):
    page = visit(server)
    type_in(page, "GPU count", "8")
    choose(page, "GPU type", "A100 SXM 80GB")
    hold(page, "GPU count", right=-300)
    release(page)
    press(page, "Memory", "tab")
    go(page, "Sweep")

    page.go_back()
    expect(page.get_by_role("tab", name="Memory")).to_have_attribute("aria-selected", "true")
    page.go_back()
    expect(page.get_by_role("tab", name="Cost by size")).to_have_attribute("aria-selected", "true")
    for move, hardware in (
        ("back", "8 × A100"),
        ("back", "8 × H100"),
        ("forward", "8 × A100"),
        ("forward", "1 × A100"),
    ):
        getattr(page, f"go_{move}")()
        expect(answer(page)).to_contain_text(f"on {hardware}")
        expect(box(page, "GPU count")).to_have_value(hardware[0])
    page.go_back()
    page.go_back()
    settle(page)
    type_in(page, "Tokens", "1T")
    expect(answer(page)).to_contain_text(re.compile("on 1T tokens .* on 8 × H100"))


def back_before_the_answer(page, act):
    """As on a slow line: the answer to `act` arrives whole after the Back, and then the Back's own."""
    page.evaluate("""() => {
        const send = WebSocket.prototype.send;
        window.held = [];
        WebSocket.prototype.send = function (data) { held.push(() => send.call(this, data)); };
        window.mend = () => { WebSocket.prototype.send = send; held.forEach((pass) => pass()); };
    }""")
    act()
    page.wait_for_function("held.length === 1")
    page.go_back()
    page.wait_for_function("held.length === 2")
    page.evaluate("held.shift()()")
    page.wait_for_timeout(1000)
    page.evaluate("mend()")
    settle(page)


def test_back_on_a_slow_line_leaves_the_page_and_its_address_at_one_step(visit, server):
    page = visit(server)
    for count in ("8", "16"):
        type_in(page, "GPU count", count)
    box(page, "Tokens").fill("1T")
    back_before_the_answer(page, lambda: box(page, "Tokens").press("Enter"))
    expect(answer(page)).to_contain_text(re.compile("on 2T tokens .* on 8 × H100"))
    expect(box(page, "GPU count")).to_have_value("8")
    assert (app_state_of(page).run.gpus, app_state_of(page).run.tokens) == (8, 2e12)

    back_before_the_answer(page, page.get_by_role("link", name="Sweep").click)
    expect(answer(page)).to_contain_text("on 256 × H100")
    page.go_forward()
    expect(answer(page)).to_contain_text("on 8 × H100")


def test_an_example_is_undone_by_its_button_and_by_back(visit, server):
    page = visit(server)
    type_in(page, "Parameters", "3B")
    for undo in (lambda: press(page, "Undo"), page.go_back):
        click_text(page, "70B with LoRA")
        expect(answer(page)).to_contain_text("70B")
        undo()
        expect(box(page, "Parameters")).to_have_value("3B")


def test_the_first_edit_or_click_after_a_restart_holds(visit, tmp_path):
    command = [*harness.FLOPSHEET, "--db", tmp_path / "team.db"]
    with harness.serve(command) as server:
        page = visit(server.address)
        type_in(page, "Tokens", "5T")
        click_text(page, "Llama 2 7B")
    # The line is down, and Streamlit has disabled its own widgets.
    box(page, "GPU count").fill("8")
    box(page, "GPU count").press("Enter")
    with harness.serve(command, port=server.port):
        expect(answer(page)).to_contain_text(re.compile("Llama 2 7B on 2T tokens .* on 8 × A100"))
    with harness.serve(command, port=server.port):
        expect(page.get_by_role("button", name="Send for approval")).to_be_enabled()
        settle(page)
        press(page, "Send for approval")
        expect(box(page, "Purpose")).to_have_value("Train Llama 2 7B on 2T tokens")


def test_the_logo_stays_on_a_page_with_no_sidebar(visit, server):
    page = visit(server)
    go(page, "Sweep")
    expect(page.get_by_test_id("stHeaderLogo")).to_be_visible()


@pytest.mark.parametrize("path", ["", "scale-up", "gpus", "sweep", "best-model"])
def test_at_1280_by_720_the_examples_the_figures_and_most_of_the_chart_show(visit, server, path):
    page = visit(f"{server}/{path}", viewport={"width": 1280, "height": 720})
    expect(page.get_by_text("Examples", exact=True)).to_be_in_viewport(ratio=1)
    expect(page.locator("[data-figure]").last).to_be_in_viewport(ratio=1)
    expect(page.locator(".js-plotly-plot")).to_be_in_viewport(ratio=0.8)
    menu = page.locator("[data-testid=stTopNavLink], [data-testid=stTopNavSection]").locator("visible=true")
    assert menu.count() == 8


def test_rejected_text_stays_until_escape_clears_it(visit, server):
    page = visit(server)
    type_in(page, "GPU count", "64")
    type_in(page, "GPU count", "8 or so")
    type_in(page, "Tokens", "1T")
    expect(box(page, "GPU count")).to_have_value("8 or so")
    box(page, "GPU count").press("Escape")
    expect(box(page, "GPU count")).to_have_value("64")
    expect(page.get_by_text("not understood")).to_have_count(0)


def test_a_file_holds_what_was_typed_just_before_its_button(visit, server):
    page = visit(f"{server}/plan")
    box(page, "Purpose").fill("Typed last")
    assert '"Typed last"' in download(page, "Save as a file")


def test_a_request_holds_a_cell_that_was_typed_without_enter(visit, server):
    page = visit(f"{server}/sweep")
    click_text(page, "Name, add, trim or lock the axes")
    start_cell(page, 0, 0.72, "2")
    page.get_by_role("button", name="Send for approval").click()
    # 2 × 4 × 3 runs at $12.
    expect(page.locator(".st-key-sending")).to_contain_text("Ask for $288")
    expect(page.get_by_role("button", name="Send and approve")).to_be_in_viewport()


def test_a_refused_cell_holds_no_other_back(visit, server):
    page = visit(f"{server}/sweep")
    click_text(page, "Name, add, trim or lock the axes")
    edit_cell(page, 0, 0.72, "abc")
    edit_cell(page, 1, 0.72, "2")
    expect(figure(page, "Runs")).to_have_text("30")
    expect(page.get_by_role("alert")).to_contain_text("Trim to: 'abc'")


def test_a_double_click_removes_one_sweep(visit, server):
    sweeps = [DEFAULT_STATE.sweeps[0].edit(name=name) for name in "abc"]
    page = visit(f"{server}/{links.to_address('sweep', DEFAULT_STATE.edit(sweeps=sweeps))}")
    click_text(page, "More sweeps, more data and failed runs")
    remove = page.get_by_role("button", name="Remove this sweep")
    remove.click()
    settle(page)
    # The second half, however slow the hand.
    remove.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    settle(page)
    assert [sweep.name for sweep in app_state_of(page).sweeps] == ["b", "c"]


def test_forms_keep_unsaved_text_across_tabs_and_save_it_without_enter(visit, server):
    page = visit(f"{server}/budget")
    press(page, "Entries", "tab")
    box(page, "Project").fill("vision")
    box(page, "Cost").fill("$4,500")
    press(page, "Allocations", "tab")
    box(page, "Project name").fill("vision")
    box(page, "Monthly ceiling").fill("9k")
    press(page, "Entries", "tab")
    page.get_by_role("button", name="Save the entry").dblclick(delay=30)
    expect(figure(page, "Spent")).to_have_text("$4,500")
    press(page, "Allocations", "tab")
    press(page, "Set the ceiling")
    expect(figure(page, "Free")).to_have_text("$4,500")

    go(page, "Sweep")
    click_text(page, "Read a W&B, Hydra or sbatch file")
    box(page, "Or paste it").fill("python t.py -m a=1,2")
    for _ in ("closed", "open again"):
        click_text(page, "Read a W&B, Hydra or sbatch file")
    press(page, "Read it")
    expect(figure(page, "Runs")).to_have_text("2")


def test_text_that_is_still_being_typed_outlives_a_reload(visit, server):
    page = visit(server)
    box(page, "GPU count").fill("48")
    page.reload()
    expect(answer(page)).to_contain_text("48 × H100")


def test_a_new_project_is_kept_without_enter(visit, server):
    page = visit(f"{server}/sweep")
    page.get_by_role("combobox", name="Project").click()
    page.keyboard.type("robotics")
    expect(page.get_by_role("option")).to_have_count(1)
    page.mouse.click(600, 80)
    harness.settle(page)
    assert app_state_of(page).project == "robotics"
