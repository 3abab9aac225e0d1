"""Lets a forked child import the modules that another thread was importing at the fork."""

import importlib
import os
import sys
from _thread import get_ident


def survive_forks() -> None:
    """Have each forked child drop the imports that were under way in its parent's other threads."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_drop_orphaned_imports)


def _drop_orphaned_imports() -> None:
    # Python leaves the lock of such a module taken, by a thread that the child does not have.
    # typeir imports only its own and standard modules late, and those are safe to run again.
    locks = getattr(importlib._bootstrap, "_module_locks", {})
    for name, reference in locks.copy().items():
        package = name.partition(".")[0]
        is_ours = package == "typeir" or package in sys.stdlib_module_names
        if is_ours and getattr(reference(), "owner", None) != get_ident():
            locks.pop(name, None)
            spec = getattr(sys.modules.get(name), "__spec__", None)
            if getattr(spec, "_initializing", False):
                del sys.modules[name]
