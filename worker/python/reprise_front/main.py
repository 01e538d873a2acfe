"""The commands. Each imports only what it needs, since PyTorch takes seconds."""

import contextlib
import faulthandler
import gc
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

from .failure import FAULT, Refusal

REPORT_FD = 3
USAGE = "usage: PYTHON -I -B FRONT probe NAME=MODULE[:DIST]... | build|run|hold REQUEST  3>REPORT"


def report(message: object) -> None:
    with open(REPORT_FD, "w", closefd=False) as channel:
        channel.write(json.dumps(message) + "\n")


def leave(status: int) -> NoReturn:
    """A package's threads, destructors and exit handlers may neither hold nor crash it."""
    with contextlib.suppress(Exception):
        sys.stdout.flush()
    os._exit(status)


def probe(pairs: list[str]) -> None:
    from .probe import describe

    report(describe(dict(pair.split("=", 1) for pair in pairs)))


def build(request: str) -> None:
    from .compiling.build import build_package
    from .package import unpack

    try:
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as spare:
            package = unpack(request, scratch)
            build_package(package, json.loads(Path(request).read_text())["cases"], spare)
        report({"status": "passed", "detail": ""})
    except Refusal as refusal:
        blamed = {"status": refusal.status, "detail": refusal.detail}
        report({"fault": refusal.detail} if refusal.status == FAULT else blamed)


def run(request: str) -> None:
    from .package import unpack

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            package = unpack(request, scratch)
            gc.disable()  # It would find nothing in PyTorch's import, and only slow it.
            from .session import Session

            gc.freeze()
            gc.enable()
            session = Session(package)
        except Exception as error:
            report({"event": "fault", "detail": f"the Python front cannot start: {error}"})
            done = False
        else:
            done = session.run(request)
    leave(0 if done else 1)


def main(words: list[str]) -> NoReturn:
    command, operands = words[0] if words else "", words[1:]
    probes = command == "probe" and all("=" in pair for pair in operands)
    if not probes and (command not in ("build", "run") or len(operands) != 1):
        print(USAGE, file=sys.stderr)
        sys.exit(2)
    try:
        os.set_inheritable(REPORT_FD, False)
    except OSError:
        sys.exit(f"descriptor {REPORT_FD} is not open; {USAGE}")

    # What a kernel prints before it crashes reaches the log, and so does the line of the crash.
    sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, closefd=False)  # noqa: SIM115
    faulthandler.enable()
    if probes:
        probe(operands)
    else:
        (build if command == "build" else run)(operands[0])
    leave(0)
