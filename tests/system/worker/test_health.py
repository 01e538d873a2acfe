"""Health and calibration, with the real programs on the stand-ins. All their times are virtual."""

import json
import os
import subprocess
import sys
from pathlib import Path
from signal import SIGABRT, SIGCONT, SIGSTOP

import jsonschema
import psycopg
import pytest
from harness import BIN, run, wait_for
from posing_coordinator import rig_fixture  # noqa: F401
from processes import processes_naming
from samples import B200, B200_LOCK, bundle, package
from signed import signed_reruns
from standin import uuid_of

SPAN_NS = 100_000
OWN_PROFILE = ("Reprise", "reprise-cuda-v1")
POWER_CAP, SLOWDOWN, THERMAL, POWER_BRAKE = 0x4, 0x8, 0x20, 0x80
HELD_BACK = {"sm_mhz": 1400, "throttle_reasons": POWER_CAP}
NOT_SUPPORTED, NO_PERMISSION, GPU_IS_LOST = 3, 4, 15

KERNEL = """/* y = 2x on the stand-in driver. Its first call can change the machine's settings. */
#include <cuda.h>
#include <reprise/kernel.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

REPRISE_KERNEL int run(const DLTensor *in, const DLTensor *out, void *stream) {
    static CUfunction kernel;
    void *x = in[0].data, *y = out[0].data;
    uint64_t n = in[0].shape[0], span_ns = %d;
    if (!kernel) {
        CUmodule module;
        FILE *settings = fopen("%s", "a");
        fputs("%s", settings);
        fclose(settings);
        cuModuleLoadData(&module, ".entry test_double");
        cuModuleGetFunction(&kernel, module, "test_double");
    }
    %s
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&x, &y, &n, &span_ns}, 0);
}
"""
WRONG = "n -= 1;"
ILLEGAL_ADDRESS = "y = 0;"
CRASH = "__builtin_trap();"
HANG = "for (;;) pause();"


class Machine:
    def __init__(self, standin, folder):
        self.standin = standin
        self.folder = folder
        self.configure = standin.configure
        self.configure(name=B200)

    def source(self, body="", **then):
        lines = "".join(f"{key} = {value}\\n" for key, value in then.items())
        return KERNEL % (SPAN_NS, self.standin.folder / "standin.conf", lines, body)

    def package(self, source, name="package", sizes=(64,)):
        folder = package(self.folder / name, sizes=sizes, extra={"kernel.c": source})
        solution = json.loads((folder / "solution.json").read_text())
        solution["sources"] = [{"path": "kernel.c"}]
        solution["spec"].update(
            entry_point="kernel.c::run", compile_options={"ld_flags": ["-lcuda"]}
        )
        (folder / "solution.json").write_text(json.dumps(solution))
        return folder

    def run_time(self, *arguments, body="", then=None, status=0):
        folder = self.package(self.source(body, **(then or {})))
        return run("reprise-worker", "time", folder, *arguments, status=status)

    def time(self, *arguments, **options):
        return json.loads(self.run_time("--json", *arguments, **options).stdout)

    def histories(self):
        return sorted((self.folder / "cache/reprise/calibration").glob("*"))

    def publish(self, site, name, source, sizes=(64,), **options):
        site.publish(bundle(name, SPAN_NS, sizes=sizes, source=source, **options))
        site.cli("package", "add", self.package(source, name, sizes))

    def start(self, site, *arguments):
        site.start_coordinator(*arguments)
        identity = run(
            "reprise-worker",
            *("init", "--dir", site.folder / "gpu", "--name", "gpu", "--device", "cuda"),
            *("--coordinator", site.endpoint, f"--coordinator-key={site.key}"),
        ).stdout
        site.cli("workers", "approve", "-", input=identity)
        return site.start("reprise-worker", "run", "--dir", site.folder / "gpu")


@pytest.fixture
def machine(standin, tmp_path):
    return Machine(standin, tmp_path)


def first_rerun(site):
    query = "SELECT verdict, reason FROM reprise.reruns ORDER BY id"
    return wait_for(lambda: site.sql(query), "a rerun")[0]


