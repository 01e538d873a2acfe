"""Times `reprise report` and its page on a large campaign of made-up samples.

Usage: measure_report.py OUT.html [RECORDS]
"""

import functools
import json
import random
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import psycopg
from browser import Browser
from harness import Site, run
from samples import bundle, locked_b200, package

SIZES = [64 * n for n in range(1, 17)]
# As a real worker writes. Any other form is read in a slower way.
CANONICAL = functools.partial(json.dumps, sort_keys=True, separators=(",", ":"))
ACTIONS = {
    "search": "{{ const box = document.querySelector('input'); box.value = 'record-{n}';"
    " box.dispatchEvent(new Event('input')); box.value = ''; }}",
    "sort": "document.querySelectorAll('#records th button')[{n}].click()",
}


def made_up_cases(record, ns, chance):
    def trial(case_ns):
        return [round(case_ns * (0.98 + chance.random() ** 3 / 8)) for _ in range(50)]

    return [
        {"index": i, "trials": [trial(ns * 1.2 ** (i - 7.5)) for _ in range(3)]}
        for i in record["cases"]
    ]


def run_campaign(site, count):
    chance = random.Random(1)
    bundles = [
        bundle(f"record-{n}", round(10 ** chance.uniform(3.5, 7)), sizes=SIZES)
        for n in range(count)
    ]
    site.cli("import", "-", input="\n".join(map(json.dumps, bundles)))
    site.cli("package", "add", package(site.folder / "package", sizes=SIZES))
    claims = site.sql("SELECT run_digest, claimed_ns FROM reprise.records ORDER BY 1")
    truth = {
        digest: ns * chance.lognormvariate(0, 0.3 if chance.random() < 0.06 else 0.015)
        for digest, ns in claims
    }
    site.start_coordinator()
    worker = site.pose("posing", *(locked_b200() for _ in range(4)))
    site.cli("enqueue", "large")
    while site.column("SELECT pending FROM reprise.campaigns") != [0]:
        order = worker.take_job()
        statements = [
            worker.statement(order, r, SIZES, cases=made_up_cases(r, truth[r["record"]], chance))
            for r in order["records"]
        ]
        with mock.patch("json.dumps", CANONICAL):
            envelopes = list(map(worker.seal, statements))
        assert worker.deliver(order, envelopes)["type"] == "ack"
    site.sql("ANALYZE")


def measure_writing(site, out):
    def cpu_s():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, used = time.monotonic(), cpu_s()
    summary = site.json("report", "large", "--out", out)
    summary.update(write_s=time.monotonic() - start, write_cpu_s=cpu_s() - used)
    (summary["reruns"],) = site.column("SELECT count(*) FROM reprise.reruns")
    return summary


def measure_page(out, folder):
    """Medians of the CPU time of the page's thread, which other work disturbs least."""
    browser = Browser(folder)

    def since_navigation_ms():
        browser.settle()
        metrics = browser.call("Performance.getMetrics")["metrics"]
        return 1000 * next(entry["value"] for entry in metrics if entry["name"] == "ThreadTime")

    def load_ms():
        browser.open(out)
        return since_navigation_ms()

    def action_ms(script):
        before = since_navigation_ms()
        browser.evaluate(script)
        return since_navigation_ms() - before

    try:
        browser.call("Performance.enable")
        summary = {"load_cpu_ms": statistics.median(load_ms() for _ in range(5))}
        for name, action in ACTIONS.items():
            summary[f"{name}_cpu_ms"] = statistics.median(
                action_ms(action.format(n=n)) for n in range(5)
            )
        return summary
    finally:
        browser.close()


def main(out, count="5000"):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        local = ["--dir", Path(folder) / "cluster"]
        Path(folder).chmod(0o755)  # Under root, PostgreSQL runs as another user.
        run("reprise", "local", "up", *local, "--workers", "0")
        variables = json.loads(run("reprise", "local", "env", *local, "--json").stdout)
        url = variables["REPRISE_DATABASE_URL"]
        # A database of its own, which the local coordinator does not lead.
        site = Site(url.replace("/reprise?", "/large?"), Path(folder), folder)
        try:
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute("CREATE DATABASE large")
            site.cli("migrate")
            run_campaign(site, int(count))
            summary = measure_writing(site, out) | measure_page(Path(out).resolve(), site.folder)
            print(json.dumps(summary, indent=2))
        finally:
            site.close()
            run("reprise", "local", "down", *local)


if __name__ == "__main__":
    main(*sys.argv[1:])
