"""What a visitor does and sees."""

from playwright.sync_api import expect

from app import PAGES
from benchmarks.browser import settle
from flopsheet.state import links

expect.set_options(timeout=20_000)
_IN_SIGHT = ":is([data-testid=stMain], [data-testid=stSidebar]:not([data-collapsed=true]))"
ADDRESSES = ["" if file == "estimate" else file.replace("_", "-") for file, _, _ in PAGES]


def figure(page, label):
    return page.locator(f'[data-figure="{label}"]')


def answer(page):
    # While one view replaces another, the page may briefly have the answers of both.
    return page.locator(".st-key-answer").first


def box(page, label):
    return page.get_by_role("textbox", name=label, exact=True).first


def type_in(page, label, text):
    box(page, label).fill(text)
    box(page, label).press("Enter")
    settle(page)


def choose(page, label, option):
    chooser = page.get_by_role("combobox", name=label)
    chooser.click()
    chooser.fill(option)
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def press(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()
    settle(page)


def click_text(page, text):
    page.get_by_text(text, exact=True).first.click()
    settle(page)


def go(page, name):
    (menu,) = [menu for _, title, menu in PAGES if title == name]
    if menu:
        page.get_by_role("button", name=menu, exact=True).click()
    page.locator("a:visible").filter(has_text=name).first.click()
    settle(page)


def upload(page, key, path):
    with page.expect_response("**/upload_file/**"):
        page.locator(f".st-key-{key} input[type=file]").set_input_files(path)
    settle(page)


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).first.click()
    return started.value.path().read_text(encoding="utf-8-sig")


def start_cell(page, row, across, text, grid=0):
    """The grid is a canvas: `across` is the cell's place as a share of its width."""
    canvas = page.get_by_test_id("stDataFrame").nth(grid)
    # An expander that is still opening clips the grid and scrolls it.
    page.wait_for_function("!document.getAnimations().some((each) => each.effect.target.matches('details'))")
    position = {"x": across * canvas.bounding_box()["width"], "y": 33 * (row + 1.5)}
    canvas.dblclick(position=position, delay=60)
    editor = page.locator("#portal input, #portal textarea")
    editor.fill(text)
    return editor


def edit_cell(page, *place_and_text, **options):
    start_cell(page, *place_and_text, **options).press("Enter")
    settle(page)


def center(element):
    area = element.bounding_box()
    return area["x"] + area["width"] / 2, area["y"] + area["height"] / 2


def hold(page, name, right=0, up=0):
    """Drags a slider, and does not let go."""
    thumb = page.get_by_role("slider", name=name)
    thumb.scroll_into_view_if_needed()
    x, y = center(thumb)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + right, y - up, steps=4)
    return thumb


def release(page):
    page.mouse.up()
    settle(page)


def touch(page, *points):
    session = page.context.new_cdp_session(page)
    for place, (x, y) in enumerate(points):
        kind = "touchMove" if place else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    return lambda: session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def app_state_of(page):
    return links.from_link(page.url)


def wait_for_redraw(page):
    """Until Python has drawn the page for all that was done."""
    settle(page)
    page.wait_for_function("!['shown', 'awaited'].includes(document.body.dataset.frame)")


def open_expanders(page):
    while (closed := page.locator(f"{_IN_SIGHT} details:not([open]) > summary:visible")).count():
        closed.first.click()
        settle(page)


def each_view(page):
    """Opens each tab in turn, with all its expanders, and yields its name."""
    for name in page.get_by_role("tab").all_inner_texts() or [""]:
        if name:
            page.get_by_role("tab", name=name, exact=True).click()
            settle(page)
        open_expanders(page)
        expect(page.get_by_test_id("stException")).to_have_count(0)
        yield name
