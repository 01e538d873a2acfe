"""A worker's Python environments, input files and caches, with real PyTorch.

A trial takes seconds to import it, so most kernels here say what they saw and fail at once.
"""

import json
import os
import struct
import subprocess
from pathlib import Path

import pytest
from front import FRONT, PYTHON, Front, definition, digest_of, solution
from harness import run, wait_for
from samples import bundle
from signed import signed_slots

LARGE = 300_000  # Floats: more than travels with a package.
BLOB = {"type": "safetensors", "path": "./blob/x.safetensors", "tensor_key": "x"}
FROM_FILE = definition(lines=[{"axes": {"n": LARGE}, "inputs": {"x": BLOB}}])


@pytest.fixture(autouse=True)
def nothing_shared(shared_folder, monkeypatch):
    monkeypatch.delenv("REPRISE_SANDBOX_SHARE")
    monkeypatch.setenv("REPRISE_PYTHON", str(PYTHON))


def make_environment(folder, triton=None):
    """A virtual one. With a Triton, which is only a version, it has PyTorch too."""
    options = ["--without-pip", *(["--system-site-packages"] if triton else [])]
    subprocess.run([PYTHON, "-m", "venv", *options, folder], check=True)
    if triton:
        write(next(folder.glob("lib/*/site-packages")), {"triton/__init__.py": ""})
        write(next(folder.glob("lib/*/site-packages")), {"triton/version.py": version(triton)})
    return folder / "bin/python"


def version(text):
    return f'__version__ = "{text}"\n'


