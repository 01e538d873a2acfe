"""`reprise-worker join` with the real coordinator: from a token to the end of a rental."""

import json
import os
import re
import subprocess
from pathlib import Path

import psycopg
import pytest
from harness import BIN, ROOT, run, wait_for
from invited import invite
from test_worker import gated, publish, wait_until_running  # noqa: F401 (a fixture)

# ruff: noqa: F811


@pytest.fixture
def token(site, publish):
    publish("modest", "")
    site.start_coordinator()
    return invite(site, hardware=json.loads(site.init_worker("real"))["hardware"][0])


def options(site, name):
    folder = site.folder / name
    return ("join", "--dir", folder, "--name", name, "--device", "host", "--metrics", "off")


def start(site, token, monkeypatch, name, *more):
    with monkeypatch.context() as patch:
        patch.setenv("REPRISE_INVITE", token)
        return site.start("reprise-worker", *options(site, name), *more)


def workers(site):
    return site.sql("SELECT name, state FROM reprise.workers")


def test_a_rental_works_retires_tells_its_time_and_shuts_down(site, token, tmp_path):
    site.cli("enqueue", "c")
    then = ("--then", f"env > {tmp_path}/down; cat /proc/$PPID/environ >> {tmp_path}/down")
    environment = os.environ | {"REPRISE_INVITE": token}
    done = run("reprise-worker", *options(site, "a"), "--idle", "3s", *then, env=environment)

    (reruns,) = site.column("SELECT count(*) FROM reprise.reruns")
    account = (
        rf"Worker a ran for .+, spent [1-9]\d*% of that in trials, and delivered {reruns} rerun"
    )
    assert reruns > 0 and re.match(account, done.stdout), done.stdout
    assert workers(site) == [("a", "retired")]
    assert not list(site.folder.glob("a/*.key"))
    seen = (
        done.stderr + (tmp_path / "down").read_text() + (site.folder / "a/worker.conf").read_text()
    )
    assert "PATH=" in seen and token.strip() not in seen

    (tmp_path / "down").unlink()
    late = run("reprise-worker", *options(site, "a"), "--idle", "1s", *then, input=token, status=1)
    assert "cannot enrol: invitation 1 is spent: it was for one host" in late.stderr
    assert (tmp_path / "down").exists()


def test_of_two_hosts_one_joins_and_goes_on_after_a_restart(site, token, monkeypatch, tmp_path):
    rental = ("--for", "1h", "--then", f"touch {tmp_path}/down")
    hosts = {name: start(site, token, monkeypatch, name, *rental[:2]) for name in "ab"}
    (loser,) = wait_for(lambda: [n for n in hosts if hosts[n].process.poll()], "a refusal")
    assert "is spent" in hosts.pop(loser).log.read_text()
    assert not (site.folder / loser / "worker.conf").exists()
    ((name, winner),) = hosts.items()
    winner.wait_for_log("joined the coordinator")
    winner.stop()

    again = start(site, token, monkeypatch, name, *rental)
    again.wait_for_log("joined the coordinator")
    again.stop()
    assert workers(site) == [(name, "approved")]
    assert not (tmp_path / "down").exists()


def test_a_rental_ends_without_its_coordinator_and_delivers_late(
    site, token, publish, monkeypatch, tmp_path
):
    publish("gated", gated(tmp_path / "gate/open"))
    (tmp_path / "gate").mkdir()
    site.cli("enqueue", "c", "--record", "gated")
    rental = ("--idle", "3s", "--show", tmp_path / "gate", "--then", f"touch {tmp_path}/down")
    worker = start(site, token, monkeypatch, "a", *rental)
    wait_until_running(site)
    site.daemons[0].stop()
    (tmp_path / "gate/open").touch()

    assert worker.process.wait(120) == 0
    assert "Not delivered: 1 result" in worker.log.read_text()
    assert (tmp_path / "down").exists() and (site.folder / "a/signing.key").exists()

    site.start_coordinator()
    done = run("reprise-worker", *options(site, "a"), "--for", "1ms", input=token)
    assert done.stderr.index("the time is up") < done.stderr.index("the result is delivered")
    assert "delivered 1 rerun." in done.stdout and workers(site) == [("a", "retired")]


