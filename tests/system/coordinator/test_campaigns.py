"""From verdicts to levels through the real coordinator, with posing workers."""

import pytest
from harness import wait_for
from posing_worker import make_slot
from samples import bundle, envelopes, finish_job, locked_b200, offered_nothing, package


@pytest.fixture
def ready(site, tmp_path):
    """A coordinator, and a runnable record that claims 10,000 ns."""
    site.publish(bundle("record"))
    site.cli("package", "add", package(tmp_path / "package"))
    site.start_coordinator()
    return site


def outcome(site, campaign, status):
    (result,) = site.json("status", campaign, "--watch", status=status)["results"]
    return result["outcome"]


def test_match_raises_the_level_with_its_event(ready):
    worker = ready.pose("b200", locked_b200())
    ready.cli("enqueue", "c")
    finish_job(worker, 10_400)

    assert outcome(ready, "c", 0) == "target"
    assert ready.sql(
        "SELECT evidence_level, reproduced_by_kernelindex, independent_replication_count"
        " FROM reprise.records"
    ) == [("verified", True, 1)]
    assert ready.sql(
        "SELECT level_before, level_after, e.at = r.stored_at"
        " FROM reprise.evidence_events e JOIN reprise.reruns r ON r.id = e.rerun_id"
    ) == [("reported", "verified", True)]
    assert ready.sql("SELECT campaign, state FROM reprise.jobs") == [("c", "done")]

    assert ready.json("enqueue", "again", "--wait")["jobs_done"] == 0
    assert offered_nothing(worker)


@pytest.mark.parametrize(
    ("reruns", "verdicts", "ending", "standing"),
    [
        ([{"ns": 12_000}] * 2, ["slower"] * 2, "refuted", ("reported", True)),
        (
            [{"ns": 8_000}, {}, {}],
            ["faster", "match", "match"],
            "target",
            ("verified", False),
        ),
        ([{"status": "incorrect_numerical"}], ["incorrect"], "vetoed", ("reported", True)),
        ([{"status": "compile_error"}], ["failed"], "failed", ("reported", False)),
        (
            [
                {"trial_factors": (0.9, 1, 1.1)},
                {"health": {"sm_mhz": [1395, 1500], "memory_mhz": [3996, 3996]}},
                {"profile": "sha256:" + "1" * 64},
                {"health": {"hardware_fault": "Xid 79"}, "status": "incorrect_numerical"},
            ],
            ["inconclusive", "unclean", "incomparable", "unclean"],
            "exhausted",
            ("reported", False),
        ),
    ],
)
def test_campaign_follows_up_until_a_stopping_rule(ready, reruns, verdicts, ending, standing):
    worker = ready.pose("b200", locked_b200())
    ready.cli("enqueue", "c")
    for rerun in reruns:
        overrides = {key: value for key, value in rerun.items() if key != "ns"}
        finish_job(worker, rerun.get("ns", 10_000), **overrides)

    assert outcome(ready, "c", 0 if ending == "target" else 3) == ending
    assert ready.column("SELECT verdict FROM reprise.reruns ORDER BY id") == verdicts
    assert ready.standing("record") == standing
    assert offered_nothing(worker)


def test_new_campaign_cannot_wash_out_a_veto_and_pays_nothing_for_it(ready):
    worker = ready.pose("b200", locked_b200())
    ready.cli("enqueue", "first")
    finish_job(worker, 10_000, status="suspected_reward_hack")
    ready.cli("enqueue", "second")

    assert outcome(ready, "second", 3) == "vetoed"
    assert offered_nothing(worker)
    assert "no further rerun can outweigh a veto" in ready.cli("explain", "record").stdout


def test_follow_up_prefers_another_device(ready):
    worker = ready.pose("b200", locked_b200(), locked_b200())
    ready.cli("enqueue", "c")
    assert [finish_job(worker, 12_000)["slot"] for _ in range(2)] == [0, 1]


def test_replication_needs_another_worker_on_another_host(ready):
    first = ready.pose("first", locked_b200(device_id="one-gpu"), host="shared")
    neighbour = ready.pose("neighbour", locked_b200(), host="shared")
    twin = ready.pose("twin", locked_b200(device_id="one-gpu"))
    ready.cli("enqueue", "c", "--target", "replicated")
    finish_job(first, 10_000)

    stalled = ready.json("status", "c", "--watch", status=3)
    assert "no independent worker is approved" in stalled["waiting"][0]["reason"]
    assert ready.standing("record") == ("verified", False)

    finish_job(ready.pose("far", locked_b200()), 10_000)
    assert outcome(ready, "c", 0) == "target"
    assert ready.standing("record") == ("replicated", False)
    assert all(map(offered_nothing, (first, neighbour, twin)))


