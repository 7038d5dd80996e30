"""Our own boxes, sliders and handle, used in a seeded order, with reloads and Back among the edits."""

import os
import random
import re

import pytest
from playwright.sync_api import expect

from benchmarks.browser import settle
from tests.browser.actions import ADDRESSES, center, each_view, open_expanders, wait_for_redraw

pytestmark = pytest.mark.walk

# More seeds find more: FLOPSHEET_WALKS=20 make test-walks
SEEDS = range(int(os.environ.get("FLOPSHEET_WALKS", "1")))
NONSENSE = re.compile(r"(?i)(?<![a-z])(nan|inf|infinity|undefined|\[object)(?![a-z])")
CONTROLS = """() => [...document.querySelectorAll("flop-control, flop-handle")]
    .filter((each) => each.checkVisibility())
    .map((each) => ({...each.data, tag: each.localName, shown: each.input?.value ?? each.data.text}))"""
FIND = """({key, tag}) => [...document.querySelectorAll(tag)]
    .find((each) => each.data.key === key && each.checkVisibility())"""


class Walker:
    def __init__(self, page, rng):
        self.page, self.rng, self.trail = page, rng, []

    def controls(self):
        return {(each["tag"], each["key"]): each for each in self.page.evaluate(CONTROLS)}

    def shown(self):
        return {name: each["shown"] for name, each in self.controls().items()}

    def part(self, control, selector):
        found = self.page.evaluate_handle(FIND, control).as_element().query_selector(selector)
        found.scroll_into_view_if_needed()
        return found

    def act(self, control):
        acts = [] if control["tag"] == "flop-handle" else [self.type, self.type, self.mistype]
        act = self.rng.choice(acts + [self.drag, self.step] * bool(control.get("steps")))
        self.trail.append((act.__name__, control["key"]))
        wanted = act(control)
        wait_for_redraw(self.page)
        now = self.controls().get((control["tag"], control["key"]))
        if now and wanted is not None:
            # A value that is refused stays in its box too, and a refused step of the handle is shown by its box.
            assert wanted in now["shown"] or (control["tag"] == "flop-handle" and self.refused()), self.trail[
                -5:
            ]
        self.check()

    def type(self, control):
        text = self.rng.choice(control["steps"])[1] if control.get("steps") else self.rng.choice("2347")
        self.part(control, "input").fill(text)
        if (leave := self.rng.choice(["Enter", "Tab", "click"])) == "click":
            self.page.locator("h1").first.click()
        else:
            self.page.keyboard.press(leave)
        return text

    def mistype(self, control):
        box = self.part(control, "input")
        box.fill("oops")
        box.press("Escape")
        return control["shown"]

    def step(self, control):
        thumb = self.part(control, "[role=slider]")
        for key in self.rng.choices(["ArrowLeft", "ArrowRight", "PageUp", "PageDown", "Home", "End"], k=3):
            thumb.press(key)
        return

    def drag(self, control):
        thumb, mouse = self.part(control, "[role=slider]"), self.page.mouse
        x, y = center(thumb)
        mouse.move(x, y)
        mouse.down()
        mouse.move(x + self.rng.uniform(-60, 60), y + self.rng.uniform(-20, 20), steps=5)
        held = (
            self.controls()[control["tag"], control["key"]]["shown"]
            if control["tag"] == "flop-control"
            else None
        )
        self.check()
        mouse.up()
        return held

    def refused(self):
        return [each for each in self.controls().values() if each.get("refused") is not None]

    def give_up_what_was_refused(self):
        for control in self.refused():
            self.part(control, "input").press("Escape")
        wait_for_redraw(self.page)

    def reload(self):
        self.trail.append("reload")
        self.give_up_what_was_refused()
        before = self.shown()
        self.page.reload()
        expect(self.page.locator("flop-receipt")).to_be_attached(timeout=60_000)
        settle(self.page)
        wait_for_redraw(self.page)
        open_expanders(self.page)
        assert self.shown() == before, self.trail[-5:]

    def back_and_forward(self):
        self.trail.append("back")
        self.give_up_what_was_refused()
        before = self.shown()
        for move in (self.page.go_back, self.page.go_forward):
            move()
            settle(self.page)
            wait_for_redraw(self.page)
        assert before.items() >= self.shown().items(), self.trail[-5:]

    def check(self):
        assert self.page.get_by_test_id("stException").count() == 0, self.trail[-5:]
        texts = [self.page.get_by_test_id("stApp").inner_text(), *self.shown().values()]
        assert not NONSENSE.search(" ".join(texts)), self.trail[-5:]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("address", [each for each in ADDRESSES if each not in ("accuracy", "review")])
def test_no_exception_lost_value_or_nan(visit, server, address, seed):
    page = visit(f"{server}/{address}")
    walker, done = Walker(page, random.Random(f"{address} {seed}")), set()
    for _ in each_view(page):
        began, edits = page.url, 0
        while left := sorted(walker.controls().keys() - done):
            done.add(name := walker.rng.choice(left))
            # The sidebar is walked in full on Estimate, and sampled elsewhere.
            if address and name[1].startswith("run.") and walker.rng.random() > 0.2:
                continue
            walker.act(walker.controls()[name])
            edits += 1
            if page.url != began and walker.rng.random() < 0.15:
                walker.back_and_forward()
        if edits:
            walker.reload()
    assert done
