-- The documented views, under the second rules.

-- Whether the leader has yet to look into something that may give the campaign more to do.
CREATE FUNCTION may_go_on(campaign bigint) RETURNS boolean LANGUAGE sql
    STABLE SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
    SELECT EXISTS (SELECT FROM inquiry WHERE campaign_id = campaign) OR
           EXISTS (SELECT FROM review r
                    WHERE cause IS NOT NULL
                      AND (SELECT true FROM campaign_record
                            WHERE (campaign_id, run_digest) = (campaign, r.run_digest)))
$$;

CREATE OR REPLACE VIEW campaign_fact AS
WITH corrections AS MATERIALIZED (
    SELECT * FROM tally_corrections()
), leases AS MATERIALIZED (
    SELECT (SELECT campaign_id FROM lane WHERE id = lane_id), count(*) AS jobs
      FROM (SELECT (SELECT lane_id FROM job WHERE id = a.job_id)
              FROM attempt a WHERE state <> 'ended') live
     GROUP BY lane_id
)
SELECT name, target, priority,
       CASE WHEN state <> 'running' THEN state
            WHEN (j).queued + leased = 0 THEN CASE WHEN may_go_on(c.id) THEN state ELSE 'done' END
            WHEN budget_is_spent(c) AND leased = 0 THEN 'out_of_budget'
            ELSE 'running' END AS state,
       (r).records,
       (t).replicated + CASE target WHEN 'verified' THEN (t).verified ELSE 0 END + (
           SELECT coalesce(sum(replicated + CASE target WHEN 'verified' THEN verified ELSE 0 END), 0)
             FROM corrections WHERE campaign_id = c.id)::bigint AS at_target,
       (t).disputed + (SELECT coalesce(sum(disputed), 0)
                         FROM corrections WHERE campaign_id = c.id)::bigint AS disputed,
       (r).blocked,
       CASE WHEN state = 'cancelled' THEN 0 ELSE (r).records - (r).closed END AS pending,
       (r).reopened,
       CASE WHEN state = 'cancelled' THEN 0 ELSE (j).queued END AS jobs_queued,
       leased AS jobs_leased,
       (j).jobs - (j).queued - leased - (j).abandoned AS jobs_done,
       (j).abandoned AS jobs_abandoned,
       CASE WHEN state = 'cancelled' THEN (j).queued ELSE 0 END AS jobs_cancelled,
       spent_ms / 1000.0::float8 AS spent_seconds, budget_ms / 1000.0::float8 AS budget_seconds,
       created_by, created_at, (j).lanes
  FROM campaign c
 CROSS JOIN LATERAL (
       SELECT count_jobs(c.id) AS j, count_outcomes(c.id) AS r, tally_of(c.id) AS t,
              (SELECT coalesce(sum(jobs), 0) FROM leases WHERE campaign_id = c.id)::bigint AS leased
       OFFSET 0) counts;

CREATE OR REPLACE VIEW reprise.reruns AS
SELECT r.id, r.run_digest, r.attempt_id, c.name AS campaign, r.worker, r.device_name,
       r.device_hash, r.binding, r.status, r.verdict, r.reason, r.trials, r.measured_ns, r.low_ns,
       r.high_ns, r.counted, r.lapse, r.stored_at, r.set_aside, r.doubt_id
  FROM rerun_vote r
  JOIN campaign c ON c.id = r.campaign_id;
COMMENT ON COLUMN reprise.reruns.set_aside IS
    'Why it does not count though it has not lapsed: doubted, other_software, outweighed, sandbox_refusal, unproven, or null.';
COMMENT ON COLUMN reprise.reruns.doubt_id IS 'The doubt that covers it, or null.';

CREATE OR REPLACE VIEW reprise.evidence_events AS
SELECT e.id, run_digest, level_before, level_after, disputed_before, disputed_after,
       CASE WHEN rerun_id IS NOT NULL THEN 'rerun' ELSE coalesce(a.act, e.cause, 'import') END AS cause,
       rerun_id, act_id, rules_version, e.at
  FROM evidence_event e
  LEFT JOIN operator_act a ON a.id = e.act_id;
COMMENT ON COLUMN reprise.evidence_events.cause IS
    'rerun, proof, doubt, lift, approve, void, revoke, remove, import or migrate.';

