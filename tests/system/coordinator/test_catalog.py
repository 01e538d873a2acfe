"""KernelIndex's real catalog and run pages."""

import json
import math
import os
import re
import shutil
import subprocess

import jsonschema
import pytest
from harness import RMSNORM, STEADY, run, wait_for, write_json
from posing_worker import make_slot
from samples import locked_b200, offered_nothing
from staff import Staffed

PAGES = {
    "embedding-layernorm-backward": ("d0accd17aca78994d42b4926e199cae2", 48_401),
    "gqa-rope": ("3c948e8a2fbf99fa99ccf11c503bcf59", 106_148),
    "fused-add-rmsnorm": ("3cebd25d63db4d065cd448bba7920705", 7_255),
    "flux-ada-layer-norm": ("6a2486c9c28f5b2262e25957ae24794c", 78_082),
    "mlp-backward": ("546e95dca79db5e3f267780a9d12271c", 780_133),
}
RMSNORM_RECORD = PAGES["fused-add-rmsnorm"][0]
RMSNORM_NAME = "sol-submission-27327"

# Eight cases whose geometric mean is 1, and whose arithmetic mean is over twice that.
SPREAD = [1 / 8, 1 / 4, 1 / 2, 1, 1, 2, 4, 8]


def catalog_rows(data, table):
    text = subprocess.run(
        ["zstd", "-dc", data / "catalog.jsonl.zst"], capture_output=True, check=True
    ).stdout
    marker = f'"{table}"'.encode()
    return [json.loads(line)["row"] for line in text.splitlines() if marker in line[:40]]


def fingerprint(site):
    tables = site.column(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'reprise_data'"
        " AND tablename NOT IN ('migration')"
    )
    query = "SELECT md5(string_agg(md5(t::text), '' ORDER BY md5(t::text))) FROM reprise_data.{} t"
    return {table: site.column(query.format(table)) for table in tables}


def test_catalog_and_pages_give_the_published_counts(catalog, data):
    levels = dict(catalog.sql("SELECT evidence_level, count(*) FROM reprise.records GROUP BY 1"))
    assert levels == {"reported": 7861 - 175, "reproducible": 175}

    # The export's own columns are an independent check on what was derived from the manifests.
    query = "SELECT run_digest, evidence_level, claimed_ns, hardware FROM reprise.records"
    stored = {row[0]: row[1:] for row in catalog.sql(query)}
    rows = catalog_rows(data, "benchmark_runs")
    assert len(rows) == 7857
    for row in rows:
        level, claimed_ns, hardware = stored[row["runDigest"]]
        scale = {"ns": 1, "s": 1e9, None: None}[row["primaryUnit"]]
        assert (level == "reproducible") == (row["sourceAvailable"] and row["hasRawEvidence"])
        assert claimed_ns == (pytest.approx(row["primaryValue"] * scale) if scale else None)
        assert hardware == row["hardwareModel"]


def test_groups_are_those_of_the_export_and_of_the_run_pages(catalog, data):
    groups = dict(catalog.sql("SELECT run_digest, group_key FROM reprise.records"))
    rows = catalog_rows(data, "benchmark_runs")
    assert len(rows) == 7857
    assert [row["id"] for row in rows if groups[row["runDigest"]] != row["comparisonKey"]] == []

    for name, (prefix, _) in PAGES.items():
        page = (data / f"run-pages/{name}.txt").read_text()
        printed = re.search(r"comparison key(sha256:[0-9a-f]{16})", page)[1]
        assert catalog.json("explain", prefix)["group"].startswith(printed)


def test_another_order_and_a_repeat_give_the_same_database(catalog, make_site, data):
    other = make_site()
    pages = sorted(data.glob("run-pages/*.txt"), reverse=True)
    Staffed(other).cli("import", *pages, data / "catalog.jsonl.zst")
    analyzed = "SELECT relname FROM pg_stat_user_tables WHERE last_analyze IS NOT NULL"
    assert {"manifest", "record"} <= set(other.column(analyzed))
    again = other.json("import", data / "catalog.jsonl.zst", *pages)

    assert (again["records"], again["new_records"], again["new_manifests"]) == (7862, 0, 0)
    assert fingerprint(other) == fingerprint(catalog)


def test_plan_accounts_for_every_record(catalog):
    plan = catalog.json("plan")

    assert plan["records"] == plan["runnable"] + plan["blocked_records"] == 7861
    assert plan["blocked"] == {
        "not_passed": 86,
        "unsupported_hardware": 2835,
        "no_profile": 2835 - 19 + 7,  # 19 of the AMD records are of trimul, which has one.
        "no_workload": 0,
        "no_source": 709,
        "no_package": 7861,
    }
    assert catalog.json("plan", "--source", "sol-execbench")["records"] == 709
    assert catalog.json("plan", "--hardware", "h100")["records"] == 295
    assert catalog.json("plan", "--level", "reproducible", "--limit", "200")["records"] == 175


def test_only_seven_records_on_nvidia_gpus_lack_a_profile(catalog):
    for hardware, count in {"b200": 0, "gb200": 0, "a100": 4, "h100": 1, "l4": 2}.items():
        assert catalog.json("plan", "--hardware", hardware)["blocked"]["no_profile"] == count


