"""Python packages of all three formats, from `package add` to a verdict, with real PyTorch.

Every trial imports it anew, so each package here proves as much as it can.
"""

import json
import shutil

import jsonschema
import pytest
from checkouts import write
from front import PYTHON, definition, solution
from harness import ROOT, run
from samples import bundle

EXAMPLES = [ROOT / f"deploy/examples/steady-{name}" for name in ("sol", "flashinfer", "kernelbot")]

# Stands for a library that compiles at run time.
COMPILING = """
import os, pathlib
compiled = pathlib.Path(os.environ["TRITON_CACHE_DIR"], "kernel")
print("kernel from the cache" if compiled.exists() else "kernel compiled")
compiled.touch()
"""
FAULTS = {
    "import": ("import no_such_library", "failed", "runtime_error", "named 'no_such_library'"),
    "syntax": ("def run(x) return x", "failed", "compile_error", "kernel.py, line 2: SyntaxError"),
    "shape": ("def run(x): return x[1:]", "incorrect", "incorrect_shape", "has the shape [63]"),
    "dtype": ("def run(x): return x.double()", "incorrect", "incorrect_dtype", "y is float64"),
}


@pytest.fixture(autouse=True)
def python(monkeypatch):
    monkeypatch.setenv("REPRISE_PYTHON", str(PYTHON))


def test_each_format_goes_from_package_add_to_verified(site, data, tmp_path):
    schemas = [json.loads(file.read_text()) for file in data.glob("schemas/*.schema.json")]
    examples = [shutil.copytree(example, tmp_path / example.name) for example in EXAMPLES]
    submission = examples[2] / "submission.py"
    submission.write_text(submission.read_text() + COMPILING)
    for example in examples:
        path = tmp_path / f"{example.name}.json"
        run("reprise-worker", "time", example, "--device", "host", "--record", path)
        published = json.loads(path.read_text())
        implementation = published["implementations"][0]["manifest"]
        for document in (*published["operations"], *published["workloads"], implementation):
            jsonschema.validate(
                document, next(s for s in schemas if s["title"] == document["kind"])
            )
        site.cli("import", path)
        site.cli("package", "add", example)

    # Such a record is of one very problem, whose check another copy may have loosened.
    other = shutil.copytree(examples[2], tmp_path / "other" / examples[2].name)
    (other / "reference.py").write_text((other / "reference.py").read_text().replace("1e-3", "1e3"))
    assert "another version of the problem" in site.cli("package", "add", other, status=1).stderr

    site.start_coordinator()
    site.start_worker()
    site.cli("enqueue", "python", "--wait")
    assert [site.standing(example.name) for example in examples] == [("verified", False)] * 3
    assert site.column("SELECT DISTINCT binding FROM reprise.reruns") == ["digest"]

    logs = "".join(
        site.cli("logs", job).stdout for job in site.column("SELECT id FROM reprise.jobs")
    )
    assert logs.count("kernel compiled") == 1 and logs.count("kernel from the cache") >= 2


def test_an_operator_sees_each_fault_with_its_own_status_and_its_cause(site, tmp_path):
    product = json.loads(site.init_worker("real"))["hardware"][0]
    for name, (text, *_) in FAULTS.items():
        files = definition() | solution(text)
        published = bundle(
            name,
            sizes=(64,),
            source=json.loads(files["solution.json"])["sources"][0]["content"],
            hardware={"vendor": "cpu", "product": product, "architecture": "x86_64"},
            harness=("Reprise", "reprise-host-v1"),
        )
        site.publish(published)
        for file, content in files.items():
            write(tmp_path / name / file, content)
        site.cli("package", "add", tmp_path / name, "--for", name, "--vouch", "the test's own")
    site.start_coordinator()
    site.start_worker()
    site.cli("enqueue", "faults", "--wait", status=3)

    for name, (_, verdict, status, cause) in FAULTS.items():
        told = site.cli("explain", name).stdout
        assert verdict in told and status in told and cause in told, told
        assert site.standing(name) == ("reported", verdict == "incorrect")
