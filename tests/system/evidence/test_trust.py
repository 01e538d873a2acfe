"""No single device decides a level. Every fleet here poses, and its figures are made up."""

import json
import shutil

import pytest
from exports import lines, notes, verify
from posing_fleet import PosingFleet
from samples import bundle, finish_job, locked_b200, package, run_digest
from staff import Staffed

TRUE = (10_000, 10_000)
TOO_LOW = (10_000, 10_989)  # by 9%


@pytest.fixture
def fleet(site):
    fleet = PosingFleet(Staffed(site))
    fleet.site.start_coordinator()
    return fleet


def audit(fleet, name="export", campaign="c"):
    """Export the campaign, and see that `verify` finds the levels that are stored."""
    folder = fleet.site.folder / name
    fleet.site.await_reviews()
    fleet.site.cli("export", campaign, "--out", folder)
    report = verify(folder, folder / "keys.json")
    stored = {
        record: rest
        for record, *rest in fleet.site.sql(
            "SELECT run_digest, evidence_level, disputed FROM reprise.records"
        )
    }
    for row in report["records"]:
        assert [row["level"], row["disputed"]] == stored[row["record"]]
    counted = dict(fleet.site.sql("SELECT id, counted FROM reprise.reruns"))
    assert all(row["counted"] == counted[row["rerun"]] for row in report["reruns"])
    return report


def recovers(fleet, make_site, name="export"):
    """A database that has only the records and packages gets the same trust and doubts back."""
    queries = (
        "SELECT name, evidence_level, disputed FROM reprise.records"
        " WHERE run_digest IN (SELECT run_digest FROM reprise.reruns) ORDER BY 1",
        "SELECT hash, trust, cardinality(proof) FROM reprise_data.device WHERE measured ORDER BY 1",
        "SELECT kind, cause, key, cardinality(reruns) FROM reprise_data.open_doubt ORDER BY 1, 3",
    )
    site, export = make_site(), fleet.site.folder / name
    site.endpoint += "-restored"
    site.cli("import", export / "originals.jsonl")
    for solution in fleet.site.folder.glob("*/solution.json"):
        site.cli("package", "add", solution.parent)
    assert site.json("recover", export, "--gone")["doubts"] == 1
    assert not any(site.json("recover", export).values())
    site.start_coordinator()
    Staffed(site).await_reviews()
    for query in queries:
        assert site.sql(query) == fleet.site.sql(query)


def refusal_after(fleet, edit):
    folder = shutil.copytree(fleet.site.folder / "export", fleet.site.folder / "edited")
    facts = json.loads((folder / "export.json").read_text())
    edit(facts)
    (folder / "export.json").write_text(json.dumps(facts))
    problems = verify(folder, folder / "keys.json", status=1)["problems"]
    shutil.rmtree(folder)
    return " ".join(problem["problem"] for problem in problems)


def test_one_of_eight_that_reads_fast_verifies_no_false_claim(fleet, make_site):
    for problem in range(4):
        fleet.publish(f"p{problem}", [TOO_LOW, TRUE] * 12, packages=3)
    for i in range(8):
        fleet.join(f"w{i}", 0.93 if i == 0 else 1)
    fleet.finish()

    true, false = fleet.standings()
    assert set(true) <= {"verified", "replicated"} and false == {"disputed": 48}
    assert not fleet.false_ever_verified()
    assert fleet.doubts() == [("device", "w0")]
    (bias,) = fleet.site.column("SELECT bias FROM reprise.devices WHERE worker = 'w0'")
    assert bias == pytest.approx(-0.07, abs=0.001)
    audit(fleet)
    recovers(fleet, make_site)

    def blame_another(facts):
        healthy = next(device for device in facts["devices"] if device["trust"] == "agreed")
        facts["doubts"][0]["subject"] = healthy["device"]

    def prove_the_fast_one(facts):
        doubt = facts["doubts"].pop()
        fast = next(device for device in facts["devices"] if device["device"] == doubt["subject"])
        fast.update(trust="agreed", reruns=doubt["reruns"])

    assert "do not show doubt 1" in refusal_after(fleet, blame_another)
    assert "do not prove the device" in refusal_after(fleet, prove_the_fast_one)


