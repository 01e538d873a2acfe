"""What a release has stored opens whole. tests/releases/README.md says what the data holds."""

import base64
import hashlib
import json
import subprocess

import psycopg
import pytest
from exports import contents, lines, notes, verify
from harness import ROOT, wait_for, write_json
from posing_worker import PosingWorker, unpack_part
from postgres_programs import postgres_programs
from samples import B200, bundle, package, sha256
from signed import signed_reruns, stored_envelopes
from staff import Staffed

RELEASED_MIGRATIONS = {"001": "22ca448c0ed775d50b4349ca61704f11aaa4c2a97f315d83132aeb5f93b28aba"}
RELEASED_LEVELS = {
    **dict.fromkeys(["good", "vouched", "braked", "capped"], "verified"),
    **dict.fromkeys(["done-cupti", "done-events", "done-october"], "verified"),
    **dict.fromkeys(["slow", "refuted-events"], "reported disputed"),
    **dict.fromkeys(["voided", "spooled-cupti", "spooled-events", "spooled-october"], "reported"),
    **dict.fromkeys(["queued-cupti", "queued-events", "queued-october"], "reported"),
}
MIGRATED_LEVELS = RELEASED_LEVELS | dict.fromkeys(
    ["done-events", "refuted-events", "braked"], "reported"
)


@pytest.fixture
def release(tmp_path):
    folder = tmp_path / "release"
    folder.mkdir()
    subprocess.run(["tar", "-xf", ROOT / "tests/releases/955bf06.tar.gz", "-C", folder], check=True)
    return folder


@pytest.fixture
def restored(make_site, release):
    site = make_site("template0")
    site.key_file = release / "coordinator.key"
    psql = [postgres_programs() / "psql", "-qX", "-v", "ON_ERROR_STOP=1", "-o", "/dev/null"]
    subprocess.run([*psql, "-f", release / "database.sql", site.url], check=True)
    return site


def levels_in(rows):
    return {row["name"]: row["level"] + " disputed" * row["disputed"] for row in rows}


def export_all(site, name="export"):
    report = site.json("export", "--all", "--with-source", "--out", site.folder / name)
    assert report["differing"] == []
    return site.folder / name


def snapshot(site, columns):
    def rows(table):
        return {
            row for (row,) in site.sql(f"SELECT ({columns[table]})::text FROM reprise_data.{table}")
        }

    return {table: rows(table) for table in columns}


def test_released_migrations_never_change():
    for number, expected in RELEASED_MIGRATIONS.items():
        parts = sorted((ROOT / "coordinator/store/migrations").rglob(f"{number}_*.sql"))
        assert hashlib.sha256(b"".join(part.read_bytes() for part in parts)).hexdigest() == expected


def test_export_of_a_release_verifies_as_it_was_written(release):
    report = verify(release / "export", release / "keys.json")

    assert levels_in(report["records"]) == RELEASED_LEVELS
    assert len(notes(report, "wrong_profile")) == 3
    assert len(notes(report, "earlier_profile")) == 1


def test_migration_loses_no_row_and_lapses_only_what_was_measured_wrongly(restored):
    columns = dict(
        restored.sql(
            "SELECT table_name, string_agg(quote_ident(column_name), ', ')"
            "  FROM information_schema.columns JOIN pg_tables"
            "    ON (schemaname, tablename) = (table_schema, table_name)"
            " WHERE table_schema = 'reprise_data' AND table_name NOT IN ('leader', 'standing')"
            "   AND table_name || '.' || column_name NOT IN"
            "       ('job.state', 'campaign_record.job_id', 'package.spec')"
            " GROUP BY 1"
        )
    )
    before = snapshot(restored, columns)
    traits = "SELECT spec FROM reprise_data.package ORDER BY id"
    old_traits = restored.column(traits)
    assert "run `reprise migrate`" in restored.cli("status", status=1).stderr
    migrated = restored.json("migrate")
    assert (migrated["lapsed_records"], migrated["slowed_reruns"]) == (2, 1)

    after = snapshot(restored, columns)
    assert [table for table in before if not before[table] <= after[table]] == []
    for old, new in zip(old_traits, restored.column(traits), strict=True):
        assert new == old | {"version": 2, "installs": [], "pins": [], "paths": [], "pinned": {}}
    site = Staffed(restored)
    assert site.levels() == MIGRATED_LEVELS
    for view in site.column("SELECT viewname FROM pg_views WHERE schemaname = 'reprise'"):
        rows = site.acting_as("dashboard").sql(f"SELECT * FROM reprise.{view}")
        assert rows or view in ("groups", "ranks", "doubts", "idle_time", "invitations"), view
    assert site.column("SELECT min(claimed_rank) FROM reprise.records GROUP BY group_key")[0] == 1
    assert not site.sql("SELECT FROM reprise.records WHERE group_key || claimed_rank IS NULL")
    earlier = site.json("status", "done")
    parts = {part: seconds for part, seconds in earlier["time"]["busy_seconds"].items() if seconds}
    assert parts == {"not_broken_down": earlier["spent_seconds"]}
    assert site.column("SELECT DISTINCT trust FROM reprise.devices") == ["earlier"]
    derived = "SELECT cause FROM reprise.evidence_events WHERE rules_version = 2"
    assert site.column(derived) == ["migrate"] * 3
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        site.sql("UPDATE reprise_data.profile_change SET wrong = true")
    said = site.cli("explain", "done-events").stdout
    assert "flashinfer-bench-2026-02, which has proved to be the wrong profile" in said
    site.cli("report", "done", "--out", site.folder / "report.html")


