"""Links as rented hosts have them: slow ones, and those that have only IPv6."""

import contextlib
import json
import random
import socket
import subprocess

import pytest
from harness import BIN, DEADLINE_S, wait_for
from invited import invite
from samples import bundle, c_kernel, package
from slow_link import SlowLink


@pytest.fixture
def product(site):
    return json.loads(site.init_worker("real"))["hardware"][0]


@pytest.fixture
def link(site):
    with contextlib.closing(SlowLink(site.endpoint, 20_000, 0.3)) as link:
        yield link


def start_behind(link, site, product, source, extra=None):
    sizes = (64,)
    own = {"vendor": "cpu", "product": product, "architecture": "x86_64"}
    harness = ("Reprise", "reprise-host-v1")
    site.publish(bundle("far", 10**15, sizes=sizes, source=source, hardware=own, harness=harness))
    made = package(site.folder / "far", source=source, sizes=sizes, extra=extra)
    site.cli("package", "add", made, "--for", "far", "--vouch", "it has further files")
    site.cli("enqueue", "c")
    site.start_coordinator("--lease", "10s")
    site.endpoint = link.endpoint
    return site.start_worker()


def outcomes(site):
    return site.column("SELECT outcome FROM reprise.attempts WHERE outcome IS NOT NULL")


def test_a_large_package_comes_once_over_a_slow_link(site, product, link):
    ballast = {"ballast.h": "// Nothing here.\n" * 47_059}
    worker = start_behind(link, site, product, c_kernel(""), extra=ballast)

    assert wait_for(lambda: outcomes(site), "the attempt's end", DEADLINE_S)[0] == "result"
    assert 800_000 < link.carried["down"] < 850_000
    assert "fell silent" not in worker.log.read_text()


def test_a_long_log_goes_up_before_its_result_while_the_worker_stops(site, product, link):
    once = site.folder / "once"
    once.touch()
    prints = f'if (!unlink("{once}")) for (int i = 0; i < 25000; i++) write(1, "123456789\\n", 10);'
    worker = start_behind(link, site, product, c_kernel(prints))
    wait_for(lambda: not once.exists(), "the trial", DEADLINE_S)
    worker.process.terminate()

    assert worker.process.wait(DEADLINE_S) == 0
    assert outcomes(site)[0] == "result"
    assert site.cli("logs", 1).stdout.count("123456789\n") == 25_000
    assert "fell silent" not in worker.log.read_text()


def test_large_results_go_up_once_and_whole(site, product, link):
    """They are of no attempt, which the coordinator says only when it has all of one."""
    spool = site.folder / "real/spool"
    spool.mkdir(exist_ok=True)
    for attempt in (7, 8):
        (spool / f"{attempt}.jsonl").write_text(
            random.Random(attempt).randbytes(150_000).hex() + "\n"
        )
    site.start_coordinator("--lease", "10s")
    site.endpoint = link.endpoint
    worker = site.start_worker()

    worker.wait_for_log("this worker has no such attempt", times=2)
    assert 300_000 < link.carried["up"] < 350_000
    assert "fell silent" not in worker.log.read_text()


def test_a_name_with_only_an_ipv6_address_can_be_joined(site, product, tmp_path):
    try:
        with socket.create_server(("::1", 0), family=socket.AF_INET6) as free:
            endpoint = f"tcp://six.test:{free.getsockname()[1]}"
    except OSError:
        pytest.skip("this machine has no IPv6")
    (tmp_path / "hosts").write_text("::1 six.test\n")
    (tmp_path / "nsswitch.conf").write_text("hosts: files\n")
    named = ["bwrap", "--dev-bind", "/", "/", "--die-with-parent"]
    for name in ("hosts", "nsswitch.conf"):
        named += ["--ro-bind", tmp_path / name, f"/etc/{name}"]
    own = {"vendor": "cpu", "product": product, "architecture": "x86_64"}
    site.publish(bundle("known", hardware=own))
    site.start_coordinator(endpoint=endpoint.replace("six.test", "[::1]"))
    site.endpoint = endpoint
    options = ["--dir", tmp_path / "six", "--device", "host", "--metrics", "off", "--for", "8s"]

    done = subprocess.run(
        [*named, BIN / "reprise-worker", "join", *options],
        input=invite(site, hardware=product),
        capture_output=True,
        text=True,
        timeout=DEADLINE_S,
        check=False,
    )

    assert f"joined the coordinator at {endpoint}" in done.stderr, done.stderr
