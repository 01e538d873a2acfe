"""The rules of placement that need the database's facts."""

import pytest
from harness import wait_for
from samples import bundle, envelopes, finish_job, locked_b200, offered_nothing
from staff import staffed  # noqa: F401 (a fixture)

# ruff: noqa: F811


@pytest.fixture
def site_of_two_jobs(staffed):
    staffed.publish(bundle("other", software={"cudaToolkit": "13.0"}))
    staffed.start_coordinator()
    return staffed


def states(site):
    return site.column("SELECT state FROM reprise.attempts ORDER BY id")


def take_both(site):
    worker = site.pose("ann", {**locked_b200(), "ahead": 1})
    site.cli("enqueue", "c")
    first, ahead = worker.take_job(), worker.take_job()
    worker.progress(first, "started", trial=1)
    return worker, first, ahead


def await_cancel(worker, order):
    """That of an earlier attempt may be repeated first."""
    while (attempt := worker.receive("cancel")["attempt"]) != order["attempt"]:
        assert attempt > 1, "the running attempt was cancelled"


def test_job_held_ahead_may_start_before_the_last_result_is_answered(site_of_two_jobs):
    site = site_of_two_jobs
    worker, first, ahead = take_both(site)
    worker.progress(ahead, "started", trial=1)
    started = "SELECT count(started_at) FROM reprise.attempts"
    wait_for(lambda: site.column(started) == [2], "both starts")
    assert states(site) == ["running", "held"]

    assert worker.deliver(first, envelopes(worker, first, 10_000))["type"] == "ack"
    assert states(site) == ["ended", "running"]


def test_job_held_ahead_goes_back_at_a_pause_and_to_an_idle_slot(site_of_two_jobs):
    site = site_of_two_jobs
    worker, _, ahead = take_both(site)
    site.cli("pause", "c")
    await_cancel(worker, ahead)

    site.cli("resume", "c")
    ahead = worker.take_job()
    idle = site.pose("bob", locked_b200())
    # Both must be heard meanwhile, or neither is trusted with the move.
    wait_for(lambda: worker.sync() or not offered_nothing(idle), "the move")
    await_cancel(worker, ahead)
    assert idle.take_job()["records"] == ahead["records"]
    assert site.column("SELECT faults FROM reprise.jobs") == [0, 0]


def pilot(site, name, minutes):
    worker = site.pose(name, locked_b200(), join=False)
    worker.join(left_ms=minutes * 60_000)
    return worker


def backdate_start(site, minutes):
    """As if the attempt that runs had started so long ago."""
    query = (
        "UPDATE reprise_data.attempt SET started_at = now() - %s * interval '1 min'"
        " WHERE state = 'running' RETURNING id"
    )
    wait_for(lambda: site.owner.sql(query, minutes), "the start")


def test_job_that_overran_one_allocation_waits_for_a_longer_one(site_of_two_jobs):
    site = site_of_two_jobs
    first = pilot(site, "first", 30)
    site.cli("enqueue", "c")
    long = first.take_job()
    first.progress(long, "started", trial=1)
    backdate_start(site, 25)
    first.release(long, "its time is up", fault=False)
    other = first.take_job()
    first.release(other, "its time is up", fault=False)
    first.send("bye")
    first.close()
    waiting = "SELECT FROM reprise_data.job WHERE state <> 'queued' OR not_before > now()"
    wait_for(lambda: not site.owner.sql(waiting), "both jobs' return")

    assert finish_job(pilot(site, "second", 30), 10_000)["records"] == other["records"]
    assert finish_job(pilot(site, "third", 40), 10_000)["records"] == long["records"]
    assert site.column("SELECT faults FROM reprise.jobs") == [0, 0]


def test_a_records_last_rerun_says_how_long_the_next_will_take(staffed):
    staffed.start_coordinator()
    first = pilot(staffed, "first", 60)
    staffed.cli("enqueue", "c", "--target", "replicated")
    order = first.take_job()
    first.progress(order, "started", trial=1)
    backdate_start(staffed, 20)
    pilot(staffed, "short", 30)
    first.deliver(order, envelopes(first, order, 10_000))

    finish_job(pilot(staffed, "long", 32), 10_000)
    assert staffed.column("SELECT worker FROM reprise.attempts ORDER BY id") == ["first", "long"]


def test_job_waits_for_a_busy_worker_rather_than_return_to_a_sick_one(site_of_two_jobs):
    site = site_of_two_jobs
    sick, well = site.pose("sick", locked_b200()), site.pose("well", locked_b200())
    site.cli("enqueue", "c")
    failed, order = sick.take_job(), well.take_job()
    sick.release(failed, "its compiler is broken", fault=True)
    long_ready = "SELECT 1 FROM reprise_data.job WHERE not_before < now() - interval '1.5 s'"
    wait_for(lambda: site.owner.sql(long_ready), "a turn after the back-off")
    assert offered_nothing(sick)

    well.deliver(order, envelopes(well, order, 10_000))
    assert finish_job(well, 10_000)["records"] == failed["records"]
