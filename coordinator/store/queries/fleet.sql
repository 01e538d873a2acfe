-- name: worker_conflicts
-- The workers that have the name, or have ever had one of the keys, without being this identity.
SELECT name, state, name = $1 AND k.worker_id IS NULL AS same_name
  FROM worker w
  LEFT JOIN worker_key k ON k.worker_id = w.id AND (k.link_key = $2 OR k.signing_key = $3)
 WHERE (name = $1 OR k.worker_id IS NOT NULL)
   AND ((name, w.link_key, w.signing_key) <> ($1, $2, $3) OR state IN ('retired', 'revoked'))
 ORDER BY same_name;

-- name: worker_approve
-- The caller has found no conflict, and holds the writers' lock.
INSERT INTO worker (name, link_key, signing_key, hardware, approved_by, unsandboxed)
VALUES ($1, $2, $3, $4, $5, $6)
    ON CONFLICT (name) DO UPDATE
   SET hardware = excluded.hardware, unsandboxed = worker.unsandboxed OR excluded.unsandboxed;

-- name: workers_list
SELECT name, state, online, hardware, software, signing_key, approved_by, approved_at, last_seen_at,
       has_twin, twin_seen_at, invitation_id, owner, lifetime, unsandboxed
  FROM reprise.workers
 ORDER BY name;

-- name: slots_list
SELECT * FROM reprise.slots ORDER BY worker, slot;

-- name: slots_online
-- With $1 also those that have left since the last weekly sync, unless an operator has ended them.
SELECT w.online, w.id AS worker_id, w.name AS worker, w.host_hash, w.boot_hash, s.device_hash,
       coalesce(w.owner_id, 0) AS owner_id,
       w.device_names, s.info, lacks_sandbox(s.info, w.unsandboxed) AS lacks_sandbox,
       EXISTS (SELECT FROM open_doubt WHERE key = s.device_hash OR worker_id = w.id) AS doubted,
       EXISTS (SELECT FROM device WHERE hash = s.device_hash AND trust = 'unproven') AS unproven
  FROM slot s JOIN worker_fact w ON w.id = s.worker_id
 WHERE CASE WHEN w.online THEN w.state = 'approved' AND s.quarantine_reason IS NULL
            ELSE $1 AND w.last_seen_at > now() - interval '8 days'
                 AND (w.state = 'approved' OR w.state = 'retired' AND w.lifetime IS NOT NULL)
                 AND (s.quarantine_reason IS NULL OR s.stopping) END
 ORDER BY NOT w.online, w.name, s.slot_index;

-- name: leader_status
SELECT epoch, storing_failure,
       (SELECT count(DISTINCT nonce) FROM waiting_stray WHERE attempt_id IS NULL) AS results_kept,
       backend_pid IS NOT NULL AND abs(extract(epoch FROM now() - renewed_at)) < 5 AS leading
  FROM leader;

-- name: local_now
SELECT now();

-- name: local_worker_is_out
SELECT FROM worker WHERE name = $1 AND state IN ('retired', 'revoked');

-- name: local_ready
-- Whether a coordinator has led, and has seen each of the workers $1, since $2.
SELECT (SELECT renewed_at > $2::timestamptz FROM leader) AND
       (SELECT count(*) FROM worker_fact WHERE $1::jsonb ? name AND connected AND last_seen_at > $2)
           = jsonb_array_length($1) AS ready;
