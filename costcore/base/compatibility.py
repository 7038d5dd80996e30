"""Notices when a name from an earlier release is asked for, and only then loads the table of old names."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder

# Most old names now belong to the application, so the table does too. No calculation ever loads it.
_TABLE = "flopsheet.old_names"


class OldPathFinder:
    """An entry for `sys.meta_path`. It stands first, since a leftover `__pycache__` passes for a package."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(("costcore.", "pages.")):
            return None
        if (present := PathFinder.find_spec(name, path)) and present.origin:
            return None
        spec: ModuleSpec | None = import_module(_TABLE).find_module(name)
        return spec


def keep_old_names(module: str) -> None:
    """Called by a module that stayed where it was, and gave some of its names away."""

    def look_up(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return import_module(_TABLE).find_attribute(module, name)

    vars(sys.modules[module])["__getattr__"] = look_up
