"""Paired campaigns, with posing workers whose times are made up."""

import json
import shutil
from itertools import chain, cycle

import pytest
from exports import lines, notes, verify
from harness import wait_for, write_json
from posing_fleet import PairedFleet
from samples import B200, bundle, locked_b200, run_digest
from staff import Staffed

REVERSED = {"first": (10_000, 10_200), "second": (10_100, 10_100), "third": (10_200, 10_000)}
REVERSED_RANKS = ("reversed", {"first": 3, "second": 2, "third": 1})
RUNNING = "SELECT id FROM reprise.attempts WHERE ended_at IS NULL"
OUTCOMES = (
    "SELECT name, outcome FROM reprise_data.campaign_record JOIN reprise.records USING (run_digest)"
)


@pytest.fixture
def fleet(site, request):
    """Commands and the coordinator have only the rights of their roles."""
    site = Staffed(site)
    site.start_coordinator("--lease", getattr(request, "param", "30s"))
    return PairedFleet(site)


def test_rounds_rotate_on_one_device_and_show_a_reversal_that_changes_no_level(fleet):
    site = fleet.site
    fleet.group(REVERSED)
    fleet.join("a", 0.98, proven=True)
    fleet.join("b", 1.02, proven=True)
    assert fleet.board() == [("unknown", dict.fromkeys(REVERSED))]
    queued = site.json("enqueue", "c", "--paired")
    assert queued["groups"] == {"in_rounds": 1} and queued["estimate"]["jobs"] >= 3 * 7
    fleet.finish()

    assert len({worker for worker, _ in fleet.ran}) == 1
    assert "".join(name[0] for _, name in fleet.ran) == "fst" + "tsf" + "stf" + "fts"
    assert fleet.board() == fleet.viewed() == [REVERSED_RANKS]
    assert set(site.levels().values()) == {"verified"}
    assert set(dict(site.sql(OUTCOMES)).values()) == {"target"}
    third = site.json("board")[0]["records"][2]
    assert third["claimed_rank"] == 3
    assert third["low"] == third["ratio"] == third["high"] == pytest.approx(1 / 1.02, abs=1e-4)
    assert (
        "After 4 rounds of the campaign c, the claimed order is reversed."
        in site.cli("board").stdout
    )
    assert "Paired groups: 1 reversed." in site.cli("status", "c").stdout
    assert "the selection has 1 of them" in site.cli("board", "--top", "1").stdout


def test_groups_spread_over_devices_and_verified_records_are_paired_too(fleet):
    site = fleet.site
    fleet.group({"a1": (10_000, 10_000), "a2": (10_300, 10_300)})
    fleet.group({"b1": (10_000, 10_030), "b2": (10_100, 10_000), "b3": (10_200, 10_200)})
    fleet.group({"lone": (500, 500), "blocked": (400, 400)}, blocked=["blocked"])
    for name in "xy":
        worker = site.pose(name, locked_b200() | {"ahead": 1})
        worker.ahead = [3]
        fleet.habits[worker] = 1
    fleet.finish("plain", "--top", "1")
    fleet.ran.clear()
    fleet.finish("c", "--paired")

    assert fleet.board() == [
        ("holds", {"a1": 1, "a2": 2}),
        ("tied", {"b1": 1, "b2": 1, "b3": 2}),
        ("unknown", {"blocked": None, "lone": None}),
    ]
    assert fleet.viewed() == fleet.board()[:2]
    places = {(name[0], worker) for worker, name in fleet.ran if name != "lone"}
    assert len(places) == len({worker for _, worker in places}) == 2
    assert len(fleet.ran) == 4 * 5 + 1


def test_record_without_a_rival_gets_the_tries_of_any_campaign(fleet):
    fleet.group(REVERSED)
    fleet.group({"lone": (10_000, iter([10_600, 10_000, 10_000]))})
    fleet.join("w", proven=True)
    fleet.finish("c", "--paired")
    assert fleet.site.levels()["lone"] == "verified"


def test_only_unsettled_records_go_on_and_only_to_the_limit(fleet):
    fleet.noise = 0.004
    fleet.group({"a": (10_000, 10_000), "b": (10_010, 10_000), "far": (20_000, 20_000)})
    fleet.join("w", proven=True)
    fleet.finish("c", "--paired")

    reruns = [name for _, name in fleet.ran]
    assert reruns.count("far") == 4 < reruns.count("a") == reruns.count("b") <= 24
    assert fleet.board() == [("tied", {"a": 1, "b": 1, "far": 2})]


