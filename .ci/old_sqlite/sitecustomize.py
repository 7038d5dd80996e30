"""Loads the old SQLite of `make test-old-sqlite` into every Python process, or stops the process."""

import functools
import os
import sys

# Python may be linked to functions that the old library lacks. Lazy binding fails only if one is called.
flags = sys.getdlopenflags()
sys.setdlopenflags(os.RTLD_LAZY)
import sqlite3  # noqa: E402

sys.setdlopenflags(flags)
if not sqlite3.sqlite_version.startswith(f"{os.environ['OLD_SQLITE']}."):
    sys.exit(f"SQLite {sqlite3.sqlite_version} is loaded, not {os.environ['OLD_SQLITE']}.")


class DefaultLimits(sqlite3.Connection):
    """conda-forge's builds raise a limit that SQLite's own defaults, before 3.32, set at 999."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)


sqlite3.connect = functools.partial(sqlite3.connect, factory=DefaultLimits)
