"""The shipped batch script under a real Slurm. tests/slurm/run starts these in its namespaces."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import cluster, empty_template, make_site, own_folders, site  # noqa: F401 (fixtures)
from harness import BIN, ROOT, STEADY, run, wait_for
from invited import invite
from one_node import Pilot, Slurm, ask
from samples import B200, bundle, c_kernel, package
from standin import StandIn, standin, uuid_of  # noqa: F401 (a fixture)
from test_health import OWN_PROFILE, SPAN_NS, Machine

# ruff: noqa: F811


@pytest.fixture(scope="session")
def slurm():
    assert os.getppid() == 1, "start this with tests/slurm/run"
    with tempfile.TemporaryDirectory(dir="/run") as folder:
        Path(folder).chmod(0o755)
        one = Slurm(Path(folder))
        try:
            one.start()
            yield one
        finally:
            one.stop()
            for log in one.folder.glob("*.log"):
                print(log.name, log.read_text(), sep="\n")


class Pool:
    """A coordinator on TCP, and approved workers for its pilots."""

    def __init__(self, site):
        self.site = site
        self.folder = site.folder / "pool"
        self.gate = site.folder / "shown/gate"
        self.gate.parent.mkdir()
        site.endpoint = "tcp://127.0.0.1:7411"
        self.coordinator = site.start_coordinator("--lease", "5s")

    def add(self, *names, device="host"):
        for name in names:
            identity = ask(
                *("srun", "--gres=gpu:1", BIN / "reprise-worker", "init"),
                *("--dir", self.folder / name, "--name", name),
                *("--coordinator", self.site.endpoint, f"--coordinator-key={self.site.key}"),
                *("--device", device, "--show", self.gate.parent),
            )
            self.site.cli("workers", "approve", "-", input=identity)

    def submit(self, *options, **keys):
        return Pilot(self.site.folder, self.folder, *options, **keys)

    def publish(self, folder, *options):
        record = self.site.folder / "record.json"
        run("reprise-worker", "time", folder, "--device", "host", "--record", record, *options)
        self.site.cli("import", record)
        self.site.cli("package", "add", folder)

    def publish_gated(self):
        """Its kernel waits while the gate's file is missing."""
        source = c_kernel(f'while (access("{self.gate}", F_OK)) usleep(1000);')
        self.gate.touch()
        self.publish(package(self.site.folder / "gated", source=source), "--show", self.gate.parent)
        self.gate.unlink()

    def start_trial(self, **keys):
        pilot = self.submit(**keys)
        running = "SELECT id FROM reprise.attempts WHERE state = 'running'"
        wait_for(lambda: self.site.sql(running), "a trial")
        return pilot

    def outcomes(self):
        return self.site.column("SELECT outcome FROM reprise.attempts ORDER BY id")

    def assert_no_blame(self, reruns=0):
        wait_for(lambda: None not in self.outcomes(), "the attempt's end")
        assert self.outcomes()[-1] == "released"
        assert set(self.site.column("SELECT faults FROM reprise.jobs")) == {0}
        assert len(self.site.sql("SELECT id FROM reprise.reruns")) == reruns


@pytest.fixture
def pool(slurm, site, tmp_path, monkeypatch):
    scratch = tmp_path / "node"
    scratch.mkdir()
    monkeypatch.setenv("REPRISE_WORKER", str(BIN / "reprise-worker"))
    monkeypatch.setenv("REPRISE_SANDBOX_SHARE", str(tmp_path / "standin"))
    monkeypatch.setenv("SLURM_TMPDIR", str(scratch))
    yield Pool(site)
    slurm.clear()
    assert not list(scratch.iterdir())


def worker_of(pilot):
    return re.search(r"joined the coordinator at \S+ as (\S+)", pilot.log())[1]


def test_a_campaign_finishes_and_its_pilots_leave(pool):
    pool.add("ann", "bob")
    pool.publish(STEADY)
    pool.site.cli("enqueue", "c")
    pilots = [pool.submit(idle="5s") for _ in range(3)]

    assert [pilot.wait_for_end() for pilot in pilots] == ["COMPLETED"] * 3
    assert pool.site.standing("steady") == ("verified", False)
    assert all("leaving: no job has come" in pilot.log() for pilot in pilots)
    assert set(pool.outcomes()) == {"result"}
    assert not list(pool.folder.glob("*/cache"))


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory(dir="/run") as folder:
        yield Path(folder)


