"""What a release had exported or spooled comes back into a dump that lacks it."""

from exports import verify
from signed import stored_envelopes
from staff import Staffed
from test_releases import MIGRATED_LEVELS, export_all, release, restored  # noqa: F401 (fixtures)

# ruff: noqa: F811


def test_export_and_spool_of_a_release_come_back_into_an_earlier_dump(restored, release):
    restored.sql(
        """SET search_path = reprise_data; SET session_replication_role = replica;
           DELETE FROM rerun;
           DELETE FROM rerun_void; DELETE FROM standing; DELETE FROM evidence_event;
           DELETE FROM running_record; DELETE FROM attempt_log; DELETE FROM progress;
           DELETE FROM attempt; DELETE FROM campaign_record; DELETE FROM job_record;
           DELETE FROM job; DELETE FROM lane; DELETE FROM tally WHERE campaign_id > 0;
           DELETE FROM campaign"""
    )
    restored.cli("migrate")
    restored.cli("recover", release / "worker/spool", release / "export")
    site = Staffed(restored)
    site.start_coordinator()
    site.await_reviews()

    assert site.levels() == MIGRATED_LEVELS
    (spooled,) = (release / "worker/spool").iterdir()
    assert set(spooled.read_bytes().splitlines()) <= set(stored_envelopes(site))
    verify(export_all(site), release / "keys.json", "--earlier", release / "export")
