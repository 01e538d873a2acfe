"""Packs small Python packages, and runs the Python front on them as a worker would."""

import hashlib
import json
import os
import subprocess
import textwrap
from pathlib import Path

import pytest
from harness import BIN, DEADLINE_S, ROOT, write_json

PYTHON = os.environ.get("REPRISE_PYTHON", ROOT / ".deps/python/bin/python")
FRONT = BIN.resolve().parent / "lib/reprise/front"
PROFILES = {
    one["name"]: one for one in json.loads((ROOT / "common/profile/profiles.json").read_text())
}
HOST = PROFILES["reprise-host-v1"]
BRIEF = HOST | {"samples": 3}
CHEATS = ROOT / "tests/cheats/python"
VECTOR = {"shape": ["n"], "dtype": "float32"}


def code(text):
    """Its first line imports PyTorch, so the text starts on line 2."""
    return "import torch\n" + textwrap.dedent(text).strip("\n") + "\n"


def definition(reference="def run(x): return 2 * x", *, lines=({},), flashinfer=False, **fields):
    """The files of a problem. By default it doubles 64 floats."""
    document = {
        "name": "double",
        "axes": {"n": {"type": "var"}},
        "inputs": {"x": VECTOR},
        "outputs": {"y": VECTOR},
        "reference": code(reference),
        **fields,
    }
    cases = []
    for index, line in enumerate(lines):
        inputs = {name: {"type": "random"} for name in document["inputs"]} | line.get("inputs", {})
        case = {"uuid": f"case-{index}", "axes": {"n": 64}, **line, "inputs": inputs}
        cases.append({"definition": document["name"], "workload": case} if flashinfer else case)
    return {
        "definition.json": json.dumps(document),
        "workload.jsonl": "".join(json.dumps(case) + "\n" for case in cases),
    }


def task(reference, *benchmarks):
    listed = [
        {"name": "submission.py", "source": "@SUBMISSION@"},
        {"name": "reference.py", "source": "reference.py"},
    ]
    document = {"lang": "py", "files": listed, "benchmarks": benchmarks or [{"n": 64, "seed": 7}]}
    return {
        "task.yml": json.dumps(document),
        "reference.py": reference,
        "reprise-index.json": json.dumps({"name": "double"}),
    }


DOUBLE_TASK = task((CHEATS / "task_reference.py").read_text())


def solution(text="def run(x): return x + x", *, entry="kernel.py::run", others=None, **spec):
    file = entry.split("::")[0]
    sources = {file: code(text) if file.endswith(".py") else text, **(others or {})}
    usual = {"languages": ["python"], "entry_point": entry, "destination_passing_style": False}
    document = {
        "name": "ours",
        "definition": "double",
        "spec": usual | spec,
        "sources": [{"path": path, "content": content} for path, content in sources.items()],
    }
    return {"solution.json": json.dumps(document)}


def submission(text):
    return solution(text, entry="submission.py::custom_kernel")


def cheat(name):
    """A submission of tests/cheats/python, with the module that does its work."""
    sources = {"submission.py": CHEATS / f"{name}.py", "job.py": CHEATS / "job.py"}
    others = {name: path.read_text() for name, path in sources.items()}
    return solution(entry="submission.py::custom_kernel", others=others)


def digest_of(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def pack(path, files):
    parts = [b"reprise-files 1\n"]
    for name, content in sorted(files.items()):
        data = content.encode() if isinstance(content, str) else content
        parts += [f"{len(data)} {name}\n".encode(), data]
    path.write_bytes(b"".join(parts))
    return str(path)


class Outcome:
    def __init__(self, exit_status, report, log):
        self.events = [json.loads(line) for line in report.read_text().splitlines()]
        self.log = log.read_text()
        self.ends = [one for one in self.events if "status" in one or "detail" in one]
        assert self.events, f"exit status {exit_status}\n{self.log}"
        last = ([one for one in self.ends if one.get("status") != "passed"] or self.ends or [{}])[0]
        self.status = last.get("status", "fault")
        self.detail = last.get("detail", self.events[0].get("fault", ""))
        self.samples = last.get("samples")
        self.done = exit_status == 0 and self.events[-1].get("event", "done") == "done"

    def expect(self, status, words=""):
        assert (self.status, words in self.detail) == (status, True), f"{self.detail}\n{self.log}"
        assert self.done or status != "passed", self.log
        return self


class Front:
    def __init__(self, folder, forks):
        self.folder, self.forks = folder, forks
        self.cache = folder / "cache"
        self.env = {}
        self.prelude = None

    def alone(self, *words):
        """Through the real command line."""
        script = 'exec "$@" 3>report >log 2>&1'
        command = ["sh", "-c", script, "sh", PYTHON, "-I", "-B", FRONT, *words]
        env = os.environ | self.env | {"TMPDIR": str(self.folder)}
        done = subprocess.run(command, cwd=self.folder, env=env, timeout=DEADLINE_S, check=False)
        return Outcome(done.returncode, self.folder / "report", self.folder / "log")

    def forked(self, *words):
        order = {"words": [FRONT, *words], "folder": self.folder, "report": self.folder / "report"}
        order |= {"log": self.folder / "log", "env": self.env, "prelude": self.prelude}
        print(json.dumps(order, default=str), file=self.forks.stdin, flush=True)
        return Outcome(int(self.forks.stdout.readline()), order["report"], order["log"])

    def request(self, problem, kernel, /, profile=HOST, **fields):
        count = len(problem.get("workload.jsonl", "one").splitlines())
        request = {
            "device": profile["device"],
            "problem": pack(self.folder / "problem", problem),
            "solution": {"packed": pack(self.folder / "solution", kernel)},
            "reference": {"device": profile["device"]},
            "profile": profile,
            "cases": list(range(count)),
            "cache": str(self.cache),
        }
        return write_json(self.folder / "request.json", request | fields)

    def run(self, *arguments, **options):
        return self.forked("run", self.request(*arguments, **options))

    def run_and_check(self, *arguments, **options):
        """A trial, and if it passes the independent check of its exhibits."""
        folder = self.folder / "exhibits"
        trial = self.run(*arguments, exhibits_to=str(folder), **options)
        if trial.status != "passed":
            return trial
        for end in trial.ends:
            (folder / f"{end['case']}.digest").write_text(end["exhibit"])
        return self.run(*arguments, exhibits_from=str(folder), **options)

    def build(self, *arguments, **options):
        return self.alone("build", self.request(*arguments, **options))


def start_forks(**env):
    command = [PYTHON, "-I", "-B", Path(__file__).with_name("front_forks.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, text=True, env=os.environ | env, **pipes)


@pytest.fixture(scope="module")
def forks():
    with start_forks() as process:
        yield process


@pytest.fixture
def front(tmp_path, forks):
    return Front(tmp_path, forks)
