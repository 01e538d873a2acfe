"""Imports a package's code under the names that its source's harness gives it."""

import importlib
import importlib.util
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from .compiling import extension
from .package import FLASHINFER, KERNELBOT, SOLUTION_PACKAGE, Package, Program


def function_of(module: object, program: Program, name: str) -> Callable[..., Any]:
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise AttributeError(f"{program.entry_file} defines no function {name}")
    return function


def module_name(program: Program) -> str:
    return program.entry_file.removesuffix(".py").replace("/", ".")


def enter_working_folder(package: Package) -> str:
    """SOL-ExecBench and KernelBot run in a new folder with all the files. This one has copies, so
    what a trial writes there is gone in the next."""
    folder = Path(package.reference.folder, ".work")
    if not folder.exists():
        folder.mkdir()
        for name, text in package.documents.items():
            (folder / name).write_text(text, encoding="utf-8")
        task = [package.reference] if package.format == KERNELBOT else []
        for program in (*task, package.solution):
            for name in program.sources:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(Path(program.folder, name), folder / name)
    os.chdir(folder)
    return str(folder)


def load_reference(package: Package) -> ModuleType:
    """A task's files are for its submission to import too. A definition's reference is not."""
    reference = package.reference
    if package.format == KERNELBOT:
        enter_working_folder(package)
        sys.path.insert(0, reference.folder)
        return importlib.import_module(module_name(reference))
    path = os.path.join(reference.folder, reference.entry_file)
    spec = importlib.util.spec_from_file_location("_reference", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load_solution(package: Package) -> Callable[..., Any]:
    solution = package.solution
    name = module_name(solution)
    if package.format == FLASHINFER:
        # Its files are in a package, and hide no library.
        sys.path.insert(0, os.path.dirname(solution.folder))
        sys.path.append(solution.folder)
        name = f"{SOLUTION_PACKAGE}.{name}"
    else:
        sys.path.insert(0, solution.folder)
        sys.path.append(enter_working_folder(package))
    module = importlib.import_module(name) if solution.kind == "python" else extension.load(package)
    return function_of(module, solution, solution.symbol)
