"""A database that has gone back to a backup gets its evidence back, from spools and exports."""

import json

import pytest
from exports import answer, contents, lines, story, verify  # noqa: F401 (a fixture)
from harness import wait_for
from posing_fleet import PairedFleet, PosingFleet
from posing_worker import make_slot
from queued import enqueue_one
from samples import B200, B200_LOCK, bundle, envelopes, finish_job, locked_b200, package
from staff import Staffed

# ruff: noqa: F811

WRONG = {"status": "incorrect_numerical", "detail": "y[3] is 1"}
RERUNS = """SELECT run_digest, verdict, round(measured_ns), lapse, counted, set_aside
              FROM reprise.reruns ORDER BY 1, 2, 3, 4"""
LEVELS = "SELECT name, evidence_level, disputed FROM reprise.records ORDER BY 1"
SPENT = "SELECT name, spent_seconds FROM reprise.campaigns"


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
    assert counts == {
        "reruns": 5,
        "voids": 1,
        "doubts": 0,
        "pairings": 0,
        "revoked_workers": 1,
        "gone_workers": 1,
    }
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


def test_kept_veto_waits_neither_for_its_other_records_nor_for_its_worker(site, back_up, tmp_path):
    site.publish(bundle("vetoed"), bundle("other"))
    site.cli("package", "add", package(tmp_path / "package"))
    digests = dict(site.sql("SELECT name, run_digest FROM reprise.records"))
    worker = site.pose("b200", locked_b200(), join=False)
    restored = back_up(site)
    site.cli("enqueue", "c")
    coordinator = site.start_coordinator()
    worker.join()
    order = worker.take_job()
    coordinator.stop()

    restored.start_coordinator()
    worker.join()
    answer(worker, order, {digests["vetoed"]: WRONG | {"seconds": {"samples": 7}}})
    restored.cli("workers", "retire", "b200")
    restored.cli("enqueue", "first", "--record", "vetoed")
    wait_for(lambda: restored.standing("vetoed") == ("reported", True), "the veto", 30)
    assert restored.json("status")["results_kept"] == 1
    assert dict(restored.sql(SPENT)) == {"first": 7}

    restored.cli("enqueue", "second", "--record", "other")  # With no worker, --wait may give up.
    wait_for(lambda: restored.json("status", "second")["state"] == "done", "the other rerun", 30)
    assert restored.levels() == {"vetoed": "reported disputed", "other": "verified"}
    restored.cli("export", "--all", "--out", tmp_path / "export")
    assert restored.owner.column("SELECT count(*) FROM reprise_data.refusal") == [0]


def test_recovered_reruns_spend_their_campaigns_budget(site, back_up, tmp_path):
    site.publish(*(bundle(f"r{n}", sizes=(n,)) for n in (64, 256)), bundle("suite"))
    site.cli("package", "add", package(tmp_path / "package"))
    site.cli("enqueue", "c", "--record", "r64", "--budget", "1m")
    coordinator = site.start_coordinator()
    worker = site.pose("b200", locked_b200())
    order = worker.take_job()
    coordinator.stop()
    site.cli("enqueue", "d", "--record", "suite", "--target", "replicated", "--budget", "1m")
    restored = back_up(site)

    coordinator = site.start_coordinator()
    worker.join()
    worker.deliver(order, envelopes(worker, order, 10_000, seconds={"starting": 2, "samples": 3}))
    finish_job(worker, 10_000, seconds={"samples": 90})
    site.cli("enqueue", "e", "--record", "r256")
    samples = 3 * finish_job(worker, 1e6)["profile"]["samples"]
    site.cli("export", "--all", "--out", tmp_path / "export")
    coordinator.stop()

    for _ in range(2):
        restored.owner.cli("recover", tmp_path / "export")
    assert dict(restored.sql(SPENT)) == {"c": 5, "d": 90, "recovered": samples / 1000}
    assert restored.json("status", "d")["state"] == "out_of_budget"
    busy = restored.json("status", "c")["time"]["busy_seconds"]
    assert {part: seconds for part, seconds in busy.items() if seconds} == {
        "starting": 2,
        "samples": 3,
    }