def test_of_two_devices_the_claims_tell_which_reads_slow(fleet):
    fleet.publish("p", [TRUE] * 40, packages=10)
    fleet.join("slow", 1.08)
    fleet.join("sound")
    fleet.finish()

    assert fleet.standings() == ({"verified": 40}, {})
    assert fleet.doubts() == [("device", "slow")]
    assert fleet.trust() == {"slow": "unproven", "sound": "claims"}
    said, (doubt,) = fleet.site.cli("doubts").stdout, fleet.site.json("doubts")
    assert "8.0% slower than another device" in said
    assert len(doubt["reruns"]) >= 10 and ", ".join(map(str, doubt["reruns"])) in said
    assert fleet.site.column("SELECT 1 FROM reprise.evidence_events WHERE disputed_after") == []
    audit(fleet)

    # The export of one record carries the reruns of others that its devices' standing rests on.
    folder = fleet.site.folder / "one"
    fleet.site.cli("export", "--record", "p-0", "--out", folder)
    assert len(verify(folder, folder / "keys.json")["records"]) == 1
    assert json.loads((folder / "export.json").read_text())["grounds"]


def test_one_of_eight_that_computes_wrongly_vetoes_nothing(fleet):
    fleet.publish("p", [TRUE] * 48, packages=16)
    for i in range(8):
        fleet.join(f"w{i}", "incorrect_numerical" if i == 0 else 1)
    fleet.finish()

    assert set(fleet.standings()[0]) <= {"verified", "replicated"}
    assert fleet.doubts() == [("device", "w0")]
    audit(fleet)

    vetoes = fleet.site.column(
        "SELECT id FROM reprise.reruns WHERE verdict = 'incorrect' ORDER BY 1"
    )
    assert "lift 1 --repaired" in fleet.site.cli("doubts").stdout
    act = fleet.site.json("doubts", "lift", 1, "--repaired", "--reason", "new memory")
    assert (act["act"], act["voided"], act["levels_lowered"]) == ("lift", vetoes, 0)
    assert vetoes and fleet.doubts() == []
    assert set(fleet.standings()[0]) <= {"verified", "replicated"}
    audit(fleet, "repaired")


def test_a_slow_host_that_joins_to_replicate_disputes_nothing(fleet):
    fleet.publish("p", [TRUE] * 43, packages=1)
    fleet.join("first")
    fleet.finish()
    assert fleet.trust() == {"first": "lone"} and fleet.reruns() == 43
    assert "nothing has checked its device" in fleet.site.cli("explain", "p-0").stdout
    assert notes(audit(fleet, "alone"), "unchecked")

    fleet.join("slow", 1.15)
    fleet.site.cli("enqueue", "again", "--target", "replicated")
    fleet.work(fleet.doubts)
    assert fleet.doubts() == [("device", "slow")]
    assert "it is in doubt" in fleet.site.cli("status", "again").stdout
    assert {level for _, level in fleet.site.events()} == {"verified"}
    assert "nothing has checked" not in fleet.site.cli("explain", "p-0").stdout
    assert not notes(audit(fleet), "unchecked")

    fleet.join("third")
    fleet.finish("again")
    assert fleet.standings() == ({"replicated": 43}, {})


@pytest.mark.parametrize("device_id", [None, "shared"])
def test_a_worker_that_cannot_build_gets_no_more_work(fleet, device_id):
    fleet.publish("p", [TRUE] * 24, packages=12)
    fleet.join("bare", "compile_error", device_id=device_id)
    fleet.join("sound", device_id=device_id)
    fleet.finish()

    assert fleet.standings() == ({"verified": 24}, {})
    assert fleet.doubts() == [("worker", "bare")]
    assert fleet.site.column("SELECT count(*) < 9 FROM reprise.attempts WHERE worker = 'bare'")[0]
    audit(fleet)


