"""The rows on how busy slots are: a simulated fleet's, and a real worker's."""

import collections
import json
import os
import re
import time

import drain
import psycopg
import samples
import simulated
import tables
from figures import comparison, covered_ns, figure, per_job, require
from harness import DEADLINE_S, ROOT, wait_for, write_json
from stage import peak_megabytes

LOST = "SELECT count(*) FROM reprise.attempts WHERE outcome NOT IN ('result', 'released')"
WINDOW_JOBS = 2

TRIAL_MS = 200
TRIAL_CALLS = 17  # reprise-host-v1 makes one check, one warm-up and 15 samples.
CALL_NS = TRIAL_MS * 10**6 // TRIAL_CALLS
# Each call prints when its process was first called, and the time now.
HOST_KERNEL = """
    static long first_ns;
    const long called_ns = now_ns();
    first_ns = first_ns ? first_ns : called_ns;
    while (now_ns() < called_ns + %d) continue;
    dprintf(2, "kernel %d from %%ld to %%ld\\n", first_ns, now_ns());"""
CLOCK = """#include <time.h>
static long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}
"""

PYTHON_CALL_NS = 1_000_000
PYTHON_KERNEL = f"""import time
import torch

def run(x, y):
    end_ns = time.monotonic_ns() + {PYTHON_CALL_NS}
    torch.mul(x, 2, out=y)
    while time.monotonic_ns() < end_ns:
        pass
"""
PYTHON_REFERENCE = "import torch\n\ndef run(x):\n    return 2 * x\n"

OUTCOMES = """
    SELECT count(*) FILTER (WHERE passed), count(*) FILTER (WHERE matched AND NOT verified),
           count(*) FILTER (WHERE verified)
      FROM (SELECT bool_and(r.status = 'passed') AS passed, bool_and(verdict = 'match') AS matched,
                   bool_and(evidence_level = 'verified') AS verified
              FROM reprise.reruns r JOIN reprise.records USING (run_digest)
             GROUP BY run_digest) r"""
TRIALS = "SELECT sum(t) FROM (SELECT max(trials) t FROM reprise.reruns GROUP BY attempt_id) a"
STATES = "SELECT DISTINCT state FROM reprise.campaigns"
FIRST_JOBS = "SELECT count(*) FROM reprise.jobs WHERE follows_job_id IS NULL"


def fleet(stage):
    count, job_ms = stage.sizes.fleet_workers, stage.sizes.fleet_job_ms
    slots = count * simulated.SLOTS
    site = tables.long_queue(stage, max(slots * (WINDOW_JOBS + 6), 1000))
    tables.approve(site, count, stage.sizes.fleet_new_workers)
    coordinator = stage.coordinator(site)

    def joined():
        return {welcome["worker"] for welcome in workers.events("welcome")}

    with stage.measuring("Reprise", "simulator", coordinator=coordinator) as cost:
        workers = simulated.start(stage, site, count, "--job-ms", job_ms)
        workers.wait_for("ack", 1)
        # A fleet that cannot join in this time is measured as it is.
        patient_until = time.monotonic() + job_ms / 1000 + stage.sizes.patience_s
        wait_for(lambda: len(joined()) == count or time.monotonic() > patient_until, "", DEADLINE_S)
        start_ns = time.monotonic_ns() + job_ms * 10**6
        end_ns = start_ns + WINDOW_JOBS * job_ms * 10**6
        time.sleep((end_ns - time.monotonic_ns()) / 1e9)
        workers.stop()
    drain.check(site, workers, proven=not stage.sizes.fleet_new_workers)
    spans = collections.defaultdict(list)
    # What was only held has neither time, and so covers nothing.
    for each in workers.events("ack", "release"):
        spans[each["worker"], each["slot"]].append((each["started_ns"], each["finished_ns"]))
    busy_ns = sum(covered_ns(each, start_ns, end_ns) for each in spans.values())
    share = busy_ns / (end_ns - start_ns) / slots
    cost.update(per_job(cost, "coordinator", site.acknowledged))
    cost.update(joined=len(joined()), welcomes=len(workers.events("welcome")))
    name = f"{count:,} workers of {simulated.SLOTS} slots, {job_ms / 1000:g} s jobs"
    return [
        figure(f"{name}: share of the time running", share, "at least", 0.99, cost=cost),
        figure(f"{name}: leases lost", site.column(LOST)[0], "at most", 0),
        figure(f"{name}: the coordinator's peak MB", peak_megabytes(coordinator), "under", 250),
    ]


