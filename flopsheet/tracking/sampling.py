"""Picks the lines that are worth reading from a block in the middle of a long log."""

from collections.abc import Iterable, Iterator

from flopsheet.tracking.formats import LogFormat

MAX_LINE_BYTES = 2**16
_BYTES_BEFORE_STEP, _BYTES_AFTER_BANNER = 2048, 8192
_LINE_ENDS = (b"\n", b"\r")


def sample_block(block: bytes, formats: Iterable[LogFormat], max_banners: int) -> Iterator[bytes]:
    """Yield runs of whole lines, in order: the last banners with the steps around them, and the last steps."""
    spans = [(len(block) - _BYTES_BEFORE_STEP, len(block))]
    for log_format in formats:
        banners = [
            offset
            for marker in (*log_format.banner, *log_format.epoch_markers)
            for offset in _find_last(block, marker.encode(), max_banners)
        ]
        spans += [(offset, offset + _BYTES_AFTER_BANNER) for offset in banners]
        for end in (*banners, len(block)):
            # Search nearby first: a step is usually there, and an absent marker costs a search of the whole block.
            for start in (max(end - _BYTES_BEFORE_STEP, 0), 0):
                offset = max(block.rfind(marker.encode(), start, end) for marker in log_format.markers)
                if offset >= 0:
                    spans.append((offset - _BYTES_BEFORE_STEP, offset))
                    break
    position = 0
    for first, last in sorted(spans):
        start, end = max(_line_start(block, max(first, 0)), position), _line_end(block, last)
        if end > start:
            yield block[start:end]
            position = end


def _find_last(block: bytes, marker: bytes, limit: int) -> Iterator[int]:
    """Yield the offsets of a marker's last `limit` occurrences."""
    if marker not in block:  # A forward search is several times as fast, and usually finds nothing.
        return
    offset = len(block)
    for _ in range(limit):
        offset = block.rfind(marker, 0, offset)
        if offset < 0:
            return
        yield offset


def _line_start(block: bytes, offset: int) -> int:
    earliest = max(offset - MAX_LINE_BYTES, 0)
    return max(earliest, *(block.rfind(line_end, earliest, offset) + 1 for line_end in _LINE_ENDS))


def _line_end(block: bytes, offset: int) -> int:
    latest = min(offset + MAX_LINE_BYTES, len(block))
    ends = (block.find(line_end, offset, latest) for line_end in _LINE_ENDS)
    return min((end for end in ends if end >= 0), default=latest)
