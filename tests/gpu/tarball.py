"""The worker of an unpacked tarball, or of the kit."""

import copy
import os
import sys
from pathlib import Path

from budget import StepError, json_of

# Past this a case counts as a hang; the example's largest takes under a second.
CASE_LIMIT = "10s"


def wheel_cupti_folders():
    """Where PyTorch's wheels keep CUPTI: nvidia/cu13/lib, and before that nvidia/cuda_cupti/lib."""
    found = (file for entry in sys.path for file in Path(entry).glob("nvidia/*/lib/libcupti.so.*"))
    return sorted({str(file.parent) for file in found})


def problems_of(device):
    return "; ".join(f"{each['why']}. {each['remedy']}" for each in device["problems"])


def _refusals(gpu):
    return [each["why"] for each in gpu["problems"] if each["code"] == "no_sandbox"]


def unpack(tarball, folder, budget):
    budget.output(["tar", "-xf", tarball, "-C", folder], 60)
    return folder / "reprise-worker"


class Worker:
    def __init__(self, top, folder, budget):
        self.top = top
        self.budget = budget
        self.cache = folder / "cache"
        self.environment = os.environ | {
            "XDG_CACHE_HOME": str(self.cache),
            "XDG_STATE_HOME": str(folder / "state"),
            "REPRISE_PYTHON": sys.executable,
            # A kit's bubblewrap and git serve where the machine has none.
            "PATH": f"{os.environ.get('PATH', os.defpath)}:{top}/tools",
        }
        self.on_stand_ins = False
        self.no_sandbox = []

    def _run(self, arguments, limit_s):
        argv = [self.top / "bin/reprise-worker", *arguments, "--json"]
        return self.budget.run(argv, limit_s, self.environment)

    def _doctor(self):
        devices = json_of(self._run(["doctor", "--device", "cuda:0"], 120))["devices"]
        return next(device for device in devices if device["device"].startswith("cuda"))

    def under(self, kind):
        """The same worker, with only this kind of sandbox; and why that does not start, if so."""
        forced = copy.copy(self)
        forced.environment = self.environment | {"REPRISE_SANDBOX": kind}
        return forced, _refusals(forced._doctor())

    def examine(self):
        """What `doctor` says of the first GPU, with a wheel's CUPTI if the toolkit's is no use."""
        gpu = self._doctor()
        refusals = _refusals(gpu)
        if refusals:
            # The checks on our own kernels are still worth having.
            self.no_sandbox = refusals
            self.environment["REPRISE_SANDBOX"] = "off"
            gpu = self._doctor()
        wheels = wheel_cupti_folders()
        if wheels and any(problem["code"] == "no_cupti" for problem in gpu["problems"]):
            folders = [*wheels, os.environ.get("LD_LIBRARY_PATH")]
            self.environment["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
            return self._doctor() | {"cupti_from": wheels}
        return gpu

    def allow_strangers(self):
        """Their code runs outside the sandbox only if the user has turned that off."""
        if self.no_sandbox:
            raise StepError(
                "code of others is not run, since there is no sandbox. "
                f"Doctor says: {'; '.join(self.no_sandbox)}"
            )

    def time(
        self,
        package,
        solution="solution.json",
        profile=None,
        device="cuda",
        limit_s=60,
        case_limit=CASE_LIMIT,
        record=None,
    ):
        arguments = ["time", package, "--solution", solution, "--device", device]
        arguments += ["--timeout", case_limit, *(["--profile", profile] if profile else [])]
        done = self._run(arguments + (["--record", record] if record else []), limit_s)
        warnings = [line for line in done.stderr.splitlines() if line.startswith("warning: ")]
        return json_of(done) | {"exit_status": done.returncode, "warnings": warnings}

    def built(self):
        return set(self.cache.glob("reprise/builds/*.so"))

    def library_with(self, kernel, among):
        """The compiled library that holds the kernel of this name."""
        found = [path for path in among if kernel.encode() in path.read_bytes()]
        if len(found) != 1:
            raise StepError(f"expected one compiled library with {kernel}, found {len(found)}")
        return found[0]
