"""What the coordinator shows of itself and of the fleet."""

import signal
import socket

from harness import wait_for
from queued import WATCHED, metrics, page, queued  # noqa: F401 (a fixture)
from samples import envelopes, locked_b200

# ruff: noqa: F811

LEADING = "reprise_coordinator_leading"
STALLED = "reprise_queue_stalled_seconds"


def test_metrics_tell_a_leader_a_standby_a_stall_and_a_lost_worker(queued):
    leader = queued.start_coordinator(*WATCHED, "--lease", "3s")
    standby = queued.start_coordinator(*WATCHED, endpoint=queued.endpoint + "-2", leads=False)
    assert page(standby, "/healthz") == (200, "standing by\n")
    assert (metrics(standby)[LEADING], metrics(leader)[LEADING]) == (0, 1)
    assert STALLED not in metrics(standby)
    assert metrics(leader)[STALLED] == 0, "no slot fits the job"

    queued.sql("UPDATE reprise_data.job SET not_before = 'infinity'")
    worker = queued.pose("b200", locked_b200())
    wait_for(lambda: worker.sync() or metrics(leader)[STALLED] > 0.5, "the stall")
    queued.sql("UPDATE reprise_data.job SET not_before = NULL")
    order = worker.take_job()
    worker.deliver(order, envelopes(worker, order, 10_000))

    online = 'reprise_fleet_worker_online{worker="b200",state="approved"}'
    expected = {
        STALLED: 0,
        online: 1,
        'reprise_attempts_ended_total{outcome="result"}': 1,
        'reprise_results_total{answer="accepted"}': 1,
        'reprise_fleet_slots{state="idle"}': 1,
    }
    assert expected.items() <= metrics(leader).items()
    assert page(leader, "/healthz") == (200, "leading in epoch 1, with 1 worker online\n")
    wait_for(lambda: metrics(leader)[online] == 0, "the silent worker's loss")


def test_quarantine_shows_its_reason_and_a_resume_reaches_the_worker(site):
    coordinator = site.start_coordinator(*WATCHED)
    worker = site.pose("b200", locked_b200(), locked_b200(), join=False)
    worker.join(paused=[1], reasons=["Xid 79 \x1b[2J"])

    def slots():
        return site.sql("SELECT state, reason FROM reprise.slots ORDER BY slot")

    wait_for(lambda: slots() == [("idle", None), ("quarantined", "Xid 79 ?[2J")], "the reason")
    assert "quarantined: Xid 79" in site.cli("workers", "list").stdout
    assert metrics(coordinator)['reprise_fleet_slot_quarantined{worker="b200",slot="1"}'] == 1

    worker.send("heartbeat", attempts=[], paused=[1, 0], reasons=["hung", "the disk is full"])
    expected = [("quarantined", "the disk is full"), ("quarantined", "hung")]
    wait_for(lambda: slots() == expected, "the new reasons")

    assert worker.receive("alive")["resumes"] == 0
    site.cli("workers", "resume", "b200")
    wait_for(lambda: worker.receive("alive")["resumes"] == 1, "the resume")
    wait_for(lambda: worker.sync() or slots() == [("idle", None)] * 2, "the slots' return")


def test_slots_of_a_stopping_worker_are_not_quarantined(site):
    coordinator = site.start_coordinator(*WATCHED)
    worker = site.pose("b200", locked_b200(), join=False)
    worker.join(paused=[0], reasons=["the worker is stopping"], stopping=True)

    wait_for(lambda: site.column("SELECT state FROM reprise.slots") == ["stopping"], "the state")
    assert "quarantined" not in site.cli("workers", "list").stdout
    shown = metrics(coordinator)
    assert shown['reprise_fleet_slots{state="stopping"}'] == 1
    assert not [name for name in shown if name.startswith("reprise_fleet_slot_quarantined")]


def test_systemd_hears_of_readiness_status_watchdog_and_reload(site, monkeypatch):
    path = site.endpoint.removeprefix("ipc://") + "-notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(path)
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", path)
        monkeypatch.setenv("WATCHDOG_USEC", "900000")
        options = ("--key", site.key_file, "--listen", site.endpoint, "--database", site.url)
        coordinator = site.start("reprise-coordinator", *options, "--metrics=off")

        def hear(*texts):
            for text in texts:
                wait_for(lambda text=text: systemd.recv(4096).startswith(text), text)

        hear(b"READY=1", b"STATUS=leading in epoch 1", b"WATCHDOG=1")
        coordinator.process.send_signal(signal.SIGHUP)
        hear(b"RELOADING=1", b"READY=1", b"STATUS=leading in epoch 2")
        coordinator.process.terminate()
        hear(b"STOPPING=1")
    assert coordinator.process.wait() == 0
