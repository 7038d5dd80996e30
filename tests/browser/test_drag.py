"""The page under a held slider."""

from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from benchmarks import browser as harness
from benchmarks.browser import settle
from costcore.base import display
from flopsheet.state import links
from flopsheet.state.examples import DEFAULT_STATE
from tests.browser.actions import (
    answer,
    app_state_of,
    box,
    center,
    choose,
    figure,
    hold,
    release,
    touch,
    type_in,
)

FRAMES = "**/api/frames"
OF_THE_RUN = DEFAULT_STATE.edit(budget=3e7, sweeps=[DEFAULT_STATE.sweeps[0].edit(gpu_hours=None)])
# The opening sweep spends $72 a day, so $5,000 lasts into the 70th day.
PASSED = f"Passed on {display.day(date.today() + timedelta(69))}"
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
VIEWS = {
    "estimate": ("", "Parameters"),
    "scale-up": (links.to_address("scale-up", DEFAULT_STATE, "From your run"), "Price"),
    "gpus": ("gpus", "GPU count"),
    "best-model": ("best-model", "Budget"),
    "plan": ("plan", "Margin"),
    "setups": (links.to_address("gpus", DEFAULT_STATE, "Cheapest setup"), "Tokens"),
    "capacity": ("capacity", "MFU"),
    "sweep": (links.to_address("sweep", OF_THE_RUN), "Tokens"),
}


def headline(page):
    return [answer(page).inner_text(), *page.locator("[data-figure]").all_inner_texts()]


def chart(page):
    """As it is drawn, and not as Plotly was told."""
    page.wait_for_selector(".js-plotly-plot .textpoint text", state="attached")
    return page.locator(".js-plotly-plot").evaluate(
        """plot => {
          const all = (selector, read) => [...plot.querySelectorAll(selector)].map(read);
          return {
            ticks: all(".xtick text, .ytick text", (tick) => tick.textContent + tick.getAttribute("transform")),
            labels: all(".textpoint", (label) => label.textContent.trim()).filter(Boolean),
            bold: all('.textpoint tspan[style*="bold"]', (label) => label.textContent),
            points: all(".point", (point) => point.getAttribute("transform")),
            faint: all('.trace[style*="opacity: 0.4"] .js-line', (line) => line.getAttribute("d")),
          };
        }"""
    )


def follows(page):
    expect(page.locator("body")).to_have_attribute("data-frame", "shown")
    page.wait_for_timeout(100)


@pytest.mark.parametrize(("address", "slider"), VIEWS.values(), ids=VIEWS)
def test_everything_follows_a_dragged_slider_and_release_gives_the_same(visit, server, address, slider):
    page = visit(f"{server}/{address}")
    value = page.get_by_role("textbox", name=slider).first
    before, drawn, typed, link = headline(page), chart(page), value.input_value(), page.url
    hold(page, slider, right=16)
    follows(page)
    held, moved = headline(page), chart(page)
    assert held[0] != before[0]
    assert held[1:] != before[1:]
    assert value.input_value() != typed
    assert moved["ticks"] == drawn["ticks"]
    assert moved["labels"] != drawn["labels"]
    assert moved["points"] != drawn["points"]
    assert (bool(drawn["faint"]), bool(moved["faint"])) == (False, True)
    assert page.url == link

    release(page)
    assert page.url != link
    assert headline(page) == held
    released = chart(page)
    assert released["bold"] == moved["bold"] != []
    assert not released["faint"]


def test_memory_and_step_time_both_follow_a_held_slider(visit, server):
    page = visit(f"{server}/{links.to_address('gpus', DEFAULT_STATE, 'Layout')}")

    def pictures():
        page.wait_for_selector(".barlayer .point path", state="attached")
        bars = page.locator(".barlayer .point path").evaluate_all(
            "bars => bars.map((bar) => bar.getAttribute('d'))"
        )
        labels = page.locator(".barlayer text").all_text_contents()
        return bars, labels, page.locator("[data-slot=step-time]").inner_text()

    before, link = pictures(), page.url
    hold(page, "Parameters", right=16)
    follows(page)
    held = pictures()
    assert [new != old for new, old in zip(held, before, strict=True)] == [True] * 3
    assert len(set(held[0])) == len(before[0])  # Each bar is still drawn, in a place of its own.
    assert page.url == link
    release(page)
    assert page.url != link
    assert pictures()[1:] == held[1:]