def test_a_record_with_a_refusal_leaves_the_rounds_and_reverses_no_order(fleet):
    fleet.group({"a": (10_000, 10_400), "b": (10_200, 10_200), "c": (20_000, 20_000)})
    fleet.refused.add("a")
    fleet.join("w", proven=True)
    fleet.finish("c", "--paired")

    ((order, ranks),) = fleet.board()
    assert order != "reversed" and ranks == {"a": None, "b": 1, "c": 2}


def test_two_stray_rounds_dispute_nothing_in_views_and_exports(fleet, tmp_path):
    site = fleet.site
    fleet.group(
        {
            "true": (10_000, chain([10_600, 10_600], cycle([10_400, 10_300]))),
            "false": (9_700, cycle([10_300, 10_400, 10_500, 10_100, 10_450])),
        }
    )
    fleet.join("w", proven=True)
    fleet.finish("c", "--paired")

    assert len(fleet.ran) == 2 * 24
    assert dict(site.sql(OUTCOMES)) == {"true": "target", "false": "refuted"}
    aside = """SELECT name, verdict, set_aside, count(*), reprise_data.level_now(run_digest)
                 FROM reprise.reruns JOIN reprise.records USING (run_digest)
                WHERE NOT counted GROUP BY 1, 2, 3, 5 ORDER BY 1"""
    assert site.owner.sql(aside) == [
        ("false", "match", "outweighed", 5, "disputed"),
        ("true", "slower", "outweighed", 2, "verified"),
    ]
    assert "its device's other reruns outweigh it" in site.cli("explain", "true").stdout
    site.cli("export", "c", "--out", tmp_path / "export")
    verify(tmp_path / "export", tmp_path / "export/keys.json")
    assert (tmp_path / "export/verdicts.jsonl").read_text().count('"outweighed"') == 7

    # To the inquiries about its device, too, a record is one record.
    fleet.join("other", proven=True)
    fleet.finish("again", "--record", "false")
    rows = "SELECT count(*) FROM reprise_data.comparison GROUP BY device_hash"
    assert site.owner.column(rows) == [1, 1]


def test_rounds_do_not_hide_a_problem_whose_records_all_miss(fleet):
    fleet.join("w", proven=True)
    for i, times in enumerate(([11_900, 12_100], [12_000], [11_900, 12_100])):
        fleet.group(
            {f"a{i}": (10_000, cycle(times)), f"b{i}": (10_000, cycle(times[::-1]))},
            same_problem=True,
            hardware={"vendor": "nvidia", "product": B200, "architecture": "sm_100"}
            | {"formFactor": f"kind {i}"},
        )
        fleet.finish(f"c{i}", "--paired", f"--record=a{i}", f"--record=b{i}")

    assert len(fleet.ran) == 2 * (24 + 4 + 24)
    assert [kind for kind, _ in fleet.doubts()] == ["problem"]
    assert not any(fleet.site.column("SELECT disputed FROM reprise.records"))


def test_rounds_stop_for_a_problem_in_doubt_and_go_on_once_that_is_lifted(fleet):
    site = fleet.site
    fleet.group(REVERSED)
    fleet.join("a", proven=True)
    site.cli("enqueue", "c", "--paired")
    fleet.work(lambda: len(fleet.ran) == 2)
    site.owner.sql(
        """SET search_path = reprise_data;
           INSERT INTO doubt (kind, cause, key, reason, reruns)
           SELECT 'problem', 'slower', problem_key, 'as posed', '{1}' FROM rerun LIMIT 1;
           NOTIFY reprise"""
    )
    fleet.finish()
    assert len(fleet.ran) <= 3 and set(dict(site.sql(OUTCOMES)).values()) == {"doubted"}

    site.cli("doubts", "lift", "1", "--reason", "it was posed")
    site.await_reviews()
    fleet.finish()
    assert fleet.board() == fleet.viewed() == [REVERSED_RANKS]
    assert set(dict(site.sql(OUTCOMES)).values()) == {"target"}


