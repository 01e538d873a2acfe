"""`reprise-worker doctor`, without a GPU and on the stand-ins."""

import fcntl
import json
import os
import shutil
import subprocess

import pytest
from harness import BIN, ROOT, run, wait_for
from standin import BUILT, uuid_of

PROFILES = json.loads((ROOT / "common/profile/profiles.json").read_text())
LOCKED = {profile["name"] for profile in PROFILES if "clocks" in profile}
FREE = {profile["name"] for profile in PROFILES if profile["device"] == "cuda"} - LOCKED


def replace(path, script):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def gpus(standin, monkeypatch):
    monkeypatch.setenv("REPRISE_SANDBOX_SHOW", f"{ROOT}:{BUILT}")
    standin.configure(name="NVIDIA B200")
    return standin


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "worker"
    link = ["--coordinator", f"ipc://{tmp_path}/nobody", f"--coordinator-key={'a' * 40}"]
    run("reprise-worker", "init", "--dir", path, "--device", "host", *link)
    return path


def doctor(*arguments, **options):
    report = json.loads(run("reprise-worker", "doctor", "--json", *arguments, **options).stdout)
    return report | {device["device"]: device for device in report["devices"]}


def codes(entry):
    return [problem["code"] for problem in entry["problems"]]


def verifiable(device):
    return {profile["name"] for profile in device["profiles"] if profile["verifiable"]}


def profile_of(device, name):
    return next(profile for profile in device["profiles"] if profile["name"] == name)


def test_without_a_gpu_the_host_verifies_and_every_profile_is_answered(no_gpu, tmp_path):
    report = doctor()

    assert report["verifying"] == ["host"]
    assert report["host"]["test_kernel_ns"] > 0
    for kind in ("host", "cuda"):
        listed = [profile["name"] for profile in report[kind]["profiles"]]
        assert listed == [profile["name"] for profile in PROFILES if profile["device"] == kind]
    assert codes(report["cuda"])[0] in ("no_backend", "no_driver", "no_gpu")
    assert not verifiable(report["cuda"])
    assert codes(report["folder"]) == ["not_initialised"]
    assert not (tmp_path / "state").exists()
    assert not list((tmp_path / "cache/reprise").iterdir())


def test_without_a_compiler_nothing_can_be_verified(no_gpu, tmp_path):
    printed = run("reprise-worker", "doctor", status=1, env=os.environ | {"PATH": tmp_path}).stdout

    assert "there is no working C compiler" in printed
    assert printed.endswith("This host can verify nothing.\n")


def test_compiler_that_only_answers_for_its_version_is_found_out(no_gpu, tmp_path):
    replace(tmp_path / "cc", '[ "$1" = --version ] || { echo "error: no stdint.h"; exit 1; }')

    host = doctor(status=1, env=os.environ | {"PATH": tmp_path})["host"]

    assert codes(host) == ["kernel_failed"]
    assert "no stdint.h" in host["problems"][0]["why"]


def test_signal_ends_it_and_leaves_nothing(no_gpu, tmp_path):
    replace(tmp_path / "cc", f'[ "$1" = --version ] || {{ : >{tmp_path}/began; sleep 600; }}')
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    process = subprocess.Popen([BIN / "reprise-worker", "doctor"], env=environment)

    wait_for((tmp_path / "began").exists, "the compiler")
    process.terminate()

    assert process.wait(30) == 1
    assert not list((tmp_path / "cache/reprise").iterdir())


def test_sound_folder_is_ready_and_stays_as_it_was(no_gpu, folder):
    before = sorted(folder.iterdir())

    assert "is ready for" in run("reprise-worker", "doctor", "--dir", folder).stdout
    assert sorted(folder.iterdir()) == before


@pytest.mark.parametrize(
    ("file", "added", "code", "cause"),
    [
        ("worker.conf", "colour = red", "bad_settings", "colour"),
        ("worker.conf", "device = gpu", "bad_settings", '"gpu"'),
        ("worker.conf", "device = cuda", "no_such_device", "cuda"),
        ("signing.key", None, "bad_keys", "signing.key"),
    ],
)
def test_folder_in_which_run_would_not_start(no_gpu, folder, file, added, code, cause):
    if added:
        (folder / file).write_text((folder / file).read_text() + added + "\n")
    else:
        (folder / file).unlink()

    found = doctor("--dir", folder)["folder"]

    assert codes(found) == [code]
    assert cause in found["problems"][0]["why"]


def test_each_gpu_verifies_the_profiles_that_its_clocks_suit(gpus):
    gpus.configure(gpus=2, **{"gpu1.sm_mhz": 1500})

    report = doctor()
    free, locked = report["cuda:0"], report["cuda:1"]

    assert report["verifying"] == ["host", "cuda:0", "cuda:1"]
    assert free["test_kernel_ns"] == pytest.approx(3000)
    assert (verifiable(free), verifiable(locked)) == (FREE, LOCKED)
    assert profile_of(free, "sol-execbench-v1.1")["problems"][0]["commands"][1:] == [
        f"sudo nvidia-smi -i {uuid_of(0)} --lock-gpu-clocks=1500,1500",
        f"sudo nvidia-smi -i {uuid_of(0)} --lock-memory-clocks=3996,3996",
    ]
    release = profile_of(locked, "reprise-cuda-v1")["problems"][0]
    assert release["commands"][0] == f"sudo nvidia-smi -i {uuid_of(1)} --reset-gpu-clocks"


