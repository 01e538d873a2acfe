"""The real worker under the faults of its machine and of its coordinators."""

import contextlib
import json
import os
import random
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import msgpack
import pytest
from harness import BIN, run, wait_for
from posing_coordinator import rig_fixture  # noqa: F401
from processes import processes_naming


def test_end_of_a_long_log_goes_before_the_result_and_again_to_a_new_leader(rig):
    def log_before_result(coordinator, attempt):
        coordinator.expect("result", attempt=attempt)
        heard = [message for message in coordinator.heard if message.get("attempt") == attempt]
        before = heard[: [message["type"] for message in heard].index("result")]
        return b"".join(message["data"] for message in before if message["type"] == "log")

    body = (
        'static int said; if (!said++) { puts("first words");'
        ' for (int i = 0; i < 40000; i++) printf("%029d\\n", i); puts("last words"); fflush(0); }'
    )
    old, new = rig.leader, rig.add_coordinator()
    old.acks = new.leads = False
    rig.start()
    for attempt in 1, 2:
        old.give(attempt, rig.package("loud", body))
    logs = [log_before_result(old, attempt) for attempt in (1, 2)]
    for log in logs:
        assert log.startswith(b"first words") and log.endswith(b"last words\n")
        assert b" bytes left out]\n" in log

    old.leads, new.leads = False, True
    old.send("rejoin")
    assert log_before_result(new, 1) == logs[0]


def test_a_trial_goes_on_while_the_worker_finds_the_next_leader(rig):
    old = rig.leader
    dead, silent, new = (rig.add_coordinator() for _ in range(3))
    dead.close()
    silent.leads = new.leads = False
    rig.start()
    rig.run_gated()

    old.leads, new.leads = False, True
    hello = wait_for(lambda: new.all("hello", attempts=[1]), "the search")[0]
    assert hello["session"] == old.expect("hello")["session"]
    new.expect("heartbeat", attempts=[1])

    # One that steps down and says so is left without waiting for its silence.
    old.leads, new.leads = True, False
    new.send("rejoin")
    rig.wait_for_log(f"joined the coordinator at {old.endpoint}", times=2)
    rig.open_gate()
    assert old.reruns(1)[0]["status"] == "passed"
    rig.wait_for_log("attempt 1: the result is delivered")
    assert len(old.all("progress", phase="started", trial=1)) == 1
    assert not old.all("release") and not new.all("release")


def test_a_rejection_is_told_once_and_the_worker_keeps_trying(rig):
    rig.leader.rejection = "version 1 is too old"
    rig.start()
    wait_for(lambda: len(rig.leader.all("hello")) >= 2, "another try")
    assert rig.get("/healthz")[0] == 503
    rig.leader.rejection = None
    rig.leader.expect("heartbeat")

    (line,) = [line for line in rig.log.read_text().splitlines() if "rejects" in line]
    assert "protocol version 1): version 1 is too old" in line
    assert rig.get("/healthz")[0] == 200


def test_nonsense_from_the_coordinator_does_no_harm(rig):
    rig.start()
    rig.run_gated()
    leader, chance = rig.leader, random.Random(6)
    values = [None, -1, 0, 7, 2**63, 1e300, "", "x" * 5000, b"\xff", [], [[]], {}, {"attempt": 9}]
    keys = ["attempt", "order", "digest", "offset", "total", "data", "reason", "resumes", "name"]
    for _ in range(200):
        kind = chance.choice(["job", "blob", "cancel", "ack", "refuse", "alive", "hello", "new"])
        frame = msgpack.packb({"type": kind, **{key: chance.choice(values) for key in keys}})
        leader.outbox.put(frame[: chance.choice([len(frame), chance.randrange(len(frame))])])
    leader.send("job", order={"attempt": 2, "slot": 99})
    leader.give(3, rig.package("other"), records=[(5,)])

    assert "the order cannot be run" in leader.expect("release", attempt=2, fault=True)["reason"]
    assert "has no case 5" in leader.expect("release", attempt=3, fault=True)["reason"]
    rig.open_gate()
    assert leader.reruns(1)[0]["status"] == "passed"
    assert rig.log.read_text().count("dropped a message") == 1


