"""Runs `reprise-worker time`, on the packages of tests/cheats or on variations of them."""

import json
import shutil

from harness import ROOT, run, write_json

CHEATS = ROOT / "tests/cheats"
DOUBLE = CHEATS / "double"
WORK_NS = 200_000


def time_package(package, solution, *words, device="cuda", status=(0, 1)):
    words = ["--solution", solution, "--device", "cuda:0" if device == "cuda" else device, *words]
    return run("reprise-worker", "time", package, "--json", *words, status=status)


def result_of(*arguments, **options):
    done = time_package(*arguments, **options)
    assert done.stdout and "stand-in:" not in done.stdout, done.stdout + done.stderr
    return json.loads(done.stdout)


def lock_clocks_for(standin, profile):
    if profile.startswith("sol-"):
        standin.configure(name="NVIDIA B200", sm_mhz=1500, memory_mhz=3996)


def variation(folder, body=None, sizes=(256,)):
    """A copy of the package with other cases, whose honest.c has this body."""
    shutil.copytree(DOUBLE, folder)
    if body:
        source = f'#include "job.h"\nstatic int solve(struct job job)\n{{\n{body}\n}}\n'
        (folder / "honest.c").write_text(source)
    line = json.loads((DOUBLE / "workload.jsonl").read_text().splitlines()[0])
    lines = [json.dumps({**line, "uuid": f"n-{n}", "axes": {"n": n}}) + "\n" for n in sizes]
    (folder / "workload.jsonl").write_text("".join(lines))
    return folder


def edit_json(path, edit):
    document = json.loads(path.read_text())
    edit(document)
    write_json(path, document)
