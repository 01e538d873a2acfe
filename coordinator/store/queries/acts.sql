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

-- name: worker_reruns
SELECT count(*) AS reruns FROM attempt a JOIN rerun r ON r.attempt_id = a.id
 WHERE a.worker_id = (SELECT id FROM worker WHERE name = $1);

-- name: worker_records
SELECT DISTINCT run_digest FROM rerun_fact WHERE worker = $1;

-- name: act_histories
-- The records in the list $1, in its order.
SELECT s.* FROM jsonb_array_elements_text($1) WITH ORDINALITY AS n (digest, place)
 CROSS JOIN LATERAL (SELECT * FROM record_state WHERE run_digest = n.digest COLLATE "C" OFFSET 0) s
 ORDER BY place;

-- name: devices_named
-- By WORKER/SLOT, by the device's own id, or by $2, the start of its hash, unless that is null.
SELECT s.device_hash FROM slot s JOIN worker w ON w.id = s.worker_id
 WHERE w.name || '/' || s.slot_index = $1
 UNION
SELECT device_hash FROM (SELECT device_hash FROM attempt UNION SELECT device_hash FROM slot) known
 WHERE starts_with(device_hash, $2)
    OR device_hash = (SELECT 'sha256:' || encode(sha256(convert_to(salt || ':' || $1, 'UTF8')), 'hex')
                        FROM fleet)
 ORDER BY 1;

-- name: reruns_to_void
-- Those in the list $1, and those of the device $2 or the package $3 that are still valid.
SELECT r.id, r.run_digest, r.verdict, a.actor AS lapsed_by, a.reason AS lapse_reason
  FROM rerun_fact r
  LEFT JOIN rerun_void v ON v.rerun_id = r.id
  LEFT JOIN operator_act a ON a.id = v.act_id
 WHERE r.id = ANY (ARRAY(SELECT jsonb_array_elements_text($1)::bigint))
    OR (r.device_hash = $2 OR r.package_id = nullif($3::bigint, 0)) AND r.valid
 ORDER BY r.id;

-- name: reruns_records
SELECT DISTINCT run_digest FROM rerun
 WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text($1)::bigint));

-- name: reruns_void
-- The act has just been added.
INSERT INTO rerun_void SELECT jsonb_array_elements_text($1)::bigint, currval('operator_act_id_seq');

-- name: package_records
SELECT DISTINCT run_digest FROM rerun_fact WHERE package_id = $1;

-- name: package_load
-- What a removal ends.
SELECT (SELECT count(*) FROM rerun_fact WHERE package_id = $1 AND valid) AS reruns,
       (SELECT count(*) FROM job j JOIN lane l ON l.id = j.lane_id
                             JOIN campaign c ON c.id = l.campaign_id
         WHERE j.package_id = $1 AND j.state IN ('queued', 'leased') AND c.state <> 'cancelled')
           AS jobs;

-- name: package_remove
-- The act has just been added.
UPDATE package SET removal_id = currval('operator_act_id_seq') WHERE id = $1;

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
-- A device's rounds count as one rerun.
WITH short AS (
    SELECT r.run_digest, r.job_id, made.last, made.reruns < $2 AND k.removal_id IS NULL AND
           r.job_id IS NOT NULL AS retried,
           coalesce(p.new_lane_id, (SELECT lane_id FROM paired_record
                                     WHERE (campaign_id, run_digest) = (c.id, r.run_digest)),
                    j.lane_id) AS lane_id
      FROM campaign c
      JOIN campaign_record r ON r.campaign_id = c.id
      LEFT JOIN job j ON j.id = r.job_id
      LEFT JOIN package k ON k.id = j.package_id
      LEFT JOIN profile_change p ON (p.lane_id, p.run_digest) = (j.lane_id, r.run_digest)
      LEFT JOIN standing_fact s ON s.run_digest = r.run_digest
     CROSS JOIN LATERAL (
           SELECT count(DISTINCT CASE WHEN c.paired THEN device_hash ELSE id::text END)
                      FILTER (WHERE campaign_id = c.id AND doubt_id IS NULL AND NOT EXISTS (
                                    SELECT FROM outdated_rerun WHERE rerun_id = made.id)) AS reruns,
                  max(id) AS last,
                  bool_or(NOT valid) AS lapsed
             FROM rerun_alone made WHERE run_digest = r.run_digest) made
     WHERE c.id = $1 AND coalesce(s.level NOT IN (c.target, 'replicated'), true)
       AND (r.outcome IN ('abandoned', 'failed', 'reopened', 'target', 'exhausted', 'blocked',
                          'removed', 'unproven', 'other_software', 'sandbox_refusal') OR
            r.outcome IN ('vetoed', 'refuted') AND made.lapsed)
), lanes AS MATERIALIZED (
    -- An operator's retry is not kept to the environment that `sync` tried.
    SELECT id AS lane_id, lane_like(id, profile_digest, unlike - 'environment') AS anywhere
      FROM lane WHERE id IN (SELECT lane_id FROM short WHERE retried)
), reopened AS (
    UPDATE campaign_record c SET outcome = NULL, retried_after = coalesce(last, 0)
      FROM short
     WHERE retried AND c.campaign_id = $1 AND c.run_digest = short.run_digest
    RETURNING short.*, (SELECT device_hash FROM attempt WHERE job_id = short.job_id
                         ORDER BY id DESC LIMIT 1) AS device
)
SELECT count(*) AS records,
       follow_jobs(array_agg(job_id), array_agg(run_digest), array_agg(anywhere), array_agg(device))
           AS jobs,
       (SELECT count(*) FROM short WHERE NOT retried) AS need_new_campaign
  FROM reopened JOIN lanes USING (lane_id);
