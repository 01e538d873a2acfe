"""The coordinators and workers of a soak, each on a host of its own."""

import json
import re
import signal
import subprocess

import install
import simulated
from harness import BIN, DEADLINE_S, run

LINK_PORT = 27411
LEASE_S = 10
SIMULATED_JOB_MS = 1500


class Daemon:
    def __init__(self, name, site, network):
        network.add(name)
        self.name, self.site, self.network = name, site, network
        self.log, self.process, self.command = site.folder / f"{name}.log", None, None

    def start(self):
        command = [*self.network.enter(self.name), *map(str, self.command)]
        with self.log.open("a") as log:
            log.write("\n")  # A kill may have cut the last line short.
            log.flush()
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def require_life(self):
        status = self.process.poll()
        assert status is None, f"{self.name} has ended by itself, with {status}; see {self.log}"

    def signal(self, number):
        self.require_life()
        self.process.send_signal(number)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        self.signal(signal.SIGTERM)
        assert self.process.wait(DEADLINE_S) == 0, f"{self.name} ended badly; see {self.log}"


class Coordinator(Daemon):
    def __init__(self, name, site, network, pair):
        super().__init__(name, site, network)
        self.endpoint = f"tcp://{network.addresses[name]}:{LINK_PORT}"
        self.command = [
            *(BIN / "reprise-coordinator", "--key", site.key_file, "--listen", self.endpoint),
            *("--database", pair.coordinator_url(name), "--lease", f"{LEASE_S}s", "--metrics=off"),
        ]


def link_options(site, coordinators):
    endpoints = [f"--coordinator={coordinator.endpoint}" for coordinator in coordinators]
    return [*endpoints, f"--coordinator-key={site.key}"]


class RealWorker(Daemon):
    def __init__(self, name, site, network, coordinators):
        super().__init__(name, site, network)
        folder = site.folder / name
        options = ("--dir", folder, "--name", name, "--device", "host")
        self.identity = run("reprise-worker", "init", *options, *link_options(site, coordinators))
        self.identity = json.loads(self.identity.stdout)
        self.command = [BIN / "reprise-worker", "run", "--dir", folder, "--metrics=off"]

    def acknowledged(self):
        """Each attempt, with the digest of its result where that is known."""
        found = re.findall(r"attempt (\d+): the result is delivered", self.log.read_text())
        return [(int(attempt), None) for attempt in found]


class SimulatedWorker(Daemon):
    def __init__(self, name, site, network, coordinators):
        super().__init__(name, site, network)
        self.identity = json.loads(run(install.simulator(), "identities", "--name", name).stdout)
        self.command = [
            *(install.simulator(), "run", "--name", name, *link_options(site, coordinators)),
            *("--slots", 16, "--job-ms", SIMULATED_JOB_MS, "--progress", "cases"),
            *("--latency-ns", simulated.LATENCY_NS),
        ]

    def acknowledged(self):
        lines = re.findall(r'^\{"event":"ack".*\}$', self.log.read_text(), re.M)
        return [(event["attempt"], event["result"]) for event in map(json.loads, lines)]
