"""Lets simulated workers take jobs that need no time, and checks what the coordinator stored."""

import simulated
import tables
from figures import NotDone, require, steady_rate
from samples import sha256
from stage import peak_megabytes

ENVELOPES_CHECKED = 64
STORED = """
    SELECT (SELECT count(*) FROM reprise.reruns WHERE verdict = 'match' AND counted AND trials = 3),
           (SELECT count(*) FROM reprise.evidence_events WHERE level_after = 'verified'),
           coalesce(sum(at_target), 0), coalesce(sum(jobs_done), 0)
      FROM reprise.campaigns"""
RUN_TWICE = """
    SELECT count(*) FROM reprise.attempts a
     WHERE outcome = 'released' AND EXISTS (SELECT FROM reprise.reruns WHERE attempt_id = a.id)
       AND EXISTS (SELECT FROM reprise.attempts b JOIN reprise.reruns r ON r.attempt_id = b.id
                    WHERE b.job_id = a.job_id AND b.id > a.id)"""
CASES = "SELECT count(*) FROM reprise.rerun_cases WHERE attempt_id = ANY (%s) AND measured_ns > 0"


def require_stored(site, count):
    """`count` is that of the reruns. A job that takes no time may be through before word comes that
    it was taken back, and then has two."""
    what = "matching reruns, level changes, verified records and jobs done"
    records = count - site.column(RUN_TWICE)[0]
    require(what, site.sql(STORED)[0], (count, records, records, records))


def check(site, workers):
    """Holds the database against the journal of workers that have left. Returns some of the
    reruns as {key, envelope}."""
    acks = workers.events("ack")
    if not acks:
        raise NotDone("no result was acknowledged")
    require("results that were not taken", workers.events("refuse", "unanswered")[:3], [])
    site.acknowledged = getattr(site, "acknowledged", 0) + len(acks)
    require_stored(site, site.acknowledged)
    sent = {ack["attempt"]: ack["result"] for ack in acks[:: len(acks) // ENVELOPES_CHECKED + 1]}
    stored = tables.envelopes(site, list(sent))
    require("envelopes", {attempt: sha256(envelope) for attempt, _, envelope in stored}, sent)
    require("cases", site.column(CASES, list(sent)), [len(sent) * simulated.CASES])
    return [{"key": key, "envelope": envelope.decode()} for _, key, envelope in stored]


def start(stage, site, *options):
    options += ("--progress", "none", "--window", simulated.SLOTS, "--job-ms", stage.sizes.job_ms)
    return simulated.start(stage, site, stage.sizes.workers, *options)


def drain(stage, site, jobs):
    """One round on that many jobs. Returns its figures, and some of its reruns."""
    with stage.scope():
        coordinator = stage.coordinator(site)
        with stage.measuring("Reprise", "simulator", coordinator=coordinator) as cost:
            workers = start(stage, site, "--jobs", jobs, "--for", f"{stage.sizes.patience_s}s")
            workers.wait()
        cost["coordinator_mb"] = peak_megabytes(coordinator)
        reruns = check(site, workers)
        times_ns = [ack["at_ns"] for ack in workers.events("ack")]
    return {"jobs_per_s": steady_rate(times_ns[:jobs]), "jobs": len(times_ns), **cost}, reruns
