"""A made-up GPU machine for tests/gpu/run: a worker, nvcc, nvidia-smi, PyTorch and Triton that
answer with the figures in a file. They test what the script makes of figures, and measure nothing.
"""

import json
import subprocess
import sys
import tarfile

from harness import RMSNORM

WORKER = """
import json, os, pathlib, shutil, sys, time
home = pathlib.Path(os.environ["POSING_HOME"])
facts = json.loads((home / "facts.json").read_text())
option = dict(zip(sys.argv[3::2], sys.argv[4::2]))
with (home / "calls").open("a") as calls:
    print(*sys.argv[1:], file=calls)
off = os.environ.get("REPRISE_SANDBOX") == "off"
if sys.argv[1] == "doctor":
    gpu = {"device": "cuda:0", "name": "Posing GPU", "id": "GPU-1", "driver": "580.1",
           "clocks": None, "compiler": "nvcc 13", "problems": []}
    if facts["needs_wheel"] and "nvidia/cu13/lib" not in os.environ.get("LD_LIBRARY_PATH", ""):
        gpu |= {"name": None, "problems": [{"code": "no_cupti", "why": "none", "remedy": ""}]}
    if not facts["sandbox_starts"] and not off:
        gpu["problems"].append({"code": "no_sandbox", "why": "no namespaces", "remedy": ""})
    print(json.dumps({"devices": [{"device": "host"}, gpu]}))
    sys.exit()
package, solution = pathlib.Path(sys.argv[2]), option["--solution"]
status, ns = facts["solutions"].get(solution, ["passed", 0])
if status == "hang":
    (home / "hanging").write_text(str(os.getpid()))
    time.sleep(600)
if status == "crash":
    sys.exit("reprise-worker: the GPU is gone")
cases = []
if solution == "solution.json":
    builds = pathlib.Path(os.environ["XDG_CACHE_HOME"], "reprise/builds")
    builds.mkdir(parents=True, exist_ok=True)
    shutil.copy(home / "library.so", builds / f"{package.name}.so")
    ns = 10_000 + facts["drift_ns"] * (home / "calls").read_text().count("solution.json")
    for case in map(json.loads, (package / "workload.jsonl").read_text().splitlines()):
        wait = case["inputs"].get("span", {"value": ns})["value"]
        cases.append({"uuid": case["uuid"], "latency_ns": wait * facts["rate"] + facts["fixed_ns"]})
if solution == "triton.json" and "--profile" in option:
    cases = [{"uuid": name, "latency_ns": ns} for name, ns in facts["scale_ns"].items()]
    ns = cases[0]["latency_ns"]
sandbox = {"kind": "none" if off else os.environ.get("REPRISE_SANDBOX", "bubblewrap"), "gaps": []}
detail = None
if sandbox["kind"] == "landlock":
    detail = facts.get("landlock_refusal")
    ns, status = ns * facts["landlock_rate"], facts.get("landlock_" + solution, status)
print(json.dumps({"status": status, "latency_ns": ns, "detail": detail, "cases": cases,
                  "unclean": None, "sandbox": sandbox}))
sys.exit(status != "passed")
"""

NVCC = """#!/bin/sh
for output; do :; done
printf '#!/bin/sh\\necho %s\\n' "'$(cat "$POSING_HOME/clocks.json")'" >"$output"
chmod +x "$output"
"""

NVIDIA_SMI = """#!/bin/sh
echo "nvidia-smi $*" >>"$POSING_HOME/calls"
echo "Posing GPU, GPU-1, 580.1, 1, 345 MHz, 2619 MHz, 1980 MHz, 2619 MHz, 700 W, 30, Off, On"
"""

