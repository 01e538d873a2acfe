"""The leader keeps a plan while its tables grow, so none may count on an index being empty."""

import re

import psycopg
import pytest
from harness import ROOT, wait_for
from queued import enqueue_one
from samples import finish_job, locked_b200

MORE_HISTORY = """
    INSERT INTO attempt
    SELECT n, job_id, worker_id, n % 8, epoch, nonce, host_hash, device_hash, run_digests, state,
           outcome, detail, result_digest, leased_at, deadline_at, leased_at,
           ended_at - n * '1 s'::interval
      FROM attempt, generate_series(100, 5000) n"""


def queries_of(name):
    text = (ROOT / f"coordinator/store/queries/{name}.sql").read_text()
    parts = re.split(r"^-- name: (\w+)\n", text, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def whole_scans(node):
    if node.get("Relation Name") in ("attempt", "running_record") and "Scan" in node["Node Type"]:
        yield from [] if "Index Cond" in node else [node.get("Index Name", "the table")]
    for child in node.get("Plans", []):
        yield from whole_scans(child)


@pytest.mark.parametrize("analyzed", [False, True])
def test_a_turn_reaches_attempts_by_key_though_none_was_live_when_it_planned(
    site, tmp_path, analyzed
):
    enqueue_one(site, tmp_path)
    site.start_coordinator()
    finish_job(site.pose("b200", locked_b200()), 10_000)
    found = {}
    with psycopg.connect(site.url, autocommit=True) as connection:
        connection.execute("SET search_path = reprise_data; SET jit = off")
        if analyzed:
            connection.execute(MORE_HISTORY)
            connection.execute("VACUUM ANALYZE attempt, running_record")
        connection.execute(queries_of("leader")["leader_session"])
        for name, query in (queries_of("turn_read") | queries_of("turn_write")).items():
            connection.pgconn.exec_(f"PREPARE {name} AS {query}".encode())
            nulls = ", ".join("null" for _ in set(re.findall(r"\$\d+", query)))
            call = f"EXPLAIN (FORMAT JSON) EXECUTE {name}" + (nulls and f"({nulls})")
            found[name] = list(whole_scans(connection.execute(call).fetchone()[0][0]["Plan"]))

    assert {name: scans for name, scans in found.items() if scans} == {}


def test_presence_leaves_no_new_version_of_a_workers_row(site):
    """An old snapshot would keep them all, and each history would pass through them."""

    def of_ann(columns, source):
        return site.sql(f"SELECT {columns} FROM {source} WHERE name = 'ann'")[0]

    def online(count):
        query = "SELECT FROM reprise.workers WHERE online"
        wait_for(lambda: len(site.sql(query)) == count, f"{count} online")
        return of_ann("last_seen_at", "reprise.workers")[0]

    site.start_coordinator()
    ann = site.pose("ann", locked_b200())
    first, version = online(1), of_ann("xmin::text", "reprise_data.worker")
    site.pose("bob", locked_b200())
    later = online(2)
    assert later > first and of_ann("xmin::text", "reprise_data.worker") == version

    ann.send("bye")
    left = online(1)
    site.pose("cyd", locked_b200())
    assert online(2) == left >= later
