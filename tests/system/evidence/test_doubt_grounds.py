"""What a problem's doubt may rest on, and what a doubt leaves behind. Every fleet here poses."""

import pytest
from harness import wait_for
from posing_fleet import PosingFleet
from staff import Staffed

TRUE = (10_000, 10_000)


@pytest.fixture
def fleet(site):
    fleet = PosingFleet(Staffed(site))
    fleet.site.start_coordinator()
    return fleet


def test_a_pause_does_not_let_one_device_put_a_problem_in_doubt(fleet):
    site = fleet.site
    fleet.publish("proof", [TRUE] * 8, packages=4)
    workers = [fleet.join("a"), fleet.join("b")]
    fleet.finish("first")
    fleet.publish("p", [TRUE] * 8, packages=1)
    site.cli("enqueue", "c")

    def with_job():
        for worker in workers:
            worker.sync()
        return [one for one in workers if any(sent["type"] == "job" for sent in one.inbox)]

    (sick,) = wait_for(with_job, "the job")
    fleet.habits[sick] = 1.08
    site.cli("pause", "c")
    fleet.answer(sick, sick.take_job())
    wait_for(lambda: not site.sql("SELECT FROM reprise_data.inquiry"), "the inquiries")

    assert "problem" not in [kind for kind, _ in fleet.doubts()]


def test_a_problems_doubt_says_when_its_grounds_are_gone(fleet):
    fleet.publish("p", [TRUE] * 8, packages=1)
    fleet.join("slow", 1.08)
    fleet.finish()
    (doubt,) = fleet.site.json("doubts")
    assert doubt["kind"] == "problem" and "lift it" not in doubt["reason"]

    fleet.site.cli("void", "--device", "slow/0", "--reason", "its fan stood still")

    assert "so lift it" in " ".join(fleet.site.cli("status", "c").stdout.split())


def test_a_reopened_record_is_closed_when_another_campaign_gives_it_its_level_back(fleet):
    site = fleet.site
    fleet.publish("p", [TRUE], packages=1)
    fleet.join("a")
    fleet.finish("first")
    site.cli("void", "1", "--reason", "a test")
    wait_for(lambda: site.outcomes("first") == ["reopened"], "the review")

    fleet.finish("second")

    wait_for(lambda: site.outcomes("first") == ["target"], "the record to be closed")
