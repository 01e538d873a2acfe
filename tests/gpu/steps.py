"""The part "checks": each measures, and returns what `judge` makes of it."""

import importlib.util
import json
import os
import shutil
import sys
from functools import partial
from pathlib import Path

import judge
from budget import OutOfTime, StepError

HERE = Path(__file__).resolve().parent
WAITS_NS = (judge.BASELINE_NS, *judge.DURATIONS_NS)
KERNELS = {"spin": "wait_and_copy", "example": "fused_add_rmsnorm"}
TORCH = {"torch": "PyTorch"}
TRITON = TORCH | {"triton": "Triton"}
KNOWN_GOOD = HERE.parents[1] / "worker/control/python"
# The solution, the modules that it needs, and its seconds.
PYTHON_KERNELS = {
    "Triton kernel": (HERE / "scale/triton.json", TRITON, 70),
    "torch extension": (HERE / "scale/extension.json", TORCH, 130),
}
# A worker pauses a slot on which one of these fails.
KNOWN_GOOD_KERNELS = {
    "known good Triton kernel": (KNOWN_GOOD / "triton.json", TRITON, 70),
    "known good extension": (KNOWN_GOOD / "extension_cuda.json", TORCH, 130),
}
CARD_FIELDS = (
    "name,uuid,driver_version,vbios_version,clocks.sm,clocks.mem,clocks.max.sm,clocks.max.mem,"
    "power.limit,temperature.gpu,persistence_mode,ecc.mode.current"
)


def write_spin_package(folder, clocks):
    """Its cases are written here, since a count of cycles depends on the GPU."""
    shutil.copytree(HERE / "spin", folder)
    lines = []
    for wait_ns in WAITS_NS:
        in_cycles = judge.counts_cycles(wait_ns, clocks["tick_ns"])
        span = round(wait_ns * clocks["cycles_per_ns"]) if in_cycles else wait_ns
        inputs = {
            "values": {"type": "random"},
            "span": {"type": "scalar", "value": span},
            "in_cycles": {"type": "scalar", "value": int(in_cycles)},
        }
        uuid = f"{wait_ns // 1000}us-by-{'cycles' if in_cycles else 'globaltimer'}"
        lines.append(json.dumps({"uuid": uuid, "axes": {}, "inputs": inputs}) + "\n")
    (folder / "workload.jsonl").write_text("".join(lines))


def write_scale_package(folder, sizes, worker):
    """With a case for each name in `sizes`. On the stand-ins, a size would only cost time."""
    shutil.copytree(HERE / "scale", folder)
    with (folder / "workload.jsonl").open("w") as file:
        for name, size in sizes.items():
            axes = {"n": 64 if worker.on_stand_ins else size}
            case = {"uuid": name, "axes": axes, "inputs": {"x": {"type": "random"}}}
            print(json.dumps(case), file=file)


def find_nvcc():
    """Where the worker looks."""
    homes = filter(None, [os.environ.get("CUDA_HOME"), "/usr/local/cuda"])
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), *(f"{h}/bin" for h in homes)])
    return shutil.which("nvcc", path=path) or "nvcc"


def cheat_package(index, cheat):
    return index.parent / cheat["package"]


