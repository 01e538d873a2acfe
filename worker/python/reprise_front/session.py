"""The steps that the trial library asks for, in the order of enum step in ../bridge.h."""

import contextlib
import ctypes
import gc
import random
import secrets
import sys
from collections.abc import Callable
from dataclasses import replace
from types import ModuleType
from typing import Any

import torch

from . import bridge, calling, exhibit, loading, numerics, trees
from .bridge import Piece
from .call_tensors import OTHER, SEED, CallTensors
from .definition import Definition
from .device import open_device
from .failure import COMPILE_ERROR, FAULT, INVALID_REFERENCE, RUNTIME_ERROR, Refusal, refusal_of
from .guard import make_guard
from .indexer import Indexer
from .package import FLASHINFER, KERNELBOT, Package
from .problem import Problem
from .sampling import Sampling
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


def kind_of(package: Package) -> type[Definition]:
    if package.format == FLASHINFER and package.op_type == "sampling":
        return Sampling
    if package.format == FLASHINFER and package.name.startswith("dsa_topk_indexer"):
        return Indexer
    return Definition


class Session:
    reference: ModuleType
    solution: Callable[..., Any]  # The entry, for the open case.
    problem: Problem
    is_fixed: bool  # No seed changes its inputs.
    new_tensors: Callable[[], CallTensors]

    def __init__(self, package: Package):
        self.package = package
        self.device = open_device(package.device)
        self.entry: calling.Entry | None = None  # The independent check has none.
        self.tensors: dict[int, CallTensors] = {}
        self.remember, self.watch = make_guard(*package.folders)

        # Only FlashInfer-Bench runs the problem's code in another process than the solution.
        self.shares_numerics = package.format != FLASHINFER
        self.as_problem = contextlib.nullcontext if self.shares_numerics else numerics.Apart()
        self.checked_under = numerics.read()

    def load(self, code: int, *_: int) -> None:
        if code == CODE_REFERENCE:
            with self.as_problem():
                self.reference = loading.load_reference(self.package)
            self.remember()
        else:
            try:
                function = loading.load_solution(self.package)
            except ImportError as error:
                function = failing_with(error)
            self.entry = calling.solution_entry(self.package, function)
            solution = replace(self.package.solution, returns=self.entry.returns)
            self.package = replace(self.package, solution=solution)
            gc.freeze()  # No collection has to walk the libraries again, in a timed call or not.

    def open(self, index: int, shift_max: int, lasting: int) -> list[Piece]:
        package, device = self.package, self.device
        case = package.cases[index]
        if self.entry:
            self.solution = self.entry.for_case()
        self.tensors.clear()
        gc.collect()
        device.release_memory()
        self.new_tensors = lambda: CallTensors(device, package, case, shift_max, bool(lasting))
        if package.format == KERNELBOT:
            self.problem = Task(package, self.reference, case, device)
        else:
            with self.as_problem():
                self.problem = kind_of(package)(package, self.reference, case, device.torch_device)
        self.is_fixed = False
        self.is_fixed = self.problem.may_be_fixed() and self.makes_the_same_twice()
        return [Piece()] if self.is_fixed else []

    def makes_the_same_twice(self) -> bool:
        """And has a float to vary."""
        first, second = (trees.tensors_in(self.inputs_of(seed)) for seed in (0, 2))
        is_same = len(first) == len(second) and all(map(trees.have_equal_bytes, first, second))
        return is_same and any(one.is_floating_point() for one in first)

    def stream(self, stream: int, *_: int) -> None:
        self.device.capture(stream)

    def inputs_of(self, seed: int) -> list[Any]:
        """../../trial/seed.h says why an odd seed varies them. A generator would tell its seed to
        the solution, which could then make the inputs of a later call."""
        seed_generators(seed)
        with self.as_problem():
            inputs = self.problem.make(seed)
            if self.is_fixed and seed % 2:
                seed_generators(seed)
                inputs = self.problem.vary(inputs)
        seed_generators(secrets.randbits(64))
        return inputs

    def make(self, index: int, seed: int, _: int) -> list[Piece]:
        if index not in self.tensors:
            self.tensors[index] = self.new_tensors()
        return self.tensors[index].offer(self.inputs_of(seed))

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

    def check(self, index: int, question: int, seed: int) -> list[Piece]:
        """A trial holds on to a call's inputs, where the independent check makes them again."""
        if question in (SEED, OTHER):
            self.take_over_numerics()
            self.tensors[index].kept_inputs = self.inputs_of(seed)
            self.take_over_numerics()
        self.checked_under = numerics.read()
        with self.as_problem():
            return self.tensors[index].check(self.problem, question)

    def take_over_numerics(self) -> None:
        if self.shares_numerics:
            numerics.write(self.checked_under)

    def examine(self, _: int, seed: int, __: int) -> None:
        self.problem.examine(self.solution, lambda: self.inputs_of(seed))

    def save(self, index: int, *_: int) -> list[Piece]:
        return [Piece(name=exhibit.describe(self.tensors[index].kept_outputs, self.checked_under))]

    def recall(self, index: int, description: int, _: int) -> list[Piece]:
        tensors = self.tensors[index] = self.new_tensors()
        tensors.kept_outputs, self.checked_under = exhibit.read(ctypes.string_at(description))
        return [Piece(bytes=one.size) for one in tensors.kept_layouts()]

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
            (self.examine, RUNTIME_ERROR),
            (self.save, RUNTIME_ERROR),
            (self.recall, RUNTIME_ERROR),
            (lambda *_: self.device.release_memory(), FAULT),
        ]
        return bridge.run(request, [(step, blame(status)) for step, status in steps])
