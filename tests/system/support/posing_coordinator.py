"""A coordinator that says only what a test tells it to, for tests of the real worker."""

import base64
import json
import os
import queue
import re
import signal
import subprocess
import tempfile
import threading
import urllib.error
import urllib.request
from pathlib import Path

import msgpack
import pytest
import zmq
from harness import BIN, ROOT, run, wait_for
from posing_worker import digest_of
from samples import c_kernel, package

PROFILES = {p["name"]: p for p in json.loads((ROOT / "common/profile/profiles.json").read_text())}


def pack_part(folder, names):
    files = [(name, (folder / name).read_bytes()) for name in sorted(names)]
    return b"reprise-files 1\n" + b"".join(
        f"{len(data)} {name}\n".encode() + data for name, data in files
    )


def as_progress(step):
    """What a step says, which has come in another message."""
    keys = ("attempt", "sequence", "phase", "trial", "case", "status", "latency_ns")
    return {"type": "progress", "carried": True, **dict(zip(keys, step, strict=True))}


class PosingCoordinator:
    """While it `leads`, it welcomes, answers heartbeats and fetches, and if it `acks`, results."""

    def __init__(self, endpoint, secret_key):
        self.endpoint = endpoint
        self.leads = self.acks = self.open = True
        self.rejection = self.route = None
        self.resumes = 0
        self.fetch_until = None  # No byte of a part is given from this one on.
        self.parts = {}
        self.heard = []
        self.outbox = queue.SimpleQueue()
        self.socket = zmq.Context.instance().socket(zmq.ROUTER)
        self.socket.curve_secretkey, self.socket.curve_server = secret_key, True
        self.socket.bind(endpoint)
        self.thread = threading.Thread(target=self._serve)
        self.thread.start()

    def close(self):
        self.open = False
        self.thread.join()

    def send(self, type, **keys):
        self.outbox.put(msgpack.packb({"type": type, **keys}))

    def all(self, type, **keys):
        wanted = {"type": type, **keys}.items()
        return [message for message in self.heard if wanted <= message.items()]

    def expect(self, type, **keys):
        return wait_for(lambda: self.all(type, **keys), f"{type} with {keys}")[0]

    def next_heartbeat(self):
        seen = len(self.all("heartbeat"))
        return wait_for(lambda: self.all("heartbeat")[seen:], "a heartbeat")[-1]

    def expect_pauses(self, *fragments):
        """Waits for a heartbeat with a reason for each fragment, and no other."""

        def agrees():
            reasons = self.all("heartbeat")[-1]["reasons"]
            return len(reasons) == len(fragments) and all(map(str.__contains__, reasons, fragments))

        self.expect("heartbeat")
        wait_for(agrees, f"pauses for {fragments}")

    def reruns(self, attempt):
        lines = self.expect("result", attempt=attempt)["data"].splitlines()
        statements = [base64.b64decode(json.loads(line)["payload"]) for line in lines]
        return [json.loads(statement)["predicate"] for statement in statements]

    def give(self, attempt, folder, profile="reprise-host-v1", records=((0,),), **more):
        problem = {"definition.json", "workload.jsonl"}
        others = {path.name for path in folder.iterdir()} - problem
        parts = [pack_part(folder, names) for names in (problem, others)]
        self.parts.update({digest_of(part): part for part in parts})
        order = {
            "attempt": attempt,
            "nonce": "0" * 32,
            "salt": "1" * 32,
            "slot": 0,
            "deadline_ms": 600_000,
            "problem": digest_of(parts[0]),
            "solution": digest_of(parts[1]),
            "profile": PROFILES[profile],
            "records": [
                {"record": digest_of(bytes(cases)), "binding": "vouched", "cases": cases}
                for cases in records
            ],
            **more,
        }
        self.expect("heartbeat")
        self.send("job", order=order)

    def _answer(self, message):
        match message["type"]:
            case "hello" if self.rejection:
                self.send("reject", reason=self.rejection)
            case "hello":
                self.send("welcome", version=1, name="real", heartbeat_ms=50, lease_ms=30_000)
            case "heartbeat":
                self.send("alive", resumes=self.resumes)
            case "fetch":
                part = self.parts[message["digest"]]
                asked = {key: message[key] for key in ("digest", "offset")}
                if data := part[message["offset"] : self.fetch_until]:
                    self.send("blob", **asked, total=len(part), data=data)
            case "result" if self.acks:
                self.send("ack", attempt=message["attempt"])

    def _serve(self):
        while self.open:
            if self.socket.poll(10):
                self.route, frame = self.socket.recv_multipart()
                message = msgpack.unpackb(frame)
                self.heard += [*map(as_progress, message.get("steps", [])), message]
                if self.leads:
                    self._answer(self.heard[-1])
            while not self.outbox.empty():
                self.socket.send_multipart([self.route, self.outbox.get()])
        self.socket.close(0)


