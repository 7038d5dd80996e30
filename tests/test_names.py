import re
from collections import Counter

from tests.samples import ROOT


def test_one_class_to_a_name():
    files = (
        file for package in ("costcore", "flopsheet", "pages") for file in (ROOT / package).rglob("*.py")
    )
    names = Counter(
        name for file in files for name in re.findall(r"(?m)^class ([A-Z]\w+)", file.read_text("utf-8"))
    )
    assert len(names) > 100
    assert [name for name, classes in names.items() if classes > 1] == []
