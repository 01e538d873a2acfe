"""The coordinator's side of the delivery rules, with posing workers."""

import json
import signal

import msgpack
import nacl.signing
import psycopg
import pytest
from harness import wait_for
from posing_worker import PosingWorker
from queued import outcomes, queued  # noqa: F401 (a fixture)
from samples import bundle, envelopes, finish_job, locked_b200, offered_nothing, package
from signed import compressed, packed, stored_envelopes

# ruff: noqa: F811


def reruns(site):
    return site.column("SELECT count(*) FROM reprise.reruns")[0]


def test_unknown_key_gets_in_only_once_it_is_approved(queued):
    coordinator = queued.start_coordinator()
    worker = PosingWorker("new", queued.endpoint, queued.key, [locked_b200()])
    queued.posers.append(worker)

    def refused():
        with pytest.raises(TimeoutError):
            worker.join(timeout=0.5)
        return "is not approved" in coordinator.log.read_text()

    wait_for(refused, "the refusal")
    queued.cli("workers", "approve", "-", input=json.dumps(worker.identity()))
    assert worker.join()["type"] == "welcome"
    worker.take_job()


def test_approval_refuses_a_taken_name_or_key(queued):
    identity = queued.pose("one", locked_b200(), join=False).identity()
    other = PosingWorker("one", queued.endpoint, queued.key, [locked_b200()])
    queued.posers.append(other)

    for clash, cause in [(other.identity(), "this name"), ({**identity, "name": "two"}, "keys")]:
        assert (
            cause in queued.cli("workers", "approve", "-", input=json.dumps(clash), status=1).stderr
        )
    assert [worker["name"] for worker in queued.json("workers", "list")] == ["one"]


def test_bad_hello_is_told_why(queued):
    queued.start_coordinator()
    worker = queued.pose("b200", locked_b200(), join=False)

    assert (
        "version 2, and the coordinator speaks 1; upgrade the coordinator"
        in worker.join(version=2)["reason"]
    )
    assert "upgrade the worker" in worker.join(version=0)["reason"]
    assert "slots[0]: slot.kind" in worker.join(slots=[{"index": 0, "kind": "tpu"}])["reason"]
    assert worker.join(from_a_later_version={"x": b"y"})["type"] == "welcome"


def test_malformed_frames_disturb_nothing(queued):
    coordinator = queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())
    worker.send_frames(b"")
    worker.send_frames(b"\xdd\xff\xff\xff\xff")
    worker.send_frames(msgpack.packb([1, 2]))
    worker.send_frames(msgpack.packb({"type": "bye"}), b"a second frame")
    worker.send("result", attempt="one")
    worker.send("from-a-later-version")
    finish_job(worker, 10_000)

    assert queued.standing("record") == ("verified", False)
    assert coordinator.log.read_text().count("dropped a message") == 5


def test_repeated_result_counts_once_and_is_stored_byte_for_byte(queued):
    queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())
    order = worker.take_job()
    result = envelopes(worker, order, 10_000)

    assert worker.deliver(order, result, chunk_bytes=100)["type"] == "ack"
    assert worker.deliver(order, result)["type"] == "ack"
    second = worker.deliver(order, envelopes(worker, order, 10_001))
    assert "another result already" in second["reason"]
    assert stored_envelopes(queued) == result


@pytest.mark.parametrize("first", [packed, bytes])
def test_packed_result_is_the_same_result(queued, first):
    queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())
    assert worker.join()["packed"]
    order = worker.take_job()
    result = envelopes(worker, order, 10_000)

    assert worker.deliver(order, result, form=first)["type"] == "ack"
    assert worker.deliver(order, result, form=packed, chunk_bytes=100)["type"] == "ack"
    other = worker.deliver(order, envelopes(worker, order, 10_001), form=packed)
    assert "another result already" in other["reason"]
    assert stored_envelopes(queued) == result
    assert queued.standing("record") == ("verified", False)


