"""Lets simulated workers take jobs that need no time, and checks what the coordinator stored."""

import simulated
import tables
from figures import NotDone, per_job, require, steady_rate
from samples import sha256
from signed import unpacked
from stage import peak_megabytes

ENVELOPES_CHECKED = 64
MATCHES = "SELECT count(*) FROM reprise_data.rerun WHERE verdict = 'match' AND trials = 3"
# A record may have several reruns: a spot check, or that of a job which was taken back too late.
VERIFIED = """
    SELECT (SELECT count(DISTINCT run_digest) FROM reprise_data.rerun),
           (SELECT count(*) FROM reprise.evidence_events WHERE level_before = 'reported'),
           coalesce(sum(at_target), 0)
      FROM reprise.campaigns"""
CASES = "SELECT count(*) FROM reprise.rerun_cases WHERE attempt_id = ANY (%s) AND measured_ns > 0"


def require_verified(site):
    """Each record that has a rerun is. Returns how many they are."""
    require("doubts", site.sql("SELECT reason FROM reprise.doubts"), [])
    records, *stored = site.sql(VERIFIED)[0]
    require("level changes and verified records", stored, [records, records])
    return records


def check(site, workers, proven=True):
    """Holds the database against the journal of workers that have left. Returns some of the
    reruns as {key, envelope}."""
    acks = workers.events("ack")
    if not acks:
        raise NotDone("no result was acknowledged")
    require("results that were not taken", workers.events("refuse", "unanswered")[:3], [])
    site.acknowledged = getattr(site, "acknowledged", 0) + len(acks)
    require("matching reruns", site.column(MATCHES), [site.acknowledged])
    if proven:  # Or some records wait for a second device.
        require_verified(site)
    sent = {ack["attempt"]: ack["result"] for ack in acks[:: len(acks) // ENVELOPES_CHECKED + 1]}
    stored = tables.envelopes(site, list(sent))
    require("envelopes", {attempt: sha256(envelope) for attempt, _, envelope in stored}, sent)
    require("cases", site.column(CASES, list(sent)), [len(sent) * simulated.CASES])
    return [{"key": key, "envelope": unpacked(envelope).decode()} for _, key, envelope in stored]


def start(stage, site, *options, real=False):
    """Real workers report their progress, and have four results under way at most."""
    if not real:
        options += ("--progress", "none", "--window", simulated.SLOTS)
    return simulated.start(
        stage, site, stage.sizes.workers, "--job-ms", stage.sizes.job_ms, *options
    )


def drain(stage, site, jobs, real=False):
    """One round on that many jobs. Returns its figures, and some of its reruns."""
    with stage.scope():
        coordinator = stage.coordinator(site)
        with stage.measuring("Reprise", "simulator", coordinator=coordinator) as cost:
            limits = ("--jobs", jobs, "--for", f"{stage.sizes.patience_s}s")
            workers = start(stage, site, *limits, real=real)
            workers.wait()
        cost["coordinator_mb"] = peak_megabytes(coordinator)
        reruns = check(site, workers)
        times_ns = [ack["at_ns"] for ack in workers.events("ack")]
    rate = steady_rate(times_ns[:jobs])
    return {**per_job(cost, "coordinator", len(times_ns)), "jobs_per_s": rate, **cost}, reruns
