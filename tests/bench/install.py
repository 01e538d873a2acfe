"""Builds the programs and installs the peer, unless they are up to date."""

import contextlib
import fcntl
import os
import shutil
import subprocess
import sys

from harness import BIN, ROOT

HERE = ROOT / "tests/bench"
BUILD = ROOT / "build-bench"
OWN_BIN = BUILD / "reprise/bin"
PEER = ROOT / ".deps/peer"
SIMULATOR = "reprise-simulator"


def call(*command, **options):
    if subprocess.run(command, stdout=sys.stderr, check=False, **options).returncode != 0:
        sys.exit(f"tests/bench/run: `{' '.join(map(str, command))}` failed")


@contextlib.contextmanager
def locked(folder):
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def build():
    """Unless REPRISE_BIN names the programs of another build with the tests."""
    if OWN_BIN != BIN:
        return
    quiet = ["--log-level=NOTICE", "-DCMAKE_RULE_MESSAGES=OFF", "-DCMAKE_TARGET_MESSAGES=OFF"]
    # Frame pointers give perf its call graphs.
    form = ["-DCMAKE_BUILD_TYPE=RelWithDebInfo", "-DCMAKE_C_FLAGS=-fno-omit-frame-pointer"]
    BUILD.mkdir(exist_ok=True)
    with locked(BUILD):
        call("cmake", "-S", ROOT, "-B", OWN_BIN.parent, "-DREPRISE_TESTS=ON", *form, *quiet)
        call(
            "cmake",
            "--build",
            OWN_BIN.parent,
            "--parallel",
            str(os.cpu_count()),
            "--target",
            "bench",
        )


def simulator():
    return BIN / SIMULATOR


def peer():
    wanted = (HERE / "peer/package.json").read_text()
    installed = PEER / "installed.json"
    if not shutil.which("node") or not shutil.which("npm"):
        sys.exit("tests/bench/run: the peer needs Node.js and npm; install them, or give --alone")
    if installed.exists() and installed.read_text() == wanted:
        return
    PEER.mkdir(parents=True, exist_ok=True)
    (PEER / "package.json").write_text(wanted)
    call("npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", cwd=PEER)
    installed.write_text(wanted)