class Rig:
    """A real worker with its posing coordinators, and kernels that note what they do."""

    def __init__(self, folder, sockets):
        self.folder = folder
        self.sockets = Path(sockets)
        self.home = folder / "worker"
        self.log = folder / "worker.log"
        self.public_key, self.secret_key = zmq.curve_keypair()
        self.coordinators = []
        self.process = None
        self.leader = self.add_coordinator()

    def add_coordinator(self):
        endpoint = f"ipc://{self.sockets}/{len(self.coordinators)}"
        self.coordinators.append(PosingCoordinator(endpoint, self.secret_key))
        return self.coordinators[-1]

    def init(self, *options, device="host"):
        addresses = [f"--coordinator={one.endpoint}" for one in self.coordinators]
        key = f"--coordinator-key={self.public_key.decode()}"
        common = ["--dir", self.home, "--device", device, "--metrics", "127.0.0.1:0", key]
        run("reprise-worker", "init", *common, *addresses, *options)

    def start(self, *prefix, program=BIN / "reprise-worker", home=None, options=(), **variables):
        if not self.home.exists():
            self.init()
        self.leader.heard.clear()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*prefix, program, "run", "--dir", home or self.home, *options],
                stdout=log,
                stderr=log,
                env={**os.environ, **variables},
            )

    def wait_for_log(self, text, times=1):
        wait_for(lambda: self.log.read_text().count(text) >= times, f"{text!r} in {self.log}")

    def wait_for_exit(self):
        """Under the sanitizers, a clean exit also means that nothing leaked."""
        assert self.process.wait(120) == 0, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get(self, path):
        self.wait_for_log("metrics are at")
        address = re.search(r"metrics are at (\S+)/metrics", self.log.read_text())[1]
        try:
            with urllib.request.urlopen(address + path, timeout=60) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def metric(self, name, label=""):
        lines = self.get("/metrics")[1].splitlines()
        (line,) = [x for x in lines if re.match(f"reprise_worker_{name}\\b", x) and label in x]
        return float(line.split()[-1])

    def package(self, name, body="", gated=False, **options):
        """Its kernel notes its loading and its exit, and if gated waits for open_gate()."""
        notes = f"""
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
static void note(const char *what) {{
    FILE *notes = fopen("{self.folder}/notes", "a");
    cpu_set_t cores;
    sched_getaffinity(0, sizeof(cores), &cores);
    fprintf(notes, "%s {name} %d %d\\n", what, CPU_COUNT(&cores), sched_getcpu());
    fclose(notes);
}}
__attribute__((constructor)) static void load(void) {{ note("load"); }}
__attribute__((destructor)) static void leave(void) {{ note("exit"); }}
"""
        gate = f'while (access("{self.folder}/gate", F_OK)) usleep(1000);' if gated else ""
        return package(self.folder / name, source=notes + c_kernel(gate + body), **options)

    def open_gate(self):
        (self.folder / "gate").touch()

    def notes(self):
        path = self.folder / "notes"
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    def run_gated(self, attempt=1):
        self.leader.give(attempt, self.package("gated", gated=True))
        self.leader.expect("progress", attempt=attempt, phase="started")

    def close(self):
        try:
            if self.process and self.process.poll() is None:
                self.process.send_signal(signal.SIGINT)
                self.process.terminate()
                self.wait_for_exit()
        finally:
            if self.process:
                self.kill()
            for coordinator in self.coordinators:
                coordinator.close()


@pytest.fixture(name="rig")
def rig_fixture(tmp_path):
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        rig = Rig(tmp_path, sockets)
        yield rig
        rig.close()