def test_pause_holds_the_rounds_and_cancel_ends_them(fleet):
    site = fleet.site
    fleet.group(REVERSED)
    fleet.join("a", proven=True)
    site.cli("enqueue", "c", "--paired")
    fleet.work(lambda: len(fleet.ran) == 2)
    site.cli("pause", "c")
    fleet.work(lambda: not site.column(RUNNING))
    site.cli("resume", "c")
    fleet.work(lambda: len(fleet.ran) == 5)
    site.cli("cancel", "c")
    fleet.work(lambda: not site.column(RUNNING))

    assert len(fleet.ran) <= 6
    assert site.json("status", "c")["groups"] == {"unknown": 1}


def test_retry_takes_up_a_record_that_was_abandoned_in_a_late_round(fleet):
    site = fleet.site
    fleet.group({"a": (10_000, cycle([10_000, 10_100])), "b": (10_001, cycle([10_100, 10_000]))})
    worker = fleet.join("w", proven=True)
    site.cli("enqueue", "c", "--paired", "--target", "replicated")
    fleet.work(lambda: len(fleet.ran) == 9)
    for _ in range(3):
        worker.release(worker.take_job(), "as posed", fault=True)
    wait_for(lambda: dict(site.sql(OUTCOMES))["b"] == "abandoned", "the third fault")

    site.cli("retry", "c")
    fleet.join("other", proven=True)
    fleet.finish()
    assert site.levels() == {"a": "replicated", "b": "replicated"}


def test_best_claim_that_no_device_can_run_does_not_hold_up_its_group(fleet):
    site = fleet.site
    fleet.group(REVERSED)
    site.daemons[0].stop()
    site.cli("enqueue", "c", "--paired")
    site.owner.sql(
        """SET search_path = reprise_data;
           INSERT INTO lane (campaign_id, profile_digest, need, unlike)
           SELECT campaign_id, profile_digest, need, '{"purpose": "repeat"}' FROM lane LIMIT 1;
           UPDATE lane SET need = need || '{"libraries": {"cuda": "12.9"}}'
            WHERE unlike <> '{"purpose": "repeat"}';
           UPDATE pairing_member SET lane_id = currval('lane_id_seq') WHERE package_id > 1"""
    )
    site.start_coordinator("--lease", "3s")
    fleet.join("a", proven=True)
    fleet.work(lambda: len(fleet.ran) == 8)

    left = [("reversed", {"first": None, "second": 2, "third": 1})]
    wait_for(lambda: fleet.viewed() == left, "the order of the others")
    fleet.join("b", proven=True, software={"cudaToolkit": "12.9"})
    fleet.finish()
    assert fleet.ran[8:] == [("b", "first")]


def test_failing_kernel_leaves_the_rounds_and_bad_news_is_confirmed_elsewhere(fleet):
    fleet.group(
        {
            "wrong": (9_000, "incorrect_numerical"),
            "broken": (9_500, "runtime_error"),
            "slow": (10_000, 13_000),
            "good": (11_000, 11_000),
        }
    )
    fleet.join("a", proven=True)
    fleet.join("b", proven=True)
    fleet.finish("c", "--paired")

    home = fleet.ran[0][0]
    assert sorted(name for worker, name in fleet.ran if worker != home) == [
        "broken",
        "slow",
        "wrong",
    ]
    assert len(fleet.ran) == 2 + 2 * 4 + 3
    assert fleet.board() == [("reversed", {"wrong": None, "broken": None, "slow": 2, "good": 1})]
    assert dict(fleet.site.sql(OUTCOMES)) == {
        "wrong": "vetoed",
        "broken": "failed",
        "slow": "refuted",
        "good": "target",
    }


def test_unproven_device_gives_an_order_and_its_levels_wait_for_another(fleet):
    fleet.group(REVERSED)
    fleet.join("a")
    fleet.join("b")
    fleet.finish("c", "--paired")

    assert fleet.board() == [REVERSED_RANKS]
    assert set(fleet.site.levels().values()) <= {"verified", "replicated"}
    assert len(fleet.ran) == 3 * 4 + 3


