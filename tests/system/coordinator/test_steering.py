"""Pausing, cancelling, retrying and adjusting a campaign, and what it says that it waits for."""

import pytest
from harness import wait_for
from samples import bundle, envelopes, finish_job, locked_b200, offered_nothing
from staff import staffed  # noqa: F401 (a fixture)

# ruff: noqa: F811


@pytest.fixture
def worker(staffed):
    staffed.start_coordinator()
    return staffed.pose("b200", locked_b200())


def waits_for(site, campaign="c"):
    return site.json("status", campaign)["waits_for"]


def test_paused_campaign_finishes_its_attempt_and_starts_no_other(staffed, worker):
    staffed.cli("enqueue", "c")
    order = worker.take_job()
    assert "not paused" in staffed.cli("resume", "c", status=1).stderr
    staffed.cli("pause", "c", "--reason", "maintenance")
    worker.deliver(order, envelopes(worker, order, 12_000))

    assert "reprise resume c" in waits_for(staffed)
    assert offered_nothing(worker)
    assert "no campaign d" in staffed.cli("resume", "d", status=1).stderr
    staffed.cli("resume", "c")
    worker.take_job()
    assert staffed.sql("SELECT act, reason FROM reprise.acts WHERE subject = 'c' ORDER BY id") == [
        ("pause", "maintenance"),
        ("resume", None),
    ]


def test_cancel_stops_the_running_attempt_and_retry_takes_the_campaign_up(staffed, worker):
    staffed.publish(bundle("other", software={"cudaToolkit": "13.0"}))
    staffed.cli("enqueue", "c")
    order = worker.take_job()
    staffed.cli("cancel", "c")

    cancel = worker.receive("cancel")
    assert (cancel["attempt"], cancel["reason"]) == (order["attempt"], "the campaign was cancelled")
    assert staffed.sql("SELECT state, faults FROM reprise.jobs") == [("cancelled", 0)] * 2
    assert staffed.column("SELECT outcome FROM reprise.attempts") == ["cancelled"]
    assert staffed.json("status", "c", "--watch", status=3)["pending"] == 0
    assert staffed.outcomes() == ["cancelled"] * 2 and offered_nothing(worker)

    assert worker.deliver(order, envelopes(worker, order, 10_000))["type"] == "ack"
    assert "cancelled" in staffed.cli("resume", "c", status=1).stderr
    assert "with the jobs that were cancelled" in staffed.cli("retry", "c").stdout
    finish_job(worker, 10_000)
    assert staffed.json("status", "c", "--watch")["at_target"] == 2


def test_retry_reruns_a_failure_up_to_the_limit_of_four(staffed, worker):
    staffed.cli("enqueue", "c")
    for _ in range(3):
        finish_job(worker, 10_000, status="compile_error")
        assert staffed.json("retry", "c")["records"] == 1
    finish_job(worker, 10_000, status="compile_error")

    retried = staffed.json("retry", "c")
    assert (retried["records"], retried["need_new_campaign"]) == (0, 1)
    assert offered_nothing(worker)


def test_row_of_a_retried_record_is_pending_and_then_tells_its_new_end(staffed, worker):
    staffed.cli("enqueue", "c")
    finish_job(worker, 10_000, status="compile_error")
    assert "reported (failed)" in staffed.cli("status", "c").stdout

    staffed.cli("retry", "c")
    assert "reported (pending)" in staffed.cli("status", "c").stdout
    for _ in range(3):
        worker.release(worker.take_job(), "no disk", True)
    assert "reported (abandoned)" in staffed.cli("status", "c", "--watch", status=3).stdout


def test_job_that_only_hands_its_record_on_is_skipped_and_not_done(staffed, worker):
    staffed.cli("enqueue", "c")
    finish_job(worker, 10_000)
    staffed.cli("enqueue", "d", "--target", "replicated")
    wait_for(lambda: staffed.json("status", "d")["jobs_skipped"], "the follow-up")

    assert "1 queued, 0 leased, 0 done, 0 abandoned, 1 skipped" in staffed.cli("status", "d").stdout
    assert "1 done, 0 abandoned." in staffed.cli("status", "c").stdout
    assert "needs another worker" in staffed.json("explain", "record")["waiting"]


def test_retry_takes_up_an_abandoned_job_and_no_refuted_one(staffed, worker):
    staffed.cli("enqueue", "c")
    for _ in range(3):
        worker.release(worker.take_job(), "no disk", True)
    staffed.cli("status", "c", "--watch", status=3)

    assert [staffed.json("retry", "c")["records"] for _ in range(2)] == [1, 0]
    assert staffed.json("status", "c")["abandoned"] == []
    for _ in range(2):
        finish_job(worker, 12_000)
    assert (staffed.json("retry", "c")["records"], staffed.outcomes()) == (0, ["refuted"])


def test_raised_budget_lets_a_campaign_go_on(staffed, worker):
    staffed.cli("enqueue", "c", "--budget", "1ms")
    finish_job(worker, 12_000)
    assert "reprise adjust c --budget" in waits_for(staffed)

    staffed.cli("adjust", "c", status=2)
    assert "budget is spent" in staffed.cli("adjust", "c", "--priority", "3").stdout
    assert staffed.json("adjust", "c", "--budget", "2h")["detail"].startswith(
        "priority 3, budget 2"
    )
    worker.take_job()
    staffed.cli("adjust", "c", "--budget", "none")
    assert staffed.sql("SELECT priority, budget_seconds FROM reprise.campaigns") == [(3, None)]


def test_changed_priority_decides_who_goes_first_and_the_other_says_why_it_waits(staffed):
    staffed.publish(bundle("other", 5_000))
    staffed.cli("enqueue", "c", "--record", "record")
    staffed.cli("enqueue", "late", "--record", "other")
    staffed.cli("adjust", "late", "--priority", "1")
    assert "waiting for a coordinator" in waits_for(staffed)

    staffed.start_coordinator()
    staffed.pose("b200", locked_b200()).take_job()
    assert staffed.column("SELECT campaign FROM reprise.attempts") == ["late"]
    assert waits_for(staffed, "late") is None
    assert waits_for(staffed) == "waiting for slots or records that late holds"


def test_campaign_names_the_worker_that_holds_its_slot_out_of_service(staffed, worker):
    worker.paused = [0]
    worker.sync()
    staffed.cli("enqueue", "c")
    wait_for(lambda: "b200 holds a slot out of service" in waits_for(staffed), "the reason")
    assert staffed.column("SELECT state FROM reprise.slots") == ["quarantined"]

    worker.paused = []
    worker.sync()
    worker.take_job()