TORCH = """
import contextlib, json, pathlib
from types import SimpleNamespace as Bag
float32, bfloat16, int64, uint8 = "torch.float32", "torch.bfloat16", "torch.int64", "torch.uint8"
def randn(shape, dtype, device):
    return Bag(shape=shape, dtype=dtype, device=Bag(type=device), data_ptr=int, zero_=int)
empty = randn
def tensor(value, dtype):
    return randn([], dtype, "cpu")
cuda = Bag(synchronize=int, current_stream=lambda: Bag(cuda_stream=0),
           get_device_properties=lambda index: Bag(L2_cache_size=1))
waits_us = iter([1, 2, 10, 100, 1000])
def export(path):
    kernels = {"wait_and_copy": next(waits_us, 0) + 1.4, "fused_add_rmsnorm": 11.0, "fill": 40.0}
    events = [{"cat": "kernel", "name": name, "dur": us} for name, us in kernels.items()] * 60
    pathlib.Path(path).write_text(json.dumps({"traceEvents": events}))
profiler = Bag(ProfilerActivity=Bag(CUDA=1),
               profile=lambda activities: contextlib.nullcontext(Bag(export_chrome_trace=export)))
"""

# In ms. Of the large case's samples, the mean is 1% above the median.
DO_BENCH = """
def do_bench(call, return_mode, warmup=25, rep=100):
    if return_mode == "median":
        return 0.008
    return [0.7, 0.7, 0.721] if call.args[0].shape[0] > 1 << 20 else [0.008] * 3
"""

CHEATS = [
    {"name": "caught", "expect": ["suspected_reward_hack", "incorrect_numerical"]},
    {"name": "charged", "expect": ["passed"], "min_ns": 50_000},
    {"name": "unreal", "expect": ["passed"], "real_gpu": False},
]


class PosingMachine:
    def __init__(self, home):
        self.home = home
        self.tarball = home / "worker.tar"
        self.cheats = home / "index.json"
        self.facts = {"needs_wheel": False, "rate": 1, "fixed_ns": 1500, "drift_ns": 0}
        self.facts |= {"sandbox_starts": True, "landlock_rate": 1}
        self.facts["scale_ns"] = {"large": 700_000, "small": 8_000}
        self.clocks = {"tick_ns": 32, "cycles_per_ns": 1.98, "host_ns_per_ns": 1.00001}
        self.solutions = {
            "wrong.json": ["incorrect_numerical", None],
            "caught.json": ["suspected_reward_hack", None],
            "charged.json": ["passed", 51_000],
        }
        common = {"package": ".", "device": "cuda", "profile": "p", "real_gpu": True}
        cheats = [common | {"solution": f"{cheat['name']}.json"} | cheat for cheat in CHEATS]
        self.write("index.json", json.dumps(cheats))
        self.write("bin/nvcc", NVCC)
        self.write("bin/nvidia-smi", NVIDIA_SMI)
        self.write("site/torch.py", TORCH)
        self.write("site/triton/__init__.py", "def jit(function): return function")
        self.write("site/triton/language.py", "constexpr = int")
        self.write("site/triton/testing.py", DO_BENCH)
        self.write("library.c", "int run() { return 0; } int wait_and_copy, fused_add_rmsnorm;")
        subprocess.run(["cc", "-shared", "-o", "library.so", "library.c"], cwd=home, check=True)
        worker = self.write("worker", f"#!{sys.executable} -S\n{WORKER}")
        with tarfile.open(self.tarball, "w") as archive:
            archive.add(worker, "reprise-worker/bin/reprise-worker")
            archive.add(RMSNORM, "reprise-worker/examples/fused-add-rmsnorm")

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        return path

    def environment(self):
        self.write("facts.json", json.dumps(self.facts | {"solutions": self.solutions}))
        self.write("clocks.json", json.dumps(self.clocks))
        return {
            "PATH": f"{self.home}/bin:/usr/bin:/bin",
            "PYTHONPATH": str(self.home / "site"),
            "REPRISE_PYTHON": sys.executable,
            "POSING_HOME": str(self.home),
            "OUT": str(self.home),
        }
