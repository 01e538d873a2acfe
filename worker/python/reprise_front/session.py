"""The steps that the trial library asks for, in the order of enum step in ../bridge.h."""

import gc
import random
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from . import bridge, loading
from .bridge import Piece
from .build import refuse_other_evaluators
from .call_tensors import CallTensors
from .definition import Definition
from .device import open_device
from .failure import COMPILE_ERROR, FAULT, INVALID_REFERENCE, RUNTIME_ERROR, Refusal, refusal_of
from .guard import make_guard
from .package import KERNELBOT, Package
from .problem import Problem
from .task import Task

CODE_REFERENCE = 1


def seed_generators(seed: int) -> None:
    """A problem's code may draw from any of them."""
    random.seed(seed)
    torch.manual_seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed % (1 << 32))


def failing_with(error: ImportError) -> Callable[..., Any]:
    """A failed load is a compile error. A missing import is none, so it fails the first call."""

    def call(*_: Any) -> None:
        raise error

    return call


class Session:
    reference: ModuleType
    solution: Callable[..., Any]
    problem: Problem
    new_tensors: Callable[[], CallTensors]

    def __init__(self, package: Package):
        self.package = package
        self.device = open_device(package.device)
        self.tensors: dict[int, CallTensors] = {}
        self.remember, self.watch = make_guard(*package.folders)

    def load(self, code: int, *_: int) -> None:
        if code == CODE_REFERENCE:
            refuse_other_evaluators(self.package)
            self.reference = loading.load_reference(self.package)
            self.remember()
        else:
            try:
                self.solution = loading.load_solution(self.package)
            except ImportError as error:
                self.solution = failing_with(error)
            gc.freeze()  # No collection has to walk the libraries again, in a timed call or not.

    def open(self, index: int, shift_max: int, lasting: int) -> None:
        package, device = self.package, self.device
        case = package.cases[index]
        self.tensors.clear()
        gc.collect()
        device.release_memory()
        self.new_tensors = lambda: CallTensors(device, package, case, shift_max, bool(lasting))
        if package.format == KERNELBOT:
            self.problem = Task(package, self.reference, case)
        else:
            self.problem = Definition(package, self.reference, case, device.torch_device)

    def stream(self, stream: int, *_: int) -> None:
        self.device.capture(stream)

    def make(self, index: int, seed: int, _: int) -> list[Piece]:
        if index not in self.tensors:
            self.tensors[index] = self.new_tensors()
        seed_generators(seed)
        return self.tensors[index].offer(self.problem.make(seed))

    def stage(self, index: int, shift: int, staging: int) -> list[Piece]:
        self.device.restore_stream()
        return self.tensors[index].stage(shift, staging)

    def call(self, index: int, drops: int, _: int) -> None:
        """All of this is timed. So a result is freed here only where the source does that."""
        tensors = self.tensors[index]
        result = self.solution(*tensors.arguments)
        if not drops:
            tensors.results.append(result)

    def collect(self, index: int, keep: int, _: int) -> list[Piece]:
        return self.tensors[index].collect(bool(keep))

    def restore(self, index: int, *_: int) -> list[Piece]:
        return self.tensors[index].restore()

    def check(self, index: int, stale: int, _: int) -> list[Piece]:
        return self.tensors[index].check(self.problem, bool(stale))

    def run(self, request: str) -> bool:
        folders, convert = self.package.folders, refusal_of

        def blame(status: str) -> Callable[[BaseException], Refusal]:
            return lambda error: convert(error, status, folders)

        steps: list[tuple[bridge.Step, str]] = [
            (self.load, COMPILE_ERROR),  # The trial knows whose code it was.
            (self.watch, RUNTIME_ERROR),
            (self.open, INVALID_REFERENCE),
            (self.stream, FAULT),
            (self.make, INVALID_REFERENCE),
            (self.stage, RUNTIME_ERROR),
            (self.call, RUNTIME_ERROR),
            (self.collect, RUNTIME_ERROR),
            (self.restore, RUNTIME_ERROR),
            (self.check, INVALID_REFERENCE),
        ]
        return bridge.run(request, [(step, blame(status)) for step, status in steps])
