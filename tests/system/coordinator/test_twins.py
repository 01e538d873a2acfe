"""One machine is one host, and one key is one worker."""

import copy

import pytest
from exports import verify
from harness import wait_for, write_json
from queued import outcomes, queued  # noqa: F401 (a fixture)
from samples import envelopes, finish_job, locked_b200, offered_nothing

# ruff: noqa: F811


def test_equal_boots_are_one_host_and_a_worker_that_tells_none_still_replicates(queued):
    queued.start_coordinator()
    first = queued.pose("first", locked_b200(), boot="one")
    finish_job(first, 10_000)
    sibling = queued.pose("sibling", locked_b200(), boot="one")
    queued.cli("enqueue", "d", "--target", "replicated")

    wait_for(
        lambda: "independent" in (queued.json("status", "d")["waits_for"] or ""), "the follow-up"
    )
    assert offered_nothing(sibling)
    finish_job(queued.pose("released", locked_b200()), 10_000)
    assert queued.standing("record") == ("replicated", False)


def test_level_and_audit_go_by_the_boot_that_was_signed(queued, tmp_path):
    queued.start_coordinator()
    first = queued.pose("first", locked_b200(), boot="one")
    finish_job(first, 10_000)
    second = queued.pose("second", locked_b200())
    second.boot = "one"
    queued.cli("enqueue", "d", "--target", "replicated", "--budget", "1ms")
    finish_job(second, 10_000)

    assert queued.standing("record") == ("verified", False)
    queued.cli("export", "d", "--out", tmp_path / "export")
    keys = write_json(tmp_path / "keys.json", [first.identity(), second.identity()])
    (row,) = verify(tmp_path / "export", keys)["records"]
    assert (row["level"], row["reruns"]) == ("verified", 2)


def copy_of(site, worker):
    """Another process with the same keys, on another machine."""
    twin = copy.copy(worker)
    twin._socket, twin.host, twin.slots = None, "elsewhere", [{**locked_b200(), "index": 0}]
    twin.restart()
    site.posers.append(twin)
    return twin


def test_twin_is_turned_away_until_the_first_has_left(queued):
    coordinator = queued.start_coordinator()
    first = queued.pose("b200", locked_b200())
    order = first.take_job()
    twin = copy_of(queued, first)

    def answer():
        first.sync()
        try:
            return twin.join(timeout=0.1)
        except TimeoutError:
            return None

    assert "another live worker has the same keys" in wait_for(answer, "an answer")["reason"]
    coordinator.wait_for_log("turned away a second worker b200")
    wait_for(lambda: "same keys as b200" in queued.cli("workers", "list").stdout, "the list")
    twin.send("release", attempt=order["attempt"], reason="not mine", fault=True)
    twin.send("bye")
    twin.sync()
    assert first.deliver(order, envelopes(first, order, 10_000))["type"] == "ack"
    assert (queued.standing("record"), outcomes(queued)) == (("verified", False), ["result"])

    first.send("bye")
    coordinator.wait_for_log("worker b200 left")
    assert twin.join()["type"] == "welcome"


@pytest.mark.parametrize("connection", ["closed", "left open"])
def test_restart_is_not_taken_for_a_twin(queued, connection):
    coordinator = queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())
    worker.take_job()
    if connection == "closed":
        worker.close(linger_ms=0)
    successor = copy_of(queued, worker)

    assert successor.join()["type"] == "welcome"
    finish_job(successor, 10_000)
    assert outcomes(queued) == ["lost", "result"]
    assert "turned away" not in coordinator.log.read_text()
    assert queued.json("workers", "list")[0]["twin_seen_at"] is None