def test_the_list_and_the_campaign_agree_on_whether_it_is_stalled(ready):
    def states():
        listed = ready.cli("status").stdout.splitlines()[1].split()[1]
        shown = ready.cli("status", "c").stdout.split()[3].rstrip(":")
        return listed, shown, ready.json("status")["campaigns"][0]["ruled_out"]

    ready.cli("enqueue", "c")
    assert states() == ("stalled", "stalled", True)
    ready.cli("pause", "c")
    assert states() == ("paused", "paused", True)
    ready.pose("b200", locked_b200())
    ready.cli("resume", "c")
    assert states() == ("running", "running", False)


def test_two_campaigns_do_not_both_pay_for_a_record(ready):
    ready.cli("enqueue", "one")
    ready.cli("enqueue", "two")
    worker = ready.pose("b200", locked_b200(), locked_b200())
    finish_job(worker, 10_000)

    assert [outcome(ready, name, 0) for name in ("one", "two")] == ["target", "target"]
    assert ready.column("SELECT count(*) FROM reprise.attempts") == [1]


def test_higher_priority_goes_first_and_an_unfit_job_holds_up_nobody(ready):
    h100 = {"vendor": "nvidia", "product": "NVIDIA H100", "architecture": "sm_90"}
    ready.publish(bundle("urgent", 5_000), bundle("elsewhere", hardware=h100))
    ready.cli("enqueue", "unfit", "--record", "elsewhere", "--priority", "9")
    ready.cli("enqueue", "low", "--record", "record")
    ready.cli("enqueue", "high", "--record", "urgent", "--priority", "1")
    worker = ready.pose("b200", locked_b200())
    for measured_ns in (9_000, 5_000, 5_000):
        finish_job(worker, measured_ns)
    finish_job(worker, 10_000)

    order = ready.column("SELECT campaign FROM reprise.attempts ORDER BY id")
    assert order == ["high", "high", "high", "low"], "follow-ups keep their priority"


def test_records_of_a_package_share_jobs_of_at_most_64_cases(site, tmp_path):
    sizes = range(1, 71)
    published = [bundle(f"r{n}", sizes=(n,)) for n in sizes]
    site.publish({key: [item for b in published for item in b[key]] for key in published[0]})
    site.cli("package", "add", package(tmp_path / "package", sizes=sizes))
    site.start_coordinator()
    worker = site.pose("b200", locked_b200())
    site.cli("enqueue", "c")

    assert site.column("SELECT records FROM reprise.jobs ORDER BY id") == [64, 6]
    # A problem's first eight records are tried before the rest.
    assert [len(finish_job(worker, 10_000)["records"]) for _ in range(3)] == [8, 6, 56]
    assert site.json("status", "c", "--watch")["at_target"] == 70


def test_a_job_holds_no_more_samples_than_fit_in_a_result(site, tmp_path):
    """Each record has two cases of up to 1,000 samples."""
    published = [bundle(f"r{n}", harness=("Reprise", "kernelbot-nvfp4-gemv")) for n in range(33)]
    site.publish({key: [item for b in published for item in b[key]] for key in published[0]})
    site.cli("package", "add", package(tmp_path / "package"))
    site.cli("enqueue", "c")

    assert site.column("SELECT records FROM reprise.jobs ORDER BY records") == [1, 32]


def test_library_versions_must_match_unless_the_campaign_allows_others(ready):
    def torch(version):
        return {"framework": {"name": "pytorch", "version": version}}

    ready.publish(bundle("torch", software=torch("2.8.0+cu128")))
    newer = ready.pose("newer", locked_b200(software=torch("2.9.1")))
    ready.cli("enqueue", "exact", "--record", "torch")
    (wait,) = wait_for(
        lambda: [w for w in ready.json("status", "exact")["waiting"] if "newer/0" in w["reason"]],
        "the slot to be listed",
    )
    assert "needs pytorch 2.8, and has 2.9" in wait["reason"]

    assert "needs pytorch 2.8" in ready.json("explain", "torch")["waiting"]
    assert ready.json("explain", "torch", "--any-libraries")["waiting"] is None
    ready.cli("enqueue", "any", "--record", "torch", "--any-libraries")
    assert ready.json("explain", "torch")["waiting"] is None
    finish_job(newer, 10_000)
    assert ready.column("SELECT campaign FROM reprise.reruns") == ["any"]
    assert outcome(ready, "exact", 0) == "target"
    difference = 'framework.version was "2.9.1", where the record has "2.8.0+cu128"'
    assert difference in ready.cli("explain", "torch").stdout