@pytest.mark.parametrize(("devices", "packages"), [(1, 1), (2, 20), (8, 20)])
def test_a_problem_whose_records_all_read_under_their_claims_disputes_none(
    fleet, devices, packages
):
    claims = [10_000 + 1_500 * i for i in range(60)]
    fleet.publish("p", [(claim, claim - 4_700) for claim in claims], packages=packages)
    for i in range(devices):
        fleet.join(f"w{i}")
    fleet.finish()

    assert fleet.standings() == ({}, {"reported": 60})
    assert fleet.reruns() <= 24
    assert set(fleet.site.outcomes()) == {"doubted"}
    (doubt,) = fleet.site.json("doubts")
    assert doubt["kind"] == "problem" and "4.70 µs under their claims" in doubt["reason"]
    assert {row["why_not"] for row in audit(fleet)["reruns"]} == {"doubted"}


def test_one_packages_false_claims_put_no_sound_problem_in_doubt(fleet):
    fleet.publish("good", [TRUE] * 12, packages=1)
    fleet.join("only")
    fleet.finish("first")
    fleet.publish("bad", [(10_000, 20_000)] * 30, packages=1, same_problem=True)
    fleet.finish()

    assert fleet.standings() == ({"verified": 12}, {"disputed": 30})
    assert fleet.doubts() == []


def test_levels_follow_a_doubt_both_ways_and_its_campaign_goes_on(fleet, make_site):
    fleet.publish("good", [TRUE], packages=1)
    fleet.publish("p", [TRUE] + [(10_000, 12_000)] * 7, packages=1)
    fleet.join("only")
    fleet.finish()
    assert fleet.standings() == ({"verified": 1, "reported": 1}, {"reported": 7})
    assert "doubt 1 keeps it from counting" in fleet.site.cli("explain", "p-0").stdout
    audit(fleet)

    assert "missing --reason" in fleet.site.cli("doubts", "lift", 1, status=2).stderr
    assert "no doubt 2" in fleet.site.cli("doubts", "lift", 2, "--reason", "x", status=1).stderr
    repaired = fleet.site.cli("doubts", "lift", 1, "--repaired", "--reason", "x", status=1)
    assert "--repaired is for a device" in repaired.stderr
    act = fleet.site.json("doubts", "lift", 1, "--reason", "they are wrong")
    assert (act["levels_raised"], act["levels_lowered"]) == (1, 0)
    assert "already" in fleet.site.cli("doubts", "lift", 1, "--reason", "x", status=1).stderr
    fleet.publish("p2", [(10_000, 12_000)], packages=1)
    fleet.finish()

    assert fleet.standings() == ({"verified": 2}, {"disputed": 7, "reported": 1})
    assert fleet.doubts() == [] and len(fleet.site.json("doubts", "--all")) == 1
    assert {cause for cause, _ in fleet.site.events()} == {"rerun", "doubt", "lift"}
    assert "they are wrong" in notes(audit(fleet, "later"), "lifted")[0]
    recovers(fleet, make_site, "later")
    with pytest.raises(Exception, match="append-only"):
        fleet.site.owner.sql("DELETE FROM reprise_data.doubt")

    later = fleet.site.folder / "later"
    facts = json.loads((later / "export.json").read_text())
    earlier = ("--earlier", fleet.site.folder / "export")
    renumbered = [doubt | {"id": 7} for doubt in facts["doubts"]]  # As a restore may leave it.
    (later / "export.json").write_text(json.dumps(facts | {"doubts": renumbered}))
    verify(later, later / "keys.json", *earlier)
    (later / "export.json").write_text(json.dumps(facts | {"doubts": []}))
    problems = verify(later, later / "keys.json", *earlier, status=1)["problems"]
    assert any("leaves out doubt 1" in problem["problem"] for problem in problems)


@pytest.mark.parametrize("measured", [2, 12])
def test_a_newcomer_whose_peers_have_left_reruns_a_few_of_their_records(fleet, measured):
    fleet.publish("old", [TRUE] * measured, packages=2)
    first = fleet.join("first")
    fleet.finish("before")
    fleet.leave(first)

    fleet.publish("new", [TRUE] * 10, packages=2)
    fleet.join("newcomer")
    fleet.finish()
    assert fleet.trust()["newcomer"] == "agreed"
    assert fleet.reruns() == measured + 10 + min(measured, 5)
    assert set(fleet.site.outcomes()) == {"target"}
    audit(fleet)


