"""What happens around the import of a library."""

import ast
import contextlib
import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

# Importing these is slow, and makes no context on a GPU.
AHEAD = ("cuda", "cutlass", "numpy", "torch", "triton")


class Amender(importlib.abc.MetaPathFinder):
    def __init__(self, name: str, amend: Callable[[ModuleType], None]):
        self.name, self.amend = name, amend

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if name != self.name:
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_amend(module: ModuleType) -> None:
                execute(module)
                self.amend(module)

            setattr(spec.loader, "exec_module", execute_and_amend)  # noqa: B010
        return spec


def after_import(name: str, amend: Callable[[ModuleType], None]) -> None:
    """Amends a module that is not loaded yet, if it ever is."""
    sys.meta_path.insert(0, Amender(name, amend))


def leading_imports(entry: Path, sources: list[str]) -> Iterator[str]:
    """Those of the entry file, up to its first code. That may set a variable, or install another
    version, for the imports after it. So may a module of the program's own."""
    own = {Path(name).parts[0].removesuffix(".py") for name in sources}
    for node in ast.parse(entry.read_bytes()).body:
        match node:
            case ast.Import(names=aliases):
                names = [alias.name for alias in aliases]
            case ast.ImportFrom(module=str(module), level=0, names=aliases):
                names = [module, *(f"{module}.{alias.name}" for alias in aliases)]
            case ast.Expr(value=ast.Constant()):
                continue
            case _:
                return
        for name in names:
            if name.partition(".")[0] in own:
                return
            yield name


def import_ahead(entry: Path, sources: list[str]) -> None:
    """Runs none of the program's code. Loading it meets any error again, and reports it."""
    with contextlib.suppress(Exception):
        for name in leading_imports(entry, sources):
            if name.partition(".")[0] in AHEAD:
                with contextlib.suppress(ModuleNotFoundError):  # It may name a function.
                    importlib.import_module(name)
