"""The dashboard in a browser: dragging a slider, a key press, and a first visit."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks import browser
from benchmarks.ratios import Ratio, against
from flopsheet.state import links
from flopsheet.state.app_state import AppState
from flopsheet.state.example_runs import TIMED_FIT
from flopsheet.state.examples import DEFAULT_STATE

_PRESSES, _VISITS, _WARM_UP = 20, 9, 2
_SWEEP_OF_THE_RUN = DEFAULT_STATE.edit(
    budget=3e7, sweeps=[DEFAULT_STATE.sweeps[0].edit(gpu_hours=None, price=None)]
)

# Each page, its tab, a slider that moves its figures and chart, and the inputs to open it with.
_CASES = (
    ("", "", "Parameters", DEFAULT_STATE),
    ("", "", "Resolution", DEFAULT_STATE.with_workload("images")),
    ("", "", "Clip length", DEFAULT_STATE.with_workload("audio")),
    ("", "", "Run time", DEFAULT_STATE.edit(run=TIMED_FIT)),
    ("scale-up", "", "Drag the exponent", DEFAULT_STATE),
    ("scale-up", "From your run", "Tokens", DEFAULT_STATE),
    ("gpus", "", "GPU count", DEFAULT_STATE),
    ("gpus", "Cheapest setup", "Tokens", DEFAULT_STATE),
    ("gpus", "Layout", "Parameters", DEFAULT_STATE),
    ("capacity", "", "MFU", DEFAULT_STATE),
    ("sweep", "", "GPU-hours per run", DEFAULT_STATE),
    ("sweep", "", "Price per GPU-hour", _SWEEP_OF_THE_RUN),
    ("plan", "", "Margin", DEFAULT_STATE),
    ("best-model", "", "Budget", DEFAULT_STATE),
    ("best-model", "", "Tokens to serve", DEFAULT_STATE.edit(best_model={"serve_tokens": 1e13})),
)
# Pixels in a frame, across and up. The next step of any slider lies within them.
_SIDEWAYS, _UPWARDS = (9, 0), (0, 9)


def _script(name: str) -> str:
    return Path(__file__).with_name(f"{name}.js").read_text(encoding="utf-8")


@contextmanager
def _side_by_side() -> Iterator[tuple[Browser, str, str]]:
    """Yield a browser, the dashboard's address and the address of a bare Streamlit page."""
    bare_page = browser.streamlit_run(Path(__file__).with_name("bare_page.py"))
    with (
        browser.chromium() as chromium,
        browser.serve([*browser.FLOPSHEET, "--demo"]) as ours,
        browser.serve([*bare_page, "--runner.postScriptGC=false"], "--server.port") as bare,
    ):
        yield chromium, ours.address, bare.address


def _open(chromium: Browser, address: str, path: str, tab: str, app_state: AppState) -> Page:
    return browser.visit(chromium, f"{address}/{links.to_address(path, app_state, tab)}")


def key_press_seconds(*pages: Page) -> list[float]:
    """Return each page's median response to a key press. They take turns, so drift affects all alike."""
    timings: list[list[float]] = [[] for _ in pages]
    for press in range(_PRESSES + _WARM_UP):
        for page, own in zip(pages, timings, strict=True):
            page.evaluate(_script("watch_key_press"))
            page.keyboard.press("ArrowRight" if press % 4 < 2 else "ArrowLeft")
            own.append(page.evaluate("window.timing") / 1000)
            browser.settle(page)
    return [statistics.median(own[_WARM_UP:]) for own in timings]


def sliders() -> Iterator[Ratio]:
    """Yield the response time to a key press on each view, against the bare page."""
    with _side_by_side() as (chromium, ours, bare):
        bare_page = browser.visit(chromium, bare)
        bare_page.get_by_role("slider").focus()
        for path, tab, slider, app_state in _CASES:
            page = _open(chromium, ours, path, tab, app_state)
            page.get_by_role("slider", name=slider).focus()
            seconds, baseline = key_press_seconds(page, bare_page)
            page.context.close()
            yield against(f"Key press: /{path}, {slider}", seconds, baseline, 1)


def drag() -> Iterator[Ratio]:
    """Yield the frames per second while a slider is dragged on each view."""
    with browser.chromium() as chromium, browser.serve([*browser.FLOPSHEET, "--demo"]) as ours:
        for path, tab, slider, app_state in _CASES:
            page = _open(chromium, ours.address, path, tab, app_state)
            thumb = page.get_by_role("slider", name=slider)
            thumb.hover()
            page.mouse.down()
            upright = thumb.get_attribute("aria-orientation") == "vertical"
            rate = thumb.evaluate(_script("count_redraws"), _UPWARDS if upright else _SIDEWAYS)
            page.context.close()
            basis = "over 240 frames, the wait for the first included"
            yield Ratio(f"Drag: /{path}, {slider}", rate, 50, basis, at_least=True, unit=" fps")


def first_visit() -> Iterator[Ratio]:
    """Yield the time from an empty cache to the first figure, against the bare page."""

    def seconds(chromium: Browser, address: str) -> float:
        page = browser.new_page(chromium)
        page.add_init_script(_script("watch_first_figure"))
        browser.load(page, address)
        waited: float = page.evaluate("window.timing") / 1000
        page.context.close()
        return waited

    with _side_by_side() as (chromium, *addresses):
        turns = [[seconds(chromium, address) for address in addresses] for _ in range(_VISITS + _WARM_UP)]
    ours, bare = map(statistics.median, zip(*turns[_WARM_UP:], strict=True))
    yield against("Empty cache to the first figure", ours, bare, 1.5)