@pytest.mark.parametrize("way", ["token", "pool"])
def test_an_ordinary_user_follows_the_manual(pool, home, way):
    gpus = StandIn(home / "standin")
    machine = Machine(gpus, home)
    gpus.configure(gpus=2)
    source = machine.source()
    pool.site.publish(bundle("r", SPAN_NS, sizes=(64,), source=source, harness=OWN_PROFILE))
    pool.site.cli("package", "add", machine.package(source))
    pool.site.cli("enqueue", "c")
    shutil.copy(BIN.parent / "reprise-worker.tar.gz", home)
    ask("chown", "-Rh", "nobody", home)
    env = {"HOME": home, "SLURM_CONF": os.environ["SLURM_CONF"], **gpus.env}
    env["REPRISE_SANDBOX_SHARE"] = gpus.folder

    def type_in(text):
        text = text.replace("coordinator.example", "127.0.0.1").replace("KEY", pool.site.key)
        text = re.sub("^sbatch", "sbatch --cpus-per-task=1", text, flags=re.M)
        user = {"user": "nobody", "group": "nogroup", "extra_groups": []}
        subprocess.run(["bash", "-ec", text], cwd=home, env=env, check=True, **user)

    with_token, join, submit = re.findall(
        r"```sh\n(.*?)```", (ROOT / "docs/reference/slurm.md").read_text(), re.S
    )
    if way == "token":
        (home / "token").write_text(invite(pool.site))
        type_in(with_token)
    else:
        type_in(join)
        for name in ("pilot-1", "pilot-2"):
            pool.site.cli("workers", "approve", home / f"{name}.json")
        type_in(f"{join.splitlines()[0]}\n{submit * 2}")

    def owners():
        return ask("squeue", "--noheader", "--format=%u")

    wait_for(lambda: pool.site.standing("r")[0] == "verified" or not owners(), "the level")
    assert set(owners().split()) == {"nobody"}, [
        log.read_text() for log in home.glob("slurm-*.out")
    ]
    ask("scancel", "--batch", "--signal=USR1", "--user=nobody")
    wait_for(lambda: not owners(), "the pilot's end")


def test_pilots_on_one_node_have_a_gpu_a_core_and_a_key_each(standin, pool, tmp_path):
    machine = Machine(standin, tmp_path)
    standin.configure(gpus=2)
    pool.add("ann", "bob", device="cuda")
    for number in range(6):
        source = machine.source(f"/* {number} */")
        pool.site.publish(
            bundle(f"r{number}", SPAN_NS, sizes=(64,), source=source, harness=OWN_PROFILE)
        )
        pool.site.cli("package", "add", machine.package(source, f"package-{number}"))
    pilots = [pool.submit(gpus=1) for _ in range(2)]
    for pilot in pilots:
        pilot.wait_for_log("joined the coordinator")
    pool.site.cli("enqueue", "c", "--wait")

    assert pool.site.column("SELECT evidence_level FROM reprise.records") == ["verified"] * 6
    assert set(pool.site.column("SELECT worker FROM reprise.attempts")) == {"ann", "bob"}
    slots = dict(
        pool.site.sql(
            "SELECT name, info ->> 'id' FROM reprise_data.slot"
            " JOIN reprise_data.worker w ON w.id = worker_id"
        )
    )
    assert pool.site.column("SELECT device_name FROM reprise.slots") == [B200] * 2
    cores = set()
    for pilot in pilots:
        index = int(re.search(r"IDX:(\d)", ask("scontrol", "-d", "show", "job", pilot.id))[1])
        # The stand-in's order along the bus is the reverse of its own.
        assert slots[worker_of(pilot)] == uuid_of(1 - index)
        (process,) = ask("pgrep", "-f", f"run --dir {pool.folder / worker_of(pilot)}").split()
        cores.add(frozenset(os.sched_getaffinity(int(process))))
    assert len(cores) == 2
    assert len({path.name[:12] for path in pool.folder.glob(".calibration/*")}) == 2


