"""Stop a command's output files from overwriting a ledger, or a file that the command reads."""

import argparse
import os
import re
from pathlib import Path

from costcore.base.errors import InputError
from flopsheet.files import atomic
from flopsheet.ledger.database import default_path, ledger_path

_OUTPUT_OPTIONS = ("save", "memo", "report", "jobs_csv", "export")
# The input that `--save` may update in place, because it writes the same kind of document.
_SAVED_IN_PLACE = {"flopsheet estimate": "scenario", "flopsheet review": "request"}
_SQLITE_HEADER = b"SQLite format 3\0"
_JOURNAL_OR_BACKUP_SUFFIX = re.compile(r"(-journal|-wal|-shm|\.(before-restore-|v)[\d-]+\.bak)$")


def check_outputs(command: str, args: argparse.Namespace) -> None:
    """Raise an InputError if an output flag names a database, or another file of the same command."""
    for option in _OUTPUT_OPTIONS:
        path = getattr(args, option, None)
        if not path:
            continue
        check_not_a_database(path, getattr(args, "db", None), option)
        exempt = (option, _SAVED_IN_PLACE.get(command) if option == "save" else None)
        if any(
            _names_same_file(path, name, value) for name, value in vars(args).items() if name not in exempt
        ):
            raise _in_use(path, option)


def check_not_an_output(input_path: str, args: argparse.Namespace) -> None:
    """Raise an InputError if an output flag names this input, which the command found through another file."""
    for option in _OUTPUT_OPTIONS:
        path = getattr(args, option, None)
        if path and _names_same_file(path, "input", input_path):
            raise _in_use(path, option)


def _in_use(path: str, option: str) -> InputError:
    return InputError(f"This command also uses {path}, so it was left as it is. Choose another name.", option)


def check_not_a_database(path: str, db: str | None, option: str | None = None) -> None:
    """Reject any SQLite file, a ledger that is damaged or not yet created, or their journals and backups."""
    target = os.path.realpath(path)
    ledgers = {os.path.realpath(ledger) for ledger in (default_path(), ledger_path(db))}
    for candidate in (target, _JOURNAL_OR_BACKUP_SUFFIX.sub("", target)):
        if candidate in ledgers or _is_sqlite(Path(candidate)):
            raise InputError(
                f"{path} belongs to a ledger or another database, and was left as it is. Choose another name.",
                option,
            )


def _is_sqlite(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def _names_same_file(path: str, option: str, value: object) -> bool:
    """Return whether another option names this file, or a model folder whose config.json it is."""
    if isinstance(value, list):
        return any(_names_same_file(path, option, item) for item in value)
    if not value or not isinstance(value, str) or atomic.is_stream(Path(path)):
        return False
    named = (os.path.realpath(value), os.path.realpath(Path(value, "config.json")))
    return os.path.realpath(path) in named and (option in _OUTPUT_OPTIONS or Path(path).exists())
