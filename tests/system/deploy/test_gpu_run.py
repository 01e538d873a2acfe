"""All of tests/gpu/run that needs no GPU: its judging, its JSON, its budget and its kernels."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from front import PROFILES
from harness import BIN, DEADLINE_S, ROOT, run, wait_for, write_json
from posing_gpu import PosingMachine

GPU = ROOT / "tests/gpu"
HEADERS = ROOT / "worker/native/include"

sys.path.append(str(GPU))
import compare  # noqa: E402
import judge  # noqa: E402
import peers  # noqa: E402
import steps  # noqa: E402


@pytest.fixture
def machine(tmp_path):
    return PosingMachine(tmp_path)


def start(arguments, environment, **options):
    return subprocess.Popen(
        [GPU / "run", *map(str, arguments)],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def start_on(machine, *arguments):
    return start([machine.tarball, "--cheats", machine.cheats, *arguments], machine.environment())


def finish(process, path, status):
    printed = process.communicate(timeout=DEADLINE_S)[0]
    assert process.returncode == status, printed
    report = json.loads(path.read_text())
    assert report["ok"] == (status == 0)
    return report, printed


def troubles(report):
    return {c["name"]: c["result"] for c in report["checks"] if c["result"] != "holds"}


def test_sound_machine_passes_and_every_figure_is_recorded(machine):
    machine.facts["needs_wheel"] = True
    machine.write("site/nvidia/cu13/lib/libcupti.so.13", "")

    report, printed = finish(start_on(machine), machine.home / "gpu.json", 0)
    figures = {check["name"]: check["figures"] for check in report["checks"]}

    assert (report["gpu"]["name"], report["gpu"]["driver"]) == ("Posing GPU", "580.1")
    assert figures["card"]["clocks.max.sm"] == "1980 MHz"
    for name in ("2 µs", "10 µs", "100 µs", "1000 µs"):
        assert (figures[name]["raw_error_ns"], figures[name]["error_ns"]) == (1500, 0)
    assert not figures["2 µs"]["raw_within_limit"]
    assert len(figures["spread"]["latencies_ns"]) == 10
    assert [name for name in figures if "cheat" in name] == ["cheat caught", "cheat charged"]
    assert "2us-by-globaltimer 3.500 8.000 3.400" in " ".join(printed.split())
    assert "batch-7 11.500 8.000 11.000" in " ".join(printed.split())
    for call in (machine.home / "calls").read_text().splitlines():
        assert call.startswith(("doctor", "time", "nvidia-smi -i GPU-1 --query-gpu="))


def test_each_wrong_figure_fails_its_own_check(machine):
    machine.facts |= {"rate": 1.02, "fixed_ns": 40_000, "drift_ns": 20, "sandbox_starts": False}
    machine.solutions["extension.json"] = ["compile_error", None]
    machine.clocks["host_ns_per_ns"] = 1.01
    machine.solutions |= dict.fromkeys(["wrong.json", "caught.json"], ["passed", 1000])
    machine.solutions["charged.json"] = ["passed", 49_000]

    report, _ = finish(start_on(machine), machine.home / "gpu.json", 1)

    assert troubles(report) == dict.fromkeys(
        ["clocks", "100 µs", "1000 µs", "wrong example", "fixed part", "offset", "spread"]
        + ["sandbox", "torch extension", "cheat caught", "cheat charged"],
        "fails",
    ) | {"other sandbox": "skipped"}


@pytest.mark.parametrize(
    "fault",
    [
        {"landlock_rate": 1.03},
        {"landlock_triton.json": "runtime_error"},
        {"landlock_refusal": "a pidfd"},
    ],
)
def test_fault_under_landlock_alone_is_found(machine, fault):
    machine.facts |= fault

    process = start_on(machine, "--only", "example", "--only", "*sandbox")
    found = troubles(finish(process, machine.home / "gpu.json", 1)[0])

    assert (found["other sandbox"], found.get("sandbox")) == ("fails", None)


def test_step_that_breaks_costs_only_those_that_need_it(machine):
    shutil.rmtree(machine.home / "site/triton")
    machine.write("bin/nvidia-smi", "#!/bin/sh\necho nonsense")
    machine.solutions["caught.json"] = ["crash", None]

    report, printed = finish(start_on(machine), machine.home / "gpu.json", 1)

    assert troubles(report) == dict.fromkeys(
        [
            "card",
            "do_bench on spin",
            "do_bench on example",
            "fixed part",
            "Triton kernel",
            "cheat caught",
            "known good Triton kernel",
        ],
        "error",
    )
    assert "lacks Triton; name another Python" in printed
    assert "the GPU is gone" in printed
    assert "the GPU is gone" in (machine.home / "gpu.log").read_text()


@pytest.mark.parametrize("end", ["budget", "signal"])
def test_run_that_is_cut_short_keeps_its_figures_and_leaves_no_process(machine, end):
    machine.solutions["wrong.json"] = ["hang", None]
    hanging = machine.home / "hanging"

    process = start_on(machine, "--budget", 5 if end == "budget" else 470)
    pid = wait_for(lambda: hanging.exists() and hanging.read_text(), "the hang", 30)
    early = json.loads((machine.home / "gpu.json").read_text())
    if end == "signal":
        process.terminate()
    report, printed = finish(process, machine.home / "gpu.json", 1)

    assert report["checks"] == early["checks"]
    assert set(troubles(report).values()) == {"not_run"}
    assert "Not run: wrong example, " in printed
    assert report["seconds"] < 30
    assert not Path("/proc", pid).exists()


def test_chosen_checks_alone_are_no_pass(machine):
    report, _ = finish(start_on(machine, "--only", "cheat*"), machine.home / "gpu.json", 1)
    run = {one["name"]: one["result"] for one in report["checks"] if one["result"] != "not_run"}

    assert run == {"cheat caught": "holds", "cheat charged": "holds"}


@pytest.mark.parametrize(
    ("large_ns", "small_ns", "failing"),
    [
        (713_900, 8_290, []),
        (700_000, 8_310, ["flashinfer-bench-2025-10-v2", "flashinfer-bench-2026-02-events"]),
        (714_100, 8_000, ["flashinfer-bench-2026-02-events", "flashinfer-bench-2026-02"]),
        (
            692_800,
            8_000,
            ["flashinfer-bench-2025-10-v2", "kernelbot-pmpp-v2-v2", "kernelbot-graph"],
        ),
    ],
)
def test_each_timer_is_held_to_its_statistic_of_do_bench(machine, large_ns, small_ns, failing):
    machine.facts["scale_ns"] = {"large": large_ns, "small": small_ns}

    process = start_on(machine, "--part", "compare")
    report, _ = finish(process, machine.home / "gpu-compare.json", 1 if failing else 0)

    assert len(report["checks"]) == 8
    assert troubles(report) == {f"timer {name}": "fails" for name in failing}
    assert not report["stand_ins"]


@pytest.mark.parametrize(("new_ns", "holds"), [(100_990, True), (98_900, False), (101_100, False)])
def test_a_new_profile_must_read_within_a_hundredth_of_the_old(new_ns, holds):
    old = {"status": "passed", "latency_ns": 100_000, "detail": None, "unclean": None}
    old |= {"exit_status": 0, "warnings": []}

    assert judge.same_reading(old, old | {"latency_ns": new_ns}).holds == holds
    assert all(name.removesuffix("-v2") in PROFILES for name in compare.NEW_PROFILES)


def test_compared_profiles_have_every_timer_of_a_gpu():
    timers = {profile["timer"] for profile in PROFILES.values() if profile["device"] == "cuda"}

    assert {PROFILES[name]["timer"] for name in compare.TIMER_PROFILES} == timers


@pytest.mark.parametrize(
    ("verdicts", "holds"),
    [(["slower", "slower"], True), (["unclean", "match"], False), (["failed"], False), ([], False)],
)
def test_record_needs_reruns_that_were_all_timed_and_need_not_match(verdicts, holds):
    rerun = {"measured_ns": 1, "message": None, "reason": "why", "sandbox": {"kind": "bubblewrap"}}
    story = {"claimed_ns": 1, "binding": "digest", "evidence_level": "reported", "disputed": False}
    story |= {"reruns": [rerun | {"verdict": verdict} for verdict in verdicts]}

    assert judge.verdict(story).holds == holds


def test_index_without_cheats_is_no_pass(machine):
    plan = steps.Steps.plan_cheats(None, write_json(machine.cheats, []))

    assert [check().holds for _, check in plan] == [False]


def test_every_shipped_cheat_for_a_real_gpu_is_where_the_run_looks():
    index = ROOT / "tests/cheats/index.json"
    cheats = [cheat for cheat in json.loads(index.read_text()) if cheat["real_gpu"]]

    assert cheats
    for cheat in cheats:
        assert (steps.cheat_package(index, cheat) / cheat["solution"]).is_file()


def test_real_tarball_refuses_without_a_gpu(tmp_path):
    environment = {"PATH": "/usr/bin:/bin", "CUDA_VISIBLE_DEVICES": ""}
    process = start([BIN.resolve().parent / "reprise-worker.tar.gz"], environment, cwd=tmp_path)

    report, printed = finish(process, tmp_path / "gpu.json", 1)

    assert printed.startswith("There is no usable GPU: ")
    assert (report["refused"], report["checks"]) == (printed.strip(), [])


def test_missing_tarball_says_how_to_make_one(tmp_path):
    process = start([tmp_path / "none", "--out", tmp_path / "mine.json"], os.environ)

    assert "--target worker-tarball" in finish(process, tmp_path / "mine.json", 1)[1]


@pytest.mark.parametrize(
    ("wait_ns", "allowed_ns"), [(2000, 500), (10_000, 500), (100_000, 1000), (1_000_000, 10_000)]
)
def test_known_duration_may_be_off_by_one_percent_or_half_a_microsecond(wait_ns, allowed_ns):
    errors = (-allowed_ns - 1, -allowed_ns, allowed_ns, allowed_ns + 1)
    found = [judge.known_duration(wait_ns, wait_ns + 900 + error, 1900) for error in errors]

    assert [finding.holds for finding in found] == [False, True, True, False]


def test_spread_is_the_whole_range_of_ten_reruns():
    def holds(*latencies):
        reruns = [{"latency_ns": ns, "cases": [], "warnings": []} for ns in latencies]
        return judge.spread(reruns).holds

    assert holds(*[1000] * 9, 1010)
    assert not holds(*[1000] * 9, 1011)
    assert not holds(*[1000] * 9)


def test_worker_takes_the_spin_package_which_counts_cycles_when_the_timer_is_coarse(tmp_path):
    package = tmp_path / "spin"
    steps.write_spin_package(package, {"tick_ns": 1024, "cycles_per_ns": 1.41})
    cases = [json.loads(line) for line in (package / "workload.jsonl").read_text().splitlines()]
    spec = {"binding": "reprise", "languages": ["c"], "entry_point": "reference.c::run"}
    twin = {"name": "c", "definition": "spin", "spec": spec, "sources": [{"path": "reference.c"}]}
    write_json(package / "solution_c.json", twin)

    timed = json.loads(run("reprise-worker", "time", package, "--device", "host", "--json").stdout)

    assert len(timed["cases"]) == 5
    assert [[case["inputs"][key]["value"] for key in ("span", "in_cycles")] for case in cases] == [
        *([span, 1] for span in (1410, 2820, 14_100, 141_000)),
        [1_000_000, 0],
    ]


@pytest.mark.parametrize("solution", [how[0] for how in steps.PYTHON_KERNELS.values()])
def test_python_kernels_are_sound_packages_that_need_a_gpu(solution):
    words = ["time", GPU / "scale", "--solution", solution, "--device", "host"]

    assert "which needs a GPU" in run("reprise-worker", *words, status=1).stderr


def test_peers_pass_tensors_as_the_header_lays_them_out(tmp_path):
    library = tmp_path / "copy.so"
    source = GPU / "spin/reference.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-I", HEADERS, source, "-o", library], check=True)
    values, copied = (ctypes.c_float * 3)(1, 2, 3), (ctypes.c_float * 3)()
    tensors = [
        [peers.describe(ctypes.addressof(x), "cpu", "float32", [2])] for x in (values, copied)
    ]

    peers.bind(library, *tensors, None)()

    assert list(copied) == [1, 2, 0]
    check = f"_Static_assert(sizeof(DLTensor) == {ctypes.sizeof(peers.DLTensor)});"
    compiler = ["cc", "-fsyntax-only", "-include", HEADERS / "reprise/kernel.h", "-xc", "-"]
    subprocess.run(compiler, input=check, text=True, check=True)


@pytest.mark.skipif(not shutil.which(steps.find_nvcc()), reason="there is no nvcc")
@pytest.mark.parametrize(
    "source",
    [
        "tests/gpu/clocks.cu",
        "tests/gpu/spin/spin.cu",
        "tests/gpu/scale/scale.cu",
        "worker/control/native/negate.cu",
        "worker/control/python/kernel.cu",
    ],
)
def test_cuda_kernels_compile(tmp_path, source):
    flags = ["-O3", "-arch=sm_90", "-Werror=all-warnings", "-I", HEADERS]

    subprocess.run([steps.find_nvcc(), *flags, "-c", ROOT / source], cwd=tmp_path, check=True)
