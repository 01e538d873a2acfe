"""What `evidence.sql` does to a site, on tables of our own with the columns that it uses."""

import json

import psycopg
import pytest
import yaml
from exports import answer, verify
from posing_worker import make_slot
from samples import B200, B200_LOCK, bundle, digest, locked_b200, package, run_digest

URL = "https://evidence.example.invalid/reprise"
TABLES = """
CREATE TABLE benchmark_runs (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(), run_digest text UNIQUE, manifest jsonb NOT NULL,
    reproduced_by_kernelindex boolean NOT NULL DEFAULT false,
    independent_replication_count integer NOT NULL DEFAULT 0,
    retracted_at timestamptz, retraction_reason jsonb);
CREATE TABLE attestations (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(), run_id uuid NOT NULL REFERENCES benchmark_runs,
    type text NOT NULL, body text NOT NULL, evidence_url text, observed_ns numeric,
    environment_summary text, author text NOT NULL, state text NOT NULL);
CREATE TABLE audit_events (
    id serial, actor text NOT NULL, action text NOT NULL, target_kind text NOT NULL,
    target_id text NOT NULL, reason text, prior_state jsonb)
"""
SLOW, FAST, WRONG = {"ns": 12_000}, {"ns": 8_000}, {"status": "incorrect_numerical"}


class Index:
    """Records, each of a problem of its own, in Reprise and on the site."""

    def __init__(self, site, *names):
        self.site, self.count = site, 0
        self.records = {name: bundle(name) for name in names}
        site.sql(TABLES)
        site.cli("import", "-", input="\n".join(map(json.dumps, self.records.values())))
        site.cli("package", "add", package(site.folder / "package"))
        self.add_runs(record["runs"][0] for record in self.records.values())
        site.start_coordinator()

    def add_runs(self, entries):
        query = "INSERT INTO benchmark_runs (run_digest, manifest) VALUES (%s, %s)"
        for entry in entries:
            self.site.sql(query, digest(entry["run"]), json.dumps(entry))

    def rerun(self, worker, **outcomes):
        by_digest = {run_digest(self.records[name]): what for name, what in outcomes.items()}
        answer(worker, worker.take_job(), by_digest)

    def export(self, *options):
        self.count += 1
        folder = self.site.folder / f"export-{self.count}"
        self.report = self.site.json("export", "--all", "--out", folder, *options)
        verify(folder, folder / "keys.json")
        return folder

    def versions(self):
        tables = ("benchmark_runs", "attestations", "audit_events")
        return [self.site.sql(f"SELECT id, xmin::text FROM {table} ORDER BY 1") for table in tables]

    def apply(self, folder):
        """The actions of the new audit events, but for its date. A second run must touch no row."""
        before = len(self.versions()[2])
        self.site.sql((folder / "evidence.sql").read_text())
        once = self.versions()
        self.site.sql((folder / "evidence.sql").read_text())
        assert self.versions() == once
        actions = self.site.column("SELECT action FROM audit_events ORDER BY id")[before:]
        return sorted(action for action in actions if action != "export_published")

    def publish(self, url=URL):
        return self.apply(self.export(*(("--evidence-url", url) if url else ())))

    def level(self, name):
        query = """SELECT reproduced_by_kernelindex, independent_replication_count
                     FROM benchmark_runs WHERE run_digest = %s"""
        return self.site.sql(query, run_digest(self.records[name]))[0]

    def shown(self, name, columns="type, observed_ns"):
        query = f"""SELECT {columns} FROM attestations JOIN benchmark_runs r ON r.id = run_id
                     WHERE state = 'published' AND run_digest = %s ORDER BY type"""
        return self.site.sql(query, run_digest(self.records[name]))


def runs_of(folder):
    return yaml.safe_load((folder / "bundle.yaml").read_text())["runs"]


