"""Imports a package's code under the names that its source's harness gives it."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import extension
from .package import FLASHINFER, KERNELBOT, SOLUTION_PACKAGE, Package, Program


def function_of(module: object, program: Program, name: str) -> Callable[..., Any]:
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise AttributeError(f"{program.entry_file} defines no function {name}")
    return function


def module_name(program: Program) -> str:
    return program.entry_file.removesuffix(".py").replace("/", ".")


def load_reference(package: Package) -> ModuleType:
    """A task's files are for its submission to import too. A definition's reference is not."""
    reference = package.reference
    if package.format == KERNELBOT:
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
    if solution.kind != "python":
        return function_of(extension.load(package), solution, solution.symbol)
    name = module_name(solution)
    if package.format == FLASHINFER:
        sys.path.insert(0, os.path.dirname(solution.folder))
        name = f"{SOLUTION_PACKAGE}.{name}"
    sys.path.insert(0, solution.folder)
    return function_of(importlib.import_module(name), solution, solution.symbol)
