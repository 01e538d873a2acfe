"""Events hide a call's time on the host as far as its source did. On the stand-ins."""

import pytest
from trials import WORK_NS, result_of, variation

# On the stand-in, of 256 MiB and of twice its L2.
FLUSH_NS = 67_536
SMALL_FLUSH_NS = 2512


def timed(folder, profile, host_ns, then="work(job)"):
    body = f"void standin_dawdle(uint64_t); standin_dawdle({host_ns}); return {then};"
    return result_of(variation(folder / "package", body), "honest.cuda.json", "--profile", profile)


@pytest.mark.parametrize(
    ("profile", "host_ns", "latency_ns"),
    [
        # A wait before each sample leaves only the flush to hide behind.
        ("flashinfer-bench-2025-10", 190_000, WORK_NS + 190_000 - FLUSH_NS),
        # A host that is quicker than the GPU gets ahead, here during the warm-up.
        ("flashinfer-bench-2025-10-v2", 190_000, WORK_NS),
        ("flashinfer-bench-2026-02-events", WORK_NS + SMALL_FLUSH_NS, WORK_NS),
        # A slower host sets the pace.
        ("flashinfer-bench-2026-02-events", 500_000, 500_000 - SMALL_FLUSH_NS),
        # Writing 4 GiB takes the stand-in 1,050,576 ns for zeros, and twice that for numbers.
        ("kernelbot-nvfp4-gemv-2025-11-10", 1_500_000, WORK_NS + 1_500_000 - 1_050_576),
        ("kernelbot-nvfp4-gemv-2025-11-10-v2", 1_500_000, WORK_NS),
    ],
)
def test_the_hosts_time_shows_as_at_the_source(standin, tmp_path, profile, host_ns, latency_ns):
    result = timed(tmp_path, profile, host_ns)

    assert result["latency_ns"] == pytest.approx(latency_ns), result["detail"]


def test_a_call_that_waits_for_the_gpu_gains_no_lead(standin, tmp_path):
    then = "work(job) || cuCtxSynchronize()"
    result = timed(tmp_path, "flashinfer-bench-2026-02-events", 150_000, then)

    assert result["latency_ns"] == pytest.approx(WORK_NS + 150_000 - SMALL_FLUSH_NS)


def test_a_side_stream_that_only_a_burst_lets_start_early_gains_nothing(standin, tmp_path):
    """The host takes longer than a flush, so no audit sees the work start before its event."""
    then = "work(on_side_stream(job)) || join_stream(job)"
    result = timed(tmp_path, "flashinfer-bench-2025-10-v2", 100_000, then)

    assert result["status"] == "policy_violation" and "new inputs" in result["detail"]


@pytest.mark.parametrize(
    ("last", "status", "words"),
    [
        ("job.count <<= 20", "runtime_error", "CUDA_ERROR_ILLEGAL_ADDRESS"),
        ("job.count++", "incorrect_numerical", "bounds of y"),
        ("return 7", "runtime_error", "returned 7"),
    ],
)
def test_one_bad_call_in_a_burst_is_the_solutions_fault(standin, tmp_path, last, status, words):
    body = f"static int calls; if (calls++ == 5) {last}; return work(job);"
    package = variation(tmp_path / "package", body)
    result = result_of(package, "honest.cuda.json", "--profile", "flashinfer-bench-2026-02-events")

    assert result["status"] == status and words in result["detail"], result["detail"]
