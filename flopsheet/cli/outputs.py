"""Keeps a command's output files from overwriting a ledger, or a file that the command reads."""

import argparse
import os
import re
from pathlib import Path

from costcore.base.errors import InputError
from flopsheet.files import atomic
from flopsheet.ledger.database import default_path, ledger_path

_OUTPUTS = ("save", "memo", "report", "jobs_csv")
# The input that `--save` may update in place, because it writes the same kind of document.
_SAVED_IN_PLACE = {"flopsheet estimate": "scenario", "flopsheet review": "request"}
_SQLITE_HEADER = b"SQLite format 3\0"
_BESIDE_A_DATABASE = re.compile(r"(-journal|-wal|-shm|\.(before-restore-|v)[\d-]+\.bak)$")


def check_outputs(command: str, args: argparse.Namespace) -> None:
    """Refuse an output option that names a database or another of the command's files, before any work is done."""
    for option in _OUTPUTS:
        path = getattr(args, option, None)
        if not path:
            continue
        check_not_a_database(path, getattr(args, "db", None), option)
        exempt = (option, _SAVED_IN_PLACE.get(command) if option == "save" else None)
        if any(_also_names(path, name, value) for name, value in vars(args).items() if name not in exempt):
            raise InputError(
                f"This command also uses {path}, so it was left as it is. Choose another name.", option
            )


def check_not_a_database(path: str, db: str | None, option: str | None = None) -> None:
    """Refuse any SQLite file, a ledger that is damaged or not made yet, and the files kept beside either."""
    target = os.path.realpath(path)
    ledgers = {os.path.realpath(ledger) for ledger in (default_path(), ledger_path(db))}
    for candidate in (target, _BESIDE_A_DATABASE.sub("", target)):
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


def _also_names(path: str, option: str, value: object) -> bool:
    """Return whether another option names the same file, or the model folder that has it as its config."""
    if isinstance(value, list):
        return any(_also_names(path, option, item) for item in value)
    if not value or not isinstance(value, str) or atomic.is_stream(Path(path)):
        return False
    named = (os.path.realpath(value), os.path.realpath(Path(value, "config.json")))
    return os.path.realpath(path) in named and (option in _OUTPUTS or Path(path).exists())
