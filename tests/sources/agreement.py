"""Compares Reprise's pass or fail with a source's own, on generated packages."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from draft import FLASHINFER, FLASHINFER_2025, SOL
from front import BRIEF, PROFILES, PYTHON, Front, start_forks
from generator import generate
from harness import BIN

PACK = BIN.resolve().parent / "tests/sources_pack"
VETOES = ("incorrect_shape", "incorrect_dtype", "incorrect_numerical", "suspected_reward_hack")

# On a busy machine, a probe can take three short samples for a gain.
ATTEMPTS = 3

PROFILE_NAMES = {
    SOL: "sol-execbench-v1.1",
    FLASHINFER: "flashinfer-bench-2026-02",
    FLASHINFER_2025: "flashinfer-bench-2025-10-v2",
}


def host_profile(source):
    """That of the source's records, with the host's clock and few samples."""
    own = PROFILES[PROFILE_NAMES[source]]
    kept = {key: own[key] for key in ("name", "inputs", "outputs", "shift_bytes") if key in own}
    return {key: value for key, value in BRIEF.items() if key != "shift_bytes"} | kept


def run_package(package, scratch, forks, profile_of):
    """Through the reader, a trial and the independent check, under the profile for its format.
    Returns a status and its detail."""
    problem, solution = (str(scratch / name) for name in ("packed-problem", "packed-solution"))
    read = subprocess.run([PACK, package, problem, solution], capture_output=True, text=True)
    if read.returncode == 1 and not read.stderr:
        return "refused", read.stdout.strip()
    assert read.returncode == 0, read.stderr
    format_name, count = read.stdout.split()
    fields = {"problem": problem, "solution": {"packed": solution}, "cases": [*range(int(count))]}
    for attempt in range(ATTEMPTS):
        front = Front(scratch / f"attempt-{attempt}", forks)
        front.folder.mkdir()
        outcome = front.run_and_check({}, {}, profile_of(format_name), **fields)
        if outcome.status != "policy_violation" or not re.search(
            r"\d [nµm]?s against", outcome.detail
        ):
            break
    return outcome.status, outcome.detail


def reprise_status(package, source, forks):
    def profile_of(format_name):
        assert source.startswith(format_name)
        return host_profile(source)

    scratch = package.with_name("reprise")
    scratch.mkdir()
    return run_package(package, scratch, forks, profile_of)


class Oracle:
    def __init__(self, source, checkout, python):
        command = [python, "-B", Path(__file__).with_name("oracle.py"), source, checkout]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes)
        if self.process.stdout.readline() != "ready\n":
            sys.exit(f"cannot load {checkout}; tests/sources/README.md says what {python} needs")

    def status(self, package):
        print(package, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()


def compare_one(source, seed, folder, oracle, forks):
    """Returns the kind of the result, and for a fault its description."""
    sample = generate(source, seed)
    package = sample.draft.write(folder / "package")
    ours, detail = reprise_status(package, source, forks)
    theirs = oracle.status(package)
    passes = theirs == "PASSED"
    told = f"the source says {theirs}, and Reprise {ours}: {detail} {sample.traits}"
    if ours == "fault":
        return "disagree", told
    if sample.is_strict or (sample.draft.is_loose and passes and "proves nothing" in detail):
        meant = passes and ours not in ("passed", *VETOES)
        return ("stricter on purpose", "") if meant else ("disagree", told)
    wanted = (
        oracle.status(sample.twin.write(folder / "twin")) == "PASSED" if sample.twin else passes
    )
    if (ours == "passed") != wanted:
        return "disagree", told
    if sample.passes not in (None, wanted):
        return "not as the generator foresaw", told
    return (
        "more lenient on purpose" if wanted != passes else f"both {'pass' if passes else 'fail'}",
        "",
    )


def compare(source, checkout, arguments):
    oracle = Oracle(source, checkout, arguments.python)
    counts, faults = Counter(), 0
    with oracle.process, start_forks(OMP_NUM_THREADS="1") as forks:
        for seed in range(arguments.seed, arguments.seed + arguments.count):
            folder = Path(tempfile.mkdtemp(prefix=f"{source}-{seed}-"))
            kind, fault = compare_one(source, seed, folder, oracle, forks)
            counts[kind] += 1
            if fault:
                faults += 1
                print(f"seed {seed}, kept in {folder}: {kind}: {fault}", flush=True)
            else:
                shutil.rmtree(folder)
    told = ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())
    print(f"{source}, {arguments.count:,} packages from seed {arguments.seed}: {told}", flush=True)
    return faults


def source_of(checkout):
    solution = checkout / "flashinfer_bench/data/solution.py"
    if solution.is_file():
        return FLASHINFER if "destination_passing" in solution.read_text() else FLASHINFER_2025
    if not (checkout / "src/sol_execbench").is_dir():
        sys.exit(f"{checkout} is a checkout of neither SOL-ExecBench nor FlashInfer-Bench")
    return SOL


def main():
    parser = argparse.ArgumentParser("tests/sources/run", description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path, metavar="CHECKOUT")
    parser.add_argument("--count", type=int, default=1000, help="packages for each (default 1000)")
    parser.add_argument("--seed", type=int, default=0, help="of the first package (default 0)")
    parser.add_argument("--python", default=PYTHON, help="the interpreter for the sources' code")
    arguments = parser.parse_args()
    if not PACK.exists():
        sys.exit(f"{PACK} is missing; build with tests/run, or set REPRISE_BIN to a test build")
    sources = [(source_of(checkout), checkout) for checkout in arguments.checkouts]
    sys.exit(any([compare(source, checkout, arguments) for source, checkout in sources]))


if __name__ == "__main__":
    main()