def test_operator_can_extend_the_table_of_device_names(ready):
    ready.cli("hardware", "add", "NVIDIA B200", "NVIDIA B200 192GB")
    acts = ready.sql("SELECT subject, detail, reason FROM reprise.acts")
    assert acts == [("NVIDIA B200", "NVIDIA B200 192GB", None)]
    slot = make_slot("NVIDIA B200 192GB", clocks=(1500, 3996))
    worker = ready.pose("b200", slot, hardware="NVIDIA B200")
    ready.cli("enqueue", "c")
    finish_job(worker, 10_000)
    assert ready.standing("record") == ("verified", False)


def test_a_digest_may_be_typed_in_capitals(ready):
    (digest,) = ready.column("SELECT run_digest FROM reprise.records")
    assert ready.json("plan", "--record", digest.removeprefix("sha256:").upper())["records"] == 1


def test_wait_ends_when_no_approved_hardware_can_run_the_rest(ready):
    ready.pose("h100", make_slot("NVIDIA H100 80GB HBM3"))
    waited = ready.cli("enqueue", "c", "--wait", status=3)

    assert (
        "approved for this device (for NVIDIA B200, clocks locked at 1500/3996 MHz" in waited.stdout
    )
    assert ready.column("SELECT state FROM reprise.jobs") == ["queued"]


def test_wait_ends_when_the_budget_is_spent(ready):
    worker = ready.pose("b200", locked_b200())
    ready.cli("enqueue", "c", "--budget", "1ms")
    finish_job(worker, 12_000)

    assert ready.json("status", "c", "--watch", status=3)["state"] == "out_of_budget"
    assert offered_nothing(worker)


def test_blocked_records_stay_in_the_campaign_with_their_reasons(ready):
    ready.publish(bundle("secret", source=None))
    assert "no_source" in ready.cli("enqueue", "c", "--record", "secret", status=1).stderr
    ready.cli("enqueue", "c")
    assert "already" in ready.cli("enqueue", "c", status=1).stderr
    finish_job(ready.pose("b200", locked_b200()), 10_000)

    campaign = ready.json("status", "c", "--watch", status=3)
    assert [(r["name"], r["blocked_by"]) for r in campaign["results"]] == [
        ("record", None),
        ("secret", ["no_source", "no_package"]),
    ]


def test_wait_shows_progress_while_the_job_runs(ready):
    worker = ready.pose("b200", locked_b200())
    waiting = ready.start("reprise", "enqueue", "c", "--wait", "--database", ready.url)
    order = worker.take_job()
    worker.progress(order, "case", trial=2, case=1, status="passed", latency_ns=9_990.0)
    waiting.wait_for_log("job 1 on b200/0: trial 2, case 1: 9.99 µs")
    worker.deliver(order, envelopes(worker, order, 10_000))

    assert waiting.process.wait(120) == 0
    assert "record: match (measured 10.0 µs, claimed 10.0 µs)" in waiting.log.read_text()


@pytest.mark.parametrize("running", [False, True])
def test_vouch_that_an_import_contradicts_raises_nothing(ready, tmp_path, running):
    published = bundle("guessed", source="/* the real code */")
    ready.publish({**published, "implementations": []})
    ready.cli("package", "add", tmp_path / "package", "--for", "guessed", "--vouch", "a guess")
    ready.cli("enqueue", "c", "--record", "guessed")
    if not running:
        ready.publish(published)
    worker = ready.pose("b200", locked_b200())
    if running:
        order = worker.take_job()
        ready.publish(published)
        worker.deliver(order, envelopes(worker, order, 10_000))

    assert outcome(ready, "c", 3) == "contradicted"
    assert ready.column("SELECT verdict FROM reprise.reruns") == ["incomparable"] * running
    assert ready.standing("guessed") == ("reported", False)
