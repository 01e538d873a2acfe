"""A real systemd, with Reprise installed, in namespaces from which it cannot touch this machine.

Its root is an ordinary user here. It has only the units in machine/units and the installed ones."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import BIN, DEADLINE_S, ROOT, wait_for
from postgres_programs import postgres_programs

PARTS = ROOT / "tests/system/support/machine"
FIRST_ID = 0x7E000000
SANITIZERS = [f"{n}={os.environ[n]}" for n in ("ASAN_OPTIONS", "UBSAN_OPTIONS") if n in os.environ]
USERS = {"root": 0, "postgres": 100, "alice": 1000, "nobody": 65534}
BORROWED = ["alternatives", "ld.so.cache", "manpath.config", "os-release"]


def own_cgroup():
    """Our folder in the tree of version 2, or None."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    tops = [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    own = Path("/proc/self/cgroup").read_text().splitlines()[-1].removeprefix("0::")
    return Path(tops[0] + own) if tops else None


def write_etc(etc):
    units = shutil.copytree(PARTS / "units", etc / "systemd/system")
    shutil.copy("/lib/systemd/system/systemd-journald.socket", units)
    for name in ["sysinit", "basic", "shutdown"]:
        (units / f"{name}.target").write_text("[Unit]\nDefaultDependencies=no\n")
    subprocess.run(["cp", "-RH", *(f"/etc/{name}" for name in BORROWED), etc], check=True)
    for name, text in {
        "passwd": "".join(f"{user}:x:{n}:{n}::/:/bin/sh\n" for user, n in USERS.items()),
        "group": "".join(f"{user}:x:{n}:\n" for user, n in USERS.items()),
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
        "hosts": "127.0.0.1 localhost gpu-7\n",
        "machine-id": os.urandom(16).hex() + "\n",
        "systemd/system.conf": f"[Manager]\nDefaultEnvironment={' '.join(SANITIZERS)}\n",
        "systemd/journald.conf": "[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=\n",
    }.items():
        (etc / name).write_text(text)


def install(folder):
    subprocess.run(
        ["cmake", "--install", BIN.resolve().parent, "--prefix", "/usr/local"],
        env={**os.environ, "DESTDIR": str(folder)},
        check=True,
        capture_output=True,
    )
    local = (folder / "usr/local").rename(folder / "local")
    (local / "postgresql").symlink_to(postgres_programs())


@contextlib.contextmanager
def user_namespace():
    holding = ["unshare", "--user", "sh", "-c", "echo && exec cat"]
    with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "cannot make a user namespace"
        for name in ["uid_map", "gid_map"]:
            Path(f"/proc/{holder.pid}/{name}").write_text(f"0 {FIRST_ID} 65536")
        yield f"/proc/{holder.pid}/ns/user"


class Machine:
    """`srv` is its /srv and `local` its /usr/local. It reads both, and only we write them."""

    def __init__(self, folder, cgroup, console):
        self.folder, self.cgroup, self.console = folder, cgroup, console
        self.srv, self.local = folder / "srv", folder / "local"
        self.parent = self.pid = None
        folder.chmod(0o755)
        self.srv.mkdir()
        (folder / "root").mkdir()
        shutil.copy(PARTS / "boot", folder)
        (folder / "console").symlink_to(os.ttyname(console[1]))
        os.fchown(console[1], FIRST_ID, FIRST_ID)
        os.set_blocking(console[0], False)
        write_etc(folder / "etc")
        install(folder)
        for name in ["", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads"]:
            os.chown(cgroup / name, FIRST_ID, FIRST_ID)

    def boot(self):
        def booted():
            assert self.parent.poll() is None, self._read_console()
            return Path(f"/proc/{self.pid}/root/run/systemd/private").exists()

        with user_namespace() as users:
            self.parent = subprocess.Popen(
                ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', self.cgroup]
                + ["nsenter", f"--user={users}", "setpriv", "--pdeathsig", "KILL"]
                + ["unshare", "--pid", "--mount", "--propagation=private", "--net", "--ipc"]
                + ["--uts", "--cgroup", "--kill-child", self.folder / "boot", self.folder],
                stdin=subprocess.DEVNULL,
                stderr=self.console[1],
                cwd="/",
                start_new_session=True,
            )
            self.pid = wait_for(self._first_process, "systemd")
        wait_for(booted, "systemd's socket")
        self.sh("systemctl start multi-user.target && systemd-sysusers reprise{,-worker}.conf")

    def _read_console(self):
        return os.read(self.console[0], 1 << 16).decode()

    def _first_process(self):
        """Not before it is systemd: until then, its root is this machine's."""
        assert self.parent.poll() is None, self._read_console()
        found = subprocess.run(
            ["pgrep", "--parent", str(self.parent.pid), "--exact", "systemd"],
            capture_output=True,
            check=False,
        )
        return int(found.stdout or 0)

    def sh(self, script, user="root", status=0, **options):
        """What the script printed. Root is alice under sudo."""
        variables = ["PATH=/usr/local/bin:/usr/bin:/bin", "SUDO_USER=alice", *SANITIZERS]
        done = subprocess.run(
            ["nsenter", "--all", f"--target={self.pid}", "setpriv", "--clear-groups"]
            + [f"--reuid={USERS[user]}", f"--regid={USERS[user]}", "env", "-i", *variables]
            + ["bash", "--norc", "-euo", "pipefail", "-c", script],
            capture_output=True,
            text=True,
            timeout=DEADLINE_S,
            check=False,
            **options,
        )
        assert status in (done.returncode, None), f"{script}\n{done.stdout}\n{done.stderr}"
        return done.stdout.strip()

    def show(self, unit, name):
        return self.sh(f"systemctl show --value --property {name} {unit}")

    def override(self, unit, name, *settings):
        """With no settings, it takes those of that name away."""
        text = "\n".join(["[Service]", *settings, ""])
        folder = f"/etc/systemd/system/{unit}.service.d"
        self.sh(
            f"mkdir -p {folder}; cat >{folder}/{name}.conf; systemctl daemon-reload", input=text
        )

    def journal(self, *matches):
        lines = self.sh(f"journalctl --quiet --output json {' '.join(matches)}").splitlines()
        return [json.loads(line) for line in lines]

    def print_journal(self):
        print(self.sh("journalctl --output short-monotonic --lines 60"))

    def kill(self):
        """The kernel ends all else in a pid namespace with its first process."""
        if self.parent and self.parent.poll() is None:
            os.kill(self.pid or self.parent.pid, signal.SIGKILL)
            self.parent.wait()
        events = self.cgroup / "cgroup.events"
        wait_for(lambda: "populated 0" in events.read_text(), "its processes to go")


@contextlib.contextmanager
def machine_off():
    """A machine that is ready to boot. Nothing of it is left afterwards."""
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(os.umask, os.umask(0o022))
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        cgroup = Path(tempfile.mkdtemp(prefix="reprise-test-", dir=own_cgroup()))
        cleanup.callback(lambda: [os.rmdir(top) for top, *_ in os.walk(cgroup, topdown=False)])
        cgroup.chmod(0o755)
        console = os.openpty()
        for end in console:
            cleanup.callback(os.close, end)
        made = Machine(folder, cgroup, console)
        cleanup.callback(made.kill)
        yield made
