-- The references of the queue's busy tables. A foreign key would check and lock a parent for each
-- row, which takes several times as long as inserting it. Here one join checks all of a statement's
-- rows. It needs no lock, because no parent is ever deleted or given another key.

CREATE FUNCTION refuse_removal() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE restrict_violation USING MESSAGE =
        format('the rows of %s stay, with their keys and references', TG_TABLE_NAME);
END $$;

CREATE TRIGGER keys_stay BEFORE DELETE OR TRUNCATE OR UPDATE OF run_digest ON record
    EXECUTE FUNCTION refuse_removal();
CREATE TRIGGER keys_stay BEFORE DELETE OR TRUNCATE OR UPDATE OF id ON package
    EXECUTE FUNCTION refuse_removal();
CREATE TRIGGER keys_stay BEFORE DELETE OR TRUNCATE OR UPDATE OF id ON campaign
    EXECUTE FUNCTION refuse_removal();
CREATE TRIGGER keys_stay BEFORE DELETE OR TRUNCATE OR UPDATE OF id ON lane
    EXECUTE FUNCTION refuse_removal();
CREATE TRIGGER keys_stay
    BEFORE DELETE OR TRUNCATE OR UPDATE OF id, lane_id, package_id, follows_job_id ON job
    EXECUTE FUNCTION refuse_removal();
CREATE TRIGGER keys_stay BEFORE DELETE OR TRUNCATE OR UPDATE OF id ON worker
    EXECUTE FUNCTION refuse_removal();
CREATE TRIGGER keys_stay BEFORE DELETE OR TRUNCATE OR UPDATE OF id, job_id, worker_id ON attempt
    EXECUTE FUNCTION refuse_removal();
CREATE TRIGGER keys_stay BEFORE UPDATE OF attempt_id ON running_record
    EXECUTE FUNCTION refuse_removal();
CREATE TRIGGER keys_stay BEFORE UPDATE OF attempt_id ON progress
    EXECUTE FUNCTION refuse_removal();
CREATE TRIGGER keys_stay BEFORE UPDATE OF job_id, run_digest ON job_record
    EXECUTE FUNCTION refuse_removal();
CREATE TRIGGER keys_stay BEFORE UPDATE OF campaign_id, run_digest ON campaign_record
    EXECUTE FUNCTION refuse_removal();

CREATE FUNCTION check_references() RETURNS trigger LANGUAGE plpgsql
    SET search_path = reprise_data, pg_temp AS $$
DECLARE
    missing text;
BEGIN
    IF TG_LEVEL = 'ROW' THEN
        SELECT 'job ' || NEW.job_id INTO missing
         WHERE NOT EXISTS (SELECT FROM job WHERE id = NEW.job_id);
    ELSIF TG_TABLE_NAME IN ('progress', 'running_record') THEN
        SELECT 'attempt ' || min(attempt_id) INTO missing FROM added a
         WHERE NOT EXISTS (SELECT FROM attempt WHERE id = a.attempt_id);
    ELSIF TG_TABLE_NAME = 'attempt' THEN
        SELECT coalesce(
            (SELECT 'job ' || min(job_id) FROM added a
              WHERE NOT EXISTS (SELECT FROM job WHERE id = a.job_id)),
            (SELECT 'worker ' || min(worker_id) FROM added a
              WHERE NOT EXISTS (SELECT FROM worker WHERE id = a.worker_id)))
          INTO missing;
    ELSIF TG_TABLE_NAME = 'job' THEN
        SELECT coalesce(
            (SELECT 'lane ' || min(lane_id) FROM added a
              WHERE NOT EXISTS (SELECT FROM lane WHERE id = a.lane_id)),
            (SELECT 'package ' || min(package_id) FROM added a
              WHERE NOT EXISTS (SELECT FROM package WHERE id = a.package_id)),
            (SELECT 'job ' || min(follows_job_id) FROM added a
              WHERE follows_job_id IS NOT NULL
                AND NOT EXISTS (SELECT FROM job WHERE id = a.follows_job_id)))
          INTO missing;
    ELSE
        SELECT coalesce(
            (SELECT 'job ' || min(job_id) FROM added a
              WHERE NOT EXISTS (SELECT FROM job WHERE id = a.job_id)),
            (SELECT 'record ' || min(run_digest) FROM added a
              WHERE NOT EXISTS (SELECT FROM record WHERE run_digest = a.run_digest)))
          INTO missing;
        IF missing IS NULL AND TG_TABLE_NAME = 'campaign_record' THEN
            SELECT 'campaign ' || min(campaign_id) INTO missing FROM added a
             WHERE NOT EXISTS (SELECT FROM campaign WHERE id = a.campaign_id);
        END IF;
    END IF;
    IF missing IS NOT NULL THEN
        RAISE foreign_key_violation USING MESSAGE =
            format('a row of %s refers to %s, which does not exist', TG_TABLE_NAME, missing);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER references_hold AFTER INSERT ON job REFERENCING NEW TABLE AS added
    EXECUTE FUNCTION check_references();
CREATE TRIGGER references_hold AFTER INSERT ON job_record REFERENCING NEW TABLE AS added
    EXECUTE FUNCTION check_references();
CREATE TRIGGER references_hold AFTER INSERT ON campaign_record REFERENCING NEW TABLE AS added
    EXECUTE FUNCTION check_references();
CREATE TRIGGER references_hold AFTER INSERT ON attempt REFERENCING NEW TABLE AS added
    EXECUTE FUNCTION check_references();
CREATE TRIGGER references_hold AFTER INSERT ON running_record REFERENCING NEW TABLE AS added
    EXECUTE FUNCTION check_references();
CREATE TRIGGER references_hold AFTER INSERT ON progress REFERENCING NEW TABLE AS added
    EXECUTE FUNCTION check_references();
CREATE TRIGGER new_job_exists AFTER UPDATE OF job_id ON campaign_record
    FOR EACH ROW EXECUTE FUNCTION check_references();