def test_level_and_attestation_follow_the_reruns_up_and_down(site):
    index = Index(site, "record")
    assert index.publish() == []
    site.cli("enqueue", "c", "--target", "replicated")

    index.rerun(site.pose("one", locked_b200()), record={"ns": 9_900})
    assert index.publish() == ["attestation_published", "set_evidence_level"]
    assert (index.level("record"), index.shown("record")) == ((True, 1), [("reproduced", 9_900)])

    index.rerun(site.pose("two", locked_b200()), record={"ns": 10_100})
    folder = index.export("--evidence-url", URL + "/")
    replaced = ["attestation_hidden", "attestation_published", "set_evidence_level"]
    assert index.apply(folder) == replaced
    assert (index.level("record"), index.shown("record")) == ((True, 2), [("reproduced", 9_999)])
    ((body, device, url),) = index.shown("record", "body, environment_summary, evidence_url")
    assert ("on 2 devices" in body, device) == (True, "NVIDIA B200")
    page = json.loads((folder / url.removeprefix(URL + "/")).read_text())
    assert page["record"]["level"] == "replicated"
    assert [(folder / row["envelope"]).is_file() for row in page["reruns"]] == [True, True]

    site.cli("workers", "retire", "one", "--reason", "sold")
    site.cli("workers", "revoke", "two", "--reason", "its key leaked")
    assert index.publish() == replaced
    assert (index.level("record"), index.shown("record")) == ((True, 1), [("reproduced", 9_900)])

    site.cli("void", 1, "--reason", "wrong driver")
    assert index.publish() == ["attestation_hidden", "set_evidence_level"]
    assert (index.level("record"), index.shown("record")) == ((False, 0), [])
    query = """SELECT prior_state -> 'independentReplicationCount' FROM audit_events
                WHERE action = 'set_evidence_level' ORDER BY id"""
    assert site.column(query) == [0, 1, 2, 1]

    before = index.versions()
    with pytest.raises(psycopg.errors.RaiseException, match="this export has the evidence of"):
        index.apply(folder)
    assert index.versions() == before


def test_export_that_was_never_published_cannot_follow_a_newer_one(site):
    index = Index(site, "record")
    site.cli("enqueue", "c")
    index.rerun(site.pose("one", locked_b200()))
    stale = index.export()
    site.cli("void", 1, "--reason", "wrong driver")
    assert index.publish() == []

    with pytest.raises(psycopg.errors.RaiseException, match="this export has the evidence of"):
        index.apply(stale)
    assert (index.level("record"), index.shown("record")) == ((False, 0), [])


def test_second_fleet_cannot_verify_what_the_first_has_vetoed(site, make_site):
    other = make_site()
    other.endpoint += "-other"
    other.sql("UPDATE reprise_data.fleet SET salt = %s", "0" * 32)
    first, second = Index(site, "record"), Index(other, "record")
    for index, outcome in (first, WRONG), (second, {"ns": 10_000}):
        index.site.cli("enqueue", "c")
        index.rerun(index.site.pose("one", locked_b200()), record=outcome)
    first.publish()

    script = (second.export() / "evidence.sql").read_text()
    with pytest.raises(psycopg.errors.RaiseException, match="this export is of the fleet"):
        site.sql(script)
    assert first.level("record") == (False, 0)
    with psycopg.connect(site.url, options="--reprise.take_over=on", autocommit=True) as connection:
        connection.execute(script)
    assert first.level("record") == (True, 1)
    with pytest.raises(psycopg.errors.RaiseException, match="this export is of the fleet"):
        first.publish()


def test_level_is_withdrawn_when_its_voided_rerun_would_now_be_judged_otherwise(site):
    index = Index(site, "record")
    slot = make_slot("NVIDIA B200 lookalike", clocks=B200_LOCK)
    site.cli("hardware", "add", B200, "NVIDIA B200 lookalike")
    site.cli("enqueue", "c")
    index.rerun(site.pose("one", slot, hardware=B200))
    index.publish()
    assert index.level("record") == (True, 1)

    site.sql("DELETE FROM reprise_data.product_device WHERE device_name ~ 'lookalike'")
    site.cli("void", 1, "--reason", "that is no B200")
    index.publish()
    assert (index.level("record"), index.shown("record")) == ((False, 0), [])


def test_dispute_is_published_once_two_devices_find_the_same(site):
    first = {"slow": SLOW, "wrong": WRONG, "split": SLOW, "racy": WRONG}
    index = Index(site, *first)
    one = site.pose("one", locked_b200())
    site.cli("enqueue", "c")
    index.rerun(one, **first)
    index.rerun(one, **first)
    assert index.publish() == []
    assert index.report["published"]["disputes_held_back"] == 4

    two = site.pose("two", locked_b200())
    site.cli("enqueue", "again")
    while site.column("SELECT count(*) FROM reprise.reruns WHERE worker = 'two'") < [4]:
        index.rerun(two, slow=SLOW, wrong=WRONG, split=FAST)
    assert index.publish() == ["attestation_published"] * 2
    assert {name: index.shown(name) for name in first} == {
        "slow": [("could_not_reproduce", 12_000)],
        "wrong": [("could_not_reproduce", None)],
        "split": [],
        "racy": [],
    }
    assert "took 20% more time" in index.shown("slow", "body")[0][0]
    # The racy kernel has a match that counts, and the site would rank it.
    assert runs_of(site.folder / "export-2") == []