@pytest.mark.parametrize("fleet", ["3s"], indirect=True)
def test_rounds_start_anew_when_their_device_is_gone(fleet):
    fleet.group(REVERSED)
    fleet.site.cli("enqueue", "c", "--paired")
    first = fleet.join("a", 0.98, proven=True)
    fleet.work(lambda: len(fleet.ran) == 5)
    fleet.leave(first)
    fleet.join("b", 1.02, proven=True)
    fleet.finish()

    assert [worker for worker, _ in fleet.ran] == ["a"] * 5 + ["b"] * 12
    assert fleet.board() == fleet.viewed() == [REVERSED_RANKS]


def test_rounds_go_to_the_device_that_can_run_all_of_the_group(fleet):
    site = fleet.site
    fleet.group({"plain": (10_000, 10_000), "picky": (10_200, 10_200)})
    site.cli("enqueue", "c", "--paired")
    site.owner.sql(
        """SET search_path = reprise_data;
           WITH picky AS (
               INSERT INTO lane (campaign_id, profile_digest, need, unlike)
               SELECT campaign_id, profile_digest, need || '{"libraries": {"cuda": "12.9"}}', '{}'
                 FROM lane LIMIT 1 RETURNING id)
           UPDATE pairing_member SET lane_id = (TABLE picky) WHERE package_id = 2"""
    )
    fleet.join("a", proven=True)
    wait_for(lambda: site.column("SELECT id FROM reprise.attempts"), "the opening job")
    fleet.join("b", proven=True, software={"cudaToolkit": "12.9"})
    fleet.finish()

    assert [worker for worker, _ in fleet.ran] == ["a"] + ["b"] * 8
    assert fleet.board() == [("holds", {"plain": 1, "picky": 2})]


def test_a_new_leader_goes_on_and_a_spent_budget_leaves_the_order_unknown(fleet):
    site = fleet.site
    fleet.group(REVERSED)
    worker = fleet.join("a", proven=True)
    site.cli("enqueue", "c", "--paired", "--budget", "1h")
    fleet.work(lambda: len(fleet.ran) == 3)
    site.owner.sql("UPDATE reprise_data.campaign SET spent_ms = budget_ms")
    fleet.work(lambda: site.json("status", "c")["state"] == "out_of_budget")
    assert fleet.board() == fleet.viewed() == [("unknown", dict.fromkeys(REVERSED))]

    site.daemons[0].stop()
    site.cli("adjust", "c", "--budget", "2h")
    site.start_coordinator()
    worker.restart()
    worker.join()
    fleet.finish()
    assert len(fleet.ran) == 12 and fleet.board() == [REVERSED_RANKS]


def test_order_follows_a_void_with_or_without_a_coordinator(fleet):
    site = fleet.site
    fleet.group(REVERSED)
    fleet.join("a", proven=True)
    fleet.finish("c", "--paired")
    site.daemons[0].stop()
    site.cli("void", "1", "--reason", "the host was busy")

    left = [("reversed", {"first": None, "second": 2, "third": 1})]
    assert fleet.board() == left
    assert fleet.viewed() == [("unknown", dict.fromkeys(REVERSED))]
    site.start_coordinator()
    wait_for(lambda: fleet.viewed() == left, "the views to follow")
    assert site.json("status", "c")["jobs_queued"] == 0


def test_retracted_claim_no_longer_makes_a_reversal(fleet):
    fleet.group({"first": (10_000, 10_400), "second": (10_100, 10_100), "third": (10_300, 10_300)})
    fleet.join("a", proven=True)
    fleet.finish("c", "--paired")
    assert fleet.viewed()[0][0] == "reversed"

    first = bundle("first", 10_000, source="/* first */\n", sizes=(64, 257))
    row = {"id": "01", "runDigest": run_digest(first), "manifest": first["runs"][0]}
    row["retractedAt"] = "2026-08-02T00:00:00Z"
    fleet.site.cli("import", "-", input=json.dumps({"table": "benchmark_runs", "row": row}))

    left = [("holds", {"first": None, "second": 1, "third": 2})]
    assert fleet.viewed()[0][0] != "reversed" and fleet.board() == left
    wait_for(lambda: fleet.viewed() == left, "the views to follow")


