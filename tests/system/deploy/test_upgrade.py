"""Workers are upgraded one at a time, as docs/reference/deploy.md says, while a campaign runs."""

import shutil

from gated import gated_record
from harness import BIN, DEADLINE_S, wait_for

WORKERS = ["first", "second"]
PROGRAMS = ["reprise-worker", "reprise-trial", "reprise-warden"]


def install(folder):
    """The new release is a copy of this one. The old files go, so none can be used."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "bin").mkdir(parents=True)
    for name in PROGRAMS:
        shutil.copy(BIN / name, folder / "bin")
    return folder / "bin/reprise-worker"


def test_rolling_upgrade_stops_no_other_worker_and_loses_no_result(site, tmp_path):
    def start(name):
        program = install(tmp_path / f"programs-{name}")
        return site.start(program, "run", "--dir", site.folder / name, "--metrics", "off")

    def running(worker):
        query = """SELECT r.name FROM reprise.attempts a
                     JOIN reprise_data.job_record j USING (job_id)
                     JOIN reprise.records r USING (run_digest)
                    WHERE a.state = 'running' AND a.worker = %s"""
        return site.column(query, worker)

    def release(record):
        (tmp_path / f"{record}.gate").touch()

    def finish_one(worker):
        record = wait_for(lambda: running(worker), f"a trial on {worker}")[0]
        release(record)
        wait_for(lambda: record not in running(worker), f"the result of {worker}")

    for name in WORKERS:
        identity = site.init_worker(name)
        site.cli("workers", "approve", "-", input=identity)
    records = [f"record-{n}" for n in range(6)]
    made = [gated_record(r, identity, tmp_path / r, tmp_path / f"{r}.gate") for r in records]
    site.cli("import", *(file for file, _ in made))
    for _, package in made:
        site.cli("package", "add", package)
    site.start_coordinator()
    daemons = {name: start(name) for name in WORKERS}
    site.cli("enqueue", "c")

    for name, other in (WORKERS, reversed(WORKERS)):
        wait_for(lambda name=name: running(name), f"a trial on {name}")
        daemons[name].process.terminate()
        daemons[name].wait_for_log("draining")
        finish_one(name)
        assert daemons[name].process.wait(DEADLINE_S) == 0
        finish_one(other)
        daemons[name] = start(name)
    wait_for(lambda: all(map(running, WORKERS)), "a trial on each new worker")
    for record in records:
        release(record)
    site.cli("status", "c", "--watch")

    assert {site.standing(record) for record in records} == {("verified", False)}
    assert site.sql(
        """SELECT count(*) FILTER (WHERE outcome = 'result') = count(DISTINCT job_id),
                  bool_and(outcome = 'result' OR outcome = 'released' AND started_at IS NULL)
             FROM reprise.attempts"""
    ) == [(True, True)]
    assert site.column("SELECT max(faults) FROM reprise_data.job") == [0]