def attempts(site):
    return site.sql("SELECT outcome, detail FROM reprise.attempts ORDER BY id")


def locks(site):
    return site.sql("SELECT locked_sm_mhz, locked_memory_mhz FROM reprise.slots ORDER BY slot")


def test_a_healthy_gpu_is_clean_and_its_readings_are_kept(machine):
    found = machine.time()
    sentinels = {"launch": 400_000, "bandwidth": 1_000_000, "compute": 2_000_000}

    assert found["unclean"] is None
    assert found["health"]["sm_mhz"] == [1965, 1965]
    assert found["health"]["temperature_c"] == [40, 40]
    assert found["health"]["power_w"] == [200, 200]
    for moment in ("before", "after", "usual"):
        assert found["health"]["sentinel_ns"][moment] == pytest.approx(sentinels, abs=2)


def test_the_environment_is_complete_and_valid(machine, data):
    machine.configure(sm_mhz=1500, power_limit_w=700, driver="580.82.07")
    environment = machine.time()["environment"]
    schema = data / "schemas/execution-environment.v1alpha1.schema.json"
    spec = environment["spec"]

    jsonschema.validate(environment, json.loads(schema.read_text()))
    assert spec["hardware"] == {
        "vendor": "nvidia",
        "product": B200,
        "architecture": "sm_100",
        "memoryBytes": 80 << 30,
    }
    assert spec["software"]["driver"] == "580.82.07"
    assert spec["software"]["cudaToolkit"] in spec["software"]["compiler"]
    assert "libraries" not in spec["software"]
    assert spec["settings"] == {
        "clocksLocked": True,
        "powerLimitWatts": 700,
        "persistenceMode": True,
        "eccEnabled": True,
    }
    assert environment["metadata"]["labels"] == {"sm_clock_mhz": "1500", "memory_clock_mhz": "3996"}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"trial.foreign_processes": 2}, "2 other processes used the device"),
        ({"trial.graphics_processes": 1}, "1 other process used the device"),
        ({"trial.mps_clients": 2}, "1 other process used the device"),
        (
            {"trial.throttle_reasons": THERMAL, "trial.temperature_c": 91},
            "thermal throttling, at up to 91 °C",
        ),
        (
            {"sm_mhz": 1500, "trial.sm_mhz": 1410, "trial.throttle_reasons": POWER_CAP},
            "locked at 1500/3996 MHz did not hold: read 1410-1410/3996-3996 MHz",
        ),
        ({"trial.sm_mhz": 480, "trial.throttle_reasons": SLOWDOWN}, "a hardware slowdown"),
        ({"trial.sm_mhz": 480, "trial.throttle_reasons": POWER_BRAKE}, "the power brake"),
        ({"unlisted_mib": 1076}, "processes that NVML does not list held 1,076 MiB"),
        ({"nvmlDeviceGetMemoryInfo_v2": NO_PERMISSION}, "cannot read the memory in use"),
        ({"trial.ecc_errors": 3}, "uncorrected ECC errors rose from 0 to 3"),
        ({"trial.nvml_error": GPU_IS_LOST}, "GPU is lost"),
        (
            {"trial.nvmlDeviceGetCurrentClocksEventReasons": NO_PERMISSION},
            "NVML cannot read the throttle reasons: Insufficient Permissions",
        ),
        ({"nvmlDeviceRegisterEvents": NOT_SUPPORTED}, "NVML cannot read Xid events"),
        ({"nvmlDeviceGetTotalEccErrors": NOT_SUPPORTED}, "cannot read the count of ECC errors"),
        ({"hides_processes": 1}, "NVML does not list our own process"),
    ],
)
def test_each_disturbance_is_unclean_with_its_reading(machine, settings, reason):
    machine.configure(**settings)

    assert reason in machine.time(status=(0, 1))["unclean"]