def write(folder, *file_sets):
    for name, content in (pair for files in file_sets for pair in files.items()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def tensor_file(value):
    entry = {"dtype": "F32", "shape": [LARGE], "data_offsets": [0, 4 * LARGE]}
    header = json.dumps({"x": entry}).encode()
    return struct.pack("<Q", len(header)) + header + struct.pack("<f", value) * LARGE


def time_failure(folder, *options):
    done = run("reprise-worker", "time", folder, "--device", "host", "--json", *options, status=1)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def init(folder, *options, status=0):
    link = ["--coordinator", f"ipc://{folder}/nobody", f"--coordinator-key={'a' * 40}"]
    words = ["init", "--dir", folder, "--device", "host", *link, *options]
    return run("reprise-worker", *words, status=status)


def test_a_job_waits_for_its_input_file_and_gets_the_environment_that_it_needs(site, tmp_path):
    kernel = solution(
        "from triton.version import __version__\n"
        "def run(x): raise ValueError(f'Triton {__version__} read {float(x[-1])}')"
    )
    source = json.loads(kernel["solution.json"])["sources"][0]["content"]
    product = json.loads(site.init_worker("real"))["hardware"][0]
    published = bundle(
        "record",
        sizes=(LARGE,),
        source=source,
        hardware={"vendor": "cpu", "product": product, "architecture": "x86_64"},
        software={"libraries": {"triton": "3.4.0"}},
        harness=("Reprise", "reprise-host-v1"),
    )
    site.publish(published)
    blob = {"blob/x.safetensors": tensor_file(7.5)}
    package = write(tmp_path / "package", FROM_FILE, kernel, blob)
    site.cli("package", "add", package, "--for", "record", "--vouch", "the test's own")
    versions = {"bare": None, "new": "3.5.1", "old": "3.4.2"}
    pythons = [f"--python={n}={make_environment(tmp_path / n, v)}" for n, v in versions.items()]
    data = write(tmp_path / "data", {"blob/x.safetensors": tensor_file(1)})
    words = ["init", "--dir", site.folder / "real", "--data", data, *pythons]
    identity = run("reprise-worker", *words).stdout
    site.cli("workers", "approve", "-", input=identity)
    site.start_coordinator()
    site.cli("enqueue", "c")
    worker = site.start("reprise-worker", "run", "--dir", site.folder / "real")
    worker.wait_for_log("the data folder has 1 input file")
    wait_for(lambda: "its data folder lacks 1" in site.cli("status", "c").stdout, "the reason")

    assert "leaving out the Python environment bare" in worker.log.read_text()
    assert site.sql("SELECT * FROM reprise.attempts") == []
    write(data, {"any/other/name": tensor_file(7.5)})
    (slot,) = wait_for(lambda: signed_slots(site), "the rerun")
    (rerun,) = site.json("explain", "record")["reruns"]
    assert rerun["verdict"] == "failed" and "Triton 3.4.2 read 7.5" in rerun["reason"]
    assert [python["name"] for python in slot["pythons"]] == ["old"]
    assert slot["environment"]["spec"]["software"]["libraries"]["triton"] == "3.4.2"
    assert slot["inputs"] == [digest_of(tensor_file(7.5)).removeprefix("sha256:")[:16]]


def test_a_broken_environment_pauses_the_slot_and_fails_no_record(site, tmp_path):
    kernel = solution("def run(x): return 2 * x")
    source = json.loads(kernel["solution.json"])["sources"][0]["content"]
    product = json.loads(site.init_worker("real"))["hardware"][0]
    hardware = {"vendor": "cpu", "product": product, "architecture": "x86_64"}
    harness = ("Reprise", "reprise-host-v1")
    site.publish(bundle("record", sizes=(8,), source=source, hardware=hardware, harness=harness))
    lines = [{"axes": {"n": 8}, "inputs": {"x": {"type": "random"}}}]
    package = write(tmp_path / "package", definition(lines=lines), kernel)
    site.cli("package", "add", package, "--for", "record", "--vouch", "the test's own")
    python = make_environment(tmp_path / "env", "3.5.1")
    # As when PyTorch cannot load a library that it needs only for some operators.
    breaking = """import sys
if "hold" in sys.orig_argv:
    import torch
    def broken(*_):
        raise OSError("libkernels.so: cannot open shared object file")
    torch.Tensor.__rmul__ = torch.neg = broken
"""
    packages = next(python.parents[1].glob("lib/*/site-packages"))
    write(packages, {"sitecustomize.py": breaking})
    identity = run(
        "reprise-worker", "init", "--dir", site.folder / "real", f"--python=env={python}"
    )
    site.cli("workers", "approve", "-", input=identity.stdout)
    site.start_coordinator()
    site.start("reprise-worker", "run", "--dir", site.folder / "real", "--metrics", "off")
    site.cli("enqueue", "c")

    query = "SELECT reason FROM reprise.slots WHERE state = 'quarantined'"
    (reason,) = wait_for(lambda: site.column(query), "the pause")
    assert "negate-pytorch does not run with the Python environment env" in reason
    assert site.sql("SELECT * FROM reprise.reruns") == []


def test_a_package_keeps_its_cache_and_has_no_sight_of_another(tmp_path, sandbox):
    prying = """
        import glob, os, pathlib
        def run(x):
            own = pathlib.Path(os.environ["XDG_CACHE_HOME"], "mark")
            marks = {*glob.glob(f"{own.parents[3]}/*/*/xdg/mark"), *glob.glob(str(own))}
            seen = [pathlib.Path(mark).read_text() for mark in marks]
            own.write_text("NAME")
            try:
                pathlib.Path("OTHER").write_text("overwritten")
            except OSError as error:
                raise ValueError(f"saw {seen}; {type(error).__name__}") from None
    """

    def tell(*words):
        done = run("reprise-worker", "time", *words, "--device", "host", status=1)
        return done.stdout + done.stderr

    first = write(tmp_path / "first", definition(), solution(prying.replace("NAME", "first")))
    tell(first)
    (mark,) = tmp_path.glob("cache/reprise/python/*/0/xdg/mark")
    kernel = solution(prying.replace("NAME", "second").replace("OTHER", str(mark)))
    second = write(tmp_path / "second", definition(), kernel)

    assert "saw []; FileNotFoundError" in tell(second, "--share", tmp_path)
    # Landlock refuses to list those folders, and what a package keeps after a refusal is dropped.
    kept = ["second"] if sandbox == "bubblewrap" else []
    assert f"saw {kept}; FileNotFoundError" in tell(second)
    assert mark.read_text() == "first"


def test_a_package_is_not_blamed_for_a_manager_that_landlock_refuses(tmp_path):
    managing = """
        import multiprocessing.managers
        manager = multiprocessing.managers.SyncManager("socket")
        manager.start()
        manager.list()
    """
    package = write(tmp_path / "package", definition(), solution(managing))
    done = run("reprise-worker", "time", package, "--json", "--sandbox", "landlock", status=1)

    assert not done.stdout and "which bubblewrap would have given" in done.stderr


@pytest.mark.parametrize("source", ["def run(x): raise ValueError", "def run(x:"])
def test_a_packages_own_failure_counts_under_landlock(tmp_path, source):
    package = write(tmp_path / "package", definition(), solution(source))
    python = make_environment(tmp_path / "environment", triton="3.5.0")
    probe = "import ctypes; ctypes.CDLL(None).socket(10, 1, 0)"  # As urllib3 looks for IPv6.
    write(next(python.parents[1].glob("lib/*/site-packages")), {"probe.pth": probe})
    result = time_failure(package, "--sandbox", "landlock", "--python", python)

    assert result["status"].endswith("_error") and "Landlock" not in result["detail"]
    (lock,) = tmp_path.glob("cache/reprise/python/*/0.lock")
    assert lock.stat().st_size == 0, "its cache is kept"


def test_an_environment_gets_an_nvcc_of_its_pytorchs_major_version(tmp_path, monkeypatch, sandbox):
    def add_toolkit(release):
        says = f"#!/bin/sh\necho 'tools, release {release}, V{release}.7'\n"
        write(tmp_path / f"cuda-{release}", {"bin/nvcc": says}).joinpath("bin/nvcc").chmod(0o755)

    def examine():
        report = run("reprise-worker", "doctor", "--device", "host", "--json").stdout
        return json.loads(report)["pythons"][0]

    add_toolkit("72.8")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "cuda-72.8"))
    monkeypatch.setenv("PATH", f"{tmp_path}/cuda-72.8/bin:{os.environ['PATH']}")
    monkeypatch.setenv("REPRISE_PYTHON", str(make_environment(tmp_path / "env")))
    telling = 'import os; os.system("echo $CUDA_HOME $(nvcc)"); raise SystemExit'
    torch = {"torch/version.py": version("2.9.1") + 'cuda = "73.0"\n', "torch/__init__.py": telling}
    write(next(tmp_path.glob("env/lib/*/site-packages")), torch)
    assert [problem["code"] for problem in examine()["problems"]] == ["no_nvcc"]

    for release in ("73.1", "73.3", "74.0"):
        add_toolkit(release)
    assert examine()["software"]["compiler"] == "nvcc 73.3.7"
    add_toolkit("73.0")
    package = write(tmp_path / "package", definition(), solution("def run(x): return x"))
    done = run("reprise-worker", "time", package, "--device", "host", status=1)
    assert f"{tmp_path}/cuda-73.0 tools, release 73.0," in done.stderr


