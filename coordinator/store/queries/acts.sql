-- name: act_reason
-- The reason of this connection's acts that give none of their own.
SELECT set_config('reprise.reason', $1, false);

-- name: act_record
INSERT INTO operator_act (act, subject, detail, reason, actor)
VALUES ($1, $2, $3, nullif(current_setting('reprise.reason', true), ''), $4);

-- name: act_add
INSERT INTO operator_act (act, subject, detail, reason, actor) VALUES ($1, $2, $3, $4, $5)
RETURNING id, act, subject, detail, reason, actor, at;

-- name: worker_hold
SELECT state,
       (SELECT count(*) FROM attempt a WHERE a.worker_id = w.id AND a.state <> 'ended') AS attempts
  FROM worker w
 WHERE name = $1
   FOR NO KEY UPDATE;

-- name: worker_set_state
-- Only `resume` sets the state to approved.
UPDATE worker SET state = $2, resumes = resumes + ($2 = 'approved')::integer WHERE name = $1;

-- name: worker_key_owner
SELECT w.name, w.state FROM worker_key k JOIN worker w ON w.id = k.worker_id
 WHERE k.link_key = $1 OR k.signing_key = $2;

-- name: worker_set_keys
UPDATE worker SET link_key = $2, signing_key = $3 WHERE name = $1;

-- name: worker_evidence
-- Its reruns, and the levels that the act $2 has lowered, whether the leader has stored that or not.
WITH made AS (SELECT run_digest FROM rerun_fact WHERE worker = $1)
SELECT (SELECT count(*) FROM made) AS reruns, count(*) AS levels_lowered
  FROM standing s JOIN standing_fact f USING (run_digest)
 WHERE run_digest IN (TABLE made)
   AND (s.level IS DISTINCT FROM f.level OR EXISTS (
        SELECT FROM evidence_event e
         WHERE e.run_digest = s.run_digest AND e.act_id = $2 AND e.level_after <> e.level_before
           AND (e.level_before = 'replicated' OR
                e.level_before = 'verified' AND e.level_after <> 'replicated')));

-- name: rerun_to_void
SELECT r.run_digest, r.verdict, a.actor AS lapsed_by, a.reason AS lapse_reason
  FROM rerun r
  LEFT JOIN rerun_void v ON v.rerun_id = r.id
  LEFT JOIN operator_act a ON a.id = v.act_id
 WHERE r.id = $1;

-- name: rerun_void
-- The act has just been added.
INSERT INTO rerun_void VALUES ($1, currval('operator_act_id_seq'));

-- name: record_standing
SELECT run_digest, name, level AS evidence_level, disputed FROM record_fact WHERE run_digest = $1;

-- name: campaign_hold
-- Acts on one campaign take turns. A lock on its row would hold up the leader, which charges it.
SELECT pg_advisory_xact_lock(hashtext('reprise campaign'), hashtext($1));

-- name: campaign_get
SELECT id, state, priority, coalesce(budget_ms, 0) AS budget_ms, spent_ms
  FROM campaign
 WHERE name = $1;

-- name: campaign_set_state
UPDATE campaign SET state = $2 WHERE id = $1 AND state <> $2;

-- name: campaign_adjust
UPDATE campaign SET priority = $2, budget_ms = nullif($3::bigint, 0) WHERE id = $1;

-- name: campaign_retry
-- Gives a new job to each record that is short of the target, has had fewer than $2 reruns, and was
-- given up for a cause that may have passed. The leader drops those that still need no rerun.
WITH short AS (
    SELECT r.run_digest, r.job_id, made.last, made.reruns < $2 AND r.job_id IS NOT NULL AS retried,
           coalesce(p.new_lane_id, j.lane_id) AS lane_id
      FROM campaign c
      JOIN campaign_record r ON r.campaign_id = c.id
      LEFT JOIN job j ON j.id = r.job_id
      LEFT JOIN profile_change p ON (p.lane_id, p.run_digest) = (j.lane_id, r.run_digest)
      LEFT JOIN standing_fact s ON s.run_digest = r.run_digest
     CROSS JOIN LATERAL (
           SELECT count(*) FILTER (WHERE campaign_id = c.id) AS reruns, max(id) AS last,
                  bool_or(NOT valid) AS lapsed
             FROM rerun_fact WHERE run_digest = r.run_digest) made
     WHERE c.id = $1 AND coalesce(s.level NOT IN (c.target, 'replicated'), true)
       AND (r.outcome IN ('abandoned', 'failed', 'reopened', 'target', 'exhausted', 'blocked') OR
            r.outcome IN ('vetoed', 'refuted') AND made.lapsed)
), reopened AS (
    UPDATE campaign_record c SET outcome = NULL, retried_after = coalesce(last, 0)
      FROM short
     WHERE retried AND c.campaign_id = $1 AND c.run_digest = short.run_digest
    RETURNING short.*, (SELECT device_hash FROM attempt WHERE job_id = short.job_id
                         ORDER BY id DESC LIMIT 1) AS device
)
SELECT count(*) AS records,
       follow_jobs(array_agg(job_id), array_agg(run_digest), array_agg(lane_id), array_agg(device))
           AS jobs,
       (SELECT count(*) FROM short WHERE NOT retried) AS need_new_campaign
  FROM reopened;
