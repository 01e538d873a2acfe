"""The part "compare": the same kernels on this GPU, under Reprise and under other timers."""

import json
import statistics
import sys
from functools import partial
from pathlib import Path

import judge
from budget import StepError
from evaluator import Evaluator, find_task
from fleet import ROOT, Fleet, inputs
from judge import Finding
from steps import write_scale_package

HERE = Path(__file__).resolve().parent
EVALUATOR_RUNS = 3
# Enough for an extension to compile.
SUBMISSION_S = 300
TIMER_PROFILES = (
    "flashinfer-bench-2025-10-v2",
    "flashinfer-bench-2026-02-events",
    "flashinfer-bench-2026-02",
    "kernelbot-pmpp-v2-v2",
    "kernelbot-graph",
)
# Each stops sampling sooner than the one without its last "-v2".
NEW_PROFILES = ("kernelbot-pmpp-v2-v2", "kernelbot-no-flush-v2", "kernelbot-15-calls-v2")
NEW_PROFILE_SIZES = {"middle": 1 << 25}
# Events read some 5 µs more than CUPTI, so only a long kernel can agree under every timer. The
# small one takes the host longer to launch than the GPU to run.
SIZES = {"large": 1 << 28, "small": 1 << 12}


def read_profile(name):
    profiles = json.loads((ROOT / "common/profile/profiles.json").read_text())
    return next(profile for profile in profiles if profile["name"] == name)


class Comparison:
    def __init__(self, worker, gpu, folder):
        self.worker, self.gpu, self.folder = worker, gpu, folder
        self.budget = worker.budget
        self.package = folder / "scale"
        self.stories = {}
        self.benched = None

    def plan(self):
        self.folder.mkdir()
        write_scale_package(self.package, SIZES, self.worker)
        write_scale_package(self.folder / "middle", NEW_PROFILE_SIZES, self.worker)
        if inputs("submissions"):
            yield [("set-up of the tasks", self.bind)]
        ordered = sorted(self.stories.items(), key=lambda item: not item[1]["fits"])
        yield [
            *((f"evaluator {file.name}", partial(self.evaluate, file)) for file, _ in ordered),
            *((f"timer {name}", partial(self.timer, name)) for name in TIMER_PROFILES),
            *((f"new profile {name}", partial(self.new_profile, name)) for name in NEW_PROFILES),
        ]

    def bind(self):
        """Reprise says which task and profile a submission's record has."""
        self.worker.allow_strangers()
        refusals = []
        with Fleet(self.worker, self.gpu, self.folder / "fleet") as fleet:
            fleet.start()
            for file in inputs("submissions"):
                try:
                    self.stories[file] = fleet.add_submission(file)[0]
                except StepError as error:
                    refusals.append(f"{file.name}: {error}")
        notes = [f"{file.name} is {story['name']}" for file, story in self.stories.items()]
        return Finding(not refusals, "; ".join(notes + refusals), {})

    def task_of(self, story, folder):
        """As it was on the record's date."""
        checkout, commit = story["checkout"], story["task_commit"]
        task = find_task(checkout, story["operation"])
        if not commit:
            return checkout / task
        archive = folder / "tasks.tar"
        pack = ["git", "-C", checkout, "archive", "-o", archive, commit, "problems"]
        self.budget.output(pack, 60, self.worker.environment)
        self.budget.output(["tar", "-xf", archive, "-C", folder], 60)
        return folder / task

    def evaluate(self, submission):
        story = self.stories[submission]
        if not story["profile"]:
            return Finding(None, f"{story['name']} has no profile", {})
        folder = self.folder / submission.name
        folder.mkdir()
        task = self.task_of(story, folder)
        evaluator = Evaluator(self.worker, self.gpu, task, submission, folder / "evaluator")
        count = 1 if self.worker.on_stand_ins else EVALUATOR_RUNS
        try:
            scores, answers = zip(*(evaluator.run(SUBMISSION_S) for _ in range(count)), strict=True)
        except StepError as error:
            if story["fits"]:
                raise
            return Finding(None, f"it was written for {story['hardware']}, and {error}", {})

        limits = {"limit_s": SUBMISSION_S, "case_limit": f"{SUBMISSION_S}s"}
        timed = self.worker.time(task, submission, story["profile"], **limits)
        figures = {"claimed_ns": story["claimed_ns"], "scores_ns": scores, "answers": answers}
        row = {"name": story["operation"], "reprise_ns": timed["latency_ns"], "judged": True}
        row["peer_ns"] = statistics.median(scores)
        return self.conclude(timed, lambda: [row], "its evaluator", figures)

    def do_bench(self):
        """In a process of its own, whose context is gone before the worker times again."""
        if not self.benched:
            output = self.folder / "do_bench.json"
            words = [HERE / "peers.py", "python", self.package, "scale_triton.py", output]
            self.budget.output([sys.executable, "-B", *words], 120, self.worker.environment)
            self.benched = json.loads(output.read_text())
        return self.benched

    def timer(self, name):
        """Only a timer that runs ahead of the GPU hides the host's time as do_bench does."""
        profile = read_profile(name)
        if self.worker.on_stand_ins and profile["timer"] == "cuda_graph":
            return Finding(None, "a graph cannot replay what PyTorch does on the CPU", {})
        solution = "torch.json" if self.worker.on_stand_ins else "triton.json"
        timed = self.worker.time(self.package, solution, name, limit_s=150, case_limit="60s")

        def rows():
            return [
                {
                    "name": case["uuid"],
                    "reprise_ns": case["latency_ns"],
                    "peer_ns": peer[profile["statistic"]],
                    "judged": case["uuid"] == "large" or profile.get("run_ahead", False),
                }
                for case, peer in zip(timed["cases"], self.do_bench(), strict=True)
            ]

        return self.conclude(timed, rows, "do_bench", {})

    def new_profile(self, name):
        if self.worker.on_stand_ins:
            return Finding(None, "the stand-ins have no noise to stop sampling on", {})
        old, new = (
            self.worker.time(
                self.folder / "middle", "triton.json", one, limit_s=90, case_limit="60s"
            )
            for one in (name.removesuffix("-v2"), name)
        )
        return judge.same_reading(old, new)

    def conclude(self, timed, rows, peer, figures):
        figures = figures | {"reprise": timed}
        passed = judge.outcome(timed, ["passed"])
        if not passed.holds:
            return Finding(False, f"under Reprise it ends as {passed.summary}", figures)
        if self.worker.on_stand_ins:
            return Finding(True, "it passes; the stand-ins' times are not compared", figures)
        finding = judge.agreement(rows(), peer, figures)
        finding.summary = "; ".join([finding.summary, *timed["warnings"]])
        return finding
