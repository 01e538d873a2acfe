"""Workers' lives, and what else stops a rerun from counting."""

import json
import random

import psycopg
import pytest
from harness import wait_for
from samples import bundle, envelopes, finish_job, locked_b200, offered_nothing, run_digest
from staff import staffed  # noqa: F401 (a fixture)

# ruff: noqa: F811


def refusal(site, verb, identity):
    return site.cli("workers", verb, "-", input=json.dumps(identity), status=1).stderr


def test_revoking_cuts_the_link_requeues_the_job_and_lowers_the_level(staffed):
    coordinator = staffed.start_coordinator()
    bad = staffed.pose("bad", locked_b200())
    staffed.cli("enqueue", "c")
    finish_job(bad, 10_000)
    staffed.publish(bundle("second", 20_000))
    staffed.cli("enqueue", "d", "--record", "second")
    order = bad.take_job()

    report = staffed.json("workers", "revoke", "bad", "--reason", "its key leaked")
    assert (report["attempts"], report["reruns"], report["levels_lowered"]) == (1, 1, 1)
    assert staffed.levels()["record"] == "reported"
    bad.receive("cancel", attempt=order["attempt"])
    assert "revoked" in bad.receive("reject")["reason"]
    with pytest.raises(TimeoutError):
        bad.deliver(order, envelopes(bad, order, 20_000), timeout=0.1)
    bad.connect()
    bad.send("bye")
    coordinator.wait_for_log("refused a connection")

    finish_job(staffed.pose("good", locked_b200()), 20_000)
    assert staffed.events() == [
        ("rerun", "verified"),
        ("revoke", "reported"),
        ("rerun", "verified"),
    ]
    assert staffed.sql("SELECT worker, counted, lapse FROM reprise.reruns ORDER BY id") == [
        ("bad", False, "revoked"),
        ("good", True, None),
    ]
    assert staffed.column("SELECT max(faults) FROM reprise.jobs") == [0]
    assert staffed.sql(
        "SELECT subject, reason, actor ~ '@', database_user FROM reprise.acts WHERE act = 'revoke'"
    ) == [("bad", "its key leaked", True, "a_operator")]

    assert "revoked worker bad" in refusal(staffed, "approve", bad.identity())
    assert "revoked worker bad" in refusal(staffed, "approve", {**bad.identity(), "name": "new"})
    assert "it is revoked" in staffed.cli("workers", "resume", "bad", status=1).stderr
    with pytest.raises(psycopg.errors.RaiseException, match="revoked for good"):
        staffed.sql("UPDATE reprise_data.worker SET state = 'approved'")


def test_rotated_worker_is_one_witness_whose_reruns_last_until_it_is_revoked(staffed):
    staffed.start_coordinator()
    worker = staffed.pose("b200", locked_b200())
    staffed.cli("enqueue", "c", "--target", "replicated")
    finish_job(worker, 10_000)
    old = worker.identity()

    worker.make_keys()
    worker.host, worker.slots = "another-host", [{**locked_b200(), "index": 0}]
    staffed.prove(worker.slots)
    half_new = {**worker.identity(), "link_key": old["link_key"]}
    assert "has had one of these keys" in refusal(staffed, "rotate", half_new)
    assert "no worker x" in refusal(staffed, "rotate", {**worker.identity(), "name": "x"})
    assert "not a worker's identity" in refusal(staffed, "rotate", {"name": "b200"})
    staffed.cli("workers", "rotate", "-", input=json.dumps(worker.identity()))
    assert worker.join()["type"] == "welcome"
    assert offered_nothing(worker), "new keys, host and device make no second witness"
    assert "one of these keys" in refusal(staffed, "approve", {**old, "name": "twin"})

    staffed.publish(bundle("second", 20_000))
    staffed.cli("enqueue", "d", "--record", "second")
    finish_job(worker, 20_000)
    staffed.cli("workers", "retire", "b200")
    assert "retired" in worker.receive("reject")["reason"]
    assert staffed.levels() == {"record": "verified", "second": "verified"}
    assert staffed.json("workers", "revoke", "b200")["levels_lowered"] == 2
    assert staffed.levels() == {"record": "reported", "second": "reported"}


def test_draining_worker_finishes_its_attempt_and_gets_no_other(staffed):
    staffed.start_coordinator()
    worker = staffed.pose("b200", locked_b200())
    staffed.cli("enqueue", "c")
    order = worker.take_job()
    assert "goes on with 1 attempt" in staffed.cli("workers", "drain", "b200").stdout

    assert worker.deliver(order, envelopes(worker, order, 12_000))["type"] == "ack"
    assert "draining" in staffed.json("status", "c")["waits_for"]
    assert offered_nothing(worker)
    staffed.cli("workers", "resume", "b200")
    worker.take_job()