CREATE VIEW reprise.devices AS
SELECT d.hash AS device_hash, d.name AS device_name, w.name AS worker, s.slot_index AS slot, d.trust,
       (SELECT min(id) FROM open_doubt WHERE key = d.hash) AS doubt_id, d.bias, d.compared
  FROM device d
  LEFT JOIN (SELECT DISTINCT ON (device_hash) device_hash, worker_id, slot_index
               FROM slot JOIN worker_fact ON id = worker_id
              ORDER BY device_hash, last_seen_at DESC NULLS LAST, id) s ON s.device_hash = d.hash
  LEFT JOIN worker w ON w.id = s.worker_id;
COMMENT ON VIEW reprise.devices IS 'A row for each device that has had a job.';
COMMENT ON COLUMN reprise.devices.device_hash IS 'Its salted id.';
COMMENT ON COLUMN reprise.devices.device_name IS 'Its exact name.';
COMMENT ON COLUMN reprise.devices.worker IS 'The worker that has it, or null.';
COMMENT ON COLUMN reprise.devices.slot IS 'Its index there.';
COMMENT ON COLUMN reprise.devices.trust IS 'unproven, lone, earlier, agreed or claims.';
COMMENT ON COLUMN reprise.devices.doubt_id IS 'The doubt on it, or null.';
COMMENT ON COLUMN reprise.devices.bias IS '0.07 if it reads 7% slower than the others; or null.';
COMMENT ON COLUMN reprise.devices.compared IS 'The records on which the bias was measured.';

-- Any rerun that shows a doubt on a problem is of that problem.
CREATE VIEW reprise.doubts AS
SELECT d.id, d.kind, coalesce(w.name, p.problem_digest, d.key) COLLATE "default" AS subject,
       coalesce(w.name, p.title, v.name || ' ' || substr(v.hash, 8, 6) || coalesce((
                SELECT ' at ' || worker || '/' || slot FROM reprise.devices WHERE device_hash = v.hash), ''))
           AS title,
       d.reason || CASE WHEN d.kind = 'problem' AND a.id IS NULL AND 2 * (
           SELECT count(*) FROM rerun_fact r
            WHERE r.id = ANY (d.reruns) AND r.valid
              AND r.device_hash NOT IN (SELECT key COLLATE "default" FROM open_doubt WHERE kind = 'device')
           ) < cardinality(d.reruns)
           THEN '; but most of those reruns have since lapsed or their device is in doubt, so lift it'
           ELSE '' END AS reason,
       d.reruns, d.raised_at, a.id IS NOT NULL AS lifted, a.actor AS lifted_by,
       a.at AS lifted_at, a.reason AS lift_reason
  FROM doubt d
  LEFT JOIN worker w ON w.id = d.worker_id
  LEFT JOIN device v ON v.hash = d.key COLLATE "default"
  LEFT JOIN LATERAL (
       SELECT j.problem_digest,
              (SELECT operation FROM reprise.records WHERE run_digest = r.run_digest) ||
              coalesce(' with ' || (SELECT solution_name FROM package WHERE id = d.package_id), '') ||
              ' on ' || j.hardware || ', under ' || j.profile AS title
         FROM rerun_fact r JOIN reprise.jobs j ON j.id = r.job_id
        WHERE r.id = d.reruns[1] AND d.kind = 'problem') p ON true
  LEFT JOIN doubt_lift l ON l.doubt_id = d.id
  LEFT JOIN operator_act a ON a.id = l.act_id;
COMMENT ON VIEW reprise.doubts IS 'A row for each doubt that was ever raised.';
COMMENT ON COLUMN reprise.doubts.id IS 'The number that `reprise doubts lift` takes.';
COMMENT ON COLUMN reprise.doubts.kind IS 'device, worker or problem.';
COMMENT ON COLUMN reprise.doubts.subject IS 'The hash, the name or the digest of that.';
COMMENT ON COLUMN reprise.doubts.title IS 'The subject, in words.';
COMMENT ON COLUMN reprise.doubts.reason IS 'What the leader found, and whether that has lost its grounds.';
COMMENT ON COLUMN reprise.doubts.reruns IS 'The ids of those that show it.';
COMMENT ON COLUMN reprise.doubts.raised_at IS 'When it was raised.';
COMMENT ON COLUMN reprise.doubts.lifted IS 'Whether an operator has lifted it.';
COMMENT ON COLUMN reprise.doubts.lifted_by IS 'Who did, or null.';
COMMENT ON COLUMN reprise.doubts.lifted_at IS 'When, or null.';
COMMENT ON COLUMN reprise.doubts.lift_reason IS 'Why, or null.';