def test_a_job_without_a_gpu_takes_none(standin, pool):
    standin.configure(gpus=2, name=B200)
    pool.add("ann", device="cuda")
    pilot = pool.submit()
    assert pilot.wait_for_end() == "FAILED"
    assert "Slurm has given this job no GPU" in pilot.log()


def test_no_key_serves_two_pilots(pool):
    pool.add("ann")
    array = Pilot(pool.site.folder, pool.folder, "--array=1-4")
    wait_for(lambda: len(list(pool.site.folder.glob("[0-9]*.log"))) == 4, "every pilot")
    wait_for(lambda: ask("squeue", "--noheader", "--format=%T") == "RUNNING", "one pilot's stay")

    logs = [path.read_text() for path in pool.site.folder.glob("[0-9]*.log")]
    assert sum("is free" in log for log in logs) == 3
    assert len(list(pool.folder.glob("ann/claims/*"))) == 1
    ask("scancel", array.id)
    wait_for(lambda: not ask("squeue", "--noheader"), "its end")
    assert pool.submit(minutes="UNLIMITED", idle="1s").wait_for_end() == "COMPLETED"


def test_scancel_blames_no_kernel_and_a_drain_finishes_the_job(pool):
    pool.add("ann")
    pool.publish_gated()
    pool.site.cli("enqueue", "c")
    pilot = pool.start_trial()
    ask("scancel", pilot.id)
    assert pilot.wait_for_end() == "CANCELLED"
    pool.assert_no_blame()

    pilot = pool.start_trial()
    ask("scancel", "--batch", "--signal=USR1", pilot.id)
    pilot.wait_for_log("draining")
    pool.gate.touch()
    assert pilot.wait_for_end() == "COMPLETED"
    assert pool.outcomes()[:2] == ["released", "result"]


def test_the_next_pilot_delivers_what_an_ended_one_left(pool):
    pool.add("bob")
    pool.publish_gated()
    pool.site.cli("enqueue", "c")
    pilot = pool.start_trial()
    pool.coordinator.stop()
    pool.gate.touch()
    wait_for(lambda: list(pool.folder.glob("bob/spool/*.jsonl")), "the result")
    ask("scancel", pilot.id)
    pilot.wait_for_end()
    pool.site.start_coordinator("--lease", "5s")
    wait_for(lambda: pool.outcomes() == ["lost"], "the lease's end")
    pool.site.cli("pause", "c")

    pool.add("ann")
    pilot = pool.submit(idle="1s")
    assert pilot.wait_for_end() == "COMPLETED"
    assert worker_of(pilot) == "bob"
    # Its verdict would depend on how busy the machine is.
    assert pool.site.sql("SELECT attempt_id, lapse FROM reprise.reruns") == [(1, None)]


def test_a_short_allocation_gets_only_a_known_job_and_hands_it_back_in_time(pool):
    pool.add("ann")
    pool.publish_gated()
    pool.site.cli("enqueue", "c")
    pilot = pool.submit(minutes=3, idle="5s")
    assert pilot.wait_for_end() == "COMPLETED"
    assert (worker_of(pilot), pool.outcomes()) == ("ann", [])

    # A first rerun says how long the next will take.
    pilot = pool.start_trial(idle="2s")
    pool.site.cli("pause", "c")
    pool.gate.touch()
    pilot.wait_for_end()
    pool.gate.unlink()
    (rerun,) = pool.site.column("SELECT id FROM reprise.reruns")
    pool.site.cli("void", rerun, "--reason", "to have it run again")
    pool.site.cli("cancel", "c")
    pool.site.cli("enqueue", "again")

    pilot = pool.start_trial(minutes=3)
    assert pilot.wait_for_end() == "COMPLETED"
    assert "leaving: the time is up" in pilot.log()
    pool.assert_no_blame(reruns=1)


def test_the_signal_before_a_lowered_time_limit_hands_the_job_back(pool):
    pool.add("ann")
    pool.publish_gated()
    pool.site.cli("enqueue", "c")
    pilot = pool.start_trial()
    ask("scontrol", "update", f"JobId={pilot.id}", "TimeLimit=1")
    assert pilot.wait_for_end() == "COMPLETED"
    pool.assert_no_blame()