def drawing(page):
    """Every line, point and label, with its place and look."""
    return page.locator(".scatterlayer :is(path, text)").evaluate_all(
        """marks => marks.map((mark) => {
          const { fill, stroke, strokeWidth, strokeDasharray, textAnchor } = getComputedStyle(mark);
          const place = ["d", "transform", "x", "y"].map((name) => mark.getAttribute(name));
          return [mark.textContent, ...place, fill, stroke, strokeWidth, strokeDasharray, textAnchor];
        })"""
    )


@pytest.mark.parametrize(("address", "slider"), VIEWS.values(), ids=VIEWS)
def test_the_fast_redraw_matches_a_full_plotly_redraw(visit, server, address, slider):
    page = visit(f"{server}/{address}")
    chart(page)
    page.evaluate("() => { Plotly.animate = async () => {}; }")
    page.get_by_role("slider", name=slider).focus()
    for key in ("PageUp", "Home", "PageUp"):
        before = drawing(page)
        page.keyboard.down(key)
        follows(page)
        quick = drawing(page)
        assert quick != before
        page.locator(".js-plotly-plot").evaluate("async (plot) => { await Plotly.redraw(plot); }")
        assert drawing(page) == quick


def test_the_chart_still_follows_without_the_fast_redraw(visit, server):
    page = visit(f"{server}/sweep")
    chart(page)
    page.locator(".js-plotly-plot").evaluate("(plot) => { plot._fullData[0]._module = {}; }")
    page.get_by_role("slider", name="seed").focus()
    page.keyboard.down("End")
    follows(page)
    assert chart(page)["bold"] == ["$24k", PASSED]


def test_a_label_shows_in_the_first_frame_that_has_it(visit, server):
    page = visit(f"{server}/sweep")
    chart(page)
    page.get_by_role("slider", name="seed").focus()
    # 5 × 4 × 4 runs at $12, and then 5 × 4 × 100.
    for key, labels in (("ArrowRight", ["$960"]), ("End", ["$24k", PASSED])):
        page.keyboard.down(key)
        follows(page)
        assert chart(page)["bold"] == labels


def test_a_run_that_leaves_the_chart_waits_at_its_edge(visit, server):
    page = visit(server)
    chart(page)
    hold(page, "Tokens", right=-400)
    follows(page)
    expect(page.get_by_text("off the chart")).to_be_visible()


def test_a_canceled_drag_leaves_the_page_and_a_typed_value_as_they_were(visit, server):
    page = visit(server)
    type_in(page, "Parameters", "6.74B")
    before, drawn = headline(page), chart(page)
    hold(page, "Parameters", right=40)
    follows(page)
    page.keyboard.press("Escape")
    release(page)
    hold(page, "Parameters")
    release(page)
    assert (headline(page), chart(page), app_state_of(page).run.params) == (before, drawn, 6.74e9)


def test_without_frames_the_old_figures_fade_until_release(visit, server):
    page = visit(f"{server}/sweep")
    page.route(FRAMES, lambda route: route.abort())
    hold(page, "seed", right=400)
    expect(box(page, "seed: values")).to_have_value("100")
    expect(page.locator("[data-slot=figures]")).to_have_css("opacity", "0.4")
    expect(figure(page, "Cost")).to_have_text("$720")
    release(page)
    # 5 × 4 × 100 runs at $12.
    expect(figure(page, "Cost")).to_have_text("$24k")
    assert PASSED in chart(page)["labels"]


def test_frames_from_before_another_edit_are_never_shown(visit, server):
    page = visit(f"{server}/sweep")
    late = []
    page.route(FRAMES, lambda route: late.append(route))
    page.get_by_role("slider", name="seed").hover()
    page.wait_for_timeout(100)
    old, late[:] = list(late), []
    assert old
    type_in(page, "GPU-hours per run", "8")
    hold(page, "seed", right=10)
    for route in old:
        route.continue_()
    page.wait_for_timeout(400)
    expect(figure(page, "Cost")).to_have_text("$1,440")
    for route in late:
        route.continue_()
    expect(figure(page, "Cost")).to_have_text("$1,920")
    page.unroute_all(behavior="ignoreErrors")