def test_level_falls_without_a_coordinator_and_rises_only_with_one(staffed):
    coordinator = staffed.start_coordinator()
    first = staffed.pose("first", locked_b200())
    staffed.cli("enqueue", "c", "--target", "replicated")
    for measured_ns in (12_000, 10_000, 10_000):
        finish_job(first, measured_ns)
    finish_job(staffed.pose("second", locked_b200()), 10_000)
    coordinator.stop()
    written = staffed.events()
    assert staffed.levels() == {"record": "replicated"}

    staffed.cli("workers", "revoke", "second")
    assert staffed.levels() == {"record": "verified"}
    assert staffed.column("SELECT independent_replication_count FROM reprise.records") == [1]
    assert staffed.json("status", "c")["at_target"] == 0
    assert "now reported, and disputed" in staffed.cli("void", 2, "--reason", "fan failed").stdout
    assert staffed.json("explain", "record")["evidence_level"] == "reported"
    assert staffed.column("SELECT count(*) FROM reprise.evidence_events") == [len(written)]

    coordinator = staffed.start_coordinator()
    assert staffed.events() == [*written, ("void", "reported")]
    coordinator.stop()
    staffed.cli("void", 1, "--reason", "a neighbour was training")
    assert staffed.levels() == {"record": "reported"}
    staffed.start_coordinator()
    assert staffed.events()[-1] == ("void", "verified")
    assert staffed.levels() == {"record": "verified"}


def test_shown_level_is_the_derived_one_or_the_stored_one_whichever_is_lower(staffed):
    """Holds the views' arithmetic against the leader's."""
    dice, order = random.Random(5), ["reported", "verified", "replicated"]
    published = [bundle(f"r{n}", sizes=(64,)) for n in range(63)]
    staffed.publish({key: [item for b in published for item in b[key]] for key in published[0]})
    coordinator = staffed.start_coordinator()
    workers = [staffed.pose(name, locked_b200()) for name in "abcde"]
    staffed.cli("enqueue", "c", "--target", "replicated")
    # What a record's reruns say does not depend on who gets it.
    times = {
        run_digest(record): [dice.choice([10_000] * 3 + [5_000 * 4 ** (n % 2)]) for _ in range(20)]
        for n, record in enumerate([*published, bundle("record")])
    }

    cleared = run_digest(published[0])
    times[cleared][-3:] = [5_000, 5_000, 10_000]

    def work():
        for worker in workers:
            if not offered_nothing(worker):
                job = worker.take_job()
                statements = [
                    worker.statement(job, r, [times[r["record"]].pop()] * len(r["cases"]))
                    for r in job["records"]
                ]
                worker.deliver(job, map(worker.seal, statements))
        return staffed.column("SELECT state FROM reprise.campaigns") == ["done"]

    wait_for(work, "the campaign")
    coordinator.stop()

    stored = staffed.levels()
    query = "SELECT id, run_digest, verdict FROM reprise.reruns ORDER BY run_digest, id"
    voided = [
        rerun
        for rerun, record, verdict in staffed.sql(query)
        if (verdict != "match" if record == cleared else dice.random() < 1 / 3)
    ]
    staffed.sql("INSERT INTO reprise_data.rerun_void SELECT unnest(%s::bigint[]), 1", voided)
    shown = staffed.levels()
    staffed.start_coordinator()
    staffed.await_reviews()
    derived = staffed.levels()

    def rank(level):
        return order.index(level.split()[0])

    for name, level in shown.items():
        assert rank(level) == min(rank(stored[name]), rank(derived[name])), name
        assert level == derived[name] or rank(level) < rank(derived[name]), name
    changes = {(rank(stored[name]), rank(derived[name])) for name in shown}
    assert changes >= {(2, 1), (2, 0), (2, 2), (0, 1)}


