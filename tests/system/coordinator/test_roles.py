"""What the roles of operators and coordinators may do. Every test with `staffed` uses them."""

import json

import psycopg
from harness import wait_for
from posing_worker import PosingWorker
from samples import envelopes, locked_b200
from staff import staffed  # noqa: F401 (a fixture)

# ruff: noqa: F811


def refused(site, statement):
    try:
        site.sql(statement.replace("@", "reprise_data."))
    except psycopg.errors.InsufficientPrivilege:
        return True
    return False


def writable(site, role):
    query = (
        "SELECT relname FROM pg_class WHERE relnamespace = 'reprise_data'::regnamespace"
        " AND relkind IN ('r', 'v') AND (has_any_column_privilege(%s, oid, 'INSERT, UPDATE')"
        " OR has_table_privilege(%s, oid, 'DELETE, TRUNCATE, TRIGGER'))"
    )
    return set(site.column(query, role, role))


def test_operator_writes_no_evidence_and_the_coordinator_no_act_or_catalog(staffed):
    evidence = {"rerun", "evidence_event", "standing", "attempt", "rerun_environment", "review"}
    acts = {"manifest", "record", "package", "vouch", "rerun_void", "operator_act"}
    operator, leader = (writable(staffed, f"reprise_{r}") for r in ("operator", "coordinator"))
    assert operator >= acts
    assert not operator & (evidence | {"leader", "worker_key", "migration", "tally"})
    assert leader >= evidence
    assert operator & leader == {
        "worker",
        "campaign",
        "campaign_record",
        "lane",
        "job",
        "job_record",
        "pairing",
        "pairing_job",
        "pairing_member",
    }
    assert not writable(staffed, "reprise_dashboard")

    for statement in (
        "INSERT INTO @standing SELECT run_digest, 'verified', false, 1 FROM @record",
        "UPDATE @record SET claimed_ns = 1",
        "UPDATE @pairing SET measured_order = 'holds'",
        "UPDATE @pairing_member SET measured_rank = 1",
        "UPDATE @manifest SET spec = '{}'",
        "UPDATE @package SET entry_digest = ''",
        "INSERT INTO @operator_act (act, subject, actor, database_user) VALUES ('', '', '', 'x')",
        "ALTER TABLE @rerun DISABLE TRIGGER append_only",
    ):
        assert refused(staffed, statement), statement
    assert refused(staffed.acting_as("coordinator"), "UPDATE @worker SET state = 'approved'")


def test_new_table_of_the_catalog_is_the_operators(staffed):
    staffed.owner.sql(
        "SET search_path = reprise_data; CREATE TABLE later (n serial); SELECT grant_rights()"
    )
    assert not refused(staffed, "INSERT INTO @later DEFAULT VALUES")
    assert refused(staffed.acting_as("coordinator"), "INSERT INTO @later VALUES (1)")


def test_whole_campaign_and_the_remaining_commands_need_no_more(staffed):
    first = staffed.start_coordinator(endpoint=staffed.endpoint + "-first")
    standby = staffed.start_coordinator(leads=False)
    first.stop()
    standby.wait_for_log("leading, in epoch")
    staffed.cli("hardware", "add", "NVIDIA B200", "NVIDIA B200 192GB")
    worker = PosingWorker("b200", staffed.endpoint, staffed.key, [locked_b200()])
    staffed.posers.append(worker)
    for reason in ("new in the rack", "once more"):
        staffed.cli(
            "workers", "approve", "-", "--reason", reason, input=json.dumps(worker.identity())
        )
    worker.join()
    staffed.cli("enqueue", "c")
    order = worker.take_job()
    worker.fetch(order["solution"])
    worker.progress(order, "started", trial=1)
    worker.send("log", attempt=order["attempt"], offset=0, data=b"compiled")
    worker.sync()
    wait_for(lambda: "compiled" in staffed.cli("logs", 1).stdout, "the log")
    assert worker.deliver(order, [b"{}"])["type"] == "refuse"
    order = worker.take_job()
    assert worker.deliver(order, envelopes(worker, order, 10_000))["type"] == "ack"

    for command in (
        "plan",
        "status",
        "status c --watch",
        "workers list",
        "hardware list",
        "migrate",
    ):
        staffed.cli(*command.split())
    assert "permission denied" not in standby.log.read_text()
    assert staffed.column("SELECT reason FROM reprise.acts WHERE act = 'approve' ORDER BY id") == [
        "new in the rack",
        "once more",
    ]
