"""Other people's files, which stand beside the checkout and are never copied into it."""

import csv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SAMPLES = ROOT.parent / "shared" / "samples"
FIXTURES = ROOT / "tests" / "fixtures"
EXAMPLES = ROOT / "examples"

needs_samples = pytest.mark.skipif(
    not SAMPLES.is_dir(), reason="../shared/samples is not beside this checkout"
)


def expected(folder):
    """One test parameter for each row of a folder's expected.csv."""
    if not SAMPLES.is_dir():
        return [pytest.param(None, marks=needs_samples)]
    with (SAMPLES / folder / "expected.csv").open(encoding="utf-8") as file:
        return [
            pytest.param({**row, "path": SAMPLES / folder / row["file"]}, id=row["file"])
            for row in csv.DictReader(file)
        ]
