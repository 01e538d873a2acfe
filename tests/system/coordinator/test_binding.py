"""Which packages may stand for which records."""

import json
import subprocess

import pytest
from checkouts import SOLUTION, write, write_solution
from harness import run, write_json
from samples import CUDA_SOURCE, bundle, c_kernel, one_case_bundle, package

MATRIX = {"shape": ["N", "N"], "dtype": "float32"}
HALF = {"shape": ["N"], "dtype": "float16"}
VECTOR = {"shape": ["N"], "dtype": "float32"}


def binding(site, name):
    return site.json("explain", name)["binding"]


def packages(site):
    return site.column("SELECT count(*) FROM reprise_data.package")[0]


def test_digest_binds_whichever_of_record_and_package_comes_first(site, tmp_path):
    site.publish(bundle("before"), bundle("other-code", source="/* other */"))
    site.cli("package", "add", package(tmp_path / "package"))
    site.publish(bundle("after", sizes=(256,)))

    assert [binding(site, name) for name in ("before", "after")] == ["digest", "digest"]
    assert binding(site, "other-code") is None
    assert site.json("plan")["runnable"] == 2


@pytest.mark.parametrize("vouch", [(), ("--for", "record", "--vouch", "from its author")])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            {"inputs": {"x": HALF}},
            "operation: the operation's x is fp32, and the problem's is fp16",
        ),
        ({"inputs": {"z": VECTOR}}, "operation: the operation's input 1 is x"),
        ({"inputs": {"x": VECTOR, "w": VECTOR}}, "operation: the operation has 1 input,"),
        ({"outputs": {"y": MATRIX}}, "y differs in shape"),
        ({"source": c_kernel("")}, "runs on a host device"),
    ],
)
def test_problem_that_does_not_fit_is_refused(site, tmp_path, change, cause, vouch):
    site.publish(bundle("record", source=change.get("source", CUDA_SOURCE)))
    folder = package(tmp_path / "package", **change)

    assert cause in site.cli("package", "add", folder, *vouch, status=1).stderr
    assert packages(site) == 0


def test_package_with_other_cases_waits_for_its_own_record(site, tmp_path):
    site.publish(bundle("other"))
    folder = package(tmp_path / "package", sizes=(64, 255))
    cause = 'cases: the record\'s case {"n":256}: the problem has no case'
    vouch = ("--for", "other", "--vouch", "from its author")

    assert cause in site.cli("package", "add", folder, *vouch, status=1).stderr
    assert packages(site) == 0
    said = site.cli("package", "add", folder).stdout
    assert "bound to no record yet" in said and cause in said
    site.publish(bundle("own", sizes=(64, 255)))
    assert (binding(site, "own"), binding(site, "other")) == ("digest", None)


def test_tolerance_may_not_be_looser_than_the_records(site, tmp_path):
    site.publish(one_case_bundle("strict", maxAbsoluteError=0.001), one_case_bundle("lax"))
    (added,) = site.json("package", "add", package(tmp_path / "package"))["packages"]

    assert [entry["name"] for entry in added["bound"]] == ["lax"]
    assert "tolerance is looser" in added["unbound"][0]["reason"]


def test_vouching_against_a_known_digest_is_refused(site, tmp_path):
    site.publish(bundle("record", source="/* the real code */"))
    folder = package(tmp_path / "package")
    refusal = site.cli("package", "add", folder, "--for", "record", "--vouch", "trust", status=1)

    assert "kernel.cu contradicts the record" in refusal.stderr
    assert packages(site) == 0


def test_vouch_binds_one_record_and_keeps_who_when_and_what(site, tmp_path):
    site.publish(bundle("one", source=None), bundle("another", source=None))
    folder = package(tmp_path / "package")
    assert "--vouch" in site.cli("package", "add", folder, "--for", "one", status=1).stderr
    site.cli("package", "add", folder, "--for", "one", "--vouch", "mailed by its author")

    story = site.json("explain", "one")
    (vouch,) = story["vouches"]
    assert (story["binding"], vouch["statement"]) == ("vouched", "mailed by its author")
    assert "@" in vouch["vouched_by"] and vouch["vouched_at"].endswith("Z")
    assert binding(site, "another") is None


def test_vouch_lapses_when_a_contradicting_digest_arrives(site, tmp_path):
    published = bundle("record", source="/* the real code */")
    site.publish({**published, "implementations": []})
    site.cli("package", "add", package(tmp_path / "p"), "--for", "record", "--vouch", "a guess")
    assert site.json("plan")["runnable"] == 1

    site.publish(published)
    assert site.json("plan")["runnable"] == 0
    assert "contradicts the record" in site.cli("explain", "record").stdout


def test_several_files_bind_by_digest_only_from_the_records_commit(site, tmp_path):
    folder = package(tmp_path / "package", extra={"tile.h": "#define TILE 8\n"})

    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output([*command, *arguments], cwd=folder, text=True).strip()

    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "the kernel")
    site.publish(bundle("record", revision={"commit": git("rev-parse", "HEAD")}))

    (folder / "tile.h").write_text("#define TILE 16\n")
    assert "other files are not known" in site.cli("package", "add", folder, status=1).stderr
    git("checkout", "tile.h")
    site.cli("package", "add", folder)
    assert binding(site, "record") == "digest"


