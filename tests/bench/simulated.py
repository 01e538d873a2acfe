"""Runs simulated workers, and reads their journal."""

import json
import os
import subprocess

import install
from figures import NotDone, require
from harness import DEADLINE_S, wait_for

CASES = 16
SLOTS = 8
LATENCY_NS = 5000


class Journaled:
    """A process that prints a line of JSON for each event."""

    def __init__(self, stage, *command, **options):
        path = stage.folder / f"journal-{next(stage.numbers)}.jsonl"
        with path.open("w") as output:
            self.process = subprocess.Popen(list(map(str, command)), stdout=output, **options)
        self.journal = stage.cleanup.enter_context(path.open())
        self.lines, self.rest = [], ""
        stage.cleanup.callback(self.process.wait)
        stage.cleanup.callback(self.process.kill)

    def events(self, *names):
        *whole, self.rest = (self.rest + self.journal.read()).split("\n")
        self.lines += map(json.loads, whole)
        return [line for line in self.lines if line["event"] in names]

    def wait_for(self, name, count):
        def arrived():
            if self.process.poll() is not None:
                raise NotDone(f"{self.process.args[0]} ended with {self.process.returncode}")
            return len(self.events(name)) >= count

        wait_for(arrived, f"{count} times {name}", DEADLINE_S)
        return self.events(name)

    def wait_for_more(self):
        """Until the next event, without the cost of reading the journal."""
        size = os.fstat(self.journal.fileno()).st_size
        wait_for(lambda: os.fstat(self.journal.fileno()).st_size > size, "another job")

    def wait(self):
        require(f"the exit status of {self.process.args[0]}", self.process.wait(DEADLINE_S), 0)

    def stop(self):
        self.process.terminate()
        self.wait()


def identities(workers):
    command = [install.simulator(), "identities", "--workers", str(workers)]
    return list(map(json.loads, subprocess.check_output(command).splitlines()))


def start(stage, site, workers, *options, slots=SLOTS):
    return Journaled(
        stage,
        *(install.simulator(), "run", "--coordinator", site.endpoint),
        *(f"--coordinator-key={site.key}", "--workers", workers, "--slots", slots),
        *("--latency-ns", LATENCY_NS, *options),
    )
