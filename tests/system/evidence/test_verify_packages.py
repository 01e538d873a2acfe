"""What `reprise verify` makes of the packages in an export, and of a real worker's reruns."""

import json
from socket import gethostname
from types import SimpleNamespace

import pytest
from checkouts import SOLUTION, committed_task, submission, write
from exports import answer, notes, readable, statement_in, verify
from front import PYTHON, solution
from harness import run
from posing_worker import make_slot, unpack_part
from samples import B200, bundle, digest, locked_b200, package, run_digest, sha256
from test_python_worker import FROM_FILE, LARGE, tensor_file
from test_python_worker import write as write_files
from test_verify import Forgery


def export(site, *options):
    folder = site.folder / "-".join(("out", *options))
    site.cli("export", "c", "--out", folder, *options)
    return folder, verify(folder, folder / "keys.json")


def test_task_must_have_the_records_name_and_ranking(site, tmp_path):
    published = submission("record")
    del published["runs"][0]["run"]["spec"]["sourceNative"]
    published["operations"][0]["metadata"]["name"] = "trimul"
    site.publish(published)
    kernel = write(tmp_path / "mine.py", SOLUTION)
    site.cli("package", "add", committed_task(tmp_path / "tasks"), "--solution", kernel)
    site.start_coordinator()
    pythons = [{"name": "any", "software": {"libraries": {"pytorch": "2.8.0"}}}]
    slot = make_slot(B200, toolchains=("c", "cuda", "python"))
    worker = site.pose("node", {**slot, "pythons": pythons})
    site.cli("enqueue", "c")
    answer(worker, worker.take_job())

    folder, report = export(site, "--with-source")
    (record,) = report["records"]
    assert (record["level"], record["level_without_word"]) == ("verified", "reported")
    assert notes(report, "profile") == ["the operation's name, which chose kernelbot-no-flush-v2"]
    assert notes(report, "tolerance") == ["the task's own check is the record's"]

    told = SimpleNamespace(full=folder, keys=folder / "keys.json", workers=[worker])
    for old, new, words in (
        (b"trimul", b"matmul", "the record is of trimul, and the problem is matmul"),
        (b"geom", b"last", "ranking_by is last, and the record was ranked by geom"),
    ):
        forgery = Forgery(told, tmp_path / new.decode())
        (entry,) = forgery.facts["records"][0]["reruns"]
        problem = forgery.statement(entry)["predicate"]["problem"]
        other = (folder / "packages" / problem[7:]).read_bytes().replace(old, new)
        (forgery.folder / "packages" / sha256(other)[7:]).write_bytes(other)
        file = forgery.sign_again(entry, lambda p, other=other: p.update(problem=sha256(other)))
        forgery.fails(file, words)


def test_own_record_pins_the_symbol_the_other_files_and_the_compile_options(site, tmp_path):
    published = bundle("record")
    implementation = published["implementations"][0]["manifest"]
    command = 'compile_options {"cflags":[],"cuda_cflags":[],"ld_flags":[]}'
    install = {"kind": "source", "command": command}
    implementation["spec"]["buildVariants"] = [{"name": "source", "install": install}]
    implementation["spec"]["callable"].update(symbol="run", interface="reprise_dlpack")
    published["runs"][0]["run"]["spec"]["implementationDigest"] = digest(implementation)
    site.publish(published)
    site.cli("package", "add", package(tmp_path / "package"))
    site.start_coordinator()
    worker = site.pose("node", locked_b200())
    site.cli("enqueue", "c")
    answer(worker, worker.take_job())
    folder = export(site, "--with-source")[0]

    told = SimpleNamespace(full=folder, keys=folder / "keys.json", workers=[worker])
    changes = {
        "symbol": lambda s: s["spec"].update(entry_point="kernel.cu::other"),
        "other files": lambda s: s["sources"].append({"path": "more.h", "content": "//"}),
        "compile options": lambda s: s["spec"].update(compile_options={"cuda_cflags": ["-O0"]}),
    }
    for words, change in changes.items():
        forgery = Forgery(told, tmp_path / words)
        (entry,) = forgery.facts["records"][0]["reruns"]
        part = forgery.statement(entry)["predicate"]["solution"]
        files = unpack_part((folder / "packages" / part[7:]).read_bytes())
        change(document := json.loads(files["solution.json"]))
        files["solution.json"] = json.dumps(document).encode()
        other = b"reprise-files 1\n" + b"".join(
            b"%d %b\n%b" % (len(data), path.encode(), data) for path, data in files.items()
        )
        (forgery.folder / "packages" / sha256(other)[7:]).write_bytes(other)
        file = forgery.sign_again(entry, lambda p, other=other: p.update(solution=sha256(other)))
        forgery.fails(file, f"differs in its {words}")


