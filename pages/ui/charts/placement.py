"""Chooses the side of a point on which a label covers the least."""

import math
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

# Each side's direction from the point: (right, up).
SIDES = {
    "above": (0, 1),
    "right": (1, 0),
    "left": (-1, 0),
    "below": (0, -1),
    "above left": (-1, 1),
    "above right": (1, 1),
    "below left": (-1, -1),
    "below right": (1, -1),
}
FONT_PX, LETTER_PX, LINE_PX = 14, 6.7, 17
_HTML_TAG = re.compile("<[^>]*>")


class Box(NamedTuple):
    """A rectangle, in fractions of the plot's width and height."""

    left: float
    right: float
    bottom: float
    top: float


@cache
def nearest_sides(side: str) -> list[str]:
    """Return `side` and its alternatives, nearest first. A corner's alternatives are the other corners."""
    sides = [other for other in SIDES if " " in other or " " not in side]
    return sorted(sides, key=lambda other: math.dist(SIDES[side], SIDES[other]))


def text_width_px(text: str) -> float:
    """Estimate the width of a label's longest line."""
    return LETTER_PX * max(len(_HTML_TAG.sub("", line)) for line in text.split("<br>"))


def label_box(x: float, y: float, width: float, height: float, side: str) -> Box:
    """Return the box of this size that lies on `side` of the point (x, y)."""
    right, up = SIDES[side]
    left, bottom = x + width * (right - 1) / 2, y + height * (up - 1) / 2
    return Box(left, left + width, bottom, bottom + height)


def collision(box: Box, occupied: Iterable[Box]) -> float:
    """Return how far the box leaves the plot plus how much it overlaps others. Zero means that it fits."""
    # Text may run a little way into the top and right margins.
    total = max(-box.left, box.right - 1.04, -box.bottom, box.top - 1.03, 0)
    for other in occupied:
        width = min(box.right, other.right) - max(box.left, other.left)
        height = min(box.top, other.top) - max(box.bottom, other.bottom)
        total += max(width, 0) * max(height, 0)
    return total
