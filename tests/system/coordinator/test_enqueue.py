"""What makes a large enqueue quick must change no outcome."""

import copy

import psycopg
import pytest
from samples import CUDA_SOURCE, bundle, package

NOWHERE = "sha256:" + "0" * 64
JOBS = """
    SELECT f.name, j.package_id, r.binding, r.cases, j.id = c.job_id
      FROM reprise_data.job j JOIN reprise_data.job_record r ON r.job_id = j.id
      JOIN reprise_data.campaign_record c USING (run_digest)
      JOIN reprise.records f USING (run_digest) ORDER BY f.name"""


@pytest.fixture
def ready(site, tmp_path):
    site.publish(bundle("record"))
    site.cli("package", "add", package(tmp_path / "package"))
    return site


def kernel(number):
    return f"{CUDA_SOURCE}/* {number} */"


def test_records_that_are_nearly_alike_each_get_their_own_plan(site, tmp_path):
    flashinfer = {"harness": ("flashinfer-bench", "1"), "source": kernel(1)}
    site.publish(
        *(bundle(f"plain-{n}", source=kernel(n)) for n in (1, 2, 3)),
        bundle("one-case", source=kernel(2), sizes=(256,)),
        bundle("other-symbol", source=kernel(1), entry={"symbol": "elsewhere"}),
        bundle("failed", source=kernel(1), status="runtime_error"),
        bundle("other-harness", source=kernel(1), harness=("unheard of", "1")),
        bundle("in-era", observedAt="2025-12-23T23:59:59Z", **flashinfer),
        bundle("past-era", observedAt="2025-12-24T00:00:00Z", **flashinfer),
        bundle("closed", source=None),
        bundle("vouched", source=None),
    )
    for n in (1, 2):
        site.cli("package", "add", package(tmp_path / f"{n}", source=kernel(n)))
    site.cli("package", "add", tmp_path / "1", "--for", "vouched", "--vouch", "from its author")

    site.cli("enqueue", "c")
    assert site.sql(JOBS) == [
        ("in-era", 1, "digest", [0, 1], True),
        ("one-case", 2, "digest", [1], True),
        ("plain-1", 1, "digest", [0, 1], True),
        ("plain-2", 2, "digest", [0, 1], True),
        ("vouched", 1, "vouched", [0, 1], True),
    ]
    results = site.json("status", "c")["results"]
    assert {row["name"]: row["blocked_by"] for row in results if row["blocked_by"]} == {
        "plain-3": ["no_package"],
        "other-symbol": ["no_package"],
        "failed": ["not_passed"],
        "other-harness": ["no_profile"],
        "past-era": ["no_profile"],
        "closed": ["no_source", "no_package"],
    }


def test_traits_of_another_version_are_worked_out_afresh(ready):
    needs = ready.json("plan")["needs"]
    change = "UPDATE reprise_data.package SET spec = (spec::jsonb || %s::jsonb)::json"
    ready.sql(change, '{"toolchains": ["python"]}')
    assert ready.json("plan")["needs"] != needs
    ready.sql(change, '{"version": 0}')
    assert ready.json("plan")["needs"] == needs


def test_plan_follows_a_later_name_and_a_later_implementation(site):
    whole = bundle("b")
    early = copy.deepcopy(whole)
    del early["implementations"]
    whole["runs"][0]["run"]["metadata"]["name"] = "a"

    site.publish(early)
    assert site.json("explain", "b")["source_digest"] is None
    site.publish(whole)
    story = site.json("explain", "b")
    assert story["source_digest"]
    assert [(story["name"], story["evidence_level"])] == site.sql(
        "SELECT name, evidence_level FROM reprise.records WHERE name = 'a'"
    )


def test_references_hold_as_under_foreign_keys(ready):
    ready.cli("enqueue", "c")
    ready.sql(
        "INSERT INTO reprise_data.campaign (name, target, priority, created_by)"
        " VALUES ('empty', 'verified', 0, '')"
    )
    [record] = ready.column("SELECT run_digest FROM reprise.records")
    member = "INSERT INTO @campaign_record (campaign_id, run_digest, level_before, job_id) VALUES"
    job = "INSERT INTO @job (lane_id, package_id, follows_job_id) VALUES (1, 1, NULL),"
    attempt = (
        "INSERT INTO @attempt (id, job_id, worker_id, slot_index, epoch, nonce, host_hash,"
        " device_hash, run_digests, deadline_at) VALUES (1, %d, %d, 0, 1, '', '', '', '[]', now())"
    )
    for statement, missing in {
        f"{job} (9, 1, 1)": "lane 9",
        f"{job} (1, 9, 1)": "package 9",
        f"{job} (1, 1, 99)": "job 99",
        f"INSERT INTO @job_record VALUES (99, '{record}', 'digest', '[]')": "job 99",
        f"INSERT INTO @job_record VALUES (1, '{NOWHERE}', 'digest', '[]')": f"record {NOWHERE}",
        f"{member} (9, '{record}', '', NULL)": "campaign 9",
        f"{member} (2, '{NOWHERE}', '', NULL)": f"record {NOWHERE}",
        f"{member} (2, '{record}', '', 99)": "job 99",
        "UPDATE @campaign_record SET job_id = 99": "job 99",
        attempt % (99, 1): "job 99",
        attempt % (1, 99): "worker 99",
        f"INSERT INTO @running_record VALUES ('{record}', 99)": "attempt 99",
        "INSERT INTO @progress VALUES (99, 1, 'built', 0, 0)": "attempt 99",
    }.items():
        with pytest.raises(psycopg.errors.ForeignKeyViolation, match=f"refers to {missing},"):
            ready.sql(statement.replace("@", "reprise_data."))

    parents = ("record", "package", "campaign", "lane", "job", "worker", "attempt")
    for statement in (
        *(f"DELETE FROM @{parent}" for parent in parents),
        *(f"UPDATE @{parent} SET id = DEFAULT" for parent in parents[1:]),
        *(f"UPDATE @{table} SET run_digest = ''" for table in ("record", "job_record")),
        *(f"UPDATE @job SET {key} = 9" for key in ("lane_id", "package_id", "follows_job_id")),
        *(f"UPDATE @attempt SET {key} = 9" for key in ("job_id", "worker_id")),
        *(f"UPDATE @{table} SET attempt_id = 9" for table in ("progress", "running_record")),
        "UPDATE @job_record SET job_id = 9",
        "UPDATE @campaign_record SET campaign_id = 9",
        "UPDATE @campaign_record SET run_digest = ''",
        "TRUNCATE @lane",
    ):
        with pytest.raises(psycopg.errors.RestrictViolation):
            ready.sql(statement.replace("@", "reprise_data."))