def test_revocation_reaches_more_records_than_one_turn_reviews(staffed):
    published = [bundle(f"r{n}", sizes=(64,)) for n in range(256)]
    staffed.publish({key: [item for b in published for item in b[key]] for key in published[0]})
    staffed.start_coordinator()
    worker = staffed.pose("b200", locked_b200())
    for _ in range(staffed.json("enqueue", "c")["records"] // 64 + 2):
        finish_job(worker, 10_000)

    assert staffed.json("workers", "revoke", "b200")["levels_lowered"] == 257
    assert staffed.events().count(("revoke", "reported")) == 257
    assert staffed.json("status", "c")["reopened"] == 257
    assert staffed.json("retry", "c")["jobs"] == 6


def test_void_reopens_a_record_which_waits_for_a_retry(staffed):
    staffed.start_coordinator()
    worker = staffed.pose("b200", locked_b200())
    staffed.cli("enqueue", "c")
    finish_job(worker, 10_000, status="incorrect_numerical")

    assert "missing --reason" in staffed.cli("void", 1, status=2).stderr
    for reason, cause in [(" ", "says why"), ("a\nb", "one line"), ("x" * 2001, "2000 bytes")]:
        assert cause in staffed.cli("void", 1, "--reason", reason, status=2).stderr
    assert "no rerun 7" in staffed.cli("void", 7, "--reason", "x", status=1).stderr
    staffed.cli("void", 1, "--reason", "wrong reference")
    assert "wrong reference" in staffed.cli("void", 1, "--reason", "x", status=1).stderr
    staffed.await_reviews()
    assert (staffed.outcomes(), staffed.levels()) == (["reopened"], {"record": "reported"})
    assert "reprise retry c" in staffed.cli("status", "c").stdout
    assert offered_nothing(worker)

    staffed.cli("retry", "c")
    finish_job(worker, 10_000)
    assert staffed.outcomes() == ["target"]


def test_void_that_raises_the_level_ends_the_campaigns_work(staffed):
    staffed.start_coordinator()
    worker = staffed.pose("b200", locked_b200())
    staffed.cli("enqueue", "c")
    finish_job(worker, 12_000)
    order = worker.take_job()
    staffed.cli("workers", "drain", "b200")
    worker.deliver(order, envelopes(worker, order, 10_000))

    staffed.cli("void", 1, "--reason", "a neighbour was training")
    assert staffed.json("status", "c", "--watch")["state"] == "done"
    assert staffed.column("SELECT count(*) FROM reprise.attempts") == [2]


def test_job_stops_waiting_for_another_witness_once_the_first_is_voided(staffed):
    staffed.start_coordinator()
    worker = staffed.pose("b200", locked_b200())
    staffed.cli("enqueue", "c", "--target", "replicated")
    finish_job(worker, 10_000)
    staffed.cli("void", 1, "--reason", "fan failed")
    worker.take_job()


@pytest.mark.parametrize(
    "truth",
    [
        {"source": "/* the real code */"},
        {"entry": {"symbol": "another"}},
        {"entry": {"interface": "reprise_dlpack"}},
    ],
    ids=["digest", "symbol", "compile options"],
)
def test_reruns_under_a_vouch_lapse_when_an_import_contradicts_it(staffed, tmp_path, truth):
    wrong, right = bundle("wrong", **truth), bundle("right", entry={"symbol": "run"})
    staffed.publish({**wrong, "implementations": []}, {**right, "implementations": []})
    for name in ("wrong", "right"):
        staffed.cli("package", "add", tmp_path / "package", "--for", name, "--vouch", "a guess")
    coordinator = staffed.start_coordinator()
    staffed.cli("enqueue", "c", "--record", "wrong", "--record", "right")
    finish_job(staffed.pose("b200", locked_b200()), 10_000)
    coordinator.stop()
    assert staffed.levels()["wrong"] == "verified"

    staffed.publish(wrong, right)
    assert staffed.levels() == {"record": "reported", "wrong": "reported", "right": "verified"}
    staffed.start_coordinator()
    assert staffed.events()[2:] == [("import", "reported")]
    assert staffed.column("SELECT lapse FROM reprise.reruns WHERE NOT counted") == ["contradicted"]


@pytest.mark.parametrize("how", ["retracted", "superseded"])
def test_record_that_an_import_withdraws_is_no_longer_scheduled(staffed, how):
    def row(published, **columns):
        row = {"runDigest": run_digest(published), "manifest": published["runs"][0], **columns}
        return json.dumps({"table": "benchmark_runs", "row": row}) + "\n"

    staffed.start_coordinator()
    staffed.cli("enqueue", "c")
    rows = {
        "retracted": row(bundle("record"), id="a", retractedAt="2026-09-01T00:00:00Z"),
        "superseded": row(bundle("record"), id="a") + row(bundle("new"), id="b", supersedesId="a"),
    }
    staffed.cli("import", "-", input=rows[how])

    wait_for(lambda: staffed.outcomes() == ["withdrawn"], "the record to be dropped")
    assert offered_nothing(staffed.pose("b200", locked_b200()))