def host_site(stage):
    """Returns a site with a real worker that has joined, and how to publish a record for it."""
    site = stage.site()
    site.cli("migrate")
    product = json.loads(site.init_worker("real"))["hardware"][0]
    hardware = {"vendor": "cpu", "product": product, "architecture": os.uname().machine}
    stage.coordinator(site)
    site.start_worker()
    wait_for(lambda: site.column("SELECT state FROM reprise.slots") == ["idle"], "the worker")

    def publish(name, claim_ns, size, source):
        options = {"hardware": hardware, "harness": ("Reprise", "reprise-host-v1")}
        site.publish(samples.bundle(name, claim_ns, sizes=[size], source=source, **options))

    return site, publish


def run_campaigns(site, selections):
    """Waits on the views, since `--wait` would follow only one campaign."""
    for number, selectors in enumerate(selections):
        site.cli("enqueue", f"bench-{number}", *selectors)

    def done():
        time.sleep(0.1)  # Asking takes CPU time from the worker.
        return connection.execute(STATES, prepare=True).fetchall() == [("done",)]

    with psycopg.connect(site.url, autocommit=True) as connection:
        wait_for(done, "the campaigns", DEADLINE_S)


def check_real_work(site, records, jobs):
    """A real kernel may miss its claim on a busy machine, so verdicts are only reported."""
    passed, not_raised, verified = site.sql(OUTCOMES)[0]
    require("records whose reruns passed", passed, records)
    require("records that matched and are not verified", not_raised, 0)
    require("jobs, follow-ups apart", site.column(FIRST_JOBS), [jobs])
    return {"verified": verified, "trials": site.column(TRIALS)[0]}


def host_share(stage, count):
    """Of the time from the first trial to the last, with a job for each of so many packages."""
    site, publish = host_site(stage)
    for number in range(count):
        source = CLOCK + samples.c_kernel(HOST_KERNEL % (CALL_NS, number))
        publish(f"record-{number}", CALL_NS, 64, source)
        folder = samples.package(site.folder / f"package-{number}", sizes=[64], source=source)
        site.cli("package", "add", folder)
    with stage.measuring("Reprise", "reprise", worker=site.daemons[-1].process.pid) as cost:
        run_campaigns(site, [[]])
    cost.update(check_real_work(site, count, count))
    trials = {}
    for job in site.column("SELECT id FROM reprise.jobs"):
        calls = re.findall(r"kernel \d+ from (\d+) to (\d+)", site.cli("logs", job).stdout)
        trials.update({int(first_ns): int(last_ns) for first_ns, last_ns in calls})
    require("trials that the kernels saw", len(trials), cost["trials"])
    start_ns, end_ns = min(trials), max(trials.values())
    busy_ns = covered_ns(trials.items(), start_ns, end_ns)
    cost["trial_ms"] = busy_ns / 1e6 / len(trials)
    cost["idle_behind_builds_s"] = site.json("status")["time"]["idle_seconds"]["build"]
    return busy_ns / (end_ns - start_ns), cost


def host(stage):
    share, cost = host_share(stage, stage.sizes.host_packages)
    measure = f"A real host slot, trials of {TRIAL_MS} ms: share of the time checking or timing"
    return [figure(measure, share, "at least", 0.95, cost=cost)]


def python_package(folder, sizes):
    samples.package(folder, sizes=sizes, reference=PYTHON_REFERENCE)
    spec = {
        "languages": ["pytorch"],
        "target_hardware": ["LOCAL"],
        "entry_point": "kernel.py::run",
        "destination_passing_style": True,
    }
    sources = [{"path": "kernel.py", "content": PYTHON_KERNEL}]
    solution = {"name": "double-python", "definition": "double", "author": "bench"}
    write_json(folder / "solution.json", {**solution, "spec": spec, "sources": sources})
    return folder


def python_round(stage, together):
    """Records of different campaigns never share a job."""
    sizes = [64 * (number + 1) for number in range(stage.sizes.python_records)]
    with stage.scope():
        site, publish = host_site(stage)
        folder = python_package(site.folder / "package", sizes)
        for size in sizes:
            publish(f"record-{size}", PYTHON_CALL_NS, size, PYTHON_KERNEL)
        for size in sizes:
            site.cli("package", "add", folder, "--for", f"record-{size}", "--vouch", "our own")
        selections = [[]] if together else [["--record", f"record-{size}"] for size in sizes]
        with stage.measuring("Reprise", "reprise", worker=site.daemons[-1].process.pid) as cost:
            run_campaigns(site, selections)
        return [cost | check_real_work(site, len(sizes), len(selections))]


def python(stage):
    interpreter = os.environ.setdefault("REPRISE_PYTHON", str(ROOT / ".deps/python/bin/python"))
    require(f"the interpreter {interpreter} (REPRISE_PYTHON)", os.path.exists(interpreter), True)
    together = python_round(stage, together=True)
    apart = python_round(stage, together=False)
    count = stage.sizes.python_records
    measure = f"{count} one-case Python records: wall time with a job each over that with one"
    return [comparison(measure, "at least", 5, "wall_s", apart=apart, together=together)]
