"""A copy of a clean Debian root, in namespaces whose end takes all its processes and mounts."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
WORK = CHECKOUT / "build-install"
PACKAGES = CHECKOUT / "build-debian/packages"
ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "LANG": "C.UTF-8",
    "DEBIAN_FRONTEND": "noninteractive",
    **{name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")},
}

# Only a test that is going to fail waits this long.
DEADLINE_S = 3600


def wait_for(condition, what, deadline_s=300):
    deadline = time.monotonic() + deadline_s
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


class Root:
    """It shares the machine's network until boot(), and no service starts in it until then."""

    def __init__(self, name):
        self.path = WORK / name
        self.holder = self.cgroup = None
        shutil.rmtree(self.path, ignore_errors=True)
        subprocess.run(["cp", "-a", WORK / "base", self.path], check=True)
        (WORK / "archives/partial").mkdir(parents=True, exist_ok=True)
        self.write("/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n").chmod(0o755)
        self.write("/etc/dpkg/dpkg.cfg.d/quick", "force-unsafe-io\n")
        self.write("/etc/hosts", "127.0.0.1 localhost\n")
        shutil.copytree(PACKAGES, self / "/packages")

    def __truediv__(self, path):
        return self.path / path.lstrip("/")

    def write(self, path, text):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).write_text(text)
        return self / path

    def _hold(self, lead, namespaces, *command):
        unshare = ["unshare", "--mount", "--pid", "--uts", "--ipc", "--kill-child", *namespaces]
        enter = [Path(__file__).with_name("enter"), self.path, WORK / "archives"]
        self.holder = subprocess.Popen(
            [*lead, *unshare, *enter, *command],
            env=ENVIRONMENT | {"container": "reprise-test"},
            stdin=subprocess.DEVNULL,
        )

        def entered():
            assert self.holder.poll() is None, "cannot enter the root"
            pid = self.holder.pid
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            return children and Path(f"/proc/{children[0]}/root/run/entered").exists() and children

        self.first = int(wait_for(entered, "the root")[0])

    def enter(self):
        # A shell, since the first process must reap orphans.
        self._hold([], [], "/bin/bash", "-c", "while :; do sleep 1000; done")

    def boot(self):
        """Runs the root's systemd, without a network and with none of Debian's own services."""
        self.leave()
        (self / "/usr/sbin/policy-rc.d").unlink()
        for folder in ("/usr/lib/systemd/system", "/etc/systemd/system"):
            for wanted in (self / folder).glob("*.target.wants/*"):
                if "reprise" not in wanted.name and "journal" not in wanted.name:
                    wanted.unlink()
        self.write(
            "/etc/systemd/journald.conf", "[Journal]\nStorage=persistent\nReadKMsg=no\nAudit=no\n"
        )
        mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
        tree = next(mount[1] for mount in mounts if mount[2] == "cgroup2")
        self.cgroup = Path(tree) / f"reprise-install-{os.getpid()}"
        self.cgroup.mkdir()
        join = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', self.cgroup]
        self._hold(join, ["--net", "--cgroup"], "/lib/systemd/systemd", "--unit=multi-user.target")
        wait_for(lambda: self.holds("systemctl is-active multi-user.target"), "systemd")

    def leave(self):
        if self.holder and self.holder.poll() is None:
            os.kill(self.first, signal.SIGKILL)
            self.holder.wait()
        if self.cgroup:
            for folder, _, _ in os.walk(self.cgroup, topdown=False):
                os.rmdir(folder)
            self.cgroup = None

    def _run(self, script, user):
        become = ["runuser", "-u", user, "--"] if user else []
        return subprocess.run(
            ["nsenter", "--all", "--target", str(self.first), *become]
            + ["bash", "-euo", "pipefail", "-c", f"cd; {script}"],
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=DEADLINE_S,
            check=False,
        )

    def sh(self, script, user=None, status=0):
        """Runs it in the user's home, and returns all that it printed."""
        done = self._run(script, user)
        assert done.returncode == status, f"{script}\n{done.stdout[-6000:]}"
        return done.stdout

    def holds(self, script):
        return self._run(script, None).returncode == 0

    def installed(self):
        listing = self.sh("dpkg-query -W -f '${db:Status-Status} ${Package}\\n'")
        return {line.split()[1] for line in listing.splitlines() if line.startswith("installed")}
