"""The short form of tests/soak."""

import os
import subprocess
import warnings

from harness import BIN, DEADLINE_S, ROOT


def test_every_job_ends_once_through_every_kind_of_fault():
    options = ["--jobs=500", "--real=4", "--faults=1", "--gap=0.3", "--seed=1"]
    with subprocess.Popen(
        [ROOT / "tests/soak/run", *options],
        env={**os.environ, "REPRISE_BIN": str(BIN)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as soak:
        try:
            output = soak.communicate(timeout=DEADLINE_S)[0]
        finally:
            soak.terminate()  # Unlike a kill, this lets it clean up.

    assert soak.returncode == 0, output
    partitions = "Partitions were left out" not in output
    assert output.count(" 1 times ") == (11 if partitions else 7)
    if not partitions:
        warnings.warn("the soak left out its partitions, which need root", stacklevel=1)
