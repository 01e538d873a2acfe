-- What a turn reads. Heads are [{lane, jobs, floor}], and no queued job lies below its lane's floor.

-- name: turn_blob_chunk
SELECT substring(content FROM $2::integer + 1 FOR $3::integer) AS chunk, length(content) AS total
  FROM blob WHERE digest = $1;

-- name: turn_attempts
SELECT id, job_id, worker_id, nonce, host_hash, device_hash, run_digests, result_digest,
       EXISTS (SELECT FROM refusal r WHERE (r.worker_id, r.attempt_id) = (a.worker_id, a.id)
                                       AND r.of_attempt) AS refused
  FROM attempt a
 WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text($1)::bigint));

-- name: turn_newest_job
SELECT max(id) AS id FROM job;

-- name: turn_lanes
-- The lanes that may be given work, in the order that breaks a tie, those of the attempts $1, and
-- the lanes $4. Unless $3 is 0, only the lanes of the heads $2, of the jobs above $3 and of the jobs
-- $5 can have work.
SELECT l.id, l.campaign_id, c.target, l.need, l.unlike, o.open, w.first_job,
       (SELECT document FROM profile WHERE digest = l.profile_digest) AS profile,
       c.priority, c.budget_ms, c.spent_ms, c.paired
  FROM (SELECT lane_id, min(first_job) AS first_job, bool_or(answered) AS answered
          FROM (SELECT lane_id, first_job, false AS answered FROM waiting_lane WHERE $3::bigint = 0
                 UNION ALL
                SELECT lane, (SELECT id FROM queued_from(lane, floor) LIMIT 1), false
                  FROM jsonb_to_recordset($2) AS head (lane bigint, floor bigint) WHERE $3 > 0
                 UNION ALL
                SELECT lane_id, id, false
                  FROM (SELECT * FROM job WHERE $3 > 0 AND id > $3
                         UNION ALL SELECT * FROM job WHERE id = ANY ($5::bigint[]) OFFSET 0) recent
                 WHERE state = 'queued'
                 UNION ALL
                SELECT (SELECT lane_id FROM job WHERE id = a.job_id), NULL, true FROM attempt a
                 WHERE a.id = ANY (ARRAY(SELECT jsonb_array_elements_text($1)::bigint))
                 UNION ALL
                SELECT unnest($4::bigint[]), NULL, true) named
         GROUP BY lane_id) w
 CROSS JOIN LATERAL (SELECT * FROM lane WHERE id = w.lane_id OFFSET 0) l
 CROSS JOIN LATERAL (SELECT * FROM campaign WHERE id = l.campaign_id OFFSET 0) c
 CROSS JOIN LATERAL (SELECT may_spend(c) AND w.first_job IS NOT NULL AS open) o
 WHERE o.open OR w.answered
 ORDER BY c.priority DESC, c.spent_ms, l.id;

-- name: turn_stopped
SELECT id FROM campaign c WHERE state = 'paused' OR state = 'running' AND budget_is_spent(c);

-- name: turn_priorities
-- A campaign whose jobs are all leased has no lane in the turn, and its priority still counts.
SELECT id, priority FROM campaign WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text($1)::bigint));

