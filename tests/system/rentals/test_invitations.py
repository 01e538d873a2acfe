"""What a token admits, and what becomes of workers that come and go."""

import json
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from exports import verify
from harness import wait_for
from invited import ask, enrolled, holder, invite, new_host, secret_of
from posing_worker import make_slot
from queued import WATCHED, metrics
from samples import envelopes, finish_job, locked_b200, offered_nothing
from staff import staffed  # noqa: F401 (a fixture)
from zmq.utils import z85

# ruff: noqa: F811


def states(site):
    return dict(site.sql("SELECT name, state FROM reprise.workers"))


def refusal(site, token, identity):
    answer = ask(holder(site, token), identity)
    assert answer["type"] == "reject"
    return answer["reason"]


@pytest.mark.parametrize(("places", "hosts"), [(1, 2), (5, 12)])
def test_hosts_that_race_for_a_token_give_as_many_workers_as_it_is_for(staffed, places, hosts):
    staffed.start_coordinator()
    token = invite(staffed, "--count", places)
    guests = [holder(staffed, token) for _ in range(hosts)]
    identities = [new_host(staffed, "localhost").identity() for _ in guests]
    with ThreadPoolExecutor(hosts) as pool:
        answers = list(pool.map(ask, guests, identities))

    names = [answer["name"] for answer in answers if answer["type"] == "enrolled"]
    assert sorted(names) == sorted(states(staffed)) and len(names) == places
    assert sum("is spent" in answer.get("reason", "") for answer in answers) == hosts - places
    assert list(map(ask, guests, identities)) == answers, "an answer may be lost"
    (listed,) = staffed.json("workers", "invitations")
    assert (listed["state"], listed["joined"]) == ("spent", places)


def test_two_transactions_cannot_share_an_invitations_last_place(staffed):
    staffed.start_coordinator().stop()
    invite(staffed)
    enrol = """SELECT reprise_data.enrol(1, %(n)s, %(n)s, %(n)s, '["NVIDIA B200"]')"""
    url = staffed.urls["coordinator"]
    with (
        psycopg.connect(url) as first,
        psycopg.connect(url) as second,
        ThreadPoolExecutor() as pool,
    ):
        assert first.execute(enrol, {"n": "a"}).fetchone() == (None,)
        later = pool.submit(lambda: second.execute(enrol, {"n": "b"}).fetchone()[0])
        wait_for(lambda: staffed.owner.sql("SELECT 1 FROM pg_locks WHERE NOT granted"), "the wait")
        first.commit()
        assert "is spent" in later.result()
    assert list(states(staffed)) == ["a"]


def test_a_token_that_admits_nobody_says_why(staffed):
    coordinator = staffed.start_coordinator()
    expired, withdrawn, good = (invite(staffed, "--for", time) for time in ("1ms", "1h", "1h"))
    staffed.cli("workers", "withdraw", 2, "--reason", "it was pasted into a chat")
    host = new_host(staffed, "host").identity()
    old = staffed.pose("old", locked_b200(), join=False).identity()
    staffed.cli("workers", "revoke", "old")
    own_key = holder(staffed, good).link_key.decode()

    assert "invitation 1 expired at" in refusal(staffed, expired, host)
    assert refusal(staffed, withdrawn, host) == "invitation 2 was withdrawn"
    assert (
        refusal(staffed, good, new_host(staffed, "h", make_slot("NVIDIA L4")).identity())
        == "invitation 3 is for NVIDIA B200, and this host has NVIDIA L4"
    )
    for keys in (old, {"signing_key": old["signing_key"]}, {"link_key": own_key}):
        assert "have served before" in refusal(staffed, good, host | keys)
    assert "enrol.name" in refusal(staffed, good, host | {"name": "no name"})
    assert states(staffed) == {"old": "revoked"}

    answer = ask(holder(staffed, good), host | {"hardware": ["NVIDIA L4", "NVIDIA B200"]})
    assert answer == {"type": "enrolled", "name": "host"}
    assert staffed.json("workers", "list")[0]["hardware"] == ["NVIDIA B200"]
    assert "revoked: host." in staffed.cli("workers", "withdraw", 3).stdout
    assert "withdrawn already" in staffed.cli("workers", "withdraw", 3, status=1).stderr
    assert "no invitation 9" in staffed.cli("workers", "withdraw", 9, status=1).stderr

    kept = str(staffed.sql("SELECT i::text FROM reprise_data.invitation i"))
    kept += coordinator.log.read_text() + json.dumps(staffed.json("workers", "invitations"))
    assert good.strip() not in kept and z85.encode(secret_of(good)).decode() not in kept


