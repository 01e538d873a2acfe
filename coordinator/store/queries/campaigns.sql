-- name: campaign_add
-- The next three queries fill the campaign that this has just added.
INSERT INTO campaign (name, target, priority, budget_ms, created_by, paired)
VALUES ($1, $2, $3, nullif($4::bigint, 0), $5, $6);

-- name: campaign_records_add
-- Those that get no job.
INSERT INTO campaign_record (campaign_id, run_digest, level_before, outcome, blocked_by)
SELECT currval('campaign_id_seq'), *
  FROM jsonb_to_recordset($1) AS n (record text, level text, outcome text, blocked jsonb);

-- name: campaign_lane_add
WITH known AS (INSERT INTO profile VALUES ($1, $2) ON CONFLICT DO NOTHING)
INSERT INTO lane (campaign_id, profile_digest, need, unlike)
VALUES (currval('campaign_id_seq'), $1, $3, '{}') ON CONFLICT DO NOTHING;

-- name: campaign_work_add
-- For each job, $1 has its lane and $2 its package. For each record, $3 to $7 have its digest, level,
-- job, binding and cases. Lanes and jobs are numbered from 1, and cases are places in the list $8.
WITH new AS MATERIALIZED (
    SELECT campaign,
           add_jobs(ARRAY(SELECT lanes[unnest($1::bigint[])]), $2, NULL, NULL, $5, $3, $6, $7, $8) AS jobs
      FROM currval('campaign_id_seq') campaign,
           LATERAL (SELECT array_agg(id ORDER BY id) AS lanes FROM lane WHERE campaign_id = campaign) l
)
INSERT INTO campaign_record (campaign_id, run_digest, level_before, job_id)
SELECT (SELECT campaign FROM new), record, level, (SELECT jobs FROM new)[job]
  FROM (SELECT unnest($3::text[]) AS record, unnest($4::text[]) AS level,
               unnest($5::bigint[]) AS job) n;

-- name: campaigns_list
-- The columns of reprise.campaigns, and `lanes`, which spares other queries a count of the queue.
-- A paired campaign's `groups` counts those in their rounds, and the others by their order.
SELECT f.*,
       (SELECT jsonb_object_agg(stage, groups)
          FROM (SELECT CASE WHEN through OR f.state = 'cancelled' THEN measured_order
                            ELSE 'in_rounds' END AS stage,
                       count(*) AS groups
                  FROM pairing WHERE campaign_id = (SELECT id FROM campaign WHERE name = f.name)
                 GROUP BY 1) stages) AS groups
  FROM campaign_fact f
 WHERE $1::text IS NULL OR name = $1
 ORDER BY created_at, name;

-- name: campaign_waits
-- The lanes with queued jobs; whether any approved worker could ever take them; and, of those
-- workers, whether all are draining, and one with a slot that is out of service.
SELECT l.id, l.need, l.unlike, able.workers > 0 AS approved, able.draining, able.quarantined
  FROM campaign c
  JOIN lane l ON l.campaign_id = c.id
 CROSS JOIN LATERAL (
       SELECT count(*) AS workers, bool_and(w.state = 'draining') AS draining,
              min(w.name) FILTER (WHERE w.online AND EXISTS (
                  SELECT FROM slot s WHERE s.worker_id = w.id AND s.quarantine_reason IS NOT NULL
                                       AND NOT s.stopping))
                  AS quarantined
         FROM worker_fact w
        WHERE w.state IN ('approved', 'draining')
          AND w.device_names ?| ARRAY(SELECT jsonb_array_elements_text(l.need -> 'devices'))
          AND NOT EXISTS (SELECT FROM slot s WHERE s.worker_id = w.id AND w.online
                                               AND lacks_sandbox(s.info, w.unsandboxed))
          AND w.id IS DISTINCT FROM (l.unlike ->> 'worker')::bigint
          AND (w.owner_id = (l.unlike ->> 'owner')::bigint) IS NOT TRUE
          AND NOT share_host(w.host_hash, w.boot_hash, l.unlike ->> 'host', l.unlike ->> 'boot')
          AND coalesce((SELECT bool_or(s.device_hash <> l.unlike ->> 'device')
                          FROM slot s WHERE s.worker_id = w.id), true)) able
 WHERE c.name = $1 AND c.state <> 'cancelled'
   AND EXISTS (SELECT FROM lane_head(l.id, 1))
 ORDER BY l.id;

-- name: campaign_skipped
SELECT coalesce(sum((SELECT count(*) FROM job WHERE lane_id = l.id AND skipped)), 0)::bigint AS jobs
  FROM campaign c JOIN lane l ON l.campaign_id = c.id
 WHERE c.name = $1;

-- name: campaign_rivals
-- The other campaigns that hold slots now.
SELECT string_agg(DISTINCT c.name, ', ') AS names
  FROM attempt a
  JOIN job j ON j.id = a.job_id
  JOIN lane l ON l.id = j.lane_id
  JOIN campaign c ON c.id = l.campaign_id
 WHERE a.state <> 'ended' AND c.name <> $1;

