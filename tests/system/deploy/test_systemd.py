"""The shipped units under a real systemd, booted once and set up as `reprise setup` advises."""

import functools
import json
import os

import pytest
from booted import SANITIZERS, machine_off, own_cgroup
from gated import gated_record
from harness import wait_for
from posing_smi import B200, PosingSmi
from samples import bundle

COORDINATOR, WORKER, CLOCKS = "reprise-coordinator", "reprise-worker", "reprise-clocks"
DAEMONS = [COORDINATOR, WORKER]
# Lets root type what `setup` tells alice to. A remote shell reads its words once more.
ONE_MACHINE = """
sudo() { "$@"; }
ssh() { shift; eval "$*"; }
reprise() { setpriv --reuid alice --regid alice --clear-groups reprise "$@"; }
"""


class Fleet:
    def __init__(self, machine):
        self.machine = machine
        # LeakSanitizer needs ptrace, which the coordinator's and sync's units forbid.
        options = [f"{v}:detect_leaks=0" for v in SANITIZERS if v.startswith("ASAN")]
        machine.override(COORDINATOR, "test", "RestartSec=0", f"Environment={''.join(options)}")
        machine.override(WORKER, "test", "RestartSec=0")
        machine.override("reprise-sync", "test", f"Environment={''.join(options)}")
        machine.sh("mkdir -p /etc/reprise; echo REPRISE_SANDBOX_SHOW=/srv >/etc/reprise/worker.env")
        advice = machine.sh("reprise setup").splitlines()
        machine.sh(ONE_MACHINE + "\n".join(line for line in advice if line.startswith("  ")))
        self.identity = machine.sh("reprise-worker init")

    def operate(self, script, **options):
        url = "export REPRISE_DATABASE_URL=$(cat /etc/reprise/operator-alice.url)"
        return self.machine.sh(f"{url}\n{script}", "alice", **options)

    def attempts(self, name):
        query = f"SELECT json_agg(a ORDER BY id) FROM reprise.attempts a WHERE campaign = '{name}'"
        script = '/usr/local/postgresql/psql -XAtf - "$REPRISE_DATABASE_URL"'
        return json.loads(self.operate(script, input=query) or "[]")

    def begin(self, name):
        """Starts a campaign, and returns its attempt once that waits in a trial."""
        gated_record(name, self.identity, self.machine.srv / name, f"/srv/{name}.gate")
        self.operate(
            f"reprise import /srv/{name}.json; reprise package add /srv/{name}\n"
            f"reprise enqueue {name} --record {name}"
        )
        return wait_for(lambda: [a for a in self.attempts(name) if a["started_at"]], "a trial")[0]

    def release(self, name):
        (self.machine.srv / f"{name}.gate").touch()

    def finish(self, name):
        """Returns how the attempts of its first job ended."""
        self.release(name)
        self.operate(f"reprise status {name} --watch")
        report = json.loads(self.operate(f"reprise status {name} --json"))
        assert [result["evidence_level"] for result in report["results"]] == ["verified"]
        attempts = self.attempts(name)
        return [a["outcome"] for a in attempts if a["job_id"] == attempts[0]["job_id"]]

    def wait_for_status(self, unit, text):
        wait_for(lambda: text in self.machine.show(unit, "StatusText"), f"{unit} to say {text}")

    def wait_for_log(self, unit, text):
        def logged():
            return [line for line in self.machine.journal("-u", unit) if text in line["MESSAGE"]]

        return wait_for(logged, f"{unit} to log {text}")[-1]

    def wait_for_restart(self, unit, old_pid):
        def restarted():
            return (
                self.machine.show(unit, "MainPID") not in (old_pid, "0")
                and self.machine.show(unit, "ActiveState") == "active"
            )

        wait_for(restarted, f"{unit} to come back")


@pytest.fixture(scope="module")
def machine():
    if os.geteuid() != 0 or not own_cgroup() or not os.access(own_cgroup(), os.W_OK):
        pytest.skip("booting systemd needs root, and a cgroup of version 2 to write to")
    with machine_off() as made:
        made.boot()
        yield made


