"""Tries Reprise on the first visible GPU: a campaign, a comparison of timers, and checks."""

import argparse
import contextlib
import os
import signal
import sys
import tempfile
import traceback
from fnmatch import fnmatchcase
from pathlib import Path

import stand_ins
from budget import Budget, OutOfTime, StepError
from campaign import Campaign
from compare import Comparison
from fleet import IN_KIT, ROOT
from report import Report
from steps import Steps
from tarball import Worker, problems_of, unpack

PARTS = ("campaign", "compare", "checks")
RESULTS = {True: "holds", False: "fails", None: "skipped"}
NO_TARBALL = """\
There is no worker tarball at {}. On a machine with Reprise's packages and CUDA, run

    cmake -B build -DREPRISE_CUDA=ON && cmake --build build --target worker-tarball

and bring build/reprise-worker.tar.gz along with the checkout. Git ignores it, so a copy of the
working tree must name it. Or make a kit, with tests/gpu/kit."""


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="tests/gpu/run", description=__doc__, epilog="Exits with 0 only if every check holds."
    )
    parser.add_argument(
        "tarball",
        nargs="?",
        type=Path,
        default=None if IN_KIT else ROOT / "build/reprise-worker.tar.gz",
        help="the worker; outside a kit, default build/reprise-worker.tar.gz",
    )
    parser.add_argument(
        "--part", choices=PARTS, help="default: in a kit each in turn, and otherwise checks"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help="default gpu.json or gpu-PART.json, in $OUT or else here; other files go beside it",
    )
    parser.add_argument(
        "--budget",
        type=float,
        default=470,
        metavar="SECONDS",
        help="when to stop a part (default 470)",
    )
    parser.add_argument(
        "--cheats",
        type=Path,
        default=ROOT / "tests/cheats/index.json",
        metavar="FILE",
        help="default tests/cheats/index.json",
    )
    parser.add_argument(
        "--only",
        action="append",
        metavar="GLOB",
        help="leave other checks as not run, as in 'cheat*'; may repeat",
    )
    arguments = parser.parse_args()
    if arguments.part == "campaign" and arguments.tarball:
        parser.error("a campaign runs from a kit, without a tarball; make one with tests/gpu/kit")
    name = f"gpu-{arguments.part}.json" if arguments.part else "gpu.json"
    arguments.out = (arguments.out or Path(os.environ.get("OUT", ""), name)).absolute()
    return arguments


def run_check(check, budget):
    try:
        finding = check()
    except OutOfTime:
        raise
    except StepError as error:
        return "error", str(error), {}
    except Exception as error:  # Even a mistake in one check must not cost the others.
        budget.log("a mistake in a check", traceback.format_exc())
        return "error", f"{type(error).__name__}: {error}", {}
    return RESULTS[finding.holds], finding.summary, finding.figures


def run_part(part, stages, arguments, budget, report):
    """A stage is a list of names and checks, which may depend on what the stages before it found.
    Those that `--only` cannot leave out are named "set-up ..."."""
    wanted = [*(arguments.only or ["*"]), "set-up *"]
    for stage in stages:
        entries = report.expect(part, [name for name, _ in stage])
        for entry, (name, check) in zip(entries, stage, strict=True):
            if any(fnmatchcase(name, glob) for glob in wanted):
                start_s = budget.spent_s()
                budget.log(f"check {name}")
                report.add(entry, *run_check(check, budget), budget.spent_s() - start_s)


def find_gpu(worker, folder):
    gpu = worker.examine()
    if stand_ins.are_needed(worker, gpu):
        stand_ins.install(worker, folder)
        gpu = worker.examine()
    if not gpu["name"]:
        raise StepError(f"There is no usable GPU: {problems_of(gpu)}")
    return gpu


def choose_parts(arguments, worker):
    if arguments.part == "checks" and worker.on_stand_ins:
        raise StepError('There is no GPU, and the stand-ins cannot run the kernels of "checks".')
    if arguments.part or arguments.tarball:
        return [arguments.part or "checks"]
    return [part for part in PARTS if part != "checks" or not worker.on_stand_ins]


def run_parts(arguments, folder, budget, report):
    top = unpack(arguments.tarball, folder, budget) if arguments.tarball else ROOT
    worker = Worker(top, folder, budget)
    gpu = find_gpu(worker, folder)
    parts = choose_parts(arguments, worker)
    report.begin(gpu, worker.on_stand_ins)

    def checks():
        yield Steps(worker, gpu, folder, budget).plan(arguments.cheats)

    plans = {
        "campaign": Campaign(worker, gpu, folder / "campaign", arguments.out).plan,
        "compare": Comparison(worker, gpu, folder / "compare").plan,
        "checks": checks,
    }
    for part in parts:
        print(f"\nPart {PARTS.index(part) + 1}: {part}")
        with contextlib.suppress(OutOfTime), contextlib.closing(plans[part]()) as stages:
            run_part(part, stages, arguments, budget, report)
        budget.restart()


def main():
    arguments = parse_arguments()
    budget = Budget(arguments.budget, arguments.out.with_suffix(".log"))
    report = Report(arguments.out, budget)
    sys.stdout.reconfigure(errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    is_whole = False
    try:
        arguments.out.parent.mkdir(parents=True, exist_ok=True)
        budget.log_path.write_text("")
        budget.log(f"{' '.join(os.uname())}, {sys.executable}", sys.version)
        report.update()
        if arguments.tarball and not arguments.tarball.is_file():
            raise StepError(NO_TARBALL.format(arguments.tarball))
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            contextlib.suppress(OutOfTime, KeyboardInterrupt),
        ):
            run_parts(arguments, Path(folder), budget, report)
            is_whole = True
    except StepError as error:
        report.update(refused=str(error))
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"tests/gpu/run: {error}")
    report.finish(is_whole)
    sys.exit(0 if report.document["ok"] else 1)


if __name__ == "__main__":
    main()