def test_tolerance_looser_than_the_default_needs_a_vouch(site, tmp_path):
    site.publish(bundle("record"))
    loose = package(tmp_path / "loose", tolerance={"max_atol": 0.5})
    empty = package(tmp_path / "empty", tolerance={"required_matched_ratio": 0})
    vouch = ("--for", "record", "--vouch", "the source's own tolerance")

    assert "looser than the default" in site.cli("package", "add", loose, status=1).stderr
    assert "lets any output pass" in site.cli("package", "add", empty, *vouch, status=1).stderr
    site.cli("package", "add", loose, *vouch)
    assert "within 0.5 + 0.01 × the reference" in site.cli("explain", "record").stdout


def test_inputs_that_the_record_states_must_be_the_problems(site, tmp_path):
    stated = {
        "zeros": {"generator": "zeros"},
        "shifted": {"generator": "normal", "parameters": {"mean": 1}},
        "standard": {"generator": "normal", "parameters": {"mean": 0, "stddev": 1}},
    }
    site.publish(*(one_case_bundle(name, data) for name, data in stated.items()))
    (added,) = site.json("package", "add", package(tmp_path / "package"))["packages"]
    assert [entry["name"] for entry in added["bound"]] == ["standard"]


def test_package_added_last_is_the_one_used(site, tmp_path):
    site.publish(bundle("record"))
    folders = {
        atol: package(tmp_path / str(atol), tolerance={"max_atol": atol}) for atol in (0, 0.01)
    }
    for atol in (0, 0.01, 0):
        site.cli("package", "add", folders[atol])
        assert site.json("explain", "record")["tolerance"]["max_atol"] == atol


def test_own_record_pins_every_file_and_the_compile_options(site, tmp_path):
    def make(name, header="/* as timed */", cflags=()):
        derived = {"shape": ["N * 1"], "dtype": "float32"}
        folder = package(
            tmp_path / name,
            source=c_kernel(""),
            extra={"tile.h": header},
            tolerance={"max_atol": 0.5},
            outputs={"y": derived},
        )
        solution = json.loads((folder / "solution.json").read_text())
        solution["spec"]["compile_options"] = {"cflags": cflags}
        write_json(folder / "solution.json", solution)
        return folder

    run("reprise-worker", "time", make("timed"), "--record", tmp_path / "record.json")
    site.cli("import", tmp_path / "record.json")
    vouch = ("--for", "double-kernel", "--vouch", "the same, honestly")
    for other in (make("header", header="/* mended */"), make("flags", cflags=["-DMENDED"])):
        assert (
            "contradicts the record" in site.cli("package", "add", other, *vouch, status=1).stderr
        )
    site.cli("package", "add", tmp_path / "timed")
    assert binding(site, "double-kernel") == "digest"


@pytest.mark.parametrize(
    ("name", "rank", "harness", "fits"),
    [
        ("q_proj_weight", 2, "SOL-ExecBench evaluation stack", False),
        ("input_layernorm_weight", 1, "SOL-ExecBench evaluation stack", False),
        ("rope_cos", 1, "SOL-ExecBench evaluation stack", False),
        ("weight", 1, "SOL-ExecBench evaluation stack", True),
        ("q_proj_weight", 2, "flashinfer-bench", True),
    ],
)
def test_input_that_the_source_draws_by_its_name_does_not_fit(
    site, tmp_path, name, rank, harness, fits
):
    site.publish(bundle("record", operand=(name, rank), harness=(harness, "v1.1")))
    folder = package(tmp_path / "package", inputs={name: MATRIX if rank == 2 else VECTOR})
    added = site.cli("package", "add", folder, status=0 if fits else 1)
    assert (f"draws the values of {name}" in added.stderr) != fits


def sol_package(folder, name):
    package(folder, inputs={name: VECTOR}, reference=SOLUTION)
    write(folder / "solution.json", write_solution(folder, "double").read_text())
    return folder


def test_sol_problem_draws_by_name_so_it_fits_only_that_sources_records(site, tmp_path):
    for name, harness in {
        "sol": "SOL-ExecBench evaluation stack",
        "fi": "flashinfer-bench",
    }.items():
        site.publish(bundle(name, source=SOLUTION, operand=("cos", 1), harness=(harness, "v1.1")))
    (added,) = site.json("package", "add", sol_package(tmp_path / "p", "cos"))["packages"]

    assert [entry["name"] for entry in added["bound"]] == ["sol"]
    assert "a sol-execbench problem draws the values of cos" in added["unbound"][0]["reason"]


def test_input_that_the_source_draws_by_its_description_does_not_fit(site, tmp_path):
    site.publish(bundle("record"))
    folder = package(tmp_path / "p", inputs={"x": {**VECTOR, "description": "Softmax output"}})
    assert "draws the values of x" in site.cli("package", "add", folder, status=1).stderr
