"""A request's package, as the trial library has read and unpacked it."""

import functools
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import bridge, image, imports
from .compiling import cache, cute_cache, shared_modules
from .failure import FAULT, INVALID_REFERENCE, Refusal

SOL = "sol-execbench"
FLASHINFER = "flashinfer-bench"
KERNELBOT = "kernelbot"
SOLUTION_PACKAGE = "reprise_solution"


@dataclass(frozen=True)
class Program:
    kind: str  # "python", "torch" or "tvm-ffi"
    folder: str
    entry_file: str
    symbol: str
    returns: bool
    states_style: bool  # It has the key destination_passing_style.
    needs_gpu: bool
    sources: list[str]
    options: dict[str, list[str]] | None  # Its compile_options.

    def paths(self, *suffixes: str) -> list[str]:
        return [os.path.join(self.folder, name) for name in self.sources if name.endswith(suffixes)]


@dataclass(frozen=True)
class Operand:
    name: str
    description: str
    source: str  # "random", "scalar", "file" or "custom"
    dtype: str
    shape: list[int] | None  # A scalar has none.
    value: str  # A scalar as its line writes it, in JSON.
    read_only: bool
    file_path: str
    file_key: str


@dataclass(frozen=True)
class Case:
    axes: dict[str, int]
    line: dict[str, Any]
    inputs: list[Operand]
    outputs: list[Operand]


@dataclass(frozen=True)
class Package:
    format: str
    name: str
    op_type: str
    custom_inputs: str  # The name of the reference's function that makes them.
    reference: Program
    solution: Program
    files: dict[str, dict[str, str]]  # Input files; see write_inputs() in ../unpack.c.
    documents: dict[str, str]  # The texts that SOL-ExecBench puts beside the sources, by name.
    cases: list[Case]
    outside: dict[str, str]  # The paths of input files, by digest.
    device: str
    architecture: str | None  # Of a GPU.
    cache: Path
    profile: str  # Its name.
    fresh_inputs: bool  # Each sample has new ones, and is no graph.

    @property
    def folders(self) -> tuple[str, str]:
        return self.reference.folder, self.solution.folder


def case_of(found: dict[str, Any]) -> Case:
    inputs, outputs = ([Operand(**one) for one in found[key]] for key in ("inputs", "outputs"))
    return Case(found["axes"], found["line"], inputs, outputs)


def enter_image(package: Package) -> None:
    try:
        if package.format == SOL:
            image.enter_sol()
        elif package.format == KERNELBOT:
            image.enter_kernelbot(package.reference.folder)
    except (SyntaxError, ValueError, OSError) as error:
        raise Refusal(INVALID_REFERENCE, f"the task's eval.py cannot be read: {error}") from error


@functools.cache
def amend_libraries(shared: str | None, outbox: str | None) -> None:
    imports.after_import(cute_cache.MODULE, cute_cache.amend)
    if shared and outbox:
        amend = functools.partial(shared_modules.amend, shared=Path(shared), outbox=Path(outbox))
        imports.after_import(shared_modules.MODULE, amend)


def unpack(request_path: str, scratch: str, *, to_read: bool = False) -> Package:
    """Also enters the cache and the source's image. The problem's files go to the scratch folder: a
    solution can write to the cache, and must not change the next trial's reference.

    `to_read` leaves the cache alone, since another trial may be using it."""
    try:
        request = json.loads(Path(request_path).read_text())
        folder, device = Path(request["cache"]), request["device"]
        packed = request["problem"], request["solution"]["packed"]
        cache.name(folder, request.get("architecture"))
        if not to_read:
            cache.enter(folder)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Refusal(FAULT, f"{request_path}: {error!r}") from error
    amend_libraries(request.get("shared"), request.get("outbox"))
    sources = Path(scratch, ".sources") if to_read else folder / "sources"
    found = bridge.unpack(*packed, scratch, str(sources / SOLUTION_PACKAGE))
    if "fault" in found:
        raise Refusal(FAULT, found["fault"])
    found["cases"] = [case_of(case) for case in found["cases"]]
    for code in ("reference", "solution"):
        found[code] = Program(**found[code])
    profile = request.get("profile", {})
    found["fresh_inputs"] = profile.get("inputs") == "fresh" and profile["timer"] != "cuda_graph"
    found["profile"] = profile.get("name", "")
    found["architecture"] = request.get("architecture")
    package = Package(**found, outside=request.get("inputs", {}), device=device, cache=folder)
    enter_image(package)
    if not to_read:
        image.answer_installs(scratch)
    return package
