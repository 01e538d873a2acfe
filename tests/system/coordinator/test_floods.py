"""A worker that misbehaves stops no other, and fills neither the log nor the memory."""

import os
import re
import secrets
from pathlib import Path

import msgpack
import psycopg
import pytest
import zmq
from harness import wait_for
from posing_worker import PosingWorker
from queued import WATCHED, enqueue_one, metrics
from samples import bundle, finish_job, locked_b200
from zmq.utils.monitor import recv_monitor_message

MIB = 1 << 20
CHUNK = b"x" * (MIB // 2)
# Each flood moves more than this. What the limits allow is at most half of it.
GROWTH_MIB_MAX = 300


def peak_mib(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


@pytest.fixture
def coordinator(site, tmp_path, monkeypatch):
    """On TCP, with a job whose package is large."""
    enqueue_one(site, tmp_path, source="/*" + "x" * MIB + "*/")
    # ASan would keep 256 MB of what is freed.
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=4")
    daemon = site.start_coordinator(*WATCHED, "--lease", "1h", endpoint="tcp://127.0.0.1:*")
    site.endpoint = re.search(r"listening on (\S+)", daemon.log.read_text())[1]
    return daemon


def repeat(worker, times, **message):
    frame = zmq.Frame(msgpack.packb(message))
    for _ in range(times):
        worker.send_frames(frame)


def endless_message(worker, order):
    worker.send_frames(*[zmq.Frame(CHUNK)] * 800)


def half_sent_results(worker, order):
    for attempt in range(100, 124):
        for offset in range(0, 15 * MIB, len(CHUNK)):
            worker.send("result", attempt=attempt, offset=offset, total=16 * MIB, data=CHUNK)


def logs_and_unknown_keys(worker, order):
    repeat(worker, 700, type="log", attempt=order["attempt"], offset=0, data=CHUNK)
    progress = {"type": "progress", "attempt": order["attempt"], "sequence": 1, "phase": "built"}
    repeat(worker, 15, **progress, later=[{}] * 100_000)
    repeat(worker, 2, **progress, later=[{}] * 1_000_000)


def fetches_that_it_never_reads(worker, order):
    worker._socket.rcvhwm = 1
    repeat(worker, 3000, type="fetch", digest=order["solution"], offset=0)


def chatter(worker, order):
    for attempt in range(100, 1300):
        worker.send_frames(b"\xc1")
        worker.send("hello", version=99)
        worker.send("result", attempt=attempt, offset=0, total=1, data=b"x")


@pytest.mark.parametrize(
    "flood",
    [
        endless_message,
        half_sent_results,
        logs_and_unknown_keys,
        fetches_that_it_never_reads,
        chatter,
    ],
)
def test_flood_is_borne(site, coordinator, flood):
    bad = site.pose("bad", locked_b200())
    order = bad.take_job()
    good = site.pose("good", locked_b200())
    site.publish(bundle("second", 20_000, source="/*" + "x" * MIB + "*/"))
    before = peak_mib(coordinator)

    flood(bad, order)
    bad.send("release", attempt=order["attempt"], reason="the flood is over")
    bad.send("bye")
    site.cli("enqueue", "d", "--record", "second")
    finish_job(good, 10_000)
    if flood is endless_message:
        coordinator.wait_for_log("cut a connection with")
    else:
        query = "SELECT 1 FROM reprise.attempts WHERE detail = 'the flood is over'"
        wait_for(lambda: site.sql(query), "the flood's end")

    print(f"The peak grew by {peak_mib(coordinator) - before:.0f} MiB.")
    assert peak_mib(coordinator) - before < GROWTH_MIB_MAX
    assert len(coordinator.log.read_text().splitlines()) < 100


def test_heartbeat_is_answered_before_the_results_that_wait(site, coordinator):
    """Or a fleet whose coordinator is behind would connect anew, and put it further behind."""
    workers = [site.pose(f"busy-{number}", locked_b200()) for number in range(16)]
    with psycopg.connect(site.url) as connection:
        connection.execute("LOCK reprise_data.leader")
        wait_for(lambda: site.sql("SELECT 1 FROM pg_locks WHERE NOT granted"), "a held turn")
        for worker in workers:
            for attempt in range(100, 160):
                worker.send("result", attempt=attempt, offset=0, total=1, data=b"x")
        workers[-1].send("heartbeat", attempts=[])

    workers[-1].receive("alive")
    assert sum(message["type"] == "refuse" for message in workers[-1].inbox) < 30
    assert [workers[-1].receive("refuse")["attempt"] for _ in range(60)] == list(range(100, 160))


def test_unknown_keys_do_not_fill_the_log(site, coordinator):
    for _ in range(60):
        site.posers.append(PosingWorker("stranger", site.endpoint, site.key, []))
        site.posers[-1].connect()

    name = "reprise_coordinator_connections_refused_total"
    wait_for(lambda: metrics(coordinator)[name] >= 60, "the refusals")
    assert coordinator.log.read_text().count("refused a connection") == 20
    finish_job(site.pose("good", locked_b200()), 10_000)


def watch_for_cut(worker):
    name = f"inproc://{secrets.token_hex()}"
    return worker._socket.get_monitor_socket(zmq.EVENT_DISCONNECTED, name)


def await_cut(events):
    assert events.poll(60_000)
    assert recv_monitor_message(events)["event"] == zmq.EVENT_DISCONNECTED
    events.close()


def test_connection_is_cut_by_an_oversized_frame_a_fifth_of_its_key_and_a_revocation(
    site, coordinator
):
    worker = site.pose("b200", locked_b200())
    events = watch_for_cut(worker)
    worker.send_frames(b"x" * 2 * MIB)
    await_cut(events)

    worker.connect()
    worker.join()
    events, kept = watch_for_cut(worker), []
    for _ in range(4):
        kept.append(worker._socket)
        worker._socket = None
        worker.join()
    await_cut(events)
    for socket in kept:
        socket.close(0)

    events = watch_for_cut(worker)
    site.cli("workers", "revoke", "b200")
    assert "revoked" in worker.receive("reject")["reason"]
    await_cut(events)
