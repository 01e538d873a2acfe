"""A rerun without a sandbox counts only from a worker that is approved for that."""

import json

from exports import notes, verify
from harness import wait_for, write_json
from samples import finish_job, locked_b200, offered_nothing
from staff import staffed  # noqa: F401 (a fixture)

# ruff: noqa: F811

NONE = {"sandbox": {"kind": "none", "gaps": ["no_isolation"]}}


def approve(site, worker, *options):
    site.cli("workers", "approve", "-", *options, input=json.dumps(worker.identity()))


def export(site, name):
    assert site.json("export", "--all", "--out", site.folder / name)["differing"] == []
    return site.folder / name


def test_a_slot_without_a_sandbox_gets_no_job_until_it_is_approved_for_that(staffed):
    staffed.start_coordinator()
    worker = staffed.pose("bare", locked_b200() | NONE)
    staffed.cli("enqueue", "c")

    slots = wait_for(lambda: staffed.sql("SELECT state, reason FROM reprise.slots"), "the slot")
    assert slots == [("unapproved", "it has no sandbox")]
    assert offered_nothing(worker)
    assert "it has no sandbox" in staffed.cli("explain", "record").stdout

    approve(staffed, worker, "--unsandboxed")
    approve(staffed, worker)
    finish_job(worker, 10_000)
    assert staffed.levels() == {"record": "verified"}
    assert staffed.sql("SELECT unsandboxed FROM reprise.workers") == [(True,)]


def test_a_rerun_without_a_sandbox_counts_nowhere_until_its_worker_is_approved(staffed):
    staffed.start_coordinator()
    worker = staffed.pose("bare", locked_b200())
    staffed.cli("enqueue", "c")
    worker.slots[0] = worker.slots[0] | NONE
    finish_job(worker, 10_000)

    assert staffed.sql("SELECT verdict, lapse FROM reprise.reruns") == [("match", "unsandboxed")]
    assert staffed.levels() == {"record": "reported"} and staffed.events() == []
    assert "it ran without a sandbox" in staffed.cli("explain", "record").stdout
    before = export(staffed, "before")
    assert verify(before, before / "keys.json")["records"][0]["level"] == "reported"

    approve(staffed, worker, "--unsandboxed")
    assert staffed.events() == [("approve", "verified")]
    after = export(staffed, "after")
    report = verify(after, after / "keys.json", "--earlier", before)
    assert report["records"][0]["level"] == "verified" and notes(report, "unsandboxed")

    for folder, approved, problem in (
        (after, False, "still counts it"),
        (before, True, "needs no"),
    ):
        keys = json.loads((folder / "keys.json").read_text())
        keys["keys"][0]["unsandboxed"] = approved
        write_json(folder / "keys.json", keys)
        assert problem in str(verify(folder, folder / "keys.json", status=1)["problems"])