def test_what_the_source_allowed_is_no_fault(machine):
    capped = {"trial.sm_mhz": 1580, "trial.throttle_reasons": POWER_CAP}
    machine.configure(ecc_errors=7, xid=79, nvmlDeviceGetPowerUsage=NOT_SUPPORTED, **capped)
    found = machine.time()

    assert found["unclean"] is None
    assert found["health"]["sm_mhz"] == [1580, 1580]
    assert found["health"]["throttle_reasons"] == POWER_CAP
    assert "power_w" not in found["health"]


@pytest.mark.parametrize(
    "settings",
    [
        {"unlisted_mib": 1075, "listed_mib": 4000},
        {"unlisted_mib": 20_000, "numa_node": 2},
        {"trial.unlisted_mib": 20_000},
    ],
    ids=["the driver's", "the page cache's", "the trial's managed"],
)
def test_memory_that_is_not_a_strangers_is_no_disturbance(machine, settings):
    machine.configure(**settings)

    assert machine.time()["unclean"] is None


def test_a_stranger_that_comes_during_a_job_in_a_container_is_seen_after_it(machine):
    found = machine.time(then={"unlisted_mib": 2048})

    assert found["unclean"].startswith("at the calibration after a trial, processes that NVML")
    assert found["health"]["foreign_memory_bytes"] == 2 << 30


@pytest.mark.parametrize(
    ("settings", "locked"),
    [
        ({"sm_mhz": 1500, "trial.sm_mhz": 1492, "trial.throttle_reasons": POWER_CAP}, True),
        ({"sm_mhz": 1500, "later2.sm_mhz": 1485}, True),
        ({"sm_mhz": 1500, "later2.sm_mhz": 1484}, False),
        ({"sm_mhz": 1500, "later5.sm_mhz": 1200, "trial.sm_mhz": 1500}, True),
        (
            {
                **HELD_BACK,
                "later5.sm_mhz": 1500,
                "later5.throttle_reasons": 0,
                "trial.sm_mhz": 1500,
            },
            True,
        ),
        ({"sm_mhz": 1950}, False),
        ({"throttle_reasons": POWER_CAP}, False),
    ],
    ids=["dip", "steady", "unsteady", "after sentinels", "passing", "near the top", "at the top"],
)
def test_a_lock_is_told_from_free_clocks_and_the_gpu_is_clean(machine, settings, locked):
    machine.configure(**settings)
    found = machine.time()

    assert found["environment"]["spec"]["settings"]["clocksLocked"] is locked
    assert found["unclean"] is None


def test_a_lock_that_cannot_be_told_is_not_called_unlocked(machine):
    machine.configure(**HELD_BACK)
    found = machine.time()

    assert "clocksLocked" not in found["environment"]["spec"]["settings"]
    assert "unknown whether the GPU's clocks are locked" in found["unclean"]
    assert "with clocks that may be locked" in machine.run_time().stdout
    assert machine.histories() == []


@pytest.mark.parametrize("xid", [68, 109])
def test_an_xid_of_the_kernels_making_is_no_hardware_fault(machine, xid):
    found = machine.time(body=ILLEGAL_ADDRESS, then={"xid": xid}, status=1)

    assert (found["status"], found["unclean"]) == ("runtime_error", None)
    assert found["health"]["xids"] == [xid]


@pytest.mark.parametrize(
    ("body", "then", "reason"),
    [
        (CRASH, {"xid": 79}, "Xid 79 (the GPU has fallen off the bus)"),
        (CRASH, {"ecc_errors": 1}, "uncorrected ECC errors rose from 0 to 1"),
        (CRASH, {"nvml_error": GPU_IS_LOST}, "GPU is lost"),
        (HANG, {"xid": 119}, "Xid 119"),
        ("", {"sm_mhz": 1500}, "has clocks locked at 1500/3996 MHz, and had unlocked clocks"),
        ("", {"power_limit_w": 300}, "powerLimitWatts is 300, and was 1000"),
    ],
)
def test_what_a_trial_cannot_report_is_seen_from_outside(machine, body, then, reason):
    assert reason in machine.time(body=body, then=then, status=1 if body else 0)["unclean"]


def test_a_killed_trial_is_followed_by_a_calibration(machine):
    then = {"xid": 45, "compute_sentinel_ns": 9_000_000}
    found = machine.time("--timeout", "1s", body=HANG, then=then, status=1)

    assert (found["status"], found["unclean"]) == ("timeout", None)
    assert "after a trial, the compute sentinel took 9" in found["health"]["calibration"]