def test_invite_refuses_what_no_host_could_use(staffed, monkeypatch):
    def error(*options, status=2):
        return staffed.cli("workers", "invite", *options, status=status).stderr

    monkeypatch.delenv("REPRISE_COORDINATOR_KEY", raising=False)
    monkeypatch.delenv("REPRISE_COORDINATOR", raising=False)
    assert "missing --coordinator" in error("--hardware", "B200")
    monkeypatch.setenv("REPRISE_COORDINATOR", staffed.endpoint)
    assert "no coordinator has run" in error("--hardware", "B200", status=1)
    monkeypatch.setenv("REPRISE_COORDINATOR_KEY", staffed.key)
    assert "missing --hardware" in error()
    assert "B200" in error("--hardware", "B2000", status=1).replace("B2000", "")
    assert "tcp://HOST:PORT" in error("--hardware", "B200", "--coordinator", "tcp://*:7411")
    assert "--owner" in error("--hardware", "B200", "--owner", "two words")
    assert staffed.json("workers", "invitations") == []

    token = staffed.json("workers", "invite", "--hardware", "b200")["token"]
    staffed.start_coordinator()
    enrolled(staffed, token, "host")


def test_an_invited_key_can_do_nothing_but_enrol(staffed):
    staffed.start_coordinator()
    token = invite(staffed, "--count", 2)
    worker = enrolled(staffed, token, "host")
    staffed.cli("enqueue", "c")
    order = worker.take_job()
    attempt = order["attempt"]
    result = b"".join(line + b"\n" for line in envelopes(worker, order, 10_000))

    guest = holder(staffed, token)
    guest.send("hello", version=1, session="s", host="h", slots=guest.slots, attempts=[])
    guest.send("heartbeat", attempts=[attempt])
    guest.send("fetch", digest=order["solution"], offset=0)
    guest.send("progress", attempt=attempt, sequence=1, phase="started")
    guest.send("log", attempt=attempt, offset=0, data=b"not its own")
    guest.send("result", attempt=attempt, offset=0, total=len(result), data=result)
    guest.send("release", attempt=attempt, reason="not its own", fault=True)
    guest.send("retire")
    guest.send("bye")
    assert guest._wait(["enrolled"], 60, ask=lambda: guest.send("enrol", **worker.identity()))
    worker.sync()

    assert {message["type"] for message in guest.inbox} <= {"enrolled"}
    assert states(staffed) == {"host": "approved"}
    assert staffed.column("SELECT state FROM reprise.attempts") == ["held"]
    for table in ("rerun", "refusal", "attempt_log", "progress"):
        assert not staffed.sql(f"SELECT 1 FROM reprise_data.{table}")
    assert worker.deliver(order, result.splitlines())["type"] == "ack"


