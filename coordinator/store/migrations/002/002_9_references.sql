-- The evidence's references are checked once for each statement, as the queue's are. Its foreign keys
-- took a tenth of all that PostgreSQL does for a job.

ALTER TABLE rerun DROP CONSTRAINT rerun_attempt_id_fkey, DROP CONSTRAINT rerun_run_digest_fkey,
                  DROP CONSTRAINT rerun_environment_digest_fkey;
ALTER TABLE standing DROP CONSTRAINT standing_run_digest_fkey;
ALTER TABLE evidence_event DROP CONSTRAINT evidence_event_run_digest_fkey,
                           DROP CONSTRAINT evidence_event_rerun_id_fkey;

CREATE TRIGGER keys_stay BEFORE DELETE OR TRUNCATE OR UPDATE OF digest ON rerun_environment
    EXECUTE FUNCTION refuse_removal();
CREATE TRIGGER keys_stay BEFORE UPDATE OF run_digest ON standing EXECUTE FUNCTION refuse_removal();

CREATE FUNCTION check_evidence_references() RETURNS trigger LANGUAGE plpgsql
    SET search_path = reprise_data, pg_temp AS $$
DECLARE
    missing text;
BEGIN
    IF TG_TABLE_NAME = 'rerun' THEN
        SELECT coalesce(
            (SELECT 'attempt ' || min(attempt_id) FROM added a
              WHERE NOT EXISTS (SELECT FROM attempt WHERE id = a.attempt_id)),
            (SELECT 'record ' || min(run_digest) FROM added a
              WHERE NOT EXISTS (SELECT FROM record WHERE run_digest = a.run_digest)),
            (SELECT 'environment ' || min(environment_digest)
               FROM (SELECT DISTINCT environment_digest FROM added) a
              WHERE NOT EXISTS (SELECT FROM rerun_environment WHERE digest = a.environment_digest)))
          INTO missing;
    ELSIF TG_TABLE_NAME = 'standing' THEN
        SELECT 'record ' || min(run_digest) INTO missing FROM added a
         WHERE NOT EXISTS (SELECT FROM record WHERE run_digest = a.run_digest);
    ELSE
        -- A rerun of the record shows that the record exists.
        SELECT min(coalesce('rerun ' || rerun_id || ' of ', '') || 'record ' || run_digest)
          INTO missing FROM added a
         WHERE CASE WHEN rerun_id IS NULL THEN (SELECT true FROM record WHERE run_digest = a.run_digest)
                    ELSE (SELECT run_digest = a.run_digest FROM rerun WHERE id = a.rerun_id)
               END IS NOT TRUE;
    END IF;
    IF missing IS NOT NULL THEN
        RAISE foreign_key_violation USING MESSAGE =
            format('a row of %s refers to %s, which does not exist', TG_TABLE_NAME, missing);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER references_hold AFTER INSERT ON rerun REFERENCING NEW TABLE AS added
    EXECUTE FUNCTION check_evidence_references();
CREATE TRIGGER references_hold AFTER INSERT ON standing REFERENCING NEW TABLE AS added
    EXECUTE FUNCTION check_evidence_references();
CREATE TRIGGER references_hold AFTER INSERT ON evidence_event REFERENCING NEW TABLE AS added
    EXECUTE FUNCTION check_evidence_references();

-- An attempt names its records, so they are found by their key.
DROP INDEX running_record_attempt_id_idx;
