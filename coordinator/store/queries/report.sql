-- name: report_campaign
SELECT c.name, c.target, c.state, c.records, c.at_target, c.disputed, c.blocked, c.pending,
       c.spent_seconds, c.budget_seconds, c.created_at, now() AS as_of,
       EXISTS (SELECT FROM campaign own
                 JOIN lane l ON l.campaign_id = own.id
                 JOIN profile p ON p.digest = l.profile_digest
                WHERE own.name = c.name AND p.document ->> 'device' = 'host') AS uses_host
  FROM reprise.campaigns c
 WHERE c.name = $1;

-- name: report_records
SELECT r.run_digest, r.level_before, r.outcome, r.blocked_by, r.job_id
  FROM campaign c JOIN campaign_record r ON r.campaign_id = c.id
 WHERE c.name = $1
 ORDER BY r.run_digest;

-- name: report_rerun_ids
-- Of its records from $2 to $3, and from every campaign, as they all bear on a record's level.
SELECT x.id
  FROM campaign c
  JOIN campaign_record r ON r.campaign_id = c.id
  JOIN rerun x USING (run_digest)
 WHERE c.name = $1 AND r.run_digest BETWEEN $2 AND $3
 ORDER BY x.id;

-- name: report_reruns
-- $1 lists their ids.
SELECT r.id, r.run_digest, r.campaign, f.job_id, r.worker, a.slot_index AS slot, r.device_name,
       r.binding, r.verdict, r.reason, r.trials, r.measured_ns, r.low_ns, r.high_ns, r.counted,
       r.set_aside, r.doubt_id, substr(r.device_hash, 8, 12) AS device_start,
       r.stored_at, act.reason AS void_reason,
       f.lapse, e.spec AS environment, p.document AS profile_document, k.problem_digest,
       f.signing_key, f.envelope
  FROM reprise.reruns r
  JOIN rerun_fact f USING (id)
  JOIN rerun_environment e ON e.digest = f.environment_digest
  JOIN attempt a ON a.id = r.attempt_id
  JOIN job j ON j.id = a.job_id
  JOIN package k ON k.id = j.package_id
  JOIN lane l ON l.id = j.lane_id
  JOIN profile p ON p.digest = l.profile_digest
  LEFT JOIN operator_act act ON act.id = f.lapse_act_id
 WHERE r.id = ANY (ARRAY(SELECT jsonb_array_elements_text($1)::bigint))
 ORDER BY r.id;

-- name: report_time
-- Device time by slot and outcome, counted as attempt_end charges it.
SELECT a.worker, a.slot, a.outcome, count(*) AS attempts,
       sum(extract(epoch FROM a.ended_at - coalesce(
           a.started_at, CASE WHEN a.outcome = 'result' THEN a.leased_at END, a.ended_at)))::float8
           AS seconds
  FROM reprise.attempts a
 WHERE a.campaign = $1 AND a.state = 'ended'
 GROUP BY a.worker, a.slot, a.outcome
 ORDER BY a.worker, a.slot, a.outcome;
