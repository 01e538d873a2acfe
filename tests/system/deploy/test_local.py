"""`reprise local` and the quickstart."""

import json
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BIN, DEADLINE_S, ROOT, run, wait_for


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def pids(status):
    return [status["postgres_pid"], status["coordinator_pid"], *status["worker_pids"]]


def network_sockets(pid):
    tables = [Path(f"/proc/{pid}/net/{name}") for name in ("tcp", "tcp6")]
    inodes = {
        f"socket:[{line.split()[9]}]"
        for table in tables
        if table.exists()
        for line in table.read_text().splitlines()[1:]
    }
    return inodes & {
        os.path.basename(os.path.realpath(fd)) for fd in Path(f"/proc/{pid}/fd").iterdir()
    }


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture(params=["this user", "an ordinary user", "a long and odd path"])
def local(request):
    """Runs `reprise local` in a folder that only its user can enter."""
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        folder, programs, options = Path(temporary) / "fleet", BIN, {}
        if request.param == "a long and odd path":
            folder = Path(temporary) / ("it's, 100% " + "long" * 25) / "fleet"
        if request.param == "an ordinary user" and os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            programs = shutil.copytree(BIN, Path(temporary) / "bin")
            os.chown(temporary, user.pw_uid, user.pw_gid)
            options = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": [], "cwd": "/"}

        def command(*arguments):
            done = run(programs / "reprise", "local", *arguments, "--dir", folder, **options)
            return json.loads(done.stdout) if "--json" in arguments else done.stdout

        yield command
        command("down")


def test_fleet_comes_up_heals_and_goes_down(local):
    first = local("up", "--workers", "2", "--json")
    assert len(pids(first)) == 4 and all(map(is_alive, pids(first)))
    assert not any(map(network_sockets, pids(first)))

    script = f'{local("env")}\nexec "{BIN}/reprise" workers list --json'
    workers = json.loads(subprocess.check_output(["sh", "-c", script]))
    assert [(s["kind"], s["state"]) for w in workers for s in w["slots"]] == [("host", "idle")] * 2

    os.kill(first["coordinator_pid"], signal.SIGKILL)
    os.kill(first["worker_pids"][1], signal.SIGKILL)
    wait_for(lambda: pids(local("status", "--json"))[1:] == [None, first["worker_pids"][0]], "both")
    second = local("up", "--json")
    assert [a == b for a, b in zip(pids(first), pids(second), strict=True)] == [1, 0, 1, 0]

    local("down")
    assert not any(map(is_alive, pids(second)))
    assert pids(local("status", "--json")) == [None, None]
    assert len(local("up", "--json")["worker_pids"]) == 2


@pytest.mark.parametrize("local", ["this user"], indirect=True)
def test_fleet_comes_up_without_a_revoked_worker(local):
    local("up", "--workers", "2")
    url = local("env", "--json")["REPRISE_DATABASE_URL"]
    run("reprise", "workers", "revoke", "local-1", "--database", url)
    local("down")

    workers = local("up", "--json")["workers"]
    assert [worker["pid"] is not None for worker in workers] == [False, True]


def test_quickstart_ends_on_its_table_and_leaves_nothing(tmp_path):
    """Its kernel is padded by the clock, so its verdicts hold on a busy machine."""
    done = subprocess.run(
        [ROOT / "deploy/quickstart", "--bin", BIN],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=DEADLINE_S,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr

    rows = {line.split()[1]: line.split("  ")[-1] for line in done.stdout.splitlines()[-3:]}
    assert rows == {
        "honest": "verified",
        "a-third-of-the-time": "disputed (slower)",
        "wrong-kernel": "disputed (incorrect)",
    }
    assert "no GPU was used" in done.stdout
    started = [line.split()[-1] for line in done.stdout.splitlines() if " running " in line]
    assert len(started) == 3 and not any(map(is_alive, started))
    assert not list(tmp_path.glob("reprise-quickstart*"))


def test_gpus_that_are_late_are_not_replaced_by_the_cpu(standin, tmp_path):
    standin.configure(init_error=802)
    try:
        said = run("reprise", "local", "up", "--dir", tmp_path / "fleet", status=1).stderr
    finally:
        run("reprise", "local", "down", "--dir", tmp_path / "fleet")
    assert "the GPUs are not ready" in said