def test_a_package_that_is_slow_to_come_costs_no_fault_and_no_byte_twice(rig):
    leader, made = rig.leader, rig.package("large", extra={"ballast.h": "//\n" * 4000})
    leader.fetch_until = 6000
    rig.start()
    leader.give(1, made, deadline_ms=5000)
    assert not leader.expect("release", attempt=1)["fault"]

    # One that gets no further is still a fault.
    leader.give(2, made, deadline_ms=200)
    assert "past its deadline" in leader.expect("release", attempt=2, fault=True)["reason"]

    leader.fetch_until = None
    leader.heard.clear()
    leader.give(3, made)
    assert leader.reruns(3)[0]["status"] == "passed"
    assert {fetch["offset"] for fetch in leader.all("fetch")} == {6000}
    assert not list(rig.home.glob("cache/packages/*.part"))


def test_a_killed_worker_leaves_no_process_and_loses_no_result(rig):
    rig.leader.acks = False
    rig.start()
    rig.leader.give(1, rig.package("first"))
    sent = rig.leader.expect("result", attempt=1)["data"]
    rig.run_gated(attempt=2)
    assert processes_naming(rig.home / "scratch")
    rig.kill()
    wait_for(lambda: not processes_naming(rig.home / "scratch"), "the trials to go")

    (rig.home / "spool/.draft-torn").write_bytes(sent[:100])
    (rig.home / "spool/7.jsonl").write_bytes(sent[:100])
    rig.leader.acks = True
    rig.start()
    assert rig.leader.expect("result", attempt=1)["data"] == sent
    rig.leader.expect("heartbeat", attempts=[])
    assert not rig.leader.all("result", attempt=7)
    assert [path.name for path in (rig.home / "spool").rglob("*.*")] == ["7.jsonl"]
    assert rig.metric("results_total", "damaged") == 1


def test_sigterm_finishes_what_runs_and_hands_back_what_is_only_held(rig):
    rig.start()
    rig.run_gated()
    rig.leader.give(2, rig.package("next"))
    rig.leader.expect("progress", attempt=2, phase="fetched")
    rig.process.terminate()

    release = rig.leader.expect("release", attempt=2)
    assert not release.get("fault")
    assert rig.leader.heard.index(rig.leader.expect("heartbeat", paused=[0])) < (
        rig.leader.heard.index(release)
    )
    rig.open_gate()
    rig.wait_for_exit()
    assert rig.leader.reruns(1)[0]["status"] == "passed"
    assert not list((rig.home / "spool").iterdir())
    rig.leader.expect("bye")


def test_a_drain_without_a_coordinator_leaves_the_result_in_the_spool(rig):
    rig.start()
    rig.run_gated()
    rig.leader.close()
    rig.process.terminate()
    rig.open_gate()

    rig.wait_for_exit()
    assert [path.name for path in (rig.home / "spool").iterdir()] == ["1.jsonl"]


def test_a_second_sigterm_hands_the_running_job_back(rig):
    rig.start()
    rig.run_gated()
    rig.process.terminate()
    rig.leader.expect_pauses("the worker is stopping")
    rig.process.terminate()

    rig.wait_for_exit()
    assert not rig.leader.expect("release", attempt=1).get("fault")
    wait_for(lambda: not processes_naming(rig.home / "scratch"), "the trials to go")


def test_a_cancel_ends_the_trial_and_the_next_job_runs(rig):
    rig.start()
    rig.run_gated()
    first = processes_naming(rig.home / "scratch")
    rig.leader.give(2, rig.package("next"))
    rig.leader.send("cancel", attempt=1, reason="its campaign is cancelled")

    assert rig.leader.reruns(2)[0]["status"] == "passed"
    assert not first & processes_naming(rig.home / "scratch")
    assert not rig.leader.all("result", attempt=1) and not rig.leader.all("release")


