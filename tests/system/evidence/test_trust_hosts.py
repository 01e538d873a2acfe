"""Hosts with several devices, and peers that are away. Every fleet here poses."""

from collections import Counter

import pytest
from exports import verify
from posing_fleet import PosingFleet
from samples import locked_b200
from staff import Staffed

TRUE = (10_000, 10_000)
TOO_LOW = (10_000, 10_989)  # by 9%


@pytest.fixture
def fleet(site):
    fleet = PosingFleet(Staffed(site))
    fleet.site.start_coordinator()
    return fleet


def assert_export_holds(fleet):
    folder = fleet.site.folder / "export"
    fleet.site.await_reviews()
    fleet.site.cli("export", "c", "--out", folder)
    assert verify(folder, folder / "keys.json")["holds"]


@pytest.mark.parametrize(
    ("sound", "sick", "doubted"),
    [([1], [0.93] * 2, 2), ([1] * 3, [0.93] * 3, 3), ([1] * 3, [0.93, 1, 1], 1)],
)
def test_a_sick_host_does_not_outvote_a_sound_one(fleet, sound, sick, doubted):
    for name in "pqr":
        fleet.publish(name, [TRUE, TRUE, TOO_LOW, TRUE, TRUE] * 4, packages=10)
    fleet.join_host("sick", sick)
    fleet.join_host("sound", sound)
    fleet.finish()

    assert not fleet.false_ever_verified()
    assert set(fleet.standings()[0]) <= {"verified", "replicated"}
    assert Counter(fleet.doubts()) == {("device", "sick"): doubted}
    assert_export_holds(fleet)


def test_a_slow_host_with_two_devices_disputes_nothing(fleet):
    for name in "pqrstu":
        fleet.publish(name, [TRUE] * 4, packages=2)
    fleet.join("first")
    fleet.finish()
    fleet.join_host("slow", [1.15] * 2)
    fleet.site.cli("enqueue", "again", "--target", "replicated")
    fleet.work(lambda: len(fleet.doubts()) == 2)
    fleet.site.await_reviews()

    assert fleet.doubts() == [("device", "slow")] * 2
    assert fleet.standings()[0] == {"verified": 24}


def test_a_device_is_not_lone_while_a_peer_is_drained_or_away(fleet):
    site = fleet.site
    fleet.publish("p", [TOO_LOW] * 4, packages=2)
    fleet.join("fast", 0.93)
    fleet.join("drained")
    fleet.leave(fleet.join("away"))
    site.cli("workers", "drain", "drained")
    site.cli("enqueue", "c")
    fleet.work(lambda: fleet.reruns() == 4)
    fleet.work(lambda: "retire the workers" in " ".join(site.cli("status", "c").stdout.split()))
    assert not fleet.false_ever_verified()

    for name in ("drained", "away"):
        site.cli("workers", "retire", name)
    fleet.habits = {one: habit for one, habit in fleet.habits.items() if one.name == "fast"}
    fleet.finish()
    assert fleet.trust()["fast"] == "lone"


@pytest.mark.parametrize("lifetime", [None, "pilot", "rental"])
def test_a_first_device_does_not_wait_for_a_peer_that_may_never_come(fleet, lifetime):
    fleet.publish("p", [TRUE] * 2, packages=1)
    peer = fleet.site.pose("peer", locked_b200(), join=False, proven=False)
    if lifetime:
        peer.join(lifetime=lifetime)
        fleet.habits[peer] = 1
        fleet.leave(peer)
    fleet.join("first")
    fleet.finish()

    assert fleet.standings()[0] == {"verified": 2} and fleet.reruns() == 2
    assert fleet.trust()["first"] == "lone"


def test_a_peer_that_joins_during_a_devices_first_job_checks_it(fleet):
    fleet.publish("p", [TOO_LOW] * 2, packages=1)
    peer = fleet.site.pose("peer", locked_b200(), join=False, proven=False)
    fast = fleet.join("fast", 0.93)
    fleet.site.cli("enqueue", "c")
    order = fast.take_job()
    peer.join()
    fleet.habits[peer] = 1
    fleet.answer(fast, order)
    fleet.work(lambda: fleet.reruns() >= 4)

    assert not fleet.false_ever_verified()


def test_a_few_records_of_a_retired_peer_do_not_hold_up_a_device_that_fits_the_claims(fleet):
    fleet.publish("old", [TRUE] * 3, packages=1)
    first = fleet.join("first", 0.978)
    fleet.finish("before")
    fleet.leave(first)
    fleet.site.cli("workers", "retire", "first")
    fleet.publish("new", [TRUE] * 10, packages=2)
    fleet.join("second", 1.022)
    fleet.finish()

    assert set(fleet.standings()[0]) <= {"verified", "replicated"}
    assert_export_holds(fleet)


def test_records_on_which_two_devices_disagree_go_on_once_one_is_retired(fleet):
    """Two attempts are too few to doubt the one that computes wrongly."""
    site = fleet.site
    fleet.publish("p", [TRUE] * 6, packages=1)
    sick = fleet.join("sick", "incorrect_numerical")
    fleet.join("sound")
    fleet.finish()
    assert set(site.outcomes("c")) == {"unproven"}
    assert "a third device" in " ".join(site.cli("explain", "p-0").stdout.split())

    fleet.leave(sick)
    site.cli("workers", "retire", "sick")
    site.cli("retry", "c")

    fleet.work(lambda: fleet.standings()[0] == {"verified": 6})
