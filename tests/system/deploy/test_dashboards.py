"""The Grafana dashboards' queries, run as reprise_dashboard on a campaign's data."""

import itertools
import re
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import psycopg
import pytest
import yaml
from dashboard_queries import DEFAULT_RANGE, FOLDER, expanded_queries, load_dashboards
from harness import ROOT
from mixed_campaign import HOSTILE, mixed_site  # noqa: F401 (a fixture)
from posing_fleet import PairedFleet
from posing_worker import make_slot
from psycopg.rows import dict_row
from samples import B200


def answers(site, queries):
    with psycopg.connect(site.url, autocommit=True, row_factory=dict_row) as connection:
        connection.execute("SET ROLE reprise_dashboard")
        return {query.name: connection.execute(query.sql).fetchall() for query in queries}


def is_number(value):
    return type(value) in (int, float, Decimal)


def check_form(panel, rows):
    columns = list(rows[0])
    values = columns
    assert {rule["matcher"]["options"] for rule in panel["fieldConfig"]["overrides"]} <= {*columns}
    assert (panel["targets"][0]["format"] == "time_series") == (panel["type"] == "timeseries")
    if panel["type"] == "timeseries":
        times = [row["time"] for row in rows]
        assert times == sorted(times)
        values = [column for column in columns if column != "metric"]
    elif panel["type"] == "barchart":
        assert isinstance(rows[0][panel["options"]["xField"]], str)
        values = [column for column in columns if column != panel["options"]["xField"]]
    elif panel["type"] == "stat":
        assert len(rows) == 1
    else:
        assert panel["type"] == "table"
        return
    assert all(is_number(row[column]) for row in rows for column in values)


def totals(rows):
    sums = {key: sum(row[key] for row in rows) for key in rows[0] if key not in ("time", "device")}
    return {key: value for key, value in sums.items() if value}


def test_every_panel_gets_the_rows_and_columns_that_it_shows(mixed):
    mixed.start_coordinator()
    worker = mixed.pose("h100", make_slot("NVIDIA H100 80GB HBM3", clocks=(1410, 1593)))
    mixed.cli("enqueue", "other", "--record", "elsewhere", "--priority", "-1")
    worker.take_job()
    queries = [query for query in expanded_queries("mixed") if not query.name.startswith("ranks")]
    found = answers(mixed, queries)

    assert len(found) == len(queries)
    assert found.pop("fleet: Doubts") == [], "test_trust_shown.py has a fleet with some"
    for query in (query for query in queries if query.name in found):
        assert found[query.name], query.name
        if query.owner["type"] != "query":
            check_form(query.owner, found[query.name])

    verdicts = {"match": 4, "slower": 3, "incorrect": 1, "inconclusive": 1, "failed": 1}
    assert found["campaigns: $campaign"] == [{"name": "other"}, {"name": "mixed"}]
    assert found["campaigns: Records of $campaign"] == [
        {"records": 9, "at target": 3, "disputed": 2, "blocked": 2, "pending": 1}
    ]
    assert totals(found["campaigns: Verdicts"]) == verdicts
    assert [row["worker"] for row in found["campaigns: Live attempts"]] == ["h100"]
    (honest,) = [row for row in found["campaigns: Latest reruns"] if row["record"] == "honest"]
    assert honest["off by"] == pytest.approx(7_400 / 7_260 - 1)

    assert totals(found["fleet: Slots"])["busy"] == 1
    assert sum(totals(found["fleet: Device time"]).values()) == pytest.approx(
        found["campaigns: Device time"][0]["spent"], abs=0.01
    )
    assert [row["detail"] for row in found["fleet: Attempts without a result"]] == [
        "the device fell off the bus"
    ]

    phases = {"making inputs": 300, "flushing": 90, "samples": 10}
    assert (
        totals(found["time: Work by phase"]) == totals(found["time: Work for $campaign"]) == phases
    )
    assert totals(found["time: Idle slots"])

    levels = {"reported": 6, "verified": 3, "disputed": 2}
    assert totals(found["evidence: Records by level"]) == levels
    assert totals(found["evidence: Level changes"]) == {"verified": 3, "disputed": 3}
    assert found["evidence: Verdicts by device"][0]["device"] == B200
    assert totals(found["evidence: Verdicts by device"]) == verdicts
    assert found["evidence: Verdicts by worker"][0]["not counted"] == 3
    assert {row["record"] for row in found["evidence: Disputed records"]} == {"slow", HOSTILE}


