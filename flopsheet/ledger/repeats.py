"""Tracks which later imports also contain a record, so that it is stored once and any import can be undone.

A record's `import_id` is the first import that contains it. The later ones form a bit mask, with bit n for import n.
Nightly exports give long runs of records the same mask, so masks are stored compressed, in blocks of record ids.
"""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, pairwise

_IDS_PER_BLOCK = 16_384


def import_mask(import_ids: Iterable[int]) -> int:
    """Return the bit mask of these imports."""
    return sum(1 << import_id for import_id in set(import_ids))


class Repeats:
    """Each record's mask of later imports. Blocks are loaded on first use, and `save` writes them back."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._blocks: dict[int, dict[int, int]] = {}

    def add(self, record_id: int, mask: int) -> None:
        """Note that the imports in the mask also contain this record."""
        masks = self._block(record_id)
        masks[record_id] = masks.get(record_id, 0) | mask

    def pop(self, record_id: int) -> int:
        """Remove and return a record's mask, which is 0 if it has none."""
        return self._block(record_id).pop(record_id, 0)

    def find(self, mask: int) -> set[int]:
        """Return the ids of the saved records that any import in the mask repeats."""
        blocks = (_decode(content) for (content,) in self._connection.execute("SELECT content FROM repeats"))
        return {record_id for masks in blocks for record_id in masks if masks[record_id] & mask}

    def save(self) -> None:
        """Write the loaded blocks back to the ledger."""
        for number, masks in self._blocks.items():
            self._connection.execute("DELETE FROM repeats WHERE block = ?", (number,))
            if any(masks.values()):
                self._connection.execute("INSERT INTO repeats VALUES (?, ?)", (number, _encode(masks)))

    def _block(self, record_id: int) -> dict[int, int]:
        number = record_id // _IDS_PER_BLOCK
        if number not in self._blocks:
            row = self._connection.execute(
                "SELECT content FROM repeats WHERE block = ?", (number,)
            ).fetchone()
            self._blocks[number] = _decode(row[0]) if row else {}
        return self._blocks[number]


def _encode(masks: dict[int, int]) -> bytes:
    """Return compressed JSON that maps each mask, in hexadecimal, to the gaps between its record ids."""
    groups = defaultdict(list)
    for record_id, mask in sorted(masks.items()):
        groups[mask].append(record_id)
    gaps = {f"{mask:x}": [b - a for a, b in pairwise([0, *ids])] for mask, ids in groups.items() if mask}
    return zlib.compress(json.dumps(gaps).encode())


def _decode(content: bytes) -> dict[int, int]:
    masks: dict[int, int] = {}
    for mask, gaps in json.loads(zlib.decompress(content)).items():
        masks |= dict.fromkeys(accumulate(gaps), int(mask, 16))
    return masks