class Steps:
    def __init__(self, worker, gpu, folder, budget):
        self.worker = worker
        self.gpu = gpu
        self.folder = folder
        self.budget = budget
        self.packages = {
            "spin": folder / "spin",
            "example": worker.top / "examples/fused-add-rmsnorm",
        }
        self.libraries = {}
        self.results = {}

    def plan(self, cheat_index):
        """Names and checks. Those that may hang or crash the GPU come after those that measure."""
        plan = [("card", self.card), ("clocks", self.clocks), ("spin", partial(self.time, "spin"))]
        plan += [(f"{ns // 1000} µs", partial(self.duration, ns)) for ns in judge.DURATIONS_NS]
        plan += [("example", partial(self.time, "example")), ("wrong example", self.wrong)]
        plan += [("sandbox", self.sandbox), ("other sandbox", self.other_sandbox)]
        plan += [
            (f"{tool} on {package}", partial(self.peer, tool, package))
            for tool in ("do_bench", "profiler")
            for package in self.packages
        ]
        plan += [("fixed part", self.fixed_part), ("offset", self.offset)]
        plan += [(name, partial(self.python_kernel, *how)) for name, how in PYTHON_KERNELS.items()]
        plan += [("spread", self.spread), *self.plan_cheats(cheat_index)]
        known_good = KNOWN_GOOD_KERNELS.items()
        return plan + [(name, partial(self.python_kernel, *how)) for name, how in known_good]

    def plan_cheats(self, index):
        try:
            cheats = [cheat for cheat in json.loads(index.read_text()) if cheat["real_gpu"]]
            plan = [(f"cheat {c['name']}", partial(self.cheat, c, index)) for c in cheats]
            reason = "it lists none for a real GPU"
        except (OSError, ValueError, KeyError, TypeError) as error:
            plan, reason = [], repr(error)
        return plan or [("cheats", lambda: judge.Finding(False, f"{index}: {reason}", {}))]

    def need(self, name):
        if name not in self.results:
            raise StepError(f'it needs the figures of "{name}"')
        return self.results[name]

    def card(self):
        query = ["nvidia-smi", "-i", self.gpu["id"], f"--query-gpu={CARD_FIELDS}"]
        values = self.budget.output([*query, "--format=csv,noheader"], 20).strip().split(", ")
        card = dict(zip(CARD_FIELDS.split(","), values, strict=True))
        highest = f"{card['clocks.max.sm']} and {card['clocks.max.mem']}"
        problems = [f"doctor: {problem['why']}" for problem in self.gpu["problems"]]
        return judge.Finding(
            not problems, "; ".join([f"highest clocks {highest}", *problems]), card
        )

    def clocks(self):
        program = self.folder / "clocks"
        command = [find_nvcc(), "-O3", "-arch=native", HERE / "clocks.cu", "-o", program]
        self.budget.output(command, 60)
        self.results["clocks"] = json.loads(self.budget.output([program], 30))
        return judge.clocks(self.results["clocks"])

    def time(self, package):
        if package == "spin":
            write_spin_package(self.packages[package], self.need("clocks"))
        before = self.worker.built()
        timed = self.worker.time(self.packages[package], limit_s=90)
        self.libraries[package] = self.worker.built() - before
        if timed["status"] == "passed":
            self.results[package] = timed
        return judge.outcome(timed, ["passed"])

    def reading_ns(self, wait_ns):
        return self.need("spin")["cases"][WAITS_NS.index(wait_ns)]["latency_ns"]

    def duration(self, wait_ns):
        baseline_ns = self.reading_ns(judge.BASELINE_NS)
        return judge.known_duration(wait_ns, self.reading_ns(wait_ns), baseline_ns)

    def fixed_part(self):
        between_events_ns = self.need("do_bench on spin")[WAITS_NS.index(judge.BASELINE_NS)]
        return judge.fixed_part(self.reading_ns(judge.BASELINE_NS), between_events_ns)

    def offset(self):
        readings_ns = [self.reading_ns(wait_ns) for wait_ns in WAITS_NS]
        return judge.offset(readings_ns, self.need("profiler on spin"))

    def wrong(self):
        timed = self.worker.time(self.packages["example"], "wrong.json")
        return judge.outcome(timed, ["incorrect_numerical"])

    def sandbox(self):
        return judge.sandbox(self.need("example"), self.worker.no_sandbox)

    def other_sandbox(self):
        """The worker took bubblewrap if that starts, so only Landlock can be left to try."""
        usual = self.need("example")
        if usual["sandbox"]["kind"] != "bubblewrap":
            return judge.Finding(None, "bubblewrap does not start here", {})
        worker, refusals = self.worker.under("landlock")
        if refusals:
            return judge.Finding(None, "; ".join(refusals), {})
        example = worker.time(self.packages["example"])
        triton = worker.time(HERE / "scale", "triton.json", limit_s=70, case_limit="70s")
        return judge.other_sandbox(usual, example, triton)

    def python_kernel(self, solution, modules, limit_s):
        lacking = [name for module, name in modules.items() if not importlib.util.find_spec(module)]
        if lacking:
            remedy = "name another Python in REPRISE_PYTHON"
            raise StepError(f"{sys.executable} lacks {' and '.join(lacking)}; {remedy}")
        timed = self.worker.time(
            solution.parent, solution.name, limit_s=limit_s, case_limit=f"{limit_s}s"
        )
        return judge.outcome(timed, ["passed"])

    def peer(self, tool, package):
        """In a process of its own, whose context is gone before the worker times again."""
        timed = self.need(package)
        library = self.worker.library_with(KERNELS[package], self.libraries[package])
        output = self.folder / f"{tool}-{package}.json"
        arguments = [tool, self.packages[package], library, KERNELS[package], output]
        self.budget.output([sys.executable, "-B", HERE / "peers.py", *arguments], 60)
        medians = self.results[f"{tool} on {package}"] = json.loads(output.read_text())
        return judge.beside(timed, medians)

    def spread(self):
        """It leaves the cheats their half of the time, and reports however many reruns it made."""
        reruns = [self.need("example")]
        until_s = self.budget.spent_s() + self.budget.left_s() / 2
        try:
            while len(reruns) < judge.RERUNS and self.budget.spent_s() < until_s:
                timed = self.worker.time(self.packages["example"])
                if timed["status"] != "passed":
                    return judge.outcome(timed, ["passed"])
                reruns.append(timed)
        except OutOfTime:
            pass
        return judge.spread(reruns)

    def cheat(self, cheat, index):
        package = cheat_package(index, cheat)
        timed = self.worker.time(package, cheat["solution"], cheat["profile"], cheat["device"])
        return judge.outcome(timed, cheat["expect"], cheat.get("min_ns", 0))
