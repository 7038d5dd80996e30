"""Notices when a name from an earlier release is asked for, and only then loads `old_names`."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder


class OldPathFinder:
    """An entry for `sys.meta_path`. It stands first, since a leftover `__pycache__` passes for a package."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(("costcore.", "pages.")):
            return None
        if (present := PathFinder.find_spec(name, path)) and present.origin:
            return None
        from costcore.base import old_names

        return old_names.find_module(name)


def keep_old_names(module: str) -> None:
    """Called by a module that stayed where it was, and gave some of its names away."""

    def look_up(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        from costcore.base import old_names

        return old_names.find_attribute(module, name)

    vars(sys.modules[module])["__getattr__"] = look_up
