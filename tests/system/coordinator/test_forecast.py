"""Estimates of device time and finish time, from attempts whose length the test sets."""

import pytest
from posing_worker import make_slot
from samples import bundle, finish_job, locked_b200, package

OTHER = "/* Another kernel. */\n"
H100 = {"vendor": "nvidia", "product": "NVIDIA H100", "architecture": "sm_90"}


@pytest.fixture
def past(site, tmp_path):
    """A fleet whose one worker has left, after 100 s for each attempt at a record of two cases."""

    def make(*measured_ns):
        site.publish(bundle("past"), bundle("same", 2, sizes=(64,)), bundle("like", source=OTHER))
        site.cli("package", "add", package(tmp_path / "package"))
        site.cli("package", "add", package(tmp_path / "other", source=OTHER))
        site.start_coordinator()
        worker = site.pose("first", locked_b200())
        site.cli("enqueue", "past", "--record", "past")
        for ns in measured_ns:
            finish_job(worker, ns)
        site.cli("workers", "drain", "first")
        site.sql("UPDATE reprise_data.attempt SET started_at = ended_at - interval '100 s'")
        return site

    return make


def test_estimate_takes_the_same_package_else_like_ones_and_the_slots_that_fit(past):
    site = past(10_000)
    assert "Estimate: 2 min 30 s of device time for 2 jobs" in site.cli("plan").stdout
    estimate = site.json("enqueue", "c")["estimate"]
    planned = site.json("plan")["estimate"]
    assert planned.pop("with_packages")["records"] == 0
    assert planned | {"over_budget": False} == estimate
    assert estimate["jobs_by_basis"] == {"package": 1, "like": 1, "none": 0}
    assert (estimate["device_seconds"], estimate["finish_seconds"]) == (150, None)
    assert "the slots online cannot finish 2 jobs" in site.cli("status", "c").stdout

    site.pose("unfit", make_slot("NVIDIA B200"))
    one = site.pose("one", locked_b200())
    one.take_job()
    estimate = site.json("status")["campaigns"][-1]["estimate"]
    assert (estimate["slots"], estimate["finish_seconds"]) == (1, 150)
    assert "On 1 slot: 2 min 30 s left, done at" in site.cli("status", "c").stdout
    site.pose("more", locked_b200(), locked_b200())
    assert site.json("status", "c")["estimate"]["finish_seconds"] == 100, "a job is not split"

    site.cli("adjust", "c", "--budget", "2min")
    assert "more than the budget leaves" in site.cli("status", "c").stdout


def test_estimate_counts_follow_ups_by_the_stopping_rules(past):
    site = past(20_000, 20_000)
    estimate = site.json("enqueue", "c", "--record", "like")["estimate"]
    assert (estimate["device_seconds"], estimate["follow_up_seconds"]) == (200, 100)


def test_estimate_before_any_rerun_has_a_range_phases_and_a_price(site, tmp_path):
    site.publish(bundle("quick", 10_000), bundle("slow", 100_000_000, source=OTHER))
    unpackaged = site.json("plan")["estimate"]["with_packages"]
    assert "for the 2 records that lack only that" in " ".join(site.cli("plan").stdout.split())
    site.cli("package", "add", package(tmp_path / "package"))
    site.cli("package", "add", package(tmp_path / "other", source=OTHER))
    quick, slow = (site.json("plan", "--record", name)["estimate"] for name in ("quick", "slow"))
    planned = site.json("plan", "--rate", "7200")["estimate"]
    seconds = planned["device_seconds"]

    # 3.23 trials of 50 samples, for each of two cases.
    assert slow["seconds_by_phase"]["samples"] == pytest.approx(3.23 * 50 * 2 * 0.1)
    assert quick["seconds_by_phase"]["samples"] == pytest.approx(3.23 * 50 * 2 * 1e-5)
    assert seconds == pytest.approx(quick["device_seconds"] + slow["device_seconds"], abs=0.002)
    assert seconds == pytest.approx(sum(planned["seconds_by_phase"].values()), abs=0.001)
    assert (
        planned["low_seconds"] < seconds == unpackaged["device_seconds"] < planned["high_seconds"]
    )
    assert planned["price"]["expected"] == pytest.approx(2 * seconds, abs=0.01)
    assert planned["with_packages"]["records"] == 0
    enqueued = site.json("enqueue", "c", "--rate", "7200")["estimate"]
    assert (enqueued["price"], enqueued["jobs_by_basis"]["none"]) == (planned["price"], 2)
    assert site.json("status", "c")["estimate"]["device_seconds"] == seconds
    twice = site.json("enqueue", "twice", "--target", "replicated")["estimate"]
    assert twice["device_seconds"] == pytest.approx(2 * seconds, abs=0.002)


@pytest.mark.parametrize("rate", ["0", "-1", "5,49", "$5", "nan", ""])
def test_a_rate_that_is_no_price_is_refused_before_anything_is_enqueued(site, rate):
    assert "such as 5.49" in site.cli("enqueue", "c", f"--rate={rate}", status=2).stderr


def test_measured_phases_replace_the_assumed_ones_of_another_problem(past, tmp_path):
    site = past(10_000)
    site.sql(
        """ALTER TABLE reprise_data.rerun DISABLE TRIGGER append_only;
           UPDATE reprise_data.rerun SET phase_seconds = '{30, 0, 0, 0, 0, 60, 7, 0}'"""
    )
    site.publish(bundle("other", sizes=(512,), source="/* A third. */\n"))
    site.cli("package", "add", package(tmp_path / "third", sizes=(512,), source="/* A third. */\n"))
    like, other = (site.json("plan", "--record", name)["estimate"] for name in ("like", "other"))

    assert [like["seconds_by_phase"][name] for name in ("samples", "other")] == [60, 3]
    assert [other["seconds_by_phase"][name] for name in ("starting", "calibration")] == [30, 7]
    assert other["jobs_by_basis"]["none"] == 1 and other["seconds_by_phase"]["samples"] < 1


def test_estimate_scales_a_long_queue_and_says_when_it_has_no_basis(past):
    """As for the campaigns of an earlier release, which stored no assumptions."""
    site = past(10_000)
    site.publish(bundle("new", hardware=H100))
    site.cli("enqueue", "new", "--record", "new")
    site.sql("DELETE FROM reprise_data.campaign_assumption")
    assert "No estimate yet" in site.cli("status", "new").stdout
    assert site.json("status", "new")["estimate"]["device_seconds"] is None

    site.cli("enqueue", "c", "--record", "like", "--record", "new", "--target", "replicated")
    site.sql("DELETE FROM reprise_data.campaign_assumption")
    site.sql(
        """WITH seed AS (SELECT r.* FROM reprise_data.job_record r
                           JOIN reprise.records USING (run_digest) WHERE name = 'like'),
                more AS (INSERT INTO reprise_data.job (lane_id, package_id)
                         SELECT lane_id, package_id FROM reprise_data.job, generate_series(2, 500)
                          WHERE id = (SELECT job_id FROM seed) RETURNING id)
           INSERT INTO reprise_data.job_record
           SELECT id, run_digest, binding, cases FROM more, seed"""
    )
    estimate = site.json("status", "c")["estimate"]
    assert estimate["jobs_by_basis"] == {"package": 0, "like": 500, "none": 1}
    assert (estimate["device_seconds"], estimate["finish_seconds"]) == (500 * 2 * 100, None)
    assert "leaves out 1 job, as nothing like it has run yet" in site.cli("status", "c").stdout