def test_workers_of_one_owner_do_not_replicate_each_other(staffed, tmp_path):
    staffed.start_coordinator()
    first = enrolled(staffed, invite(staffed, "--owner", "Lab"), "first")
    staffed.cli("enqueue", "c", "--target", "replicated")
    finish_job(first, 10_000)
    second = enrolled(staffed, invite(staffed, "--owner", "lab"), "second")
    assert offered_nothing(second)
    assert "no independent worker is approved" in staffed.cli("status", "c").stdout
    assert "another owner" in staffed.cli("explain", "record").stdout

    # As if it had been told of its owner only after its rerun.
    staffed.owner.sql("UPDATE reprise_data.worker SET owner_id = NULL WHERE name = 'second'")
    staffed.cli("workers", "resume", "second")
    order = second.take_job()
    staffed.owner.sql("UPDATE reprise_data.worker SET owner_id = 1")
    seen = invite(staffed, "--owner", "other")
    third = new_host(staffed, "third")
    ask(holder(staffed, seen), third.identity())
    second.deliver(order, envelopes(second, order, 10_000))

    assert staffed.levels() == {"record": "verified"}
    upheld = "SELECT reprise_data.level_upheld(run_digest, 'replicated') FROM reprise.records"
    assert staffed.owner.column(upheld) == ["verified"]
    assert [rerun["owner"] for rerun in staffed.json("explain", "record")["reruns"]] == ["Lab"] * 2
    staffed.cli("export", "c", "--out", tmp_path / "out")
    keys = tmp_path / "out/keys.json"
    assert {key["owner"] for key in json.loads(keys.read_text())["keys"]} == {"owner-1"}
    assert [r["level"] for r in verify(tmp_path / "out", keys)["records"]] == ["verified"]

    third.join()
    finish_job(third, 10_000)
    assert staffed.levels() == {"record": "replicated"}


def test_only_a_worker_that_should_be_there_is_missed(staffed):
    coordinator = staffed.start_coordinator(*WATCHED)
    token = invite(staffed, "--count", 9)
    staffed.pose("unused", locked_b200(), join=False)
    hellos = {"stopped": {}, "pilot": {"lifetime": "pilot"}, "old-pilot": {"left_ms": 10**6}}
    workers = {name: staffed.pose(name, locked_b200(), join=False) for name in hellos}
    for name, hello in hellos.items():
        workers[name].join(**hello)
    workers["rental"] = enrolled(staffed, token, "rental", lifetime="rental")
    workers["stopped"].send("retire")
    for worker in workers.values():
        worker.send("bye")
        worker.sync()

    def away(daemon):
        staffed.cli("workers", "resume", "unused")
        return {key.split('"')[1] for key in metrics(daemon) if "worker_away" in key}

    expected = {"unused", "pilot", "old-pilot", "rental"}
    wait_for(lambda: away(coordinator) == expected, "those that are away")
    assert set(states(staffed).values()) == {"approved"}


def test_a_rental_is_retired_after_an_hour_in_which_it_could_have_delivered(staffed):
    def pass_an_hour(table, *columns):
        changes = ", ".join(f"{column} = {column} - interval '61 min'" for column in columns)
        staffed.owner.sql(f"UPDATE reprise_data.{table} SET {changes}")

    coordinator = staffed.start_coordinator()
    token = invite(staffed, "--count", 9)
    hellos = {
        "ended": {"lifetime": "rental", "left_ms": 1000},
        "killed": {"lifetime": "rental"},
        "has-time": {"lifetime": "rental", "left_ms": 10**8},
        "pilot": {"lifetime": "pilot", "left_ms": 1000},
        "lasting": {},
    }
    for name, hello in hellos.items():
        enrolled(staffed, token, name, **hello).close()
    wait_for(lambda: len(staffed.sql("SELECT FROM reprise.workers WHERE online")) == 5, "hellos")
    coordinator.stop()
    pass_an_hour("worker", "away_from", "last_seen_at")
    pass_an_hour("leader", "presence_at")

    staffed.start_coordinator()
    wait_for(lambda: not staffed.sql("SELECT FROM reprise_data.worker WHERE connected"), "a turn")
    staffed.owner.sql("SELECT reprise_data.retire_rentals(NULL)")
    assert set(states(staffed).values()) == {"approved"}

    pass_an_hour("leader", "backend_start")
    retired = wait_for(lambda: {n for n, s in states(staffed).items() if s == "retired"}, "an end")
    assert retired == {"ended", "killed"}
