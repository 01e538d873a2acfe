"""A site with one job in its queue, and ways to look at its coordinator."""

import re
import urllib.error
import urllib.request

import pytest
from samples import bundle, package

WATCHED = ("--metrics", "127.0.0.1:0")


def enqueue_one(site, folder, **source):
    site.publish(bundle("record", **source))
    site.cli("package", "add", package(folder / "package", **source))
    site.cli("enqueue", "c")
    return site


@pytest.fixture
def queued(site, tmp_path):
    return enqueue_one(site, tmp_path)


def outcomes(site):
    return site.column("SELECT outcome FROM reprise.attempts ORDER BY id")


def page(daemon, path):
    """The status and the text, from a daemon that was started with WATCHED."""
    address = re.search(r"metrics are at (\S+)/metrics", daemon.log.read_text())[1]
    try:
        with urllib.request.urlopen(address + path, timeout=60) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as answer:
        return answer.status, answer.read().decode()


def metrics(daemon):
    lines = [line for line in page(daemon, "/metrics")[1].splitlines() if line[0] != "#"]
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}
