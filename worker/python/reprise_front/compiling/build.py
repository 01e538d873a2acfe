"""All that can be done for a package before a device is taken."""

import os
from pathlib import Path

from ..failure import COMPILE_ERROR, FAULT, INVALID_REFERENCE, Refusal, refusal_of
from ..package import Package, Program
from . import extension
from .rehearsal import rehearse
from .warden import tell_package_begins


def check_syntax(package: Package, program: Program, status: str) -> None:
    """Of the entry file alone: another may never be imported."""
    if program.kind != "python":
        return
    path = os.path.join(program.folder, program.entry_file)
    try:
        compile(Path(path).read_bytes(), path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise Refusal(status, refusal_of(error, status, package.folders).detail) from error


def compile_extension(package: Package) -> None:
    try:
        extension.build(package, tell_package_begins)
    except Exception as error:
        refusal = refusal_of(error, COMPILE_ERROR, package.folders)

        # A missing library or tool, or a full disk.
        lacking = isinstance(error, OSError | ModuleNotFoundError) or "Ninja is req" in str(error)
        raise Refusal(FAULT if lacking else COMPILE_ERROR, refusal.detail) from error


def build_package(package: Package, cases: list[int], scratch: str) -> None:
    tell_package_begins()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    check_syntax(package, package.reference, INVALID_REFERENCE)
    check_syntax(package, package.solution, COMPILE_ERROR)
    if package.solution.kind == "python":
        rehearse(package, cases, scratch)
    else:
        compile_extension(package)
