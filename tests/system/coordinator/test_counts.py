"""The views' counts stay exact, however they are kept."""

import concurrent.futures
import contextlib
import itertools
import threading

import psycopg
import pytest
from harness import wait_for
from mixed_campaign import mixed_site  # noqa: F401 (a fixture)
from recounts import miscounts
from samples import bundle, envelopes, finish_job, locked_b200, package, run_digest
from staff import Staffed

MARKS = "SELECT through FROM reprise_data.tally ORDER BY campaign_id"
RERUN_BY = "SELECT DISTINCT worker FROM reprise.reruns"
EVENT_IDS = "reprise_data.evidence_event_id_seq"


def at_target(site):
    """Each campaign's, once all counts have been found right."""
    assert not miscounts(site)
    return dict(site.sql("SELECT name, at_target FROM reprise.campaigns"))


def advance_with_next_event(site):
    (last,) = site.column(
        f"SELECT setval('{EVENT_IDS}', (coalesce(max(id), 0) + 1) / 1024 * 1024 + 1023)"
        "  FROM reprise.evidence_events"
    )
    return last + 1


def wait_for_reviews(site):
    wait_for(lambda: not site.sql("SELECT 1 FROM reprise_data.review"), "the reviews")


@pytest.fixture
def sampled(site, tmp_path):
    """A site with one of the records that make an enqueue start a tally."""
    claims = itertools.count(10_000)
    site.claim_ns = next(ns for ns in claims if run_digest(bundle("record", ns)) < "sha256:004")
    site.publish(bundle("record", site.claim_ns))
    site.cli("package", "add", package(tmp_path / "package"))
    return site


def test_counts_follow_rises_and_falls_with_and_without_a_leader(sampled):
    site = sampled
    site.cli("enqueue", "once")
    site.cli("enqueue", "twice", "--target", "replicated")
    assert site.column(MARKS) == [0, 0, 0]
    coordinator = site.start_coordinator()
    first = site.pose("first", locked_b200())
    order = first.take_job()
    assert at_target(site) == {"once": 0, "twice": 0}
    first.deliver(order, envelopes(first, order, site.claim_ns))
    assert at_target(site) == {"once": 1, "twice": 0}

    site.cli("workers", "retire", "first")
    mark = advance_with_next_event(site)
    finish_job(site.pose("second", locked_b200()), site.claim_ns)
    assert site.column(MARKS) == [mark] * 3
    assert at_target(site) == {"once": 1, "twice": 1}

    coordinator.stop()
    site.cli("void", 2, "--reason", "a test")
    site.cli("enqueue", "during")
    assert at_target(site) == {"once": 1, "twice": 0, "during": 1}
    site.cli("workers", "revoke", "first", "--reason", "a test")
    assert at_target(site) == {"once": 0, "twice": 0, "during": 0}

    site.start_coordinator()
    wait_for_reviews(site)
    assert at_target(site) == {"once": 0, "twice": 0, "during": 0}


def test_level_that_changes_unseen_by_an_enqueue_is_counted(sampled):
    site = sampled
    site.cli("enqueue", "early")
    site.start_coordinator()
    with psycopg.connect(site.url, options="-c search_path=reprise_data") as enqueue:
        enqueue.execute(
            "INSERT INTO campaign (name, target, priority, created_by)"
            " VALUES ('late', 'verified', 0, 'test');"
            "INSERT INTO campaign_record (campaign_id, run_digest, level_before, outcome)"
            " SELECT currval('campaign_id_seq'), run_digest, 'reported', 'blocked' FROM record;"
            "SET CONSTRAINTS ALL IMMEDIATE"
        )
        mark = advance_with_next_event(site)
        finish_job(site.pose("b200", locked_b200()), site.claim_ns)

    assert site.column(MARKS) == [mark, mark, 0]
    assert at_target(site) == {"early": 1, "late": 1}


def test_small_campaign_gets_its_tally_from_the_leader(mixed):
    assert at_target(mixed) == {"mixed": 3}
    mixed.start_coordinator()
    wait_for_reviews(mixed)
    mark = advance_with_next_event(mixed)
    for verdict in ("incorrect", "slower"):
        query = "SELECT min(id) FROM reprise.reruns WHERE verdict = %s AND counted"
        mixed.cli("void", *mixed.column(query, verdict), "--reason", "a test")
        assert at_target(mixed) == {"mixed": 3}
        wait_for_reviews(mixed)
        assert mixed.column(MARKS) == [mark] * 2
        assert at_target(mixed) == {"mixed": 3}


def work_until(done, worker, claim_ns):
    """Every third result refutes."""
    factors = itertools.cycle((1, 1, 2))
    while not done.is_set():
        with contextlib.suppress(TimeoutError):
            order = worker.take_job(timeout=0.1)
            worker.deliver(order, envelopes(worker, order, claim_ns * next(factors)), timeout=1)


def steer(site, prefix):
    for name in (f"{prefix}-{number}" for number in range(3)):
        site.cli("enqueue", name, "--target", "replicated")
        for act in ("cancel", "retry"):
            assert "deadlock" not in site.cli(act, name, status=(0, 1)).stderr


def take_evidence_away(site):
    query = "SELECT id FROM reprise.reruns WHERE counted AND worker = %s ORDER BY id DESC LIMIT 3"
    for name in ("w0", "w1"):
        for rerun in wait_for(lambda name=name: site.column(query, name), "a rerun"):
            site.cli("void", rerun, "--reason", "a test")
        site.cli("workers", "revoke", name, "--reason", "a test")


def test_counts_hold_while_operators_and_the_leader_write_at_once(sampled):
    site, done = Staffed(sampled), threading.Event()
    site.publish(*(bundle(f"other-{n}", sampled.claim_ns - n) for n in range(1, 6)))
    site.owner.sql(f"ALTER SEQUENCE {EVENT_IDS} RESTART 256 INCREMENT 256")
    site.cli("enqueue", "first", "--target", "replicated")
    workers = [site.pose(f"w{n}", locked_b200(), join=False) for n in range(4)]
    coordinator = site.start_coordinator()

    with concurrent.futures.ThreadPoolExecutor(7) as pool:
        try:
            working = []
            for worker in workers:
                worker.join()
                working.append(pool.submit(work_until, done, worker, sampled.claim_ns))
                if len(working) == 2:
                    wait_for(lambda: len(site.sql(RERUN_BY)) == 2, "reruns of both workers")
            acts = [pool.submit(steer, site, "a"), pool.submit(steer, site, "b")]
            acts.append(pool.submit(take_evidence_away, site))
            while not all(act.done() for act in acts):
                assert not miscounts(site)
            wait_for_reviews(site)
        finally:
            done.set()
    for future in acts + working:
        future.result()

    assert not miscounts(site)
    assert site.column(MARKS)[0] > 0
    assert "deadlock" not in coordinator.log.read_text()