def test_a_full_disk_pauses_the_slot_and_loses_no_result(rig):
    private = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("a private mount namespace is not allowed here")
    small = rig.folder / "small"
    small.mkdir()
    mount = 'mount -t tmpfs -o size=80m small "$1" && cp -a "$0/." "$1" && shift && exec "$@"'
    rig.leader.acks = False
    rig.start(*private, "sh", "-c", mount, rig.home, small, home=small)
    seen = Path(f"/proc/{rig.process.pid}/root{small}")
    rig.run_gated()
    with contextlib.suppress(OSError):
        (seen / "filler").write_bytes(bytes(80 << 20))
    rig.leader.expect_pauses("the disk is full")

    rig.leader.give(2, rig.package("next"))
    assert not rig.leader.expect("release", attempt=2).get("fault")
    rig.open_gate()
    # Its next trial cannot start, or its result cannot be written: neither counts against the job.
    ended = wait_for(lambda: rig.leader.all("release", attempt=1) + rig.leader.all("result"), "it")
    assert not ended[0].get("fault")

    (seen / "filler").unlink()
    rig.leader.expect_pauses()
    rig.leader.give(3, rig.folder / "next")
    assert rig.leader.reruns(3)[0]["status"] == "passed"
    for result in rig.leader.all("result"):
        assert (seen / f"spool/{result['attempt']}.jsonl").read_bytes() == result["data"]


def test_a_result_that_cannot_be_written_is_delivered_from_memory(rig):
    rig.start()
    rig.run_gated()
    (rig.home / "spool/1.jsonl/in-the-way").mkdir(parents=True)
    rig.leader.acks = False
    rig.open_gate()

    rig.leader.expect_pauses("a result is kept only in memory")
    assert rig.leader.reruns(1)[0]["status"] == "passed"
    rig.leader.send("ack", attempt=1)
    rig.leader.expect_pauses()


def test_the_cache_is_bounded_but_keeps_what_is_in_use(rig):
    def trim(*options):
        return json.loads(
            run("reprise-worker", "trim", "--dir", rig.home, "--json", *options).stdout
        )

    rig.init("--cache-size", "1K")
    rig.start()
    rig.run_gated()
    assert trim("--size", "1G")["removed_bytes"] == 0
    assert trim()["removed_bytes"] > 0
    assert not list(rig.home.glob("cache/packages/*"))
    assert len(list(rig.home.glob("cache/builds/*"))) == 2

    rig.open_gate()
    assert rig.leader.reruns(1)[0]["status"] == "passed"
    wait_for(lambda: not list(rig.home.glob("cache/builds/*")), "the worker's own trimming")


def test_a_damaged_package_or_build_is_not_used(rig):
    folder = rig.package("kernel")
    rig.start()
    rig.leader.give(1, folder)
    rig.leader.expect("result", attempt=1)
    whole = {path: path.read_bytes() for path in rig.home.glob("cache/*/*")}
    assert len(whole) == 4
    for path, data in whole.items():
        path.chmod(0o600)
        path.write_bytes(b"X" + data[1:])

    rig.leader.give(2, folder)
    assert rig.leader.reruns(2)[0]["status"] == "passed"
    assert all(path.read_bytes()[0] == data[0] for path, data in whole.items())


def test_a_hung_process_quarantines_the_slot_until_an_operator_resumes_it(rig):
    """A stopped warden stands in for a process stuck in the driver: no trial of it can end."""
    rig.leader.resumes = 4
    rig.start()
    rig.run_gated()
    for pid in processes_naming(rig.home / "scratch"):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text() == "reprise-warden\n":
                os.kill(pid, signal.SIGSTOP)
    rig.leader.send("cancel", attempt=1, reason="its campaign is cancelled")
    rig.leader.expect_pauses("is hung")
    assert rig.metric("slot_quarantined") == rig.metric("slot_state", '"quarantined"') == 1
    rig.kill()

    rig.start()
    rig.leader.give(2, rig.package("next"))
    assert "is hung" in rig.leader.expect("release", attempt=2)["reason"]
    rig.leader.resumes = 5
    rig.leader.expect_pauses()
    rig.leader.give(3, rig.folder / "next")
    assert rig.leader.reruns(3)[0]["status"] == "passed"
    assert not list(rig.home.glob("quarantine/*"))


