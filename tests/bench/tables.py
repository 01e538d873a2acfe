"""Fills databases with records and jobs, through the real programs and tables.sql."""

import concurrent.futures
import json
import re
from pathlib import Path

import psycopg
import samples
import simulated
from figures import require

CASE_SIZES = [64 * (case + 1) for case in range(simulated.CASES)]
SOURCE = "/* Only a simulated worker is given kernel 0000000. */\n"
SEED = samples.bundle("record-0", simulated.LATENCY_NS, sizes=CASE_SIZES, source=SOURCE)

_PARTS = re.split(r"^-- name: (\w+)\n", Path(__file__).with_suffix(".sql").read_text(), flags=re.M)
SQL = dict(zip(_PARTS[1::2], _PARTS[2::2], strict=True))
SESSION = (
    "SET search_path = reprise_data; SET session_replication_role = replica;"
    "SET work_mem = '256MB'; SET jit = off"
)
# Autovacuum leaves small tables alone too, and plans depend on that.
GROWN_TABLES = """
    SELECT oid::regclass::text FROM pg_class
     WHERE relkind = 'r' AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'bench')
       AND pg_relation_size(oid) > 100000 ORDER BY pg_relation_size(oid) DESC"""


def execute(site, statement, **values):
    with psycopg.connect(site.url, autocommit=True) as connection:
        connection.execute(SESSION)
        cursor = psycopg.ClientCursor(connection).execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


def side_by_side(site, statements):
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda statement: execute(site, statement), statements))


def add_rows(site, *names):
    side_by_side(site, [part for name in names for part in SQL[name].strip().split(";\n")])


def vacuum(site):
    """Now, so that autovacuum does not catch up with the set-up during a measure."""
    side_by_side(site, [f"VACUUM ANALYZE {table}" for table in site.column(GROWN_TABLES)])


def canonical(manifest):
    identity = {key: manifest[key] for key in ("apiVersion", "kind", "spec")}
    return json.dumps(identity, sort_keys=True, separators=(",", ":"))


def add_records(site, count, *more_rows):
    execute(site, SQL["records"], count=count, run=canonical(SEED["runs"][0]["run"]))
    add_rows(site, "record_rows", *more_rows)


def catalog(stage, count):
    """A template of records of one problem, each with a solution of its own, as on a leaderboard.
    Only records that share a package share a job, so each of these gets its own."""
    if ("catalog", count) not in stage.shared:
        site = stage.site(lasting=True)
        site.cli("migrate")
        site.publish(SEED)
        folder = samples.package(site.folder / "package", sizes=CASE_SIZES, source=SOURCE)
        site.cli("package", "add", folder)
        implementation = canonical(SEED["implementations"][0]["manifest"])
        execute(site, SQL["prepare"])
        execute(site, SQL["kernels"], count=count, source=SOURCE, implementation=implementation)
        add_rows(site, "kernel_rows")
        add_records(site, count)
        vacuum(site)
        stage.shared["catalog", count] = site
    return stage.shared["catalog", count]


def approve(site, workers, new=0):
    identities = json.dumps(simulated.identities(workers))
    execute(site, SQL["workers"], identities=identities, slots=simulated.SLOTS, new=new)


def require_queued(site, count):
    found = site.sql("SELECT records, pending, jobs_queued FROM reprise.campaigns")
    require("records, pending records and queued jobs", found, [(count,) * 3])


def queue(stage, count):
    """A template in which `reprise enqueue` has queued the catalog, with approved workers."""
    if ("queue", count) not in stage.shared:
        site = stage.site(catalog(stage, count), lasting=True)
        site.cli("enqueue", "bench")
        require_queued(site, count)
        approve(site, stage.sizes.workers)
        vacuum(site)
        stage.shared["queue", count] = site
    return stage.shared["queue", count]


def long_queue(stage, count, **options):
    """The short queue, lengthened by SQL with more records of the same kernels."""
    short = stage.sizes.short_queue
    site = stage.site(queue(stage, short), **options)
    add_records(site, count, "job_rows")
    vacuum(site)
    require_queued(site, max(count, short))
    return site


def finish(site, share):
    execute(site, SQL["finished"], share=share)
    add_rows(site, "finished_rows")
    vacuum(site)
    execute(site, SQL["tally"])


def envelopes(site, attempts):
    rows = execute(site, SQL["envelopes"], attempts=attempts)
    return [(attempt, key, stored) for attempt, key, stored in rows]
