"""One private PostgreSQL, the databases on it, and what the processes cost."""

import contextlib
import dataclasses
import itertools
import json
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import psycopg
from figures import note
from harness import Site, run

# Checkpoints come between the measures, and not at random inside them.
SETTINGS = {"shared_buffers": "1GB", "max_wal_size": "16GB", "checkpoint_timeout": "30min"}
SMALL_DATABASE_BYTES = 20 << 20
DURABILITY = ("fsync", "synchronous_commit", "full_page_writes")


@dataclasses.dataclass(frozen=True)
class Sizes:
    rounds: int = 3
    patience_s: int = 40  # A row starts no round after this long, and a drain ends.
    workers: int = 64  # Of 8 slots, wherever jobs/s is measured.
    job_ms: int = 0  # There too. Above 0 it keeps a small queue from running dry.
    jobs: int = 20_000
    enqueue: int = 100_000
    receipts: int = 300
    short_queue: int = 10_000
    backlog: int = 1_000_000
    snapshot_s: int = 300
    fleet_workers: int = 1000
    fleet_job_ms: int = 60_000
    fleet_new_workers: int = 0  # Of those, the ones whose devices have yet to earn trust.
    host_packages: int = 20
    builds_packages: int = 40
    python_records: int = 20


FULL = Sizes()
SMALL = Sizes(
    rounds=1,
    patience_s=300,
    workers=2,
    job_ms=30,
    jobs=40,
    enqueue=40,
    receipts=3,
    short_queue=40,
    backlog=3000,
    snapshot_s=1,
    fleet_workers=2,
    fleet_job_ms=300,
    host_packages=1,
    builds_packages=1,
    python_records=1,
)


def cpu_seconds(pid):
    """Of a live process, and of its children, live or ended."""
    try:
        times = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return sum(map(int, times)) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


def ended_cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def peak_megabytes(pid):
    kibibytes = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return int(kibibytes) * 1024 / 1e6


class Stage:
    def __init__(self, folder, url, postgres_pid, sizes, alone, keep):
        self.folder, self.url, self.postgres_pid = folder, url, postgres_pid
        self.sizes, self.alone, self.keep = sizes, alone, keep
        self.shared = {}  # Templates, and what else outlives a row.
        self.numbers = itertools.count()
        self.cleanup = None
        self.require_durability()

    def sql(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def require_durability(self):
        values = {setting: self.sql(f"SHOW {setting}")[0][0] for setting in DURABILITY}
        if wrong := [f"{name} is {value}" for name, value in values.items() if value != "on"]:
            sys.exit(f"tests/bench/run: {' and '.join(wrong)}, and must be on; see PGOPTIONS")

    @contextlib.contextmanager
    def scope(self):
        """Its end stops the processes that were started in it, and drops the databases."""
        outer = self.cleanup
        try:
            with contextlib.ExitStack() as self.cleanup:
                yield
        finally:
            self.cleanup = outer

    def site(self, template=None, *, lasting=False):
        """A new database, empty or copied from another site's."""
        name = f"bench_{next(self.numbers)}"
        self.sql(f"CREATE DATABASE {name} TEMPLATE {template.name if template else 'template0'}")
        folder = self.folder / name
        folder.mkdir()
        site = Site(self.url.replace("/reprise?", f"/{name}?"), folder, folder)
        site.name = name
        if not lasting and not self.keep:
            self.cleanup.callback(self.drop, name)
        self.cleanup.callback(site.close)
        return site

    def drop(self, name):
        """A small one is not worth the checkpoint that this takes."""
        if self.sql(f"SELECT pg_database_size('{name}')")[0][0] > SMALL_DATABASE_BYTES:
            self.sql(f"DROP DATABASE {name} WITH (FORCE)")

    def coordinator(self, site):
        self.cleanup.callback(site.close)
        return site.start_coordinator().process.pid

    def rounds(self):
        deadline = time.monotonic() + self.sizes.patience_s
        for number in range(1 if self.alone else self.sizes.rounds):
            if number == 0 or time.monotonic() < deadline:
                yield number

    @contextlib.contextmanager
    def measuring(self, what, ended, **live):
        """Fills a dict with the seconds that the block took, and with CPU seconds: PostgreSQL's,
        those of the `live` processes by name, and under `ended` those of all that end in it."""

        def read():
            pids = {"postgres": self.postgres_pid, **live}
            spent = {f"cpu_{name}_s": cpu_seconds(pid) for name, pid in pids.items()}
            return {"wall_s": time.monotonic(), f"cpu_{ended}_s": ended_cpu_seconds(), **spent}

        self.sql("CHECKPOINT")
        cost, before = {}, read()
        before["wall_s"] = time.monotonic()
        yield cost
        after = read()
        cost.update({key: round(after[key] - before[key], 4) for key in before})
        note(f"  {what}: --time {before['wall_s']:.3f},{after['wall_s']:.3f}")


def start_postgres(folder):
    """`reprise local` knows how to run it, as root too. Returns its address and process."""

    def local(verb, *arguments):
        return run("reprise", "local", verb, "--dir", folder, *arguments).stdout

    local("up", "--workers", "0")
    url = json.loads(local("env", "--json"))["REPRISE_DATABASE_URL"]
    with psycopg.connect(url, autocommit=True) as connection:
        for name, value in SETTINGS.items():
            connection.execute(f"ALTER SYSTEM SET {name} = '{value}'")
    local("down")
    local("up", "--workers", "0")
    status = json.loads(local("status", "--json"))
    os.kill(status["coordinator_pid"], signal.SIGTERM)  # Each database gets one of its own.
    return url, status["postgres_pid"]


@contextlib.contextmanager
def open_stage(sizes, *, alone, keep):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # /tmp may be memory, where a commit costs nothing.
    folder = Path(tempfile.mkdtemp(prefix="reprise-bench-", dir=os.getenv("TMPDIR", "/var/tmp")))
    try:
        yield Stage(folder, *start_postgres(folder / "local"), sizes, alone, keep)
    finally:
        run("reprise", "local", "down", "--dir", folder / "local")
        if keep:
            note(f"Kept {folder}; `reprise local up --dir {folder}/local` starts its PostgreSQL.")
        else:
            shutil.rmtree(folder)
