-- name: leader_evict
-- A frozen leader may hold the lock on its row, which only the end of its connection frees.
SELECT pg_terminate_backend(a.pid)
  FROM leader l JOIN pg_stat_activity a ON (a.pid, a.backend_start) = (l.backend_pid, l.backend_start)
 WHERE l.renewed_at < clock_timestamp() - interval '5 s' AND a.pid <> pg_backend_pid();

-- name: leader_claim
-- No row back means that another coordinator leads.
UPDATE leader
   SET epoch = epoch + 1, renewed_at = clock_timestamp(), backend_pid = pg_backend_pid(),
       backend_start = (SELECT backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid())
 WHERE only_row IN (
       SELECT only_row FROM leader l
        WHERE l.renewed_at < clock_timestamp() - interval '5 s'
           OR NOT EXISTS (SELECT FROM pg_stat_activity a WHERE a.pid = l.backend_pid)
          FOR UPDATE SKIP LOCKED)
RETURNING epoch, (SELECT salt FROM fleet);

-- name: leader_session
-- A turn reaches all its rows by key, and a plan that was made while a table was small is kept while
-- it grows. So no plan may count on a table being small, and each is made only once.
SELECT set_config('plan_cache_mode', 'force_generic_plan', false),
       set_config('max_parallel_workers_per_gather', '0', false),
       set_config('random_page_cost', '1', false),
       (SELECT count(set_config('enable_' || way, 'off', false))
          FROM unnest('{seqscan, bitmapscan, hashjoin, mergejoin, material, memoize, incremental_sort}'::text[]) way);

-- name: leader_fence
-- Every turn starts here. Being a write, it also makes the turn's commit a fresh one.
WITH renewed AS (UPDATE leader SET renewed_at = clock_timestamp() WHERE epoch = $1 RETURNING 1)
SELECT require(count(*) = 1, 'another coordinator has taken over') FROM renewed;

-- name: leader_resign
UPDATE leader SET renewed_at = NULL, backend_pid = NULL WHERE epoch = $1;

-- name: leader_last_attempt
SELECT greatest((SELECT max(id) FROM attempt), attempt_floor) AS id FROM leader;

-- name: leader_leases
SELECT a.id, a.job_id, a.worker_id, a.slot_index, a.device_hash, j.faults, p.problem_digest,
       p.solution_digest, (extract(epoch FROM a.deadline_at - now()) * 1000)::bigint AS left_ms
  FROM attempt a JOIN job j ON j.id = a.job_id JOIN package p ON p.id = j.package_id
 WHERE a.state <> 'ended';

-- name: leader_workers
SELECT id, name, link_key, signing_key, state, device_names, session, resumes FROM worker_fact;

-- name: leader_cancelled
SELECT a.id, w.link_key
  FROM attempt a
  JOIN worker w ON w.id = a.worker_id
  JOIN job j ON j.id = a.job_id
  JOIN lane l ON l.id = j.lane_id
  JOIN campaign c ON c.id = l.campaign_id
 WHERE a.state <> 'ended' AND c.state = 'cancelled';

-- name: slots_paused
-- $1 lists, as {worker, slot, reason, stopping}, all the slots that present workers have paused.
UPDATE slot s SET quarantine_reason = said.reason, stopping = said.stopping
  FROM (SELECT worker_id, slot_index, p.reason, p.stopping IS TRUE AS stopping
          FROM slot JOIN worker w ON w.id = worker_id AND w.connected
          LEFT JOIN jsonb_to_recordset($1) AS p (worker bigint, slot integer, reason text, stopping boolean)
            ON (p.worker, p.slot) = (worker_id, slot_index)) said
 WHERE (s.worker_id, s.slot_index) = (said.worker_id, said.slot_index)
   AND (s.quarantine_reason, s.stopping) IS DISTINCT FROM (said.reason, said.stopping);

-- name: workers_seen
-- $1 lists the workers that are present; all others are marked as gone.
UPDATE worker SET connected = $1::jsonb @> to_jsonb(id),
       last_seen_at = CASE WHEN $1 @> to_jsonb(id) THEN now() ELSE last_seen_at END
 WHERE connected OR $1 @> to_jsonb(id);

-- name: worker_joined
WITH joined AS (
    UPDATE worker SET host_hash = $2, software = $3, session = $5 WHERE id = $1
), gone AS (
    DELETE FROM slot WHERE worker_id = $1 AND slot_index >= jsonb_array_length($4)
)
INSERT INTO slot (worker_id, slot_index, info, device_hash)
SELECT $1, (info ->> 'index')::integer, info,
       'sha256:' || encode(sha256(convert_to(salt || ':' || (info ->> 'id'), 'UTF8')), 'hex')
  FROM jsonb_array_elements($4) info, fleet
    ON CONFLICT (worker_id, slot_index) DO UPDATE
   SET info = excluded.info, device_hash = excluded.device_hash;