def test_a_hardware_fault_that_fails_the_driver_is_unclean(machine):
    machine.configure(uncorrectable=1)

    assert "ECC errors rose" in machine.time(then={"ecc_errors": 2}, status=1)["unclean"]


def test_a_disturbed_job_gets_no_more_trials_than_a_rerun_needs(machine, tmp_path):
    machine.configure(**{"trial.foreign_processes": 1})
    # Each trial adds a byte to a file, and its kernel takes longer with every byte.
    body = f"""static long trial;
    if (!trial) {{
        FILE *count = fopen("{tmp_path}/count", "a");
        fputc('.', count);
        trial = 1 + ftell(count) % 9;
        fclose(count);
    }}
    span_ns *= trial;"""

    assert machine.time(body=body)["trials"] == 9
    assert machine.time("--record", tmp_path / "record.json", body=body, status=1)["trials"] == 3


def test_health_is_joined_by_uuid(machine, monkeypatch):
    machine.configure(gpus=2, **{"gpu0.foreign_processes": 1, "gpu1.temperature_c": 55})

    assert "1 other process" in machine.time("--device", "cuda:0")["unclean"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,0")
    found = machine.time("--device", "cuda:0", then={"gpu0.xid": 79})
    assert (found["unclean"], found["health"]["temperature_c"]) == (None, [55, 55])
    assert [path.name[:40] for path in machine.histories()] == [uuid_of(1)]


def test_sentinels_are_held_to_the_history_until_it_is_removed(machine, tmp_path):
    machine.time()
    machine.time()
    (history,) = machine.histories()
    learned = history.read_text()
    machine.configure(bandwidth_sentinel_ns=150_000)

    refused = machine.run_time("--record", tmp_path / "record.json", status=1)
    assert "bandwidth sentinel took 1.20 ms, and its limits are 909 µs to 1.10 ms" in refused.stderr
    assert f"remove {history}" in refused.stderr
    assert "trial 1" not in refused.stderr
    assert "bandwidth sentinel" in machine.time()["unclean"]
    assert history.read_text() == learned

    history.write_text("{")
    assert "history cannot be read" in machine.time()["unclean"]
    history.unlink()
    assert machine.time()["unclean"] is None


def test_each_driver_and_lock_has_a_history_of_its_own(machine):
    for settings in ({}, {"driver": "590.1"}, {"sm_mhz": 1500}):
        machine.configure(**settings)
        machine.time()

    assert len(machine.histories()) == 3


@pytest.mark.parametrize(
    ("settings", "profile", "reason"),
    [
        ({}, "sol-execbench-v1.1", "needs clocks locked at 1500/3996 MHz"),
        ({"sm_mhz": 1500}, "reprise-cuda-v1", "needs unlocked clocks"),
        (HELD_BACK, "reprise-cuda-v1", "unknown whether the GPU's clocks are locked"),
        ({"mig": 1}, "reprise-cuda-v1", "is a MIG slice"),
        ({"foreign_processes": 1}, "reprise-cuda-v1", "unfit: at calibration, 1 other process"),
        ({"trial.throttle_reasons": THERMAL}, "reprise-cuda-v1", "unclean: thermal throttling"),
    ],
)
def test_a_misleading_record_is_refused(machine, tmp_path, settings, profile, reason):
    machine.configure(**settings)
    record = tmp_path / "record.json"

    assert reason in machine.run_time("--profile", profile, "--record", record, status=1).stderr
    assert not record.exists()


def test_a_foreign_process_that_the_sandbox_hides_from_the_trial_is_counted(machine):
    then = {"foreign_processes": 1, "trial.foreign_processes": 0}
    stay = "static int calls; if (!calls++) sleep(1);"
    found = json.loads(machine.run_time("--json", body=stay, then=then).stdout)

    assert found["health"]["foreign_processes"] == 1


def test_time_can_be_stopped_while_nvml_hangs(machine):
    folder = machine.package(machine.source(CRASH, nvml_hang=1))
    command = [BIN / "reprise-worker", "time", folder]
    settings = machine.standin.folder / "standin.conf"

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: "nvml_hang" in settings.read_text(), "the kernel")
        process.terminate()
        assert "stopped by a signal" in process.communicate(timeout=30)[1]


