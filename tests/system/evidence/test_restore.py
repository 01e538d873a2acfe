"""A database that has gone back to a backup gets its evidence back, from spools and exports."""

import json

import pytest
from exports import answer, contents, lines, story  # noqa: F401 (a fixture)
from harness import wait_for
from queued import enqueue_one
from samples import bundle, envelopes, finish_job, locked_b200, package
from staff import Staffed

# ruff: noqa: F811

WRONG = {"status": "incorrect_numerical", "detail": "y[3] is 1"}
RERUNS = """SELECT run_digest, verdict, round(measured_ns), lapse, counted, set_aside
              FROM reprise.reruns ORDER BY 1, 2, 3, 4"""
LEVELS = "SELECT name, evidence_level, disputed FROM reprise.records ORDER BY 1"


@pytest.fixture
def back_up(make_site):
    """Returns the site as it is now, with the same key and address."""

    def copy(site):
        restored = make_site(site.sql("SELECT current_database()")[0][0])
        restored.key_file, restored.key = site.key_file, site.key
        return Staffed(restored)

    return copy


def test_veto_in_a_spool_counts_though_its_attempt_is_lost(site, back_up, tmp_path):
    enqueue_one(site, tmp_path)
    worker = site.pose("b200", locked_b200(), join=False, proven=False)
    restored = back_up(site)
    coordinator = site.start_coordinator()
    worker.join()
    order = worker.take_job()
    result = envelopes(worker, order, 0, **WRONG)
    coordinator.stop()

    # The number of the lost attempt is even given out again.
    restored.start_coordinator()
    worker.join()
    wait_for(lambda: restored.column("SELECT id FROM reprise.attempts") == [1], "the lease")
    assert worker.deliver(order, result)["type"] == "ack"
    wait_for(lambda: restored.standing("record") == ("reported", True), "the veto")
    assert worker.deliver(order, result)["type"] == "ack"
    wait_for(lambda: restored.json("status")["results_kept"] == 0, "the settling")
    assert restored.column("SELECT verdict FROM reprise.reruns") == ["incorrect"]
    assert restored.column("SELECT sum(faults) FROM reprise.jobs") == [0]
    restored.cli("export", "c", "--out", tmp_path / "export")


def test_result_of_a_lost_campaign_is_kept_until_its_records_are_enqueued(site, back_up, tmp_path):
    site.publish(bundle("one"), bundle("two"), bundle("unasked"))
    worker = site.pose("b200", locked_b200(), join=False)
    restored = back_up(site)
    kernel = package(tmp_path / "package")
    site.cli("package", "add", kernel)
    site.cli("enqueue", "c", "--record", "one", "--record", "two")
    coordinator = site.start_coordinator()
    worker.join()
    order = worker.take_job()
    coordinator.stop()

    restored.start_coordinator()
    worker.paused = [0]
    worker.join(paused=[0])
    # Only what was ordered is taken, and only whole.
    unasked = restored.column("SELECT run_digest FROM reprise.records WHERE name = 'unasked'")[0]
    first, second = order["records"]
    for changed in (
        {"records": [first]},
        {"records": [first, {**second, "record": unasked}]},
        {"nonce": "0" * 32},
        {"attempt": 2},
        {"solution": order["problem"]},
    ):
        forged = {**order, **changed}
        refusal = worker.deliver(forged, envelopes(worker, forged, 10_000))
        assert refusal.get("reason") == "this worker has no such attempt", changed
    assert worker.deliver(order, envelopes(worker, order, 10_000))["type"] == "ack"
    assert "Kept from before a restore: 1 result" in restored.cli("status").stdout

    restored.cli("package", "add", kernel)
    restored.cli("enqueue", "first", "--record", "one")
    restored.cli("enqueue", "second", "--record", "two", "--wait")
    assert restored.levels() == {"one": "verified", "two": "verified", "unasked": "reported"}
    assert restored.json("status", "first")["state"] == "done"


