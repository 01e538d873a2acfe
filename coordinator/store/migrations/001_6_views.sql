-- The documented views; docs/views.md explains their columns.

CREATE VIEW reprise.records AS
SELECT run_digest, name, title, source, hardware, coalesce(benchmark, operation_name) AS operation,
       status, observed_at, claimed_ns, level AS evidence_level, disputed,
       level IN ('verified', 'replicated') AS reproduced_by_kernelindex,
       independent AS independent_replication_count
  FROM record_fact;

CREATE VIEW reprise.levels AS
SELECT records, records - reproducible - verified - replicated AS reported, reproducible, verified,
       replicated, disputed
  FROM (SELECT (SELECT count(*) FROM record) AS records,
               (SELECT count(*) FROM record_fact WHERE has_raw_evidence AND level = 'reproducible')
                   AS reproducible,
               sum(verified)::bigint AS verified, sum(replicated)::bigint AS replicated,
               sum(disputed)::bigint AS disputed
          FROM (SELECT campaign_id, verified, replicated, disputed FROM tally
                 UNION ALL
                SELECT * FROM tally_corrections()) parts
         WHERE campaign_id = 0) counts;

CREATE VIEW reprise.campaigns AS
SELECT name, target, priority, state, records, at_target, disputed, blocked, pending, reopened,
       jobs_queued, jobs_leased, jobs_done, jobs_abandoned, jobs_cancelled, spent_seconds,
       budget_seconds, created_by, created_at
  FROM campaign_fact;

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

-- Every outer join finds its row, and is left out of a query that does not use it.
CREATE VIEW reprise.attempts AS
SELECT a.id, a.job_id, c.name AS campaign, w.name AS worker, a.slot_index AS slot, a.state,
       (SELECT phase FROM progress WHERE attempt_id = a.id ORDER BY sequence DESC LIMIT 1) AS phase,
       (SELECT trial FROM progress WHERE attempt_id = a.id ORDER BY sequence DESC LIMIT 1) AS trial,
       a.outcome, a.detail, a.leased_at, a.started_at, a.ended_at
  FROM attempt a
  LEFT JOIN worker w ON w.id = a.worker_id
  LEFT JOIN job j ON j.id = a.job_id
  LEFT JOIN lane l ON l.id = j.lane_id
  LEFT JOIN campaign c ON c.id = l.campaign_id;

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

-- The live attempts are read once, into a map from each slot to its oldest: of equal keys the last
-- one stays. A look-up for each slot would read its worker's past attempts too.
CREATE VIEW reprise.slots AS
WITH live AS MATERIALIZED (
    SELECT jsonb_object_agg(worker_id || '/' || slot_index, ARRAY[id, job_id] ORDER BY id DESC) AS map
      FROM attempt WHERE state <> 'ended'
)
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
 CROSS JOIN LATERAL (
       SELECT (held ->> 0)::bigint AS id, (held ->> 1)::bigint AS job_id
         FROM jsonb_extract_path((SELECT map FROM live), s.worker_id || '/' || s.slot_index) held) a;

CREATE VIEW reprise.evidence_events AS
SELECT e.id, run_digest, level_before, level_after, disputed_before, disputed_after,
       CASE WHEN rerun_id IS NOT NULL THEN 'rerun' ELSE coalesce(a.act, 'import') END AS cause,
       rerun_id, act_id, rules_version, e.at
  FROM evidence_event e
  LEFT JOIN operator_act a ON a.id = e.act_id;

CREATE VIEW reprise.acts AS
SELECT id, act, subject, detail, reason, actor, database_user, at FROM operator_act;