def test_ranks_show_claimed_against_measured(site):
    site.start_coordinator()
    fleet = PairedFleet(site)
    fleet.group({"first": (10_000, 10_000), "second": (10_100, 9_800)})
    fleet.join("b200", proven=True)
    fleet.finish("c", "--paired")
    group = site.json("explain", "first")["group"]
    queries = [q for q in expanded_queries("c", group=group) if q.name.startswith("ranks")]
    found = answers(site, queries)

    for query in queries[1:]:
        check_form(query.owner, found[query.name])
    assert found["ranks: $group"][0]["__value"] == group
    assert totals(found["ranks: Paired groups"]) == {"reversed": 1}
    assert found["ranks: Claimed against measured in $group"][1] == {
        "record": "2. second",
        "claimed": pytest.approx(0.01),
        "measured": pytest.approx(-0.02),
    }
    assert [row["measured"] for row in found["ranks: Ranks in $group"]] == [2, 1]


def test_history_is_read_only_within_the_time_range_and_the_limit(mixed):
    queries = expanded_queries("mixed", end=datetime.now(timezone.utc) - timedelta(days=1))
    history = [q for q in queries if re.search(r"\.(jobs|attempt|rerun|evidence_events)", q.sql)]

    assert len(history) > 5
    assert all("LIMIT" in query.sql for query in history)
    bounded = [query for query in history if "BETWEEN" in query.sql]
    assert not any(answers(mixed, bounded).values())
    assert [query.name for query in history if query not in bounded] == [
        "campaigns: Live attempts",
        "evidence: Disputed records",
    ]

    found = answers(mixed, expanded_queries("mixed", newest="3"))
    assert sum(totals(found["campaigns: Verdicts"]).values()) == 3
    assert found["evidence: Verdicts by worker"][0]["reruns"] == 3


def test_campaign_variable_is_only_ever_a_value(mixed):
    queries = [query for query in expanded_queries("' OR ''='") if "' OR '" in query.sql]
    assert queries
    assert not any(answers(mixed, queries).values())


def test_dashboards_read_documented_views_through_the_provisioned_source():
    def provisioned(kind):
        return yaml.safe_load((FOLDER / f"provisioning/{kind}/reprise.yaml").read_text())

    (source,) = provisioned("datasources")["datasources"]
    (provider,) = provisioned("dashboards")["providers"]
    manual = (ROOT / "docs/reference/dashboards.md").read_text()
    assert source["secureJsonData"] == {"password": "$REPRISE_DASHBOARD_PASSWORD"}
    for setting in [*re.findall(r"\$(\w+)", str(source)), provider["options"]["path"]]:
        assert setting in manual

    documented = (ROOT / "docs/reference/views.md").read_text()
    for query in expanded_queries("c"):
        assert query.owner["datasource"] == {"type": source["type"], "uid": source["uid"]}
        for view in re.findall(r"reprise\.(\w+)", query.sql):
            assert f"## `{view}`" in documented


@pytest.mark.parametrize("name", ["campaigns", "evidence", "fleet", "ranks", "time"])
def test_panels_are_described_and_do_not_overlap(name):
    dashboard = load_dashboards()[name]
    panels = dashboard["panels"]
    cells = [
        cell
        for at in (panel["gridPos"] for panel in panels)
        for cell in itertools.product(
            range(at["x"], at["x"] + at["w"]), range(at["y"], at["y"] + at["h"])
        )
    ]
    assert len(cells) == len(set(cells))
    assert max(x for x, _ in cells) == 23
    assert len({panel["id"] for panel in panels}) == len(panels)
    assert all(panel["description"] for panel in panels)
    assert dashboard["time"]["from"] == f"now-{DEFAULT_RANGE // timedelta(hours=1)}h"
