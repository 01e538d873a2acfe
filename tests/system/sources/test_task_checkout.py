"""A reference-kernels checkout, and single tasks."""

import os
import shutil
import subprocess
from datetime import datetime

import pytest
from checkouts import (
    SOLUTION,
    commit,
    committed_task,
    merged,
    store_source,
    submission,
    unbound,
    write,
    write_task,
)
from staff import Staffed


@pytest.fixture
def site(site):
    """With only an operator's rights."""
    return Staffed(site)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "reference-kernels"


def add_task(site, folder, *options, **run_options):
    path = write(site.folder / "mine.py", SOLUTION)
    return site.cli("package", "add", folder, "--solution", path, *options, **run_options)


def have_loose_task(site, campaign="all"):
    """For each runnable record, by what its job would run."""
    site.cli("enqueue", campaign)
    return dict(
        site.sql(
            "SELECT r.name, position('# loose' IN encode(b.content, 'escape')) > 0"
            " FROM reprise.records r JOIN reprise_data.job_record USING (run_digest)"
            " JOIN reprise.jobs j ON j.id = job_id"
            " JOIN reprise_data.blob b ON b.digest = j.problem_digest WHERE campaign = %s",
            campaign,
        )
    )


def test_each_record_gets_the_task_of_its_date(site, root):
    write_task(root, benchmarks=[{"N": 32, "seed": 1}])
    commit(root, "2026-01-01T00:00:00Z")
    write_task(root, note="loose")
    write(root / "problems/trimul.yaml", "problems: []\nproblems: []\n")
    commit(root, "2026-02-01T12:00:00Z")
    folder = write_task(root, note="strict")
    commit(root, "2026-03-01T00:00:00Z")
    dates = {
        "other-shapes": "2026-02-01T11:59:00Z",
        "loose": "2026-02-01T12:01:00Z",
        "strict": "2026-03-02T00:00:00Z",
        "before-history": "2025-12-01T00:00:00Z",
    }
    site.publish(
        merged(
            *(submission(name, date) for name, date in dates.items()),
            submission("unfetched", source="# other"),
            submission("unlisted", task="fp8_quant"),
        )
    )
    store_source(site)
    report = site.json("package", "add", root)

    assert (report["bound"], report["bound_without_history"]) == ({"trimul": 2}, 0)
    assert unbound(report) == {"misfit": 1, "no_history": 1, "no_problem": 1, "not_fetched": 1}
    assert site.json("package", "add", root) == {**report, "new_packages": 0}

    # The newest package has the same submission, and fits the older records' suites too.
    add_task(site, folder)
    assert have_loose_task(site) == {"loose": True, "strict": False}


def loose_then_strict(root):
    """Only a file that the task shares with its neighbours changes."""
    write_task(root, note="loose")
    commit(root, "2026-01-01T00:00:00Z")
    folder = write_task(root, note="strict")
    commit(root, "2026-03-01T00:00:00Z")
    return folder


@pytest.mark.parametrize("form", ["task", "checkout"])
@pytest.mark.parametrize("named", [False, True])
def test_one_submission_gets_the_task_of_each_records_date(site, root, form, named):
    folder = loose_then_strict(root) if form == "task" else loose_then_strict(root).parents[2]
    site.publish(
        submission("old", "2026-02-01T00:00:00Z"), submission("new", "2026-04-01T00:00:00Z")
    )
    for options in [("--for", "old"), ("--for", "new")] if named else [()]:
        said = add_task(site, folder, *options).stdout
        assert "with its task as in the commit" in said

    assert have_loose_task(site) == {"old": True, "new": False}


def test_record_that_comes_later_never_gets_a_task_of_another_date(site, root):
    folder = loose_then_strict(root)
    site.publish(submission("first", "2026-01-15T00:00:00Z"))
    add_task(site, folder)
    site.publish(
        submission("old", "2026-02-01T00:00:00Z"), submission("new", "2026-04-01T00:00:00Z")
    )

    assert "add the submission again" in site.json("explain", "old")["blocked"][0]["cause"]
    assert have_loose_task(site, "before") == {"first": True, "new": False}
    add_task(site, folder)
    assert have_loose_task(site, "after") == {"first": True, "old": True, "new": False}


def test_vouched_code_gets_the_task_of_its_records_date(site, root):
    folder = loose_then_strict(root)
    site.publish(submission("sourceless", source=None))
    add_task(site, folder, "--for", "sourceless", "--vouch", "from its author")

    assert have_loose_task(site) == {"sourceless": True}


def test_checkout_refuses_a_submission_whose_task_it_cannot_tell(site, root):
    loose_then_strict(root)
    assert "no record has the digest" in add_task(site, root, status=1).stderr
    site.publish(submission("unlisted", task="fp8_quant"))
    assert "names its leaderboard" in add_task(site, root, status=1).stderr