@pytest.mark.parametrize(
    ("body", "then", "verdict", "reason"),
    [
        (ILLEGAL_ADDRESS, {"xid": 31}, "failed", "illegal memory access"),
        (WRONG, {"xid": 48}, "unclean", "Xid 48 (double-bit ECC error)"),
        (WRONG, {"foreign_processes": 1}, "incorrect", "incorrect_numerical"),
        ("", {"launch_sentinel_ns": 4000}, "unclean", "launch sentinel took 800 µs, and its limit"),
    ],
)
def test_verdicts_follow_the_table(site, machine, body, then, verdict, reason):
    machine.publish(site, "record", machine.source(body, **then), harness=OWN_PROFILE)
    machine.start(site)
    site.cli("enqueue", "c")

    found = first_rerun(site)
    assert found[0] == verdict and reason in found[1]
    health = json.loads(signed_reruns(site)[0])["predicate"]["health"]
    assert health.get("xids") == ([then["xid"]] if "xid" in then else None)


def test_locked_clocks_are_advertised_and_get_a_sol_job(site, machine):
    machine.configure(gpus=2, **{"gpu1.sm_mhz": 1500})
    machine.publish(site, "locked", machine.source())
    machine.publish(site, "free", machine.source("(void)0;"), harness=OWN_PROFILE)
    machine.start(site)
    site.cli("enqueue", "c", "--wait")

    assert locks(site) == [(None, None), B200_LOCK]
    assert site.standing("locked") == site.standing("free") == ("verified", False)
    statements = signed_reruns(site)
    reruns = sorted(
        (json.loads(s)["predicate"] for s in statements), key=lambda r: r["slot"]["index"]
    )
    assert [rerun["health"]["sm_mhz"] for rerun in reruns] == [[1965, 1965], [1500, 1500]]
    assert all(set(r["health"]["sentinel_ns"]) == {"before", "after", "usual"} for r in reruns)
    assert not any(b"GPU-a" in statement for statement in statements)
    assert len(list((site.folder / "gpu/calibration").iterdir())) == 2


def test_changed_clocks_are_advertised_again_before_any_trial(site, machine):
    machine.publish(site, "free", machine.source("(void)0;"), harness=OWN_PROFILE)
    machine.publish(site, "locked", machine.source())
    machine.start(site)
    wait_for(lambda: locks(site) == [(None, None)], "the slot")
    machine.configure(sm_mhz=1500)
    site.cli("enqueue", "c")

    assert first_rerun(site)[0] == "match"
    assert locks(site) == [B200_LOCK]
    assert site.standing("locked")[0] == "verified"
    assert attempts(site)[0][0] == "released" and "and had unlocked clocks" in attempts(site)[0][1]
    assert (site.folder / "reprise-coordinator-0.log").read_text().count("gpu joined") == 1


def test_an_unfit_slot_wastes_no_job_and_comes_back(site, machine):
    machine.configure(foreign_processes=1)
    machine.publish(site, "record", machine.source(), harness=OWN_PROFILE)
    worker = machine.start(site)
    site.cli("enqueue", "c")
    worker.wait_for_log("is quarantined until it passes a calibration", times=2)

    assert [outcome for outcome, _ in attempts(site)] == ["released"]
    assert site.column("SELECT started_at FROM reprise.attempts") == [None]
    machine.configure(foreign_processes=None)
    assert first_rerun(site)[0] == "match"


def start_on_gpu(rig):
    rig.init(device="cuda")
    rig.start()


def quarantined(rig):
    return "is quarantined" in rig.log.read_text()


def give_to_gpu(rig, machine, attempt, body="", profile=OWN_PROFILE[1], **then):
    folder = machine.package(machine.source(body, **then), f"package-{attempt}")
    rig.leader.give(attempt, folder, profile=profile)


