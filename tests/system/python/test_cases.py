"""The packages of tests/cases, and Reprise's side of those that tests/sources generates."""

# ruff: noqa: F811 (fixtures)

import json

import pytest
from agreement import reprise_status, run_package
from draft import FLASHINFER, FLASHINFER_2025, SOL
from front import BRIEF, PYTHON, forks  # noqa: F401
from generator import generate
from harness import ROOT, run

CASES = ROOT / "tests/cases"
NAMES = sorted(path.parent.name for path in CASES.glob("*/expected"))
GENERATED_SEEDS = 12


def own_profile(format_name):
    """As `reprise-worker time` chooses it, with fewer samples."""
    return BRIEF | ({"outputs": "zeroed"} if format_name == SOL else {})


@pytest.mark.parametrize("name", NAMES)
def test_a_case_has_its_expected_status(name, tmp_path, forks):
    expected = (CASES / name / "expected").read_text().splitlines()[0]
    status, detail = run_package(CASES / name, tmp_path, forks, own_profile)

    if expected == "not-passed":
        assert status not in ("passed", "fault", "refused"), detail
    else:
        assert status == expected, detail


def test_time_zeroes_the_outputs_of_a_sol_execbench_package():
    options = ["--device", "host", "--json", "--python", PYTHON]
    done = run("reprise-worker", "time", CASES / "accumulates-into-zeros", *options)

    assert "reprise-host-v1-zeroed" in done.stdout
    assert json.loads(done.stdout)["status"] == "passed"


@pytest.mark.parametrize("source", [SOL, FLASHINFER, FLASHINFER_2025])
def test_generated_packages_end_as_their_traits_foretell(source, tmp_path, forks):
    samples = {seed: generate(source, seed) for seed in range(GENERATED_SEEDS)}
    foretold = {seed: one for seed, one in samples.items() if one.passes is not None}

    assert {one.passes for one in foretold.values()} == {True, False}
    for seed, sample in foretold.items():
        status, detail = reprise_status(sample.draft.write(tmp_path / f"{seed}/p"), source, forks)
        assert status != "fault", detail
        assert (status == "passed") == (sample.passes and not sample.is_strict), (seed, detail)
