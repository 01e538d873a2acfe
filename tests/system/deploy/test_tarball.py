"""The worker's tarball, unpacked far from the build."""

import json
import os
import re
import shutil
import subprocess
import tarfile

import pytest
from front import PYTHON, code, definition, solution
from harness import BIN, DEADLINE_S, ROOT
from invited import invite
from refusing import refusing
from samples import bundle
from signed import signed_slots

TARBALL = BIN.resolve().parent / "reprise-worker.tar.gz"
# Long enough that waiting for a busy CPU adds little.
STEADY = """import time
def run(x):
    time.sleep(0.05)
    return x + x
"""
FROM_HOST = re.compile(r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|asan|ubsan)\.so\.\d+")


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball") / "some where"
    folder.mkdir()
    subprocess.run(["tar", "-xf", TARBALL, "-C", folder], check=True)
    return folder / "reprise-worker"


def worker(program, home, *arguments, path="/usr/bin:/bin"):
    environment = {"PATH": path, "HOME": str(home), "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        [program, *arguments],
        env=environment,
        cwd=home,
        capture_output=True,
        text=True,
        timeout=DEADLINE_S,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_is_small_and_holds_plain_files_under_one_folder():
    assert TARBALL.stat().st_size < 20 << 20
    with tarfile.open(TARBALL) as archive:
        members = archive.getmembers()

    assert all(member.isfile() or member.isdir() for member in members)
    assert {member.name.split("/")[0] for member in members} == {"reprise-worker"}
    assert not [m.name for m in members if re.search("libpq|libcuda|cupti|nvidia|standin", m.name)]


def test_needs_only_glibc_and_the_compiler_runtimes_from_outside(top):
    used = set()
    for program in [*top.glob("bin/*"), *top.glob("lib/reprise/front/*.so")]:
        listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=True)
        for name, path in re.findall(r"(\S+) => (.*?)(?: \(0x\w+\))?$", listing.stdout, re.M):
            if not FROM_HOST.fullmatch(name):
                assert os.path.realpath(path) == str(top / "lib/reprise" / name)
                used.add(name)

    assert "libzmq.so.5" in used
    assert used == {library.name for library in top.glob("lib/reprise/*.so*")}


def test_the_readme_names_the_newest_versions_that_anything_in_it_needs(top):
    files = [*top.glob("bin/*"), *top.glob("lib/**/*.so*")]
    needs = subprocess.check_output(["objdump", "-p", *files], text=True)
    readme = (top / "README.md").read_text()

    for prefix, words in (("GLIBC_", "glibc {} or later"), ("GLIBCXX_", "has GLIBCXX_{},")):
        versions = re.findall(prefix + r"([\d.]+)", needs)
        assert words.format(max(versions, key=lambda v: list(map(int, v.split("."))))) in readme


def test_a_token_takes_records_to_verified_where_namespaces_are_refused(top, site, monkeypatch):
    monkeypatch.delenv("REPRISE_SANDBOX_SHARE")
    monkeypatch.setenv("REPRISE_PYTHON", str(PYTHON))
    program = [*refusing("namespaces"), top / "bin/reprise-worker"]

    def in_container(*words, **options):
        argv = [*program, *words, "--device", "host"]
        done = subprocess.run(
            argv, capture_output=True, text=True, timeout=3 * DEADLINE_S, check=False, **options
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    record, example = site.folder / "record.json", top / "examples/steady"
    product = json.loads(in_container("time", example, "--record", record, "--json"))["device"]
    site.cli("import", record)
    site.cli("package", "add", example)
    # Its time is known, which saves the trials that would measure it.
    own = {"vendor": "cpu", "product": product, "architecture": "x86_64"}
    harness = ("Reprise", "reprise-host-v1")
    source = code(STEADY)
    site.publish(bundle("torch", 5e7, sizes=(64,), source=source, hardware=own, harness=harness))
    (site.folder / "torch").mkdir()
    for name, text in (definition() | solution(STEADY)).items():
        (site.folder / "torch" / name).write_text(text)
    site.cli("package", "add", site.folder / "torch", "--for", "torch", "--vouch", "the test's own")
    site.cli("enqueue", "c")
    site.start_coordinator()
    token = invite(site, hardware=product)

    folder = site.folder / "rented"
    in_container("join", "--dir", folder, "--metrics", "off", "--idle", "3s", input=token)

    assert site.column("SELECT evidence_level FROM reprise.records") == ["verified"] * 2
    assert {slot["sandbox"]["kind"] for slot in signed_slots(site)} == {"landlock"}


def test_each_bundled_library_has_its_copyright_file(top):
    index = dict(re.findall(r"^(\S+): (\S+),", (top / "licenses/INDEX").read_text(), re.M))

    for name in ["dlpack.h", *(library.name for library in top.glob("lib/reprise/*.so*"))]:
        assert (top / "licenses" / index[name]).stat().st_size > 0


def test_nothing_refers_to_the_checkout_or_the_build(top):
    folders = b"|".join(re.escape(bytes(folder)) for folder in (ROOT, BIN.resolve().parent))

    for path in filter(os.path.isfile, top.rglob("*")):
        content = path.read_bytes()
        found = re.findall(b"(?:" + folders + b")/[ -~]*", content)
        if b"libasan.so" in content:  # A sanitizer's reports name source files.
            found = [text for text in found if not text.endswith((b".c", b".h"))]
        assert not found, path


def test_doctor_starts_through_a_link_and_says_that_there_is_no_gpu(top, tmp_path):
    (tmp_path / "link").symlink_to(top / "bin/reprise-worker")

    assert "There is no usable GPU" in worker(tmp_path / "link", tmp_path, "doctor")


def test_times_an_example_and_keeps_its_libraries_from_the_compiler(top, tmp_path):
    (tmp_path / "spy").mkdir()
    spy = tmp_path / "spy/cc"
    spy.write_text(f'#!/bin/sh\nenv >>{spy.parent}/seen\nexec {shutil.which("cc")} "$@"\n')
    spy.chmod(0o755)

    arguments = ["time", top / "examples/steady", "--json", "--share", spy.parent]
    path = f"{spy.parent}:/usr/bin:/bin"
    timed = json.loads(worker(top / "bin/reprise-worker", tmp_path, *arguments, path=path))

    assert timed["status"] == "passed"
    assert timed["latency_ns"] >= 200_000
    seen = (spy.parent / "seen").read_text()
    assert "TMPDIR=" in seen and not re.search("^LD_", seen, re.M)


def test_headers_suffice_to_compile_a_kernel(top):
    source = top / "examples/steady/steady.c"
    headers = subprocess.run(
        ["cc", "-M", "-I", top / "include", source], capture_output=True, text=True, check=True
    ).stdout

    assert "reprise-worker/include/dlpack/dlpack.h" in headers


def test_build_fails_past_the_size_limit(top, tmp_path):
    output = tmp_path / "worker.tar.gz"
    output.write_text("an older one")
    script = ROOT / "deploy/packaging/worker-tarball"
    done = subprocess.run(
        [script, BIN, top / "include/dlpack/dlpack.h", "1", output],
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode == 1
    assert "must stay under 1 MiB" in done.stderr
    assert not list(tmp_path.iterdir())