-- name: turn_jobs
-- A row for each record of these jobs: those of the attempts $1, those that are known, the queued ones
-- that share a record with either or with $12 hold one under review, the heads $2, and the first $4 of
-- any other lane. A job is no head while one of its records runs for another campaign. With $3 a
-- queued job's first row has its past, and with $5 a result's records have their published errors.
-- A known job's lease has its facts, so its rows have the place of its submission, and what can change.
WITH answered AS (
    SELECT job_id AS id FROM attempt
     WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text($1)::bigint))
), known AS MATERIALIZED (
    SELECT * FROM unnest($6::bigint[], $7::bigint[], $8::bigint[], $9::bigint[], $10::text[], $11::text[])
                  AS n (submission, id, lane_id, package_id, run_digest, binding)
     WHERE id NOT IN (TABLE answered)
), awaited AS MATERIALIZED (
    SELECT job_id, run_digest FROM campaign_record
     WHERE outcome IS NULL AND job_id IS NOT NULL AND run_digest = ANY (ARRAY(
           SELECT run_digest FROM job_record WHERE job_id = ANY (ARRAY(TABLE answered))
            UNION ALL SELECT run_digest FROM known
            UNION ALL SELECT run_digest FROM review WHERE $12::boolean AND taken))
), sharing AS (
    SELECT job_id AS id FROM awaited c
     WHERE CASE WHEN job_id IN (TABLE answered UNION ALL SELECT id FROM known) THEN false
                ELSE (SELECT state FROM job WHERE id = c.job_id) = 'queued' END
), asked AS (
    SELECT * FROM jsonb_to_recordset($2) AS head (lane bigint, jobs integer, floor bigint)
), head AS (
    SELECT h.*
      FROM (TABLE asked
             UNION ALL
            SELECT lane_id, $4::integer, first_job FROM waiting_lane w
             WHERE $4 > 0 AND lane_id NOT IN (SELECT lane FROM asked)
               AND (SELECT may_spend(c) FROM campaign c
                     WHERE id = (SELECT campaign_id FROM lane WHERE id = w.lane_id))) wanted
     CROSS JOIN LATERAL (
           SELECT j.* FROM queued_from(lane, floor) j
            WHERE coalesce(j.not_before <= now(), true)
              AND NOT EXISTS (SELECT FROM job_record r
                               WHERE r.job_id = j.id
                                 AND (SELECT true FROM running_record WHERE run_digest = r.run_digest)
                              OFFSET 0)
            LIMIT wanted.jobs) h
), member AS (
    SELECT NULL::bigint AS submission, j.id, j.lane_id, j.package_id, r.run_digest, r.binding,
           j.id IN (TABLE answered) AS has_result, p.removal_id IS NOT NULL AS removed,
           (SELECT outcome IS NULL AND job_id = j.id FROM campaign_record
             WHERE campaign_id = (SELECT campaign_id FROM lane WHERE id = j.lane_id)
               AND run_digest = r.run_digest) AS open,
           r.cases, j.state, j.faults, j.avoid_device, p.problem_digest, p.solution_digest,
           j.at_head
      FROM (SELECT *, true AS at_head FROM head
             UNION ALL
            SELECT *, false FROM job
             WHERE id = ANY (ARRAY(TABLE answered UNION ALL TABLE sharing))
               AND id NOT IN (SELECT id FROM head)) j
     CROSS JOIN LATERAL (SELECT problem_digest, solution_digest, removal_id FROM package
                          WHERE id = j.package_id OFFSET 0) p
     CROSS JOIN LATERAL (SELECT * FROM job_record WHERE job_id = j.id OFFSET 0) r
     UNION ALL
    SELECT submission, id, lane_id, package_id, run_digest, binding, true,
           EXISTS (SELECT FROM package WHERE removal_id IS NOT NULL) AND
               (SELECT removal_id IS NOT NULL FROM package WHERE id = k.package_id),
           (id, run_digest COLLATE "C") IN (TABLE awaited), NULL, NULL, NULL, NULL, NULL, NULL, NULL
      FROM known k
)
SELECT m.*, f.claimed_ns, f.reproducible, f.level, f.disputed, f.withdrawn, f.history,
       CASE WHEN m.faults > 0 THEN (
            SELECT json_agg(worker_id) FROM attempt
             WHERE job_id = m.id AND outcome IN ('lost', 'overdue', 'fault', 'refused')) END AS culprits,
       CASE WHEN $3::boolean AND m.state = 'queued' THEN job_past(m.id, m.run_digest) END AS past,
       m.binding = 'vouched' AND (SELECT true FROM vouch_contradicted v
                                   WHERE (v.run_digest, v.package_id) = (m.run_digest, m.package_id)
                                   LIMIT 1) AS contradicted,
       CASE WHEN m.has_result AND EXISTS (SELECT FROM profile_change) THEN (
            SELECT wrong FROM profile_change
             WHERE (lane_id, run_digest) = (m.lane_id, m.run_digest)) END AS wrong_profile,
       CASE WHEN m.has_result AND $5::boolean THEN (
            SELECT spec #>> '{correctness,maximumAbsoluteError}' FROM manifest
             WHERE digest = m.run_digest) END AS published_error
  FROM (SELECT * FROM member ORDER BY id, run_digest COLLATE "C" OFFSET 0) m
 CROSS JOIN LATERAL (SELECT * FROM record_state WHERE run_digest = m.run_digest OFFSET 0) f
 ORDER BY m.id, m.run_digest COLLATE "C";
