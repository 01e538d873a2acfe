"""Counts what real trials do on the stand-in GPU, and holds that against the estimator."""

import collections
import json
import re
import subprocess

from figures import NotDone
from front import CHEATS, PROFILES, definition, solution, task
from harness import BIN, ROOT

WORK_NS = 200_000  # Of job.work().
SET_BYTES_PER_NS = 4096  # The stand-in's.
FLUSH_BYTES_MIN = 1 << 20

TASK = f"""{(CHEATS / "task_reference.py").read_text()}
make, check = generate_input, check_implementation

def generate_input(n, seed):
    print("made inputs")
    return make(n, seed)

def check_implementation(data, output):
    print("ran the reference")
    return check(data, output)
"""
REFERENCE = "def run(x):\n    print('ran the reference')\n    return 2 * x"
KERNELS = {
    "task": "from job import work\ndef run(data): return work(*data)",
    "definition": "from job import work\ndef run(x): return work(x, torch.empty_like(x))",
}
# A definition's inputs are drawn by the front.
PRELUDE = f"""
exec(open({str(ROOT / "tests/standin/torch_cuda.py")!r}).read(), {{}})
from reprise_front import values
draw = values.by_type
values.by_type = lambda *operands: print("made inputs") or draw(*operands)
"""


def current_profiles():
    """Those that the sources with published code give their records."""
    names = set()
    for source in ("kernelbot", "flashinfer"):
        table = json.loads((ROOT / f"coordinator/sources/{source}.json").read_text())
        for period in table["profiles"]:
            later = period.get("later", [])
            is_replaced = any("event_timed" not in one for one in later)
            names |= {one.get("profile") for one in later + ([] if is_replaced else [period])}
    return sorted(names - {None})


def use_stand_in(front, standin):
    standin.configure(any_pointer=1, l2_bytes=128 << 20, tell_kernels=1)
    front.env["STANDIN_FOLDER"] = str(standin.folder)
    front.prelude = front.folder / "prelude.py"
    front.prelude.write_text(PRELUDE)


def counts_in(log):
    lines = collections.Counter(log.splitlines())
    written = map(int, re.findall(r"wrote (\d+) bytes", log))
    return {
        "calls": lines["ran test_double"],
        "inputs": lines["made inputs"],
        "references": lines["ran the reference"],
        "flushed_bytes": sum(size for size in written if size >= FLUSH_BYTES_MIN),
    }


def assumed(name, place, form, cycle_ns, samples):
    words = [BIN / "reprise-counts", name, place, form, str(cycle_ns), str(samples)]
    return json.loads(subprocess.check_output(words))


def require_within(what, counted, limits):
    for key, count in counted.items():
        if not 0 <= count <= limits[key] or (count == 0 and limits[key] > 0):
            raise NotDone(f"{what}: {key} is {count}, where the estimator takes {limits[key]}")


def count_profile(front, name):
    """A first trial, a later one and the checker, of one case."""
    form = "task" if name.startswith("kernelbot") else "definition"
    problem = task(TASK) if form == "task" else definition(REFERENCE, flashinfer=True)
    kernel = solution(KERNELS[form], others={"job.py": (CHEATS / "job.py").read_text()})
    exhibits = front.folder / "exhibits"
    cycle_ns = WORK_NS + 2000 + assumed(name, "first", form, 1, 1)["flush_bytes"] / SET_BYTES_PER_NS
    found = {}

    def run(**fields):
        return front.run(problem, kernel, PROFILES[name], **fields).expect("passed")

    for place in ("first", "later"):
        trial = run(later=place == "later", exhibits_to=str(exhibits))
        limits = assumed(name, place, form, cycle_ns, len(trial.samples))
        require_within(f"a {place} trial of {name}", counts_in(trial.log), limits)
        found[place] = counts_in(trial.log) | {"samples": len(trial.samples)}
    (exhibits / "0.digest").write_text(trial.ends[0]["exhibit"])
    found["checker"] = counts_in(run(exhibits_from=str(exhibits)).log)
    answers = dict.fromkeys(("inputs", "references"), limits["checker_answers"])
    require_within(f"the checker of {name}", found["checker"], collections.Counter(answers))
    return found
