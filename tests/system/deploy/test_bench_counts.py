"""The counts of the benchmark's row `campaign`, as limits."""

# ruff: noqa: F811 (fixtures)

import sys

import pytest
from front import forks, front  # noqa: F401
from harness import ROOT

sys.path.append(str(ROOT / "tests/bench"))

import campaign_row  # noqa: E402
import counted_jobs  # noqa: E402
import counted_trials  # noqa: E402


@pytest.mark.parametrize("name", counted_trials.current_profiles())
def test_a_trial_does_no_more_than_the_estimator_takes_it_to(front, standin, name):
    counted_trials.use_stand_in(front, standin)
    counts = counted_trials.count_profile(front, name)

    assert counts["later"]["references"] > 0


def test_a_job_compiles_imports_and_draws_off_the_device_and_tells_its_phases(site, standin):
    site.start_coordinator()
    counted_jobs.count_jobs(site, standin)

    for name in ("first", "second"):
        ((phases, charged),) = site.sql(
            """SELECT phase_seconds, date_part('epoch', ended_at - leased_at)
                 FROM reprise_data.rerun JOIN reprise_data.attempt a ON a.id = attempt_id
                 JOIN reprise.records USING (run_digest) WHERE name = %s""",
            name,
        )
        assert all(seconds > 0 for seconds in phases) and sum(phases) < charged


def test_the_catalog_is_modelled_within_its_hours(catalog):
    found = campaign_row.modelled(catalog)

    assert found["met"] and found["model"]["low"] < found["value"] < found["model"]["high"], found
