"""The run's JSON, which is whole on the disk after every check, and its tables."""

import json
import time

STAND_INS = (
    "There is no GPU, so the stand-ins serve. This run's times mean nothing, and nor does a "
    "verdict on them."
)
WORDS = {"holds": "holds", "skipped": "skip", "fails": "FAILS", "error": "ERROR"}


class Report:
    def __init__(self, path, budget):
        self.path = path
        self.budget = budget
        self.start = time.monotonic()
        self.document = {
            "ok": False,
            "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "seconds": 0,
            "refused": None,
            "gpu": None,
            "stand_ins": False,
            "warning": None,
            "checks": [],
        }

    def update(self, **fields):
        self.document.update(fields, seconds=round(time.monotonic() - self.start, 1))
        partial = self.path.with_name(self.path.name + ".part")
        partial.write_text(json.dumps(self.document, indent=2) + "\n")
        partial.replace(self.path)

    def begin(self, gpu, on_stand_ins):
        self.update(gpu=gpu, stand_ins=on_stand_ins, warning=STAND_INS if on_stand_ins else None)
        if on_stand_ins:
            print(STAND_INS)
            return
        lock = gpu["clocks"]
        clocks = f"locked at {lock['sm_mhz']}/{lock['memory_mhz']} MHz" if lock else "unlocked"
        print(f"{gpu['name']}, driver {gpu['driver']}, {gpu['compiler']}, clocks {clocks}")
        for problem in gpu["problems"]:
            print(f"doctor: {problem['why']}")

    def expect(self, part, names):
        """Returns their entries, for add()."""
        checks = [{"part": part, "name": name, "result": "not_run"} for name in names]
        self.update(checks=self.document["checks"] + checks)
        return checks

    def add(self, check, result, summary, figures, seconds):
        check.update(result=result, summary=summary, seconds=round(seconds, 1), figures=figures)
        self.update()
        width = max(len(each["name"]) for each in self.document["checks"])
        print(f"{check['name']:<{width}}  {WORDS[result]:<5}  {summary}")

    def _print_beside(self):
        rows = {}
        for check in self.document["checks"]:
            for row in check.get("figures", {}).get("beside", []):
                tool = check["name"].split()[0]
                rows.setdefault(row["uuid"], {"Reprise": row["reprise_ns"]})[tool] = row["peer_ns"]
        tools = ("Reprise", "do_bench", "profiler")
        if rows:
            print(f"\n{'Median, µs':<24}" + "".join(f"{tool:>12}" for tool in tools))
        for uuid, row in rows.items():
            cells = (f"{row[tool] / 1000:,.3f}" if tool in row else "-" for tool in tools)
            print(f"{uuid:<24}" + "".join(f"{cell:>12}" for cell in cells))

    def finish(self, is_whole):
        self._print_beside()
        checks = [check for check in self.document["checks"] if check["result"] != "skipped"]
        not_run = [check["name"] for check in checks if check["result"] == "not_run"]
        held = sum(check["result"] == "holds" for check in checks)
        self.update(ok=is_whole and 0 < held == len(checks))
        if not_run:
            print(f"\nNot run: {', '.join(not_run)}")
        print(f"\n{held} of {len(checks)} checks hold, after {self.document['seconds']:.0f} s.")
        print(f"The figures are in {self.path}, and all output is in {self.budget.log_path}")
        if self.document["stand_ins"]:
            print(STAND_INS)