def test_a_failed_calibration_after_a_crash_quarantines_also_across_a_restart(rig, machine):
    start_on_gpu(rig)
    give_to_gpu(rig, machine, 1, CRASH, foreign_processes=1)
    rig.leader.expect_pauses("at the calibration after a trial")
    rig.kill()

    rig.start()
    assert rig.leader.expect("heartbeat")["paused"] == [0]
    rig.leader.expect_pauses("at calibration")
    machine.configure(foreign_processes=None)
    rig.leader.expect_pauses()
    assert not list(rig.home.glob("quarantine/*"))


def test_a_hardware_fault_quarantines_the_slot_and_spares_the_job_held_ahead(rig, machine):
    start_on_gpu(rig)
    give_to_gpu(rig, machine, 1, xid=48)
    give_to_gpu(rig, machine, 2)

    assert rig.leader.reruns(1)[0]["health"]["xids"] == [48]
    assert not rig.leader.expect("release", attempt=2).get("fault")
    assert not rig.leader.all("progress", attempt=2, phase="started")
    rig.leader.expect_pauses("Xid 48")
    rig.leader.resumes += 1
    rig.leader.expect_pauses()


def test_three_unclean_jobs_in_a_row_quarantine_the_slot(rig, machine):
    machine.configure(**{"trial.foreign_processes": 1})
    start_on_gpu(rig)
    for attempt in (1, 2, 3):
        assert rig.leader.next_heartbeat()["paused"] == []
        give_to_gpu(rig, machine, attempt)
        assert rig.leader.reruns(attempt)[0]["health"]["foreign_processes"] == 1

    rig.leader.expect_pauses("3 jobs in a row were unclean")


def test_dips_under_the_power_cap_quarantine_nothing(rig, machine):
    machine.configure(sm_mhz=1500)
    start_on_gpu(rig)
    rig.leader.expect("hello")
    machine.configure(**HELD_BACK)
    for attempt in (1, 2, 3):
        give_to_gpu(rig, machine, attempt, profile="sol-execbench-v1.1")
        wait_for(
            lambda n=attempt: f"attempt {n}: 1 of 1" in rig.log.read_text() or quarantined(rig),
            "it",
        )
        assert not quarantined(rig)
        assert rig.leader.reruns(attempt)[0]["health"]["sm_mhz"] == [1400, 1400]

    assert rig.leader.next_heartbeat()["paused"] == []


def test_a_slot_whose_lock_is_unknown_takes_no_job_until_it_is_known(rig, machine):
    machine.configure(**HELD_BACK)
    start_on_gpu(rig)
    assert rig.leader.expect("heartbeat")["paused"] == [0]
    rig.leader.expect_pauses("unknown whether the GPU's clocks are locked")
    give_to_gpu(rig, machine, 1)
    assert not rig.leader.expect("release", attempt=1).get("fault")

    # A probe that read the old clock, and then no throttling, would take the GPU for unlocked.
    machine.configure(sm_mhz=1500)
    children = Path(f"/proc/{rig.process.pid}/task/{rig.process.pid}/children")
    earlier = set(children.read_text().split())
    wait_for(lambda: not earlier & set(children.read_text().split()), "the probe's end")
    machine.configure(throttle_reasons=None)
    rig.leader.expect_pauses()
    rig.wait_for_log("advertised again, with clocks locked at 1500/3996 MHz")
    assert not quarantined(rig)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core")
def test_one_calibration_serves_two_jobs_that_follow_each_other(rig, machine):
    start_on_gpu(rig)
    gate = f'while (access("{rig.folder}/gate", F_OK)) usleep(1000);'
    give_to_gpu(rig, machine, 1, gate)
    give_to_gpu(rig, machine, 2)
    rig.leader.expect("progress", attempt=2, phase="built")
    rig.open_gate()

    first, second = (rig.leader.reruns(n)[0]["health"] for n in (1, 2))
    assert second["sentinel_ns"]["before"] == first["sentinel_ns"]["after"]
    assert "after" in second["sentinel_ns"] and "calibration" not in second
    (history,) = rig.home.glob("calibration/*")
    assert len(json.loads(history.read_text())["sentinel_ns"]) == 3


