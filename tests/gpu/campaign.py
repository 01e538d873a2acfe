"""The part "campaign": records go from `import` through a sandboxed worker to their verdicts."""

import shutil
import time
from functools import partial

import judge
from budget import StepError
from fleet import Fleet, inputs, task_checkouts
from judge import Finding
from steps import write_scale_package

NAME = "first-hour"
# A slot rests for 30 s after a fault. One that takes no job for longer will take none.
IDLE_S_MAX = 45
# For reading the verdicts and the logs.
RESERVE_S = 20
JOBS_LOGGED_MAX = 100


def no_job_fits(status):
    unfit = sum(wait["jobs"] for wait in status["waiting"] if "does not fit" in wait["reason"])
    return status["jobs_leased"] == 0 and 0 < unfit == status["jobs_queued"]


class Campaign:
    def __init__(self, worker, gpu, folder, out):
        self.worker, self.folder, self.out = worker, folder, out
        self.budget = worker.budget
        self.fleet = Fleet(worker, gpu, folder / "fleet")
        self.own_products = []
        self.results = []
        self.estimate = None

    def plan(self):
        self.folder.mkdir()
        with self.fleet:
            yield [("set-up of the fleet", self.fleet.start)]
            if not self.fleet.is_up:
                return
            traces = [path for path in inputs("checkouts") if path not in task_checkouts()]
            yield [
                *(
                    (f"add {f.name}", partial(self.add_submission, f))
                    for f in inputs("submissions")
                ),
                *((f"add {path.name}", partial(self.add_checkout, path)) for path in traces),
                ("add our own", self.add_own),
                ("set-up of the campaign", self.run),
            ]
            if self.results:
                verdicts = [
                    (f"verdict {r['name']}", partial(self.verdict, r)) for r in self.results
                ]
                yield [*verdicts, ("phases", self.phases), ("export", self.export)]

    def add_submission(self, submission):
        self.worker.allow_strangers()
        stories = self.fleet.add_submission(submission)
        fitting = [story["name"] for story in stories if story["fits"]]
        figures = {"records": {story["name"]: story["hardware"] for story in stories}}
        if not fitting:
            products = ", ".join(sorted({story["hardware"] for story in stories}))
            return Finding(None, f"its records are of other GPUs: {products}", figures)
        return Finding(True, f"bound to {', '.join(fitting)}", figures)

    def add_checkout(self, checkout):
        self.worker.allow_strangers()
        added = self.fleet.ask("package", "add", checkout)
        return Finding(True, f"bound to {added['bound_records']:,} records", added["bound"])

    def add_own(self):
        """A record that fits any GPU, since it is made on this one."""
        record = self.folder / "record.json"
        package = self.folder / "scale"
        write_scale_package(package, {"own": 1 << 24}, self.worker)
        timed = self.worker.time(
            package, "torch.json", limit_s=120, case_limit="60s", record=record
        )
        finding = judge.outcome(timed, ["passed"])
        if finding.holds:
            self.fleet.text("import", record)
            self.fleet.text("package", "add", package, "--solution", "torch.json")
            self.own_products = [self.fleet.ask("explain", timed["record"])["hardware"]]
        return finding

    def run(self):
        products = [*self.fleet.products(), *self.own_products] or [self.fleet.gpu["name"]]
        selectors = [f"--hardware={product}" for product in products]
        self.fleet.text("local", "up", "--workers", "1", limit_s=180)
        self.fleet.text("workers", "list")
        self.fleet.text("plan", *selectors)
        self.estimate = self.fleet.ask("plan", *selectors, "--any-libraries", quiet=True)[
            "estimate"
        ]
        self.fleet.text("enqueue", NAME, *selectors, "--any-libraries")
        cut_short = self.wait()
        status = self.fleet.ask("status", NAME, quiet=True)
        self.results = [row for row in status.pop("results") if not row["blocked_by"]]
        self.log_jobs(status)
        reruns = sum(row["reruns"] for row in self.results)
        summary = f"{len(self.results)} of {status['records']:,} records of this GPU have a package"
        summary += f"; {reruns} reruns held it for {status['spent_seconds']:.0f} s"
        return Finding(not cut_short, "; ".join(filter(None, [summary, cut_short])), status)

    def wait(self):
        """Returns why the campaign did not end, if it did not."""
        busy_s = self.budget.spent_s()
        while self.budget.left_s() > RESERVE_S:
            (status,) = self.fleet.ask("status", quiet=True)["campaigns"]
            if status["state"] == "done":
                return None
            if status["jobs_leased"]:
                busy_s = self.budget.spent_s()
            else:
                status = self.fleet.ask("status", NAME, quiet=True)
                if no_job_fits(status) or self.budget.spent_s() - busy_s > IDLE_S_MAX:
                    return status["waits_for"] or "no job is taken"
            time.sleep(1)
        return "the time is up"

    def log_jobs(self, status):
        self.fleet.text("status", NAME)
        self.fleet.text("workers", "list")
        jobs = sum(count for key, count in status.items() if key.startswith("jobs_"))
        for job in range(1, min(jobs, JOBS_LOGGED_MAX) + 1):
            self.fleet.text("logs", job)

    def verdict(self, result):
        self.fleet.text("explain", result["run_digest"])
        return judge.verdict(self.fleet.ask("explain", result["run_digest"], quiet=True))

    def phases(self):
        """What `plan` assumed before any rerun, beside what the reruns took."""
        spent = self.fleet.ask("status", NAME, quiet=True)["time"]["busy_seconds"]
        assumed = self.estimate["seconds_by_phase"] or {}
        notes = [
            f"{name} {spent.get(name, 0):.1f} s ({seconds:.1f})"
            for name, seconds in assumed.items()
        ]
        figures = {"measured": spent, "assumed": self.estimate}
        return Finding(
            spent.get("samples", 0) > 0, f"measured (assumed): {', '.join(notes)}", figures
        )

    def export(self):
        """`export` audits what it writes. The stand-ins' figures are not kept in these forms."""
        stem = self.folder / "gpu" if self.worker.on_stand_ins else self.out.with_suffix("")
        rerun = [f"--record={row['run_digest']}" for row in self.results if row["reruns"]]
        if not rerun:
            raise StepError("there is no rerun to export")
        self.fleet.text("report", NAME, "--out", f"{stem}.html")
        self.fleet.text("export", *rerun, "--out", self.folder / "export")
        archive = shutil.make_archive(f"{stem}-export", "gztar", self.folder, "export")
        kept = "not kept" if self.worker.on_stand_ins else f"{stem}.html and {archive}"
        return Finding(True, f"the export passes its audit; the report and the export: {kept}", {})
