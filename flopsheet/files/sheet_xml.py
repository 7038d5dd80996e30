"""What a sheet's XML says that openpyxl's streaming reader drops: merged cells, hidden rows and formulas."""

import re
from collections import defaultdict
from typing import NamedTuple

Merges = dict[int, list[tuple[int, int]]]  # by a column's place, the first and last lines of its merged cells

_MERGE = re.compile(rb'<(?:\w{1,9}:)?mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_HIDDEN_ROW = re.compile(rb'<row (?=[^<>]*\bhidden="(?:1|true)")[^<>]*+(?<!/)>')
_FORMULA = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"([^<>]*+)><f[^<>]*+>(?:[^<]*+</f>)?(?:<v>([^<]*+)</v>)?')


class Markup(NamedTuple):
    merges: Merges
    hidden_rows: int
    uncomputed: dict[int, list[int]]  # by line, the places of formulas that were saved with no value


def markup_of(xml: bytes) -> Markup:
    merges, uncomputed = defaultdict(list), defaultdict(list)
    for letters, first, last in _MERGE.findall(xml):
        if first != last:
            merges[_place(letters)].append((int(first), int(last)))
    formulas = [each for each in _FORMULA.findall(xml) if b't="str"' not in each[2]]
    # Some libraries save every formula as 0, for a spreadsheet to compute when it opens the file.
    all_zero = len(formulas) > 1 and all(value == b"0" for *_, value in formulas)
    for letters, line, _, value in formulas:
        if all_zero or not value:
            uncomputed[int(line)].append(_place(letters))
    return Markup(dict(merges), len(_HIDDEN_ROW.findall(xml)), dict(uncomputed))


def _place(letters: bytes) -> int:
    from openpyxl.utils import column_index_from_string

    return column_index_from_string(letters.decode()) - 1
