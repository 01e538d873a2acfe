"""Lets code that names "cuda" run unchanged on PyTorch for the CPU, beside the stand-in GPU.

A test double: the CPU does a kernel's work, and the stand-in is given a launch of a fixed length
for each call. Each library is changed as soon as it has been imported.
"""

import ctypes
import functools
import importlib
import importlib.machinery
import os
import sys
import time

CALL_NS = 100_000
FACTORIES = (
    *("empty", "zeros", "ones", "full", "rand", "randn", "randint"),
    *("empty_like", "zeros_like", "ones_like", "full_like", "rand_like", "randn_like"),
    *("randperm", "arange", "linspace", "eye", "tensor", "as_tensor", "empty_strided"),
)


def on_cpu(torch, function):
    def moved(value):
        names_gpu = isinstance(value, str | torch.device) and str(value).startswith("cuda")
        return "cpu" if names_gpu else value

    @functools.wraps(function)
    def call(*arguments, **options):
        return function(*map(moved, arguments), **{key: moved(v) for key, v in options.items()})

    return call


class Event:
    """For an evaluator, which has no stand-in GPU."""

    def __init__(self, **_):
        self.at_ns = 0

    def record(self, *_):
        self.at_ns = time.perf_counter_ns()

    def elapsed_time(self, end):
        return (end.at_ns - self.at_ns) / 1e6


def change_torch(torch):
    class Generator(torch.Generator):
        def __new__(cls, device="cpu"):
            return super().__new__(cls)

    for name in FACTORIES:
        setattr(torch, name, on_cpu(torch, getattr(torch, name)))
    torch.Tensor.to = on_cpu(torch, torch.Tensor.to)
    torch.Tensor.cuda = lambda tensor, *_, **__: tensor
    torch.Generator = Generator
    vars(torch.cuda).update(Event=Event, synchronize=lambda *_: None)


class Unbuilt:
    def __getattr__(self, name):
        raise RuntimeError(f"{name} is CUDA code, which the stand-ins cannot run")


def change_extensions(module):
    real = module.load_inline

    def load_inline(name, cpp_sources, cuda_sources=None, *arguments, **options):
        if cuda_sources:
            print(f"stand-in: the CUDA extension {name} is not built", file=sys.stderr)
            return Unbuilt()
        return real(name, cpp_sources, cuda_sources, *arguments, **options)

    module.load_inline = load_inline


@functools.cache
def find_kernel():
    driver = ctypes.CDLL("libcuda.so.1")
    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    assert driver.cuModuleLoadData(ctypes.byref(module), b".entry") == 0
    assert driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"test_double") == 0
    return driver, kernel


def launch():
    driver, kernel = find_kernel()
    values = [ctypes.c_uint64(value) for value in (0, 0, 0, CALL_NS)]
    parameters = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    stream = ctypes.c_void_p(sys.modules["torch"].cuda.current_stream())
    assert driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, None) == 0


def change_loading(module):
    real = module.load_solution

    def load_solution(package):
        solution = real(package)

        def call(*arguments, **options):
            result = solution(*arguments, **options)
            launch()
            return result

        return call

    module.load_solution = load_solution


CHANGES = {
    "torch": change_torch,
    "torch.utils.cpp_extension": change_extensions,
    "reprise_front.device": lambda _: importlib.import_module("torch_cuda"),
    "reprise_front.loading": change_loading,
}


class Finder:
    def find_spec(self, name, path, target=None):
        spec = name in CHANGES and importlib.machinery.PathFinder.find_spec(name, path, target)
        if not spec:
            return None
        execute = spec.loader.exec_module

        def exec_module(module):
            execute(module)
            CHANGES[name](module)

        spec.loader.exec_module = exec_module
        return spec


def install(libraries):
    """An environment's .pth files may be read twice."""
    if not any(isinstance(finder, Finder) for finder in sys.meta_path):
        os.environ["STANDIN_FOLDER"] = libraries
        sys.meta_path.insert(0, Finder())
