"""A package is blamed for a failure only where a known good one passes."""

import os
import subprocess

import pytest
from harness import wait_for
from queued import outcomes
from test_health import CRASH, OWN_PROFILE, machine  # noqa: F401 (a fixture)
from test_hosts import start_in_container
from test_worker import publish, verdicts  # noqa: F401 (a fixture)

# ruff: noqa: F811


def pause_of(site, worker):
    query = "SELECT reason FROM reprise.slots WHERE worker = %s AND state = 'quarantined'"
    return wait_for(lambda: site.column(query, worker), "the pause")[0]


def finish(site, campaign="c"):
    wait_for(lambda: site.json("status", campaign)["state"] == "done", "the campaign's end")


@pytest.fixture
def headerless(site, publish):
    """The first worker, which gets the first jobs."""
    for name in "abc":
        publish(name, f"/* {name} */")
    site.start_coordinator()
    worker = start_in_container(site, "bare", "mount -t tmpfs none /usr/include")
    site.cli("enqueue", "c")
    return worker


def test_worker_without_headers_fails_no_record(site, headerless):
    reason = pause_of(site, "bare")
    site.start_worker("whole")
    finish(site)

    assert "known good package negate-c does not build here" in reason and ".h: No such" in reason
    assert reason in headerless.log.read_text()
    assert set(site.sql("SELECT worker, status FROM reprise.reruns")) == {("whole", "passed")}
    assert site.column("SELECT max(faults) FROM reprise.jobs") == [0]


def test_slot_recovers_when_its_headers_are_back(site, headerless):
    pause_of(site, "bare")
    own = ["--user", "--preserve-credentials"] if os.geteuid() else []
    enter = ["nsenter", "--target", str(headerless.process.pid), "--mount", *own]
    subprocess.run([*enter, "umount", "/usr/include"], check=True)
    finish(site)

    headerless.wait_for_log("takes jobs again: the known good package passes again")
    assert verdicts(site) == [(name, "faster", "passed") for name in "abc"]


def test_crash_on_a_gpu_is_blamed_once_the_known_good_kernel_passes_there(site, machine):
    machine.configure(wrong_negate=1)
    machine.publish(site, "crashes", machine.source(CRASH), harness=OWN_PROFILE)
    machine.start(site)
    site.cli("enqueue", "c")

    assert "negate-cuda does not run here" in pause_of(site, "gpu")
    assert verdicts(site) == []
    machine.configure(wrong_negate=None)
    finish(site)
    assert verdicts(site) == [("crashes", "failed", "runtime_error")]
    assert outcomes(site) == ["released", "result"]


def test_compile_error_is_blamed_without_a_trial_on_the_gpu(site, machine):
    machine.configure(wrong_negate=1)
    machine.publish(site, "broken", machine.source("this is not C;"), harness=OWN_PROFILE)
    machine.start(site)
    site.cli("enqueue", "c")
    finish(site)

    assert verdicts(site) == [("broken", "failed", "compile_error")]
