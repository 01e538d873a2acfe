"""What the worker does beside a trial, and what it never does, told by the order of events."""

import contextlib
import itertools
import json
import os
import shutil
from pathlib import Path

import pytest
from harness import run, wait_for, write_json
from posing_coordinator import rig_fixture  # noqa: F401
from processes import processes_naming

needs_a_spare_core = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core")


def trial_processes(rig):
    """Their cores, by process id."""
    found = {}
    for pid in processes_naming(rig.home / "scratch"):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text() == "reprise-trial\n":
                found[pid] = os.sched_getaffinity(pid)
    return found


def wait_for_processes(rig, count):
    wait_for(lambda: len(trial_processes(rig)) == count, f"{count} trial processes")


def assert_one_at_a_time(rig, *names):
    notes = rig.notes()
    assert [note[0] for note in notes] == ["load", "exit"] * (len(notes) // 2)
    assert tuple(name for name, _ in itertools.groupby(note[1] for note in notes)) == names


@needs_a_spare_core
def test_the_next_job_is_built_and_the_next_trials_are_held_while_one_runs(rig):
    rig.start()
    assert rig.leader.expect("hello")["slots"][0]["ahead"] == 1
    rig.run_gated()
    rig.leader.give(2, rig.package("next"))
    rig.leader.expect("progress", attempt=2, phase="built")
    wait_for_processes(rig, 3)

    ((_, name, count, core),) = wait_for(rig.notes, "the kernel")
    assert (name, count) == ("gated", "1")
    assert len(rig.leader.all("progress", phase="started")) == 1
    early = trial_processes(rig)
    assert [int(core) in cores for cores in early.values()].count(True) == 1
    assert int(core) not in os.sched_getaffinity(rig.process.pid)

    rig.open_gate()
    assert [rig.leader.reruns(n)[0]["status"] for n in (1, 2)] == ["passed", "passed"]
    assert_one_at_a_time(rig, "gated", "next")
    wait_for_processes(rig, 0)
    wait_for(lambda: not list(rig.home.glob("scratch/*")), "an empty scratch folder")


@needs_a_spare_core
def test_the_held_process_is_the_one_that_runs_next(rig):
    rig.start()
    rig.run_gated()
    wait_for_processes(rig, 2)
    first = set(trial_processes(rig))
    rig.leader.give(2, rig.package("next", gated=True))
    wait_for_processes(rig, 3)
    (held,) = set(trial_processes(rig)) - first

    rig.leader.send("cancel", attempt=1, reason="its campaign is cancelled")
    wait_for(lambda: len(rig.notes()) == 2, "the next kernel")
    assert trial_processes(rig)[held] == {int(rig.notes()[1][3])}


@needs_a_spare_core
def test_attempts_run_by_their_ids_and_one_taken_back_never_runs(rig):
    rig.start()
    rig.run_gated()
    rig.leader.give(4, rig.package("fourth"))
    rig.leader.expect("progress", attempt=4, phase="built")
    rig.leader.give(2, rig.package("second"))
    rig.leader.give(3, rig.package("third"))
    wait_for_processes(rig, 4)
    rig.leader.send("cancel", attempt=2, reason="another slot is idle")
    rig.leader.expect("progress", attempt=3, phase="built")
    rig.open_gate()

    rig.leader.expect("result", attempt=4)
    assert_one_at_a_time(rig, "gated", "third", "fourth")
    assert not rig.leader.all("progress", attempt=2, phase="started")


@needs_a_spare_core
def test_a_job_further_back_is_built_and_holds_a_process_only_when_it_is_next(rig):
    rig.start()
    rig.run_gated()
    for attempt in (2, 3, 4):
        rig.leader.give(attempt, rig.package(f"kernel-{attempt}"))
    rig.leader.give(5, rig.package("kernel-4"))
    rig.leader.give(6, rig.package("last"))
    rig.leader.expect("progress", attempt=6, phase="built")
    wait_for_processes(rig, 3)
    before = set(trial_processes(rig))

    assert {each["attempt"] for each in rig.leader.all("progress", phase="built")} == {
        1,
        2,
        3,
        4,
        6,
    }
    rig.leader.send("cancel", attempt=2, reason="another slot is idle")
    wait_for(lambda: set(trial_processes(rig)) - before, "a process for the third")
    wait_for_processes(rig, 3)


def start_with_compiler(rig, script, *prefix):
    """The script runs before each compilation of a kernel that has `script` in its source."""
    compiler = rig.folder / "tools/cc"
    compiler.parent.mkdir()
    compiler.write_text(
        f"#!/bin/sh\nif grep -qs script kernel.c; then {script}; fi\n"
        f'exec {shutil.which("cc")} "$@"\n'
    )
    compiler.chmod(0o755)
    rig.start(*prefix, PATH=f"{compiler.parent}:{os.environ['PATH']}")


@needs_a_spare_core
def test_a_slot_asks_for_more_jobs_while_a_build_lasts_on_the_spare_cores(rig):
    start_with_compiler(rig, "sleep 600")
    assert rig.leader.expect("heartbeat")["ahead"] == [1]
    rig.leader.give(1, rig.package("slow", "/* script */"))

    wait_for(lambda: rig.leader.next_heartbeat()["ahead"][0] >= 3, "a wish for more")
    assert rig.metric("slot_jobs_ahead") >= 3 and rig.metric("builds") == 1
    for attempt in (2, 3):
        rig.leader.give(attempt, rig.package(f"slow-{attempt}", "/* script */"))
    wait_for(lambda: rig.metric("builds") == 3, "all builds at once")
    compiling = wait_for(lambda: processes_naming(rig.folder / "tools/cc"), "the compiler")
    assert all(os.sched_getaffinity(p) == os.sched_getaffinity(rig.process.pid) for p in compiling)


@needs_a_spare_core
def test_no_build_starts_early_while_others_keep_the_spare_core_busy(rig):
    two = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    spinning = rig.folder / "spinning"
    start_with_compiler(rig, f">{spinning}; while :; do :; done", "taskset", "--cpu-list", two)
    for attempt in (1, 2):
        rig.leader.give(attempt, rig.package(f"hard-{attempt}", "/* script */"))
    wait_for(spinning.exists, "a compiler")
    rig.leader.give(3, rig.package("third"))
    rig.leader.expect("progress", attempt=3, phase="fetched")
    for _ in range(10):
        rig.leader.next_heartbeat()
    assert rig.metric("builds") == 2 and not rig.leader.all("progress", phase="built")

    rig.leader.send("cancel", attempt=2, reason="another slot is idle")
    rig.leader.expect("progress", attempt=3, phase="built")


@needs_a_spare_core
def test_a_build_that_is_killed_beside_others_is_made_again_without_a_fault(rig):
    gate, killed = rig.folder / "build-gate", rig.folder / "killed"
    start_with_compiler(
        rig,
        f"until [ -f {gate} ]; do sleep 0.01; done; "
        f"[ -f {killed} ] || {{ touch {killed}; kill -9 $$; }}",
    )
    rig.run_gated()
    rig.leader.give(3, rig.package("third"))
    rig.leader.give(4, rig.package("early", "/* script */"))
    rig.leader.expect("progress", attempt=3, phase="built")
    wait_for(lambda: rig.metric("builds") == 1, "the early build")
    rig.leader.give(2, rig.package("second"))
    rig.leader.expect("progress", attempt=2, phase="built")
    gate.touch()
    rig.wait_for_log("attempt 4 will be built again")
    rig.open_gate()

    assert rig.leader.reruns(4)[0]["status"] == "passed"
    assert not rig.leader.all("release")


def test_the_independent_check_is_one_process_and_never_loads_the_solution(rig):
    """The reference notes each process that loads it, as the kernel does."""
    folder = rig.package("kernel")
    noting = f"""
        #include <stdio.h>
        __attribute__((constructor)) static void note_reference(void)
        {{
            FILE *notes = fopen("{rig.folder}/references", "a");
            fputs("loaded\\n", notes);
            fclose(notes);
        }}
    """
    definition = json.loads((folder / "definition.json").read_text())
    definition["reference"]["sources"].append({"path": "noting.c", "content": noting})
    write_json(folder / "definition.json", definition)
    rig.start()
    rig.leader.give(1, folder, records=[(0,), (1,)])
    trials = max(len(rerun["cases"][0]["trials"]) for rerun in rig.leader.reruns(1))

    assert len((rig.folder / "references").read_text().split()) == trials + 1
    assert [note[0] for note in rig.notes()].count("load") == trials


def test_a_process_held_for_a_case_that_has_crashed_is_replaced(rig):
    rig.start()
    folder = rig.package("kernel", "if (n == 64) __builtin_trap();")
    rig.leader.give(1, folder, records=[(0,), (1,)])

    assert [rerun["status"] for rerun in rig.leader.reruns(1)] == ["runtime_error", "passed"]
    assert (
        len(rig.leader.all("progress", phase="started"))
        == len(rig.leader.reruns(1)[1]["cases"][0]["trials"]) + 1
    )


def test_with_one_core_nothing_is_done_beside_a_trial(rig):
    core = min(os.sched_getaffinity(0))
    rig.start("taskset", "--cpu-list", str(core))
    rig.run_gated()
    rig.leader.give(2, rig.package("next"))
    rig.leader.expect("progress", attempt=2, phase="fetched")
    assert len(trial_processes(rig)) == 1
    rig.open_gate()

    rig.leader.expect("result", attempt=2)
    steps = [(step["attempt"], step["phase"]) for step in rig.leader.all("progress")]
    assert (1, "trial") not in steps[steps.index((2, "built")) :]
    assert {note[3] for note in rig.notes()} == {str(core)}
    assert "does not work ahead" in rig.log.read_text()


def test_time_gives_a_host_trial_one_core_as_a_worker_does(rig):
    run("reprise-worker", "time", rig.package("kernel"), "--device", "host")

    assert {note[2] for note in rig.notes()} == {"1"}


def test_only_what_the_coordinator_schedules_by_has_a_message_of_its_own(rig):
    rig.start()
    rig.leader.give(1, rig.package("a"))
    rig.leader.expect("result", attempt=1)

    steps = rig.leader.all("progress")
    assert [step["sequence"] for step in steps] == list(range(1, len(steps) + 1))
    assert steps[-1]["phase"] == "trial"
    apart = [step["phase"] for step in steps if "carried" not in step]
    assert apart == ["built", "started"]
