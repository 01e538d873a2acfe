"""Prometheus' own tool on both daemons' metrics, and on the shipped alert rules."""

import os
import re
import shutil
import subprocess

import yaml
from harness import ROOT, wait_for
from queued import WATCHED, page
from samples import locked_b200

RULES = ROOT / "deploy/prometheus/alerts.yml"


def promtool(*arguments, text=None):
    path = f"{ROOT}/.deps/promtool/bin{os.pathsep}{os.environ['PATH']}"
    program = shutil.which("promtool", path=path)
    assert program, "promtool is missing; run deploy/install-dependencies test"
    done = subprocess.run(
        [program, *arguments], input=text, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_fires_when_it_should_and_not_before():
    promtool("check", "rules", RULES)
    promtool("test", "rules", ROOT / "tests/system/deploy/alerts_test.yml")


def test_metrics_are_well_formed_and_hold_all_that_the_alerts_read(site):
    coordinator = site.start_coordinator(*WATCHED)
    site.cli("workers", "approve", "-", input=site.init_worker("real"))
    worker = site.start("reprise-worker", "run", "--dir", site.folder / "real", *WATCHED)
    worker.wait_for_log("metrics are at")
    site.pose("unused", locked_b200(), join=False)
    site.pose("b200", locked_b200(), join=False).join(paused=[0], reasons=['"}\n\x1b[2J'])
    wait_for(lambda: "quarantined{" in page(coordinator, "/metrics")[1], "the quarantine")

    served = set()
    for daemon in (coordinator, worker):
        text = page(daemon, "/metrics")[1]
        promtool("check", "metrics", text=text)
        served |= set(re.findall(r"^reprise_\w+", text, re.MULTILINE))
    rules = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
    read = {name for rule in rules for name in re.findall(r"reprise_\w+", rule["expr"])}
    assert len(read) == 9 and read <= served