def test_explain_tells_each_page_how_to_vouch(catalog):
    for prefix, claim_ns in PAGES.values():
        text = catalog.cli("explain", prefix).stdout
        story = catalog.json("explain", prefix)

        assert "no published source" in text
        assert f"reprise package add PATH --for {prefix[:12]} --vouch" in text
        assert story["claimed_ns"] == claim_ns
        assert [block["reason"] for block in story["blocked"]] == ["no_source", "no_package"]


def test_record_is_found_by_run_id_and_an_ambiguous_name_lists_candidates(catalog, data):
    row = catalog_rows(data, "benchmark_runs")[0]
    assert catalog.json("explain", row["id"])["run_digest"] == row["runDigest"]

    name, digests = catalog.sql(
        "SELECT name, array_agg(run_digest) FROM reprise.records"
        " GROUP BY 1 HAVING count(*) = 2 ORDER BY 1 LIMIT 1"
    )[0]
    refusal = catalog.cli("explain", name, status=1).stderr
    assert all(digest[:23] in refusal for digest in digests)


def test_kernelindex_examples_pass_and_its_invalid_ones_do_not(site, data):
    assert site.json("import", *data.glob("manifests/*.yaml"))["new_records"] == 2
    for name, cause in {
        "ambiguous-duration": "spec.timing.latencyNs.median: ambiguous duration",
        "bad-digest": "spec.operationSpecDigest: expected sha256:",
        "duplicate-key": "line 8: duplicate key name",
        "unknown-field": "spec.popularity: unknown field",
    }.items():
        path = data / f"manifests/invalid/{name}.yaml"
        assert f"{path}: {cause}" in site.cli("import", path, status=1).stderr


def test_page_with_an_edited_claim_is_refused(site, data, tmp_path):
    page = tmp_path / "edited.txt"
    text = (data / "run-pages/fused-add-rmsnorm.txt").read_text()
    page.write_text(text.replace('"mean": 7255', '"mean": 9255'))

    assert f"{page}: line 29: the page prints" in site.cli("import", page, status=1).stderr
    assert site.column("SELECT count(*) FROM reprise_data.manifest") == [0]


