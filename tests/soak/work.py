"""The jobs of a soak, which are queued in waves so that every fault meets some."""

import concurrent.futures
import json
import threading
import types

import psycopg
import samples
import tables
from harness import wait_for

WAVES_MAX = 50
# Every kernel beats a claim of eleven days, and a record is given up at its second refutation.
CLAIM_NS = 10**15
JOBS_OF_A_REAL_RECORD = 2


def ask(site, query, *parameters):
    """Waits until the database is there."""

    def answer():
        try:
            return [site.sql(query, *parameters)]
        except psycopg.OperationalError:
            return None

    return wait_for(answer, "the database")[0]


def add_simulated_records(site, count):
    """Migrates too. Each record is one job."""
    tables.catalog(types.SimpleNamespace(shared={}, site=lambda lasting: site), count)


def sizes(number):
    """Each has a problem of its own. One whose records all miss alike would be in doubt."""
    return (64 + number,)


def add_real_records(site, jobs, product):
    hardware = {"vendor": "cpu", "product": product, "architecture": "x86_64"}
    options = {"hardware": hardware, "harness": ("Reprise", "reprise-host-v1")}
    count = -(-jobs // JOBS_OF_A_REAL_RECORD)
    sources = [samples.c_kernel(f"/* Kernel {number}. */") for number in range(count)]
    folder = site.folder / "real"
    (folder / "records").mkdir(parents=True)
    for number, source in enumerate(sources):
        published = samples.bundle(
            f"real-{number}", CLAIM_NS, source=source, sizes=sizes(number), **options
        )
        (folder / f"records/{number}.json").write_text(json.dumps(published))
    site.cli("import", folder / "records")

    def add(number):
        package = samples.package(folder / str(number), sizes=sizes(number), source=sources[number])
        site.cli("package", "add", package)

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        list(pool.map(add, range(count)))


class Waves:
    def __init__(self, site, faults):
        digests = site.column("SELECT run_digest FROM reprise.records ORDER BY hardware, name")
        count = min(max(faults // 3, 1), WAVES_MAX, len(digests))
        self.site, self.waves = site, [digests[first::count] for first in range(count)]
        self.queued, self.lock = 0, threading.Lock()

    def queue_up_to(self, share):
        """Queues waves until more than this share of them is queued."""
        with self.lock:
            while self.queued < len(self.waves) and self.queued <= share * len(self.waves):
                wait_for(self.try_next, "a wave to be queued", 300)
                self.queued += 1

    def try_next(self):
        """A command that fails may have committed, and a failover may yet undo what is visible. So
        only an answer counts, if need be to a harmless act on the campaign."""
        name, path = f"wave-{self.queued}", self.site.folder / "wave.txt"
        path.write_text("\n".join(self.waves[self.queued]))
        commands = [("enqueue", name, "--from", path), ("adjust", name, "--priority", "0")]
        return any(self.site.cli(*each, status=(0, 1)).returncode == 0 for each in commands)

    def are_done(self):
        query = "SELECT 1 FROM reprise.campaigns WHERE state <> 'done'"
        return not ask(self.site, query)
