"""The kit for a bare GPU machine, made from this build with a task and a record of our own."""

import json
import os
import re
import subprocess

import pytest
from bare_root import BareRoot
from checkouts import commit, submission, write, write_task
from harness import BIN, DEADLINE_S, ROOT, write_json
from standin import BUILT
from test_tarball import FROM_HOST

BUILD = BIN.resolve().parent
# As published tasks do, it names the GPU.
TASK = """
import torch

def generate_input(n, seed):
    generator = torch.Generator(device="cuda").manual_seed(seed)
    return torch.rand(n, device="cuda", generator=generator)

def check_implementation(data, output):
    return torch.equal(output, 2 * data), "it is not twice the input"
"""
SUBMISSION = "def custom_kernel(data):\n    return data + data\n"
EVALUATOR = """
import os, sys
from reference import check_implementation, generate_input
from submission import custom_kernel

assert sys.argv[1] == "leaderboard"
assert open(sys.argv[2]).read() == "n: 64; seed: 1\\n"
assert not os.path.exists("/root/kit.tar.gz"), "there is no sandbox"
data = generate_input(64, 1)
assert check_implementation(data, custom_kernel(data))[0]
os.write(int(os.environ["POPCORN_FD"]), b"benchmark.0.mean: 1234.5\\ncheck: pass\\n")
"""

pytestmark = pytest.mark.skipif(not BUILT.exists(), reason="this build has no CUDA back end")


def make_kit(*arguments):
    command = [ROOT / "tests/gpu/kit", "--build", BUILD, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S, check=False)


def write_checkout(root):
    """After the record's date, the task changed so that its submission fails."""
    folder = write_task(root, benchmarks=[{"n": 64, "seed": 1}])
    task = json.loads((folder / "task.yml").read_text())
    task["files"].append({"name": "eval.py", "source": "../eval.py"})
    write(folder / "task.yml", task | {"config": {"main": "eval.py"}})
    write(folder.parent / "eval.py", EVALUATOR)
    write(folder.parent / "utils.py", TASK)
    commit(root, "2026-01-01T00:00:00Z")
    write(folder.parent / "utils.py", TASK.replace("2 * data", "3 * data"))
    commit(root, "2026-03-01T00:00:00Z")
    return root


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """With the kit unpacked in root's home, which PostgreSQL's user cannot enter."""
    folder = tmp_path_factory.mktemp("kit")
    made = BareRoot(folder / "root", BIN / "reprise")
    done = make_kit(
        *("--out", made / "root/kit.tar.gz"),
        *("--catalog", write_json(folder / "all.json", submission("ours", source=SUBMISSION))),
        *("--checkout", write_checkout(folder / "tasks")),
        *("--submission", write(folder / "submission.py", SUBMISSION)),
    )
    assert done.returncode == 0, done.stderr
    unpacked = made.sh("tar -xf kit.tar.gz")
    assert unpacked.returncode == 0, unpacked.stdout
    return made


def run_part(root, part, options="", status=0, before=""):
    done = root.sh(f"{before} reprise-kit/tests/gpu/run --part {part} {options}")
    log = (root / f"out/gpu-{part}.log").read_text()
    assert done.returncode == status, f"{done.stdout}\n{log[-8000:]}"
    report = json.loads((root / f"out/gpu-{part}.json").read_text())
    return {check["name"]: check for check in report["checks"]}, report, done.stdout, log


def test_record_goes_from_import_to_a_stored_verdict_in_a_bare_root(root):
    checks, report, printed, log = run_part(root, "campaign")
    story = checks["verdict ours"]["figures"]

    assert (story["binding"], story["disputed"]) == ("digest", True)
    for rerun in story["reruns"]:
        assert (rerun["verdict"], rerun["device_name"]) == ("slower", "Stand-in GPU")
        assert rerun["sandbox"]["kind"] == "bubblewrap"
    levels = [c["figures"]["evidence_level"] for name, c in checks.items() if "verdict" in name]
    assert sorted(levels) == ["reported", "verified"]
    assert report["stand_ins"] and "times mean nothing" in report["warning"]
    assert printed.count("times mean nothing") == 2
    assert all(f" {name}.log\n" in log for name in ("postgres", "coordinator", "local-1"))
    assert {path.suffix for path in (root / "out").iterdir()} == {".json", ".log"}
    assert not list((root / "tmp").iterdir())


