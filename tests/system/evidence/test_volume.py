"""Work in proportion to the reruns. REPRISE_TEST_RERUNS=20000 gives these their full size."""

import contextlib
import os
import tempfile
import time

import pytest
from harness import Site, wait_for
from volume import is_sanitized, peak_mb, with_reruns

RERUNS = int(os.environ.get("REPRISE_TEST_RERUNS", "768"))

ROWS_READ = """
    SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables) +
           (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)"""
OTHERS = """SELECT 1 FROM pg_stat_activity
             WHERE datname = current_database() AND pid <> pg_backend_pid()"""


def rows_read(site):
    """A connection's counts are in when it has ended."""
    wait_for(lambda: not site.sql(OTHERS), "the connections' end")
    return site.column(ROWS_READ)[0]


@pytest.fixture(scope="module")
def filled(cluster, empty_template, tmp_path_factory):
    """The name of a database to copy."""
    name, folder = cluster.create(empty_template), tmp_path_factory.mktemp("filled")
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as sockets,
        contextlib.closing(Site(cluster.url_of(name), folder, sockets)) as site,
    ):
        site.start_coordinator()
        with_reruns(site, folder, RERUNS)
    return name


def test_export_verify_and_report_take_little_memory_for_each_rerun(make_site, filled, tmp_path):
    database, out = ("--database", make_site(filled).url), tmp_path / "export"
    idle = peak_mb("status", *database)[1]
    for words in (
        ("export", "c", "--out", out, *database),
        ("verify", out, "--keys", out / "keys.json", "--json"),
        ("report", "c", "--out", tmp_path / "report.html", *database),
    ):
        peak = peak_mb(*words)[1]
        print(f"{words[0]}: {peak:.0f} MB, and {idle:.0f} MB when idle")
        # At 20,000 reruns that stays under 150 MB.
        assert peak - idle < (8 + RERUNS * 0.0058) * (2 if is_sanitized() else 1)


def test_review_of_a_revoked_worker_reads_few_rows_for_each_rerun(make_site, filled):
    site = make_site(filled)
    site.sql("VACUUM ANALYZE")
    site.cli("workers", "revoke", "b200", "--reason", "it lies")
    before, start = rows_read(site), time.monotonic()

    coordinator = site.start_coordinator()
    last = "SELECT 1 FROM reprise_data.review ORDER BY id DESC LIMIT 1"
    wait_for(lambda: not site.sql(last), "the reviews", 600)
    coordinator.stop()
    each = (rows_read(site) - before) / RERUNS
    print(f"{time.monotonic() - start:.1f} s, and {each:.0f} rows for each rerun")
    assert each < 60
    # Each turn reopens more records, so no turn may read them all.
    query = "SELECT idx_tup_read FROM pg_stat_user_indexes WHERE indexrelname = %s"
    assert site.column(query, "campaign_record_reopened")[0] < RERUNS
    assert site.column("SELECT count(*) FROM reprise_data.standing WHERE level IS NULL") == [RERUNS]
