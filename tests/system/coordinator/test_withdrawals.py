"""Which problem a package has, and the acts that take many reruns out."""

import shutil

import psycopg
import pytest
from exports import answer, notes, verify
from harness import STEADY, run, wait_for, write_json
from samples import bundle, c_kernel, envelopes, finish_job, locked_b200, package, run_digest
from staff import staffed  # noqa: F401 (a fixture)

# ruff: noqa: F811


def with_wrong_reference(folder):
    reference = {"path": "reference.c", "content": c_kernel("return 0;")}
    return package(
        folder,
        reference={"languages": ["c"], "entry_point": "reference.c::run", "sources": [reference]},
    )


def changes(report):
    return [report[key] for key in ("levels_raised", "levels_lowered", "disputes_ended")]


def test_wrong_reference_is_named_and_its_veto_goes_with_it(staffed, tmp_path):
    right = staffed.json("explain", "record")
    added = staffed.cli("package", "add", with_wrong_reference(tmp_path / "wrong")).stdout
    wrong = staffed.json("explain", "record")
    right_problem, wrong_problem = (story["problem_digest"][7:19] for story in (right, wrong))

    assert f"package {wrong['package_id']}, with the problem double ({wrong_problem})" in added
    assert f"replaces another problem, {right_problem}, for record" in added
    assert f"Problem  double ({wrong_problem})" in staffed.cli("explain", "record").stdout
    assert "replaces" not in staffed.cli("package", "add", tmp_path / "wrong").stdout

    staffed.start_coordinator()
    worker = staffed.pose("b200", locked_b200())
    staffed.cli("enqueue", "c")
    finish_job(worker, 10_000, status="incorrect_numerical")
    assert staffed.levels() == {"record": "reported disputed"}

    removal = ("package", "remove", "--reason", "its reference computes nothing")
    assert "stands for 2 packages" in staffed.cli(*removal, "double-kernel", status=1).stderr
    report = staffed.json(*removal, wrong_problem)
    assert (report["reruns"], changes(report)) == (1, [0, 0, 1])
    assert staffed.levels() == {"record": "reported"}
    assert staffed.events()[-1] == ("remove", "reported")
    assert "removed already" in staffed.cli(*removal, wrong_problem, status=1).stderr
    assert staffed.json("retry", "c")["need_new_campaign"] == 1

    staffed.cli("enqueue", "d")
    assert finish_job(worker, 10_000)["problem"] == right["problem_digest"]
    assert staffed.levels() == {"record": "verified"}
    story = staffed.cli("explain", "record").stdout
    assert f"with another problem, {wrong_problem}" in story and "package was removed by" in story

    staffed.cli("export", "d", "--with-source", "--out", tmp_path / "export")
    audit = verify(tmp_path / "export", write_json(tmp_path / "keys.json", [worker.identity()]))
    assert [row["level"] for row in audit["records"]] == ["verified"]
    assert "its reference computes nothing" in notes(audit, "set_aside")[0]


def test_removal_lowers_levels_stops_jobs_and_counts_no_late_result(staffed, tmp_path):
    staffed.start_coordinator()
    worker = staffed.pose("b200", locked_b200())
    staffed.cli("enqueue", "done")
    finish_job(worker, 10_000)
    staffed.publish(bundle("running", 20_000), bundle("queued", source=None))
    staffed.cli("package", "add", tmp_path / "package", "--for", "queued", "--vouch", "by mail")
    staffed.cli("enqueue", "running", "--record", "running")
    order = worker.take_job()
    staffed.cli("enqueue", "queued", "--record", "queued")

    assert "must say why" in staffed.cli("package", "remove", 1, status=2).stderr
    assert "no package 9" in staffed.cli("package", "remove", 9, "--reason", "x", status=1).stderr
    report = staffed.json("package", "remove", 1, "--reason", "not its author's")
    assert (report["reruns"], report["jobs"], changes(report)) == (1, 2, [0, 1, 0])
    assert worker.receive("cancel")["reason"] == "the package was removed"
    assert worker.deliver(order, envelopes(worker, order, 20_000))["type"] == "ack"
    for name in "running", "queued":
        wait_for(lambda name=name: staffed.outcomes(name) == ["removed"], "the job's end")
    assert set(staffed.levels().values()) == {"reported"}
    assert staffed.column("SELECT count(*) FROM reprise.attempts") == [2]
    assert staffed.json("plan")["runnable"] == 0

    assert "not its author's" in staffed.cli("package", "add", tmp_path / "package").stdout
    assert staffed.json("plan")["runnable"] == 2, "the vouch has ended"
    assert staffed.column("SELECT lapse FROM reprise.reruns") == ["removed"] * 2
    with pytest.raises(psycopg.errors.RaiseException):
        staffed.sql("UPDATE reprise_data.package SET removal_id = NULL WHERE id = 1")


