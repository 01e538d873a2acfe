"""Which GPUs a worker opens, and that it waits for one that is late. On the stand-ins."""

import socket
import subprocess

import pytest
from harness import BIN, run, wait_for
from posing_coordinator import rig_fixture  # noqa: F401
from standin import uuid_of
from test_health import machine  # noqa: F401

SYSTEM_NOT_READY, DEVICES_UNAVAILABLE = 802, 46
WAITING = "waiting, since the GPU is not ready"


def test_a_worker_opens_only_the_gpus_that_it_is_given(standin, rig):
    standin.configure(gpus=4, others=0b0101)
    rig.init("--device", "cuda:3", device="cuda:1")
    rig.start()

    assert {slot["id"] for slot in rig.leader.expect("hello")["slots"]} == {uuid_of(1), uuid_of(3)}


@pytest.mark.parametrize(
    ("words", "others"),
    [(["--device", "cuda:1"], 0b101), (["--device", "cuda"], 0b110), ([], 0b110)],
)
def test_time_opens_only_the_gpu_that_it_times_on(machine, words, others):  # noqa: F811
    machine.configure(gpus=3, others=others)

    assert machine.time(*words)["status"] == "passed"


def test_a_gpu_that_is_missing_or_another_jobs_is_refused(machine, monkeypatch):  # noqa: F811
    machine.configure(gpus=2, others=0b11)
    assert "this machine has 2 GPUs" in machine.run_time("--device", "cuda:2", status=1).stderr

    monkeypatch.setenv("SLURM_JOB_ID", "1")
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    assert "not given to this job" in machine.run_time("--device", "cuda:1", status=1).stderr


@pytest.mark.parametrize("words", [["cuda", "x"], ["host", "0"], ["cuda", "0", "--first"]])
def test_a_probe_refuses_a_choice_that_makes_no_sense(words):
    assert "GPU's number" in run("reprise-trial", "probe", *words, status=2).stderr


@pytest.mark.parametrize(
    "late",
    [{"init_error": SYSTEM_NOT_READY}, {"init_error": DEVICES_UNAVAILABLE}, {"unavailable": 1}],
)
def test_a_worker_waits_for_a_late_gpu_and_keeps_systemd_waiting(standin, rig, late):
    rig.init(device="auto")
    standin.configure(**late)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(rig.sockets / "notify"))
        systemd.settimeout(60)
        rig.start(NOTIFY_SOCKET=str(rig.sockets / "notify"))
        assert systemd.recv(4096).startswith(b"STATUS=the GPU is not ready")
        assert systemd.recv(4096).startswith(b"EXTEND_TIMEOUT_USEC=")
    standin.configure(**dict.fromkeys(late))

    assert [slot["kind"] for slot in rig.leader.expect("hello")["slots"]] == ["cuda"]


def test_a_signal_ends_the_wait_and_a_pilot_gives_up(standin, rig):
    rig.init(device="auto")
    standin.configure(init_error=SYSTEM_NOT_READY)
    for option in ("--for", "--idle"):
        pilot = run("reprise-worker", "run", "--dir", rig.home, option, "1s", status=1)
        assert "gave up waiting: the GPU is not ready" in pilot.stderr

    rig.start()
    rig.wait_for_log(WAITING)
    rig.process.terminate()
    rig.wait_for_exit()
    assert not rig.leader.all("hello")


@pytest.mark.parametrize("command", ["init", "time"])
def test_a_command_waits_for_a_late_gpu(machine, tmp_path, command):  # noqa: F811
    link = ["--coordinator", f"ipc://{tmp_path}/nobody", f"--coordinator-key={'a' * 40}"]
    words = {
        "init": ["--dir", tmp_path / "worker", *link],
        "time": [machine.package(machine.source())],
    }[command]
    machine.configure(init_error=SYSTEM_NOT_READY)
    log = tmp_path / "log"
    with log.open("w") as errors:
        process = subprocess.Popen(
            [BIN / "reprise-worker", command, *words], stdout=subprocess.PIPE, stderr=errors
        )
    with process:
        wait_for(lambda: WAITING in log.read_text() or process.poll() is not None, "the wait")
        machine.configure(init_error=None)
        assert b"NVIDIA B200" in process.communicate(timeout=120)[0]
