"""Phases, remedies and the cost per token, in a real browser."""

from playwright.sync_api import expect

from benchmarks.browser import settle
from costcore import Scenario
from flopsheet.state import links
from flopsheet.state.app_state import AppState
from pages.estimate.memory import WAYS_TO_FIT
from tests.browser.actions import app_state_of, click_text, hold, press, release, type_in
from tests.flopsheet.advice.test_remedies import SFT as TOO_BIG

OPACITY = """element => {
  let opacity = 1;
  for (; element; element = element.parentElement) opacity *= getComputedStyle(element).opacity;
  return opacity;
}"""


def wait_for_fading(page):
    """Wait until the frame is shown and the parts that do not follow the slider have faded."""
    expect(page.locator("body")).to_have_attribute("data-frame", "shown")
    page.wait_for_function("!document.getAnimations().some(animation => animation instanceof CSSTransition)")


def open_run(visit, server, run, *tab):
    return visit(server + links.to_address("", AppState(run=run), *tab))


def test_the_phases_follow_a_dragged_slider(visit, server):
    page = open_run(visit, server, Scenario(workload="grpo", params=7e9, steps=100, gpus=8))
    bar = page.locator("figure.phases")
    before = bar.text_content()
    hold(page, "GPU count", 60)
    expect(bar).not_to_have_text(before)
    wait_for_fading(page)
    during_drag = bar.text_content()
    assert bar.evaluate(OPACITY) == 1
    release(page)
    expect(bar).to_have_text(during_drag)
    page.go_back()
    expect(bar).to_have_text(before)


def test_what_does_not_follow_a_dragged_slider_fades(visit, server):
    page = open_run(visit, server, TOO_BIG, "Cost per token")
    type_in(page, "Hosted price, $ per million tokens", "0.50")
    click_text(page, WAYS_TO_FIT)
    hold(page, "Parameters", 40)
    wait_for_fading(page)
    for words in ("A million training tokens cost", "the service charges", "GiB ·"):
        assert page.get_by_text(words).first.evaluate(OPACITY) < 0.5, words


def test_a_remedy_is_applied_undone_and_survives_a_reload(visit, server):
    page = open_run(visit, server, TOO_BIG)
    warning = page.get_by_text("does not fit in memory")
    click_text(page, WAYS_TO_FIT)
    press(page, "Apply")
    expect(warning).to_have_count(0)
    press(page, "Undo")
    assert app_state_of(page).run == TOO_BIG
    press(page, "Memory", "tab")
    page.get_by_role("button", name="Apply").last.click()
    expect(warning).to_have_count(0)
    settle(page)
    page.reload()
    expect(page.get_by_text("Expect a peak of")).to_be_visible()
    expect(warning).to_have_count(0)
