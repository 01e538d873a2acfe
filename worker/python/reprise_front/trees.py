"""Tensors in nested tuples, lists and dicts, and the bytes that they lie in."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch

PLAIN = (type(None), bool, int, float, str)

# Unlike torch.Tensor or one of its instances, this class cannot be patched.
BASE: Any = torch._C.TensorBase
NO_OVERRIDES: Any = torch._C.DisableTorchFunction


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """A container of a subclass becomes a plain one, and none of its own methods runs."""
    kind = type(tree)
    if issubclass(kind, tuple):
        return tuple(map_leaves(function, item) for item in tuple.__iter__(tree))
    if issubclass(kind, list):
        return [map_leaves(function, item) for item in list.__iter__(tree)]
    if issubclass(kind, dict):
        return {key: map_leaves(function, item) for key, item in dict.items(tree)}
    return function(tree)


def map_tensors(function: Callable[[torch.Tensor], Any], tree: Any) -> Any:
    """Other leaves are copied."""

    def visit(leaf: Any) -> Any:
        return function(leaf) if isinstance(leaf, torch.Tensor) else copy.deepcopy(leaf)

    return map_leaves(visit, tree)


@dataclass(frozen=True)
class Layout:
    """Where a tensor lay, and all that it takes to make it again from a copy of those bytes."""

    address: int
    size: int  # In bytes, from its first element to its last.
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device
    negated: bool  # PyTorch may leave a sign or a conjugation to whoever reads the bytes.
    conjugated: bool

    def view(
        self, memory: torch.UntypedStorage, offset: int = 0, tensor: torch.Tensor | None = None
    ) -> torch.Tensor:
        """A new tensor, or the given one, over that memory."""
        if tensor is None:
            tensor = torch.empty(0, dtype=self.dtype, device=memory.device)
        first = offset // self.dtype.itemsize
        BASE.set_(tensor, memory, first, self.shape, self.strides)
        if self.negated or self.conjugated:
            torch._C._set_neg(tensor, self.negated)
            torch._C._set_conj(tensor, self.conjugated)
        return tensor


def layout_of(tensor: torch.Tensor) -> Layout:
    """It runs no code of a package, and keeps Python's lock."""
    with NO_OVERRIDES():
        shape, strides = tuple(BASE.size(tensor)), BASE.stride(tensor)
        dtype, device = BASE.dtype.__get__(tensor), BASE.device.__get__(tensor)
        last = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        size = 0 if 0 in shape else (last + 1) * dtype.itemsize
        flags = BASE.is_neg(tensor), BASE.is_conj(tensor)
        return Layout(BASE.data_ptr(tensor), size, shape, strides, dtype, device, *flags)


def form_of(tree: Any) -> tuple[Any, list[int]]:
    """All that a tree is apart from its tensors' values, and where its storages lie. Two forms are
    never equal if they have a leaf that could hide values of its own."""
    storages: dict[int, int] = {}

    def visit(leaf: Any) -> Any:
        if not isinstance(leaf, torch.Tensor):
            return leaf if type(leaf) in (*PLAIN, torch.dtype, torch.device) else object()
        layout, storage = layout_of(leaf), leaf.untyped_storage()
        place = storages.setdefault(storage.data_ptr(), len(storages)) if layout.size else None
        within = place, storage.nbytes(), leaf.storage_offset()
        return replace(layout, address=0), within, leaf.requires_grad

    return map_leaves(visit, tree), list(storages)


def clone(tensor: torch.Tensor) -> torch.Tensor:
    """By bytes, which keeps any strides and suits every type."""
    layout = layout_of(tensor)
    memory = torch.empty(0, dtype=torch.uint8, device=tensor.device)
    first = int(tensor.storage_offset()) * tensor.dtype.itemsize
    BASE.set_(memory, tensor.untyped_storage(), first, (layout.size,), (1,))
    return layout.view(memory.clone().untyped_storage()).requires_grad_(tensor.requires_grad)


def tensors_in(tree: Any) -> list[torch.Tensor]:
    leaves: list[Any] = []
    map_leaves(leaves.append, tree)
    return [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]


def have_equal_bytes(first: torch.Tensor, second: torch.Tensor) -> bool:
    ours, theirs = (
        one.detach().contiguous().flatten().view(torch.uint8) for one in (first, second)
    )
    return torch.equal(ours, theirs)
