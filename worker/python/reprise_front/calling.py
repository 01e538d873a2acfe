"""Calls a package's functions as its source did.

Until 2025-12-24, FlashInfer-Bench passed inputs by name and took returned outputs. Since then it
passes them in order, and outputs after them unless the solution says otherwise. A profile of that
source tells the period. Under any other, the function's parameters do."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .package import FLASHINFER, Package

Function = Callable[..., Any]

PROFILES_BY_NAME = "flashinfer-bench-2025-"
PROFILES_IN_ORDER = "flashinfer-bench-2026-"


def binding(function: Function, *ordered: str, **named: str) -> dict[str, Any] | None:
    """The parameter that each argument would go to, if the function is known to take them."""
    try:
        return dict(inspect.signature(function).bind(*ordered, **named).arguments)
    except (TypeError, ValueError):
        return None


def taking_inputs(package: Package, function: Function) -> Function:
    """A function that returns its outputs, as one that takes the inputs in order."""
    if package.format != FLASHINFER:
        return function
    names = [one.name for one in package.cases[0].inputs]
    in_order = binding(function, *names)
    by_name = binding(function, **{name: name for name in names})
    if by_name is None or by_name == in_order:
        return function

    # Names that only **kwargs would take say nothing of the period.
    is_named = package.profile.startswith(PROFILES_BY_NAME) or (
        not package.profile.startswith(PROFILES_IN_ORDER) and by_name.keys() == set(names)
    )
    if in_order is not None and not is_named:
        return function
    return lambda *inputs: function(**dict(zip(names, inputs, strict=True)))


def returns_outputs(package: Package, function: Function) -> bool:
    solution, case = package.solution, package.cases[0]
    if solution.states_style or package.format != FLASHINFER:
        return solution.returns
    if solution.returns or package.profile.startswith(PROFILES_BY_NAME):
        return True
    inputs, outputs = ([one.name for one in side] for side in (case.inputs, case.outputs))
    if binding(function, **{name: name for name in inputs}) is None:
        return False
    given = binding(function, *inputs, *outputs)
    if given is None or package.profile.startswith(PROFILES_IN_ORDER):
        return given is None

    # It takes more than the inputs, and needs no more: run(x, eps=1e-6), or run(x, y=None).
    return not any(name in given for name in outputs)


@dataclass(frozen=True)
class Entry:
    """A solution's entry point, which takes its arguments in order."""

    function: Function
    returns: bool = True
    starts_without_grad: bool = False

    def for_case(self) -> Function:
        """FlashInfer-Bench checks a case without autograd, and then times it with."""
        function, first = self.function, True

        def call(*arguments: Any) -> Any:
            nonlocal first
            if not first:
                return function(*arguments)
            first = False
            with torch.no_grad():
                return function(*arguments)

        return call if self.starts_without_grad else function


def solution_entry(package: Package, function: Function) -> Entry:
    returns = returns_outputs(package, function)
    called = taking_inputs(package, function) if returns else function
    return Entry(called, returns, package.format == FLASHINFER)


def reference_entry(package: Package, function: Function) -> Function:
    called = taking_inputs(package, function)
    return torch.no_grad()(called) if package.format == FLASHINFER else called


def in_references_order(package: Package, outputs: Any, expected: Any) -> Any:
    """In 2025, a reference that returned a dict set the order of a solution's tuple."""
    if package.profile.startswith(PROFILES_BY_NAME) and isinstance(expected, dict):
        known = {one.name for one in package.cases[0].outputs}
        names = [name for name in expected if name in known]
        if isinstance(outputs, tuple | list) and len(outputs) == len(names):
            return dict(zip(names, outputs, strict=True))
    return outputs
