"""A root without a network that has only glibc, a shell, tar and a Python with PyTorch."""

import json
import os
import re
import shutil
import subprocess

import pytest
from front import PYTHON
from harness import DEADLINE_S, ROOT

# `enter` needs the last three.
PROGRAMS = ("sh", "bash", "env", "true", "dirname", "tar", "gzip", "touch", "mount", "umount")
RUNTIMES = (
    *("libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0", "libutil.so.1"),
    *("libresolv.so.2", "libstdc++.so.6", "libgcc_s.so.1"),
)
WHERE = "import json, sys; print(json.dumps([sys.executable, sys.prefix, sys.base_prefix]))"
SHOW_PYTHON = (
    'while [ "$1" != -- ]; do mount --bind -o ro "$1" "$0$1"; shift; done; shift; exec "$@"'
)


def libraries_of(*programs):
    listing = subprocess.check_output(["ldd", *programs], text=True)
    return set(re.findall(r"(/\S+) \(0x", listing))


class BareRoot:
    """`built` is a program of this build, whose sanitizers' runtimes the root gets."""

    def __init__(self, path, built):
        python = os.path.realpath(os.path.dirname(PYTHON)) + "/" + os.path.basename(PYTHON)
        self.python, *prefixes = json.loads(subprocess.check_output([python, "-c", WHERE]))
        if os.geteuid() != 0 or "/usr" in prefixes:
            pytest.skip("a bare root needs root, and a Python that is not the system's")
        self.path, self.prefixes = path, sorted(set(prefixes))
        folders = ["usr/bin", "etc", "proc", "sys", "run", "dev", "mnt", "tmp", "root", "out"]
        for folder in [*folders, "var/cache/apt/archives", *self.prefixes]:
            (self / folder).mkdir(parents=True)
        (self / "bin").symlink_to("usr/bin")
        (self / "tmp").chmod(0o1777)
        (self / "root").chmod(0o700)
        (self / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/\n")

        programs = [shutil.which(name) for name in PROGRAMS]
        for name, program in zip(PROGRAMS, programs, strict=True):
            shutil.copy(program, self / f"usr/bin/{name}")
        libraries = libraries_of(*programs)
        glibc = next(os.path.dirname(each) for each in libraries if "/libc.so" in each)
        libraries |= {f"{glibc}/{name}" for name in RUNTIMES}
        libraries |= {each for each in libraries_of(built) if re.search("lib(a|ub)san", each)}
        for library in libraries:
            (self / library).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, self / library)

    def __truediv__(self, path):
        return self.path / path.lstrip("/")

    def sh(self, script):
        """Runs it as root, in root's home. No process outlives it."""
        unshare = ["unshare", "--mount", "--pid", "--net", "--ipc", "--kill-child"]
        show = ["sh", "-ec", SHOW_PYTHON, self.path, *self.prefixes, "--"]
        enter = [ROOT / "tests/install/enter", self.path, self / "mnt"]
        environment = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
        environment |= {"PATH": "/usr/bin:/usr/sbin:/bin:/sbin", "HOME": "/root", "OUT": "/out"}
        return subprocess.run(
            [*unshare, *show, *enter, "bash", "-c", f"cd; {script}; exit $?"],
            env=environment | {"REPRISE_PYTHON": self.python},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=DEADLINE_S,
            check=False,
        )
