"""Records the README's animation from the real dashboard: `make animation`."""

import io
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page

from benchmarks import browser

_FILE = browser.ROOT / "docs" / "slider.gif"
_SCREEN = {"width": 1500, "height": 750}
_STEP_PX, _STEPS, _FRAME_MS, _REST_MS = 4, 14, 90, 1100


def _picture(page: Page) -> Image.Image:
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def _dragged(page: Page, slider: str) -> list[Image.Image]:
    """Return screenshots taken during one drag, before the slider is released."""
    thumb = page.get_by_role("slider", name=slider).bounding_box()
    assert thumb
    x, y = thumb["x"] + thumb["width"] / 2, thumb["y"] + thumb["height"] / 2
    pictures = [_picture(page)]
    page.mouse.move(x, y)
    page.mouse.down()
    for step in range(1, _STEPS + 1):
        page.mouse.move(x - step * _STEP_PX, y)
        page.wait_for_selector("body[data-frame=shown]", state="attached")
        page.wait_for_timeout(400)
        pictures.append(_picture(page))
    return pictures


def record(file: Path = _FILE) -> None:
    """Write the animation as a GIF that plays the drag forward and back."""
    with browser.serve([*browser.FLOPSHEET, "--demo"]) as server, browser.chromium() as chromium:
        pictures = _dragged(browser.visit(chromium, server.address, viewport=_SCREEN), "Tokens")
    palette = pictures[-1].quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=50)
    first, *rest = (
        picture.quantize(palette=palette, dither=Image.Dither.NONE)
        for picture in (*pictures, *pictures[-2:0:-1])
    )
    durations = [_REST_MS if index in (0, _STEPS) else _FRAME_MS for index in range(2 * _STEPS)]
    first.save(file, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)


if __name__ == "__main__":
    record()
