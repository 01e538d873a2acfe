"""A PostgreSQL whose disk fills and whose clock steps. Both are its own, not the machine's."""

import contextlib
import itertools
import signal
from pathlib import Path

import psycopg
import pytest
from harness import Site, run, wait_for
from own_postgres import own_postgres
from queued import WATCHED, enqueue_one, metrics, outcomes, page
from samples import envelopes, finish_job, locked_b200
from staff import Staffed

NUMBERS = itertools.count()


def step(folder, offset):
    (folder / "clock.new").write_text(offset)
    (folder / "clock.new").replace(folder / "clock")


def confine(folder):
    (folder / "disk").mkdir()
    step(folder, "+0")
    return [
        *("bwrap", "--dev-bind", "/", "/", "--size", str(64 << 20), "--tmpfs", folder / "disk"),
        *("env", f"LD_PRELOAD={next(Path('/usr/lib').glob('*/faketime/libfaketime.so.1'))}"),
        *(f"FAKETIME_TIMESTAMP_FILE={folder}/clock", "FAKETIME_NO_CACHE=1"),
        "FAKETIME_DONT_FAKE_MONOTONIC=1",
    ]


@pytest.fixture(scope="module")
def server():
    with own_postgres(wrap=confine) as (folder, url):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CREATE ROLE reprise LOGIN SUPERUSER")
            connection.execute(f"CREATE TABLESPACE small LOCATION '{folder}/disk'")
            connection.execute("CREATE DATABASE empty")
        run("reprise", "migrate", "--database", url.replace("/postgres?", "/empty?"))
        yield folder, url


def make_site(server, tmp_path, clause=""):
    folder, url = server
    name = f"test_{next(NUMBERS)}"
    step(folder, "+0")
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE empty {clause}")
    site = Site(f"postgresql:///{name}?user=reprise&host={folder}", tmp_path, folder)
    return contextlib.closing(Staffed(enqueue_one(site, tmp_path)))


@pytest.fixture
def site(server, tmp_path):
    with make_site(server, tmp_path) as site:
        yield site


def test_full_disk_shows_in_health_status_and_metrics_until_a_result_is_stored(server, tmp_path):
    def on_its_disk(command):
        site.owner.sql(f"COPY (SELECT WHERE false) TO PROGRAM 'cd {server[0]}/disk && {command}'")

    def fails_to_store():
        with pytest.raises(TimeoutError):
            worker.deliver(order, result, timeout=0.3)
        return site.json("status")["storing_failure"]

    def says_why(daemon):
        status, words = page(daemon, "/healthz")
        causes = [name for name, value in metrics(daemon).items() if "storing" in name and value]
        assert status == 503 and words.startswith("results cannot be stored: ")
        assert "No space left" in words and "No space left" in causes[0]

    with make_site(server, tmp_path, "TABLESPACE small") as site:
        first = site.start_coordinator(*WATCHED)
        worker = site.pose("b200", locked_b200())
        order = worker.take_job()
        result = envelopes(worker, order, 10_000)
        on_its_disk("! cat /dev/zero >filler")

        assert "No space left on device" in wait_for(fails_to_store, "the failure", 30)
        says_why(first)
        listed = " ".join(site.cli("status").stdout.split())
        assert "stalled" in listed and "Results cannot be stored: PostgreSQL: could not" in listed
        assert "No space left" in site.json("status", "c")["waits_for"]

        # One that has not failed itself knows too, though it is elected and commits empty turns.
        worker.close(linger_ms=0)
        first.stop()
        second = site.start_coordinator(*WATCHED)
        wait_for(lambda: metrics(second)["reprise_coordinator_turns_total"], "a turn")
        says_why(second)

        on_its_disk("rm filler")
        worker.join()
        assert worker.deliver(order, result)["type"] == "ack"
        assert page(second, "/healthz")[0] == 200
        assert site.json("status")["storing_failure"] is None