@pytest.fixture(scope="module")
def fleet(machine):
    try:
        return Fleet(machine)
    finally:
        machine.print_journal()


@pytest.fixture(autouse=True)
def journal_of_a_failure(machine):
    yield
    machine.print_journal()


def test_units_are_valid_and_the_coordinators_is_tight(machine):
    machine.sh("systemd-analyze verify --recursive-errors=no /usr/local/lib/systemd/system/*")
    unit = f"/usr/local/lib/systemd/system/{COORDINATOR}.service"
    print(machine.sh(f"systemd-analyze security --offline=true --threshold=20 {unit}"))


def test_campaign_is_verified_and_can_be_followed_in_status_and_journal(fleet, machine):
    attempt = fleet.begin("plain")
    fleet.wait_for_status(WORKER, "joined tcp://gpu-7:7411; slots: 1 running")
    fleet.wait_for_status(COORDINATOR, "with 1 worker online")
    assert fleet.finish("plain") == ["result"]

    leased = fleet.wait_for_log(COORDINATOR, f"as attempt {attempt['id']}")
    taken = fleet.wait_for_log(WORKER, f"attempt {attempt['id']}: 1 record for slot")
    for line in leased, taken:
        fields = [line[f"REPRISE_{name}"] for name in ["JOB", "ATTEMPT", "WORKER"]]
        assert fields == [str(attempt["job_id"]), str(attempt["id"]), "gpu-7"]
    delivered = fleet.wait_for_log(WORKER, f"attempt {attempt['id']}: the result is delivered")
    assert delivered["REPRISE_ATTEMPT"] == str(attempt["id"])


def test_each_daemon_has_its_own_user_and_no_secret_is_in_sight(fleet, machine):
    pids = [machine.show(unit, "MainPID") for unit in DAEMONS]
    users = [machine.sh(f"stat -c %U /proc/{pid}/task") for pid in pids]
    assert users == ["reprise", "reprise-worker"]
    files = "/etc/reprise/coordinator.{key,url} /var/lib/reprise-worker/{.,link.key,signing.key}"
    assert machine.sh(f"stat -c '%U %a' {files}").splitlines() == [
        *["root 600"] * 2,
        "reprise-worker 700",
        *["reprise-worker 600"] * 2,
    ]
    password = machine.sh(r"grep -oP 'password=\W?\K\w+|:\K\w+(?=@)' /etc/reprise/coordinator.url")
    assert password not in machine.sh(f"cat /proc/{pids[0]}/{{cmdline,environ}}; journalctl")
    assert set(json.loads(fleet.identity)) == {"name", "link_key", "signing_key", "hardware"}


def test_reload_interrupts_nothing(fleet, machine):
    fleet.begin("reloaded")
    pids = [machine.show(unit, "MainPID") for unit in DAEMONS]
    machine.sh(f"reprise-worker init --cache-size 1G; systemctl reload {COORDINATOR} {WORKER}")
    fleet.wait_for_log(WORKER, "the changed setting cache_size is in force")
    fleet.wait_for_log(COORDINATOR, "connecting to the database anew")

    assert fleet.finish("reloaded") == ["result"]
    assert [machine.show(unit, "MainPID") for unit in DAEMONS] == pids
    assert [machine.show(unit, "ActiveState") for unit in DAEMONS] == ["active"] * 2


def test_killed_worker_comes_back_and_its_job_is_run_again(fleet, machine):
    fleet.begin("killed")
    pid = machine.show(WORKER, "MainPID")
    machine.sh(f"systemctl kill --kill-who=main --signal=KILL {WORKER}")
    fleet.wait_for_restart(WORKER, pid)
    assert fleet.finish("killed") == ["lost", "result"]


def test_stopping_both_during_a_trial_loses_nothing(fleet, machine):
    fleet.begin("stopped")
    machine.sh(f"systemctl stop --no-block {WORKER} {COORDINATOR}")
    fleet.wait_for_log(WORKER, "draining")
    assert machine.show(COORDINATOR, "ActiveState") == "active"
    fleet.release("stopped")
    machine.sh(f"systemctl stop {COORDINATOR} {WORKER}")

    assert [machine.show(unit, "Result") for unit in DAEMONS] == ["success"] * 2
    assert fleet.attempts("stopped")[0]["outcome"] == "result"
    machine.sh(f"systemctl start {COORDINATOR} {WORKER}")
    assert fleet.finish("stopped") == ["result"]


