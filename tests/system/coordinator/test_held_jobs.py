"""Steering a campaign while a slot holds several of its jobs ahead."""

import pytest
from harness import wait_for
from samples import CUDA_SOURCE, bundle, envelopes, locked_b200, offered_nothing, package
from staff import staffed  # noqa: F401 (a fixture)

# ruff: noqa: F811

LIVE = """SELECT campaign FROM reprise.attempts JOIN reprise.jobs USING (campaign)
           WHERE jobs.id = job_id AND attempts.state <> 'ended' ORDER BY attempts.id"""


@pytest.fixture
def site(site):
    yield site
    assert set(site.column("SELECT faults FROM reprise.jobs")) == {0}


@pytest.fixture
def ann(staffed, tmp_path):
    """Asks for four jobs ahead. The records `r0` to `r5` each get a job."""
    for number in range(6):
        source = f"{CUDA_SOURCE}/* {number} */"
        staffed.publish(bundle(f"r{number}", source=source))
        staffed.cli("package", "add", package(tmp_path / str(number), source=source))
    staffed.start_coordinator()
    worker = staffed.pose("ann", {**locked_b200(), "ahead": 1})
    worker.ahead = [4]
    worker.sync()
    return worker


def enqueue(site, name, records, *options):
    site.cli("enqueue", name, *(f"--record=r{number}" for number in records), *options)


def fill(site, worker):
    enqueue(site, "c", range(5))
    orders = [worker.take_job() for _ in range(5)]
    worker.progress(orders[0], "started", trial=1)
    return orders


def await_live(site, worker, *campaigns):
    """In the order in which the slot runs them."""
    wait_for(lambda: worker.sync() or tuple(site.column(LIVE)) == campaigns, f"{campaigns}")
    wait_for(lambda: worker.sync() or len(worker.held) == len(campaigns), "the worker's share")


def test_a_pause_takes_back_all_that_is_held_and_a_cancel_all(staffed, ann):
    running, *_ = fill(staffed, ann)
    assert (
        "  job 2 on ann/0: fetching\n  3 more jobs held ahead on ann/0\n"
        in staffed.cli("status", "c").stdout
    )
    staffed.cli("pause", "c")
    await_live(staffed, ann, "c")
    assert ann.held == {running["attempt"]}

    staffed.cli("resume", "c")
    await_live(staffed, ann, *"ccccc")
    staffed.cli("cancel", "c")
    await_live(staffed, ann)


def test_a_higher_priority_that_comes_later_runs_next(staffed, ann):
    fill(staffed, ann)
    enqueue(staffed, "h", [5], "--priority", "1")
    await_live(staffed, ann, *"chccc")


def test_a_priority_that_is_raised_reaches_a_job_that_is_held(staffed, ann):
    enqueue(staffed, "c", range(4))
    await_live(staffed, ann, *"cccc")
    enqueue(staffed, "h", [4])
    await_live(staffed, ann, *"cccch")
    staffed.cli("adjust", "h", "--priority", "1")
    await_live(staffed, ann, *"chccc")


def test_a_spent_budget_takes_back_all_that_is_held(staffed, ann):
    first, second, *_ = fill(staffed, ann)
    backdate = """UPDATE reprise_data.attempt SET started_at = now() - interval '2 min'
                   WHERE state = 'running' RETURNING id"""
    wait_for(lambda: staffed.owner.sql(backdate), "the start")
    staffed.cli("adjust", "c", "--budget", "1m")
    ann.deliver(first, envelopes(ann, first, 10_000))
    await_live(staffed, ann, "c")

    ann.deliver(second, envelopes(ann, second, 10_000))
    await_live(staffed, ann)


def test_a_job_whose_build_fails_is_not_charged_for_the_time_that_it_was_held(staffed, ann):
    *_, last = fill(staffed, ann)
    staffed.owner.sql("UPDATE reprise_data.attempt SET leased_at = now() - interval '10 min'")
    answer = ann.deliver(last, envelopes(ann, last, 10_000, status="compile_error"))

    assert answer["type"] == "ack"
    assert staffed.column("SELECT spent_seconds FROM reprise.campaigns") == [0]


def test_idle_slots_get_the_jobs_that_would_wait_longest(staffed, ann):
    orders = fill(staffed, ann)
    bob = staffed.pose("bob", locked_b200(), locked_b200())
    wait_for(lambda: ann.sync() or bob.sync() or len(bob.held) == 2, "the moves")

    assert {bob.take_job()["job"], bob.take_job()["job"]} == {each["job"] for each in orders[3:]}
    assert offered_nothing(ann)