def test_text_names_each_profile_once_and_gives_a_shared_remedy_once(gpus):
    printed = run("reprise-worker", "doctor").stdout
    words = printed.replace(",", " ").split()

    assert [words.count(profile["name"]) for profile in PROFILES] == [1] * len(PROFILES)
    assert printed.count("--lock-gpu-clocks=1500,1500") == 1


def test_product_that_a_profile_has_no_clocks_for(gpus):
    gpus.configure(name="NVIDIA H200")

    gpu = doctor()["cuda:0"]

    assert verifiable(gpu) == FREE
    assert codes(profile_of(gpu, "sol-execbench-v1.0")) == ["no_clocks_for_product"]


@pytest.mark.parametrize(
    ("settings", "device", "code"),
    [
        ({"gpus": 0}, "cuda", "no_gpu"),
        ({"cuda_version": 11080}, "cuda", "no_driver"),
        ({"init_error": 803}, "cuda", "no_driver"),
        ({"init_error": 802}, "cuda", "not_ready"),
        ({"unavailable": 1}, "cuda:0", "not_ready"),
        ({"nvmlDeviceGetMigMode": 15}, "cuda:0", "probe_failed"),
        ({"cupti_version": 18}, "cuda", "no_cupti"),
        ({"cupti_error": 35}, "cuda:0", "machine_fault"),
        ({"mig": 1}, "cuda:0", "mig"),
        ({"foreign_processes": 2}, "cuda:0", "foreign_processes"),
        ({"unlisted_mib": 2000}, "cuda:0", "foreign_processes"),
        ({"sm_mhz": 1400, "throttle_reasons": 0x4}, "cuda:0", "clocks_unknown"),
        ({"hides_processes": 1}, "cuda:0", "unread"),
        ({"throttle_reasons": 0x20}, "cuda:0", "disturbed"),
        ({"trial.ecc_errors": 1}, "cuda:0", "hardware_fault"),
    ],
)
def test_gpu_that_can_verify_nothing_says_why(gpus, settings, device, code):
    gpus.configure(**settings)

    report = doctor()

    assert codes(report[device]) == [code]
    assert report["verifying"] == ["host"]


def test_all_that_is_missing_is_told_at_once(gpus):
    gpus.configure(cupti_version=18)
    (gpus.folder / "libnvidia-ml.so.1").unlink()
    (gpus.folder / "libnvidia-ml.so.1").write_text("no library")
    replace(gpus.folder / "nvcc", "exit 1")

    assert codes(doctor()["cuda"]) == ["no_cupti", "no_nvml", "no_nvcc"]


def test_gpu_that_computes_wrongly_verifies_nothing(gpus):
    gpus.configure(wrong_negate=1)

    gpu = doctor()["cuda:0"]

    assert (codes(gpu), verifiable(gpu)) == (["kernel_failed"], set())


@pytest.mark.parametrize("named_by", ["CUDA_HOME", "PATH"])
def test_cupti_is_found_in_this_machines_toolkit(gpus, tmp_path, monkeypatch, named_by):
    toolkit = tmp_path / "toolkit"
    (toolkit / "extras/CUPTI/lib64").mkdir(parents=True)
    for library in gpus.folder.glob("libcupti.so*"):
        library.rename(toolkit / "extras/CUPTI/lib64" / library.name)
    monkeypatch.setenv("CUDA_HOME", str(toolkit if named_by == "CUDA_HOME" else tmp_path))
    if named_by == "PATH":
        (toolkit / "bin").mkdir()
        shutil.copy(gpus.folder / "nvcc", toolkit / "bin")
        monkeypatch.setenv("PATH", f"{toolkit}/bin:{os.environ['PATH']}")

    assert verifiable(doctor()["cuda:0"]) == FREE


@pytest.mark.parametrize("named_by", ["option", "settings"])
def test_gpus_that_are_not_asked_for_are_left_alone(gpus, folder, named_by):
    gpus.configure(gpus=2, others=0b01)
    conf = folder / "worker.conf"
    if named_by == "settings":
        conf.write_text(conf.read_text().replace("device = host", "device = cuda:1"))

    report = doctor("--dir", folder, *(["--device", "cuda:1"] if named_by == "option" else []))

    assert report["verifying"] == ["host", "cuda:1"]
    assert (codes(report["cuda:0"]), codes(report["folder"])) == (["not_named"], [])


def test_gpus_of_a_running_worker_are_left_alone(gpus, folder):
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        report = doctor("--dir", folder)

    assert report["folder"]["in_use"]
    assert (codes(report["cuda:0"]), report["cuda:0"]["name"]) == (["in_use"], None)