def test_an_install_of_what_is_there_succeeds_and_any_other_says_why(tmp_path):
    installing = """
        import os, subprocess, sys
        import pip
        def run(x):
            open("wanted.txt", "w").write("--index-url x\\nthere>=1.2  # Why.\\n")
            module = [sys.executable, "-m", "pip", "-q", "install"]
            statuses = [
                subprocess.call([*module, "-U", "--target", "x", "pip", "There[more]==1.3.dev0"]),
                os.system("pip install --force-reinstall -r wanted.txt && pip3 install there"),
                os.system("uv pip install --system there"),
                pip.main(["install", "there", "lacking; python_version < '3'"]),
            ]
            for other in ("there==2", "lacking", "./there"):
                done = subprocess.run([*module, "there", other], capture_output=True, text=True)
                statuses.append(f"{done.returncode} {done.stderr.split('. Nothing')[0]}")
            raise ValueError(statuses)
    """
    python = make_environment(tmp_path / "env")
    (site_packages,) = tmp_path.glob("env/lib/*/site-packages")
    theirs = next(Path(PYTHON).resolve().parents[1].glob("lib/python3.*/site-packages"))
    for entry in theirs.iterdir():
        if not entry.name.startswith("pip"):
            (site_packages / entry.name).symlink_to(entry)
    write(site_packages, {"there-1.3.dev0.dist-info/METADATA": "Name: there\nVersion: 1.3.dev0\n"})
    made = write(tmp_path / "package", definition(), solution(installing))

    detail = time_failure(made, "--python", python, "--sandbox", "landlock")["detail"]

    assert "[0, 0, 0, 0, '1 ERROR: this environment has there 1.3.dev0, and not there==2'" in detail
    assert "1 ERROR: this environment lacks lacking" in detail
    assert "1 ERROR: ./there is a file or an address" in detail


def test_a_cache_past_its_limit_fails_the_package_and_is_removed(tmp_path):
    filling = """
        import os, pathlib, time
        pathlib.Path(os.environ["TRITON_CACHE_DIR"], "large").write_bytes(b"x" * (3 << 20))
        time.sleep(60)
    """
    package = write(tmp_path / "package", definition(), solution(filling))
    result = time_failure(package, "--limit", "cache=2M")

    assert result["status"] == "runtime_error" and "cache limit of 2 MiB" in result["detail"]
    assert not list(tmp_path.glob("cache/reprise/python/*/0"))


def test_time_reads_an_input_file_beside_the_package_or_says_what_is_missing(tmp_path):
    kernel = solution("def run(x): raise ValueError(f'read {float(x[0])}')")
    package = write(tmp_path / "package", FROM_FILE, kernel)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 2000000\n"

    assert "is not under" in run("reprise-worker", "time", package, status=1).stderr
    write(package, {"blob/x.safetensors": pointer})
    assert "git lfs pull" in run("reprise-worker", "time", package, status=1).stderr
    write(package, {"blob/x.safetensors": tensor_file(2.5)})
    assert "read 2.5" in time_failure(package)["detail"]


