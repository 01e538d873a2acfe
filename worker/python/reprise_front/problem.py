"""What a trial needs of a problem in any format, for one case."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from . import trees
from .failure import Refusal


class Pair(NamedTuple):
    """For the trial to compare."""

    name: str
    found: torch.Tensor
    expected: torch.Tensor


class Problem(ABC):
    @abstractmethod
    def make(self, seed: int) -> list[Any]:
        """The arguments of a call, without given outputs. PyTorch's generators are seeded."""

    @abstractmethod
    def check(self, inputs: list[Any], outputs: Any) -> list[Pair]:
        """Runs the reference on inputs that it may change. Raises a Refusal, or leaves pairs."""

    @abstractmethod
    def may_be_fixed(self) -> bool:
        """False if the seed is known to change the inputs."""

    def vary(self, inputs: list[Any]) -> list[Any]:
        """Each float shrinks by up to half, so signs, zeros, infinities and bounds stay."""

        def shrink(tensor: torch.Tensor) -> torch.Tensor:
            if not tensor.is_floating_point() or "float4" in str(tensor.dtype):
                return tensor
            wide = tensor.detach().float() if tensor.dtype.itemsize == 1 else tensor.detach()
            factors = torch.empty_like(wide, dtype=torch.float32).uniform_(0.5, 1)
            return (wide * factors).to(tensor.dtype).requires_grad_(tensor.requires_grad)

        return list(trees.map_tensors(shrink, inputs))

    def check_other(self, inputs: list[Any], outputs: Any) -> list[Pair]:
        """The same, where the outputs are those of other inputs, and so may well be refused."""
        try:
            return self.check(inputs, outputs)
        except Refusal:
            return []

    def examine(self, solution: Callable[..., Any], make: Callable[[], list[Any]]) -> None:
        """Makes any further calls that it takes to judge the solution. May raise a Refusal."""
        return


def type_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def refuse_other_form(name: str, found: torch.Tensor, expected: torch.Tensor) -> None:
    if found.shape != expected.shape:
        shapes = f"the shape {list(found.shape)}, and the reference's {list(expected.shape)}"
        raise Refusal("incorrect_shape", f"{name} has {shapes}")
    if found.dtype != expected.dtype:
        types = f"{type_name(found.dtype)}, and the reference's {type_name(expected.dtype)}"
        raise Refusal("incorrect_dtype", f"{name} is {types}")
