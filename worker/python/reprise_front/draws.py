"""Some tasks draw their largest inputs on one CPU core, while the GPU waits. Here the GPU draws
them, from the same distributions, into the tensors that the task asked for."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

ELEMENTS_MIN = 1 << 16  # Fewer are drawn before a GPU has answered.
PART_ELEMENTS = 1 << 26

FILLS = ("normal_", "uniform_", "random_")
HEAVY_FILLS = ("cauchy_", "exponential_", "log_normal_")  # Single precision would cut their tails.
FACTORIES = ("rand", "randn", "randint")
PLAIN_OPTIONS = {"low", "high", "size", "dtype", "device", "generator"}


class DrawsOn(TorchFunctionMode):
    """Only for draws that one of the seeds decides. Any others are to be the source's own."""

    def __init__(self, device: torch.device, seeds: tuple[int, ...]):
        super().__init__()
        self.device, self.seeds = device, seeds

    def generator_for(self, like: torch.Tensor, given: Any) -> torch.Generator | None:
        """It is seeded from the CPU's, so that the seed still fixes the inputs."""
        source = given or torch.default_generator
        if like.numel() < ELEMENTS_MIN or source.initial_seed() not in self.seeds:
            return None
        seed = torch.randint(1 << 62, (), generator=source, device="cpu")
        return torch.Generator(self.device).manual_seed(int(seed))

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, ordered: Any = (), named: Any = None
    ) -> Any:
        name, named = getattr(function, "__name__", ""), named or {}
        if name in FACTORIES:
            return self.make(function, ordered, named)
        if name in FILLS + HEAVY_FILLS and ordered:
            return self.fill(function, ordered, named)
        return function(*ordered, **named)

    def make(self, function: Callable[..., Any], ordered: Any, named: dict[str, Any]) -> Any:
        place = torch.device(named.get("device") or torch.get_default_device())
        if place.type == "cpu" and named.keys() <= PLAIN_OPTIONS:
            like = function(*ordered, **named | {"device": "meta", "generator": None})
            if generator := self.generator_for(like, named.get("generator")):
                moved = named | {"device": self.device, "generator": generator}
                return function(*ordered, **moved).cpu()
        return function(*ordered, **named)

    def fill(self, function: Callable[..., Any], ordered: Any, named: dict[str, Any]) -> Any:
        tensor, *parameters = ordered
        is_plain = tensor.is_cpu and tensor.is_contiguous() and not tensor.requires_grad
        generator = is_plain and self.generator_for(tensor, named.get("generator"))
        if not generator:
            return function(*ordered, **named)
        dtype = torch.float64 if function.__name__ in HEAVY_FILLS else tensor.dtype
        for part in tensor.view(-1).split(PART_ELEMENTS):
            drawn = torch.empty(len(part), dtype=dtype, device=self.device)
            function(drawn, *parameters, **named | {"generator": generator})
            part.copy_(drawn.to(part.dtype))
        return tensor
