"""The file inside a gzip or zip archive, unpacked only as far as a size limit."""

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
    """Return the file that `content` packs, or `content` itself if it is no archive."""
    for _ in range(_MAX_LAYERS + 1):
        try:
            inner = _inner_file(content, name, limit)
        except InputError:
            raise
        except (OSError, EOFError, RuntimeError, ValueError, zlib.error, zipfile.BadZipFile):
            raise InputError(f"{name} is damaged, incomplete or password-protected.") from None
        if inner is None:
            return content
        check_size(len(inner), f"{name}, unpacked,", limit)
        content = inner
    raise InputError(f"{name} is an archive of archives. Unpack it first.")


def _inner_file(content: bytes, name: str, limit: int) -> bytes | None:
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
            listed = (
                display.listing([quoted(member.filename) for member in members], 5) if members else "no file"
            )
            raise InputError(f"{name} holds {listed}. Unpack it, and give one file at a time.")
        # zipfile cannot bound its output for other methods.
        if members[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{name} uses an unusual kind of zip compression. Unpack it first.")
        check_size(members[0].file_size, f"{name}, unpacked,", limit)
        return archive.open(members[0]).read(limit + 1)