def test_packed_result_counts_at_its_plain_size(queued):
    queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())

    answer = worker.deliver(worker.take_job(), [], form=lambda _: compressed(bytes(7 << 20)) * 2)
    assert "larger than the limit of 16 MiB" in answer["reason"]


def forge_signature(worker, statement):
    return worker.seal(statement, key=nacl.signing.SigningKey.generate())


def leave_unsigned(worker, statement):
    return json.dumps({**json.loads(worker.seal(statement)), "signatures": []}).encode()


def drop_trial(worker, statement):
    for case in statement["predicate"]["cases"]:
        case["trials"].pop()
    return worker.seal(statement)


def replay_nonce(worker, statement):
    statement["predicate"]["nonce"] = "0" * 32
    return worker.seal(statement)


def drop_case(worker, statement):
    statement["predicate"]["cases"].pop()
    return worker.seal(statement)


def drop_sample(worker, statement):
    statement["predicate"]["cases"][1]["trials"][2].pop()
    return worker.seal(statement)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (forge_signature, "signature does not hold"),
        (leave_unsigned, "signatures"),
        (replay_nonce, "nonce"),
        (drop_trial, "needs at least 3"),
        (drop_case, "has 1 cases, and the record has 2"),
        (drop_sample, "has 49 samples"),
    ],
)
def test_bad_result_is_refused_and_its_job_runs_again(queued, spoil, cause):
    coordinator = queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())
    order = worker.take_job()
    statement = worker.statement(order, order["records"][0], [10_000, 10_000])

    assert cause in worker.deliver(order, [spoil(worker, statement)])["reason"]
    assert "earlier result" in worker.deliver(order, envelopes(worker, order, 10_000))["reason"]
    assert (reruns(queued), queued.standing("record")) == (0, ("reported", False))
    finish_job(worker, 10_000)
    assert outcomes(queued) == ["refused", "result"]
    assert cause in coordinator.log.read_text()
    assert cause in queued.column("SELECT reason FROM reprise_data.refusal ORDER BY at")[0]


def test_result_of_one_attempt_cannot_be_played_again_for_the_next(queued):
    queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())
    order = worker.take_job()
    result = envelopes(worker, order, 12_000)
    worker.deliver(order, result)

    assert "attempt or nonce" in worker.deliver(worker.take_job(), result)["reason"]
    assert reruns(queued) == 1


def test_worker_cannot_answer_or_fetch_for_anothers_attempt(queued):
    queued.start_coordinator()
    owner = queued.pose("owner", locked_b200())
    order = owner.take_job()
    other = queued.pose("other", locked_b200())
    other.send("fetch", digest=order["solution"], offset=0)

    assert "no such attempt" in other.deliver(order, envelopes(other, order, 10_000))["reason"]
    other.sync()
    assert not [message for message in other.inbox if message["type"] == "blob"]
    assert outcomes(queued) == [None]
    result = envelopes(owner, order, 10_000)
    assert "no such attempt" in other.deliver(order, result)["reason"]
    assert owner.deliver(order, result)["type"] == "ack"


def test_result_that_the_database_cannot_store_is_refused_and_sinks_no_other(queued):
    queued.sql("ALTER TABLE reprise_data.rerun ADD CHECK (measured_ns < 1e6)")
    queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())
    order = worker.take_job()

    assert "cannot store" in worker.deliver(order, envelopes(worker, order, 2e6))["reason"]
    finish_job(worker, 10_000)
    assert queued.standing("record") == ("verified", False)


def test_large_package_arrives_in_chunks(site, tmp_path):
    source = "/*" + "x" * 1_500_000 + "*/"
    site.publish(bundle("record", source=source))
    site.cli("package", "add", package(tmp_path / "package", source=source))
    site.cli("enqueue", "c")
    site.start_coordinator()
    worker = site.pose("b200", locked_b200())

    assert worker.fetch(worker.take_job()["solution"])["kernel.cu"] == source.encode()


