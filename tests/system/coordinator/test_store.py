"""The schema: migrations, views and what the database itself refuses."""

import psycopg
import pytest
from harness import DEADLINE_S, ROOT, run
from samples import bundle, finish_job, locked_b200, package

VIEWS = {
    *("groups", "ranks"),
    *("records", "jobs", "reruns", "campaigns", "attempts", "rerun_cases", "workers", "slots"),
    *("evidence_events", "acts", "levels", "devices", "doubts", "invitations"),
    *("time_spent", "attempt_time", "rerun_time", "idle_time"),
}


@pytest.fixture
def verified(site, tmp_path):
    site.publish(bundle("record"))
    site.cli("package", "add", package(tmp_path / "package"))
    site.cli("enqueue", "c")
    site.start_coordinator()
    finish_job(site.pose("b200", locked_b200()), 10_000)
    return site


def test_commands_refuse_a_database_until_it_is_migrated(make_site):
    bare = make_site("template0")
    coordinator = ("--key", bare.key_file, "--listen", bare.endpoint, "--database", bare.url)

    assert "run `reprise migrate`" in bare.cli("plan", status=1).stderr
    assert "run `reprise migrate`" in run("reprise-coordinator", *coordinator, status=1).stderr
    assert [bare.json("migrate")["applied"] for _ in range(2)] == [2, 0]
    assert bare.json("plan")["records"] == 0


def test_newer_schema_is_refused_by_its_version(site):
    site.sql("INSERT INTO reprise_data.migration VALUES (99)")
    for command in ("plan", "migrate"):
        assert "schema version 99" in site.cli(command, status=1).stderr


def test_migration_refuses_a_leader_and_changes_all_or_nothing(site):
    coordinator = site.start_coordinator()
    assert site.json("migrate")["applied"] == 0
    site.sql("DELETE FROM reprise_data.migration")
    assert "a coordinator leads" in site.cli("migrate", status=1).stderr

    coordinator.stop()
    assert "already exists" in site.cli("migrate", status=1).stderr
    assert site.column("SELECT epoch FROM reprise_data.leader") == [1]


def test_no_leader_starts_during_a_migration_or_on_its_newer_schema(site):
    statements = (ROOT / "coordinator/store/queries/session.sql").read_text().split("-- name: ")
    exclude = next(text for text in statements if text.startswith("migration_exclude_leader"))
    with psycopg.connect(site.url, options="-c search_path=reprise_data") as migration:
        assert migration.execute("--" + exclude).fetchall()
        coordinator = site.start_coordinator(leads=False)
        migration.execute("INSERT INTO migration VALUES (99)")

    assert coordinator.process.wait(DEADLINE_S) == 1
    assert "schema version 99" in coordinator.log.read_text()
    assert "leading" not in coordinator.log.read_text()


def test_dashboard_reads_every_view_and_nothing_else(verified):
    query = "SELECT relname, relkind FROM pg_class WHERE relnamespace = 'reprise'::regnamespace"
    assert dict(verified.sql(query)) == dict.fromkeys(VIEWS, "v")

    with psycopg.connect(verified.url, autocommit=True) as connection:
        connection.execute("SET ROLE reprise_dashboard")
        for view in VIEWS:
            rows = connection.execute(f"SELECT * FROM reprise.{view}").fetchall()
            assert rows or view in ("groups", "ranks", "doubts", "idle_time", "invitations"), (
                view
            )  # Idle time is stored later.
        for statement in ("SELECT * FROM reprise_data.blob", "DELETE FROM reprise.acts"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(statement)


def test_every_view_and_column_is_documented(site):
    page = (ROOT / "docs/reference/views.md").read_text()
    sections = dict(part.split("\n", 1) for part in page.split("\n## ")[1:])
    columns = site.sql(
        "SELECT table_name, column_name FROM information_schema.columns"
        " WHERE table_schema = 'reprise'"
    )
    assert [(v, c) for v, c in columns if f"`{c}`" not in sections[f"`{v}`"]] == []


def test_every_view_and_column_is_commented(site):
    rows = site.sql(
        "SELECT relname, attname, obj_description(c.oid), col_description(c.oid, attnum)"
        "  FROM pg_class c JOIN pg_attribute ON attrelid = c.oid"
        " WHERE relnamespace = 'reprise'::regnamespace"
    )
    assert {row[0] for row in rows} == set(VIEWS)
    assert [row for row in rows if not all(row)] == []


def test_dashboard_sessions_are_read_only_and_time_out(site):
    site.sql("ALTER ROLE reprise_dashboard LOGIN")
    limits = ("statement_timeout", "idle_in_transaction_session_timeout", "lock_timeout")
    with psycopg.connect(site.url, user="reprise_dashboard", autocommit=True) as connection:
        shown = [connection.execute(f"SHOW {limit}").fetchone()[0] for limit in limits]
        assert shown == ["10s", "10s", "1s"]
        with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
            connection.execute("CREATE TEMPORARY TABLE scratch (n integer)")


def test_evidence_is_append_only(verified):
    for statement in (
        "UPDATE reprise_data.rerun SET verdict = 'slower'",
        "DELETE FROM reprise_data.rerun",
        "UPDATE reprise_data.evidence_event SET level_after = 'replicated'",
        "DELETE FROM reprise_data.evidence_event",
        "DELETE FROM reprise_data.rerun_void",
        "DELETE FROM reprise_data.operator_act",
        "DELETE FROM reprise_data.worker_key",
        "TRUNCATE reprise_data.rerun CASCADE",
    ):
        with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
            verified.sql(statement)


@pytest.mark.parametrize(
    ("view", "column", "command"),
    [
        ("reprise_data.campaign_fact", "at_target", ["status"]),
        ("reprise_data.campaign_fact", "disputed", ["status", "c", "--json"]),
        ("reprise.slots", "job_id", ["workers", "list"]),  # There is no slot, and so no row.
        ("reprise.jobs", "state", ["logs", "1"]),
    ],
)
def test_renamed_column_fails_its_first_use(site, tmp_path, view, column, command):
    site.publish(bundle("record"))
    site.cli("package", "add", package(tmp_path / "package"))
    site.cli("enqueue", "c")
    site.cli(*command)
    site.sql(f"ALTER VIEW {view} RENAME COLUMN {column} TO renamed")
    failed = site.cli(*command, status=1)
    assert f"it has no column {column}" in failed.stderr and not failed.stdout


def test_unknown_state_is_not_taken_for_a_known_one(site, tmp_path):
    site.publish(bundle("record"))
    site.cli("package", "add", package(tmp_path / "package"))
    site.cli("enqueue", "c")
    site.sql("ALTER TABLE reprise_data.campaign_record DROP CONSTRAINT known_record_outcome")
    site.sql("UPDATE reprise_data.campaign_record SET outcome = 'postponed'")
    failed = site.cli("status", "c", status=1)
    assert 'its column outcome has the unexpected value "postponed"' in failed.stderr
