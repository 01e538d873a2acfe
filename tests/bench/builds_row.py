"""The row on a real worker whose builds take much longer than their jobs."""

import os
import shutil
from unittest import mock

from figures import figure
from slot_rows import TRIAL_MS, host_share

JOB_MS = 3 * TRIAL_MS + 50  # The least number of trials, and the independent check.
WAITS = 5

# A reference is compiled once for all packages, and does not wait.
COMPILER = """#!/bin/sh
if [ -f kernel.c ]; then sleep {wait_s}; fi
exec {cc} "$@"
"""


def builds(stage):
    folder = stage.folder / "waiting-compiler"
    folder.mkdir(exist_ok=True)
    (folder / "cc").write_text(COMPILER.format(wait_s=WAITS * JOB_MS / 1000, cc=shutil.which("cc")))
    (folder / "cc").chmod(0o755)
    count = stage.sizes.builds_packages
    with mock.patch.dict(os.environ, PATH=f"{folder}:{os.environ['PATH']}"):
        share, cost = host_share(stage, count)
    cost.update(wait_ms=WAITS * JOB_MS, job_ms=cost["trial_ms"] * cost["trials"] / count)
    measure = (
        f"A real host slot, each build waiting {WAITS} times its job: share of the time in trials"
    )
    return [figure(measure, share, "at least", 0.95, cost=cost)]
