"""`reprise-worker time` and `init`, on small C kernels, with no coordinator."""

import json
import os
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest
from processes import processes_naming

DEADLINE_S = 300
DOUBLE = "for (int64_t i = 0; i < n; i++) y[i] = 2 * x[i];"
TRIPLE = DOUBLE.replace("2", "3")
HANG = "for (;;) pause();"
KERNEL = """
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <reprise/kernel.h>

REPRISE_KERNEL int run(const DLTensor *inputs, const DLTensor *outputs, void *stream)
{
    const float *x = inputs[0].data;
    float *y = outputs[0].data;
    const int64_t n = inputs[0].shape[0];

    %s
    return 0;
}
"""


class Bench:
    """A package in a temporary folder, and the worker's commands with a cache of their own."""

    def __init__(self, folder):
        self.folder = folder
        self.package = folder / "package"
        self.program = Path(os.environ["REPRISE_BIN"]) / "reprise-worker"
        self.env = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}
        self.package.mkdir()
        self.write()

    def write(self, solution=DOUBLE, reference=DOUBLE, symbol="run"):
        tensor = {"shape": ["n"], "dtype": "float32"}
        definition = {
            "name": "double",
            "axes": {"n": {"type": "var"}},
            "inputs": {"x": tensor},
            "outputs": {"y": tensor},
            "reference": {
                "languages": ["c"],
                "entry_point": "reference.c::run",
                "sources": [{"path": "reference.c"}],
            },
        }
        manifest = {
            "name": "double-c",
            "definition": "double",
            "spec": {
                "languages": ["c"],
                "entry_point": f"kernel.c::{symbol}",
                "binding": "reprise",
            },
            "sources": [{"path": "kernel.c"}],
        }
        cases = [
            {"uuid": f"case-{i}", "axes": {"n": n}, "inputs": {"x": {"type": "random"}}}
            for i, n in enumerate([1000, 3000, 1000])
        ]
        files = {
            "definition.json": json.dumps(definition),
            "solution.json": json.dumps(manifest),
            "workload.jsonl": "".join(json.dumps(case) + "\n" for case in cases),
            "kernel.c": KERNEL % solution,
            "reference.c": KERNEL % reference,
        }
        for name, text in files.items():
            (self.package / name).write_text(text)

    def start(self, *words):
        return subprocess.Popen(
            [self.program, *words],
            env=self.env,
            cwd=self.folder,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(self, *words, status=0):
        return finish(self.start(*words), status)

    def time(self, *words, status=0):
        return json.loads(self.run("time", "package", "--json", *words, status=status)[0])

    def wrap_compiler(self, line):
        """Puts a cc on PATH that runs the shell line before each compilation."""
        wrapper = self.folder / "bin" / "cc"
        wrapper.parent.mkdir()
        wrapper.write_text(
            f'#!/bin/sh\n[ "$1" = --version ] || {{ {line}; }}\nexec {shutil.which("cc")} "$@"\n'
        )
        wrapper.chmod(0o755)
        self.env["PATH"] = f"{wrapper.parent}:{self.env['PATH']}"


def finish(process, status):
    try:
        out, err = process.communicate(timeout=DEADLINE_S)
    finally:
        process.kill()
    assert process.returncode == status, out + err
    assert "Sanitizer" not in err or "the trials printed" in err, err
    return out, err


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_a_right_kernel_passes_and_identical_cases_are_timed_once(bench):
    out, err = bench.run("time", "package", "--json")
    result = json.loads(out)

    assert (result["status"], result["detail"]) == ("passed", None)
    assert (result["solution"], result["profile"]) == ("double-c", "reprise-host-v1")
    assert 0 < result["low_ns"] <= result["latency_ns"] <= result["high_ns"]
    assert 3 <= result["trials"] <= 9
    assert "record" not in result
    first, second, twin = result["cases"]
    assert (second["index"], second["uuid"], second["axes"]) == (1, "case-1", {"n": 3000})
    assert first["latency_ns"] == twin["latency_ns"]
    assert "trial 3, case 1:" in err and "case 2:" not in err
    assert not list((bench.folder / "cache/reprise/scratch").iterdir())


def test_the_table_says_what_was_timed_and_where(bench):
    out, _ = bench.run("time", "package")

    for part in ["double-c (C)", "host: the CPU", "n=3000", "passed:", "90% interval"]:
        assert part in out


@pytest.mark.parametrize(
    ("package", "status", "detail"),
    [
        ({"solution": DOUBLE + "if (n > 1000)" + TRIPLE}, "incorrect_numerical", "(n=3000)"),
        ({"solution": "no_such_type a;"}, "compile_error", "no_such_type"),
        ({"symbol": "absent"}, "compile_error", "absent"),
        ({"solution": 'fputs("last words", stderr); abort();'}, "runtime_error", "last words"),
        ({"solution": "_exit(0);"}, "runtime_error", "exited with status 0"),
        ({"solution": "return 7;"}, "runtime_error", "case 0"),
        ({"reference": "no_such_type a;"}, "invalid_reference", "no_such_type"),
        ({"reference": "abort();"}, "invalid_reference", "while the reference ran"),
    ],
)
def test_each_failure_has_its_status(bench, package, status, detail):
    bench.write(**package)
    result = bench.time(status=1)

    assert (result["status"], result["latency_ns"]) == (status, None)
    assert detail in result["detail"]


def test_a_hang_is_a_timeout(bench):
    bench.write(solution=HANG)
    result = bench.time("--timeout", "1s", status=1)

    assert result["status"] == "timeout"
    assert "limit of 1" in result["detail"]


def test_a_flood_of_output_is_cut_to_its_head_and_tail(bench):
    flood = 'for (int i = 0; i < 300000; i++) printf("line %d\\n", i); fflush(stdout); _exit(1);'
    bench.write(solution=flood)
    out, err = bench.run("time", "package", "--json", status=1)

    assert json.loads(out)["detail"].endswith("line 299999")
    assert "line 0\n" in err and "bytes left out]" in err
    assert len(err) < 1.1 * 2**20


def test_a_kernel_sees_none_of_our_environment(bench):
    bench.env["PRIVATE"] = "1"
    bench.write(solution='if (getenv("PRIVATE") || access(getenv("HOME"), W_OK)) abort();' + DOUBLE)

    assert bench.time()["status"] == "passed"


def test_a_signal_ends_the_trial_and_leaves_nothing(bench):
    mark = bench.folder / "pid"
    bench.write(solution=f'dprintf(creat("{mark}", 0600), "%d", getpid());' + HANG)
    process = bench.start("time", "package")
    deadline = time.monotonic() + DEADLINE_S
    while not (mark.exists() and mark.read_text()):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)
    assert processes_naming(bench.folder / "cache")
    process.send_signal(signal.SIGINT)

    assert "stopped by a signal" in finish(process, 1)[1]
    assert not processes_naming(bench.folder / "cache")
    assert not list((bench.folder / "cache/reprise/scratch").iterdir())