def test_cancel_stops_a_running_trial(site, machine, tmp_path):
    note = tmp_path / "pid"
    body = f'FILE *f = fopen("{note}", "w"); fprintf(f, "%d\\n", getpid()); fclose(f); {HANG}'
    machine.publish(site, "record", machine.source(body), harness=OWN_PROFILE)
    worker = machine.start(site, "--lease", "3s")
    site.cli("enqueue", "c")
    wait_for(lambda: note.exists() and note.read_text().endswith("\n"), "the kernel")
    children = Path(f"/proc/{worker.process.pid}/task/{worker.process.pid}/children")
    first = set(children.read_text().split())
    assert first & set(map(str, processes_naming(site.folder / "gpu/scratch")))

    # The coordinator cancels an attempt whose lease ran out.
    worker.process.send_signal(SIGSTOP)
    wait_for(lambda: attempts(site)[0][0] == "lost", "the end of the lease")
    worker.process.send_signal(SIGCONT)
    worker.wait_for_log("attempt 1 is cancelled")
    wait_for(lambda: not first & set(children.read_text().split()), "the trial and the watch to go")
    assert site.sql("SELECT * FROM reprise.reruns") == []
    worker.kill()  # A drain would wait for the job's next attempt.


def test_a_result_of_several_chunks_arrives_whole(site, machine):
    sizes, source = range(1, 33), machine.source()
    records = [
        bundle(f"r{i}", SPAN_NS, sizes=sizes, source=source, harness=OWN_PROFILE) for i in range(28)
    ]
    site.cli("import", "-", input="".join(json.dumps(record) + "\n" for record in records))
    site.cli("package", "add", machine.package(source, sizes=sizes))
    machine.start(site)
    site.cli("enqueue", "c", "--wait")

    assert len(attempts(site)) == 2  # The problem's first eight records, and the rest.
    assert sum(map(len, signed_reruns(site)[8:])) > 512 << 10
    assert site.column("SELECT verdict FROM reprise.reruns") == ["match"] * 28


def test_local_up_deals_two_gpus_out_to_two_workers(machine, tmp_path):
    machine.configure(gpus=2, **{"gpu1.sm_mhz": 1500})
    folder = tmp_path / "fleet"
    try:
        run("reprise", "local", "up", "--dir", folder, "--workers", 2)
        url = json.loads(run("reprise", "local", "env", "--dir", folder, "--json").stdout)
        with psycopg.connect(url["REPRISE_DATABASE_URL"]) as connection:
            query = "SELECT slot, kind, locked_sm_mhz FROM reprise.slots ORDER BY worker"
            assert connection.execute(query).fetchall() == [(0, "cuda", None), (0, "cuda", 1500)]
    finally:
        run("reprise", "local", "down", "--dir", folder)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        ("nvml.nvmlShutdown(); read(gpu)", "NVML is not started"),
        ("read(byref(mhz))", "a bad handle"),
        ("nvml.nvmlEventSetFree(gpu)", "a bad event set"),
        ("nvml.nvmlInit()", "nvmlInit has the old ABI"),
        ("nvml.nvmlDeviceSetGpuLockedClocks(gpu, 1500, 1500)", "would change a setting"),
    ],
)
def test_the_nvml_stand_in_numbers_in_reverse_and_aborts_on_misuse(standin, misuse, message):
    standin.configure(gpus=2, **{"gpu1.sm_mhz": 1500})
    script = f"""
from ctypes import *
nvml, gpu, mhz = CDLL("libnvidia-ml.so.1"), c_void_p(), c_uint()
def read(device): nvml.nvmlDeviceGetClockInfo(device, 1, byref(mhz))
nvml.nvmlInit_v2()
nvml.nvmlDeviceGetHandleByIndex_v2(0, byref(gpu))
read(gpu)
print(mhz.value, flush=True)
{misuse}
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )

    assert (done.returncode, done.stdout) == (-SIGABRT, "1500\n")
    assert message in done.stderr
