"""Runs the real programs, each test against a database of its own."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import psycopg
from posing_worker import PosingWorker

ROOT = Path(__file__).resolve().parents[3]
BIN = Path(os.environ.get("REPRISE_BIN", ROOT / "build/bin"))
DATA = Path(os.environ.get("REPRISE_TEST_DATA", ROOT.parent / "shared/data"))
STEADY = ROOT / "deploy/examples/steady"
RMSNORM = ROOT / "deploy/examples/fused-add-rmsnorm"

# Only a test that is going to fail waits this long.
DEADLINE_S = 600


def run(program, *arguments, status=0, **options):
    done = subprocess.run(
        [BIN / program, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=DEADLINE_S,
        check=False,
        **options,
    )
    expected = status if isinstance(status, tuple) else (status,)
    assert done.returncode in expected, f"{program} {arguments}\n{done.stdout}\n{done.stderr}"
    return done


def wait_for(condition, what, deadline_s=120):
    deadline = time.monotonic() + deadline_s
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.03)
    return found


def write_json(path, value):
    path.write_text(json.dumps(value, indent=2))
    return path


class Daemon:
    def __init__(self, log, program, *arguments):
        self.log = log
        with log.open("a") as output:
            self.process = subprocess.Popen(
                [BIN / program, *map(str, arguments)], stdout=output, stderr=output
            )

    def wait_for_log(self, text, times=1):
        def logged():
            assert self.process.poll() is None, self.log.read_text()
            return self.log.read_text().count(text) >= times

        wait_for(logged, f"{text!r} in {self.log}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Under the sanitizers, a clean exit also means that nothing leaked."""
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGCONT)
            if any(Path(word).name == "reprise-worker" for word in self.process.args):
                self.process.send_signal(signal.SIGINT)  # One signal alone only drains it.
            self.process.terminate()
            assert self.process.wait(DEADLINE_S) == 0, self.log.read_text()


class Site:
    """One database, with the daemons that a test starts on it."""

    def __init__(self, url, folder, sockets):
        self.url = self.owner_url = url
        self.folder = folder
        self.endpoint = f"ipc://{sockets}/coordinator"
        self.key_file = folder / "coordinator.key"
        self.key = run("reprise-coordinator", "--key", self.key_file, "--init").stdout.strip()
        self.daemons = []
        self.posers = []

    def cli(self, *arguments, **options):
        return run("reprise", *arguments, "--database", self.url, **options)

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    def sql(self, query, *parameters):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(query, parameters or None)
            return cursor.fetchall() if cursor.description is not None else None

    def column(self, query, *parameters):
        return [row[0] for row in self.sql(query, *parameters)]

    def standing(self, name):
        query = "SELECT evidence_level, disputed FROM reprise.records WHERE name = %s"
        return self.sql(query, name)[0]

    def publish(self, *bundles):
        for bundle in bundles:
            self.cli("import", "-", input=json.dumps(bundle))

    def start(self, program, *arguments):
        log = self.folder / f"{Path(program).name}-{len(self.daemons)}.log"
        self.daemons.append(Daemon(log, program, *arguments))
        return self.daemons[-1]

    def start_coordinator(self, *arguments, endpoint=None, leads=True):
        daemon = self.start(
            "reprise-coordinator",
            *("--key", self.key_file, "--database", self.url),
            *("--listen", endpoint or self.endpoint, *arguments),
            *(() if "--metrics" in arguments else ("--metrics", "off")),
        )
        daemon.wait_for_log("leading, in epoch" if leads else "standing by")
        return daemon

    def init_worker(self, name):
        return run(
            "reprise-worker",
            *("init", "--dir", self.folder / name, "--name", name, "--device", "host"),
            *("--coordinator", self.endpoint, f"--coordinator-key={self.key}"),
        ).stdout

    def start_worker(self, name="real", approve=True):
        identity = self.init_worker(name)
        if approve:
            self.cli("workers", "approve", "-", input=identity)
        return self.start("reprise-worker", "run", "--dir", self.folder / name, "--metrics", "off")

    def prove(self, slots):
        """The leader reads them when their worker is approved."""
        query = """INSERT INTO reprise_data.device (hash, name, trust)
                   SELECT 'sha256:' || encode(sha256(convert_to(salt || ':' || %s, 'UTF8')), 'hex'),
                          %s, 'earlier' FROM reprise_data.fleet ON CONFLICT DO NOTHING"""
        with psycopg.connect(self.owner_url, autocommit=True) as connection:
            if connection.execute("SELECT to_regclass('reprise_data.device')").fetchone()[0]:
                for slot in slots:
                    product = slot["environment"]["spec"]["hardware"]["product"]
                    connection.execute(query, (slot["id"], product))

    def pose(self, name, *slots, host=None, boot=None, hardware=None, join=True, proven=True):
        """Unless a test is about trust, its devices are like those from before the second rules."""
        worker = PosingWorker(name, self.endpoint, self.key, list(slots), host=host, boot=boot)
        self.posers.append(worker)
        if proven:
            self.prove(slots)
        extra = ["--hardware", hardware] if hardware else []
        self.cli("workers", "approve", "-", *extra, input=json.dumps(worker.identity()))
        if join:
            assert worker.join()["type"] == "welcome"
        return worker

    def close(self):
        for worker in self.posers:
            worker.close()
        try:
            for daemon in reversed(self.daemons):
                daemon.stop()
        finally:
            for daemon in self.daemons:
                daemon.kill()
