"""The worker as a pilot job. tests/slurm/run has the same under a real Slurm."""

import os
import signal
import subprocess

import pytest
from harness import ROOT, run, wait_for
from posing_coordinator import rig_fixture  # noqa: F401
from processes import processes_naming
from standin import uuid_of

JOB = {"SLURM_JOB_ID": "7"}


def test_an_idle_worker_leaves_only_once_its_spool_is_delivered(rig, tmp_path):
    scratch = tmp_path / "node"
    scratch.mkdir()
    rig.leader.acks = False
    rig.start(options=("--scratch", scratch))
    rig.leader.give(1, rig.package("kernel"))
    assert rig.leader.reruns(1)[0]["status"] == "passed"
    assert list(scratch.glob("*/cache/builds/*")) and not (rig.home / "cache").exists()
    rig.process.send_signal(signal.SIGINT)
    rig.process.terminate()
    rig.wait_for_exit()
    assert not list(scratch.iterdir())

    rig.start(options=("--idle", "1ms"))
    for _ in range(3):
        assert not rig.leader.next_heartbeat()["stopping"]
    rig.leader.send("ack", attempt=1)
    rig.wait_for_exit()
    rig.leader.expect("bye")
    assert not list(rig.home.glob("spool/*.jsonl"))


def test_a_job_that_overruns_the_workers_time_is_handed_back_without_fault(rig):
    folder = rig.package("gated", gated=True)
    # On a slow machine the time may be up before the trial starts.
    for seconds in (2, 6, 20, 60):
        rig.start(options=("--for", f"{seconds}s"))
        wait_for(lambda: rig.leader.all("heartbeat") or rig.process.poll() is not None, "it")
        if rig.leader.all("heartbeat"):
            rig.leader.give(seconds, folder)
        rig.wait_for_exit()
        if rig.leader.all("progress", phase="started"):
            break
    rig.leader.expect("release", attempt=seconds, fault=False, reason="the worker's time is up")
    left = [message["left_ms"] for message in rig.leader.all("heartbeat")]
    assert left == sorted(left, reverse=True) and seconds * 1000 >= left[0] > left[-1] > 0
    rig.leader.expect("heartbeat", stopping=True, paused=[0])


def test_a_trial_that_the_batch_system_ends_is_no_failure_of_its_kernel(rig):
    rig.start(options=("--for", "1h"))
    rig.leader.give(1, rig.package("broken", "__builtin_trap();"))
    assert rig.leader.reruns(1)[0]["status"] == "runtime_error"

    rig.run_gated(2)
    rig.process.send_signal(signal.SIGSTOP)
    for pid in processes_naming(rig.home / "scratch"):
        subprocess.run(["kill", "-KILL", str(pid)], check=False, capture_output=True)
    rig.process.terminate()
    rig.process.send_signal(signal.SIGCONT)
    rig.wait_for_exit()
    rig.leader.expect("release", attempt=2, fault=False)
    assert not rig.leader.all("result", attempt=2)


def test_a_wrong_output_is_delivered_even_while_the_worker_is_being_stopped(rig):
    rig.start(options=("--for", "1h"))
    rig.leader.give(1, rig.package("wrong", "n--; y[n] = 2 * x[n] + 100;", gated=True))
    rig.leader.expect("progress", attempt=1, phase="started")
    rig.process.terminate()
    rig.wait_for_log("draining")
    rig.open_gate()
    assert rig.leader.reruns(1)[0]["status"] == "incorrect_numerical"


