"""The time and memory that counting a large dataset takes."""

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.ratios import Ratio, against, median_seconds
from flopsheet.trainers.dataset import read_dataset

_GIGABYTE = 10**9
_BLOCK_BYTES = 10**7
# Short examples test the cost of a row. On long ones, Python's own loop is quickest.
_WORDS = {"short": 30, "medium": 300, "long": 3000}
# Read the peak from Linux, because a child's ru_maxrss starts at its parent's.
_PEAK = """import re, sys; from flopsheet.trainers.dataset import read_dataset
read_dataset(open(sys.argv[1], "rb"), "data")
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])"""


def _write(path: Path, words: int, size: int) -> None:
    """Write about `size` bytes of examples, before any compression, in the format of the path's suffix."""
    generator = random.Random(0)
    vocabulary = [f"{number:04x}" for number in range(5000)]
    rows = [
        {column: " ".join(generator.choices(vocabulary, k=words // 2)) for column in ("prompt", "completion")}
        for _ in range(_BLOCK_BYTES // (5 * words + 32))
    ]
    blocks = size // _BLOCK_BYTES
    table = pa.concat_tables([pa.Table.from_pylist(rows)] * blocks)
    if path.suffix == ".parquet":
        parquet.write_table(table, path, row_group_size=len(rows))
    elif path.suffix == ".csv":
        csv.write_csv(table, path)
    elif path.suffix == ".json":
        path.write_text("[" + ",".join([json.dumps(rows, indent=2)[1:-1]] * blocks) + "]")
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows) * blocks)


def _iterate(path: Path) -> None:
    with path.open(encoding="utf-8") as file:
        for _ in file:
            pass


def _decompress(path: Path) -> None:
    for _ in parquet.ParquetFile(path).iter_batches(1000, use_threads=False):
        pass


def _read(path: Path) -> None:
    with path.open("rb") as file:
        read_dataset(file, path.name)


def _peak_kilobytes(path: Path) -> int:
    return int(subprocess.run([sys.executable, "-c", _PEAK, path], check=True, capture_output=True).stdout)


def counting() -> Iterator[Ratio]:
    """Yield the time to count 1 GB of examples against iterating them as lines, and how memory grows."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.jsonl")
        baselines = {}
        for length, words in _WORDS.items():
            _write(path, words, _GIGABYTE)
            baselines[length] = median_seconds(partial(_iterate, path), 3)
            seconds = median_seconds(partial(_read, path), 3)
            yield against(
                f"1 GB of {length} JSONL, against iterating its lines", seconds, baselines[length], 3
            )
        path.unlink()
        for suffix in ("jsonl", "csv", "parquet", "json"):
            path = Path(folder, f"data.{suffix}")
            _write(path, _WORDS["medium"], _GIGABYTE)
            if suffix == "parquet":
                # Parquet has no lines, and most of the time goes into decompressing it.
                baseline = median_seconds(partial(_decompress, path), 3)
                seconds = median_seconds(partial(_read, path), 3)
                yield against("The medium examples as .parquet, against decoding", seconds, baseline, 3)
            elif suffix != "jsonl":
                seconds = median_seconds(partial(_read, path), 3)
                yield against(f"The medium examples as .{suffix}", seconds, baselines["medium"], 3)
            large = _peak_kilobytes(path)
            _write(path, _WORDS["medium"], _GIGABYTE // 5)
            small = _peak_kilobytes(path)
            path.unlink()
            name = f"Peak memory for 1 GB of .{suffix}, against 200 MB"
            yield Ratio(name, large / small, 1.2, f"{large:,} against {small:,} kB")
