"""A trial that was started ahead of its turn; ../../trial/hold.h has the contract."""

import contextlib
import ctypes
import importlib
import json
import os
import sys
import tempfile
from pathlib import Path

from .imports import import_ahead
from .main import leave, report
from .package import unpack


def get_ready(request: str) -> None:
    """The driver is started, and makes no context."""
    is_checker = "exhibits_from" in json.loads(Path(request).read_text())
    with tempfile.TemporaryDirectory() as scratch:
        package = unpack(request, scratch, to_read=True)
        importlib.import_module(".session", __package__)
        if package.device == "cuda":
            ctypes.CDLL("libcuda.so.1").cuInit(0)
        for program in (package.reference, package.solution)[: 1 if is_checker else 2]:
            if program.kind == "python":
                import_ahead(Path(program.folder, program.entry_file), program.sources)


def hold(request: str) -> None:
    """Returns once the trial is released, with every thread on its cores."""
    with contextlib.suppress(Exception):  # Running meets the same error, and reports it.
        get_ready(request)
    cores = sys.stdin.read()
    if not cores:
        leave(0)
    try:
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), map(int, cores.split(",")))
    except (OSError, ValueError) as error:
        report({"event": "fault", "detail": f"cannot move the trial to the cores {cores}: {error}"})
        leave(1)
