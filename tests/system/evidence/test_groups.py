"""Comparison groups, claimed ranks, and the selectors that use them."""

import json

import pytest
from posing_fleet import entries
from samples import bundle, finish_job, locked_b200, one_case_bundle, run_digest, sha256

RANKS = "SELECT name, claimed_rank FROM reprise.records"
ENQUEUED = """SELECT name FROM reprise_data.campaign_record JOIN reprise.records USING (run_digest)
               WHERE campaign_id = (SELECT max(id) FROM reprise_data.campaign) ORDER BY 1"""


@pytest.mark.parametrize(
    "number", ["0", "1e-7", "1.5e-10", "0.000001", "0.01", "100", "1e+21", "1.25e-100"]
)
def test_group_hashes_a_tolerance_in_its_canonical_form(site, number):
    published = one_case_bundle("record", maxAbsoluteError=7777)
    workload = published["workloads"][0]
    run = published["runs"][0]["run"]["spec"]

    def canonical(value):
        return json.dumps(value, sort_keys=True, separators=(",", ":")).replace("7777", number, 1)

    def key(value):
        return sha256(canonical(value).encode())

    run["workloadDigest"] = key({k: workload[k] for k in ("apiVersion", "kind", "spec")})
    expected = {
        "v": 1,
        "operation": workload["spec"]["operationSpecDigest"],
        **{part: run[f"{part}Digest"] for part in ("workload", "protocol", "environment")},
        "correctness": key({"correctness": workload["spec"]["correctness"]}),
        "metric": "latency:mean:ns",
    }
    workload["spec"]["correctness"]["maxAbsoluteError"] = float(number)
    site.publish(published)
    assert site.json("explain", "record")["group"] == key(expected)


def test_ranks_follow_later_records_and_a_workload_that_comes_last(site):
    early = bundle("early", 200)
    site.publish({"runs": early["runs"]})
    told = site.json("explain", "early")
    assert (told["group"], told["claimed_rank"]) == (None, None)

    site.publish(bundle("slow", 300))
    assert dict(site.sql(RANKS)) == {"early": 1, "slow": 2}
    site.publish(bundle("best", 100), bundle("equal", 200), bundle("other", 900, sizes=(8,)))
    site.publish(bundle("failed", 50, status="incorrect_numerical"))
    expected = {"best": 1, "early": 2, "equal": 2, "slow": 3, "other": 1, "failed": None}
    assert dict(site.sql(RANKS)) == expected
    assert ", rank 3 in the group " in site.cli("explain", "slow").stdout

    row = {"id": "01", "manifest": early["runs"][0], "retractedAt": "2026-08-02T00:00:00Z"}
    row["runDigest"] = run_digest(early)
    site.cli("import", "-", input=json.dumps({"table": "benchmark_runs", "row": row}))
    assert dict(site.sql(RANKS)) == expected | {"early": None}


def test_selectors_take_the_best_claims_and_a_limit_the_runnable_ones(site):
    entries(site, {"a1": 100, "a2": 200, "a3": 300}, blocked=["a1"])
    entries(site, {"b1": 700, "b2": 800, "b3": 900}, sizes=(8,))

    for number, (selectors, names) in enumerate(
        {
            "--top 1": "a1 b1",
            "--top 2 --runnable": "a2 b1 b2",
            "--limit 3": "a2 b1 b2",
            "--limit 1": "b1",
            "--top 2 --limit 4": "a1 a2 b1 b2",
        }.items()
    ):
        site.cli("enqueue", f"c{number}", *selectors.split())
        assert site.column(ENQUEUED) == names.split(), selectors

    for selectors, hint in {
        "--record a1 --runnable": "--runnable leaves none of the 1 selected record",
        "--record a2 --top 1": "--top leaves none of the 1 record selected by --record",
        "--disputed": "--disputed leaves none of the 6 records in the catalog",
    }.items():
        assert hint in site.cli("plan", *selectors.split()).stderr
    assert "--top" in site.cli("plan", "--top", "0", status=2).stderr


def test_budget_goes_to_the_best_ranks_of_all_lanes_and_disputes_can_be_selected(site):
    names = entries(site, {"a1": 100, "a2": 200, "a3": 300})
    names |= entries(
        site, {"b1": 100, "b2": 200, "b3": 300}, harness=("SOL-ExecBench evaluation stack", "v1.0")
    )
    site.cli("enqueue", "c", "--budget", "1h")
    assert site.column("SELECT count(*) FROM reprise_data.lane") == [2]
    site.start_coordinator()
    worker = site.pose("b200", locked_b200())

    ranks = []
    for _ in names:
        order = finish_job(worker, 100, status="incorrect_numerical", detail="as posed")
        ranks.append(names[order["records"][0]["record"]][1])
    assert ranks == list("112233")
    assert site.json("plan", "--disputed", "--top", "1")["records"] == 2