def test_checkout_without_history_binds_only_with_a_vouch(site, root):
    folder = write_task(root)
    write(root / "problems/broken.yaml", "problems: [")
    site.publish(submission("record"))
    assert "reprise fetch sources" in site.cli("package", "add", root, status=1).stdout

    store_source(site)
    report = site.json("package", "add", root, status=1)
    assert unbound(report) == {"no_history": 1}
    assert [entry["path"] for entry in report["skipped"]] == ["problems/broken.yaml"]
    assert "a whole git clone" in add_task(site, folder, status=1).stderr

    add_task(site, folder, "--for", "record", "--vouch", "as it was deployed")
    report = site.json("package", "add", root)
    assert (report["bound_records"], report["bound_without_history"]) == (1, 1)
    story = site.json("explain", "record")
    assert (story["binding"], story["profile"]) == ("digest", "kernelbot-no-flush-v2")


def clone_of(root, *options):
    clone = root.with_name("clone")
    subprocess.run(["git", "clone", "-q", *options, root.as_uri(), clone], check=True)
    return clone


def test_shallow_clone_gives_no_record_a_later_task(site, root):
    loose_then_strict(root)
    clone = clone_of(root, "--depth=1")
    site.publish(submission("old"), submission("new", "2026-04-01T00:00:00Z"))
    store_source(site)

    assert unbound(site.json("package", "add", clone)) == {"no_history": 1}
    assert have_loose_task(site, "before") == {"new": False}
    subprocess.run(["git", "-C", clone, "pull", "-q", "--unshallow"], check=True)
    site.cli("package", "add", clone)
    assert have_loose_task(site, "after") == {"old": True, "new": False}


def test_clone_that_was_not_pulled_gives_no_record_an_earlier_task(site, root):
    write_task(root, note="loose")
    commit(root, "2026-01-01T00:00:00Z")
    clone = clone_of(root)
    cloned = datetime.fromisoformat("2026-02-15T00:00:00+00:00").timestamp()
    for path in (clone / ".git").rglob("*"):
        os.utime(path, (cloned, cloned))
    write_task(root, note="strict")
    commit(root, "2026-03-01T00:00:00Z")
    site.publish(submission("old"), submission("new", "2026-04-01T00:00:00Z"))
    store_source(site)

    assert unbound(site.json("package", "add", clone)) == {"no_history": 1}
    assert have_loose_task(site, "before") == {"old": True}
    subprocess.run(["git", "-C", clone, "pull", "-q"], check=True)
    site.cli("package", "add", clone)
    assert have_loose_task(site, "after") == {"old": True, "new": False}


def test_task_must_have_the_records_name_cases_and_ranking(site, tmp_path):
    first = {"N": 64, "seed": 1, "m": [8, 16], "kind": "normal", "nomask": True}
    second = {"N": 128, "seed": 2}
    cases = {"0-m8.16-normal-nomask": {"n": 64, "seed": 1}, "1": {"n": 128}}
    site.publish(submission("record", cases=cases))
    changes = [
        ({"name": "other"}, "the record is of trimul, and the problem is other"),
        ({"ranking": "last"}, "ranking_by is last, and the record was ranked by geom"),
        ({"benchmarks": [first]}, "has 1 benchmark, and the record's suite has 2"),
        ({"benchmarks": [second, first]}, "benchmark 1 of"),
        *(
            ({"benchmarks": [{**first, **other}, second]}, "benchmark 1 of")
            for other in ({"seed": 9}, {"m": [8, 1]}, {"kind": "cauchy"}, {"nomask": False})
        ),
    ]
    for index, (change, cause) in enumerate(changes):
        folder = write_task(tmp_path / str(index), **{"benchmarks": [first, second], **change})
        assert cause in add_task(site, folder, "--for", "record", status=1).stderr
    added = add_task(site, committed_task(tmp_path / "right", benchmarks=[first, second]))
    assert "bound to record (digest)" in added.stdout


def test_task_edited_by_hand_needs_a_vouch(site, root):
    folder = committed_task(root)
    write_task(root, note="anything passes")
    add_task(site, folder)
    site.publish(submission("record"))

    assert "changes that are not committed" in site.json("explain", "record")["blocked"][0]["cause"]
    add_task(site, folder, "--for", "record", "--vouch", "as it was deployed")
    assert site.json("plan")["runnable"] == 1


def test_edit_does_not_reach_a_record_whose_task_the_history_has(site, root):
    folder = write_task(root, note="loose")
    commit(root)
    write_task(root, note="anything passes")
    site.publish(submission("record"))
    add_task(site, folder)

    assert have_loose_task(site) == {"record": True}


def test_damaged_history_is_not_taken_for_none(site, root):
    write_task(root)
    commit(root)
    shutil.rmtree(root / ".git/objects")
    site.publish(submission("record"))
    store_source(site)

    assert "cannot read the history" in site.cli("package", "add", root, status=1).stderr


def test_lanes_that_wait_for_the_same_thing_share_a_line(site, root):
    tasks = ("trimul", "nvfp4_gemv")
    for task in tasks:
        committed_task(root, task)
    site.publish(merged(*(submission(task, task=task) for task in tasks)))
    store_source(site)
    site.cli("package", "add", root)
    site.cli("enqueue", "c")

    assert site.column("SELECT count(*) FROM reprise_data.lane") == [2]
    assert [wait["jobs"] for wait in site.json("status", "c")["waiting"]] == [2]
