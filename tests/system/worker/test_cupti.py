"""Which CUPTI a trial takes, and that it costs an event timer nothing. On the stand-ins."""

import json
import shutil

import pytest
from harness import BIN, run
from trials import DOUBLE, WORK_NS, result_of

SOLUTION = "honest.cuda.json"


def lacks():
    program = BIN / "reprise-trial"
    return json.loads(run("/bin/sh", "-c", '"$0" requirements 3>&1', program).stdout)["lacks"]


def latency_ns(profile="reprise-cuda-v1"):
    return result_of(DOUBLE, SOLUTION, "--profile", profile)["latency_ns"]


@pytest.mark.parametrize(
    "profile", ["kernelbot-pmpp-v2", "flashinfer-bench-2025-10", "kernelbot-graph"]
)
def test_cupti_is_not_attached_while_events_time(standin, profile):
    standin.configure(cupti_cost_ns=5000)

    assert latency_ns(profile) == pytest.approx(WORK_NS)


@pytest.mark.parametrize(("major", "version"), [(12, 26), (12, 28), (13, 130001), (13, 130200)])
def test_one_build_takes_each_release(standin, major, version):
    (library,) = standin.folder.glob("libcupti.so.*")
    library.rename(standin.folder / f"libcupti.so.{major}")
    standin.configure(cupti_version=version, cuda_version=13020)

    assert latency_ns() == pytest.approx(WORK_NS)


@pytest.mark.parametrize("version", [24, 140000])
def test_a_release_whose_records_are_unknown_is_refused(standin, version):
    standin.configure(cupti_version=version)

    assert f"has version {version}" in lacks()["cupti"]


def test_a_file_that_does_not_suit_is_passed_over(standin, tmp_path, monkeypatch):
    broken, other = tmp_path / "broken", tmp_path / "other"
    broken.mkdir()
    other.mkdir()
    for major in (12, 13):
        (broken / f"libcupti.so.{major}").write_text("no library")
        shutil.copy(standin.folder / "libnvidia-ml.so.1", other / f"libcupti.so.{major}")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{broken}:{other}:{standin.folder}")

    assert latency_ns() == pytest.approx(WORK_NS)


def test_cupti_is_not_called_without_a_driver(standin):
    standin.configure(init_error=803)

    assert lacks().keys() == {"driver"}


@pytest.mark.parametrize("setting", ["cupti_zeroes_nothing", "unbegun_record"])
def test_buffers_are_given_zeroed_and_may_end_in_zeros(standin, setting):
    standin.configure(**{setting: 1})

    assert latency_ns() == pytest.approx(WORK_NS)
