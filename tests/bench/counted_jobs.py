"""Counts what a real worker starts, imports, compiles and draws for Python jobs, on the stand-ins
for the GPU and for two libraries."""

import os
import shutil
import subprocess

from figures import require
from front import PYTHON, task
from harness import ROOT, run, wait_for
from samples import B200, bundle

CALL_NS = 100_000  # As tests/gpu/cpu_as_gpu.py gives each call.
TRIALS = 3

# It draws as trimul and nvfp4_group_gemm do. A draw with no generator is the CPU's own.
TASK = """
import torch
from torch.utils._python_dispatch import TorchDispatchMode

print("started a process")

class Watch(TorchDispatchMode):
    def __torch_dispatch__(self, function, _, ordered=(), named=None):
        result = function(*ordered, **named or {})
        is_draw = torch.Tag.nondeterministic_seeded in function.tags
        if is_draw and not result.is_meta and result.numel() > 1:
            print("drew on the", "device" if (named or {}).get("generator") else "CPU")
        return result

def generate_input(n, seed):
    torch.manual_seed(seed)
    with Watch():
        heavy = torch.distributions.Cauchy(0, 2).sample((1024 * n,))
        factors = torch.randint(1, 3, (1024 * n,), dtype=torch.int8)
    return (heavy[:n] * factors[:n]).to("cuda")

def check_implementation(data, output):
    return torch.equal(output, 2 * data), "it is not doubled"
"""
EXTENSION = """
#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "late", 0, -1};
PyMODINIT_FUNC PyInit_late() { return PyModule_Create(&module); }
"""
KERNEL = f"""
import cutlass
import functools, os, flashinfer
from compilers import tell
from torch.utils.cpp_extension import load_inline

def scale(x, factor):
    return factor * x

@functools.cache
def compiled():
    library = os.environ["TORCH_EXTENSIONS_DIR"] + "/late/late.so"
    before = os.path.exists(library) and os.stat(library).st_mtime_ns
    load_inline("late", {EXTENSION!r}, no_implicit_headers=True)
    if os.stat(library).st_mtime_ns != before:
        tell("an extension")
    return cutlass.compile(scale)

factor = functools.cache(flashinfer.factor)

def custom_kernel(data):
    kernel = compiled()
    float(data[0])  # As FlashInfer's planning does, which ends a rehearsal.
    return kernel(data, factor())
"""
# The solution's module is loaded only once the process has been released.
TELLS_IMPORT = """
import sys
print("imported CuTe", "late" if "submission" in sys.modules else "ahead", flush=True)
"""


def make_python(folder, standin):
    options = ["--without-pip", "--system-site-packages"]
    subprocess.run([PYTHON, "-m", "venv", *options, folder], check=True)
    site = next(folder.glob("lib/*/site-packages"))
    shutil.copytree(ROOT / "tests/standin/libraries", site, dirs_exist_ok=True)
    with (site / "cutlass/__init__.py").open("a") as library:
        library.write(TELLS_IMPORT)
    for file in ("gpu/cpu_as_gpu.py", "standin/torch_cuda.py"):
        shutil.copy(ROOT / "tests" / file, site)
    (site / "gpu.pth").write_text(f"import cpu_as_gpu; cpu_as_gpu.install('{standin.folder}')\n")
    (folder / "bin/ninja").symlink_to(
        shutil.which("ninja", path=f"{os.path.dirname(PYTHON)}:{os.environ['PATH']}")
    )
    return folder / "bin/python"


def run_job(site, name):
    """Returns its log."""
    source = f"{KERNEL}# {name}"
    files = task(TASK) | {"submission.py": source}
    folder = site.folder / name
    folder.mkdir()
    for path, text in files.items():
        (folder / path).write_text(text)
    site.publish(
        bundle(name, CALL_NS, sizes=[64], source=source, harness=("Reprise", "reprise-cuda-v1"))
    )
    site.cli("package", "add", folder, "--for", name, "--vouch", "the benchmark's own")
    site.cli("enqueue", name, "--record", name, "--wait")
    return site.cli("logs", site.column("SELECT max(id) FROM reprise.jobs")[0]).stdout


def count_jobs(site, standin):
    """Two packages, one after the other, whose kernels compile when they are first called."""
    standin.configure(any_pointer=1, name=B200)
    worker = site.folder / "gpu"
    python = make_python(site.folder / "python", standin)
    link = ["--coordinator", site.endpoint, f"--coordinator-key={site.key}"]
    words = ["init", "--dir", worker, "--name", "gpu", "--device", "cuda", f"--python=any={python}"]
    site.cli("workers", "approve", "-", input=run("reprise-worker", *words, *link).stdout)
    site.start("reprise-worker", "run", "--dir", worker, "--metrics", "off")
    first = run_job(site, "first")
    wait_for(lambda: list(worker.glob("cache/python/*/*.so")), "the shared module")
    logs = first, run_job(site, "second")

    def counts(words):
        return [log.count(words) for log in logs]

    found = {
        "trials": site.column("SELECT trials FROM reprise.reruns ORDER BY id"),
        # One more rehearses, without the device.
        "processes": [count - 1 for count in counts("started a process")],
        "late imports": [count - 1 for count in counts("imported CuTe late")],
        "extensions compiled with the device": counts("an extension with the device"),
        "CuTe kernels compiled with the device": counts("CuTe with the device"),
        "FlashInfer modules compiled": counts("compiled FlashInfer"),
        "large draws on the CPU in trials": [
            log.partition("drew on the device")[2].count("drew on the CPU") for log in logs
        ],
    }
    expected = [[TRIALS] * 2, [TRIALS + 1] * 2, [0, 0], [0, 0], [0, 0], [1, 0], [0, 0]]
    for (what, count), limit in zip(found.items(), expected, strict=True):
        require(f"{what}, in each of two jobs", count, limit)
    seen = (
        "an extension ahead",
        "compiled CuTe ahead",
        "imported CuTe ahead",
        "drew on the device",
    )
    require("what the logs show", [words for words in seen if all(counts(words))], list(seen))
    return found