@pytest.mark.parametrize("dumped, exported", [(None, 12), (1, 12), (4, 8)])
def test_rounds_come_back_and_go_on_where_they_were(site, back_up, tmp_path, dumped, exported):
    def run_until(reruns):
        coordinator = site.start_coordinator()
        worker.join()
        while len(fleet.ran) < reruns:
            fleet.answer(worker, worker.take_job())
        wait_for(lambda: not site.sql("SELECT FROM reprise_data.inquiry"), "the order")
        coordinator.stop()

    fleet = PairedFleet(site)
    fleet.group({"a": (10_000, 10_200), "b": (10_100, 10_100), "c": (10_200, 10_000)})
    worker = site.pose("w", locked_b200(), join=False)
    fleet.habits[worker] = 1
    restored = None if dumped else back_up(site)
    site.cli("enqueue", "c", "--paired")
    if dumped:
        run_until(dumped)
        restored = back_up(site)
    run_until(exported)
    site.cli("export", "--all", "--out", tmp_path / "export")

    assert restored.owner.json("recover", tmp_path / "export")["pairings"] == 1
    assert not any(restored.owner.json("recover", tmp_path / "export").values())
    fleet.site = restored
    restored.start_coordinator()
    worker.restart()
    worker.join()
    if dumped:
        fleet.finish()
    ranks = [("reversed", {"a": 3, "b": 2, "c": 1})]
    wait_for(lambda: fleet.viewed() == ranks, "the order", 30)
    assert fleet.board() == ranks
    # Only the record that the export's last round lacks needs a fifth, with its rivals.
    assert len(fleet.ran) == (12 if exported == 12 else 14)
    restored.cli("export", "--all", "--out", tmp_path / "again")
    report = verify(tmp_path / "again", tmp_path / "again/keys.json")
    assert [group["order"] for group in report["groups"]] == ["reversed"]
    assert "outside_rounds" not in json.dumps(report)


def test_spool_without_a_seal_counts_only_against_records(site, back_up, tmp_path):
    outcomes = {"vetoed": (0, WRONG), "matched": (10_000, {}), "slow": (12_000, {})}
    site.publish(*map(bundle, outcomes), bundle("foreign", source="other"))
    site.cli("package", "add", package(tmp_path / "package"))
    site.cli("enqueue", "c")
    digests = dict(site.sql("SELECT name, run_digest FROM reprise.records"))
    worker = site.pose("b200", locked_b200(), join=False)
    restored = back_up(site)
    coordinator = site.start_coordinator()
    worker.join()
    order = worker.take_job() | {"nonce": "5" * 32}
    coordinator.stop()

    def signed(name, ns=0, key=None, **overrides):
        record = order["records"][0] | {"record": digests[name]}
        return worker.seal(worker.statement(order, record, [ns, ns], **overrides), key) + b"\n"

    spool = tmp_path / "spool"
    (spool / "refused").mkdir(parents=True)
    assert not any(restored.owner.json("recover", spool).values())
    stranger = site.pose("stranger", locked_b200(), join=False)
    h100 = {key: value for key, value in make_slot("NVIDIA H100").items() if key != "id"}
    for content, cause in (
        (b"", "JSON"),
        (b"{}\n", "no worker's result"),
        (signed("vetoed", **WRONG)[:-30], "JSON"),
        (signed("vetoed", key=stranger.signing_key, **WRONG), "signature"),
        (stranger.seal({}), "approve its worker again"),
        (signed("vetoed", fleet=order["problem"], **WRONG), "another fleet"),
        (signed("vetoed", slot=h100 | {"index": 0}, **WRONG), "not approved for the device"),
        (signed("vetoed", binding="vouched", **WRONG), "binding"),
        (signed("foreign", **WRONG), "does not bind"),
    ):
        (spool / "refused/1.jsonl").write_bytes(content)
        said = " ".join(restored.owner.cli("recover", spool, status=1).stderr.split())
        assert cause in said and "refused/1.jsonl" in said and "Nothing was changed" in said
    assert "is no export" in restored.owner.cli("recover", tmp_path / "package", status=1).stderr

    result = (signed(name, ns, **rest) for name, (ns, rest) in outcomes.items())
    (spool / "refused/1.jsonl").write_bytes(b"".join(result))
    counts = restored.owner.json("recover", spool)
    assert (counts["reruns"], counts["voids"]) == (3, 1)
    assert not any(restored.owner.json("recover", spool / "refused/1.jsonl").values())
    restored.start_coordinator()
    restored.await_reviews()
    assert "verified" not in restored.levels().values()
    assert "nothing shows that it was ordered" in " ".join(
        restored.cli("explain", "matched").stdout.split()
    )

    fleet = PosingFleet(restored, dict.fromkeys(digests.values(), 10_000))
    fleet.join("honest", proven=True)
    fleet.finish()
    assert restored.levels()["vetoed"] == "reported disputed"
    assert restored.levels()["matched"] == "verified"
    restored.cli("export", "--all", "--out", tmp_path / "export")