def test_time_and_doctor_know_each_environment_by_its_name(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("HOME", str(tmp_path))
    bare, named = make_environment(tmp_path / "bare"), make_environment(tmp_path / "named", "9.9")
    init(tmp_path / "state/reprise/worker", f"--python=bare={bare}", f"--python=named={named}")
    package = write(tmp_path / "package", definition(), solution("def run(x) return x"))
    result = time_failure(package, "--python", "named")
    refusal = run("reprise-worker", "time", package, "--python", bare, status=1).stderr
    entries = json.loads(run("reprise-worker", "doctor", "--json").stdout)["pythons"]

    assert result["status"] == "compile_error" and "SyntaxError" in result["detail"]
    assert result["environment"]["spec"]["software"]["libraries"]["triton"] == "9.9"
    assert "has no PyTorch" in refusal and "--python" in refusal
    assert [[p["code"] for p in entry["problems"]] for entry in entries] == [
        ["python_unusable"],
        [],
    ]
    assert "triton 9.9" in entries[1]["summary"]


def test_init_takes_reprise_python_as_the_default_and_refuses_what_is_no_python(tmp_path):
    folder = tmp_path / "worker"
    init(folder, f"--python=first={PYTHON}")
    init(folder)
    lines = (folder / "worker.conf").read_text().splitlines()

    assert lines[-2:] == [f"python = {name}={PYTHON}" for name in ("first", "default")]
    assert "is no program" in init(folder, "--python", tmp_path, status=1).stderr
    assert "its own name" in init(folder, *["--python", PYTHON] * 2, status=2).stderr
    many = [f"--python=p{i}={PYTHON}" for i in range(17)]
    assert "at most 16" in init(folder, *many, status=2).stderr


def test_a_data_file_is_hashed_once_and_again_when_it_changes(tmp_path):
    folder = tmp_path / "worker"
    init(folder)
    data = write(folder / "data", {"deep/a": "one", ".git/b": "left out"})
    (data / "link").symlink_to(write(tmp_path / "elsewhere", {"c": "linked"}))
    (data / "deep/loop").symlink_to(data)
    os.mkfifo(data / "pipe")

    def digests():
        report = json.loads(run("reprise-worker", "data", "--dir", folder, "--json").stdout)
        found = {Path(path).name: entry["digest"] for path, entry in report["files"].items()}
        return not report["unsettled"] and found

    assert wait_for(digests, "the files") == {"a": digest_of(b"one"), "c": digest_of(b"linked")}
    index = folder / "data-index.json"
    index.write_text(index.read_text().replace(digest_of(b"linked"), digest_of(b"remembered")))
    write(data, {"deep/a": "two"})
    assert wait_for(digests, "the files") == {"a": digest_of(b"two"), "c": digest_of(b"remembered")}


def test_a_held_trial_has_imported_pytorch_and_leaves_the_cache_alone(tmp_path):
    request = Front(tmp_path, None).request(
        definition(), solution(), cache=str(tmp_path / "shared")
    )
    command = [PYTHON, "-I", "-B", "-X", "importtime", FRONT, "hold", request]

    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as held:
        assert any(line.split()[-1] == b"torch" for line in held.stderr)
        held.communicate(b"", timeout=120)
    assert held.returncode == 0
    assert not (tmp_path / "shared").exists()


def test_a_kernel_finds_the_workers_cutlass_and_has_a_cache_for_each(tmp_path, monkeypatch):
    kernel = solution("""
        import os
        include = os.environ["CPLUS_INCLUDE_PATH"].split(":")[0]
        raise ValueError(open(include + "/cutlass/version.h").read())
    """)
    folder = write(tmp_path / "package", definition(), kernel)
    monkeypatch.setenv("CUTLASS_PATH", str(tmp_path / "cutlass"))
    for release in ("4.3.5", "4.5.2"):
        write(tmp_path / "cutlass", {"include/cutlass/version.h": release})
        assert f"ValueError: {release}" in time_failure(folder)["detail"]

    assert len([path for path in tmp_path.glob("cache/reprise/python/*") if path.is_dir()]) == 2


def test_a_rehearsal_that_passes_a_limit_fails_nothing(tmp_path):
    kernel = solution("""
        import os, pathlib  # As triton would.
        tuning = pathlib.Path(os.environ["TRITON_CACHE_DIR"], "key/kernel.autotune.json")
        def run(x):
            if type(x) is not torch.Tensor:
                tuning.parent.mkdir()
                tuning.touch()
                while True:
                    print("x" * 65536)
            raise ValueError(f"a trial ran, and found {os.listdir(tuning.parent)}")
    """)
    folder = write(tmp_path / "package", definition(), kernel)

    assert "a trial ran, and found []" in time_failure(folder, "--limit", "output=1M")["detail"]
