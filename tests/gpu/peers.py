"""Times a library that the worker compiled with another tool, and writes each case's median in ns.

Usage: peers.py do_bench|profiler PACKAGE LIBRARY KERNEL OUTPUT
       peers.py python PACKAGE FILE OUTPUT   (a Python kernel under do_bench: means and medians)
"""

import ctypes
import functools
import importlib
import json
import statistics
import sys
import tempfile
from pathlib import Path

WARMUP = 10
SAMPLES = 50
ROUNDS = 3
DEVICE_TYPES = {"cpu": 1, "cuda": 2}
# DLPack's code and bits, for the types that the packages of this test use.
TYPES = {"float32": (2, 32), "bfloat16": (4, 16), "int64": (0, 64)}


class DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


def describe(address, device, dtype, shape):
    sizes = (ctypes.c_int64 * len(shape))(*shape)
    return DLTensor(address, DEVICE_TYPES[device], 0, len(shape), *TYPES[dtype], 1, sizes, None, 0)


def bind(library, inputs, outputs, stream):
    """A call of the library's entry point on lists of DLTensor."""
    entry = ctypes.CDLL(str(library)).run
    entry.argtypes = [ctypes.POINTER(DLTensor), ctypes.POINTER(DLTensor), ctypes.c_void_p]
    arrays = [(DLTensor * len(tensors))(*tensors) for tensors in (inputs, outputs)]

    def call():
        if status := entry(*arrays, stream):
            raise RuntimeError(f"the kernel returned {status}")

    return call


def make_tensors(torch, definition, case, device):
    """The inputs and the outputs of a case."""
    axes = {name: axis.get("value") for name, axis in definition["axes"].items()} | case["axes"]

    def make(name, spec):
        dtype = getattr(torch, spec["dtype"])
        if spec["shape"] is None:
            return torch.tensor(case["inputs"][name]["value"], dtype=dtype)
        return torch.randn([axes[axis] for axis in spec["shape"]], dtype=dtype, device=device)

    return [[make(*item) for item in definition[side].items()] for side in ("inputs", "outputs")]


def describe_all(tensors):
    return [
        describe(t.data_ptr(), t.device.type, str(t.dtype).removeprefix("torch."), t.shape)
        for t in tensors
    ]


def with_do_bench(call):
    from triton.testing import do_bench

    return do_bench(call, return_mode="median") * 1e6


def kernel_median_ns(trace, kernel):
    """From a Chrome trace, which counts in microseconds."""
    events = [event for event in trace["traceEvents"] if event.get("cat") == "kernel"]
    durations = [event["dur"] for event in events if kernel in event["name"]]
    if len(durations) < SAMPLES:
        raise RuntimeError(f"the profiler saw {len(durations)} launches of {kernel}, too few")
    return statistics.median(durations[-SAMPLES:]) * 1000


def with_profiler(torch, call, kernel):
    """L2 is flushed before each call, as Reprise and do_bench flush it."""
    l2_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    flush = torch.empty(2 * l2_bytes, dtype=torch.uint8, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(WARMUP + SAMPLES):
            flush.zero_()
            call()
            torch.cuda.synchronize()
    with tempfile.TemporaryDirectory() as folder:
        profile.export_chrome_trace(f"{folder}/trace.json")
        return kernel_median_ns(json.loads(Path(folder, "trace.json").read_text()), kernel)


def each_case(torch, package):
    definition = json.loads(Path(package, "definition.json").read_text())
    for line in Path(package, "workload.jsonl").read_text().splitlines():
        yield make_tensors(torch, definition, json.loads(line), "cuda")


def time_python(package, file, output):
    """In three rounds of 10 and 50 ms, as FlashInfer-Bench called do_bench."""
    import torch
    from triton.testing import do_bench

    sys.path.insert(0, package)
    run = importlib.import_module(file.removesuffix(".py")).run
    cases = []
    for inputs, outputs in each_case(torch, package):
        call = functools.partial(run, *inputs, *outputs)
        rounds = [do_bench(call, warmup=10, rep=50, return_mode="all") for _ in range(ROUNDS)]
        kinds = {"mean": statistics.mean, "median": statistics.median}
        cases.append({name: statistics.mean(map(of, rounds)) * 1e6 for name, of in kinds.items()})
    Path(output).write_text(json.dumps(cases))


def time_library(tool, package, library, kernel, output):
    import torch

    medians = []
    for inputs, outputs in each_case(torch, package):
        stream = torch.cuda.current_stream().cuda_stream
        call = bind(library, describe_all(inputs), describe_all(outputs), stream)
        call()
        torch.cuda.synchronize()
        medians.append(
            with_do_bench(call) if tool == "do_bench" else with_profiler(torch, call, kernel)
        )
    Path(output).write_text(json.dumps(medians))


if __name__ == "__main__":
    if sys.argv[1] == "python":
        time_python(*sys.argv[2:])
    else:
        time_library(*sys.argv[1:])
