"""Calls a solution before a device is taken, on tensors that have shapes and no values, so that
what it compiles when it is imported or first called is in its cache by then. Nothing here decides
anything: whatever fails is left to the first trial."""

import faulthandler
import os
import signal
import warnings
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from .. import loading
from ..imports import after_import
from ..package import KERNELBOT, Case, Package
from . import cache
from .warden import tell_package_begins

COMPILERS = (b"cpp_extension", b"triton", b"cutlass", b"flashinfer")
SECONDS_MAX = 8 * 60  # Less than the worker allows a build.

# These keep code under a key of its whole source. The others may keep what a tuning has found.
LASTING = (
    "CUTE_DSL_CACHE_DIR",
    "FLASHINFER_WORKSPACE_BASE",
    "TORCH_EXTENSIONS_DIR",
    "TRITON_CACHE_DIR",
    "TRITON_HOME",
)


def in_fork(work: Callable[[], object]) -> int:
    """The code may crash, since the tensors' addresses are 0."""
    if child := os.fork():
        return child
    try:
        work()
    finally:
        os._exit(0)


def pose_as_gpu(architecture: str) -> None:
    """Answers what code asks of a GPU before it compiles."""
    import torch

    number = cache.architecture_number(architecture)
    stream = SimpleNamespace(cuda_stream=0, synchronize=lambda: None)
    generator = torch.Generator
    os.environ.setdefault("CUTE_DSL_ARCH", f"sm_{number}{cache.suffix_of(number)}")
    os.environ.setdefault("FLASHINFER_CUDA_ARCH_LIST", cache.architecture_list(architecture))
    vars(torch.cuda).update(
        current_device=lambda: 0,
        current_stream=lambda *_, **__: stream,
        get_device_capability=lambda *_, **__: divmod(number, 10),
        synchronize=lambda *_, **__: None,
    )
    vars(torch).update(
        Generator=type("Generator", (generator,), {"__new__": lambda *_, **__: generator()})
    )
    after_import("triton", lambda triton: pose_for_triton(triton, number))


def pose_for_triton(triton: Any, number: int) -> None:
    """Each kernel is compiled and not launched, and a tuner tries each of its configurations."""

    def time_once(call: Callable[[], object], **_: object) -> list[float]:
        call()
        return [1.0] * 3

    target = triton.backends.compiler.GPUTarget("cuda", number, 32)
    run = triton.JITFunction.run
    triton.JITFunction.run = lambda *ordered, **named: run(*ordered, **named | {"warmup": True})
    triton.testing.do_bench = triton.testing.do_bench_cudagraph = time_once
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: target,
            get_current_device=lambda: 0,
            get_current_stream=lambda _=None: 0,
            get_benchmarker=lambda: time_once,
        )
    )


def call_once(package: Package, reference: Any, function: Callable[..., Any], case: Case) -> None:
    import torch

    from .. import calling, values
    from ..definition import Definition
    from ..device import Device
    from ..task import Task

    device = torch.device("cuda", 0) if package.device == "cuda" else torch.device("cpu")
    entry = calling.solution_entry(package, function)
    if package.format == KERNELBOT:
        arguments = Task(package, reference, case, Device()).make(0)
    else:
        arguments = Definition(package, reference, case, device).make(0)
    for one in () if entry.returns else case.outputs:
        arguments.append(torch.empty(one.shape or [], dtype=values.dtype_of(one), device=device))
    entry.for_case()(*arguments)


def perform(package: Package, cases: list[Case], scratch: str) -> None:
    os.close(3)
    os.setpgid(0, 0)
    faulthandler.disable()
    warnings.simplefilter("ignore")
    os.environ.update({name: scratch for name in cache.FOLDERS if name not in LASTING})
    from torch._subclasses.fake_tensor import FakeTensorMode

    if package.architecture:
        pose_as_gpu(package.architecture)
    tell_package_begins()
    reference = loading.load_reference(package)
    with FakeTensorMode(allow_non_fake_inputs=True):
        function = loading.load_solution(package)
        for case in cases:
            os.waitpid(in_fork(lambda: call_once(package, reference, function, case)), 0)  # noqa: B023


def forget_tunings(package: Package) -> None:
    """Their times were made up. A tuner of the solution's own may have written beside it."""
    sources = set(map(Path, package.solution.paths("")))
    kept = sources.union(*(path.parents for path in sources))
    for path in sorted(set(Path(package.solution.folder).rglob("*")) - kept, reverse=True):
        path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()
    for path in package.cache.glob(f"{cache.FOLDERS['TRITON_CACHE_DIR']}/*/*.autotune.json"):
        path.unlink()


def rehearse(package: Package, indexes: list[int], scratch: str) -> None:
    """Each case once in the life of a cache, even if that is cut short, as by a sandbox's limit."""
    marks = {index: package.cache / f"rehearsed-{index}" for index in indexes}
    cases = [package.cases[index] for index, mark in marks.items() if not mark.exists()]
    texts = [Path(path).read_bytes() for path in package.solution.paths(".py")]
    unfinished = package.cache / "rehearsing"
    if cases and any(word in text for text in texts for word in COMPILERS):
        for mark in (unfinished, *marks.values()):
            mark.touch()
        child = in_fork(lambda: perform(package, cases, scratch))
        signal.signal(signal.SIGALRM, lambda *_: os.killpg(child, signal.SIGKILL))
        signal.alarm(SECONDS_MAX)
        os.waitpid(child, 0)
        signal.alarm(0)
    if unfinished.exists():
        forget_tunings(package)
        unfinished.unlink()