def test_what_others_have_published_or_hidden_stays(site):
    index = Index(site, "good", "broken", "never")
    site.cli("enqueue", "c", "--record", "good", "--record", "broken", "--target", "replicated")
    index.rerun(site.pose("one", locked_b200()), broken={"status": "compile_error"})
    site.sql(
        """UPDATE benchmark_runs SET reproduced_by_kernelindex = true,
                  independent_replication_count = 5
            WHERE manifest #>> '{run,metadata,name}' <> 'good';
           INSERT INTO attestations (run_id, type, body, author, state)
           SELECT id, 'environment_note', 'mine', 'Reprise', 'published' FROM benchmark_runs"""
    )
    assert index.publish(url=None) == ["attestation_published", "set_evidence_level"]
    assert index.report["records"] == 3
    assert index.level("broken") == index.level("never") == (True, 5)
    assert index.publish() == ["attestation_relinked"]
    assert index.publish(url=None) == []
    assert index.shown("good", "evidence_url ^@ 'https://evidence'") == [(None,), (True,)]

    site.sql("UPDATE attestations SET state = 'hidden' WHERE type = 'reproduced'")
    two = site.pose("two", locked_b200())
    while site.standing("good")[0] != "replicated":
        index.rerun(two, broken={"status": "compile_error"})
    assert index.publish() == ["set_evidence_level"]
    assert index.shown("good") == index.shown("broken") == [("environment_note", None)]


def row_of(number, entry, **columns):
    row = {"id": f"id-{number}", "runDigest": digest(entry["run"]), "manifest": entry, **columns}
    return json.dumps({"table": "benchmark_runs", "row": row})


def test_published_rerun_is_no_record_and_goes_with_its_evidence(site):
    index = Index(site, "kept", "voided", "retracted")
    site.cli("enqueue", "c")
    index.rerun(site.pose("one", locked_b200()))
    reruns = runs_of(index.export())
    index.add_runs(reruns)
    assert len(reruns) == 3
    assert "retract_run" not in index.publish()

    rows = [row_of(number, entry) for number, entry in enumerate(reruns)]
    rows.append(row_of(9, index.records["retracted"]["runs"][0], retractedAt="2026-09-01"))
    imported = site.json("import", "-", input="\n".join(rows))
    assert (imported["records"], imported["new_records"], imported["own_reruns"]) == (1, 0, 3)
    assert site.column("SELECT count(*) FROM reprise.records") == [3]

    query = "SELECT id FROM reprise.reruns WHERE run_digest = %s"
    site.cli("void", *site.column(query, run_digest(index.records["voided"])), "--reason", "hot")
    assert index.publish().count("retract_run") == 2
    standing = """SELECT manifest #>> '{run,spec,sourceNative,externalId}' FROM benchmark_runs
                   WHERE retracted_at IS NULL AND manifest::text ~ 'reprise-rerun'"""
    assert site.column(standing) == [run_digest(index.records["kept"])]

    # As a doubt that has since been lifted leaves it, and as a maintainer does.
    retract = """UPDATE benchmark_runs SET retracted_at = now(), retraction_reason = %s
                  WHERE retracted_at IS NULL AND manifest::text ~ 'reprise-rerun'"""
    site.sql(retract, json.dumps({"actor": "Reprise"}))
    assert index.publish() == ["reinstate_run"]
    site.sql(retract, json.dumps({"actor": "a maintainer"}))
    assert (index.publish(), site.column(standing)) == ([], [])


def test_failure_midway_leaves_the_site_as_it_was(site):
    index = Index(site, "record")
    site.cli("enqueue", "c")
    index.rerun(site.pose("one", locked_b200()))
    site.sql("ALTER TABLE audit_events ADD CHECK (action <> 'attestation_published')")
    before = index.versions()
    with pytest.raises(psycopg.errors.CheckViolation):
        index.publish()
    assert index.versions() == before


def test_address_must_be_one_that_the_site_takes(site):
    out = site.folder / "out"
    tails = ("", "/x", "me:secret@a.invalid", "a.invalid/it's", "a.invalid/?key=1", "a.invalid/a b")
    for url in ("javascript:alert(1)", "http://a.invalid", *("https://" + tail for tail in tails)):
        refusal = site.cli("export", "--all", "--evidence-url", url, "--out", out, status=2)
        assert "must be the public https address" in refusal.stderr
    site.cli("export", "c", "--all", "--out", out, status=2)
    assert "has no record" in site.cli("export", "--all", "--out", out, status=1).stderr