-- name: turn_blob_chunk
SELECT substring(content FROM $2::integer + 1 FOR $3::integer) AS chunk, length(content) AS total
  FROM blob WHERE digest = $1;

-- name: turn_attempts
SELECT id, job_id, worker_id, nonce, host_hash, device_hash, run_digests, result_digest,
       EXISTS (SELECT FROM refusal r WHERE (r.worker_id, r.attempt_id) = (a.worker_id, a.id)
                                       AND r.at >= a.leased_at) AS refused
  FROM attempt a
 WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text($1)::bigint));

-- name: turn_lanes
-- The lanes that may be given work, in the order that breaks a tie, and those of the attempts $1.
SELECT l.id, l.campaign_id, c.target, l.need, l.unlike, p.document AS profile, o.open,
       c.priority, c.budget_ms, c.spent_ms
  FROM campaign c
  JOIN lane l ON l.campaign_id = c.id
  JOIN profile p ON p.digest = l.profile_digest
 CROSS JOIN LATERAL (
       SELECT c.state = 'running' AND coalesce(c.spent_ms < c.budget_ms, true) AND
              (SELECT min(id) FROM job WHERE lane_id = l.id AND state = 'queued') IS NOT NULL AS open) o
 WHERE o.open OR l.id = ANY (ARRAY(
       SELECT j.lane_id FROM attempt a JOIN job j ON j.id = a.job_id
        WHERE a.id = ANY (ARRAY(SELECT jsonb_array_elements_text($1)::bigint))))
 ORDER BY c.priority DESC, c.spent_ms, l.id;

-- name: turn_stopped
SELECT id FROM campaign WHERE state = 'paused' OR state = 'running' AND spent_ms >= budget_ms;

-- name: turn_jobs
-- A row for each record of these jobs: those of the attempts $1, the queued ones that share a
-- record with them or hold one under review, and the heads of the lanes $2, which are
-- [{lane, jobs}]. A job is no head while one of its records runs for another campaign. With $3
-- a queued job's first row has its past.
WITH answered AS (
    SELECT job_id AS id FROM attempt
     WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text($1)::bigint))
), sharing AS (
    SELECT j.id
      FROM campaign_record c
      JOIN job j ON j.id = c.job_id AND j.state = 'queued'
     WHERE c.outcome IS NULL AND c.run_digest = ANY (ARRAY(
           SELECT run_digest FROM answered JOIN job_record r ON r.job_id = answered.id
            UNION ALL SELECT run_digest FROM review WHERE taken))
), head AS (
    SELECT h.id
      FROM jsonb_to_recordset($2) AS wanted (lane bigint, jobs integer)
     CROSS JOIN LATERAL (
           SELECT j.id FROM job j
            WHERE j.lane_id = wanted.lane AND j.state = 'queued'
              AND coalesce(j.not_before <= now(), true)
              AND NOT EXISTS (SELECT FROM job_record r JOIN running_record USING (run_digest)
                               WHERE r.job_id = j.id)
            ORDER BY j.id LIMIT wanted.jobs) h
)
SELECT j.id, j.lane_id, j.package_id, j.state, j.faults, j.avoid_device, p.problem_digest,
       p.solution_digest, j.id IN (SELECT id FROM head) AS at_head,
       CASE WHEN j.faults > 0 THEN (
            SELECT json_agg(worker_id) FROM attempt
             WHERE job_id = j.id AND outcome IN ('lost', 'overdue', 'fault', 'refused')) END AS culprits,
       CASE WHEN $3::boolean AND j.state = 'queued' THEN job_past(j.id, r.run_digest) END AS past,
       r.run_digest, r.binding, r.cases, f.claimed_ns, f.reproducible, f.level, f.disputed,
       f.withdrawn, f.history,
       r.binding = 'vouched' AND (SELECT true FROM vouch_contradicted v
                                   WHERE (v.run_digest, v.package_id) = (r.run_digest, p.id)
                                   LIMIT 1) AS contradicted,
       c.outcome IS NULL AND c.job_id = j.id AS open
  FROM job j
  JOIN package p ON p.id = j.package_id
  JOIN lane l ON l.id = j.lane_id
  JOIN job_record r ON r.job_id = j.id
  JOIN record_state f ON f.run_digest = r.run_digest
  JOIN campaign_record c ON c.campaign_id = l.campaign_id AND c.run_digest = r.run_digest
 WHERE j.id = ANY (ARRAY(TABLE head UNION TABLE answered UNION TABLE sharing))
 ORDER BY j.id, r.run_digest;