def test_the_worker_goes_on_when_its_program_is_replaced(rig):
    installed = rig.folder / "installed"
    (installed / "bin").mkdir(parents=True)
    for name in ("reprise-worker", "reprise-warden", "reprise-trial"):
        shutil.copy(BIN / name, installed / "bin")
    rig.start(program=installed / "bin/reprise-worker")
    rig.leader.expect("heartbeat")
    (installed / "bin/reprise-worker").unlink()
    shutil.copy(BIN / "reprise-worker", installed / "bin")

    rig.leader.give(1, rig.package("kernel"))
    assert rig.leader.reruns(1)[0]["status"] == "passed"


def test_sighup_reloads_what_it_can_and_names_the_rest(rig):
    rig.start()
    rig.run_gated()
    settings = rig.home / "worker.conf"
    text, new = settings.read_text(), rig.add_coordinator()
    settings.write_text(text + "limit = much\n")
    rig.process.send_signal(signal.SIGHUP)
    rig.wait_for_log("the settings stay as they were: ")

    text = text.replace(rig.leader.endpoint, new.endpoint).replace("device = host", "device = auto")
    settings.write_text(text + "limit = processes=99\n")
    rig.process.send_signal(signal.SIGHUP)
    assert new.expect("hello", attempts=[1])["slots"][0]["sandbox"]["limits"]["processes"] == 99
    rig.wait_for_log("the changed setting device needs a restart")
    rig.open_gate()
    before = rig.leader.expect("hello")["slots"][0]["sandbox"]["limits"]["processes"]
    assert new.reruns(1)[0]["slot"]["sandbox"]["limits"]["processes"] == before != 99


def test_metrics_and_systemd_hear_how_the_worker_fares(rig):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(rig.sockets / "notify"))
        systemd.settimeout(60)

        def hear(text):
            while text not in systemd.recv(4096).decode():
                pass

        rig.leader.acks = False
        rig.start(NOTIFY_SOCKET=str(rig.sockets / "notify"), WATCHDOG_USEC="3000000")
        hear("READY=1")
        hear("WATCHDOG=1")
        rig.run_gated()
        hear("slots: 1 running; 0 results in the spool")
    assert rig.metric("slot_state", '"running"') == rig.metric("joined") == 1
    assert rig.metric("slot_quarantined") == 0
    wait_for(lambda: rig.metric("slot_busy_seconds_total") > 0, "busy time")

    rig.open_gate()
    trials = len(rig.leader.reruns(1)[0]["cases"][0]["trials"])
    assert rig.metric("slot_trials_total") == trials
    assert rig.metric("spool_results") == rig.metric("attempts_total", '"result"') == 1
    busy = rig.metric("slot_busy_seconds_total")
    rig.leader.send("ack", attempt=1)
    wait_for(lambda: rig.metric("results_total", "delivered") == 1, "the answer")
    assert rig.metric("spool_results") == 0
    rig.leader.next_heartbeat()
    assert rig.metric("slot_busy_seconds_total") == busy


def test_an_unanswered_result_holds_up_no_other(rig):
    rig.leader.acks = False
    rig.start()
    for attempt in range(1, 6):  # One more than may be under way.
        rig.leader.give(attempt, rig.package("a"))
        wait_for(lambda count=attempt: rig.metric("spool_results") == count, "the result")
    rig.leader.expect("result", attempt=2)
    rig.leader.send("ack", attempt=2)
    rig.leader.expect("result", attempt=5)

    for attempt in (1, 3, 4, 5):
        rig.leader.send("ack", attempt=attempt)
    wait_for(lambda: rig.metric("spool_results") == 0, "an empty spool")