def test_a_rental_with_a_veto_outlasts_one_without(site, publish, monkeypatch, tmp_path):
    gate, wrong = gated(tmp_path / "gate/open"), "for (long i = 0; i < n; i++) y[i] = 3; return 0;"
    (tmp_path / "gate").mkdir()
    coordinator = site.start_coordinator()
    cpu = json.loads(site.init_worker("real"))["hardware"][0]
    running = "SELECT count(*) FROM reprise.attempts WHERE state = 'running'"
    rentals = {}
    for name, body, idle in ("wrong", gate + wrong, "3s"), ("right", gate, "6s"):
        publish(name, body)
        site.cli("enqueue", name, "--record", name)
        words = ("--idle", idle, "--show", tmp_path / "gate")
        rentals[name] = start(site, invite(site, hardware=cpu), monkeypatch, name, *words)
        wait_for(lambda: site.column(running) == [len(rentals)], "its trial")
    coordinator.stop()
    (tmp_path / "gate/open").touch()

    assert rentals["right"].process.wait(120) == 0
    assert "leaving" not in rentals["wrong"].log.read_text()
    site.start_coordinator()
    assert rentals["wrong"].process.wait(120) == 0
    assert "incorrect" in site.column("SELECT verdict FROM reprise.reruns")


def test_a_rental_is_idle_while_it_waits_for_a_package_that_cannot_come(site, token, monkeypatch):
    site.cli("enqueue", "c")
    with psycopg.connect(site.url) as other:
        other.execute("LOCK reprise_data.blob")
        worker = start(site, token, monkeypatch, "a", "--idle", "2s")
        worker.wait_for_log("attempt 1: 1 record")
        site.daemons[0].kill()

    worker.wait_for_log("stopped, with 0 results")
    assert "past its deadline" not in worker.log.read_text()


def test_a_host_that_nobody_watches_is_shut_down_over_a_mistake(tmp_path):
    words = ("join", "--dir", tmp_path, "--idle", "1s", "--then", "echo down")
    assert run("reprise-worker", *words, input="", status=2).stdout == "down\n"
    done = run("reprise-worker", *words, input="reprise1_cut", status=1)
    assert done.stdout == "down\n" and done.stderr.count("cut short") == 1

    screen, terminal = os.openpty()
    command = [BIN / "reprise-worker", *words]
    done = subprocess.run(command, input=b"x", stdout=subprocess.PIPE, stderr=terminal, check=False)
    os.close(screen)
    os.close(terminal)
    assert (done.returncode, done.stdout) == (1, b"")


def test_a_token_is_taken_as_it_was_saved_and_never_quoted(site, token):
    site.cli("workers", "withdraw", 1)
    word = token.strip()

    def error(*more, status=1, **how):
        command = [BIN / "reprise-worker", *options(site, "a"), *more]
        done = subprocess.run(command, capture_output=True, check=False, **how)
        assert done.returncode == status and word[20:40].encode() not in done.stderr
        return done.stderr.decode()

    pasted = f'\u00a0"{word[:50]}\r\n  {word[50:]}"\r\n'
    assert "was withdrawn" in error(input=pasted.encode("utf-16"))
    pasted = f"REPRISE_INVITE=\u201c`{word[:50]}\\\n{word[50:]}`\u201d"
    assert "was withdrawn" in error(input=pasted.encode())
    assert "cut short" in error(input=word[:-3].encode())
    assert "cut short" in error(input=(word[:60] + word[61] + word[60:]).encode())
    assert "no token of this release" in error(input=word[1:].encode())
    assert "missing the token" in error(input=b"", status=2)
    assert "others can read a command line" in error(word, status=2)
    assert "not enrolling" in error("--python", "/bin/true", input=word.encode())
    assert "--then needs" in error("--then", "true", input=word.encode(), status=2)


def test_the_slurm_pilot_joins_with_a_token(site, token, tmp_path):
    (tmp_path / "node").mkdir()
    (tmp_path / "squeue").write_text("#!/bin/sh\necho 7 1:00:00\n")
    (tmp_path / "squeue").chmod(0o755)
    job = {"SLURM_JOB_ID": "7", "SLURM_TMPDIR": str(tmp_path / "node")}
    job["PATH"] = f"{tmp_path}:{BIN}:{os.environ['PATH']}"
    pilot = [ROOT / "deploy/slurm/pilot.sbatch", "--device", "host", "--idle", "1ms"]
    subprocess.run(["bash", *pilot], input=token, text=True, env=os.environ | job, check=True)

    ((name, state),) = workers(site)
    assert name.endswith("-7") and state == "retired"
    assert not list(Path(job["SLURM_TMPDIR"]).iterdir())
