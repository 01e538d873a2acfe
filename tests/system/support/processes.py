"""Finds processes from outside a sandbox, inside which they have other ids."""

import contextlib
from pathlib import Path


def processes_naming(text):
    """The ids of the living processes whose command line holds the text."""
    found = set()
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if str(text).encode() in path.read_bytes():
                found.add(int(path.parent.name))
    return found