-- name: campaign_records
-- Each record with its last rerun in the campaign, by name and with blocked ones last. Unless it is
-- 0, $2 limits the rows, which are then taken from the first 5,000 by digest.
WITH chosen AS (
    SELECT id, CASE WHEN $2::bigint > 0 THEN 5000 END AS most FROM campaign WHERE name = $1
), sample AS (
    SELECT r.*, false AS blocked FROM chosen, campaign_head(id, false, most) r
     UNION ALL
    SELECT r.*, true FROM chosen, campaign_head(id, true, most) r
     LIMIT (SELECT most FROM chosen)
), shown AS (
    SELECT r.*, (SELECT name FROM record_fact WHERE run_digest = r.run_digest)
      FROM sample r
     ORDER BY blocked, name, run_digest
     LIMIT nullif($2, 0)
)
SELECT r.run_digest, r.name, f.claimed_ns, r.level_before, f.level AS evidence_level, f.disputed,
       coalesce(r.outcome, CASE WHEN c.state = 'cancelled' THEN c.state END) AS outcome,
       r.blocked_by, last.verdict, last.measured_ns, coalesce(last.reruns, 0) AS reruns
  FROM shown r
  JOIN campaign c ON c.id = r.campaign_id
 CROSS JOIN LATERAL (SELECT claimed_ns, level, disputed FROM record_fact
                      WHERE run_digest = r.run_digest OFFSET 0) f
  LEFT JOIN LATERAL (SELECT verdict, measured_ns, count(*) OVER () AS reruns
                       FROM (SELECT id, campaign_id, verdict, measured_ns FROM rerun_fact
                              WHERE run_digest = r.run_digest OFFSET 0) made
                      WHERE campaign_id = c.id
                      ORDER BY id DESC LIMIT 1) last ON true
 ORDER BY r.blocked, r.name, r.run_digest;

-- name: campaign_attempts
-- The live attempts, slot by slot, with their newest progress.
SELECT a.id, a.job_id, w.name AS worker, a.slot_index AS slot, a.state, p.phase, p.trial,
       p.case_index, p.latency_ns
  FROM attempt a
  JOIN worker w ON w.id = a.worker_id
  JOIN job j ON j.id = a.job_id
  JOIN lane l ON l.id = j.lane_id
  JOIN campaign c ON c.id = l.campaign_id
  LEFT JOIN LATERAL (SELECT * FROM progress WHERE attempt_id = a.id
                      ORDER BY sequence DESC LIMIT 1) p ON true
 WHERE c.name = $1 AND a.state <> 'ended'
 ORDER BY min(a.id) OVER (PARTITION BY a.worker_id, a.slot_index), a.id;

-- name: campaign_time
-- Without a name, that of the whole fleet.
SELECT part, idle, seconds FROM reprise.time_spent
 WHERE campaign IS NOT DISTINCT FROM $1::text
 ORDER BY seconds DESC, part;

-- name: campaign_abandoned
-- Those that have not been retried.
SELECT j.id AS job_id, a.worker, a.outcome, a.detail
  FROM (SELECT j.id
          FROM campaign c JOIN lane l ON l.campaign_id = c.id JOIN job j ON j.lane_id = l.id
         WHERE c.name = $1 AND j.state = 'abandoned'
         ORDER BY j.id OFFSET 0) j
 CROSS JOIN LATERAL (SELECT worker, outcome, detail FROM reprise.attempts
                      WHERE job_id = j.id ORDER BY id + 0 DESC LIMIT 1) a
 WHERE EXISTS (SELECT FROM job_record r JOIN campaign_record c USING (run_digest)
                WHERE r.job_id = j.id AND c.job_id = j.id OFFSET 0)
 ORDER BY j.id
 LIMIT 20;

-- name: job_get
SELECT * FROM reprise.jobs WHERE id = $1;

-- name: job_attempts
-- A log says where a piece of it is missing. Beyond its first $2 bytes it is sent only at the end.
SELECT id, worker, slot, state, outcome, detail, leased_at,
       coalesce(ended_at <= (SELECT pruned_until FROM leader), false) AS pruned,
       (SELECT coalesce(string_agg(CASE WHEN lost > 0 THEN format(E'\n[%s bytes did not arrive]\n', lost)
                                        ELSE '' END::bytea || content, '' ORDER BY byte_offset), '') ||
               CASE WHEN outcome IS NOT NULL AND max(byte_offset + length(content)) = $2
                    THEN E'\n[the rest did not arrive]\n' ELSE '' END::bytea
          FROM (SELECT *, byte_offset - lag(byte_offset + length(content), 1, 0)
                                        OVER (ORDER BY byte_offset) AS lost
                  FROM attempt_log WHERE attempt_id = a.id) pieces) AS log
  FROM reprise.attempts a
 WHERE job_id = $1
 ORDER BY id;

-- name: job_progress
SELECT attempt_id, phase, trial, case_index AS "case", status, latency_ns
  FROM progress_step
 WHERE attempt_id = ANY (ARRAY(SELECT id FROM attempt WHERE job_id = $1))
 ORDER BY attempt_id, sequence;
