-- name: leader_look
SELECT microseconds(now()) AS now_us, microseconds(renewed_at) AS renewed_us, storing_failure
  FROM leader;

-- name: leader_evict
-- A frozen leader may hold the lock on its row, which only the end of its connection frees. $1 is a
-- renewal that the asker has seen stand for 5 s, by its own clock.
SELECT pg_terminate_backend(a.pid)
  FROM leader l JOIN pg_stat_activity a ON (a.pid, a.backend_start) = (l.backend_pid, l.backend_start)
 WHERE microseconds(l.renewed_at) = $1 AND a.pid <> pg_backend_pid();

-- name: leader_claim
-- No row back means that another coordinator leads. $1 is as above.
UPDATE leader
   SET epoch = epoch + 1, renewed_at = now(), backend_pid = pg_backend_pid(),
       backend_start = (SELECT backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid()),
       storing_failure = coalesce(left($2, 300), storing_failure)
 WHERE only_row IN (
       SELECT only_row FROM leader l
        WHERE microseconds(l.renewed_at) = $1
           OR NOT EXISTS (SELECT FROM pg_stat_activity a WHERE a.pid = l.backend_pid)
          FOR UPDATE SKIP LOCKED)
RETURNING epoch, storing_failure, (SELECT salt FROM fleet);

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
WITH renewed AS (UPDATE leader SET renewed_at = now() WHERE epoch = $1 RETURNING 1)
SELECT require(count(*) = 1, 'another coordinator has taken over'),
       microseconds(now()) AS now_us, microseconds(now()) AS renewed_us
  FROM renewed;

-- name: leader_follow_clock
SELECT follow_clock($1::bigint * interval '1 ms');

-- name: leader_recover
UPDATE leader SET storing_failure = NULL;

-- name: leader_prune
SELECT prune_logs(now() - least($1::bigint * interval '1 ms', '1000 years'), $2) AS attempts;

-- name: leader_resign
UPDATE leader SET backend_pid = NULL WHERE epoch = $1;

-- name: leader_last_attempt
SELECT greatest((SELECT max(id) FROM attempt), attempt_floor) AS id FROM leader;

-- name: leader_leases
-- The clock may have stepped since the last leader, so no stored time is held against it. Each attempt
-- has all its time again, after those before it in its slot. One that has started has run for as long as
-- its progress shows; for the others that is -1.
SELECT a.id, a.job_id, a.worker_id, a.slot_index, a.device_hash, j.faults, p.problem_digest,
       p.solution_digest, a.allowed_ms,
       sum(a.allowed_ms) OVER (PARTITION BY a.worker_id, a.slot_index ORDER BY a.id)::bigint AS left_ms,
       CASE WHEN a.started_at IS NULL THEN -1 ELSE (
            SELECT greatest(date_part('epoch', max(at) - a.started_at) * 1000, 0)::bigint
              FROM progress WHERE attempt_id = a.id) END AS shown_ms
  FROM attempt a JOIN job j ON j.id = a.job_id JOIN package p ON p.id = j.package_id
 WHERE a.state <> 'ended';

-- name: leader_workers
SELECT id, name, link_key, signing_key, state, device_names, session, resumes, connected, owner_id,
       excused, lifetime IS NOT NULL AS has_lifetime, unsandboxed
  FROM worker_fact;

-- name: leader_cancelled
-- The live attempts that an operator's act has made needless.
SELECT a.id, (SELECT link_key FROM worker WHERE id = a.worker_id),
       'the campaign was cancelled' AS reason
  FROM attempt a
 WHERE a.state <> 'ended' AND EXISTS (SELECT FROM campaign WHERE state = 'cancelled')
   AND (SELECT lane_id FROM job WHERE id = a.job_id) IN (
       SELECT l.id FROM campaign c JOIN lane l ON l.campaign_id = c.id WHERE c.state = 'cancelled'
       ) IS TRUE
 UNION ALL
SELECT a.id, (SELECT link_key FROM worker WHERE id = a.worker_id), 'the package was removed'
  FROM attempt a
 WHERE a.state <> 'ended' AND EXISTS (SELECT FROM package WHERE removal_id IS NOT NULL)
   AND (SELECT removal_id FROM package
         WHERE id = (SELECT package_id FROM job WHERE id = a.job_id)) IS NOT NULL;

-- name: slots_paused
-- $1 lists, as {worker, slot, reason, stopping}, all the slots that present workers have paused.
WITH said AS (
    SELECT * FROM jsonb_to_recordset($1) AS p (worker bigint, slot integer, reason text, stopping boolean)
), resumed AS (
    UPDATE slot s SET quarantine_reason = NULL, stopping = false
     WHERE quarantine_reason IS NOT NULL AND (SELECT connected FROM worker WHERE id = s.worker_id)
       AND (worker_id, slot_index) NOT IN (SELECT worker, slot FROM said)
)
UPDATE slot s SET quarantine_reason = said.reason, stopping = said.stopping
  FROM said
 WHERE (s.worker_id, s.slot_index) = (said.worker, said.slot)
   AND (s.quarantine_reason, s.stopping) IS DISTINCT FROM (said.reason, said.stopping);

-- name: workers_seen
-- $1 lists the workers that are present; all others are marked as gone. Only a row that changes is written.
WITH present AS MATERIALIZED (SELECT jsonb_array_elements_text($1)::bigint AS id),
     marked AS (UPDATE leader SET presence_at = now())
UPDATE worker SET connected = NOT connected,
       last_seen_at = CASE WHEN connected THEN (SELECT presence_at FROM leader) ELSE now() END
 WHERE connected <> (id IN (TABLE present));

-- name: worker_twin_seen
UPDATE worker SET twin_seen_at = now() WHERE id = $1;

-- name: worker_joined
WITH joined AS (
    UPDATE worker SET host_hash = $2, software = $3, session = $5, boot_hash = nullif($6, '')
     WHERE id = $1
), gone AS (
    DELETE FROM slot WHERE worker_id = $1 AND slot_index >= jsonb_array_length($4)
)
INSERT INTO slot (worker_id, slot_index, info, device_hash)
SELECT $1, (info ->> 'index')::integer, info,
       'sha256:' || encode(sha256(convert_to(salt || ':' || (info ->> 'id'), 'UTF8')), 'hex')
  FROM jsonb_array_elements($4) info, fleet
    ON CONFLICT (worker_id, slot_index) DO UPDATE
   SET info = excluded.info, device_hash = excluded.device_hash;