def test_submission_runs_under_the_evaluator_of_its_date_in_a_sandbox(root):
    checks, *_ = run_part(root, "compare", "--only 'evaluator *'", status=1)
    evaluated = checks["evaluator 01-submission.py"]

    assert evaluated["result"] == "holds", evaluated["summary"]
    assert evaluated["figures"]["scores_ns"] == [pytest.approx(1234.5)]
    assert evaluated["figures"]["reprise"]["profile"] == "kernelbot-no-flush-v2"
    assert "compared" not in evaluated["figures"]


@pytest.mark.parametrize(
    ("part", "only", "refusing"),
    [
        ("campaign", "add 01*", "add 01-submission.py"),
        ("compare", "evaluator *", "set-up of the tasks"),
    ],
)
def test_code_of_others_is_not_run_where_the_sandbox_does_not_start(root, part, only, refusing):
    write(root / "broken/bwrap", "#!/bin/sh\necho no namespaces >&2\nexit 1\n").chmod(0o755)

    forced = "PATH=/broken:$PATH REPRISE_SANDBOX=bubblewrap"
    checks, *_ = run_part(root, part, f"--only '{only}'", 1, forced)

    assert "since there is no sandbox" in checks[refusing]["summary"]
    assert not [name for name in checks if name.startswith(("evaluator", "verdict"))]


def test_stand_ins_do_not_hide_a_gpu_that_cannot_be_used(root):
    _, report, *_ = run_part(root, "campaign", status=1, before="touch /dev/nvidia0;")

    assert report["refused"].startswith("There is no usable GPU: ")


def test_each_program_finds_its_libraries_in_the_kit_and_each_has_its_copyright(root):
    top = root / "root/reprise-kit"
    index = dict(re.findall(r"^(\S+): (\S+),", (top / "licenses/INDEX").read_text(), re.M))
    names = {"bwrap", "git", "postgres"}

    for program in [*top.glob("bin/*"), *top.glob("tools/*"), *top.glob("lib/postgresql/*/bin/*")]:
        listing = subprocess.check_output(["ldd", program], text=True)
        for name, path in re.findall(r"(\S+) => (.*?)(?: \(0x\w+\))?$", listing, re.M):
            if not FROM_HOST.fullmatch(name):
                assert os.path.realpath(path) == str(top / "lib/reprise" / name)
                names.add(name)

    assert "libpq.so.5" in names
    assert all((top / "licenses" / index[name]).stat().st_size > 0 for name in names)


def test_it_has_all_that_the_checks_read(root):
    top = root / "root/reprise-kit"

    for folder in ("tests/cheats", "tests/gpu/spin", "tests/gpu/scale"):
        subprocess.run(["diff", "-r", "-x__pycache__", ROOT / folder, top / folder], check=True)
    assert (top / "examples/fused-add-rmsnorm/wrong.json").is_file()


def test_kit_past_its_limit_is_not_made(tmp_path):
    done = make_kit("--out", write(tmp_path / "kit.tar.gz", "an older one"), "--mib-max", "1")

    assert done.returncode == 1
    assert "must stay under 1 MiB" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--catalog", "absent"], "absent is no file"),
        (["--checkout", ROOT / "docs"], "has neither problems/"),
        (["--submission", __file__], "needs a --checkout"),
        (["--build", ROOT / "docs"], "lacks reprise-worker.tar.gz"),
    ],
)
def test_inputs_that_could_not_work_are_refused_before_the_journey(tmp_path, arguments, words):
    done = make_kit("--out", tmp_path / "kit.tar.gz", *arguments)

    assert (done.returncode, words in done.stderr) == (1, True), done.stderr
    assert not list(tmp_path.iterdir())