def test_retry_does_not_wait_for_a_clock_that_stepped_back(server, site):
    site.start_coordinator()
    worker = site.pose("b200", locked_b200())
    worker.release(worker.take_job(), "it broke", True)
    wait_for(lambda: outcomes(site)[0], "the fault")
    step(server[0], "-2h")
    assert worker.take_job(timeout=30)["attempt"] == 2


@pytest.mark.parametrize("offset", ["+2h", "-2h"])
def test_step_changes_no_charge_and_unseats_no_leader(server, site, offset):
    site.start_coordinator()
    site.start_coordinator(endpoint=site.endpoint + "-2", leads=False)
    worker = site.pose("b200", locked_b200())
    order = worker.take_job()
    worker.progress(order, "started", trial=1)
    wait_for(lambda: site.column("SELECT started_at FROM reprise.attempts")[0], "the start")
    step(server[0], offset)
    assert worker.deliver(order, envelopes(worker, order, 10_000))["type"] == "ack"

    assert 0 < site.column("SELECT spent_seconds FROM reprise.campaigns")[0] < 600
    assert site.column("SELECT epoch FROM reprise_data.leader") == [1]
    assert site.column("SELECT online FROM reprise.workers") == [True]


@pytest.mark.parametrize("offset", ["+2h", "-2h"])
def test_standby_replaces_a_leader_that_froze_before_a_step(server, site, offset):
    first = site.start_coordinator()
    worker = site.pose("b200", locked_b200())
    order = worker.take_job()
    worker.endpoint += "-2"
    second = site.start_coordinator(endpoint=worker.endpoint, leads=False)
    first.process.send_signal(signal.SIGSTOP)
    step(server[0], offset)
    wait_for(lambda: "leading" in second.log.read_text(), "the takeover", 30)

    worker.connect()
    assert worker.deliver(order, envelopes(worker, order, 10_000))["type"] == "ack"
    assert 0 < site.column("SELECT spent_seconds FROM reprise.campaigns")[0] < 600


@pytest.mark.parametrize("offset", ["+2h", "-2h"])
@pytest.mark.parametrize("delivers", [True, False], ids=["result", "fault"])
def test_step_while_no_coordinator_runs_changes_no_charge(server, site, offset, delivers):
    coordinator = site.start_coordinator()
    worker = site.pose("b200", locked_b200())
    order = worker.take_job()
    worker.progress(order, "started", trial=1)
    wait_for(lambda: site.column("SELECT started_at FROM reprise.attempts")[0], "the start")
    site.owner.sql("UPDATE reprise_data.attempt SET started_at = started_at - interval '700 s'")
    coordinator.kill()
    step(server[0], offset)
    site.start_coordinator()

    worker.join()
    if delivers:
        worker.deliver(order, envelopes(worker, order, 10_000, seconds={"samples": 710}))
    else:
        worker.release(order, "it broke", True)
    wait_for(lambda: outcomes(site)[0], "the end")
    spent = site.column("SELECT spent_seconds FROM reprise.campaigns")[0]
    assert spent == 710 if delivers else 699 < spent < 1000
    told = site.column("SELECT samples + not_broken_down FROM reprise.attempt_time")
    assert told[0] == pytest.approx(spent)


def test_step_back_while_no_coordinator_runs_holds_up_no_retry(server, site):
    coordinator = site.start_coordinator()
    coordinator.stop()
    site.owner.sql("UPDATE reprise_data.job SET not_before = now()")
    step(server[0], "-2h")
    site.start_coordinator()
    worker = site.pose("b200", locked_b200())
    assert worker.take_job(timeout=30)


def test_refusal_stands_after_a_step_back(server, site):
    site.start_coordinator()
    worker = site.pose("b200", locked_b200())
    order = worker.take_job()
    worker.release(order, "stopping", False)
    finish_job(worker, 10_000)
    step(server[0], "-2h")
    assert worker.deliver(order, [b"nonsense"])["type"] == "refuse"
    assert "earlier result" in worker.deliver(order, envelopes(worker, order, 10_000))["reason"]
