-- The campaigns that `reprise sync` tops up.

CREATE FUNCTION this_week() RETURNS date LANGUAGE sql STABLE
    RETURN date_trunc('week', now() AT TIME ZONE 'UTC')::date;

-- Its campaign's budget is what it had spent when `week` began for it, and `weekly_ms` more.
CREATE TABLE synced_campaign (
    campaign_id bigint PRIMARY KEY REFERENCES campaign,
    weekly_ms bigint CONSTRAINT weekly_budget_is_positive CHECK (weekly_ms > 0),
    week date NOT NULL DEFAULT this_week(),
    spent_before_ms bigint NOT NULL DEFAULT 0
);

-- The disputed records and the reversed groups that a sync has printed.
CREATE TABLE told_news (
    campaign_id bigint REFERENCES synced_campaign,
    subject text COLLATE "C",
    PRIMARY KEY (campaign_id, subject)
);

-- When KernelIndex last failed to serve a source file.
CREATE TABLE missed_source (
    digest text COLLATE "C" PRIMARY KEY,
    at timestamptz NOT NULL
);

-- A rerun that has lapsed, or decided nothing under conditions that have since changed. It no longer
-- keeps a campaign from trying the record. No level depends on this.
CREATE TABLE outdated_rerun (
    rerun_id bigint PRIMARY KEY REFERENCES rerun
);

-- A record's job that was abandoned, and what its slots had then.
CREATE TABLE abandonment (
    run_digest text COLLATE "C",
    job_id bigint,
    slots jsonb NOT NULL,
    PRIMARY KEY (run_digest, job_id)
);

CREATE FUNCTION slots_at_fault(job bigint) RETURNS jsonb LANGUAGE sql STABLE RETURN (
    SELECT coalesce(jsonb_agg(DISTINCT s.info - 'inputs'), '[]')
      FROM attempt a JOIN slot s USING (worker_id, slot_index)
     WHERE a.job_id = job AND coalesce(a.outcome NOT IN ('released', 'cancelled'), true));

INSERT INTO abandonment
SELECT run_digest, job_id, slots_at_fault(job_id) FROM campaign_record
 WHERE outcome = 'abandoned' AND job_id IS NOT NULL;

-- Ends those of these queued jobs for which no record waits any more. The leader would only come to
-- them once a slot fits.
CREATE FUNCTION skip_left_jobs(ids bigint[]) RETURNS void LANGUAGE sql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
    UPDATE job SET state = 'done', skipped = true
     WHERE id IN (SELECT id FROM job j
                   WHERE id = ANY (ids) AND state = 'queued' AND NOT EXISTS (
                         SELECT FROM job_record r JOIN campaign_record c USING (run_digest, job_id)
                          WHERE r.job_id = j.id AND c.outcome IS NULL)
                     FOR NO KEY UPDATE SKIP LOCKED);
$$;

-- A tally assumes that its campaign got all its records at once. The row is replaced, and not
-- updated: a leader that waits to advance it would add the same events again.
CREATE FUNCTION tally_recount(campaign bigint) RETURNS void LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
BEGIN
    DELETE FROM tally WHERE campaign_id = campaign AND campaign <> 0;
    INSERT INTO tally SELECT * FROM tally_of(campaign) ON CONFLICT DO NOTHING;
END $$;

CREATE OR REPLACE FUNCTION history_of(digest text) RETURNS json LANGUAGE plpgsql
    STABLE SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (
        SELECT json_agg(json_build_object(
                   'id', r.id, 'attempt', r.attempt_id, 'verdict', r.verdict, 'status', r.status,
                   'valid', r.valid, 'campaign', r.campaign_id, 'worker', r.worker_id,
                   'owner', (SELECT owner_id FROM worker WHERE id = r.worker_id),
                   'host', r.host_hash, 'boot', r.boot_hash, 'device', r.device_hash,
                   'problem', r.problem_key, 'package', r.package_id, 'ns', r.measured_ns,
                   'band', r.band, 'other_software', r.other_software, 'unproven', r.unproven,
                   'refused', r.refused, 'doubted', r.own_doubt_id IS NOT NULL,
                   'problem_doubted', r.problem_doubt_id IS NOT NULL,
                   'outdated', (SELECT true FROM outdated_rerun WHERE rerun_id = r.id),
                   'retried', CASE WHEN r.verdict = 'failed' THEN r.id <= (
                       SELECT c.retried_after FROM campaign_record c
                        WHERE (c.campaign_id, c.run_digest) = (r.campaign_id, r.run_digest)) END)
                   ORDER BY r.id)
          FROM rerun_evidence r WHERE r.run_digest = digest COLLATE "C");
END $$;

ALTER FUNCTION grant_rights RENAME TO grant_rights_before_sync;
CREATE FUNCTION grant_rights() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM grant_rights_before_sync();
    GRANT UPDATE (blocked_by) ON campaign_record TO reprise_operator;
    GRANT EXECUTE ON FUNCTION tally_recount, skip_left_jobs TO reprise_operator;
    REVOKE INSERT, UPDATE, DELETE ON abandonment FROM reprise_operator;
    GRANT INSERT ON abandonment TO reprise_coordinator;
END $$;
REVOKE EXECUTE ON FUNCTION grant_rights, tally_recount, skip_left_jobs FROM PUBLIC;