def test_a_lone_device_that_proves_sick_has_its_records_rerun(fleet):
    # No problem has five records, so none is doubted first.
    for problem in range(3):
        fleet.publish(f"p{problem}", [TRUE] * 4, packages=1)
    fleet.join("slow", 1.08)
    fleet.finish()
    assert fleet.standings() == ({"disputed": 12}, {}) and fleet.reruns() == 24
    fleet.finish("same")
    assert fleet.reruns() == 24

    fleet.join("sound")
    fleet.finish("later")
    assert fleet.standings() == ({"verified": 12}, {})
    assert fleet.doubts() == [("device", "slow")]
    fleet.finish("c")
    assert set(fleet.site.outcomes()) == {"target"}


def test_devices_that_cannot_run_each_others_jobs_are_each_lone(fleet):
    fleet.publish("p", [TRUE] * 3, packages=1)
    fleet.join("locked")
    fleet.site.pose("unlocked", locked_b200() | {"clocks": None}, proven=False)
    fleet.finish()
    assert fleet.standings() == ({"verified": 3}, {}) and fleet.trust() == {"locked": "lone"}


def test_a_refutation_under_other_library_versions_disputes_nothing(site, tmp_path):
    published = {n: bundle(n, software={"cudaToolkit": "12.8"}) for n in ("slow", "even")}
    site.publish(*published.values())
    site.cli("package", "add", package(tmp_path / "package"))
    site.start_coordinator()
    newer = site.pose("newer", locked_b200())
    for name, ns in (("slow", 12_000), ("even", 10_000)):
        site.cli("enqueue", name, "--record", name, "--any-libraries")
        finish_job(newer, ns)

    assert [site.standing(name) for name in published] == [("reported", False), ("verified", False)]
    assert site.json("status", "slow")["results"][0]["outcome"] == "other_software"
    assert "other library versions" in site.cli("explain", "slow").stdout
    site.cli("export", "slow", "--out", tmp_path / "out")
    assert lines(tmp_path / "out/verdicts.jsonl")[0]["why_not"] == "other_software"

    right = site.pose("right", locked_b200(software={"cudaToolkit": "12.8"}))
    site.cli("retry", "slow")
    finish_job(right, 12_000)
    assert site.standing("slow") == ("reported", True)

    site.cli("export", "slow", "--out", tmp_path / "later")
    facts = json.loads((tmp_path / "later/export.json").read_text())
    facts["records"][0]["reruns"][1]["other_software"] = True
    (tmp_path / "later/export.json").write_text(json.dumps(facts))
    problems = verify(tmp_path / "later", tmp_path / "later/keys.json", status=1)["problems"]
    assert "signs the record's own versions" in problems[0]["problem"]


def test_an_error_like_the_one_that_the_record_published_is_no_veto(fleet):
    site, published = fleet.site, {"comparator": "close", "maximumAbsoluteError": 0.25}
    errors = {"like": 0.5, "larger": 0.51, "not-finite": None, "none-published": 0.1}
    names = {}
    for name in errors:
        fields = {} if name == "none-published" else {"correctness": published}
        record = bundle(name, **fields)
        names[run_digest(record)] = name
        site.cli("import", "-", input=json.dumps(record))
    site.cli("package", "add", package(site.folder / "package"))
    worker = fleet.join("w")
    site.cli("enqueue", "c")
    order, sealed = worker.take_job(), []
    for record in order["records"]:
        error = errors[names[record["record"]]]
        failure = {"status": "incorrect_numerical", **({"error_max": error} if error else {})}
        sealed.append(worker.seal(worker.statement(order, record, [1, 1], **failure)))
    assert worker.deliver(order, sealed)["type"] == "ack"

    verdicts = {names[d]: v for d, v in site.sql("SELECT run_digest, verdict FROM reprise.reruns")}
    assert verdicts == dict.fromkeys(errors, "incorrect") | {"like": "failed"}
    assert "the record itself has an error of 0.25" in site.cli("explain", "like").stdout
    audit(fleet)
