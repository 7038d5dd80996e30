"""Labels beside their points, each on a side where it covers no other label and no point."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

# In pixels, for the 13-pixel font of `Canvas.label`.
_LETTER, _LINE, _MARKER = 7.4, 17, 6
GAP = 7
_SIDES = ("above", "right", "left", "below", "above left", "above right", "below right", "below left")


class Wanted(NamedTuple):
    across: float  # from 0 at the plot's left to 1 at its right
    up: float
    lines: Sequence[str]


class _Box(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    def meets(self, other: "_Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.bottom < other.top and other.bottom < self.top


def sides(wanted: Sequence[Wanted], width: float, height: float) -> Iterator[str | None]:
    """Earlier labels choose first. None if no side is free: the point still has its tooltip."""
    taken = [
        _Box(x * width - _MARKER, x * width + _MARKER, y * height - _MARKER, y * height + _MARKER)
        for x, y, _ in wanted
    ]
    for label in wanted:
        boxes = {side: _box(label, side, width, height) for side in _SIDES}
        free = (
            side
            for side, box in boxes.items()
            if box.left >= 0 and box.right <= width and box.bottom >= 0 and box.top <= height
            if not any(map(box.meets, taken))
        )
        if side := next(free, None):
            taken.append(boxes[side])
        yield side


def _box(label: Wanted, side: str, width: float, height: float) -> _Box:
    def span(at: float, size: float, before: str, after: str) -> tuple[float, float]:
        start = at - GAP - size if before in side else at + GAP if after in side else at - size / 2
        return start, start + size

    return _Box(
        *span(label.across * width, _LETTER * max(map(len, label.lines)), "left", "right"),
        *span(label.up * height, _LINE * len(label.lines), "below", "above"),
    )