def test_no_frame_is_shown_while_a_choice_is_on_its_way_to_the_server(chromium, server):
    held_back = None

    def slow_line(route):
        line = route.connect_to_server()
        route.on_message(
            lambda sent: line.send(sent) if held_back is None else held_back.append((line, sent))
        )

    page = harness.new_page(chromium)
    page.route_web_socket("**/stream", slow_line)
    harness.load(page, server)
    held_back = []
    choose(page, "GPU type", "A100 SXM 80GB")
    hold(page, "Tokens", right=16)
    page.wait_for_timeout(600)
    expect(answer(page)).to_contain_text("on 2T tokens")
    waiting, held_back = held_back, None
    for line, sent in waiting:
        line.send(sent)
    follows(page)
    expect(answer(page)).to_contain_text("A100")
    page.context.close()


def test_frames_that_failed_are_asked_for_again(visit, server):
    page = visit(f"{server}/sweep")
    page.route(FRAMES, lambda route: route.abort())
    hold(page, "seed", right=400)
    expect(page.locator("body")).to_have_attribute("data-frame", "awaited")
    page.wait_for_timeout(300)
    page.unroute_all()
    expect(figure(page, "Cost")).to_have_text("$24k")


def test_keys_step_from_a_typed_value_and_quick_presses_are_one_edit(visit, server):
    page = visit(server)
    type_in(page, "Parameters", "6.74B")
    thumb = page.get_by_role("slider", name="Parameters")
    thumb.focus()
    page.keyboard.down("ArrowRight")
    expect(thumb).to_have_attribute("aria-valuetext", "7B")
    page.keyboard.down("ArrowRight")
    expect(answer(page)).to_contain_text("8B parameters")
    page.keyboard.up("ArrowRight")
    settle(page)
    assert app_state_of(page).run.params == 8e9
    expect(thumb).to_be_focused()
    page.go_back()
    expect(box(page, "Parameters")).to_have_value("6.74B")


def test_on_a_phone_the_sliders_are_under_the_answer_and_follow_a_finger(visit, server):
    page = visit(server, **PHONE)
    thumb = page.get_by_role("slider", name="Tokens")
    x, y = center(thumb)
    assert center(answer(page))[1] < y < 844
    before = figure(page, "Likely cost").inner_text()
    lift = touch(page, (x, y), (x - 15, y), (x - 30, y + 4))
    expect(figure(page, "Likely cost")).not_to_have_text(before)
    follows(page)
    held = headline(page)
    lift()
    settle(page)
    assert app_state_of(page).run.tokens < 2e12
    assert headline(page) == held


@pytest.mark.parametrize("axes", ["Linear", "Log"])
def test_the_handle_stands_on_the_curves_end_and_raises_k_in_hundredths(visit, server, axes):
    page = visit(f"{server}/{links.to_address('scale-up', DEFAULT_STATE.edit(scale_up={'axes': axes}))}")
    chart(page)
    handle = hold(page, "Drag the exponent", up=40)
    follows(page)
    k = float(handle.get_attribute("aria-valuenow"))
    assert k == round(k, 2) > 1.2
    marker = page.locator('.point[style*="rgb(217, 115, 26)"]')
    assert center(marker) == pytest.approx(center(handle), abs=2)
    expect(figure(page, "Budget used")).to_have_text(f"{720 * 10**k / 5000:.3g} months")
    release(page)
    assert app_state_of(page).scale_up.k == k
    expect(box(page, "Exponent k")).to_have_value(f"{k:g}")


def test_keys_and_touch_move_the_handle_and_it_follows_its_box(visit, server):
    page = visit(f"{server}/scale-up", has_touch=True)
    handle = page.get_by_role("slider", name="Drag the exponent")
    for key in ("PageUp", "PageUp", "PageUp", "ArrowUp", "ArrowDown"):
        handle.press(key)
    expect(figure(page, "Scaled cost")).to_have_text("$22.8k")
    handle.press("End")
    expect(figure(page, "Scaled cost")).to_have_text("$720k")
    type_in(page, "Exponent k", "1")
    expect(handle).to_have_attribute("aria-valuenow", "1")
    x, y = center(handle)
    touch(page, (x, y), (x, y + 20), (x, y + 60))()
    settle(page)
    assert app_state_of(page).scale_up.k < 0.9
