"""Bytes to text, in the encodings that editors and spreadsheets save, and text to JSON."""

import codecs
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from costcore.base.documents import MAX_DOCUMENT_BYTES, Document, check_size, parse_json
from costcore.base.errors import InputError
from flopsheet.files.archives import unpack
from flopsheet.files.limits import MAX_TABLE_BYTES

if TYPE_CHECKING:
    import pandas as pd

D = TypeVar("D", bound=Document)

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile("[\0-\x08\x0e-\x19]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
# Text copied from a chat or a README, with its code fence.
_FENCE = re.compile(r"^```\w*(?=[\r\n]|\Z)", re.MULTILINE)
_SAMPLE_BYTES = 65_536


def read_file(path: str | Path, limit: int) -> bytes:
    """Return a file's bytes, unpacked. One past the limit is refused without being read to its end."""
    try:
        check_size(Path(path).stat().st_size, str(path), limit)
        with Path(path).open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return unpack_within(content, str(path), limit)


def unpack_within(content: bytes, name: str, limit: int) -> bytes:
    """Return a file without its gzip or zip packing. The limit holds for what is inside, and inside Parquet."""
    check_size(len(content), name, limit)
    content = unpack(content, name, limit)
    # The table reader applies its own limit as it decodes Parquet, so only a lower one is checked here.
    if is_parquet(content) and limit < MAX_TABLE_BYTES:
        from flopsheet.files import parquet

        parquet.load(content, name, limit)
    return content


def is_parquet(content: bytes) -> bool:
    # A text file may start with these four letters too, but not go on with a control character.
    return re.match(rb"PAR1[\x00-\x08\x0e-\x1f]", content) is not None


def decode(content: bytes | str, name: str, limit: int) -> str:
    """The text of a file, with every line ending as a line feed."""
    check_size(len(content), name, limit)
    text = (content if isinstance(content, str) else _decoded(content, name)).lstrip("\ufeff")
    if _CONTROL.search(text, 0, 200) and len(_CONTROL.findall(text, 0, 2000)) > 0.02 * min(len(text), 2000):
        raise InputError(f"{name} is not a text file.")
    text = text.replace("\0", "")
    if "\x1b" in text:
        text = _COLOUR_CODE.sub("", text)
    if text.startswith("```"):
        text = _FENCE.sub("", text)
    if not text or text.isspace():
        raise InputError(f"{name} is empty.")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.removesuffix("\x1a")


def wide_encoding(content: bytes) -> str | None:
    """UTF-16 or UTF-32, if that is how it begins."""
    encoding = next((encoding for bom, encoding in _BOMS if content.startswith(bom)), None)
    head = content[:200]
    if encoding is None and head.count(0) > len(head) / 3:
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    return encoding


def _decoded(content: bytes, name: str) -> str:
    encoding = wide_encoding(content)
    try:
        return content.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            raise InputError(f"{name} is damaged: it is not valid {encoding.upper()} text.") from None
        return content.decode(_legacy_encoding(content, error.start), errors="replace")


def _legacy_encoding(content: bytes, first_bad: int) -> str:
    """Western text has lone accented letters, which a detector misjudges; other scripts come in runs."""
    start = content.rfind(b"\n", 0, first_bad) + 1
    sample = content[start : start + _SAMPLE_BYTES]
    if b"\xff\xff\xff" not in sample.translate(bytes(range(128)) + b"\xff" * 128):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample.rpartition(b"\n")[0] or sample).best()
    return best.encoding if best else "cp1252"


def one_spelling(names: "pd.Series[str]", blank: str = "") -> "pd.Series[str]":
    """Names that differ only in case or spacing take the commonest spelling."""
    commonest: dict[str, str] = {}
    spellings = {}
    for name, _ in Counter(names.value_counts(sort=False).to_dict()).most_common():
        tidy = " ".join(str(name).split()) or blank
        spellings[name] = commonest.setdefault(tidy.casefold(), tidy)
    is_tidy = all(name == spelling for name, spelling in spellings.items())
    return names if is_tidy else names.map(spellings).astype("str")


def read_json(content: bytes | str, name: str, limit: int) -> Any:
    return parse_json(decode(content, name, limit), name)


def read_document(kind: type[D], content: bytes | str, name: str) -> D:
    """A scenario, request or study, from a file as people save it."""
    return kind.from_json(decode(content, name, MAX_DOCUMENT_BYTES), name)
