"""The stand-in driver refuses each misuse, so that tests which pass on it mean something."""

import signal
import subprocess
import sys

import pytest

PRELUDE = """
from ctypes import *
cuda = CDLL("libcuda.so.1")
first, second, memory, stream = c_void_p(), c_void_p(), c_void_p(), c_void_p()
host = create_string_buffer(512)
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(byref(first), 0)
cuda.cuDevicePrimaryCtxRetain(byref(second), 1)
cuda.cuCtxSetCurrent(first)
cuda.cuMemAlloc_v2(byref(memory), c_size_t(256))
cuda.cuStreamCreate(byref(stream), 0)
def read(size=256, source=memory):
    assert cuda.cuMemcpyDtoH_v2(host, source, c_size_t(size)) == 0
read()
print("so far so good", flush=True)
"""


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        ("cuda.cuCtxSetCurrent(None); read()", "no current context"),
        ("cuda.cuCtxSetCurrent(second); read()", "a pointer of another context"),
        ("cuda.cuCtxSetCurrent(second); cuda.cuStreamSynchronize(stream)", "of another context"),
        ("cuda.cuDevicePrimaryCtxRelease_v2(0); read()", "released"),
        ("cuda.cuMemFree_v2(memory); read()", "a freed pointer"),
        ("read(source=host)", "not the device's"),
        ("read(257)", "past its allocation"),
        ("cuda.cuStreamDestroy_v2(stream); cuda.cuStreamSynchronize(stream)", "destroyed"),
        ("cuda.cuEventRecord(memory, stream)", "an event is destroyed"),
        ("cuda.cuMemAlloc(byref(memory), 256)", "cuMemAlloc has the old ABI"),
    ],
)
def test_a_misuse_aborts(standin, misuse, message):
    standin.configure(gpus=2)
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + misuse], capture_output=True, text=True, check=False
    )

    assert (done.returncode, done.stdout) == (-signal.SIGABRT, "so far so good\n"), done.stderr
    assert done.stderr.startswith("stand-in: ") and message in done.stderr
