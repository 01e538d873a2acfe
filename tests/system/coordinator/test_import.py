"""Importing, with records of our own."""

import pytest
import yaml
from harness import run, write_json
from samples import bundle, digest, package, run_digest
from saved_forms import export_row

LOGS = {"logs": {"uri": "file:log", "digest": "sha256:" + "0" * 64}}


def manifests(site):
    return site.sql("SELECT * FROM reprise_data.manifest ORDER BY digest")


def test_digest_agrees_with_an_independent_one_in_json_and_yaml(tmp_path):
    published = bundle("one")
    as_json = write_json(tmp_path / "bundle.json", published)
    as_yaml = tmp_path / "bundle.yaml"
    as_yaml.write_text(yaml.safe_dump(published))

    lines = run("reprise", "digest", as_json).stdout.splitlines()
    assert len(lines) == 6
    assert lines[-1].split() == [run_digest(published), "BenchmarkRun", "one"]
    assert run("reprise", "digest", as_yaml).stdout.splitlines() == lines


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: t["run"]["spec"].update(rank=1), "runs[1].run.spec.rank: unknown field"),
        (lambda t: t["run"]["spec"].pop("status"), "runs[1].run.spec.status: this field is req"),
        (
            lambda t: t["protocol"]["spec"]["harness"].update(version="v9"),
            "runs[1].run.spec.protocolDigest: the digest does not hold",
        ),
        (
            lambda t: t["environment"]["spec"]["hardware"].update(product="NVIDIA H100"),
            "runs[1].run.spec.environmentDigest: the digest does not hold",
        ),
    ],
)
def test_nothing_of_a_refused_file_is_stored_and_the_others_are(site, tmp_path, spoil, cause):
    bad = bundle("good-part", sizes=(1,))
    bad["runs"] += bundle("bad-part")["runs"]
    spoil(bad["runs"][1])
    files = [write_json(tmp_path / "bad.json", bad), write_json(tmp_path / "ok.json", bundle("ok"))]

    assert f"{files[0]}: {cause}" in site.cli("import", *files, status=1).stderr
    assert site.column("SELECT name FROM reprise.records") == ["ok"]
    assert digest(bad["workloads"][0]) not in [row[0] for row in manifests(site)]


def test_late_bad_row_undoes_what_was_sent_already(site, tmp_path):
    rows = [export_row(bundle(f"r{i}", 1000 + i), id=f"id-{i}") for i in range(1500)]
    rows[-1] = rows[-1].replace('"mean": 2499', '"mean": 1')
    path = tmp_path / "export.jsonl"
    path.write_text("".join(rows))

    refusal = site.cli("import", path, status=1).stderr
    assert f"{path}: line 1500: row.runDigest: the digest does not hold" in refusal
    assert manifests(site) == []


def test_metadata_that_differs_between_copies_does_not_depend_on_order(make_site):
    first, second = bundle("first"), bundle("first")
    second["runs"][0]["run"]["metadata"] = {"name": "second", "title": "Another title"}
    one, other = make_site(), make_site()
    one.publish(first, second)
    other.publish(second, first)

    assert manifests(one) == manifests(other)
    assert one.json("explain", "first") == one.json("explain", "second")


def test_manifests_may_arrive_after_their_record(site):
    published = bundle("late", evidence=LOGS)
    site.publish(published["runs"][0]["run"])
    reasons = [block["reason"] for block in site.json("explain", "late")["blocked"]]
    assert {"no_profile", "no_workload", "no_source"} < set(reasons)
    assert site.standing("late") == ("reported", False)

    site.publish(published)
    assert [block["reason"] for block in site.json("explain", "late")["blocked"]] == ["no_package"]
    assert site.standing("late") == ("reproducible", False)


def test_export_cannot_grant_a_level(site):
    row = export_row(
        bundle("boast"), id="a", reproducedByKernelindex=True, independentReplicationCount=5
    )
    site.cli("import", "-", input=row)
    assert site.standing("boast") == ("reported", False)


def test_retracted_and_superseded_records_are_blocked(site, tmp_path):
    old, new, gone = bundle("old", 1), bundle("new", 2), bundle("gone", 3)
    site.publish(old, new, gone)
    site.cli("package", "add", package(tmp_path / "package"))
    rows = [
        export_row(new, id="b", supersedesId="a"),
        export_row(old, id="a"),
        export_row(gone, id="c", retractedAt="2026-09-01T00:00:00Z"),
    ]
    site.cli("import", "-", input="".join(rows))

    plan = site.json("plan")
    assert (plan["runnable"], plan["blocked"]["not_passed"]) == (1, 2)
    assert "superseded at its source" in site.cli("explain", "old").stdout
    assert "retracted at its source" in site.cli("explain", "gone").stdout


def test_title_cannot_steer_the_terminal(site):
    published = bundle("sly")
    published["runs"][0]["run"]["metadata"]["title"] = "\x1b[2Jcleared"
    site.publish(published)
    assert site.cli("explain", "sly").stdout.startswith("?[2Jcleared")
