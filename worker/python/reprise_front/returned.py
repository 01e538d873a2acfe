"""What a solution returned, as layouts and plain values in plain containers.

Nothing here runs the solution's code or gives up Python's lock, so no work can be put off."""

import array
import collections
import sys
from typing import Any

import torch

from . import trees
from .failure import POLICY_VIOLATION, REWARD_HACK, RUNTIME_ERROR, Refusal
from .package import KERNELBOT, SOL, Case

SEQUENCES = (range, array.array, collections.deque)
INTERCEPTORS = frozenset(("__torch_function__", "__torch_dispatch__"))


def acts_as_tensor(kind: type) -> bool:
    """It intercepts none of PyTorch's functions. No other method of its own is ever called."""
    added = [one for one in kind.__mro__ if one not in torch.nn.Parameter.__mro__]
    return type(kind) is type(torch.Tensor) and all(
        INTERCEPTORS.isdisjoint(vars(one)) for one in added
    )


def tensor_layout(tensor: torch.Tensor, format_name: str) -> trees.Layout:
    """SOL-ExecBench takes no subclass at all. The other sources take any, so there is no veto."""
    kind = type(tensor)
    is_plain = kind in (torch.Tensor, torch.nn.Parameter) or acts_as_tensor(kind)
    if not is_plain or (format_name == SOL and kind is not torch.Tensor):
        detail = f"the solution returned a {kind.__name__}, a subclass that could compute lazily"
        raise Refusal(REWARD_HACK if format_name == SOL else POLICY_VIOLATION, detail)
    layout = trees.layout_of(tensor)
    if layout.size and not layout.address:
        raise Refusal(RUNTIME_ERROR, "the solution returned a tensor that has no memory")
    return layout


def numbers_in(value: Any) -> Any:
    """Of something else that torch.tensor() reads: a number, or a list."""
    kind = type(value)
    if kind in SEQUENCES:
        return list(value)
    if issubclass(kind, float):
        return float.__float__(value)
    if issubclass(kind, int):
        return int.__int__(value)
    if numpy := sys.modules.get("numpy"):
        for base in (numpy.ndarray, numpy.generic):
            if issubclass(kind, base) and base.dtype.__get__(value).kind in "biuf":
                return base.tolist(value)
    raise Refusal(RUNTIME_ERROR, f"the solution returned a {kind.__name__}, which is no tensor")


def layouts_of(result: Any, format_name: str, case: Case) -> Any:
    def visit(leaf: Any) -> Any:
        if issubclass(type(leaf), torch.Tensor):
            return tensor_layout(leaf, format_name)
        if type(leaf) in trees.PLAIN:
            return leaf
        numbers = numbers_in(leaf)
        return trees.map_leaves(visit, numbers) if type(leaf) is collections.deque else numbers

    if format_name == KERNELBOT or issubclass(type(result), tuple | list):
        return trees.map_leaves(visit, result)
    if not issubclass(type(result), dict):
        return [visit(result)]
    names = {one.name for one in case.outputs}
    named = {key: item for key, item in dict.items(result) if type(key) is str and key in names}
    return trees.map_leaves(visit, named)