def test_loose_tolerance_other_files_and_an_incomparable_rerun_are_shown(site, tmp_path):
    site.publish(published := bundle("record"))
    loose = package(tmp_path / "package", extra={"more.h": ""}, tolerance={"max_atol": 0.5})
    site.cli("package", "add", loose, "--for", "record", "--vouch", "as its source ran it")
    site.start_coordinator()
    worker = site.pose("node", locked_b200())
    site.cli("enqueue", "c")
    answer(worker, worker.take_job(), {run_digest(published): {"profile": sha256(b"other")}})
    answer(worker, worker.take_job())

    folder, report = export(site, "--with-source")
    assert notes(report, "tolerance") == ["its tolerance is looser than the default"]
    assert notes(report, "incomparable") == [
        "it never counted: another profile than sol-execbench-v1.1 ran"
    ]
    assert notes(report, "other_files") == []

    # The same files, as if they had come from the record's commit.
    told = SimpleNamespace(full=folder, keys=folder / "keys.json", workers=[worker])
    forgery = Forgery(told, tmp_path / "bound")
    entry = forgery.facts["records"][0]["reruns"][1]
    file = forgery.sign_again(entry, lambda predicate: predicate.update(binding="digest"))
    site.sql("ALTER TABLE reprise_data.rerun DISABLE TRIGGER USER")
    query = "UPDATE reprise_data.rerun SET envelope = %s WHERE id = %s"
    site.sql(query, (forgery.folder / file).read_bytes(), entry["id"])
    plain, full = export(site)[1], export(site, "--with-source", "--with-names")[1]
    assert len(notes(full, "other_files")) == 1
    for report in (plain, full):
        (record,) = report["records"]
        assert (record["level"], record["level_without_word"]) == ("verified", "reported")
        assert notes(report, "vouch")[0].endswith("as its source ran it")


def test_real_python_reruns_with_an_outside_input_file_are_exported(site, tmp_path, monkeypatch):
    monkeypatch.setenv("REPRISE_PYTHON", str(PYTHON))
    product = json.loads(site.init_worker("node7"))["hardware"][0]
    kernels = {
        "wrong": "def run(x):\n    return 3 * x\n",
        "broken": "def run(x):\n    return secret_trick(x\n",
    }
    blob = {"blob/x.safetensors": tensor_file(7.5)}
    for name, source in kernels.items():
        kernel = solution(source)
        published = bundle(
            name,
            sizes=(LARGE,),
            source=json.loads(kernel["solution.json"])["sources"][0]["content"],
            hardware={"vendor": "cpu", "product": product, "architecture": "x86_64"},
            software={"framework": {"name": "pytorch", "version": "1.0.0"}},
            harness=("Reprise", "reprise-host-v1"),
        )
        site.publish(published)
        folder = write_files(tmp_path / name, FROM_FILE, kernel, blob)
        site.cli("package", "add", folder, "--for", name, "--vouch", "the test's own")
    words = ["init", "--dir", site.folder / "node7", "--data", write_files(tmp_path / "data", blob)]
    identity = write(tmp_path / "identity.json", run("reprise-worker", *words).stdout)
    site.cli("workers", "approve", identity)
    site.start_coordinator()
    site.start("reprise-worker", "run", "--dir", site.folder / "node7")
    site.cli("enqueue", "c", "--any-libraries", "--wait", status=3)

    site.cli("export", "c", "--out", plain := tmp_path / "plain")
    site.cli("export", "c", "--out", full := tmp_path / "full", "--with-source", "--with-names")
    report = verify(full, identity, "--earlier", plain)
    assert {row["verdict"] for row in verify(plain, identity)["reruns"]} == {"incorrect", "failed"}
    assert "SyntaxError" in (full / "verdicts.csv").read_text()
    for secret in ("node7", "secret_trick", "SyntaxError", str(tmp_path), f"@{gethostname()}"):
        assert secret not in readable(plain)
    assert notes(report, "libraries")[0].endswith("may stand for the record's 1.0")
    assert notes(report, "tolerance")[0].startswith("its problem stands for the version")
    for row in report["reruns"]:
        slot = statement_in(plain / row["envelope"])["predicate"]["slot"]
        assert len(slot["inputs"]) == 1
    assert 'where the record has "1.0.0"' in site.cli("explain", "wrong").stdout
    assert "SyntaxError" in site.cli("explain", "broken").stdout


@pytest.mark.parametrize("options", [(), ("--with-source",)])
def test_task_that_ranks_by_its_last_case_runs_no_other(site, tmp_path, options):
    """Its source gives a kernel no other, so a wrong answer to one would be no fault."""
    sizes = (64, 128, 256)
    cases = {str(place): {"n": size} for place, size in enumerate(sizes)}
    site.publish(submission("record", task="sort_v2", cases=cases))
    task = committed_task(tmp_path / "tasks", "sort_v2", [{"N": n} for n in sizes], ranking="last")
    site.cli("package", "add", task, "--solution", write(tmp_path / "mine.py", SOLUTION))
    site.start_coordinator()
    pythons = [{"name": "any", "software": {"libraries": {"pytorch": "2.8.0"}}}]
    worker = site.pose("node", make_slot(B200, toolchains=("python",)) | {"pythons": pythons})
    site.cli("enqueue", "c")
    order = worker.take_job()
    assert [record["cases"] for record in order["records"]] == [[2]]
    answer(worker, order)

    folder, report = export(site, *options)
    assert report["records"][0]["level"] == "verified"
    told = SimpleNamespace(full=folder, keys=folder / "keys.json", workers=[worker])
    forgery = Forgery(told, tmp_path / "forged")
    (entry,) = forgery.facts["records"][0]["reruns"]
    file = forgery.sign_again(entry, lambda p: p["cases"][0].update(index=0))
    forgery.fails(file, "it times 1 of the record's 3 cases")
