"""From a key press on a slider to the updated page, and the frame rate of the drag."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page

from benchmarks import browser
from benchmarks.ratios import Ratio, against, median_seconds
from costcore.planning.cheapest import cheapest_plans
from costcore.planning.search import Search
from flopsheet.workspace import links
from flopsheet.workspace.examples import OPENING

_PRESSES, _WARM_UP = 20, 4

# Each page, the tab to open, a slider that changes its figures and chart, and the sheet that makes it so.
_CASES = (
    ("", None, "Parameters", OPENING),
    ("scale-up", None, "Exponent k", OPENING),
    ("scale-up", "The best model for a budget", "MFU", OPENING),
    ("gpus", None, "Parameters", OPENING),
    ("gpus", "The cheapest plan", "Parameters", OPENING),
    ("capacity", None, "Parameters", OPENING),
    ("capacity", "Reserved or owned", "Share of time used", OPENING),
    ("sweep", None, "Parameters", OPENING.edit(budget=4e7, sweeps=[OPENING.sweeps[0].edit(gpu_hours=None)])),
    ("queue", None, "Tokens", OPENING),
    ("accuracy", None, "Parameters", OPENING),
)

_WATCH = Path(__file__).with_name("watch_key_press.js").read_text()


def key_press_seconds(*pages: Page) -> list[dict[str, float]]:
    """Each page's medians, for whichever of "figures" and "charts" its focused slider changes.

    The pages take turns, so that a drift in the machine's speed falls on all of them alike.
    """
    timings: list[list[dict[str, float]]] = [[] for _ in pages]
    for press in range(_PRESSES + _WARM_UP):
        for page, own in zip(pages, timings, strict=True):
            page.evaluate(_WATCH)
            page.keyboard.press("ArrowRight" if press % 4 < 2 else "ArrowLeft")
            own.append(page.evaluate("window.timing"))
            browser.settle(page)
    return [
        {part: statistics.median(each.get(part, 1500) for each in own[_WARM_UP:]) / 1000 for part in own[-1]}
        for own in timings
    ]


def sliders() -> Iterator[Ratio]:
    bare_command = [
        *browser.streamlit_run(Path(__file__).with_name("bare_page.py")),
        "--runner.postScriptGC=false",
    ]
    with (
        browser.chromium() as chromium,
        browser.serve(bare_command, "--server.port") as bare,
        browser.serve([*browser.FLOPSHEET, "--demo"]) as ours,
    ):
        bare_page = browser.visit(chromium, bare.address)
        bare_page.get_by_role("slider").focus()
        ordinary = 0.0
        for path, tab, slider, sheet in _CASES:
            page = browser.visit(chromium, f"{ours.address}/{path}?s={links.to_token(sheet)}")
            if tab:
                page.get_by_role("tab", name=tab).click()
                browser.settle(page)
            page.get_by_role("slider", name=slider).focus()
            times, yardstick = key_press_seconds(page, bare_page)
            page.context.close()
            ordinary = ordinary or times["figures"]
            for part, seconds in times.items():
                name = f"/{path}{f' ({tab})' if tab else ''}: {part}"
                yield against(name, seconds, yardstick["figures"], 2.5 if part == "figures" else 8)
    search = median_seconds(lambda: cheapest_plans(OPENING.run, Search()))
    yield against("Plan search, against an ordinary update's figures", search, ordinary, 3)


_COUNT_REDRAWS = Path(__file__).with_name("count_redraws.js").read_text()


def drag() -> Iterator[Ratio]:
    with browser.chromium() as chromium, browser.serve([*browser.FLOPSHEET, "--demo"]) as ours:
        page = browser.visit(chromium, f"{ours.address}/scale-up")
        handle = page.get_by_role("slider", name="Drag the exponent")
        handle.hover()
        page.mouse.down()
        rate = handle.evaluate(_COUNT_REDRAWS)
        yield Ratio("Exponent drag", rate, 50, "redraws a second over 240 frames", at_least=True, unit=" fps")
