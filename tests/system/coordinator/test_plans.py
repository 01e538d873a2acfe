"""The leader keeps a plan while its tables grow, so none may count on an index being empty."""

import re

import psycopg
import pytest
from harness import ROOT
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
