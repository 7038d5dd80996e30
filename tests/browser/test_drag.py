import pytest
from playwright.sync_api import expect

from benchmarks.browser import settle
from costcore.base import display
from costcore.planning.scale_up import ScaleUp, forecast
from flopsheet.workspace import links
from flopsheet.workspace.examples import OPENING
from tests.browser.actions import figure, type_in


def handle_of(page):
    handle = page.get_by_role("slider", name="Drag the exponent")
    page.wait_for_timeout(600)  # The axis glides into place.
    box = handle.bounding_box()
    return handle, box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def k_of(handle):
    return float(handle.get_attribute("aria-valuenow"))


def read_out(page, name):
    return page.locator(f'[data-mark="{name}"]')


@pytest.mark.parametrize("axes", ["Linear", "Log"])
def test_the_plot_follows_the_mouse_and_python_hears_on_release(visit, server, axes):
    page = visit(f"{server}/scale-up?s={links.to_token(OPENING.edit(scale_up=ScaleUp(axes=axes)))}")
    handle, x, y = handle_of(page)
    page.mouse.move(x, y)
    page.mouse.down()
    seen = [k_of(handle)]
    for rise in (20, 50, 140):
        page.mouse.move(x, y - rise, steps=3)
        seen.append(k_of(handle))
        ahead = forecast(ScaleUp(k=seen[-1]), 5000)
        expect(read_out(page, "cost")).to_have_text(f"k = {seen[-1]:.2f}: {display.usd(ahead.cost_usd)}")
        expect(read_out(page, "gap-size")).to_contain_text(display.usd(ahead.gap_usd))
    assert seen == sorted(set(seen)) == [round(k, 2) for k in seen]
    expect(figure(page, "Scaled cost")).to_have_text("$11.4k")

    page.mouse.up()
    expect(figure(page, "Scaled cost")).to_have_text(display.usd(ahead.cost_usd))
    expect(page.get_by_role("textbox", name="Exponent k")).to_have_value(f"{seen[-1]:g}")
    settle(page)
    assert links.from_link(page.url).scale_up.k == seen[-1]


def test_keys_move_the_handle_and_the_handle_follows_python(visit, server):
    page = visit(f"{server}/scale-up")
    handle, _, _ = handle_of(page)
    for key in ("PageUp", "PageUp", "PageUp", "ArrowUp", "ArrowDown"):
        handle.press(key)
    expect(figure(page, "Scaled cost")).to_have_text("$22.8k")
    handle.press("End")
    expect(figure(page, "Scaled cost")).to_have_text("$720k")
    type_in(page, "Exponent k", "1")
    expect(handle).to_have_attribute("aria-valuenow", "1")


def test_touch_drags_the_handle(visit, server):
    page = visit(f"{server}/scale-up", has_touch=True)
    handle, x, y = handle_of(page)
    touch = page.context.new_cdp_session(page)
    for kind, drop in (("touchStart", 0), ("touchMove", 20), ("touchMove", 60), ("touchEnd", None)):
        points = [] if drop is None else [{"x": x, "y": y + drop}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(figure(page, "Scaled cost")).not_to_have_text("$11.4k")
    assert k_of(handle) < 1.1


@pytest.mark.parametrize(
    ("pilot", "scale", "k"), [(0.01, 1.5, 0.2), (3.333, 7, 1.1), (999.9, 10, 1), (1e9, 1e4, 3)]
)
def test_read_outs_agree_with_python_at_every_size(visit, server, pilot, scale, k):
    plan = ScaleUp(pilot_usd=pilot, scale=scale, k=k)
    page = visit(f"{server}/scale-up?s={links.to_token(OPENING.edit(scale_up=plan))}")
    ahead = forecast(plan, 5000)
    expect(read_out(page, "cost")).to_have_text(f"k = {k:.2f}: {display.usd(ahead.cost_usd)}")
    expect(read_out(page, "guess")).to_have_text(f"Straight line: {display.usd(ahead.straight_usd)}")
    expect(read_out(page, "months")).to_have_text(f"Budget used: {ahead.budget_used}")
