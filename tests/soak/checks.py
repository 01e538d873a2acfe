"""What must hold after a soak."""

from recounts import miscounts

# The soak's own record of every change of a job's state.
WATCH_JOBS = """
    CREATE TABLE public.job_change (job_id bigint, before text, after text);
    CREATE FUNCTION public.note_change() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
    BEGIN
        INSERT INTO public.job_change VALUES (NEW.id, OLD.state, NEW.state);
        RETURN NULL;
    END $$;
    CREATE TRIGGER note_change AFTER UPDATE OF state ON reprise_data.job
        FOR EACH ROW EXECUTE FUNCTION public.note_change()"""

# Each finds what breaks its rule.
RULES = {
    "every job ended exactly once": """
        SELECT j.id FROM reprise.jobs j
          LEFT JOIN public.job_change c ON c.job_id = j.id
           AND c.before IN ('queued', 'leased') AND c.after NOT IN ('queued', 'leased')
         GROUP BY j.id, j.state HAVING count(c) <> 1 OR j.state NOT IN ('done', 'abandoned')""",
    "every attempt ended": "SELECT id FROM reprise.attempts WHERE state <> 'ended'",
    "no job was ended by two results": """
        SELECT job_id FROM reprise.attempts WHERE outcome = 'result'
         GROUP BY job_id HAVING count(*) > 1""",
    # A repeat is dropped once the device that it checks is proven.
    "every first job that is done has a result": """
        SELECT id FROM reprise.jobs WHERE state = 'done' AND follows_job_id IS NULL
        EXCEPT SELECT job_id FROM reprise_data.attempt WHERE result_digest IS NOT NULL""",
    "every result has one rerun for each of its records": """
        SELECT a.id FROM reprise_data.attempt a
          LEFT JOIN reprise_data.rerun r ON r.attempt_id = a.id
         GROUP BY a.id HAVING count(r.id) <> CASE WHEN a.result_digest IS NULL THEN 0
                                                  ELSE jsonb_array_length(a.run_digests) END""",
    "every level is what its reruns, trust and doubts say": """
        SELECT run_digest FROM reprise.records
         WHERE CASE WHEN disputed THEN 'disputed'
                    WHEN reproduced_by_kernelindex THEN evidence_level END
               IS DISTINCT FROM reprise_data.level_now(run_digest)""",
    "every record that a simulated worker ran is verified": """
        SELECT run_digest FROM reprise.reruns JOIN reprise.records USING (run_digest)
         WHERE verdict = 'match' AND NOT reproduced_by_kernelindex
           AND run_digest NOT IN (SELECT run_digest FROM reprise_data.campaign_record
                                   WHERE outcome = 'abandoned')""",
    "no simulated device is in doubt": """
        SELECT worker FROM reprise.devices WHERE doubt_id IS NOT NULL AND worker LIKE '%sim%'""",
    "no result was refused": "SELECT attempt_id, reason FROM reprise_data.refusal",
    "no record was left out": """
        SELECT run_digest FROM reprise.records
        EXCEPT SELECT run_digest FROM reprise_data.job_record""",
    "the workers that were spared lost no attempt to the faults of others": """
        SELECT id, outcome, detail FROM reprise.attempts
         WHERE worker LIKE 'spared%' AND outcome NOT IN ('result', 'superseded')
           AND (outcome <> 'released' OR started_at IS NOT NULL OR id IN (
                SELECT id FROM reprise_data.attempt WHERE result_digest IS NOT NULL))""",
}


def missing_results(site, workers):
    stored = dict(site.sql("SELECT id, result_digest FROM reprise_data.attempt"))
    return [
        (worker.name, attempt)
        for worker in workers
        for attempt, digest in worker.acknowledged()
        if not stored.get(attempt) or digest not in (None, stored[attempt])
    ]


def findings(site, workers):
    """For each rule, what breaks it."""
    found = {rule: site.sql(query) for rule, query in RULES.items()}
    found["every acknowledged result is there"] = missing_results(site, workers)
    found["the views' counts are exact"] = miscounts(site)
    return found
