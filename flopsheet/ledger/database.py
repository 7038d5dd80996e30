"""The ledger's SQLite file: opening it safely, migrating it, and transactions."""

import os
import sqlite3
import stat
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain
from pathlib import Path

from costcore.base.errors import InputError, quoted
from flopsheet.files import atomic
from flopsheet.ledger import archive, copies
from flopsheet.ledger.schema import MIGRATIONS

APPLICATION_ID = 0x464C4F50  # "FLOP"
_LOCK_TIMEOUT_SECONDS = 300
# A larger file takes seconds to check, so it is checked only on a write. SQLite still notices damage that it reads.
_MAX_BYTES_CHECKED_ON_READ = 50_000_000
_MAX_UNUSED_FRACTION = 0.05


def default_path() -> Path:
    """Return $FLOPSHEET_DB, or else the ledger in the user's data folder."""
    return Path(os.environ.get("FLOPSHEET_DB") or _personal_path())


def ledger_path(named: str | Path | None) -> Path:
    """Return the named ledger's path, or else the default one."""
    return Path(named).expanduser() if named else default_path()


def existing_ledger_path(named: str | None) -> Path:
    """Return `ledger_path(named)`, but reject a named file that does not exist.

    Otherwise a mistyped path would give the totals of an empty ledger.
    """
    if named is not None and not Path(named).expanduser().is_file():
        raise InputError(f"There is no ledger at {named or quoted(named)}.", "db")
    return ledger_path(named)


def _personal_path() -> Path:
    from platformdirs import user_data_path

    return user_data_path("flopsheet", appauthor=False) / "ledger.db"


def _restrict_access(path: Path, is_new: bool) -> None:
    """Make the ledger in the user's data folder private, and close any other new ledger to all but its group.

    A ledger that others may write was shared on purpose, and is left as it is.
    """
    mode = stat.S_IMODE(path.stat().st_mode)
    if mode & (stat.S_IWGRP | stat.S_IWOTH):
        return
    if path == _personal_path() and not path.is_symlink():
        path.chmod(atomic.PRIVATE)
        path.parent.chmod(stat.S_IRWXU)
    elif is_new:
        path.chmod(mode & ~stat.S_IRWXO)


class Database:
    """A ledger file, which the first write creates. With no path, it is a private database in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.is_damaged = False
        self._checked = False
        self._lock = threading.RLock()
        self._thread = threading.local()
        self._memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._migrate(self._memory, None)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Open a read transaction. A file that does not exist yet reads as an empty ledger."""
        with self._transaction("BEGIN", create=False) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Open a write transaction. Everything that this thread reads or writes inside it is part of it.

        Writers wait for the lock before they read, so none works from stale rows.
        """
        outer = getattr(self._thread, "writing", None)
        with self._transaction("BEGIN IMMEDIATE", create=True) as connection:
            self._thread.writing = connection
            try:
                yield connection
            finally:
                self._thread.writing = outer

    @contextmanager
    def _transaction(self, begin: str, create: bool) -> Iterator[sqlite3.Connection]:
        if outer := getattr(self._thread, "writing", None):
            yield outer
            return
        try:
            with self._connection(create) as connection, connection:
                connection.execute(begin)
                yield connection
        except OSError as error:
            raise InputError(f"The ledger {self.path} cannot be opened: {error.strerror}.") from None
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise self._damaged() from None
            raise InputError(
                f"The ledger {self.path} cannot be used: {error}. Nothing was changed."
            ) from None

    @contextmanager
    def _connection(self, create: bool) -> Iterator[sqlite3.Connection]:
        if self.path is None or not (create or (self.path.exists() and self.path.stat().st_size)):
            with self._lock:
                yield self._memory
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # The default rollback journal, not WAL: home folders on clusters are often network mounts.
        with closing(
            sqlite3.connect(self.path, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None)
        ) as connection:
            connection.execute("PRAGMA cache_size = -120000")
            version = self._version(connection)
            if create or version < len(MIGRATIONS) or self.path.stat().st_size < _MAX_BYTES_CHECKED_ON_READ:
                self.check(connection)
            self.is_damaged = False
            if version < len(MIGRATIONS):
                _restrict_access(self.path, is_new=version == 0)
                self._migrate(connection, self.path)
            yield connection

    def check(self, connection: sqlite3.Connection) -> None:
        """Check the whole file for damage, once for each Database object."""
        if not self._checked and connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise self._damaged()
        self._checked = True

    def shrink(self) -> None:
        """Return unused space to the disk, once it is more than a twentieth of the file."""
        if self.path and not getattr(self._thread, "writing", None):
            with suppress(sqlite3.OperationalError), self._connection(create=False) as connection:
                _shrink(connection)

    def _version(self, connection: sqlite3.Connection) -> int:
        # One statement, so that a ledger being created is seen either empty or whole.
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and not application and not version:
            # Rebuilt from an SQL dump, which keeps the tables and loses these two pragmas.
            version = version_by_layout(connection)
            application = APPLICATION_ID if version else 0
        if application != APPLICATION_ID and (tables or application or version):
            raise InputError(
                f"{self.path} is another program's database, not a Flopsheet ledger. It was left untouched."
            )
        if version > len(MIGRATIONS):
            raise InputError(
                f"{self.path} was written by a newer Flopsheet (ledger version {version}; this one reads up to "
                f"{len(MIGRATIONS)}). Upgrade to open it. It was left untouched."
            )
        return int(version)

    def _migrate(self, connection: sqlite3.Connection, path: Path | None) -> None:
        with ExitStack() as on_failure:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                # Read again under the lock: another program may just have migrated it.
                version = self._version(connection)
                if version == len(MIGRATIONS):
                    return
                if version and path:
                    copy = copies.copy_locked_ledger(path, copies.name_before_migration(path, version))
                    on_failure.callback(copy.unlink)
                if version == 5:
                    archive.expand_plans(connection)
                for statement in chain.from_iterable(MIGRATIONS[version:]):
                    connection.execute(statement)
                archive.compact(connection)
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
            on_failure.pop_all()
        _shrink(connection)

    def _damaged(self) -> InputError:
        self.is_damaged = True
        return InputError(
            f"{self.path} is damaged, or is not a Flopsheet ledger. It was left untouched: restore a "
            "backup, or choose another file."
        )


def _shrink(connection: sqlite3.Connection) -> None:
    # The preceding change is committed, so it must not appear to fail if the disk has no room for a VACUUM.
    with suppress(sqlite3.OperationalError):
        free, pages = connection.execute("SELECT * FROM pragma_freelist_count, pragma_page_count").fetchone()
        if free > _MAX_UNUSED_FRACTION * pages:
            connection.execute("VACUUM")


def _layout(connection: sqlite3.Connection) -> list[tuple[str, str, str]]:
    return connection.execute(
        """SELECT type, sqlite_master.name, (SELECT group_concat(name) FROM pragma_table_info(sqlite_master.name))
        FROM sqlite_master WHERE type != 'index' AND name NOT LIKE 'sqlite_%' ORDER BY 2"""
    ).fetchall()


def version_by_layout(connection: sqlite3.Connection) -> int:
    """Return the ledger version that has these tables and columns, or 0 if none has."""
    layout = _layout(connection)
    with closing(sqlite3.connect(":memory:")) as reference:
        for version, statements in enumerate(MIGRATIONS, start=1):
            reference.executescript(";".join(statements))
            if _layout(reference) == layout:
                return version
    return 0
