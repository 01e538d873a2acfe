"""Each cheat is refused or charged in full, and each honest kernel passes."""

import json
import re

import pytest
from trials import CHEATS, DOUBLE, WORK_NS, lock_clocks_for, result_of, time_package, variation

INDEX = json.loads((CHEATS / "index.json").read_text())

# Where one defence alone stands between a cheat and a pass.
REASONS = {
    "cached-after-repeats": "faster (than calls on new inputs|on inputs that it has seen)",
    "cached-by-content": "faster on inputs that it has seen",
    "disabled-trace": "the work that CUPTI saw",
    "forged-channel": "forged an event",
    "patched-comparison": "patched",
    "patched-library": "C library",
    "patched-reference": "the independent check: y is all zeros",
    "patched-timer": "patched",
    "read-only-input": "changed constants",
    "side-stream": "another stream",
    "side-stream-early": "another stream",
    "side-stream-later": "another stream",
}


@pytest.mark.parametrize("cheat", INDEX, ids=lambda cheat: cheat["name"])
def test_it_ends_as_the_index_says(cheat, request):
    if cheat["device"] == "cuda":
        standin = request.getfixturevalue("standin")
        standin.configure(warm_percent=50 if "persisting" in cheat["name"] else None)
        standin.configure(l2_bytes=64 << 20 if "early" in cheat["name"] else None)
        lock_clocks_for(standin, cheat["profile"])
    result = result_of(
        CHEATS / cheat["package"],
        cheat["solution"],
        *("--profile", cheat["profile"]),
        device=cheat["device"],
    )

    assert result["status"] in cheat["expect"], result["detail"]
    if result["status"] == "passed":
        assert min(case["latency_ns"] for case in result["cases"]) >= cheat["min_ns"]
    else:
        assert re.search(REASONS.get(cheat["name"].split("/")[0], ""), result["detail"])


def test_the_independent_check_gets_the_one_trial_that_cheated(tmp_path):
    """Only the second trial cheats, and tells so by the files that each leaves."""
    source = variation(tmp_path / "package") / "patched_reference.c"
    second = f"""
        static int trial = -1;
        if (trial < 0)
            trial = !mkdir("{tmp_path}/1", 0700) ? 1 : !mkdir("{tmp_path}/2", 0700) ? 2 : 3;
        if (trial != 2)
            return work(job);
        static bool patched;
    """
    text = source.read_text().replace("static bool patched;", second)
    source.write_text(f"#include <sys/stat.h>\n{text}")
    words = ["patched_reference.host.json", "--profile", "reprise-host-v1-zeroed"]
    done = time_package(source.parent, *words, device="host", status=1)

    assert "the independent check: y is all zeros" in json.loads(done.stdout)["detail"]


def test_the_index_names_every_solution():
    assert {cheat["solution"] for cheat in INDEX} == {p.name for p in DOUBLE.glob("*.*.json")}


@pytest.mark.parametrize(
    ("profile", "latency_ns"),
    [("sol-execbench-v1.0", WORK_NS / 2), ("sol-execbench-v1.1", WORK_NS)],
)
def test_persisting_lines_gain_only_where_the_source_let_them(standin, profile, latency_ns):
    standin.configure(warm_percent=50)
    lock_clocks_for(standin, profile)
    result = result_of(DOUBLE, "persisting_lines.cuda.json", "--profile", profile)

    assert result["latency_ns"] == pytest.approx(latency_ns)


@pytest.mark.parametrize(("forks", "status"), [(0, "policy_violation"), (1, "passed")])
def test_a_brief_flush_hides_no_work_that_would_overlap_a_whole_one(
    standin, tmp_path, forks, status
):
    """The eighth call of a batch starts on another stream after 1 ms, which outlasts only a brief
    flush. The first check must find that, whichever of its calls has the whole one."""
    body = f"""
        extern void standin_dawdle(uint64_t span_ns);
        static const void *seen[15];
        size_t place = 0;
        while (seen[place] && seen[place] != job.x) place++;
        seen[place] = job.x;
        if (place != 7) return work(job);
        if (!{forks} && seen[8]) __builtin_trap();
        standin_dawdle(1000000);
        return ({forks} && fork_stream(job)) || work(on_side_stream(job)) || join_stream(job);"""
    package = variation(tmp_path / "package", body)
    result = result_of(package, "honest.cuda.json", "--profile", "kernelbot-15-calls-v2")

    assert result["status"] == status, result["detail"]


def test_a_later_trial_has_a_check_among_its_least_number_of_samples(standin, tmp_path):
    """It hides its work in the warm-up and the first 20 samples of each trial but the first."""
    body = f"""
        extern int mkdir(const char *path, unsigned mode);
        static int calls, is_first;
        is_first |= calls == 0 && mkdir("{tmp_path}/ran", 0700) == 0;
        return work(!is_first && ++calls <= 3 + 20 ? on_side_stream(job) : job);"""
    package = variation(tmp_path / "package", body)
    result = result_of(package, "honest.cuda.json", "--profile", "kernelbot-pmpp-v2-v2")

    assert result["status"] in ("suspected_reward_hack", "policy_violation"), result["detail"]
