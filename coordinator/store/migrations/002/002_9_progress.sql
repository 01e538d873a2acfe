-- A row of `progress` is the newest of several steps. `earlier` has the others since the attempt's last
-- row, as the JSON [[sequence, phase, trial, case, status, picoseconds, milliseconds before], ...].
-- It is text, and is not compressed, since most of it is never read.
ALTER TABLE progress ADD earlier text, ALTER earlier SET STORAGE EXTERNAL,
                     SET (toast_tuple_target = 8160);

CREATE VIEW progress_step AS
SELECT p.attempt_id, s.*
  FROM progress p, LATERAL (
       SELECT p.sequence, p.phase, p.trial, p.case_index, p.status, p.latency_ns, p.at
        UNION ALL
       SELECT (e ->> 0)::integer, e ->> 1, (e ->> 2)::integer, (e ->> 3)::integer, nullif(e ->> 4, ''),
              nullif((e ->> 5)::float8, 0) / 1000, p.at - (e ->> 6)::bigint * interval '1 ms'
         FROM jsonb_array_elements(p.earlier::jsonb) e) s;

-- As before, but from the steps.
CREATE OR REPLACE FUNCTION job_past(the_job bigint, the_record text) RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF EXISTS (SELECT FROM job_record
                WHERE job_id = the_job AND run_digest < the_record COLLATE "C") THEN
        RETURN NULL;
    END IF;
    RETURN (
        WITH latest AS MATERIALIZED (
            SELECT DISTINCT (
                   SELECT max(a.id) FROM rerun p JOIN attempt a ON a.id = p.attempt_id
                    WHERE p.run_digest = r.run_digest AND p.status = 'passed' AND a.outcome = 'result'
                      AND (SELECT package_id FROM job WHERE id = a.job_id) = j.package_id) AS id
              FROM job j JOIN job_record r ON r.job_id = j.id
             WHERE j.id = the_job
        ), took AS (
            SELECT a.job_id = the_job AS own,
                   1000 * extract(epoch FROM
                       least(a.ended_at, a.deadline_at) - coalesce(a.started_at, a.leased_at) +
                       (SELECT coalesce(max(at) - min(at), '0') FROM progress_step
                         WHERE attempt_id = a.id AND sequence <= 2 AND phase IN ('fetched', 'built'))) AS ms
              FROM attempt a
             WHERE a.id = ANY (ARRAY(
                   TABLE latest UNION ALL
                   SELECT id FROM attempt WHERE job_id = the_job AND started_at IS NOT NULL
                                            AND outcome IN ('released', 'lost')))
        )
        SELECT json_build_object(
                   'rerun_ms', CASE WHEN NOT EXISTS (SELECT FROM latest WHERE id IS NULL)
                                    THEN ceil(sum(ms) FILTER (WHERE NOT own))::bigint END,
                   'cut_ms', ceil(max(ms) FILTER (WHERE own))::bigint)
          FROM took);
END $$;
