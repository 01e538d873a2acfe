"""A flashinfer-trace checkout, from `package add` to a plan and jobs."""

import json
import os
import subprocess

import pytest
from checkouts import (
    PYTORCH_28,
    RANDOM,
    SOLUTION,
    commit,
    from_file,
    lfs_pointer,
    merged,
    trace,
    unbound,
    write,
    write_definition,
    write_solution,
)
from posing_worker import make_slot
from samples import B200, bundle, run_digest, sha256
from staff import Staffed

A, B, C = (f"{digit * 8}-0000" for digit in "abc")


@pytest.fixture
def site(site):
    """With only an operator's rights."""
    return Staffed(site)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "flashinfer-trace"


def python_b200(software=PYTORCH_28, inputs=(), **options):
    slot = make_slot(B200, toolchains=("python",), **options)
    marks = sorted(sha256(content)[7:23] for content in inputs)
    return {**slot, "pythons": [{"name": "env", "software": software}], "inputs": marks}


@pytest.mark.parametrize("workloads", ["workloads", "traces/workloads"])
def test_checkout_binds_what_it_can_and_says_why_not_the_rest(site, root, workloads):
    for name in ("good", "twin", "pointer"):
        write_definition(root, name, {A: (64, RANDOM), B: (64, from_file("gone"))}, workloads)
        write_solution(root, name)
    write(root / workloads / "scale/pointer.jsonl", lfs_pointer(b""))
    write(root / "solutions/a-broken.json", "{")
    write_solution(root, "good", "# No record has this.\n", name="other")
    site.publish(
        merged(
            trace("good", A),
            trace("twin", A),
            trace("good", B, generator="safetensors"),
            trace("good", C),
            trace("pointer", A),
            trace("twin", B, source="# Not in the checkout.\n"),
            trace("twin", C, status="runtime_error"),
        )
    )
    report = site.json("package", "add", root)
    stored = site.sql("SELECT * FROM reprise_data.package ORDER BY id")

    assert (report["bound"], report["new_packages"]) == ({"good": 1, "twin": 1}, 2)
    assert unbound(report) == {"misfit": 1, "no_input_file": 1, "no_problem": 1, "no_solution": 1}
    assert [entry["path"] for entry in report["skipped"]] == ["solutions/a-broken.json"]
    assert (report["left_out"], report["solutions_without_record"]) == (1, 1)
    assert site.json("plan")["runnable"] == 2
    story = site.json("explain", "good-aaaaaaaa")
    assert (story["binding"], story["solution"]) == ("digest", "mine_good")
    assert "uuid starts with cccccccc" in site.cli("explain", "good-cccccccc").stdout

    again = site.cli("package", "add", root).stdout
    assert "Bound 2 of 6 records" in again and "(0 new)" in again and "git lfs pull" in again
    assert site.sql("SELECT * FROM reprise_data.package ORDER BY id") == stored

    site.cli("package", "remove", "mine_good", "--reason", "it deletes files")
    assert unbound(site.json("package", "add", root))["removed"] == 1
    assert site.json("plan")["runnable"] == 1


def test_solutions_are_found_up_to_eight_levels_down(site, root):
    for name, folders in {"near": 7, "far": 8}.items():
        write_definition(root, name, {A: (64, RANDOM)})
        path = write_solution(root, name)
        write(root / "solutions" / ("d/" * folders) / path.name, path.read_text())
        path.unlink()
    site.publish(merged(trace("near", A), trace("far", A)))
    assert site.json("package", "add", root)["bound"] == {"near": 1}


def test_checkout_before_its_records_is_refused_with_the_remedy(site, root):
    write_definition(root, "good", {A: (64, RANDOM)})
    assert "reprise fetch export" in site.cli("package", "add", root, status=1).stderr


def test_uuid_selects_the_case_and_its_files_decide_the_slot(site, root):
    write_definition(root, "d", {A: (64, from_file("a")), B: (64, from_file("b")), C: (8, RANDOM)})
    write_solution(root, "d")
    for name in "ab":
        write(root / f"blob/{name}.safetensors", lfs_pointer(name.encode()))
    records = [trace("d", uuid, generator="safetensors", claim_ns=ord(uuid[0])) for uuid in (A, B)]
    site.publish(merged(*records, trace("d", C, size=8, generator="safetensors")))
    assert unbound(site.json("package", "add", root)) == {"misfit": 1}

    site.start_coordinator()
    site.pose("half", python_b200(inputs=[b"a"])).sync()
    (inputs,) = site.json("plan")["inputs"]
    assert (inputs["problem"], inputs["records"], inputs["bytes"]) == ("d", 2, 10_000_000)
    assert [file["in_fleet"] for file in inputs["files"]] == [True, False]
    assert "its data folder lacks 1" in site.cli("plan").stdout

    site.cli("enqueue", "both")
    order = site.pose("whole", python_b200(inputs=[b"a", b"b"])).take_job()
    cases = {record["record"]: record["cases"] for record in order["records"]}
    assert cases == {run_digest(records[0]): [0], run_digest(records[1]): [1]}