def test_export_brings_back_a_veto_a_void_and_a_revocation(site, back_up, tmp_path):
    names = "vetoed", "voided", "good"
    site.publish(*map(bundle, names), bundle("later", sizes=(64,)))
    site.cli("package", "add", package(tmp_path / "package"))
    site.cli("enqueue", "c", *(f"--record={name}" for name in names))
    digests = dict(site.sql("SELECT name, run_digest FROM reprise.records"))
    coordinator = site.start_coordinator()
    worker = site.pose("b200", locked_b200())
    order = worker.take_job()
    coordinator.stop()
    restored = back_up(site)

    coordinator = site.start_coordinator()
    worker.join()
    answer(worker, order, {digests["vetoed"]: WRONG})
    site.cli("enqueue", "d", "--record", "later")
    finish_job(worker, 10_000)
    site.cli("workers", "drain", "b200")
    query = "SELECT id FROM reprise.reruns WHERE run_digest = %s"
    site.cli("void", *site.column(query, digests["voided"]), "--reason", "the fan stood still")
    site.cli("cancel", "c")
    site.cli("enqueue", "e", "--record", "good", "--target", "replicated")
    finish_job(site.pose("liar", locked_b200()), 10_000)
    site.cli("workers", "revoke", "liar", "--reason", "it lies")
    site.cli("export", "--all", "--with-names", "--out", tmp_path / "export")
    coordinator.stop()

    assert "only an administrator" in restored.cli("recover", status=1).stderr
    counts = restored.owner.json("recover", tmp_path / "export")
    assert counts == {"reruns": 5, "voids": 1, "doubts": 0, "revoked_workers": 1, "gone_workers": 1}
    assert not any(restored.owner.json("recover", tmp_path / "export").values())
    restored.start_coordinator()
    assert "a coordinator leads" in restored.owner.cli("recover", status=1).stderr
    restored.await_reviews()
    assert restored.sql(RERUNS) == site.sql(RERUNS)
    assert restored.sql(LEVELS) == site.sql(LEVELS)
    assert "the fan stood still" in restored.cli("explain", "voided").stdout
    assert "y[3] is 1" in restored.cli("explain", "vetoed").stdout

    # Only the voided record still needs this worker.
    worker.restart()
    worker.join()
    assert [record["record"] for record in worker.take_job()["records"]] == [digests["voided"]]
    restored.cli("export", "--all", "--out", tmp_path / "again")
    assert contents(tmp_path / "again/envelopes") == contents(tmp_path / "export/envelopes")


def test_export_brings_back_the_approval_on_which_a_veto_rests(site, back_up, tmp_path):
    enqueue_one(site, tmp_path)
    worker = site.pose(
        "b200", locked_b200() | {"sandbox": {"kind": "none", "gaps": ["no_isolation"]}}, join=False
    )
    restored = back_up(site)
    site.cli("workers", "approve", "-", "--unsandboxed", input=json.dumps(worker.identity()))
    coordinator = site.start_coordinator()
    worker.join()
    finish_job(worker, 0, **WRONG)
    site.cli("export", "c", "--out", tmp_path / "export")
    coordinator.stop()

    restored.owner.cli("recover", tmp_path / "export")
    restored.start_coordinator()
    restored.await_reviews()
    assert restored.standing("record") == ("reported", True)


def test_what_the_database_lacks_is_named_and_nothing_is_changed(story, site):
    def refusal(*options):
        said = site.cli("recover", story.plain, *options, status=1).stderr
        assert "Nothing was changed" in said
        return " ".join(said.split())

    assert story.workers[0].identity()["signing_key"] in refusal()
    site.sql("UPDATE reprise_data.fleet SET salt = reverse(salt)")
    assert "another fleet" in refusal("--gone")
    site.sql("UPDATE reprise_data.fleet SET salt = reverse(salt)")
    assert "originals.jsonl" in refusal("--gone")
    site.cli("import", story.plain / "originals.jsonl")
    assert "reprise package add" in refusal("--gone")
    assert site.column("SELECT count(*) FROM reprise.workers") == [0]

    site.cli("package", "add", story.site.folder / "package")
    site.cli("recover", story.stale, story.plain, "--gone")
    site.start_coordinator()
    Staffed(site).await_reviews()
    assert site.sql(RERUNS) == story.site.sql(RERUNS)
    assert site.sql(LEVELS) == story.site.sql(LEVELS)
    site.cli("export", "--all", "--out", site.folder / "again")
    assert lines(site.folder / "again/levels.jsonl") == lines(story.plain / "levels.jsonl")
    assert site.json("status")["campaigns"][0]["name"] == "recovered"