def test_cut_off_export_stores_nothing(site, data, tmp_path):
    whole = (data / "catalog.jsonl.zst").read_bytes()
    path = tmp_path / "catalog.jsonl.zst"
    path.write_bytes(whole[: len(whole) // 2])

    assert "the zstd data is cut off" in site.cli("import", path, status=1).stderr
    assert site.column("SELECT count(*) FROM reprise_data.manifest") == [0]


def vouch_and_enqueue(site):
    site.cli("package", "add", RMSNORM, "--for", RMSNORM_RECORD, "--vouch", "written for a test")
    site.cli("enqueue", "page", "--record", RMSNORM_RECORD)


@pytest.mark.parametrize(
    ("factor", "verdict", "standing"),
    [(1.0, "match", ("verified", False)), (1.2, "slower", ("reported", True))],
)
def test_posing_b200_settles_the_vouched_page(catalog, factor, verdict, standing):
    catalog.start_coordinator()
    worker = catalog.pose("b200", locked_b200())
    vouch_and_enqueue(catalog)

    order = worker.take_job()
    (record,) = order["records"]
    assert record["record"].startswith(f"sha256:{RMSNORM_RECORD}")
    assert (record["binding"], order["profile"]["name"]) == ("vouched", "sol-execbench-v1.1")
    assert not re.search(r"\b7255\b", json.dumps(order)), "a worker is never told the claim"
    assert worker.fetch(order["solution"])["solution.json"] == (
        (RMSNORM / "solution.json").read_bytes()
    )

    cases = [7255 * factor * share for share in SPREAD]
    statement = worker.statement(order, record, cases, trial_factors=(0.995, 1, 1 / 0.995))
    assert worker.deliver(order, [worker.seal(statement)])["type"] == "ack"
    assert catalog.standing(RMSNORM_NAME) == standing
    assert catalog.sql("SELECT verdict, measured_ns, counted FROM reprise.reruns") == [
        (verdict, pytest.approx(7255 * factor, rel=1e-3), True)
    ]
    assert catalog.json("explain", RMSNORM_RECORD)["reruns"][0]["differences"] == []
    assert "written for a test" in catalog.cli("explain", RMSNORM_RECORD).stdout


def test_only_a_locked_whole_b200_is_offered_the_page(catalog):
    catalog.start_coordinator()
    catalog.start_worker("real-host").wait_for_log("joined")
    others = [
        catalog.pose("host", make_slot("NVIDIA B200", kind="host", clocks=(1500, 3996))),
        catalog.pose("h100", make_slot("NVIDIA H100 80GB HBM3", clocks=(1410, 1593))),
        catalog.pose("h100-as-b200", make_slot("NVIDIA H100 80GB HBM3", clocks=(1500, 3996))),
        catalog.pose("gb200", make_slot("NVIDIA GB200", clocks=(1500, 3996))),
        catalog.pose("unlocked", make_slot("NVIDIA B200")),
        catalog.pose("mig", locked_b200(mig=True)),
        catalog.pose("no-nvcc", locked_b200(toolchains=("c",))),
        catalog.pose("unapproved", locked_b200(), hardware="NVIDIA H100"),
    ]
    for worker in others:
        worker.sync()
    vouch_and_enqueue(catalog)

    # The others were idle, and ahead of it, in the very turn that gave this one the job.
    catalog.pose("b200", locked_b200()).take_job()
    assert all(offered_nothing(worker) for worker in others)
    assert catalog.column("SELECT worker FROM reprise.attempts") == ["b200"]


def test_package_for_another_operation_is_refused(catalog):
    for package, record in [(STEADY, RMSNORM_RECORD), (RMSNORM, PAGES["gqa-rope"][0])]:
        refusal = catalog.cli("package", "add", package, "--for", record, "--vouch", "x", status=1)
        assert "does not fit the record's operation" in refusal.stderr
    assert catalog.column("SELECT count(*) FROM reprise_data.blob") == [0]


def test_judge_takes_the_geometric_mean_of_a_page(data, tmp_path):
    cases = [{"trials": [[7255 * share * t] * 5 for t in (0.99, 1, 1 / 0.99)]} for share in SPREAD]
    trials = write_json(tmp_path / "trials.json", {"cases": cases})
    page = data / "run-pages/fused-add-rmsnorm.txt"
    judged = json.loads(run("reprise", "judge", page, "--trials", trials, "--json").stdout)

    half_width = 2.919986 * -math.log(0.99) / math.sqrt(3)
    assert (judged["verdict"], judged["claimed_ns"]) == ("match", 7255)
    assert judged["measured_ns"] == pytest.approx(7255)
    assert judged["low_ns"] == pytest.approx(7255 * math.exp(-half_width))
    assert judged["high_ns"] == pytest.approx(7255 * math.exp(half_width))


def test_real_operation_is_timed_published_and_rerun_on_the_host(catalog, data, tmp_path):
    path = tmp_path / "measured.json"
    small = shutil.copytree(RMSNORM, tmp_path / RMSNORM.name)
    lines = (small / "workload.jsonl").read_text().splitlines()
    smallest = min(lines, key=lambda line: math.prod(json.loads(line)["axes"].values()))
    (small / "workload.jsonl").write_text(smallest)
    run("reprise-worker", "time", small, "--device", "host", "--record", path)
    published = json.loads(path.read_text())

    ((real_digest, real_suite),) = catalog.sql(
        "SELECT digest, spec FROM reprise_data.manifest"
        " WHERE metadata ->> 'name' = '003-fused-add-rmsnorm-h7168-suite'"
    )
    suite = published["workloads"][0]["spec"]
    assert len(real_suite["cases"]) == 8
    assert suite.get("cases", [suite])[0]["axes"] in [c["axes"] for c in real_suite["cases"]]
    assert suite["operationSpecDigest"] == real_suite["operationSpecDigest"]

    schemas = [json.loads(file.read_text()) for file in data.glob("schemas/*.schema.json")]
    for document in [
        *published["projects"],
        *published["operations"],
        *published["workloads"],
        published["implementations"][0]["manifest"],
        *published["runs"][0].values(),
    ]:
        jsonschema.validate(document, next(s for s in schemas if s["title"] == document["kind"]))

    # The whole suite takes minutes. It is always bound and queued, and rerun on demand.
    own = json.loads(path.read_text())
    published["runs"][0]["run"]["spec"]["workloadDigest"] = real_digest
    catalog.publish(published)
    catalog.cli("package", "add", RMSNORM)
    # On a shared CPU any verdict on speed is possible; the budget stops at the first.
    catalog.cli("enqueue", "suite", "--source", "reprise", "--budget", "1ms")
    queued = catalog.sql("SELECT binding, cases FROM reprise_data.job_record")
    assert queued == [("digest", [*range(8)])]
    name, cases = "suite", 8
    if "REPRISE_TEST_WHOLE_SUITE" not in os.environ:
        name, cases = "own", 1
        catalog.cli("cancel", "suite")
        catalog.publish(own)
        catalog.cli("package", "add", small)
        (record,) = catalog.column(
            "SELECT run_digest FROM reprise.records WHERE source = 'reprise'"
            " EXCEPT SELECT run_digest FROM reprise_data.job_record"
        )
        catalog.cli("enqueue", name, "--record", record, "--budget", "1ms")
    catalog.start_coordinator()
    catalog.start_worker()
    wait_for(lambda: catalog.sql("SELECT FROM reprise.reruns"), f"a rerun of {name}", 600)

    ((verdict, binding, trials),) = catalog.sql(
        "SELECT verdict, binding, trials FROM reprise.reruns"
    )
    assert verdict in ("match", "slower", "faster", "inconclusive")
    assert binding == "digest" and 3 <= trials <= 9
    assert catalog.column("SELECT case_index FROM reprise.rerun_cases ORDER BY 1") == [
        *range(cases)
    ]