def test_a_second_run_compiles_nothing_and_an_edit_only_itself(bench):
    calls = bench.folder / "calls"
    bench.wrap_compiler(f"echo >> '{calls}'")

    bench.time()
    assert len(calls.read_text()) == 2
    bench.time()
    assert len(calls.read_text()) == 2
    bench.write(solution=DOUBLE + " /* edited */")
    bench.time()
    assert len(calls.read_text()) == 3


def test_runs_may_share_a_cache(bench):
    for process in [bench.start("time", "package") for _ in range(3)]:
        finish(process, 0)


def test_a_full_disk_is_not_the_kernels_fault(bench):
    bench.wrap_compiler("echo 'ld: final link failed: No space left on device' >&2; exit 1")
    out, err = bench.run("time", "package", "--json", "--record", "record.json", status=1)

    assert out == "" and "No space left" in err
    assert not (bench.folder / "record.json").exists()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("definition.json", None, "definition.json"),
        ("definition.json", "{", "definition.json: line 1"),
        ("workload.jsonl", "", "workload.jsonl: it has no case"),
        ("solution.json", None, "holds no solution"),
        ("kernel.c", None, "kernel.c"),
    ],
)
def test_a_bad_package_is_refused_by_name(bench, name, text, message):
    (bench.package / name).unlink()
    if text is not None:
        (bench.package / name).write_text(text)
    out, err = bench.run("time", "package", "--json", status=1)

    assert out == "" and message in err


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--device", "tpu"], 2, "--device must be"),
        (["--timeout", "soon"], 2, "--timeout"),
        (["--profile", "mine"], 1, "there is no profile mine"),
        (["--profile", "reprise-cuda-v1", "--device", "host"], 1, "is for a cuda device"),
        (["--device", "cuda:4096"], 1, "there is no"),
        (["--record", "absent/record.json"], 1, "cannot write absent/record.json"),
        (["--record", "package"], 1, "needs a plain file"),
    ],
)
def test_a_bad_option_is_refused_before_timing(bench, words, status, message):
    out, err = bench.run("time", "package", *words, status=status)

    assert out == "" and message in err and "Timing" not in err


@pytest.mark.parametrize(("solution", "status"), [(DOUBLE, 0), (TRIPLE, 1)])
def test_a_record_holds_what_was_measured(bench, solution, status):
    bench.write(solution=solution)
    result = bench.time("--record", "record.json", status=status)
    (entry,) = json.loads((bench.folder / "record.json").read_text())["runs"]
    run, environment = entry["run"]["spec"], entry["environment"]["spec"]

    assert result["record"].startswith("sha256:")
    assert run["status"] == result["status"]
    assert environment["hardware"]["product"] == result["device"]
    assert environment["software"]["compiler"]
    if status == 0:
        assert run["timing"]["latencyNs"]["mean"] == pytest.approx(result["latency_ns"], abs=0.5)
    else:
        assert "timing" not in run


def test_init_again_keeps_the_keys_and_the_settings(bench):
    key = "--" + "0" * 3 + "0#:=0" * 7
    endpoint = f"ipc://{bench.folder}/socket"
    words = ["--coordinator", endpoint, f"--coordinator-key={key}", "--device", "host"]
    first = json.loads(bench.run("init", "--dir", "worker", *words)[0])
    second = json.loads(bench.run("init", "--dir", "worker", "--name", "renamed")[0])
    settings = (bench.folder / "worker/worker.conf").read_text()

    assert sorted(first) == ["hardware", "link_key", "name", "signing_key"]
    assert second == {**first, "name": "renamed"}
    assert key in settings and endpoint in settings and "device = host" in settings
    assert stat.S_IMODE((bench.folder / "worker").stat().st_mode) == 0o700


def test_a_refused_init_leaves_nothing_to_run(bench):
    assert "missing --coordinator" in bench.run("init", "--dir", "worker", status=2)[1]
    assert not (bench.folder / "worker").exists()
    assert "reprise-worker init" in bench.run("run", "--dir", "worker", status=1)[1]