def test_watchdog_is_fed_by_a_live_loop_and_restarts_a_frozen_one(fleet, machine):
    assert [machine.show(unit, "WatchdogUSec") for unit in DAEMONS] == ["30s", "2min"]
    for unit in DAEMONS:
        machine.override(unit, "watchdog", "WatchdogSec=3s")
    machine.sh(f"systemctl restart {COORDINATOR} {WORKER}")

    def is_fed(unit, seen):
        """Whether one process has had two times: its start's, and a later one."""
        shown = machine.sh(f"systemctl show {unit} -p MainPID,WatchdogTimestampMonotonic")
        if "=0" not in shown:
            seen.add(tuple(sorted(shown.splitlines())))
        return len(seen) > len({pid for pid, _ in seen})

    for unit in DAEMONS:
        wait_for(functools.partial(is_fed, unit, set()), f"{unit} to feed the watchdog")

    pids = [machine.show(unit, "MainPID") for unit in DAEMONS]
    machine.sh(f"systemctl kill --kill-who=main --signal=STOP {COORDINATOR} {WORKER}")
    for unit, pid in zip(DAEMONS, pids, strict=True):
        fleet.wait_for_log(unit, "Failed with result 'watchdog'")
        fleet.wait_for_restart(unit, pid)
    fleet.wait_for_status(WORKER, "joined")

    for unit in DAEMONS:
        machine.override(unit, "watchdog")
    machine.sh(f"systemctl restart {COORDINATOR} {WORKER}")


def test_clock_unit_locks_chosen_gpus_and_unlocks_them_on_stop(machine):
    PosingSmi(machine.srv / "smi", B200, B200)
    (machine.local / "bin/nvidia-smi").write_text('#!/bin/sh\nexec /var/smi/nvidia-smi "$@"\n')
    (machine.local / "bin/nvidia-smi").chmod(0o755)
    machine.sh(
        "cp -R /srv/smi /var; mkdir -p /etc/reprise; cat >/etc/reprise/clocks.conf",
        input="profile = sol-execbench-v1.1\ngpu = 1\n",
    )
    locks = "cd /var/smi; grep -Rs . --include sm --include memory | sort"

    machine.sh(f"systemctl start {CLOCKS}")
    assert machine.sh(locks).split() == ["gpu-1/memory:3996", "gpu-1/sm:1500"]
    machine.sh(f"systemctl stop {CLOCKS}")
    assert machine.sh(locks, status=1) == ""


def test_sync_runs_from_its_timer_as_a_user_of_its_own(fleet, machine):
    export = machine.srv / "api/exports/catalog.jsonl.zst"
    export.parent.mkdir(parents=True)
    export.write_text(json.dumps(bundle("weekly", source=None)))
    machine.sh(
        """systemd-run --property DefaultDependencies=no --unit api \\
               /usr/bin/python3 -m http.server --bind 127.0.0.1 --directory /srv/api 8000
           reprise setup --operator reprise-sync
           install -m 600 /dev/stdin /etc/reprise/sync.env <<END
REPRISE_DATABASE_URL="$(cat /etc/reprise/operator-reprise-sync.url)"
REPRISE_SYNC="weekly --record weekly --budget 10h"
KI_API=http://127.0.0.1:8000
END
           systemctl enable --now reprise-sync.timer"""
    )
    assert machine.show("reprise-sync.timer", "NextElapseUSecRealtime").startswith(("Mon", "Sun"))
    machine.sh(f"systemctl start {machine.show('reprise-sync.timer', 'Unit')}")
    fleet.wait_for_log("reprise-sync", "The export has 1 new record")
    assert json.loads(fleet.operate("reprise status weekly --json"))["created_by"].startswith(
        "reprise-sync@"
    )
