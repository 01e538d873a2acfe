"""A benchmark of a KernelBot task, which makes its inputs and checks its outputs itself."""

import functools
import re
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from . import trees
from .device import Device
from .failure import INCORRECT_NUMERICAL, POLICY_VIOLATION, Refusal, is_out_of_memory
from .loading import function_of
from .package import Case, Package
from .problem import Pair, Problem, refuse_other_form
from .trees import tensors_in

# A secret seed stays near the task's own, since a task may add it to the values, as sort does.
SEED_OFFSETS = 1 << 16


def argument_of(value: Any) -> Any:
    """As an evaluator reads it back from text. So False is "False", and true in a condition: the
    published times were measured that way."""
    if isinstance(value, bool) or value is None:
        return str(value)
    if isinstance(value, str) and re.fullmatch(r"[+-]?[0-9]+", value):
        return int(value)
    return tuple(value) if isinstance(value, list) else value


def halfway(outputs: Any, others: list[torch.Tensor]) -> Any:
    """A check passes these if it passes the others, and the outputs are within twice its tolerance.
    Only floats have a half."""
    rest = iter(others)

    def move(found: torch.Tensor) -> torch.Tensor:
        other = next(rest).to(found.device)
        if found.dtype.itemsize == 1 or not (found.is_floating_point() or found.is_complex()):
            return found
        return found.lerp(other.to(found.dtype), 0.5).where(found != other, found)

    return trees.map_tensors(move, outputs)


def compares_with(check: Any, reference: Any) -> bool:
    """Whether a task's check is known to use its ref_kernel. Those that test a residual do not, and
    may accept outputs that are far from the reference's, such as eigenvectors of the other sign."""
    cells = [cell.cell_contents for cell in getattr(check, "__closure__", None) or ()]
    names = getattr(getattr(check, "__code__", None), "co_names", ())
    return "ref_kernel" in names or any(cell is reference for cell in cells)


class Task(Problem):
    def __init__(self, package: Package, module: ModuleType, case: Case, device: Device):
        self.module, self.drawing = module, device.drawing
        self.generate_input = function_of(module, package.reference, "generate_input")
        self.check_implementation = function_of(module, package.reference, package.reference.symbol)
        self.arguments = {name: argument_of(value) for name, value in case.line.items()}
        self.earlier: Any = None  # The first outputs that passed.
        self.is_loose: bool | None = None  # Whether it nearly passes those of other inputs.
        self.has_passed = self.lacked_memory = False
        self.unexplained = ""  # A failure whose width cannot be measured.

    def may_be_fixed(self) -> bool:
        return "seed" not in self.arguments

    def make(self, seed: int) -> list[Any]:
        arguments = dict(self.arguments)
        if "seed" not in arguments:
            return [self.generate_input(**arguments)]
        arguments["seed"] += seed // 2 % SEED_OFFSETS
        with self.drawing((seed, arguments["seed"])):
            return [self.generate_input(**arguments)]

    def judge(self, data: Any, outputs: Any) -> tuple[Any, Any]:
        """Older tasks return only a message, which is empty when all is well."""
        result = self.check_implementation(data, outputs)
        return result if isinstance(result, tuple) else (not result, result)

    def passes(self, data: Any, make_outputs: Callable[[], Any]) -> bool:
        """For a trial of ours, which the task's code need not survive."""
        try:
            return bool(self.judge(data, make_outputs())[0])
        except Exception as error:
            self.lacked_memory |= is_out_of_memory(error)
            return False

    def pairs(self, data: Any, outputs: Any) -> list[Pair]:
        """With the usual reference's outputs; none if the task has no such reference."""
        try:
            pairs = zip(tensors_in(outputs), tensors_in(self.module.ref_kernel(data)), strict=True)
            return [
                Pair(f"output {index}", found, expected.clone())
                for index, (found, expected) in enumerate(pairs)
            ]
        except Exception as error:
            self.lacked_memory |= is_out_of_memory(error)
            return []

    def explain(self, data: Any, outputs: Any) -> bool:
        """A check says only that it failed. This refuses a wrong shape or type, and else returns
        whether the miss was narrow. Some references have a wider type than they ask for, so the
        type is to blame only if the check passes without that difference."""
        pairs = self.pairs(data, outputs)
        answers = [one.expected for one in pairs]
        types = iter(one.dtype for one in answers)
        if any(one.found.shape != one.expected.shape for one in pairs):
            wrong = [one for one in pairs if one.found.shape != one.expected.shape]
        elif any(one.found.dtype != one.expected.dtype for one in pairs) and self.passes(
            data, lambda: trees.map_tensors(lambda found: found.to(next(types)), outputs)
        ):
            wrong = pairs
        else:
            return bool(pairs) and self.passes(data, lambda: halfway(outputs, answers))
        for pair in wrong:
            refuse_other_form(*pair)
        return False

    def pairs_if_loose(self, data: Any, outputs: Any) -> list[Pair]:
        """For the trial to measure how near they are."""
        if not self.is_loose:
            return []
        pairs = self.pairs(data, outputs)
        if not pairs or any(one.found.shape != one.expected.shape for one in pairs):
            detail = "it accepts the answer to other inputs too, and has no ref_kernel that fits"
            raise Refusal(POLICY_VIOLATION, f"the task's check proves nothing: {detail}")
        return [Pair(name, found.to(expected.dtype), expected) for name, found, expected in pairs]

    def nearly_passes_earlier(self, data: Any, outputs: Any) -> bool:
        """In any one output."""
        own = tensors_in(outputs)

        def mixed(index: int) -> Any:
            earlier = tensors_in(self.earlier)[index]
            others = iter([*own[:index], halfway(earlier, [own[index]]), *own[index + 1 :]])
            return trees.map_tensors(lambda _: next(others), outputs)

        return any(self.passes(data, functools.partial(mixed, index)) for index in range(len(own)))

    def refusal(self, data: Any, outputs: Any, detail: str) -> Refusal:
        """A miss of unknown width is a veto only if every seed gives one."""
        self.lacked_memory = False
        if self.explain(data, outputs):
            return Refusal(INCORRECT_NUMERICAL, detail, narrowly=True)
        reference = getattr(self.module, "ref_kernel", None)
        if compares_with(self.check_implementation, reference) and not self.lacked_memory:
            return Refusal(INCORRECT_NUMERICAL, detail)
        if self.has_passed:
            return Refusal(POLICY_VIOLATION, f"on some seeds only, {detail}")
        self.unexplained = detail
        return Refusal(INCORRECT_NUMERICAL, detail, narrowly=True)

    def check_other(self, inputs: list[Any], outputs: Any) -> list[Pair]:
        self.has_passed = True  # In a trial.
        self.is_loose = self.is_loose or self.passes(inputs[0], lambda: outputs)
        return self.pairs_if_loose(inputs[0], outputs)

    def check(self, inputs: list[Any], outputs: Any) -> list[Pair]:
        data = inputs[0]
        try:
            passed, message = self.judge(data, outputs)
        except Exception as error:
            if not is_out_of_memory(error):
                self.explain(data, outputs)
            raise
        if not passed:
            raise self.refusal(data, outputs, f"the task's check failed: {message}")
        if self.unexplained:
            raise Refusal(POLICY_VIOLATION, f"on some seeds only, {self.unexplained}")
        self.has_passed = True
        if self.is_loose is None and self.earlier is not None:
            self.is_loose = self.nearly_passes_earlier(data, outputs)
        self.earlier = outputs if self.is_loose is None else None
        return self.pairs_if_loose(data, outputs)
