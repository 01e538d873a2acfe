"""PyTorch's side of the device that the trial has open."""

import contextlib

import torch

from .draws import DrawsOn
from .failure import FAULT, Refusal


class Device:
    """The host."""

    torch_device = torch.device("cpu")

    def empty(self, size: int) -> torch.Tensor:
        return torch.empty(size, dtype=torch.uint8, device=self.torch_device)

    def drawing(self, seeds: tuple[int, ...]) -> contextlib.AbstractContextManager[object]:
        """For a task that makes its inputs from one of these seeds."""
        return contextlib.nullcontext()

    def capture(self, stream: int) -> None:
        """The trial captures this stream from now on; or with 0, none."""

    def restore_stream(self) -> None:
        """Undoes a solution's set_stream()."""

    def release_memory(self) -> None:
        """Gives back what earlier cases used, since the trial allocates apart from PyTorch."""


class Gpu(Device):
    """PyTorch's default stream is the legacy one, and its context the primary one: the trial's."""

    torch_device = torch.device("cuda", 0)

    def __init__(self) -> None:
        if not torch.cuda.is_available():
            raise Refusal(FAULT, f"PyTorch {torch.__version__} sees no GPU")
        self.stream = torch.cuda.default_stream(0)
        self.capturing = contextlib.ExitStack()
        self.pool: torch.cuda.MemPool | None = None

    def drawing(self, seeds: tuple[int, ...]) -> contextlib.AbstractContextManager[object]:
        return DrawsOn(self.torch_device, seeds)

    def capture(self, stream: int) -> None:
        """With a pool of its own, the allocator makes no call that a capture forbids."""
        self.capturing.close()
        self.stream = torch.cuda.default_stream(0)
        if stream:
            self.stream = torch.cuda.ExternalStream(stream)  # type: ignore[no-untyped-call]
            self.pool = self.pool or torch.cuda.MemPool()
            self.capturing.enter_context(torch.cuda.use_mem_pool(self.pool))
        self.restore_stream()

    def restore_stream(self) -> None:
        torch.cuda.set_stream(self.stream)

    def release_memory(self) -> None:
        torch.cuda.empty_cache()


def open_device(kind: str) -> Device:
    return Gpu() if kind == "cuda" else Device()
