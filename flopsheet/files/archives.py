"""Unpack the file inside a gzip or zip archive, up to a size limit."""

import gzip
import io
import zipfile
import zlib
from pathlib import PurePosixPath

from costcore.base import display
from costcore.base.documents import check_size
from costcore.base.errors import InputError, quoted

_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
# A spreadsheet is a zip archive too. These members mark xlsx and OpenDocument.
_WORKBOOK_MEMBERS = ("xl/", "mimetype")
_MAX_LAYERS = 2  # a browser may zip what is already compressed


def is_compressed(content: bytes) -> bool:
    """Return whether these bytes start a gzip or zip file."""
    return content.startswith((_GZIP, _ZIP))


def unpack(content: bytes, name: str, limit: int) -> bytes:
    """Return the file inside an archive, or `content` itself if it is not an archive."""
    for _ in range(_MAX_LAYERS + 1):
        try:
            inner = _unpack_once(content, name, limit)
        except InputError:
            raise
        except (OSError, EOFError, RuntimeError, ValueError, zlib.error, zipfile.BadZipFile):
            raise InputError(f"{name} is damaged, incomplete or password-protected.") from None
        if inner is None:
            return content
        check_size(len(inner), f"{name}, unpacked,", limit)
        content = inner
    raise InputError(f"{name} is an archive of archives. Unpack it first.")


def _unpack_once(content: bytes, name: str, limit: int) -> bytes | None:
    """Return at most `limit` + 1 bytes of the archived file, or None if `content` is not an archive."""
    if content.startswith(_GZIP):
        return gzip.GzipFile(fileobj=io.BytesIO(content)).read(limit + 1)
    if not content.startswith(_ZIP):
        return None
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if any(member.startswith(_WORKBOOK_MEMBERS) for member in archive.namelist()):
            return None
        # macOS adds a hidden file beside each real one.
        members = [
            member
            for member in archive.infolist()
            if not member.filename.endswith("/") and not PurePosixPath(member.filename).name.startswith(".")
        ]
        if len(members) != 1:
            listed = display.listing([quoted(member.filename) for member in members] or ["no file"], 5)
            raise InputError(f"{name} contains {listed}. Unpack it, and give one file at a time.")
        # With other compression methods, zipfile cannot limit the size of its output.
        if members[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{name} uses an unusual kind of zip compression. Unpack it first.")
        return archive.open(members[0]).read(limit + 1)
