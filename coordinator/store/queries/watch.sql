-- name: watch_start
-- The last rerun that a watch leaves out: with $1, the last from before that campaign.
SELECT id FROM rerun
 WHERE stored_at < coalesce((SELECT created_at FROM campaign WHERE name = $1), 'infinity')
 ORDER BY stored_at DESC, id DESC
 LIMIT 1;

-- name: watch_reruns
-- The newest $2 of those after $1. Only the leader adds reruns, so their ids appear in order.
SELECT n.id, c.name AS campaign, n.verdict, n.reason, n.measured_ns, r.claimed_ns,
       (SELECT metadata ->> 'name' FROM manifest WHERE digest = n.run_digest) AS name
  FROM (SELECT id, attempt_id, run_digest, verdict, reason, measured_ns FROM rerun
         WHERE id > $1 ORDER BY id DESC LIMIT $2) n
  JOIN record r ON r.run_digest = n.run_digest
  JOIN lane l ON l.id = (SELECT j.lane_id FROM attempt a JOIN job j ON j.id = a.job_id
                          WHERE a.id = n.attempt_id)
  JOIN campaign c ON c.id = l.campaign_id
 ORDER BY n.id;

-- name: watch_slots
-- Every slot in service with its present attempt.
WITH live AS MATERIALIZED (
    SELECT DISTINCT ON (worker_id, slot_index) id, job_id, worker_id, slot_index,
           coalesce(started_at, leased_at) AS since
      FROM attempt
     WHERE state <> 'ended'
     ORDER BY worker_id, slot_index, state <> 'running', id
)
SELECT w.name AS worker, s.slot_index AS slot, d.device_name, a.job_id, p.phase, p.trial,
       p.case_index, p.latency_ns, extract(epoch FROM now() - a.since)::float8 AS seconds,
       (SELECT c.name FROM job j JOIN lane l ON l.id = j.lane_id
          JOIN campaign c ON c.id = l.campaign_id WHERE j.id = a.job_id) AS campaign,
       CASE WHEN NOT w.online THEN 'offline'
            WHEN a.id IS NOT NULL THEN 'busy'
            WHEN NOT w.device_names ? d.device_name OR lacks_sandbox(s.info, w.unsandboxed)
                 THEN 'unapproved'
            WHEN s.stopping THEN 'stopping'
            WHEN s.quarantine_reason IS NOT NULL THEN 'quarantined'
            WHEN EXISTS (SELECT FROM open_doubt
                          WHERE key = s.device_hash COLLATE "C" OR worker_id = w.id) THEN 'doubted'
            WHEN w.state = 'draining' THEN w.state
            ELSE 'idle' END AS state
  FROM slot s
  JOIN worker_fact w ON w.id = s.worker_id
 CROSS JOIN LATERAL (SELECT s.info #>> '{environment,spec,hardware,product}' AS device_name) d
  LEFT JOIN live a ON (a.worker_id, a.slot_index) = (s.worker_id, s.slot_index)
  LEFT JOIN LATERAL (SELECT * FROM progress WHERE attempt_id = a.id
                      ORDER BY sequence DESC LIMIT 1) p ON true
 WHERE w.state IN ('approved', 'draining')
 ORDER BY w.name, s.slot_index;

-- name: watch_campaigns
-- Those that may still lease a job, or hold a slot, found without counting anything.
WITH busy AS MATERIALIZED (
    SELECT DISTINCT (SELECT l.campaign_id FROM job j JOIN lane l ON l.id = j.lane_id
                      WHERE j.id = a.job_id) AS id
      FROM attempt a
     WHERE a.state <> 'ended'
)
SELECT c.name, c.state
  FROM campaign c
 WHERE c.state <> 'cancelled' AND ($1::text IS NULL OR c.name = $1)
   AND (c.id IN (TABLE busy) OR NOT budget_is_spent(c) AND EXISTS (
        SELECT FROM lane l, lane_head(l.id, 1) WHERE l.campaign_id = c.id))
 ORDER BY c.id;
