"""Runs a submission under its task's own evaluator, as KernelBot's runner does for a ranking."""

import glob
import os
import shutil
import statistics
import sys
from pathlib import Path

from budget import StepError
from fleet import ROOT
from steps import find_nvcc

SYSTEM_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib*", "/sys", "/etc/alternatives", "/etc/ld.so.*"),
    *("/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/python3*", "/etc/nvcc.profile"),
)
INHERITED = ("LD_LIBRARY_PATH", "CUDA_HOME", "CUTLASS_PATH", "CPATH", "CPLUS_INCLUDE_PATH")
SCORES = {"last": statistics.mean, "mean": statistics.mean, "geom": statistics.geometric_mean}


def read_yaml(path):
    """With the kit's PyYAML, if the Python has none."""
    sys.path.append(str(ROOT / "python"))
    import yaml

    try:
        return yaml.safe_load(path.read_text(encoding="utf-8"))
    except yaml.YAMLError:
        return {}
    finally:
        sys.path.pop()


def find_task(checkout, leaderboard):
    """Its folder, from the checkout's root."""
    for listing in sorted(checkout.glob("problems/*.yaml")):
        for task in (read_yaml(listing) or {}).get("problems") or []:
            if task.get("name") == leaderboard:
                return Path("problems", task["directory"])
    raise StepError(f"{checkout} lists no leaderboard {leaderboard}")


def link_chain(path):
    """A program, and each link by which it is reached."""
    yield path
    if os.path.islink(path):
        yield from link_chain(os.path.join(os.path.dirname(path), os.readlink(path)))


def shown_folders(environment):
    """What the worker's sandbox shows too: the system, the compilers and the Python."""
    paths = [path for pattern in SYSTEM_PATHS for path in glob.glob(pattern)]
    paths += [sys.prefix, sys.base_prefix, *sys.path, "/usr/local/cuda"]
    for name in ("PATH", *INHERITED):
        paths += environment.get(name, "").split(":")
    for program in (environment["REPRISE_PYTHON"], find_nvcc()):
        paths += [os.path.dirname(os.path.dirname(link)) for link in link_chain(program)]
    paths = {os.path.normpath(path) for path in paths if path[:1] == "/" and os.path.exists(path)}
    paths |= {os.path.realpath(path) for path in paths}
    private = (Path.home(), Path("/tmp"))
    paths = {Path(path) for path in paths if not any(one.is_relative_to(path) for one in private)}
    return sorted(path for path in paths if not paths.intersection(path.parents))


def sandbox(environment, folder):
    """No network, and nothing to write to but its own folder."""
    if os.environ.get("REPRISE_SANDBOX") == "off":
        return []
    words = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for device in glob.glob("/dev/nvidia*"):
        words += ["--dev-bind", device, device]
    for path in shown_folders(environment):
        words += ["--ro-bind", path, path]
    return [*words, "--bind", folder, folder, "--chdir", folder, "--"]


class Evaluator:
    """Its runs share a folder, so only the first compiles."""

    def __init__(self, worker, gpu, task_folder, submission, folder):
        self.worker, self.gpu, self.folder = worker, gpu, folder
        self.task = read_yaml(task_folder / "task.yml")
        self.ranking = self.task.get("ranking_by", "last")
        folder.mkdir()
        for file in self.task["files"]:
            is_submission = file["source"] == "@SUBMISSION@"
            source = submission if is_submission else task_folder / file["source"]
            shutil.copyfile(source, folder / file["name"])

        # Of a task that is ranked by its last case, KernelBot runs no other.
        self.cases = self.task["benchmarks"][-1 if self.ranking == "last" else 0 :]
        lines = ("; ".join(f"{key}: {value}" for key, value in c.items()) for c in self.cases)
        (folder / "cases.txt").write_text("".join(f"{line}\n" for line in lines))

    def environment(self):
        given = self.worker.environment
        programs = (given["REPRISE_PYTHON"], find_nvcc())
        folders = [os.path.dirname(programs[0]), given["PATH"], os.path.dirname(programs[1])]
        return {name: given[name] for name in INHERITED if name in given} | {
            "PATH": ":".join(filter(None, folders)),
            "HOME": str(self.folder),
            "USER": "reprise",
            "CUDA_VISIBLE_DEVICES": self.gpu["id"],
            "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
            "POPCORN_FD": "3",
        }

    def run(self, limit_s):
        """Returns its score in ns, and all that it reported."""
        answer = self.folder.with_suffix(".answer")
        argv = ["sh", "-c", 'exec "$@" 3>"$0"', answer]
        argv += sandbox(self.worker.environment, self.folder)
        argv += [self.worker.environment["REPRISE_PYTHON"], self.task["config"]["main"]]
        argv += ["leaderboard", "cases.txt"]
        done = self.worker.budget.run(argv, limit_s, self.environment(), self.folder)
        text = answer.read_text(errors="replace")
        self.worker.budget.log("the evaluator's answer", text)
        said = dict(line.split(": ", 1) for line in text.splitlines() if ": " in line)
        if said.get("check") != "pass":
            errors = [value for key, value in said.items() if key.endswith(".error")]
            why = "; ".join(errors) or done.stderr.strip()[-1000:]
            raise StepError(f"the evaluator did not pass it (status {done.returncode}): {why}")
        means = [float(said[f"benchmark.{index}.mean"]) for index in range(len(self.cases))]
        return SCORES[self.ranking](means), said
