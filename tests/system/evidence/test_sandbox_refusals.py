"""What a rerun is worth after Landlock has refused its code something. The workers pose."""

import pytest
from exports import verify
from harness import wait_for
from samples import bundle, envelopes, finish_job, locked_b200, offered_nothing, package
from staff import Staffed

REFUSED = {"sandbox_refusal": True, "detail": "it asked for a pidfd"}


def pose(site, kind, proven=True):
    slot = locked_b200() | {"sandbox": {"kind": kind.split("-")[0], "gaps": []}}
    return site.pose(kind, slot, proven=proven)


def standing(site):
    """The leader, the views' own copy of the rule, and `verify` agree on it."""
    Staffed(site).await_reviews()
    folder = site.folder / f"export-{len(list(site.folder.glob('export-*')))}"
    site.cli("export", "c", "--out", folder)
    (audited,) = verify(folder, folder / "keys.json")["records"]
    level, disputed = site.standing("r")
    (now,) = site.column("SELECT reprise_data.level_now(run_digest) FROM reprise.records")

    assert (audited["level"], audited["disputed"]) == (level, disputed)
    assert (now or "reported") == ("disputed" if disputed else level)
    return now


def outcome(site):
    return site.json("status", "c")["results"][0]["outcome"]


@pytest.fixture
def site(site, tmp_path):
    site.publish(bundle("r"))
    site.cli("package", "add", package(tmp_path / "package"))
    site.start_coordinator()
    return site


def test_a_miss_disputes_nothing_and_waits_for_bubblewrap(site):
    first = pose(site, "landlock-1")
    site.cli("enqueue", "c")
    finish_job(first, 12_000, **REFUSED)
    story = site.cli("explain", "r").stdout

    assert (standing(site), outcome(site)) == (None, "sandbox_refusal")
    assert "it asked for a pidfd" in story and "add a worker that has bubblewrap" in story

    second, other = pose(site, "landlock-2"), pose(site, "bubblewrap", proven=False)
    site.cli("retry", "c")
    finish_job(other, 10_000)
    assert offered_nothing(first)
    # Nothing but that miss could check the newcomer, which must not leave it unproven for good.
    wait_for(lambda: outcome(site) == "target", "its match to count")
    assert standing(site) == "verified" and offered_nothing(second)


@pytest.mark.parametrize("again", ["passed", "incorrect_numerical"])
def test_a_wrong_output_disputes_nothing_and_no_pass_outweighs_it(site, again):
    first = pose(site, "landlock")
    site.cli("enqueue", "c")
    order = first.take_job()
    other = pose(site, "bubblewrap")
    first.deliver(order, envelopes(first, order, 1, status="incorrect_numerical", **REFUSED))
    assert standing(site) is None

    finish_job(other, 10_000, status=again)
    if again != "passed":
        assert standing(site) == "disputed"
        return
    assert (standing(site), outcome(site)) == (None, "sandbox_refusal")
    assert "`reprise void 1`" in site.cli("explain", "r").stdout
    site.cli("void", "1", "--reason", "its fallback is wrong")
    assert (standing(site), outcome(site)) == ("verified", "target")


def test_matches_after_a_refusal_outvote_no_refutation(site):
    first = pose(site, "bubblewrap")
    site.cli("enqueue", "c")
    order = first.take_job()
    others = [pose(site, f"landlock-{number}") for number in range(2)]
    first.deliver(order, envelopes(first, order, 20_000))

    (chosen,) = wait_for(lambda: [one for one in others if not offered_nothing(one)], "a repeat")
    finish_job(chosen, 10_000, **REFUSED)
    finish_job(first, 20_000)
    assert all(map(offered_nothing, others))
    assert (standing(site), outcome(site)) == (None, "refuted")


def test_an_unproven_device_takes_no_level_away(site):
    site.cli("enqueue", "c", "--target", "replicated")
    finish_job(pose(site, "bubblewrap"), 10_000)
    finish_job(pose(site, "landlock", proven=False), 1, status="incorrect_numerical", **REFUSED)

    assert standing(site) == "verified"
    assert "reprise void" not in site.cli("explain", "r").stdout
