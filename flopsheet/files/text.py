"""Read files, decode their bytes to text, and parse that text as JSON."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from costcore.base.documents import MAX_DOCUMENT_BYTES, Document, check_size, parse_json
from costcore.base.errors import InputError
from flopsheet.files.archives import unpack
from flopsheet.files.limits import MAX_TABLE_BYTES

if TYPE_CHECKING:
    import pandas as pd

D = TypeVar("D", bound=Document)

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# Western text has accented letters here and there. Another script that is read as Windows-1252 has long runs of them.
_GARBLED_WORD = re.compile("[^\x00-\x7f\xa0–—…]{4}")
_BINARY_CHARACTER = re.compile("[\x01-\x08\x0e-\x19]")
_COLOR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_CODE_FENCE = re.compile(r"^```\w*(?=[\r\n]|\Z)", re.MULTILINE)


def read_file(path: str | Path, limit: int) -> bytes:
    """Return a file's bytes, unpacked. A file over `limit` bytes is rejected without being read to its end."""
    try:
        check_size(Path(path).stat().st_size, str(path), limit)
        with Path(path).open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return unpack_within(content, str(path), limit)


def unpack_within(content: bytes, name: str, limit: int) -> bytes:
    """Return the file inside any gzip or zip archive. `limit` applies to the unpacked size, also of Parquet."""
    check_size(len(content), name, limit)
    content = unpack(content, name, limit)
    # The table reader applies its own limit as it decodes Parquet, so only a lower one is checked here.
    if is_parquet(content) and limit < MAX_TABLE_BYTES:
        from flopsheet.files import parquet

        parquet.read_arrow_table(content, name, limit)
    return content


def is_parquet(content: bytes) -> bool:
    """Return whether these bytes start a Parquet file."""
    # A text file may also start with PAR1, but no control character follows it there.
    return re.match(rb"PAR1[\x00-\x08\x0e-\x1f]", content) is not None


def decode(content: bytes | str, name: str, limit: int) -> str:
    """Return a file's text with Unix line endings, and without color codes or a Markdown code fence."""
    check_size(len(content), name, limit)
    if isinstance(content, bytes):
        content = _decode_bytes(content, name)
    text = content.lstrip("\ufeff").replace("\0", "")
    head = text[:2000]
    if len(_BINARY_CHARACTER.findall(head)) > 0.02 * len(head):
        raise InputError(f"{name} is not a text file.")
    if "\x1b" in text:
        text = _COLOR_CODE.sub("", text)
    if text.startswith("```"):
        text = _CODE_FENCE.sub("", text)
    if not text or text.isspace():
        raise InputError(f"{name} is empty.")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.removesuffix("\x1a")  # DOS's end-of-file mark


def _decode_bytes(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # With a threshold, a table of digits and symbols would be rejected as too chaotic to be text.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
    best = min(matches, key=lambda match: match.encoding == "cp1252", default=None)  # Valid Unicode wins.
    if best is None or (best.encoding == "cp1252" and _GARBLED_WORD.search(str(best))):
        raise InputError(f"{name} is not a text file, or has an unsupported encoding. Save it as UTF-8.")
    return str(best)


def unify_spellings(names: "pd.Series[str]", blank: str = "") -> "pd.Series[str]":
    """Replace names that differ only in case or spacing by their most common spelling."""
    most_common: dict[str, str] = {}
    spellings = {}
    for name in names.value_counts(sort=False).sort_values(ascending=False, kind="stable").index:
        trimmed = " ".join(name.split()) or blank
        spellings[name] = most_common.setdefault(trimmed.casefold(), trimmed)
    if all(name == spelling for name, spelling in spellings.items()):
        return names
    return names.map(spellings).astype("str")


def read_json(content: bytes | str, name: str, limit: int) -> Any:
    """Return the parsed contents of a JSON file of at most `limit` bytes."""
    return parse_json(decode(content, name, limit), name)


def read_document(kind: type[D], content: bytes | str, name: str) -> D:
    """Return the scenario, request or study in a saved file."""
    return kind.from_json(decode(content, name, MAX_DOCUMENT_BYTES), name)
