"""Which profile a record gets."""

import json
from collections import Counter

from exports import lines
from harness import run, write_json
from samples import bundle, package

KERNELBOT = ("reference-kernels eval.py", "any")


def test_kernelbot_record_gets_the_evaluator_of_its_minute(site):
    expected = [
        ("nvfp4_gemm", "2025-11-30T15:16:59Z", "kernelbot-nvfp4-gemv-2025-11-11-v2"),
        ("nvfp4_gemm", "2025-11-30T15:17:00Z", "kernelbot-50-calls-2025-11-30-v2"),
        ("nvfp4_gemm", "2025-12-02T18:56:00Z", "kernelbot-50-calls-2025-12-02-v2"),
        ("modal_nvfp4_dual_gemm", "2026-01-18T00:00:00Z", "kernelbot-50-calls-v2"),
        ("nvfp4_group_gemm", "2026-01-25T00:04:00Z", "kernelbot-group-gemm-2026-01-19-v2"),
        ("nvfp4_group_gemm", "2026-01-25T00:11:00Z", "kernelbot-15-calls-v2"),
        ("sort_v2", "2025-09-11T17:01:00Z", "kernelbot-pmpp-v2-v2"),
        *(
            (task, "2026-07-20T00:00:00Z", "kernelbot-linalg")
            for task in ("cholesky", "eigh", "qr_v2")
        ),
        ("qr", "2026-07-01T00:00:00Z", None),
        ("sort_v2", "2025-09-11T16:59:00Z", None),
    ]
    for index, (task, date, profile) in enumerate(expected):
        native = {"source": "gpumode-kernelbot", "benchmark": task}
        site.publish(bundle(f"r{index}", harness=KERNELBOT, observedAt=date, sourceNative=native))
        story = site.json("explain", f"r{index}")
        assert story["profile"] == profile
    assert "read the host's clock" in story["blocked"][0]["cause"]


def test_exported_rerun_is_never_runnable_even_with_a_vouch(site, tmp_path):
    site.publish(bundle("echo", sourceNative={"source": "reprise-rerun"}))
    site.cli("package", "add", package(tmp_path / "p"), "--for", "echo", "--vouch", "mine")

    (block,) = site.json("explain", "echo")["blocked"]
    assert block["reason"] == "no_profile" and "a rerun that Reprise exported" in block["cause"]
    assert site.json("plan")["runnable"] == 0


def test_flashinfer_record_gets_the_timer_that_made_it(site, tmp_path):
    """They differ in nothing else, so no plan may be kept for the one and used for the other."""
    latencies = {
        "cupti": (10_001 + 10_002.5 + 10_004) / 3 / 1e6,
        "events": 0.010016000208755335,
        "unstated": None,
    }
    trials = write_json(tmp_path / "trials.json", {"cases": [{"trials": [[10_000]] * 3}] * 2})
    profiles = {}
    for name, latency_ms in latencies.items():
        native = {"source": "flashinfer-bench"}
        native |= {"metrics": {"latency_ms": latency_ms}} if latency_ms else {}
        published = bundle(name, harness=("flashinfer-bench", "any"), sourceNative=native)
        site.publish(published)
        record = write_json(tmp_path / "record.json", published)
        judged = run("reprise", "judge", record, "--trials", trials, "--json").stdout
        profiles[name] = json.loads(judged)["profile"]
    site.publish(bundle("unknown", harness=("another", "any")))
    site.cli("package", "add", package(tmp_path / "package"))
    site.cli("enqueue", "c")

    timers = {name: site.json("explain", name)["timer"] for name in [*latencies, "unknown"]}
    assert timers == {
        "cupti": "cupti_span",
        "events": "cuda_events",
        "unstated": "cupti_span",
        "unknown": None,
    }
    assert profiles["events"] == "flashinfer-bench-2026-02-events"
    assert profiles == dict(
        site.sql(
            "SELECT r.name, j.profile FROM reprise.records r"
            " JOIN reprise_data.job_record USING (run_digest) JOIN reprise.jobs j ON j.id = job_id"
        )
    )


def test_real_records_of_2026_divide_between_the_two_timers(catalog):
    records = catalog.column(
        "SELECT run_digest FROM reprise.records WHERE source = 'flashinfer-bench'"
        " AND hardware = 'NVIDIA B200' AND status = 'passed' AND observed_at >= '2026-01-01'"
    )
    out = catalog.folder / "export"
    catalog.cli("export", *(f"--record={record}" for record in records), "--out", out)

    assert Counter(row["profile"] for row in lines(out / "levels.jsonl")) == {
        "flashinfer-bench-2026-02-events": 457,
        "flashinfer-bench-2026-02": 651,
    }


def test_judge_gives_the_profile_that_a_plan_gives(site, tmp_path):
    """One has only its operation's manifest to name the task; the other's GPU has no clocks."""
    trials = write_json(tmp_path / "trials.json", {"cases": [{"trials": [[10_000] * 3] * 3}] * 2})
    by_name = bundle("by-name", harness=KERNELBOT)
    by_name["operations"][0]["metadata"]["name"] = "trimul"
    l4 = {"vendor": "nvidia", "product": "NVIDIA L4", "architecture": "sm_89"}
    for published, profile in (
        (by_name, "kernelbot-no-flush-v2"),
        (bundle("uncovered", hardware=l4), None),
    ):
        record = write_json(tmp_path / "record.json", published)
        judged = run(
            "reprise", "judge", record, "--trials", trials, "--json", status=int(not profile)
        )
        site.publish(published)

        assert (
            site.json("explain", published["runs"][0]["run"]["metadata"]["name"])["profile"]
            == profile
        )
        assert (
            json.loads(judged.stdout)["profile"] == profile
            if profile
            else "does not cover" in judged.stderr
        )
