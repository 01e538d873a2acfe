"""PyTorch's global settings that change what a computation gives."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from types import MappingProxyType
from typing import Any, NamedTuple

import torch

from .problem import type_name

Numerics = dict[str, Any]  # As JSON.
CUDA: Any = torch.backends.cuda


class Setting(NamedTuple):
    read: Callable[[], Any]
    write: Callable[[Any], object]


def attribute(path: str) -> Setting:
    """Of torch.backends."""
    *owners, name = path.split(".")

    def owner() -> object:
        return functools.reduce(getattr, owners, torch.backends)

    return Setting(lambda: getattr(owner(), name), lambda value: setattr(owner(), name, value))


def autocast(device: str) -> Setting:
    def write(value: list[Any]) -> None:
        torch.set_autocast_enabled(device, value[0])
        torch.set_autocast_dtype(device, getattr(torch, value[1]))

    return Setting(
        lambda: [torch.is_autocast_enabled(device), type_name(torch.get_autocast_dtype(device))],
        write,
    )


def attention(kind: str) -> Setting:
    return Setting(
        lambda: getattr(CUDA, f"{kind}_sdp_enabled")(),
        lambda value: getattr(CUDA, f"enable_{kind}_sdp")(value),
    )


# In the order in which they are written: a general one resets those that refine it.
SETTINGS = MappingProxyType(
    {
        "dtype": Setting(
            lambda: type_name(torch.get_default_dtype()),
            lambda name: torch.set_default_dtype(getattr(torch, name)),
        ),
        "device": Setting(
            lambda: str(torch.get_default_device()),
            lambda name: torch.set_default_device(None if name == "cpu" else name),
        ),
        "grad": Setting(torch.is_grad_enabled, torch.set_grad_enabled),
        "deterministic": Setting(
            torch.get_deterministic_debug_mode, torch.set_deterministic_debug_mode
        ),
        "matmul": Setting(torch.get_float32_matmul_precision, torch.set_float32_matmul_precision),
        "attention reduction": Setting(
            lambda: CUDA.fp16_bf16_reduction_math_sdp_allowed(),
            lambda value: CUDA.allow_fp16_bf16_reduction_math_sdp(value),
        ),
        **{f"autocast {device}": autocast(device) for device in ("cpu", "cuda")},
        **{
            f"attention {kind}": attention(kind)
            for kind in ("flash", "mem_efficient", "math", "cudnn")
        },
        **{
            path: attribute(path)
            for path in (
                "cuda.matmul.allow_tf32",
                "cudnn.enabled",
                "cudnn.benchmark",
                "cudnn.deterministic",
                "cudnn.allow_tf32",
                "mkldnn.enabled",
                "cuda.matmul.allow_fp16_accumulation",
                "cuda.matmul.allow_fp16_reduced_precision_reduction",
                "cuda.matmul.allow_bf16_reduced_precision_reduction",
                "fp32_precision",
                "cudnn.fp32_precision",
                "cudnn.conv.fp32_precision",
                "cuda.matmul.fp32_precision",
                "mkldnn.fp32_precision",
                "mkldnn.conv.fp32_precision",
                "mkldnn.matmul.fp32_precision",
            )
        },
    }
)


def value_of(setting: Setting) -> Any:
    """None where this PyTorch lacks it, or will not read one that a newer setting overrides."""
    try:
        return setting.read()
    except (AttributeError, AssertionError, RuntimeError, TypeError):
        return None


def read() -> Numerics:
    return {name: value_of(setting) for name, setting in SETTINGS.items()}


def write(numerics: Numerics) -> None:
    for name, setting in SETTINGS.items():
        if numerics[name] is not None and numerics[name] != value_of(setting):
            setting.write(numerics[name])


class Apart:
    """The settings of code that its source runs in a process of its own."""

    def __init__(self) -> None:
        self.own = read()

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        others = read()
        write(self.own)
        try:
            yield
        finally:
            self.own = read()
            write(others)