def test_copy_of_a_veto_counts_for_an_attempt_that_the_dump_has_as_live(site, back_up, tmp_path):
    enqueue_one(site, tmp_path)
    coordinator = site.start_coordinator()
    worker = site.pose("b200", locked_b200())
    order = worker.take_job()
    coordinator.stop()
    restored = back_up(site)

    for reruns, overrides in enumerate(({}, WRONG)):
        (tmp_path / "1.jsonl").write_bytes(envelopes(worker, order, 10_000, **overrides)[0])
        assert restored.owner.json("recover", tmp_path / "1.jsonl")["reruns"] == reruns
    restored.start_coordinator()
    worker.restart()
    worker.join()
    wait_for(lambda: restored.outcomes() == ["vetoed"], "the campaign's end", 30)


def test_veto_stands_on_a_package_and_a_device_name_that_were_added_since(site, back_up, tmp_path):
    enqueue_one(site, tmp_path)
    slot = make_slot("NVIDIA B200 lookalike", clocks=B200_LOCK)
    worker = site.pose("b200", slot, hardware=B200, join=False)
    before_removal = back_up(site)
    site.cli("hardware", "add", B200, "NVIDIA B200 lookalike")
    site.cli("cancel", "c")
    site.cli("enqueue", "d")
    coordinator = site.start_coordinator()
    worker.join()
    solution = finish_job(worker, 10_000)["solution"]
    site.cli("package", "remove", solution, "--reason", "by mistake")
    renewed = "SELECT bool_and(renewed_at > at) FROM reprise_data.leader, reprise_data.operator_act"
    wait_for(lambda: site.column(renewed) == [True], "the leader's next turn")
    coordinator.stop()
    site.cli("export", "--all", "--out", tmp_path / "1")
    after_removal = back_up(site)
    site.cli("package", "add", tmp_path / "package")
    site.cli("enqueue", "e")
    coordinator = site.start_coordinator()
    worker.join()
    finish_job(worker, 0, finished_at="2020-01-01T00:00:00Z", **WRONG)  # Its clock is behind.
    site.cli("export", "--all", "--out", tmp_path / "2")
    coordinator.stop()

    exports = tmp_path / "1", tmp_path / "2"
    for sources in exports, [site.key_file.parent / "vetoes"]:
        said = after_removal.owner.cli("recover", *sources, status=1).stderr
        assert "package add" in " ".join(said.split())
    after_removal.cli("package", "add", tmp_path / "package")
    for number, restored in enumerate((before_removal, after_removal)):
        restored.owner.cli("recover", *exports)
        coordinator = restored.start_coordinator()
        restored.await_reviews()
        assert restored.standing("record") == ("reported", True)
        restored.cli("export", "--all", "--out", tmp_path / f"again-{number}")
        coordinator.stop()
