"""The variables that a package had at its source: those of the image, and of the evaluator."""

import ast
import os
import shlex
import site
import sys
from collections.abc import Iterator
from pathlib import Path

CUTLASS_VARIABLES = ("CUTLASS_DIR", "CUTLASS_PATH")
CUTLASS_FOLDERS = ("/usr/local/cutlass", "/opt/cutlass")


def find(variable: str, others: tuple[str, ...], usual: tuple[str, ...]) -> list[str]:
    """Points the variable at a library, and returns its folder, if this machine has it."""
    places = [os.environ.get(name, "") for name in (variable, *others)] + list(usual)
    found = [place for place in places if os.path.isdir(place)][:1]
    if found:
        os.environ[variable] = found[0]
    return found


def include(folders: list[str]) -> None:
    """After the worker's own. An empty entry would be the working folder."""
    entries = os.environ.get("CPLUS_INCLUDE_PATH", "").split(os.pathsep) + folders
    if path := os.pathsep.join(dict.fromkeys(filter(None, entries))):
        os.environ["CPLUS_INCLUDE_PATH"] = path


def answer_installs(scratch: str) -> None:
    """Whichever way a package starts pip, it gets the one in ../installers."""
    installers = str(Path(__file__).parents[1] / "installers")
    folder = Path(scratch, ".installers")
    folder.mkdir(exist_ok=True)
    python = f"PYTHONPATH={shlex.quote(installers)} exec {shlex.quote(sys.executable)} -m pip"
    for name in ("pip", "pip3", "uv"):
        drop_word = '[ "$1" != pip ] || shift\n' if name == "uv" else ""
        (folder / name).write_text(f'#!/bin/sh\n{drop_word}{python} "$@"\n')
        (folder / name).chmod(0o755)
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    os.environ["PYTHONPATH"] = installers
    if installers not in sys.path:
        sys.path.insert(0, installers)


def enter_sol() -> None:
    """The wheel of cuDNN's front end puts its headers in site-packages/include."""
    cutlass = find("CUTLASS_DIR", CUTLASS_VARIABLES, CUTLASS_FOLDERS)
    include([f"{folder}/include" for folder in cutlass + site.getsitepackages()])
    os.environ.setdefault("PYTORCH_ALLOC_CONF", "expandable_segments:True")


def constant_assignments(source: bytes) -> Iterator[tuple[str, str]]:
    """Each os.environ["NAME"] = "text", wherever it stands."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Assign(
                targets=[ast.Subscript(value=mapping, slice=ast.Constant(value=str(name)))],
                value=ast.Constant(value=str(value)),
            ) if ast.unparse(mapping) == "os.environ":
                yield name, value


def enter_kernelbot(task_folder: str) -> None:
    """The evaluator is read and never run. It cannot change what the worker has set, such as the
    device and the caches."""
    for mathdx in find("MATHDX_HOME", (), ("/opt/mathdx",)):
        include([f"{mathdx}/include", f"{mathdx}/external/cutlass/include"])
    for cutlass in find("CUTLASS_PATH", CUTLASS_VARIABLES, CUTLASS_FOLDERS[::-1]):
        include([f"{cutlass}/include", f"{cutlass}/tools/util/include"])

    # Tasks ask for deterministic algorithms, under which PyTorch refuses cuBLAS without this.
    variables = {"CUBLAS_WORKSPACE_CONFIG": ":4096:8"}
    evaluator = Path(task_folder, "eval.py")
    if evaluator.exists():
        variables.update(constant_assignments(evaluator.read_bytes()))
    for name, value in variables.items():
        os.environ.setdefault(name, value)
