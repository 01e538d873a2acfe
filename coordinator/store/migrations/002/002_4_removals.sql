-- A package can be withdrawn. Its row stays, and the same files may be added again as a new one.
ALTER TABLE package ADD removal_id bigint REFERENCES operator_act;
ALTER TABLE package DROP CONSTRAINT package_is_unique;
CREATE UNIQUE INDEX package_is_unique ON package (problem_digest, solution_digest)
    WHERE removal_id IS NULL;
CREATE INDEX package_removed ON package (solution_digest) WHERE removal_id IS NOT NULL;

CREATE TRIGGER removed_for_good BEFORE UPDATE ON package
    FOR EACH ROW WHEN (OLD.removal_id IS NOT NULL) EXECUTE FUNCTION refuse_change();

-- Every record that has had a job with it: reruns lapse, and queued jobs end.
CREATE FUNCTION review_package() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
BEGIN
    INSERT INTO review (act_id, run_digest)
    SELECT DISTINCT NEW.removal_id, r.run_digest
      FROM job j JOIN job_record r ON r.job_id = j.id
     WHERE j.package_id = NEW.id;
    RETURN NULL;
END $$;
REVOKE EXECUTE ON FUNCTION review_package FROM PUBLIC;
CREATE TRIGGER needs_review AFTER UPDATE OF removal_id ON package
    FOR EACH ROW WHEN (NEW.removal_id IS NOT NULL) EXECUTE FUNCTION review_package();

ALTER TABLE campaign_record DROP CONSTRAINT known_record_outcome,
    ADD CONSTRAINT known_record_outcome CHECK (outcome IN
        ('target', 'vetoed', 'refuted', 'failed', 'exhausted', 'withdrawn', 'contradicted',
         'abandoned', 'blocked', 'reopened', 'removed'));

-- `lapse_act_id` is the operator's act that `lapse` names, if it names one.
CREATE OR REPLACE VIEW rerun_fact AS
SELECT r.id, r.attempt_id, r.run_digest, r.verdict, r.reason, r.status, r.binding, r.device_name,
       r.environment_digest, r.python, r.trials, r.measured_ns, r.low_ns, r.high_ns, r.cases,
       r.signing_key, r.envelope, r.stored_at,
       a.job_id, a.worker_id, a.host_hash, a.device_hash, w.name AS worker, l.campaign_id,
       ended.lapse IS NULL AS valid, ended.lapse, r.boot_hash, j.package_id,
       CASE ended.lapse
            WHEN 'voided' THEN (SELECT act_id FROM rerun_void WHERE rerun_id = r.id)
            WHEN 'revoked' THEN (SELECT max(id) FROM operator_act
                                  WHERE act = 'revoke' AND subject = w.name)
            WHEN 'removed' THEN (SELECT removal_id FROM package WHERE id = j.package_id)
       END AS lapse_act_id
  FROM rerun r
  JOIN attempt a ON a.id = r.attempt_id
  JOIN worker w ON w.id = a.worker_id
  JOIN job j ON j.id = a.job_id
  JOIN lane l ON l.id = j.lane_id
 CROSS JOIN LATERAL (
       SELECT CASE WHEN (SELECT true FROM rerun_void v WHERE v.rerun_id = r.id) THEN 'voided'
                   WHEN w.state = 'revoked' THEN 'revoked'
                   WHEN (SELECT removal_id IS NOT NULL FROM package WHERE id = j.package_id)
                        THEN 'removed'
                   WHEN r.binding = 'vouched' AND (
                        SELECT true FROM vouch_contradicted v
                         WHERE (v.run_digest, v.package_id) = (r.run_digest, j.package_id)
                         LIMIT 1) THEN 'contradicted'
                   WHEN (SELECT wrong FROM profile_change p
                          WHERE (p.lane_id, p.run_digest) = (j.lane_id, r.run_digest))
                        THEN 'wrong_profile'
                   WHEN r.unsandboxed AND NOT w.unsandboxed THEN 'unsandboxed' END AS lapse) ended;

COMMENT ON COLUMN reprise.reruns.lapse IS
    'voided, revoked, removed, contradicted, wrong_profile, unsandboxed or null.';
COMMENT ON COLUMN reprise.evidence_events.cause IS 'rerun, void, revoke, remove, import or migrate.';
