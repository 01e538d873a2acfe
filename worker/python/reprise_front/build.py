"""All that can be done for a package before a device is taken."""

import os
import sys
from pathlib import Path

from . import extension, loading
from .failure import COMPILE_ERROR, FAULT, INVALID_REFERENCE, Refusal, refusal_of
from .package import KERNELBOT, Package, Program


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
        extension.build(package)
    except Exception as error:
        refusal = refusal_of(error, COMPILE_ERROR, package.folders)

        # A missing library or tool, or a full disk.
        lacking = isinstance(error, OSError | ModuleNotFoundError) or "Ninja is req" in str(error)
        raise Refusal(FAULT if lacking else COMPILE_ERROR, refusal.detail) from error


def compile_inline(package: Package) -> None:
    """A solution that calls load_inline() mostly does so when it is imported, and takes a minute.
    So it is imported once here. It may need a GPU for that: whatever fails is left to the trial."""
    tried = package.cache / "imported"
    texts = (Path(path).read_bytes() for path in package.solution.paths(".py"))
    if tried.exists() or not any(b"cpp_extension" in text for text in texts):
        return
    if child := os.fork():
        os.waitpid(child, 0)
        tried.touch()
        return
    try:
        os.close(3)
        if package.format == KERNELBOT:
            sys.path.insert(0, package.reference.folder)
        loading.load_solution(package)
    finally:
        os._exit(0)


def build_package(package: Package) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    check_syntax(package, package.reference, INVALID_REFERENCE)
    check_syntax(package, package.solution, COMPILE_ERROR)
    if package.solution.kind == "python":
        compile_inline(package)
    else:
        compile_extension(package)
