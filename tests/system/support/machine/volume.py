"""Large inputs, and what a command needs for them."""

import json
import os
import subprocess
import sys
import tempfile

from harness import BIN, DEADLINE_S
from samples import bundle, envelopes, locked_b200, package

MEASURE = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(str(usage.ru_maxrss))
sys.exit(os.waitstatus_to_exitcode(status))"""


def with_reruns(site, folder, count):
    """Returns the worker, whose reruns have verified as many records."""
    lines = (json.dumps(bundle(f"record-{n}")) + "\n" for n in range(count))
    (folder / "records.jsonl").write_text("".join(lines))
    site.cli("import", folder / "records.jsonl")
    site.cli("package", "add", package(folder / "package"))
    site.cli("enqueue", "c")
    worker = site.pose("b200", locked_b200())
    while count > 0:
        order = worker.take_job()
        assert worker.deliver(order, envelopes(worker, order, 10_000))["type"] == "ack"
        count -= len(order["records"])
    return worker


def is_sanitized():
    return b"__asan_init" in (BIN / "reprise").read_bytes()


def peak_mb(*arguments, status=0):
    """What `reprise` printed, and its peak of memory."""
    options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0:malloc_context_size=0"
    # A process's peak starts from its parent's, so the parent is a small one.
    with tempfile.NamedTemporaryFile("r") as peak:
        words = [sys.executable, "-Sc", MEASURE, peak.name, BIN / "reprise", *map(str, arguments)]
        variables = {**os.environ, "ASAN_OPTIONS": options}
        done = subprocess.run(
            words, capture_output=True, text=True, timeout=DEADLINE_S, env=variables
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr, int(peak.read()) / 1000
