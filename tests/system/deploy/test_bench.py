"""The benchmark's small form, and its simulated workers. No test depends on a speed."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time

import msgpack
import pytest
import zmq
from harness import BIN, DEADLINE_S, ROOT
from samples import sha256

BENCH = ROOT / "tests/bench"
sys.path.append(str(BENCH))

import figures  # noqa: E402
import install  # noqa: E402
import stage  # noqa: E402

TARGETS = {
    "jobs": [1],
    "traffic": [1.25],
    "enqueue": [None],
    "receipt": [None, None],
    "fleet": [0.99, 0, 250],
    "host": [0.95],
    "builds": [0.95],
    "python": [5],
    "status-queued": [1, 1],
    "backlog": [0.9],
    "snapshot": [0.8, 0.8],
    "status-finished": [1, 1, 1, 1],
}


def test_the_small_form_measures_every_row():
    done = subprocess.run(
        [BENCH / "run", "--small", "--json"],
        env={**os.environ, "REPRISE_BIN": str(BIN)},
        capture_output=True,
        text=True,
        timeout=2 * DEADLINE_S,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)

    assert [(each["row"], each["target"]) for each in found] == [
        (row, target) for row, targets in TARGETS.items() for target in targets
    ]
    assert len({each["measure"] for each in found}) == len(found)
    for each in found:
        assert type(each["value"]) in (int, float), each
        assert each["met"] in ([None] if each["target"] is None else [True, False]), each
    assert {"cpu_coordinator_s", "cpu_simulator_s", "cpu_postgres_s"} <= set(found[0]["reprise"])
    assert {"cpu_node_s", "cpu_postgres_s"} <= set(found[0]["peer"])


def test_it_refuses_to_measure_commits_that_are_not_durable(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("PGOPTIONS", "-c synchronous_commit=off")
    with pytest.raises(SystemExit, match="synchronous_commit is off"):
        stage.Stage(tmp_path, cluster.url, None, stage.SMALL, alone=True, keep=False)


class PosingCoordinator:
    """It says only what a test tells it to."""

    def __init__(self, endpoint, secret):
        self.endpoint, self.route = endpoint, None
        self.deadline = time.monotonic() + DEADLINE_S
        self.socket = zmq.Context.instance().socket(zmq.ROUTER)
        self.socket.curve_server, self.socket.curve_secretkey = True, secret
        self.socket.linger, self.socket.rcvtimeo = 0, DEADLINE_S * 1000
        self.socket.bind(endpoint)

    def receive(self, type):
        while time.monotonic() < self.deadline:
            self.route, frame = self.socket.recv_multipart()
            if (message := msgpack.unpackb(frame))["type"] == type:
                return message
        raise TimeoutError(f"no {type} came")

    def send(self, type, **keys):
        self.socket.send_multipart([self.route, msgpack.packb({"type": type, **keys})])

    def welcome(self):
        hello = self.receive("hello")
        self.send("welcome", version=1, name="simulated-0", heartbeat_ms=1000, lease_ms=30000)
        return hello

    def results(self, count):
        found = {}
        while len(found) < count:
            message = self.receive("result")
            found[message["attempt"]] = message["data"]
        return found


def order(attempt):
    texts = dict.fromkeys(("nonce", "salt", "problem", "solution", "profile_digest"), "any")
    records = [{"record": sha256(b""), "binding": "digest", "cases": [0]}]
    return {"attempt": attempt, "slot": 0, "profile": {"samples": 5}, "records": records, **texts}


def test_a_simulated_slot_runs_one_job_at_a_time_and_keeps_results_for_the_next_coordinator():
    install.build()
    public, secret = zmq.curve_keypair()
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
        silent, standby = (PosingCoordinator(f"ipc://{folder}/{name}", secret) for name in "ab")
        stack.callback(silent.socket.close)
        stack.callback(standby.socket.close)
        command = [install.simulator(), "run", f"--coordinator-key={public.decode()}"]
        command += ["--coordinator", silent.endpoint, "--coordinator", standby.endpoint]
        command += ["--slots", "1", "--job-ms", "300", "--jobs", "2", "--window", "2"]
        simulator = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(simulator.kill)

        silent.welcome()
        for attempt in (1, 2, 1):
            silent.send("job", order=order(attempt))
        results = silent.results(2)
        assert standby.welcome()["attempts"] == [1, 2]
        assert standby.results(2) == results
        for attempt in results:
            standby.send("ack", attempt=attempt)
        journal = simulator.communicate(timeout=DEADLINE_S)[0].splitlines()
        assert simulator.returncode == 0

    first, second = (line for line in map(json.loads, journal) if line["event"] != "welcome")
    for line in first, second:
        assert (line["event"], line["result"]) == ("ack", sha256(results[line["attempt"]]))
        assert line["finished_ns"] - line["started_ns"] == 300_000_000
    assert second["started_ns"] == max(first["finished_ns"], second["received_ns"])


@pytest.mark.parametrize(
    ("spans", "covered"),
    [
        ([(0, 0)], 0),
        ([(50, 120), (190, 300)], 30),
        ([(110, 150), (100, 130), (120, 125)], 50),
    ],
    ids=["only held", "cut to the window", "overlapping"],
)
def test_a_slot_is_busy_only_while_it_runs(spans, covered):
    assert figures.covered_ns(spans, 100, 200) == covered


def test_a_comparison_is_one_of_medians_and_is_not_met_without_its_peer():
    ours, peers = ([{"rate": rate} for rate in side] for side in ([30, 900, 20], [10, 20, 40]))

    def compare(target, peer):
        found = figures.comparison("m", "at least", target, "rate", reprise=ours, peer=peer)
        return found["value"], found["met"]

    assert compare(1.5, peers) == (1.5, True)
    assert compare(1.6, peers) == (1.5, False)
    assert compare(0, []) == (None, False)
