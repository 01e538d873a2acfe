-- name: record_vouches
SELECT v.statement, v.vouched_by, v.vouched_at, p.solution_digest
  FROM vouch v JOIN package p ON p.id = v.package_id
 WHERE v.run_digest = $1 AND p.removal_id IS NULL
 ORDER BY v.id;

-- name: record_reruns
-- A lapsed rerun comes with the act that ended it.
SELECT r.id, r.attempt_id, f.job_id, r.campaign, r.worker, f.worker_id, a.slot_index AS slot,
       r.device_name, f.host_hash, f.boot_hash, f.device_hash, f.package_id, r.binding, r.status,
       r.verdict, r.reason, coalesce(o.id, 0) AS owner_id, o.name AS owner,
       r.trials, r.measured_ns, r.low_ns, r.high_ns, r.counted, r.set_aside, r.doubt_id,
       coalesce((SELECT trust FROM device WHERE hash = f.device_hash), 'unproven') AS trust, f.valid, f.lapse,
       act.actor AS lapsed_by, act.at AS lapsed_at, act.reason AS lapse_reason, r.stored_at,
       e.spec AS environment, f.python, f.python ->> 'name' AS python_name, f.signing_key,
       f.envelope, (SELECT profile FROM reprise.jobs WHERE id = f.job_id),
       (SELECT problem_digest FROM package WHERE id = f.package_id)
  FROM reprise.reruns r
  JOIN rerun_fact f USING (id)
  JOIN attempt a ON a.id = f.attempt_id
  JOIN rerun_environment e ON e.digest = f.environment_digest
  LEFT JOIN owner o ON o.id = (SELECT owner_id FROM worker WHERE id = f.worker_id)
  LEFT JOIN operator_act act ON act.id = f.lapse_act_id
 WHERE r.run_digest = $1
 ORDER BY r.id;

-- name: record_campaigns
SELECT c.name, c.target, r.job_id, j.state AS job_state,
       coalesce(r.outcome, CASE WHEN c.state = 'cancelled' THEN c.state END) AS outcome,
       CASE WHEN c.state = 'paused' THEN c.state
            WHEN budget_is_spent(c) THEN 'out of budget' END AS held_up,
       l.need, l.unlike
  FROM campaign_record r
  JOIN campaign c ON c.id = r.campaign_id
  LEFT JOIN reprise.jobs j ON j.id = r.job_id
  LEFT JOIN lane l ON l.id = (SELECT lane_id FROM job WHERE id = r.job_id)
 WHERE r.run_digest = $1
 ORDER BY c.id;
