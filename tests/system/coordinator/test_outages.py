"""Faults of the leader and of PostgreSQL cost no attempt. tests/soak has them all together."""

import json
import signal
import socket

import psycopg
import pytest
from harness import Site, run, wait_for
from queued import WATCHED, enqueue_one, outcomes, page, queued  # noqa: F401 (a fixture)
from samples import envelopes, finish_job, locked_b200

# ruff: noqa: F811


def waiting(site, kind):
    query = (
        "SELECT pid FROM pg_stat_activity WHERE %s IN (wait_event, wait_event_type)"
        " AND application_name = 'reprise' AND datname = current_database()"
    )
    return wait_for(lambda: site.column(query, kind), f"a wait for {kind}")[0]


def test_standby_takes_over_from_a_leader_that_is_frozen_in_mid_transaction(queued):
    first = queued.start_coordinator("--lease", "3s")
    worker = queued.pose("b200", locked_b200())
    order = worker.take_job()
    with psycopg.connect(queued.url) as holder:
        holder.execute("LOCK reprise_data.lane")
        waiting(queued, "Lock")
        first.process.send_signal(signal.SIGSTOP)

    worker.endpoint += "-second"
    queued.start_coordinator("--lease", "3s", endpoint=worker.endpoint)
    first.process.send_signal(signal.SIGCONT)
    first.wait_for_log("standing by")
    worker.connect()
    assert worker.deliver(order, envelopes(worker, order, 10_000))["type"] == "ack"
    assert outcomes(queued) == ["result"]


def test_result_that_waited_past_its_deadline_is_neither_run_again_nor_charged_for_it(queued):
    coordinator = queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())
    order = worker.take_job()
    coordinator.kill()
    queued.sql(
        "UPDATE reprise_data.attempt SET leased_at = leased_at - interval '2 days',"
        " deadline_at = deadline_at - interval '2 days'"
    )
    queued.start_coordinator()

    worker.join()
    result = envelopes(worker, order, 10_000, seconds={"starting": 40, "samples": 2})
    assert worker.deliver(order, result)["type"] == "ack"
    assert outcomes(queued) == ["result"]
    assert queued.column("SELECT spent_seconds FROM reprise.campaigns") == [42]


def test_job_that_a_dying_leader_never_sent_is_not_blamed(queued):
    coordinator = queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())
    worker.take_job()
    coordinator.kill()
    worker.held.clear()
    queued.start_coordinator()

    worker.join()
    finish_job(worker, 10_000)
    assert outcomes(queued) == ["released", "result"]
    assert queued.column("SELECT faults FROM reprise.jobs") == [0]


def test_silent_first_host_holds_up_neither_the_loop_nor_the_next_host(site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = psycopg.conninfo.make_conninfo(
            site.url,
            host="127.0.0.1," + psycopg.conninfo.conninfo_to_dict(site.url)["host"],
            port=f"{silent.getsockname()[1]},5432",
            connect_timeout=2,
        )
        options = ("--key", site.key_file, "--listen", site.endpoint, *WATCHED)
        passing = site.start("reprise-coordinator", *options, "--database", url)
        stuck = site.start(
            "reprise-coordinator",
            *("--key", site.key_file, "--listen", site.endpoint + "-stuck", *WATCHED),
            *("--database", url + " connect_timeout=50"),
        )
        stuck.wait_for_log("metrics are at")
        assert page(stuck, "/healthz") == (503, "without the database: waiting for its answer\n")
        stuck.stop()
        passing.wait_for_log("leading, in epoch")


def test_attempts_are_numbered_above_the_floor_of_a_restored_database(queued):
    queued.sql("UPDATE reprise_data.leader SET attempt_floor = 1000000")
    queued.start_coordinator()
    assert queued.pose("b200", locked_b200()).take_job()["attempt"] == 1_000_001


@pytest.fixture
def own_server(tmp_path):
    """A site whose server's settings can be changed."""
    fleet = ("--dir", tmp_path / "fleet")
    run("reprise", "local", "up", *fleet, "--workers", "0")
    variables = json.loads(run("reprise", "local", "env", *fleet, "--json").stdout)
    site = Site(variables["REPRISE_DATABASE_URL"], tmp_path, "unused")
    site.endpoint, site.key = variables["REPRISE_COORDINATOR"], variables["REPRISE_COORDINATOR_KEY"]
    yield enqueue_one(site, tmp_path)
    site.close()
    run("reprise", "local", "down", *fleet)


def require_replica(site, name):
    site.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{name}'")
    site.sql("SELECT pg_reload_conf()")


def commits_wait(site):
    with psycopg.connect(site.url, autocommit=True, application_name="probe") as probe:
        probe.pgconn.send_query(b"SELECT pg_logical_emit_message(true, 'probe', '')")
        query = (
            "SELECT wait_event FROM pg_stat_activity WHERE application_name = 'probe'"
            " AND query ~ 'emit' AND (wait_event = 'SyncRep' OR state = 'idle')"
        )
        waits = "SyncRep" in wait_for(lambda: site.column(query), "the probe")
        probe.close()
    return waits


def test_commit_that_is_visible_but_not_replicated_is_not_acknowledged(own_server):
    site = own_server
    worker = site.pose("b200", locked_b200())
    order = worker.take_job()
    result = envelopes(worker, order, 10_000)
    with psycopg.connect(site.url) as holder:
        holder.execute("LOCK reprise_data.rerun IN SHARE MODE")
        with pytest.raises(TimeoutError):
            worker.deliver(order, result, timeout=0.05)
        waiting(site, "Lock")
        require_replica(site, "absent")
        wait_for(lambda: commits_wait(site), "the new setting")
        holder.rollback()

    site.sql("SELECT pg_cancel_backend(%s)", waiting(site, "SyncRep"))
    log = site.folder / "fleet/coordinator.log"
    wait_for(lambda: "no synchronous replica has confirmed" in log.read_text(), "the complaint")
    assert outcomes(site) == ["result"]
    with pytest.raises(TimeoutError):
        worker.receive("ack", timeout=0.2)
    with pytest.raises(TimeoutError):
        worker.deliver(order, result, timeout=1)

    require_replica(site, "")
    assert worker.deliver(order, result)["type"] == "ack"
    assert site.column("SELECT count(*) FROM reprise.reruns") == [1]