# Each makes of the two refutations of `slow` something that only the first rules call a dispute.
ONE_AGAINST_ONE = """
    UPDATE rerun SET verdict = 'match' WHERE id = (SELECT min(id) FROM slow);
    UPDATE attempt SET device_hash = 'sha256:' || repeat('7', 64)
     WHERE id = (SELECT max(attempt_id) FROM slow)"""
OTHER_SOFTWARE = """
    UPDATE manifest SET spec = jsonb_set(spec, '{software}', '{"cudaToolkit": "11.8"}')
     WHERE digest = (SELECT environment_digest FROM record WHERE run_name = 'slow')"""


@pytest.mark.parametrize("edit", [ONE_AGAINST_ONE, OTHER_SOFTWARE], ids=["votes", "software"])
def test_migration_derives_each_level_anew_with_its_event(restored, edit):
    restored.sql(
        "SET search_path = reprise_data; SET session_replication_role = replica;"
        "CREATE TEMP VIEW slow AS SELECT id, attempt_id FROM rerun JOIN record USING (run_digest)"
        f" WHERE run_name = 'slow'; {edit}"
    )
    assert restored.json("migrate")["changed_records"] == 4

    events = """SELECT disputed_before, disputed_after, rules_version FROM reprise.evidence_events
                  JOIN reprise.records USING (run_digest)
                 WHERE name = 'slow' AND cause = 'migrate'"""
    assert restored.sql(events) == [(True, False, 2)]
    assert restored.standing("slow") == ("reported", False)


def test_migrated_database_exports_each_rerun_under_the_profile_that_it_ran(restored, release):
    restored.cli("migrate")
    out = export_all(restored)
    report = verify(out, release / "keys.json", "--earlier", release / "export")

    assert levels_in(report["records"]) == MIGRATED_LEVELS
    rows = {row["name"]: row for row in report["records"]}
    assert rows["done-october"]["profile"] == "flashinfer-bench-2025-10-v2"
    assert rows["done-events"]["level_without_voids"] == "reported"
    assert rows["braked"]["level_without_word"] == "reported"
    assert len(notes(report, "earlier_rule")) == 2
    old = contents(release / "export/envelopes")
    assert contents(out / "envelopes") == old
    verdicts = [
        [row["verdict"] for row in lines(e / "verdicts.jsonl")] for e in (out, release / "export")
    ]
    assert verdicts[0] == verdicts[1]


def test_migration_lapses_what_ran_without_a_sandbox_until_its_worker_is_approved(restored):
    query = """SELECT id, worker FROM reprise.reruns JOIN reprise.records USING (run_digest)
                WHERE name = 'good'"""
    ((rerun, name),) = restored.sql(query)
    statement = json.loads(signed_reruns(restored)[rerun - 1])
    statement["predicate"]["slot"]["sandbox"] = {"kind": "none", "gaps": ["no_isolation"]}
    statement["predicate"]["sandbox_refusal"] = True  # As a worker that was upgraded first signs.
    signer = PosingWorker(name, restored.endpoint, restored.key, [])
    with psycopg.connect(restored.url) as connection:
        connection.execute("SET session_replication_role = replica")
        connection.execute(
            "UPDATE reprise_data.rerun SET envelope = %s, signing_key = %s WHERE id = %s",
            (signer.seal(statement), signer.identity()["signing_key"], rerun),
        )

    assert restored.json("migrate")["unsandboxed_reruns"] == 1
    assert restored.column("SELECT id FROM reprise_data.rerun WHERE refused") == [rerun]
    site = Staffed(restored)
    assert site.levels() == MIGRATED_LEVELS | {"good": "reported"}

    (identity,) = site.column(
        """SELECT json_build_object('name', name, 'link_key', link_key, 'signing_key', signing_key,
                                    'hardware', hardware)
             FROM reprise_data.worker WHERE name = %s""",
        name,
    )
    site.cli("workers", "approve", "-", "--unsandboxed", input=json.dumps(identity))
    site.start_coordinator()
    site.await_reviews()
    assert site.levels() == MIGRATED_LEVELS


