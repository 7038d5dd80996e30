"""Every view with its expanders open: axe-core finds nothing serious, it fits its screen, and Tab reaches all of it."""

import os

import pytest
from playwright.sync_api import expect

from benchmarks.browser import settle
from tests.browser.actions import ADDRESSES, answer, each_view, figure
from tests.samples import ROOT

AXE = ROOT / ".venv/node_modules/axe-core/axe.min.js"
# Tall, since axe cannot judge the contrast of what is scrolled out of the sidebar.
LAPTOP, PHONE = {"width": 1366, "height": 2000}, {"width": 390, "height": 844}
# FLOPSHEET_EVERY_LOOK=1 adds the other theme at each width.
LOOKS = [("light", LAPTOP), ("dark", PHONE)]
LOOKS += [("dark", LAPTOP), ("light", PHONE)] if os.environ.get("FLOPSHEET_EVERY_LOOK") else []

SERIOUS = """() => axe.run({resultTypes: ["violations"]}).then(({violations}) => violations
    .filter(({impact}) => ["serious", "critical"].includes(impact))
    .flatMap(({id, nodes}) => nodes.map(({html}) => `${id}: ${html.slice(0, 200)}`)))"""
SPILLS = """() => {
    const main = document.querySelector("[data-testid=stMain]");
    return main.scrollWidth > main.clientWidth + 1;
}"""
# A group of tabs, pills or radio buttons is one stop, and its arrow keys do the rest.
NOTE_STOPS = """() => {
    const group = (each) => each.closest("[role=tablist], [role=radiogroup], [role=toolbar]") ?? each;
    const wanted = "button:enabled, a[href], summary, [role=slider], [role=tab], input:enabled, textarea";
    const within = "[data-testid=stMain], .st-key-run-controls";
    // A chooser's own buttons, a file's hidden input and a hover toolbar repeat what a key does.
    const repeats = "[data-testid$=Selectbox] button, [data-testid=stMultiSelect] button, [type=file], "
        + "[data-testid=stElementToolbar] *, [aria-hidden=true] *, [aria-hidden=true]";
    window.unreached = new Set([...document.querySelectorAll(`:is(${within}) :is(${wanted})`)]
        .filter((each) => each.checkVisibility({visibilityProperty: true}) && !each.matches(repeats)).map(group));
    document.addEventListener("focusin", ({target}) => unreached.delete(group(target)));
    document.activeElement.blur();
    return unreached.size;
}"""


@pytest.fixture(scope="module")
def axe():
    if not AXE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "No axe-core: `make test-slow` gets it, with npm."
        )
    return AXE


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize(
    ("theme", "screen"), LOOKS, ids=lambda look: str(look["width"]) if "width" in look else look
)
def test_every_view_is_open_to_everyone(visit, server, axe, address, theme, screen):
    page = visit(f"{server}/{address}", viewport=screen, color_scheme=theme)
    page.add_script_tag(path=axe)
    for view in each_view(page):
        assert (view, page.evaluate(SERIOUS), page.evaluate(SPILLS)) == (view, [], False)
        if screen is LAPTOP:
            assert (view, unreached_by_tab(page)) == (view, [])


def unreached_by_tab(page):
    stops = page.evaluate(NOTE_STOPS)
    assert stops > 0
    for _ in range(3 * stops + 150):
        page.keyboard.press("Tab")
        if not page.evaluate("unreached.size"):
            break
    return page.evaluate("[...unreached].map((each) => each.outerHTML.slice(0, 200))")


def test_a_run_is_priced_and_sent_with_keys_alone(visit, server):
    page = visit(server)

    def tab_to(element):
        for _ in range(200):
            if element.evaluate("(each) => each === document.activeElement"):
                return
            page.keyboard.press("Tab")
        pytest.fail("Tab never reaches it.")

    def keys(*names):
        for name in names:
            page.keyboard.press(name)
        settle(page)

    tab_to(page.get_by_role("combobox", name="Training type"))
    keys(*"SFT")
    keys("ArrowDown", "Enter")
    expect(answer(page)).to_contain_text("SFT")
    before = figure(page, "Likely cost").inner_text()
    tab_to(page.get_by_role("slider", name="Parameters"))
    keys("PageUp")
    expect(figure(page, "Likely cost")).not_to_have_text(before)
    for name in ("Send for approval", "Send and approve"):
        tab_to(page.get_by_role("button", name=name))
        keys("Enter")
    expect(page.get_by_test_id("stCode")).to_contain_text("/review?request=")
