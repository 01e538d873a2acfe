"""Measures Reprise beside graphile-worker; docs/reference/performance.md has the method."""

import argparse
import dataclasses
import json
import os
import signal
import sys
import time
import traceback
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The system tests' harness reads the variable when it is imported.
os.environ.setdefault("REPRISE_BIN", str(ROOT / "build-bench/reprise/bin"))
sys.path.append(str(ROOT / "tests/system/support"))

import backlog_rows  # noqa: E402
import builds_row  # noqa: E402
import campaign_row  # noqa: E402
import install  # noqa: E402
import queue_rows  # noqa: E402
import slot_rows  # noqa: E402
from figures import note, print_table, written  # noqa: E402
from stage import FULL, SMALL, Sizes, open_stage  # noqa: E402

# The last four share one large database, and each leaves it as the next needs it.
ROWS = {
    "campaign": campaign_row.campaign,
    "jobs": queue_rows.jobs,
    "traffic": queue_rows.traffic,
    "enqueue": queue_rows.enqueue,
    "receipt": queue_rows.receipt,
    "fleet": slot_rows.fleet,
    "host": slot_rows.host,
    "builds": builds_row.builds,
    "python": slot_rows.python,
    "status-queued": backlog_rows.status_queued,
    "backlog": backlog_rows.backlog,
    "snapshot": backlog_rows.snapshot,
    "status-finished": backlog_rows.status_finished,
}


def size(text):
    name, _, value = text.partition("=")
    names = [field.name for field in dataclasses.fields(Sizes)]
    if name not in names or not value.isdigit() or int(value) == 0:
        raise argparse.ArgumentTypeError(f"give NAME=N, with N above 0 and one of {names}")
    return name, int(value)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    add = parser.add_argument
    add("--json", action="store_true", help="print a list of {measure, value, target, met}")
    add("--only", nargs="+", choices=ROWS, metavar="NAME", help=f"of {', '.join(ROWS)}")
    add("--small", action="store_true", help="a form that only shows that all works")
    add("--alone", action="store_true", help="one round without the peer, for profiling")
    add("--size", nargs="+", type=size, default=[], metavar="NAME=N", help="see stage.py's Sizes")
    add("--keep", action="store_true", help="keep the folder with the logs and the database")
    return parser.parse_args()


def run_row(stage, name):
    """A row that fails has no figure, and does not keep the others from running."""
    started = time.monotonic()
    note(f"{name} ...")
    try:
        with stage.scope():
            figures = ROWS[name](stage)
    except Exception as error:
        traceback.print_exc()
        figures = [dict(measure=name, value=None, target=None, met=False, error=repr(error))]
    seconds = round(time.monotonic() - started, 1)
    note(f"{name} took {seconds} s: {', '.join(written(figure['value']) for figure in figures)}")
    return [{**figure, "row": name, "row_seconds": seconds} for figure in figures]


def main():
    arguments = parse_arguments()
    sizes = dataclasses.replace(SMALL if arguments.small else FULL, **dict(arguments.size))
    usual = [name for name in ROWS if name != "campaign" or not arguments.small]  # It has no size.
    names = [name for name in ROWS if name in (arguments.only or usual)]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    install.build()
    if not arguments.alone and {"jobs", "enqueue", "receipt"} & set(names):
        install.peer()
    with open_stage(sizes, alone=arguments.alone, keep=arguments.keep) as stage:
        figures = [figure for name in names for figure in run_row(stage, name)]
    if arguments.json:
        print(json.dumps(figures, indent=2))
    else:
        print_table(figures)
    return 1 if any("error" in figure for figure in figures) else 0


if __name__ == "__main__":
    sys.exit(main())
