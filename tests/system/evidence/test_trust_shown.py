"""Where doubts, trust and bias are shown. The fleet poses, and its figures are made up."""

import pytest
from dashboard_queries import expanded_queries
from posing_fleet import PosingFleet
from queued import WATCHED, metrics
from screen import shown
from staff import Staffed
from test_report import browser, link_to, write  # noqa: F401 (a fixture)

# ruff: noqa: F811


@pytest.fixture
def doubted(site):
    """One of two devices reads 8% slow, and all records of the problem `odd` miss alike."""
    fleet = PosingFleet(Staffed(site))
    fleet.site.start_coordinator(*WATCHED)
    fleet.publish("p", [(10_000, 10_000)] * 12, packages=6)
    fleet.join("slow", 1.08)
    fleet.join("sound")
    fleet.finish()
    fleet.publish("odd", [(10_000, 12_000)] * 12, packages=1)
    fleet.finish("odd", *(f"--record=odd-{i}" for i in range(12)))
    fleet.site.await_reviews()
    assert [kind for kind, _ in fleet.doubts()] == ["device", "problem"]
    return fleet.site


def slow_record(site):
    query = """SELECT name FROM reprise.reruns JOIN reprise.records USING (run_digest)
                WHERE worker = 'slow' ORDER BY id"""
    return site.column(query)[0]


def test_commands_dashboards_and_metrics_show_doubts_with_trust_and_bias(doubted):
    def kinds(*words):
        return [doubt["kind"] for doubt in doubted.json(*words)["doubts"]]

    assert kinds("status") == kinds("status", "odd") == ["device", "problem"]
    assert kinds("status", "c") == kinds("explain", slow_record(doubted)) == ["device"]
    assert kinds("explain", "odd-11") == ["problem"]
    assert "doubts lift 2" in doubted.json("explain", "odd-11")["next"]
    for words in ["status"], ["status", "c"], ["workers", "list"]:
        assert "Doubt 1, on the device NVIDIA B200" in doubted.cli(*words).stdout

    slow, sound = (worker["slots"][0] for worker in doubted.json("workers", "list"))
    assert (slow["state"], slow["trust"], slow["doubt_id"]) == ("doubted", "unproven", 1)
    assert (sound["state"], sound["trust"], sound["doubt_id"]) == ("idle", "claims", None)
    assert slow["bias"] == pytest.approx(0.08, abs=0.001)
    listed = shown(doubted, "workers", "list", NO_COLOR="1")
    assert "+8.0%" in listed and max(map(len, listed.splitlines())) <= 80
    story = doubted.cli("explain", slow_record(doubted)).stdout
    assert "is in doubt, with a bias of +8.0% on" in story and "is proven" in story

    queries = {query.name: query.sql for query in expanded_queries("c")}
    dashboard = doubted.acting_as("dashboard")
    assert dashboard.column(queries["fleet: Each device"]) == ["slow", "sound"]
    assert dashboard.column(queries["fleet: Doubts"]) == [2, 1]
    served = metrics(doubted.daemons[0])
    kinds = ("device", "worker", "problem")
    assert [served[f'reprise_doubts{{kind="{kind}"}}'] for kind in kinds] == [1, 0, 1]
    assert served['reprise_fleet_slots{state="doubted"}'] == 1

    doubted.cli("doubts", "lift", 1, "--reason", "its fan was replaced")
    assert [doubt["id"] for doubt in doubted.json("status")["doubts"]] == [2]
    assert doubted.json("workers", "list")[0]["slots"][0]["doubt_id"] is None


def test_report_shows_the_doubts_that_bear_on_its_campaign(doubted, browser):
    path = write(doubted, "c")
    browser.open(path)

    (doubt,) = browser.texts("#doubts dd")
    assert "The device NVIDIA B200" in doubt and "8.0% slower" in doubt
    slow, sound = (row[0] for row in browser.rows("#devices"))
    assert "in doubt" in slow and "+8.0%" in slow and sound.endswith("proven")
    browser.open(path, link_to(doubted, slow_record(doubted)))
    assert "This rerun does not count: doubt 1 covers it." in browser.texts(".rerun .notice")
    assert browser.complaints() == []
