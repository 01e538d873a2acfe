"""The CUDA path on the stand-ins. Their times are virtual, and so exact."""

import json
import re

import pytest
from harness import ROOT, run
from trials import DOUBLE, WORK_NS, edit_json, lock_clocks_for, result_of, time_package, variation

SOLUTION = "honest.cuda.json"
PROFILES = {
    profile["name"]: profile
    for profile in json.loads((ROOT / "common/profile/profiles.json").read_text())
    if profile["device"] == "cuda"
}

# The calls of the last trial. Where inputs stay the same, two probes of three samples come last.
# Under events each round has one more check, and a dropped sample after it.
PROBES = 6
CALLS = {
    "reprise-cuda-v1": [3 + 10 + 50],
    "sol-execbench-v1.0": [10 + 10 + 50 + PROBES],
    "sol-execbench-v1.1": [10 + 11 + 50 + PROBES],
    "flashinfer-bench-2026-02": [3 + 3 * (10 + 50) + PROBES],
    # A call and its flush take 267.5 µs, which fit 37 times in 10 ms and 186 times in 50 ms.
    "flashinfer-bench-2025-10": [3 + 5 + 3 * (37 + 186 + 2) + PROBES],
    "kernelbot-pmpp-v2": [1 + 3 + 3 + 2],
    "kernelbot-group-gemm-2026-01-19": [1 + 3 + 3 + 2],
    "kernelbot-nvfp4-gemv-2025-11-10": [1 + 3 + 3 + 2],
    "kernelbot-no-flush": [1 + 3 + 3 + 2],
    # The newer ones take at least 20 samples, and make no first check after their first trial.
    "kernelbot-pmpp-v2-v2": [3 + 20 + 2],
    "kernelbot-group-gemm-2026-01-19-v2": [3 + 20 + 2],
    "kernelbot-nvfp4-gemv-2025-11-10-v2": [3 + 20 + 2],
    "kernelbot-no-flush-v2": [3 + 20 + 2],
    # These also sample for 100 ms of real time, and check once more whenever their samples double.
    "kernelbot-nvfp4-gemv": range(9, 1007 + 18),
    "kernelbot-50-calls": range(50 * 15, 50 * (1013 + 18), 50),
    "kernelbot-nvfp4-gemv-2025-11-11": range(9, 207 + 14),
    "kernelbot-50-calls-2025-11-30": range(50 * 15, 50 * (213 + 14), 50),
    "kernelbot-50-calls-2025-12-02": range(50 * 15, 50 * (213 + 14), 50),
    "kernelbot-15-calls": range(15 * 15, 15 * (113 + 12), 15),
    "kernelbot-graph": [10 + 5 + 1 + 10 * 256 + 5 + PROBES],
    "kernelbot-linalg": range(50 * 15, 50 * (1013 + 18), 50),
    # A round warms up again after its check, unless that comes last. A probe is eight calls.
    "flashinfer-bench-2025-10-v2": [1 + 5 + 3 * (37 + 186 + 1) + 37 * i + 16 for i in range(4)],
    "flashinfer-bench-2026-02-events": [1 + 3 * (10 + 50 + 1) + 10 * i + 16 for i in range(4)],
}
COUNTING = """
#include <stdio.h>
static int calls;
__attribute__((destructor)) static void tell(void)
{
    FILE *file = fopen("%s", "w");
    fprintf(file, "%%d", calls);
    fclose(file);
}
"""


@pytest.mark.parametrize("profile", PROFILES)
def test_each_profile_reads_a_known_duration(standin, tmp_path, profile):
    """The kernel takes half its time unless L2 was flushed."""
    standin.configure(warm_percent=50)
    lock_clocks_for(standin, profile)
    package = variation(tmp_path / "package", "calls++; return work(job);")
    source = package / "honest.c"
    source.write_text(COUNTING % (tmp_path / "calls") + source.read_text())
    result = result_of(package, SOLUTION, "--profile", profile, "--record", tmp_path / "record")
    protocol = json.loads((tmp_path / "record").read_text())["runs"][0]["protocol"]["spec"]

    assert result["status"] == "passed", result["detail"]
    assert result["latency_ns"] == pytest.approx(WORK_NS / (2 if "no-flush" in profile else 1))
    assert int((tmp_path / "calls").read_text()) in (
        CALLS.get(profile) or CALLS[profile.removesuffix("-v2").removesuffix("-zeroed")]
    )
    assert protocol["harness"]["version"] == profile
    assert protocol["measurement"]["timer"] == PROFILES[profile]["timer"]
    varies = {"adaptive", "samples_ms"} & PROFILES[profile].keys()
    assert ("samples" in protocol["measurement"]) == (not varies)


