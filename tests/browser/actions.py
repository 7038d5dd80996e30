"""What a visitor does and sees."""

from playwright.sync_api import expect

from benchmarks.browser import settle

expect.set_options(timeout=20_000)


def figure(page, label):
    metric = page.get_by_test_id("stMetric").filter(has=page.get_by_text(label, exact=True))
    return metric.get_by_test_id("stMetricValue")


def answer(page):
    return page.locator(".st-key-answer")


def type_in(page, label, text):
    box = page.get_by_role("textbox", name=label, exact=True).first
    box.fill(text)
    box.press("Enter")
    settle(page)


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label)
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def press(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()
    settle(page)


def click_text(page, text):
    page.get_by_text(text, exact=True).first.click()
    settle(page)


def go(page, name):
    page.get_by_test_id("stTopNavLink").filter(has_text=name).locator("visible=true").first.click()
    settle(page)


def upload(page, key, path):
    page.locator(f".st-key-{key} input[type=file]").set_input_files(path)
    page.wait_for_timeout(500)
    settle(page)


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).first.click()
    return started.value.path().read_text(encoding="utf-8-sig")


def edit_cell(page, row, across, text, grid=0):
    """The grid is a canvas: `across` is the cell's place as a share of its width."""
    canvas = page.get_by_test_id("stDataFrame").nth(grid)
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    page.mouse.dblclick(box["x"] + across * box["width"], box["y"] + 33 * (row + 1.5), delay=60)
    editor = page.locator("#portal input, #portal textarea")
    editor.fill(text)
    editor.press("Enter")
    settle(page)
