"""Runs in the Python of the kernels. It imports PyTorch once, which takes longer than a trial, and
then runs the front in a fork for each order on its input."""

import json
import os
import runpy
import sys

import torch  # noqa: F401


def run_front(order):
    os.dup2(os.open(order["report"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 3)
    log = os.open(order["log"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.chdir(order["folder"])
    os.environ.update(order["env"], TMPDIR=order["folder"])
    front, *_ = sys.argv = order["words"]
    if order["prelude"]:
        sys.path.insert(0, front)
        runpy.run_path(order["prelude"])
    runpy.run_path(front, run_name="__main__")


for line in sys.stdin:
    if not (child := os.fork()):
        run_front(json.loads(line))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
