"""Which later imports brought a record again, so that it is stored once and any import can still be undone.

A record's `import_id` is the first import that has it. The later ones are a bit mask, with bit n for import n.
Nightly exports give long runs of records the same mask, so masks are stored compressed, in blocks of ids.
"""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate, groupby, pairwise

_BLOCK = 16_384


def mask_of(import_ids: Iterable[int]) -> int:
    return sum(1 << import_id for import_id in set(import_ids))


def add(connection: sqlite3.Connection, masks: Mapping[int, int]) -> None:
    """Note that the imports in each mask also have the record with that id."""
    for block, ids in _by_block(masks):
        with _editing(connection, block) as stored:
            stored.update({id_: stored.get(id_, 0) | masks[id_] for id_ in ids})


def move(connection: sqlite3.Connection, pairs: Iterable[tuple[int, int]]) -> None:
    """Move masks from the first id of each pair to the second."""
    blocks = set(_blocks(connection))
    targets = {old: new for old, new in pairs if old // _BLOCK in blocks}
    for_target: dict[int, int] = defaultdict(int)
    for old, mask in _take(connection, targets).items():
        for_target[targets[old]] |= mask
    add(connection, for_target)


def repeated_by(connection: sqlite3.Connection, import_ids: Iterable[int]) -> set[int]:
    """Return the ids of the records that any of these imports brought again."""
    wanted = mask_of(import_ids)
    blocks = (_decode(content) for (content,) in connection.execute("SELECT content FROM repeats"))
    return {id_ for stored in blocks for id_, mask in stored.items() if mask & wanted}


def hand_over(connection: sqlite3.Connection, import_id: int) -> None:
    """Forget an import's repeats, and give each of its own records to the next import that has it."""
    for block in _blocks(connection):
        with _editing(connection, block) as stored:
            stored.update({id_: mask & ~(1 << import_id) for id_, mask in stored.items()})
    owned = connection.execute("SELECT id FROM entries WHERE import_id = ?", (import_id,))
    masks = _take(connection, [id_ for (id_,) in owned])
    new_owners = {id_: (mask & -mask).bit_length() - 1 for id_, mask in masks.items()}  # the lowest bit
    connection.executemany(
        "UPDATE entries SET import_id = ? WHERE id = ?", zip(new_owners.values(), new_owners, strict=True)
    )
    add(connection, {id_: masks[id_] & ~(1 << owner) for id_, owner in new_owners.items()})


def _take(connection: sqlite3.Connection, record_ids: Iterable[int]) -> dict[int, int]:
    """Remove the masks of these records, and return them by id. A record that has none is left out."""
    taken: dict[int, int] = {}
    for block, ids in _by_block(record_ids):
        with _editing(connection, block) as stored:
            taken.update({id_: stored.pop(id_) for id_ in ids if id_ in stored})
    return taken


def _blocks(connection: sqlite3.Connection) -> list[int]:
    return [block for (block,) in connection.execute("SELECT block FROM repeats")]


def _by_block(ids: Iterable[int]) -> Iterator[tuple[int, Iterator[int]]]:
    return groupby(sorted(ids), lambda id_: id_ // _BLOCK)


@contextmanager
def _editing(connection: sqlite3.Connection, block: int) -> Iterator[dict[int, int]]:
    """Yield one block's masks by record id, and store them afterward."""
    row = connection.execute("SELECT content FROM repeats WHERE block = ?", (block,)).fetchone()
    stored = _decode(row[0]) if row else {}
    yield stored
    connection.execute("DELETE FROM repeats WHERE block = ?", (block,))
    if any(stored.values()):
        connection.execute("INSERT INTO repeats VALUES (?, ?)", (block, _encode(stored)))


def _encode(masks: Mapping[int, int]) -> bytes:
    """Return zlib of a JSON object that maps each mask, in hexadecimal, to the gaps between its ids."""
    groups = defaultdict(list)
    for id_, mask in sorted(masks.items()):
        groups[mask].append(id_)
    gaps = {f"{mask:x}": [b - a for a, b in pairwise([0, *ids])] for mask, ids in groups.items() if mask}
    return zlib.compress(json.dumps(gaps).encode())


def _decode(content: bytes) -> dict[int, int]:
    masks: dict[int, int] = {}
    for mask, gaps in json.loads(zlib.decompress(content)).items():
        masks.update(dict.fromkeys(accumulate(gaps), int(mask, 16)))
    return masks
