"""The lines of a block that are worth reading, in the middle of a long log."""

from collections.abc import Iterable, Iterator

from flopsheet.tracking.formats import LogFormat

LONGEST_LINE = 2**16
_BEFORE, _AFTER_BANNER = 2048, 8192
_LINE_ENDS = (b"\n", b"\r")


def samples(block: bytes, formats: Iterable[LogFormat], most_banners: int) -> Iterator[bytes]:
    """Whole lines, in order: the block's last steps, and its last banners with the steps on either side."""
    spans = [(len(block) - _BEFORE, len(block))]
    for each in formats:
        banners = [at for marker in each.banner for at in _last_places(block, marker.encode(), most_banners)]
        spans += [(at, at + _AFTER_BANNER) for at in banners]
        for end in (*banners, len(block)):
            steps = [marker.encode() for marker in each.markers]
            # The steps mostly lie just before, and a marker that is absent costs a search of the whole block.
            near = max(block.rfind(marker, max(end - _BEFORE, 0), end) for marker in steps)
            at = near if near >= 0 else max(block.rfind(marker, 0, end) for marker in steps)
            spans += [(at - _BEFORE, at)] if at >= 0 else []
    reached = 0
    for first, last in sorted(spans):
        start, end = max(_line_start(block, max(first, 0)), reached), _line_end(block, last)
        if end > start:
            yield block[start:end]
            reached = end


def _last_places(block: bytes, marker: bytes, most: int) -> list[int]:
    places = [len(block)]
    # Searching forward is several times as fast, and mostly finds nothing.
    if marker in block:
        while len(places) <= most and (at := block.rfind(marker, 0, places[-1])) >= 0:
            places.append(at)
    return places[1:]


def _line_start(block: bytes, at: int) -> int:
    earliest = max(at - LONGEST_LINE, 0)
    return max(earliest, *(block.rfind(end, earliest, at) + 1 for end in _LINE_ENDS))


def _line_end(block: bytes, at: int) -> int:
    latest = min(at + LONGEST_LINE, len(block))
    return min((found for end in _LINE_ENDS if (found := block.find(end, at, latest)) >= 0), default=latest)