def test_several_files_bind_only_as_the_records_commit_has_them(site, root):
    write_definition(root, "d", {A: (64, RANDOM), B: (64, RANDOM)})
    write_solution(root, "d", tile="SIZE = 4")
    earlier = commit(root)
    path = write_solution(root, "d", tile="SIZE = 8")
    named = commit(root)
    write(root / "README.md", "The checkout has moved on.")
    commit(root)
    site.publish(
        merged(
            trace("d", A, revision={"commit": named}), trace("d", B, revision={"commit": earlier})
        )
    )
    report = site.json("package", "add", root)

    assert (report["bound_records"], unbound(report)) == (1, {"other_commit": 1})
    assert earlier in report["unbound"][0]["problems"]["d"]["reason"]
    site.cli("package", "add", root, "--solution", path, "--for", "d-bbbbbbbb", "--vouch", "same")
    bindings = [site.json("explain", f"d-{uuid[:8]}")["binding"] for uuid in (A, B)]
    assert bindings == ["digest", "vouched"]


def test_loosened_tolerance_and_edited_reference_do_not_bind(site, root):
    write_definition(root, "loose", {A: (64, RANDOM)}, tolerance={"required_matched_ratio": 0.99})
    write_definition(root, "edited", {A: (64, RANDOM)})
    for name in ("loose", "edited"):
        write_solution(root, name)
    commit(root)
    path = root / "definitions/scale/edited.json"
    write(path, {**json.loads(path.read_text()), "reference": SOLUTION})
    site.publish(merged(trace("loose", A), trace("edited", A)))

    report = site.json("package", "add", root, status=1)
    assert (unbound(report), report["packages"]) == ({"altered": 2}, 0)


def test_reference_must_be_that_of_the_records_commit(site, root):
    for name in ("same", "changed"):
        write_definition(root, name, {A: (64, RANDOM)})
        solution = write_solution(root, name)
    named = {"commit": commit(root)}
    write_definition(root, "same", {A: (64, RANDOM), B: (8, RANDOM)})
    path = root / "definitions/scale/changed.json"
    earlier = path.read_text()
    write(path, earlier.replace("2 * x", "3 * x"))
    commit(root)
    site.publish(merged(trace("same", A, revision=named), trace("changed", A, revision=named)))

    report = site.json("package", "add", root)
    assert (report["bound"], unbound(report)) == ({"same": 1}, {"altered": 1})
    alone = ("--solution", solution, "--for", "changed-aaaaaaaa")
    refused = site.cli("package", "add", root, *alone, status=1)
    assert "another reference" in refused.stderr

    shallow = site.folder / "shallow"
    subprocess.run(["git", "clone", "-q", "--depth=1", root.as_uri(), shallow], check=True)
    assert unbound(site.json("package", "add", shallow, status=1)) == {"no_history": 2}
    alone = ("--solution", solution.relative_to(root), "--for", "changed-aaaaaaaa")
    assert "a whole git clone" in site.cli("package", "add", shallow, *alone, status=1).stderr
    write(path, earlier)
    commit(root)
    assert site.json("package", "add", root)["bound_records"] == 2


def test_clone_that_was_not_pulled_since_the_record_binds_nothing(site, root):
    write_definition(root, "d", {A: (64, RANDOM)})
    write_solution(root, "d")
    commit(root)
    site.publish(trace("d", A, revision={"commit": "1" * 40}))
    for name in "HEAD", "logs/HEAD":
        os.utime(root / ".git" / name, (1e9, 1e9))

    assert unbound(site.json("package", "add", root, status=1)) == {"no_history": 1}
    commit(root)
    assert site.json("package", "add", root)["bound_records"] == 1


@pytest.mark.parametrize("as_checkout", [False, True])
def test_a_definition_takes_the_format_of_its_records_source(site, root, tmp_path, as_checkout):
    write_definition(root, "bare", {A: (64, RANDOM)})
    lines = root / "workloads/scale/bare.jsonl"
    write(lines, json.dumps(json.loads(lines.read_text())["workload"]))
    files = {
        "definition.json": root / "definitions/scale/bare.json",
        "workload.jsonl": lines,
        "solution.json": write_solution(root, "bare"),
    }
    for name, path in files.items():
        write(tmp_path / "folder" / name, path.read_text())
    site.publish(trace("bare", A))
    site.cli("package", "add", root if as_checkout else tmp_path / "folder")

    told = site.cli("explain", "bare-aaaaaaaa").stdout
    assert site.json("explain", "bare-aaaaaaaa")["binding"] == "digest"
    assert "100%" in told, told


def test_plan_names_environments_and_clocks_before_any_package(site):
    site.publish(merged(trace("d", A), bundle("locked", source=None)))
    site.start_coordinator()
    newer = {"framework": {"name": "pytorch", "version": "2.9.1"}}
    site.pose("b200", python_b200(newer, clocks=(1500, 3996))).sync()
    plan = site.json("plan")

    (environment,) = plan["environments"]
    assert (environment["libraries"], environment["records"]) == ({"pytorch": "2.8"}, 1)
    assert "needs pytorch 2.8, and has 2.9" in environment["lacks"]
    lacks = {bool(group["clocks"]): group["lacks"] for group in plan["clocks"]}
    assert lacks[True] is None and "needs unlocked clocks" in lacks[False]
    assert site.json("plan", "--any-libraries")["environments"][0]["lacks"] is None
    assert "python toolchain, pytorch 2.8" in site.cli("plan").stdout


def test_imported_libraries_are_needed_even_with_any_libraries(site, root):
    source = "import flashinfer\n" + SOLUTION
    write_definition(root, "d", {A: (64, RANDOM)})
    write_solution(root, "d", source)
    site.publish(trace("d", A, source=source))
    site.cli("package", "add", root)

    for options, pytorch in [((), "2.8"), (("--any-libraries",), "*")]:
        (environment,) = site.json("plan", *options)["environments"]
        assert environment["libraries"] == {"pytorch": pytorch, "flashinfer": "*"}