def test_timed_native_record_takes_only_the_problem_that_was_timed(site, tmp_path):
    run("reprise-worker", "time", STEADY, "--device", "host", "--record", tmp_path / "record.json")
    site.cli("import", tmp_path / "record.json")
    other = shutil.copytree(STEADY, tmp_path / "other")
    with (other / "reference.c").open("a") as reference:
        reference.write("/* Another reference. */\n")

    assert "another version of the problem" in site.cli("package", "add", other, status=1).stderr
    assert "bound to steady" in site.cli("package", "add", STEADY).stdout


@pytest.fixture
def measured(staffed):
    """One GPU has verified two records, and vetoed a third."""
    wrong = bundle("wrong")
    staffed.publish(bundle("second"), wrong)
    staffed.start_coordinator()
    worker = staffed.pose("b200", locked_b200(device_id="GPU-1"))
    staffed.cli("enqueue", "c")
    answer(worker, worker.take_job(), {run_digest(wrong): {"status": "incorrect_numerical"}})
    return staffed


@pytest.mark.parametrize(
    "words", ["1 2 3 2", "--device b200/0", "--device GPU-1", "--device {hash}", "--package 1"]
)
def test_void_takes_several_reruns_a_device_or_a_package(measured, words):
    (device,) = measured.column("SELECT DISTINCT device_hash FROM reprise.reruns")
    report = measured.json("void", *words.format(hash=device[7:13]).split(), "--reason", "a fan")

    assert (report["reruns"], changes(report)) == ([1, 2, 3], [0, 2, 1])
    assert set(measured.levels().values()) == {"reported"}


def test_void_that_is_refused_voids_nothing(measured):
    measured.cli("void", 3, "--reason", "a fan")
    measured.pose("idle", locked_b200())
    for words, status, cause in [
        ("", 2, "in one way"),
        ("1 --package 1", 2, "in one way"),
        ("1 x", 2, "is a number"),
        ("1 9", 1, "no rerun 9"),
        ("1 3", 1, "voided already"),
        ("--device b200/1", 1, "no device b200/1"),
        ("--device idle/0", 1, "has no rerun"),
    ]:
        assert cause in measured.cli("void", *words.split(), "--reason", "x", status=status).stderr
    assert measured.column("SELECT id FROM reprise.reruns WHERE lapse IS NOT NULL") == [3]


@pytest.mark.parametrize("act", ["void --device bad/0", "workers revoke bad"])
def test_act_counts_a_rise_before_a_coordinator_stores_it(staffed, act):
    coordinator = staffed.start_coordinator()
    good = staffed.pose("good", locked_b200())
    staffed.cli("enqueue", "c", "--target", "replicated")
    finish_job(good, 10_000)
    finish_job(staffed.pose("bad", locked_b200()), 10_000, status="incorrect_numerical")
    coordinator.stop()

    said = staffed.cli(*act.split(), "--reason", "its memory is faulty").stdout
    assert "This raises 1 level and lowers 0, and ends 1 dispute." in said
    staffed.start_coordinator()
    assert staffed.events()[-1][1] == "verified"