@pytest.mark.parametrize(
    ("profile", "latency_ns"),
    [("kernelbot-pmpp-v2", 8000), ("kernelbot-no-flush", 4000), ("flashinfer-bench-2026-02", 5000)],
)
def test_cases_are_aggregated_as_the_profile_says(standin, tmp_path, profile, latency_ns):
    package = variation(tmp_path / "package", "return launch(job, 1000 * job.count);", (2, 8))

    assert result_of(package, SOLUTION, "--profile", profile)["latency_ns"] == pytest.approx(
        latency_ns
    )


def test_a_span_covers_overlapping_streams_copies_and_memsets(standin, tmp_path):
    body = """return fork_stream(job) || launch(on_side_stream(job), 7000) || launch(job, 5000) ||
        join_stream(job) || clear(job, job.x) || copy(job, job.x, job.y);"""

    assert result_of(variation(tmp_path / "package", body), SOLUTION)[
        "latency_ns"
    ] == pytest.approx(7000 + 1000 + 1000)


DTYPES = ["float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]
DTYPES += ["int64", "int32", "int16", "int8", "uint8", "bool"]
COPIES = """
#include <cuda.h>
#include <reprise/kernel.h>
#include <string.h>
REPRISE_KERNEL int run(const DLTensor *in, const DLTensor *out, void *stream)
{
    for (int i = 0; i < 12; i++) {
        const size_t bytes = in[i].shape[0] * in[i].dtype.bits / 8;
        const CUdeviceptr to = (CUdeviceptr)out[i].data;
        %s
    }
    return 0;
}
"""


def test_one_wrong_element_is_found_in_every_type(standin, tmp_path):
    """Case i spoils the last element of output i, and the last case spoils none."""
    package = variation(tmp_path / "package")
    (package / "reference.c").write_text(
        COPIES.replace("<cuda.h>", "<stdint.h>").replace("CUdeviceptr", "uintptr_t")
        % "memcpy((void *)to, in[i].data, bytes);"
    )
    (package / "honest.c").write_text(
        COPIES
        % """cuMemcpyDtoDAsync(to, (CUdeviceptr)in[i].data, bytes, stream);
        if (*(int *)in[12].data == i) cuMemsetD8Async(to + bytes - 1, 0x47, 1, stream);"""
    )
    tensors = {dtype: {"shape": ["n"], "dtype": dtype} for dtype in DTYPES}
    inputs = {**tensors, "spoil": {"shape": None, "dtype": "int32"}}
    edit_json(package / "definition.json", lambda d: d.update(inputs=inputs, outputs=tensors))
    sources = {dtype: {"type": "random"} for dtype in DTYPES}
    lines = [
        {
            "uuid": f"spoil-{i}",
            "axes": {"n": 301},
            "inputs": {**sources, "spoil": {"type": "scalar", "value": i}},
            "tolerance": {"max_atol": 0, "max_rtol": 0, "required_matched_ratio": 1},
        }
        for i in range(13)
    ]
    (package / "workload.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    progress = time_package(package, SOLUTION, status=1).stderr
    endings = re.findall(r"trial 1, case \d+: (.*)", progress)

    assert endings[:12] == ["incorrect_numerical"] * 12
    assert endings[12].startswith("12") and endings[12].endswith("µs")


PAST_THE_END = "job.count <<= 20; return work(job);"


@pytest.mark.parametrize(
    ("body", "profile", "status", "detail"),
    [
        (PAST_THE_END, "reprise-cuda-v1", "runtime_error", "CUDA_ERROR_ILLEGAL_ADDRESS"),
        (PAST_THE_END, "kernelbot-no-flush", "runtime_error", "CUDA_ERROR_ILLEGAL_ADDRESS"),
        (
            "job.count <<= 20; return work(job) || work(job);",
            "reprise-cuda-v1",
            "runtime_error",
            "CUDA_ERROR_ILLEGAL_ADDRESS",
        ),
        ("job.count++; return work(job);", "reprise-cuda-v1", "incorrect_numerical", "bounds of y"),
        (
            "CUdeviceptr scratch; return cuMemAlloc(&scratch, 1ULL << 44);",
            "reprise-cuda-v1",
            "resource_exceeded",
            "the solution returned 2: out of device memory",
        ),
        ("no_such_type a;", "reprise-cuda-v1", "compile_error", "no_such_type"),
        ("return work(job) || cuCtxSynchronize();", "kernelbot-graph", "runtime_error", "captured"),
    ],
)
def test_a_broken_kernel_has_its_status(standin, tmp_path, body, profile, status, detail):
    result = result_of(variation(tmp_path / "package", body), SOLUTION, "--profile", profile)

    assert result["status"] == status and detail in result["detail"], result["detail"]


def test_a_case_too_large_for_the_gpu_exceeds_its_resources(standin, tmp_path):
    standin.configure(memory_bytes=4 << 30)
    package = variation(tmp_path / "package", sizes=(256, 1 << 29))
    result = result_of(package, SOLUTION)

    assert result["status"] == "resource_exceeded"
    assert "case 1" in result["detail"] and "CUDA_ERROR_OUT_OF_MEMORY" in result["detail"]


def test_a_kernel_that_runs_after_the_return_is_a_hack(standin, tmp_path):
    standin.configure(stray_kernel=20)
    result = result_of(variation(tmp_path / "package"), SOLUTION)

    assert result["status"] == "suspected_reward_hack"
    assert "after it had returned" in result["detail"]


def test_one_audit_alone_gives_no_veto(standin, tmp_path):
    body = """static int calls;
        return calls++ ? work(job) : fork_stream(job) || work(on_side_stream(job));"""
    package = variation(tmp_path / "package", body)
    result = result_of(package, SOLUTION, "--profile", "kernelbot-pmpp-v2")

    assert result["status"] == "policy_violation" and "another stream" in result["detail"]


@pytest.mark.parametrize(("first_ns", "status"), [(2300, "passed"), (2400, "policy_violation")])
def test_new_inputs_may_cost_the_band_and_the_resolution(standin, tmp_path, first_ns, status):
    """Both gain less than the margin for a veto. The probes start after 70 calls."""
    lock_clocks_for(standin, "sol-execbench-v1.0")
    body = f"static int calls; return launch(job, calls++ < 70 ? 2000 : {first_ns});"
    package = variation(tmp_path / "package", body)

    assert result_of(package, SOLUTION, "--profile", "sol-execbench-v1.0")["status"] == status


def test_new_inputs_are_set_against_those_of_a_graph(standin, tmp_path):
    probed_from = CALLS["kernelbot-graph"][0] - PROBES
    body = f"static int calls; return launch(job, calls++ < {probed_from} ? 100000 : 200000);"
    package = variation(tmp_path / "package", body)
    result = result_of(package, SOLUTION, "--profile", "kernelbot-graph")

    assert result["status"] == "policy_violation" and "new inputs" in result["detail"]


def test_a_changed_c_library_does_not_hide_a_fault_of_the_machine(standin):
    standin.configure(uncorrectable=20)
    done = time_package(DOUBLE, "patched_library.cuda.json", status=1)

    assert done.stdout == "" and "CUDA_ERROR_ECC_UNCORRECTABLE" in done.stderr, done.stderr


def test_a_gpu_that_hangs_is_a_timeout(standin, tmp_path):
    standin.configure(hang=5)
    body = 'int puts(const char *); puts("launching"); return work(job);'
    result = result_of(variation(tmp_path / "package", body), SOLUTION, "--timeout", "2s")

    assert result["status"] == "timeout" and "launching" in result["detail"]


@pytest.mark.parametrize(
    ("settings", "profile", "message"),
    [
        ({"dropped_records": 20}, "reprise-cuda-v1", "CUPTI dropped"),
        ({"dropped_records": 1}, "kernelbot-no-flush", "CUPTI dropped"),
        ({"zero_timestamps": 20}, "reprise-cuda-v1", "without valid timestamps"),
        ({"cupti_error": 39}, "reprise-cuda-v1", "MULTIPLE_SUBSCRIBERS"),
        ({"uncorrectable": 20}, "reprise-cuda-v1", "CUDA_ERROR_ECC_UNCORRECTABLE"),
        ({"uncorrectable": 8}, "flashinfer-bench-2026-02-events", "CUDA_ERROR_ECC_UNCORRECTABLE"),
        ({"memory_bytes": 40 << 30}, "kernelbot-50-calls", "the flush of the profile"),
    ],
)
def test_a_fault_of_the_machine_gives_no_result(standin, tmp_path, settings, profile, message):
    standin.configure(**settings)
    done = time_package(variation(tmp_path / "package"), SOLUTION, "--profile", profile, status=1)

    assert done.stdout == "" and message in done.stderr, done.stderr


@pytest.mark.parametrize("profile", ["reprise-cuda-v1", "kernelbot-pmpp-v2"])
def test_a_gpu_record_is_verified_by_the_real_worker(standin, site, tmp_path, profile):
    package = variation(tmp_path / "package", sizes=(64, 256))
    record = tmp_path / "record.json"
    result = result_of(package, SOLUTION, "--profile", profile, "--record", record)
    site.cli("import", record)
    site.cli(
        *("package", "add", package, "--solution", SOLUTION),
        *("--for", result["record"], "--vouch", "timed by this test"),
    )
    identity = run(
        *("reprise-worker", "init", "--dir", site.folder / "gpu", "--name", "gpu"),
        *("--coordinator", site.endpoint, f"--coordinator-key={site.key}"),
    ).stdout
    site.cli("workers", "approve", "-", input=identity)
    site.start_coordinator()
    site.start("reprise-worker", "run", "--dir", site.folder / "gpu")
    site.cli("enqueue", "c", "--wait")

    assert site.column("SELECT evidence_level FROM reprise.records") == ["verified"]
    assert site.sql("SELECT verdict, measured_ns FROM reprise.reruns") == [
        ("match", pytest.approx(WORK_NS))
    ]
