-- A job that is done without a result: each of its records needed no rerun, or moved to another job.
ALTER TABLE job ADD skipped boolean NOT NULL DEFAULT false;
UPDATE job j SET skipped = true
 WHERE state = 'done'
   AND NOT EXISTS (SELECT FROM attempt WHERE job_id = j.id AND result_digest IS NOT NULL);
CREATE INDEX job_skipped ON job (lane_id) WHERE skipped;
