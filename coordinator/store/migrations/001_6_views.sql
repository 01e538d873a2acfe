-- The documented views; docs/views.md explains their columns.

CREATE VIEW reprise.records AS
SELECT run_digest, name, title, source, hardware, coalesce(benchmark, operation_name) AS operation,
       status, observed_at, claimed_ns, level AS evidence_level, disputed,
       level IN ('verified', 'replicated') AS reproduced_by_kernelindex,
       independent AS independent_replication_count
  FROM record_fact;

CREATE VIEW reprise.campaigns AS
SELECT c.name, c.target, c.priority,
       CASE WHEN c.state <> 'running' THEN c.state
            WHEN j.queued + j.leased = 0 THEN 'done'
            WHEN c.spent_ms >= c.budget_ms AND j.leased = 0 THEN 'out_of_budget'
            ELSE 'running' END AS state,
       r.records, r.at_target, r.disputed, r.blocked, r.pending, r.reopened,
       j.queued AS jobs_queued, j.leased AS jobs_leased, j.done AS jobs_done,
       j.abandoned AS jobs_abandoned, j.cancelled AS jobs_cancelled,
       c.spent_ms / 1000.0::float8 AS spent_seconds, c.budget_ms / 1000.0::float8 AS budget_seconds,
       c.created_by, c.created_at
  FROM campaign c
 CROSS JOIN LATERAL (
       SELECT count(*) FILTER (WHERE j.state = 'queued' AND c.state <> 'cancelled') AS queued,
              count(*) FILTER (WHERE j.state = 'queued' AND c.state = 'cancelled') AS cancelled,
              count(*) FILTER (WHERE j.state = 'leased') AS leased,
              count(*) FILTER (WHERE j.state = 'done') AS done,
              count(*) FILTER (WHERE j.state = 'abandoned') AS abandoned
         FROM lane l JOIN job j ON j.lane_id = l.id
        WHERE l.campaign_id = c.id) j
 CROSS JOIN LATERAL (
       SELECT count(*) AS records,
              count(*) FILTER (WHERE s.level IN (c.target, 'replicated')) AS at_target,
              count(*) FILTER (WHERE s.disputed) AS disputed,
              count(*) FILTER (WHERE r.outcome = 'blocked') AS blocked,
              count(*) FILTER (WHERE r.outcome IS NULL AND c.state <> 'cancelled') AS pending,
              count(*) FILTER (WHERE r.outcome = 'reopened') AS reopened
         FROM campaign_record r LEFT JOIN standing_fact s USING (run_digest)
        WHERE r.campaign_id = c.id) r;

CREATE VIEW reprise.jobs AS
SELECT j.id, c.name AS campaign,
       CASE WHEN j.state = 'queued' AND c.state = 'cancelled' THEN c.state ELSE j.state END AS state,
       l.need ->> 'product' AS hardware,
       p.document ->> 'name' AS profile, k.problem_digest, k.solution_digest,
       (SELECT count(*) FROM job_record r WHERE r.job_id = j.id) AS records,
       j.faults, j.follows_job_id
  FROM job j
  JOIN lane l ON l.id = j.lane_id
  JOIN campaign c ON c.id = l.campaign_id
  JOIN profile p ON p.digest = l.profile_digest
  JOIN package k ON k.id = j.package_id;

CREATE VIEW reprise.attempts AS
SELECT a.id, a.job_id, c.name AS campaign, w.name AS worker, a.slot_index AS slot, a.state,
       p.phase, p.trial, a.outcome, a.detail, a.leased_at, a.started_at, a.ended_at
  FROM attempt a
  JOIN worker w ON w.id = a.worker_id
  JOIN job j ON j.id = a.job_id
  JOIN lane l ON l.id = j.lane_id
  JOIN campaign c ON c.id = l.campaign_id
  LEFT JOIN LATERAL (SELECT phase, trial FROM progress WHERE attempt_id = a.id
                      ORDER BY sequence DESC LIMIT 1) p ON true;

CREATE VIEW reprise.reruns AS
SELECT r.id, r.run_digest, r.attempt_id, c.name AS campaign, r.worker, r.device_name,
       r.device_hash, r.binding, r.status, r.verdict, r.reason, r.trials, r.measured_ns, r.low_ns,
       r.high_ns,
       r.valid AND r.verdict IN ('match', 'slower', 'faster', 'incorrect') AS counted, r.lapse,
       r.stored_at
  FROM rerun_fact r
  JOIN campaign c ON c.id = r.campaign_id;

CREATE VIEW reprise.rerun_cases AS
SELECT r.id AS rerun_id, r.run_digest, r.attempt_id, (c ->> 0)::integer AS case_index,
       (c ->> 1)::float8 AS measured_ns
  FROM rerun r, jsonb_array_elements(r.cases) c;

CREATE VIEW reprise.workers AS
SELECT name, state, online, hardware,
       (SELECT count(*) FROM slot s WHERE s.worker_id = w.id) AS slots,
       software, signing_key, approved_by, approved_at, last_seen_at
  FROM worker_fact w;

CREATE VIEW reprise.slots AS
SELECT w.name AS worker, s.slot_index AS slot, s.info ->> 'kind' AS kind, d.device_name,
       (s.info #>> '{clocks,sm_mhz}')::integer AS locked_sm_mhz,
       (s.info #>> '{clocks,memory_mhz}')::integer AS locked_memory_mhz,
       CASE WHEN NOT w.online THEN 'offline'
            WHEN a.id IS NOT NULL THEN 'busy'
            WHEN NOT w.device_names ? d.device_name THEN 'unapproved'
            WHEN s.stopping THEN 'stopping'
            WHEN s.quarantine_reason IS NOT NULL THEN 'quarantined'
            ELSE 'idle' END AS state,
       a.job_id, a.id AS attempt_id, s.quarantine_reason AS reason
  FROM slot s
  JOIN worker_fact w ON w.id = s.worker_id
 CROSS JOIN LATERAL (SELECT s.info #>> '{environment,spec,hardware,product}' AS device_name) d
  LEFT JOIN LATERAL (SELECT id, job_id FROM attempt
                      WHERE worker_id = s.worker_id AND slot_index = s.slot_index
                        AND state <> 'ended'
                      ORDER BY id LIMIT 1) a ON true;

CREATE VIEW reprise.evidence_events AS
SELECT e.id, run_digest, level_before, level_after, disputed_before, disputed_after,
       CASE WHEN rerun_id IS NOT NULL THEN 'rerun' ELSE coalesce(a.act, 'import') END AS cause,
       rerun_id, act_id, rules_version, e.at
  FROM evidence_event e
  LEFT JOIN operator_act a ON a.id = e.act_id;

CREATE VIEW reprise.acts AS
SELECT id, act, subject, detail, reason, actor, database_user, at FROM operator_act;
