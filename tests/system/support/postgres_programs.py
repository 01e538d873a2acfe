"""Finds PostgreSQL's server, for tests that set one up in their own way."""

import os
import shutil
from pathlib import Path


def postgres_programs():
    if "REPRISE_TEST_POSTGRES" in os.environ:
        return Path(os.environ["REPRISE_TEST_POSTGRES"])
    found = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(found, key=lambda path: float(path.parts[-3]), default=None)
    return (newest or Path(shutil.which("initdb")).resolve()).parent