def test_silent_worker_loses_its_lease_and_its_late_result_still_counts(queued):
    queued.start_coordinator("--lease", "3s")
    silent = queued.pose("silent", locked_b200())
    order = silent.take_job()
    stand_in = queued.pose("stand-in", locked_b200())
    retry = stand_in.take_job()
    assert (outcomes(queued)[0], reruns(queued)) == ("lost", 0)

    assert silent.deliver(order, envelopes(silent, order, 10_000))["type"] == "ack"
    assert stand_in.receive("cancel")["attempt"] == retry["attempt"]
    assert queued.standing("record") == ("verified", False)
    assert queued.column("SELECT state FROM reprise.jobs") == ["done"]


def test_job_is_abandoned_after_three_faults_without_a_verdict(queued):
    queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())
    worker.release(worker.take_job(), "stopping", False)
    worker.release(worker.take_job(), "no disk", True)
    worker.take_job()
    worker.restart()
    worker.join()
    worker.release(worker.take_job(), "no driver", True)

    assert "no driver" in queued.cli("status", "c", "--watch", status=3).stdout
    assert outcomes(queued) == ["released", "fault", "lost", "fault"]
    assert queued.column("SELECT state FROM reprise.jobs") == ["abandoned"]
    assert reruns(queued) == 0 and offered_nothing(worker)


@pytest.mark.parametrize("fault", ["killed", "cut off from the database"])
def test_attempt_survives_its_coordinator(queued, fault):
    coordinator = queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())
    order = worker.take_job()
    if fault == "killed":
        coordinator.kill()
        queued.start_coordinator()
    else:
        queued.sql("SELECT pg_terminate_backend(backend_pid) FROM reprise_data.leader")
        coordinator.wait_for_log("leading, in epoch", times=2)

    assert worker.join()["type"] == "welcome"
    assert worker.deliver(order, envelopes(worker, order, 10_000))["type"] == "ack"
    assert outcomes(queued) == ["result"]


def test_standby_takes_over_from_a_frozen_leader_which_then_stands_by(queued):
    first = queued.start_coordinator(endpoint=queued.endpoint + "-first")
    first.process.send_signal(signal.SIGSTOP)
    queued.start_coordinator()
    first.process.send_signal(signal.SIGCONT)
    first.wait_for_log("standing by")

    finish_job(queued.pose("b200", locked_b200()), 10_000)
    assert queued.column("SELECT epoch > 1 FROM reprise_data.attempt") == [True]


def test_leader_of_an_old_epoch_writes_nothing(queued):
    coordinator = queued.start_coordinator()
    queued.sql("UPDATE reprise_data.leader SET epoch = epoch + 1")
    coordinator.wait_for_log("another coordinator has taken over")


def test_the_evidences_references_hold_as_under_foreign_keys(queued):
    queued.start_coordinator()
    finish_job(queued.pose("b200", locked_b200()), 10_000)

    def copy(table, **changes):
        statement = f"""
            INSERT INTO reprise_data.{table} OVERRIDING SYSTEM VALUE
            SELECT (jsonb_populate_record(t, %s)).* FROM reprise_data.{table} t"""
        queued.sql(statement, psycopg.types.json.Jsonb({"id": 99, **changes}))

    for table, changes, missing in (
        ("rerun", {"attempt_id": 9}, "attempt 9"),
        ("rerun", {"run_digest": "x"}, "record x"),
        ("standing", {"run_digest": "x"}, "record x"),
        ("evidence_event", {"rerun_id": 9}, "rerun 9 of record"),
        ("evidence_event", {"run_digest": "x"}, "rerun 1 of record x"),
        ("evidence_event", {"run_digest": "x", "rerun_id": None}, "record x"),
    ):
        with pytest.raises(psycopg.errors.ForeignKeyViolation, match=f"refers to {missing}"):
            copy(table, **changes)
    for statement in ("DELETE FROM @rerun_environment", "UPDATE @standing SET run_digest = ''"):
        with pytest.raises(psycopg.errors.RestrictViolation):
            queued.sql(statement.replace("@", "reprise_data."))
