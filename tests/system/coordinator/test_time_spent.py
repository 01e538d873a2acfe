"""Where the slots' time went, in the views and in `status`. Posing workers make up the phases."""

import pytest
from harness import wait_for
from samples import CUDA_SOURCE, bundle, envelopes, locked_b200, package
from staff import staffed  # noqa: F401 (a fixture)

# ruff: noqa: F811

SECONDS = {
    "starting": 10,
    "compiling": 20,
    "inputs": 40,
    "references": 6,
    "flushing": 12,
    "samples": 8,
    "calibration": 3.75,
    "other": 0.25,
}
BACKDATE = """UPDATE reprise_data.attempt SET started_at = now() - interval '100 s'
               WHERE state = 'running' RETURNING id"""


def add_record(site, name):
    source = f"{CUDA_SOURCE}/* {name} */"
    site.publish(bundle(name, source=source))
    site.cli("package", "add", package(site.folder / name, source=source))


def finish(site, worker, campaign, *records, **told):
    site.cli("enqueue", campaign, *(f"--record={name}" for name in records))
    order = worker.take_job()
    worker.progress(order, "started", trial=1)
    wait_for(lambda: site.owner.sql(BACKDATE), "the start")
    assert worker.deliver(order, envelopes(worker, order, 10_000, **told))["type"] == "ack"


def parts(site, campaign, idle=False):
    query = """SELECT part, seconds FROM reprise.time_spent
                WHERE campaign IS NOT DISTINCT FROM %s AND idle = %s AND seconds > 0"""
    return dict(site.sql(query, campaign, idle))


@pytest.mark.parametrize("last_rerun", [0, 1022], ids=["read from reruns", "carried forward"])
def test_phases_add_up_and_an_older_workers_time_is_not_broken_down(staffed, last_rerun):
    staffed.owner.sql(f"ALTER TABLE reprise_data.rerun ALTER id RESTART {last_rerun + 1}")
    staffed.publish(bundle("mate", 10_001))
    add_record(staffed, "old")
    add_record(staffed, "later")
    staffed.start_coordinator()
    worker = staffed.pose("ann", locked_b200())
    finish(staffed, worker, "new", "record", "mate", seconds=SECONDS)
    finish(staffed, worker, "old", "old")
    finish(staffed, worker, "later", "later", seconds=SECONDS)
    spent = staffed.json("status", "old")["spent_seconds"]

    def times(factor):
        return {phase: factor * seconds for phase, seconds in SECONDS.items()}

    assert staffed.sql("TABLE reprise_data.phase_tally_mark")[0][1] == (last_rerun and 1024)
    assert parts(staffed, "new") == times(2)
    assert parts(staffed, "old") == {"not_broken_down": spent}
    assert parts(staffed, None) == times(3) | {"not_broken_down": spent}
    columns = ", ".join(f'"{phase}"' for phase in SECONDS)
    assert staffed.sql(
        f"SELECT campaign, {columns}, not_broken_down FROM reprise.attempt_time ORDER BY attempt_id"
    ) == [
        ("new", *times(2).values(), 0),
        ("old", *times(0).values(), spent),
        ("later", *SECONDS.values(), 0),
    ]
    inputs = "SELECT inputs FROM reprise.rerun_time ORDER BY rerun_id"
    assert staffed.column(inputs) == [40, 40, None, 40]

    assert staffed.json("status", "new")["time"]["busy_seconds"] == times(2) | {
        "not_broken_down": 0
    }
    assert staffed.json("status")["time"]["busy_seconds"] == parts(staffed, None)
    assert (
        "Slots worked for 3 min 20 s: 40% making inputs, 20% compiling, 12% flushing, 10% starting,"
        " 8% samples, 6% references, 4% calibration, <1% other.\n"
    ) in staffed.cli("status", "new").stdout
    assert ": 100% not broken down.\n" in staffed.cli("status", "old").stdout
    assert "% not broken down" in staffed.cli("status").stdout


def test_idle_time_has_its_cause_and_its_campaign(staffed):
    def await_idle(campaign, *causes):
        def counted():
            worker.sync()
            return parts(staffed, campaign, idle=True).keys() >= set(causes)

        wait_for(counted, f"idle time: {causes}")

    staffed.start_coordinator()
    worker = staffed.pose("ann", locked_b200())
    await_idle(None, "no_job")
    assert list(parts(staffed, None, idle=True)) == ["no_job"]

    staffed.cli("enqueue", "c")
    order = worker.take_job()
    await_idle("c", "build")
    worker.paused = [0]
    worker.sync()
    worker.release(order, "its disk is full", fault=False)
    await_idle("c", "out_of_service")

    for daemon in staffed.daemons:
        daemon.stop()
    fleet, own = parts(staffed, None, idle=True), parts(staffed, "c", idle=True)
    assert fleet["build"] == own["build"] and fleet["no_job"] > own.get("no_job", 0)
    by_minute = "SELECT sum(build), sum(no_job), sum(out_of_service) FROM reprise.idle_time"
    assert staffed.sql(by_minute)[0] == pytest.approx(
        (fleet["build"], fleet["no_job"], fleet["out_of_service"])
    )
    assert staffed.json("status")["time"]["idle_seconds"] == fleet
    assert "% behind a build" in staffed.cli("status", "c").stdout
