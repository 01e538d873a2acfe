"""A campaign with every kind of result, made through the real coordinator by posing workers."""

import functools
import json
import tempfile

import pytest
from harness import Site, wait_for
from samples import CUDA_SOURCE, bundle, locked_b200, package

H100 = {"vendor": "nvidia", "product": "NVIDIA H100", "architecture": "sm_90"}
MARKUP = (
    '</script><img src=x onerror=alert(1)><!-- =HYPERLINK("http://example.invalid")'
    " '; DROP TABLE record; --"
)
HOSTILE = f"{MARKUP} \x1b[31m\u202e"
# Each record's claim, and what its reruns report in turn.
PLAYS = {
    "honest": (7_260, [{"ns": 7_400}]),
    "slow": (10_000, [{"ns": 12_000}, {"ns": 30_000}]),
    "noisy": (2_500_000, [{"ns": 2_500_000, "trial_factors": (0.9, 1, 1.1)}, {"ns": 2_450_000}]),
    "wrong": (40_000, [{"ns": 40_000, "status": "incorrect_numerical", "detail": HOSTILE}]),
    "broken": (50_000, [{"ns": 50_000, "status": "compile_error"}]),
    "voided": (20_000, [{"ns": 26_000}, {"ns": 20_000}, {"ns": 20_100}]),
}


def source_of(name):
    return f"{CUDA_SOURCE}/* {name} */\n"


def run_plays(site, worker):
    """Finish every job, and lose the first attempt."""
    names = dict(site.sql("SELECT run_digest, name FROM reprise.records"))
    left = {name: list(reruns) for name, (_, reruns) in PLAYS.items()}
    worker.release(worker.take_job(), "the device fell off the bus", fault=True)
    while any(left.values()):
        order = worker.take_job()
        envelopes = []
        for record in order["records"]:
            play = dict(left[names[record["record"]]].pop(0))
            ns = play.pop("ns")
            play.setdefault("seconds", {"inputs": 30, "flushing": 9, "samples": 1})
            envelopes.append(worker.seal(worker.statement(order, record, [ns / 2, ns * 2], **play)))
        assert worker.deliver(order, envelopes)["type"] == "ack"


def void_first_rerun(site, name):
    query = (
        "SELECT min(r.id) FROM reprise.reruns r JOIN reprise.records USING (run_digest)"
        " WHERE name = %s"
    )
    site.cli("void", *site.column(query, name), "--reason", MARKUP)


def build(site):
    bundles = [bundle(name, claim) for name, (claim, _) in PLAYS.items()]
    bundles += [
        bundle("elsewhere", hardware=H100),
        bundle("closed", source=None),
        bundle("unpackaged", source=source_of("unpackaged")),
    ]
    bundles[3]["runs"][0]["run"]["metadata"]["title"] = HOSTILE
    site.cli("import", "-", input="\n".join(map(json.dumps, bundles)))
    site.cli("package", "add", package(site.folder / "package"))
    site.start_coordinator()
    worker = site.pose("b200", locked_b200())
    site.cli("enqueue", "mixed", "--budget", "3h10m")
    run_plays(site, worker)
    wait_for(lambda: worker.sync() or site.sql("TABLE reprise.idle_time"), "some idle time")
    void_first_rerun(site, "voided")


@functools.cache
def make_template(cluster, empty_template, folder):
    name = cluster.create(empty_template)
    folder.mkdir()
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        site = Site(cluster.url_of(name), folder, sockets)
        try:
            build(site)
        finally:
            site.close()
    return name


@pytest.fixture(name="mixed")
def mixed_site(make_site, cluster, empty_template, tmp_path_factory):
    """A site with the campaign `mixed`, and no daemon."""
    folder = tmp_path_factory.getbasetemp() / "mixed"
    return make_site(make_template(cluster, empty_template, folder))