def test_rounds_of_a_device_in_doubt_are_run_again_elsewhere(fleet):
    fleet.group(REVERSED)
    fleet.join("a", proven=True)
    fleet.finish("c", "--paired")
    fleet.join("b", proven=True)
    fleet.site.owner.sql(
        """SET search_path = reprise_data;
           INSERT INTO doubt (kind, cause, key, reason, reruns)
           SELECT 'device', 'slower', device_hash, 'as posed', '{1}' FROM pairing; NOTIFY reprise"""
    )
    fleet.work(lambda: len(fleet.ran) > 12)
    fleet.finish()

    assert {worker for worker, _ in fleet.ran[12:]} == {"b"}
    assert fleet.board() == fleet.viewed() == [REVERSED_RANKS]
    assert set(fleet.site.levels().values()) == {"verified"}


def test_abandoned_job_and_removed_package_end_only_their_own_rounds(fleet):
    site = fleet.site
    fleet.group(
        {name: (10_000 + 200 * i,) * 2 for i, name in enumerate(["lost", "gone", "c", "d"])}
    )
    site.cli("enqueue", "c", "--paired")
    worker = fleet.join("a", proven=True)
    for _ in range(3):
        worker.release(worker.take_job(), "as posed", fault=True)
    site.cli("package", "remove", "2", "--reason", "it is another kernel")
    fleet.work(lambda: len(fleet.ran) >= 8)
    fleet.finish()

    assert fleet.board() == [("holds", {"lost": None, "gone": None, "c": 1, "d": 2})]
    assert dict(site.sql(OUTCOMES))["lost"] == "abandoned"
    site.cli("retry", "c")
    fleet.finish()
    assert site.levels()["lost"] == "verified"


def test_selection_without_two_runnable_records_of_a_group_is_refused(fleet):
    fleet.group(REVERSED)
    refusal = fleet.site.cli("enqueue", "c", "--paired", "--top", "1", status=1).stderr
    assert "nothing to pair" in refusal
    assert fleet.site.json("status")["campaigns"] == []


def test_export_carries_the_rounds_and_verify_works_the_order_out_anew(fleet, tmp_path):
    fleet.noise = 0.0005
    fleet.group(REVERSED)
    fleet.group({"x": (500, 500), "y": (600, 600)})
    fleet.join("a", proven=True)
    fleet.finish("c", "--paired")
    folder, keys = tmp_path / "export", tmp_path / "export/keys.json"
    fleet.site.cli("export", "c", "--out", folder)
    report = verify(folder, keys)

    def places(groups):
        names = ("run_digest", "measured_rank", "ratio", "low", "high")
        return {
            g["group"]: (g["order"], [[r[n] for n in names] for r in g["records"]]) for g in groups
        }

    assert places(report["groups"]) == places(fleet.site.json("board"))
    assert report["groups"] == lines(folder / "orders.jsonl")
    assert not notes(report, "outside_rounds")

    def swap_rounds(pairings):
        one, other = pairings[0]["members"][0]["reruns"][:2]
        one["round"], other["round"] = other["round"], one["round"]

    def mix_groups(pairings):
        pairings[0]["members"].append(pairings[1]["members"][0])

    for change, flaw in (
        (swap_rounds, "has rounds in another order than they ran"),
        (mix_groups, "is not of the group"),
        (lambda p: p[0]["members"].append(p[0]["members"][0]), "with itself"),
        (lambda p: p[0]["members"][0]["reruns"].append({"id": 999, "round": 1}), "does not have"),
        (lambda p: p[0]["members"][0]["reruns"].pop(), "where the evidence gives"),
        (lambda p: p[0]["members"][0]["reruns"][0].update(round=73), "round"),
        (lambda p: p[0].update(device=p[0]["group"]), "where the evidence gives"),
    ):
        copy = shutil.copytree(folder, tmp_path / "copy", dirs_exist_ok=True)
        pairings = json.loads((folder / "pairings.json").read_text())
        change(pairings)
        write_json(copy / "pairings.json", pairings)
        assert flaw in verify(copy, keys, status=1)["problems"][0]["problem"]

    orders = folder / "orders.jsonl"
    orders.write_text(orders.read_text().replace('"reversed"', '"holds"'))
    assert verify(folder, keys, status=1)["problems"][0]["file"] == "orders.jsonl"
    fleet.site.cli("export", "--record", "x", "--out", tmp_path / "part")
    assert verify(tmp_path / "part", keys)["groups"] == []