# The stand-in's order along the bus, which is Slurm's and NVML's, is the reverse of its own.
@pytest.mark.parametrize(
    ("variables", "denied", "given"),
    [
        ({"CUDA_VISIBLE_DEVICES": "2,0"}, 0, [2, 0]),
        ({**JOB, "CUDA_VISIBLE_DEVICES": uuid_of(1)}, 0, [1]),
        ({**JOB, "CUDA_VISIBLE_DEVICES": "0", "SLURM_JOB_GPUS": "0"}, 0, [3]),
        ({**JOB, "CUDA_VISIBLE_DEVICES": "0", "SLURM_JOB_GPUS": "2"}, 0b1101, [1]),
        ({**JOB, "SLURM_JOB_GPUS": "1,3"}, 0, [2, 0]),
        ({**JOB, "SLURM_JOB_GPUS": "1,3"}, 0b1010, [2, 0]),
        ({**JOB, "SLURM_JOB_GPUS": "1,3", "SLURM_STEP_GPUS": "3"}, 0, [0]),
    ],
)
def test_only_the_gpus_that_were_given_are_touched(standin, rig, variables, denied, given):
    rig.init()
    conf = rig.home / "worker.conf"
    conf.write_text(conf.read_text().replace("device = host", "device = cuda"))
    standin.configure(gpus=4, denied=denied, others=0b1111 - sum(1 << gpu for gpu in given))
    standin.configure(**{f"gpu{gpu}.power_limit_w": 700 + gpu for gpu in range(4)})
    rig.start(**variables)

    slots = rig.leader.expect("hello")["slots"]
    assert [slot["id"] for slot in slots] == [uuid_of(gpu) for gpu in given]
    limits = [slot["environment"]["spec"]["settings"]["powerLimitWatts"] for slot in slots]
    assert limits == [700 + gpu for gpu in given]


@pytest.mark.parametrize(
    ("variables", "why"),
    [({}, "has given this job no GPU"), ({"SLURM_JOB_GPUS": "5"}, "does not fit the 2 GPUs")],
)
def test_gpus_that_may_be_another_jobs_are_refused(standin, rig, variables, why):
    standin.configure(gpus=2)
    rig.init(device="cuda")
    standin.configure(others=0b11)
    environment = {**os.environ, **JOB, **variables}
    assert why in run("reprise-worker", "run", "--dir", rig.home, status=1, env=environment).stderr


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core")
def test_a_job_that_is_not_bound_keeps_to_as_many_cores_as_it_was_given(rig):
    rig.start(**JOB, SLURM_CPUS_ON_NODE="1")
    rig.run_gated()
    ((*_, core),) = wait_for(rig.notes, "the kernel")
    with open(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings") as file:
        siblings = int(file.read().replace(",", ""), 16)
    assert all(siblings >> own & 1 for own in os.sched_getaffinity(rig.process.pid))


@pytest.mark.parametrize(
    ("options", "status", "why"),
    [
        (("--for", "soon"), 2, "--for takes a time"),
        (("--for", "400d"), 2, "at most 366d"),
        (("--scratch", "/dev/null"), 1, "cannot make a folder in /dev/null"),
    ],
)
def test_bad_options_are_named(rig, options, status, why):
    rig.init()
    assert why in run("reprise-worker", "run", "--dir", rig.home, *options, status=status).stderr


def test_the_batch_script_takes_a_free_worker_and_first_one_with_results(tmp_path):
    """With a double for squeue, and `echo` as the worker."""
    for name in ("ann", "bob"):
        (tmp_path / name / "spool").mkdir(parents=True)
        (tmp_path / name / "worker.conf").touch()
    (tmp_path / "bob/spool/1.jsonl").touch()
    for name, body in {
        "squeue": 'case "$*" in *%L*) echo "$SLURM_JOB_ID 1-00:08:09" ;; *) echo "$JOBS" ;; esac',
        "reprise-worker": 'echo "$@"',
    }.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)

    def pilot(job, jobs):
        variables = {"PATH": f"{tmp_path}:/usr/bin:/bin", "SLURM_JOB_ID": job, "JOBS": jobs}
        command = [ROOT / "deploy/slurm/pilot.sbatch", tmp_path, "--idle=1m"]
        done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        return done.stdout or done.stderr

    rest = "--idle=1m --for 86799s --metrics off --scratch /tmp\n"
    assert pilot("1", "1 RUNNING") == f"run --dir {tmp_path}/bob {rest}"
    assert "/ann " in pilot("2", "1 SUSPENDED\n2 RUNNING")
    assert "is free" in pilot("3", "1 COMPLETING\n2 RUNNING\n3 RUNNING")
    assert "/bob " in pilot("4", "1 TIMEOUT\n2 RUNNING\n4 RUNNING")
    assert "/ann " in pilot("2", "2 RUNNING\n4 RUNNING"), "a requeued job"
    (tmp_path / "ann/quarantine/gpu.json").touch()
    assert (tmp_path / "bob/quarantine/gpu.json").exists()