def test_export_can_neither_count_a_wrong_profile_nor_feign_one(restored, release):
    restored.cli("migrate")
    out = export_all(restored)
    honest = (out / "export.json").read_text()

    for verdict, problem in (("faster", "still counts it"), ("slower", "not a wrong one")):
        facts = json.loads(honest)
        rerun = next(r for e in facts["records"] for r in e["reruns"] if r["verdict"] == verdict)
        if not rerun.pop("set_aside", None):
            rerun["set_aside"] = {"why": "wrong_profile"}
        write_json(out / "export.json", facts)
        assert problem in verify(out, release / "keys.json", status=1)["problems"][0]["problem"]


def test_worker_delivers_its_spool_and_finishes_the_queued_jobs(restored, release, standin):
    standin.configure(name=B200)
    restored.cli("migrate")
    site = Staffed(restored)
    (spooled,) = (release / "worker/spool").iterdir()
    envelopes = spooled.read_bytes().splitlines()
    site.start_coordinator()
    settings = release / "worker/worker.conf"
    settings.write_text(settings.read_text().replace("ipc://@reprise-release", site.endpoint))
    site.start("reprise-worker", "run", "--dir", release / "worker")
    wait_for(lambda: not spooled.exists(), "the spool to empty")
    site.await_reviews()
    assert site.json("retry", "done")["records"] == 2
    for campaign in ("spooled", "queued", "done"):
        site.cli("status", campaign, "--watch", status=(0, 1, 3))

    assert set(envelopes) <= set(stored_envelopes(site))
    rerun = [name for name in RELEASED_LEVELS if "-" in name and name != "spooled-october"]
    expected = RELEASED_LEVELS | dict.fromkeys(rerun, "verified")
    assert site.levels() == expected | {"refuted-events": "reported disputed", "braked": "reported"}
    counted = site.sql(
        "SELECT DISTINCT name, replace(profile, 'flashinfer-bench-', '') FROM reprise.reruns r"
        "  JOIN reprise.records USING (run_digest) JOIN reprise.attempts a ON a.id = attempt_id"
        "  JOIN reprise.jobs j ON j.id = a.job_id WHERE counted AND name LIKE '%-%'"
    )
    assert sorted(counted) == [
        ("done-cupti", "2026-02"),
        ("done-events", "2026-02-events"),
        ("done-october", "2025-10"),
        ("queued-cupti", "2026-02"),
        ("queued-events", "2026-02-events"),
        ("queued-october", "2025-10-v2"),
        ("refuted-events", "2026-02-events"),
        ("spooled-cupti", "2026-02"),
        ("spooled-events", "2026-02-events"),
    ]
    # The spooled match under the wrong profile never raised its record, not even for a moment.
    assert (
        site.column(
            "SELECT name FROM reprise.evidence_events e JOIN reprise.reruns r ON r.id = rerun_id"
            "  JOIN reprise.records d ON d.run_digest = e.run_digest"
            " WHERE lapse = 'wrong_profile' AND name LIKE 'spooled%'"
        )
        == []
    )
    assert ("migrate", "reported") in site.events()
    verify(export_all(site), release / "keys.json", "--earlier", release / "export")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_stored_package_opens_in_an_encoding_that_is_no_longer_added(site, tmp_path, encoding):
    site.publish(bundle("record"))
    folder = package(tmp_path / "package")
    site.cli("package", "add", folder)
    (packed,) = site.column(
        "SELECT content FROM reprise_data.package JOIN reprise_data.blob ON digest = problem_digest"
    )
    files = {path: data.decode().encode(encoding) for path, data in unpack_part(packed).items()}
    old = b"reprise-files 1\n" + b"".join(
        b"%d %s\n%s" % (len(d), p.encode(), d) for p, d in files.items()
    )
    site.sql("INSERT INTO reprise_data.blob VALUES (%s, %s)", sha256(old), old)
    site.sql("UPDATE reprise_data.package SET problem_digest = %s", sha256(old))

    assert site.json("explain", "record")["runnable"]
    (folder / "definition.json").write_bytes(files["definition.json"])
    assert "UTF-8" in site.cli("package", "add", folder, status=1).stderr


def test_migration_reads_the_boot_that_an_upgraded_worker_has_signed(restored):
    payload = base64.b64encode(json.dumps({"predicate": {"boot": sha256(b"boot")}}).encode())
    envelopes = [json.dumps({"payload": payload.decode()}).encode(), b"\xff damaged"]
    restored.sql("ALTER TABLE reprise_data.rerun DISABLE TRIGGER append_only")
    for rerun, envelope in enumerate(envelopes, 1):
        restored.sql("UPDATE reprise_data.rerun SET envelope = %s WHERE id = %s", envelope, rerun)
    restored.cli("migrate")

    boots = restored.sql("SELECT id, boot_hash FROM reprise_data.rerun WHERE boot_hash IS NOT NULL")
    assert boots == [(1, sha256(b"boot"))]
