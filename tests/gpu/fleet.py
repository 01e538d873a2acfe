"""The kit's own PostgreSQL, coordinator and worker, and the inputs that the kit brings."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from budget import Budget, OutOfTime, StepError
from judge import Finding

ROOT = Path(__file__).resolve().parents[2]
IN_KIT = (ROOT / "inputs").is_dir() and (ROOT / "bin/reprise").is_file()
STOP_S = 45


def inputs(kind):
    return sorted(ROOT.glob(f"inputs/{kind}/*"))


def task_checkouts():
    return [checkout for checkout in inputs("checkouts") if (checkout / "problems").is_dir()]


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def lend_postgresql(folder):
    """Root runs it as the user nobody, who may not get into the kit's folder."""
    folder.chmod(0o755)
    for tree in ("lib", "share"):
        shutil.copytree(ROOT / tree, folder / tree, copy_function=link_or_copy)
    return next(folder.glob("lib/postgresql/*/bin"))


class Fleet:
    """Leaving its `with` stops it, and puts its logs into the run's."""

    def __init__(self, worker, gpu, folder):
        self.worker, self.gpu, self.folder = worker, gpu, folder
        self.budget = worker.budget
        self.lent = self.environment = None
        self.is_up = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if not self.environment:
            return
        after_hours = Budget(STOP_S, self.budget.log_path)
        try:
            after_hours.output([ROOT / "bin/reprise", "local", "down"], STOP_S, self.environment)
        except (OutOfTime, StepError) as error:
            print(f"warning: the fleet in {self.folder} did not stop: {error!r}")
        for log in sorted(self.folder.glob("*.log")):
            self.budget.log(log.name, log.read_text(errors="replace"))
        self.lent.cleanup()

    def text(self, *words, limit_s=120, quiet=False):
        argv = [ROOT / "bin/reprise", *words]
        return self.budget.output(argv, limit_s, self.environment, quiet=quiet)

    def ask(self, *words, **options):
        return json.loads(self.text(*words, "--json", **options))

    def start(self):
        """Without a worker yet, and with the kit's catalogs."""
        self.lent = tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True)
        programs = lend_postgresql(Path(self.lent.name))
        self.environment = self.worker.environment | {
            "PATH": f"{self.worker.environment['PATH']}:{programs}",
            "REPRISE_LOCAL_DIR": str(self.folder),
            "CUDA_VISIBLE_DEVICES": self.gpu["id"],
        }
        self.text("local", "up", "--workers", "0")
        self.environment |= self.ask("local", "env")
        if self.worker.on_stand_ins:
            for row in self.ask("hardware", "list"):
                self.text("hardware", "add", row["product"], self.gpu["name"])
        if inputs("catalogs"):
            self.text("import", *inputs("catalogs"))
        self.is_up = True
        records = self.ask("plan", quiet=True)["records"]
        return Finding(True, f"PostgreSQL and the coordinator run, with {records:,} records", {})

    def products(self):
        """Those that the GPU counts as."""
        rows = self.ask("hardware", "list", quiet=True)
        return [row["product"] for row in rows if self.gpu["name"] in row["devices"]]

    def add_submission(self, submission):
        """Returns what `explain` says of each record that it binds to, those of this GPU first.
        Each also has `fits`, its `checkout`, and the `task_commit` of its date or None."""
        products, stories, refusals = self.products(), [], []
        for checkout in task_checkouts():
            try:
                added = self.ask("package", "add", checkout, "--solution", submission)
            except StepError as error:
                refusals.append(str(error))
                continue
            for package in added["packages"]:
                for bound in package["bound"]:
                    story = self.ask("explain", bound["record"], quiet=True)
                    story |= {"fits": story["hardware"] in products, "checkout": checkout}
                    stories.append(story | {"task_commit": package.get("task_commit")})
        if not stories:
            raise StepError(f"it binds to no record. {' '.join(refusals)}")
        return sorted(stories, key=lambda story: not story["fits"])
