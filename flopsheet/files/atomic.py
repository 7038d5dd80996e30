"""Write files atomically: after a crash or on a full disk, a file is either complete or unchanged."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PRIVATE = 0o600
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


def write(path: Path, content: str | bytes) -> None:
    """Write a file atomically. A device, a pipe or an open descriptor is written to directly."""
    if isinstance(content, str):
        content = content.encode()
    if str(path) in _STANDARD_STREAMS:
        # Opening it again would empty a file that the stream is redirected to.
        with os.fdopen(_STANDARD_STREAMS[str(path)], "wb", closefd=False) as stream:
            stream.write(content)
    elif is_stream(path):
        with path.open("ab") as stream:
            stream.write(content)
    else:
        with replacing(path) as temporary:
            temporary.write_bytes(content)


def is_stream(path: Path) -> bool:
    """Return whether the path is a device, a pipe or a file descriptor, which cannot be replaced by renaming."""
    is_descriptor = str(path) in _STANDARD_STREAMS or path.match("/dev/fd/*") or path.match("/proc/*/fd/*")
    return is_descriptor or (path.exists() and not path.is_file())


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yield an empty file that takes the place of `path` if the block ends without an error.

    Symbolic links are followed. An existing file keeps its permissions, and a new one gets `mode`, less the umask.
    """
    target = Path(os.path.realpath(path))
    exists = os.path.lexists(target)
    if exists and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    temporary = target.with_name(f".flopsheet-{secrets.token_hex(8)}.tmp")
    temporary.touch(PRIVATE if exists else mode, exist_ok=False)
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if exists:
            copy_permissions(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def copy_permissions(source: Path, target: Path) -> None:
    """Give `target` the mode and group of `source`, and its owner too when run as root."""
    source_stat, target_stat = source.stat(), target.stat()
    mode = stat.S_IMODE(source_stat.st_mode)
    if (source_stat.st_uid, source_stat.st_gid) != (target_stat.st_uid, target_stat.st_gid):
        try:
            os.chown(target, source_stat.st_uid if os.geteuid() == 0 else -1, source_stat.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG  # It would open the file to another group.
    target.chmod(mode)
