-- After a restore. The first two are the leader's, and the others those of `reprise recover`.

-- name: stray_keep
WITH kept AS (
    INSERT INTO stray VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) ON CONFLICT DO NOTHING
)
SELECT pg_notify('reprise', '');

-- name: strays_take
SELECT * FROM strays_take($1);

-- name: recover_begin
SELECT has_table_privilege('rerun', 'INSERT') AND has_table_privilege('rerun_void', 'INSERT') AS able,
       'sha256:' || encode(sha256(convert_to(salt || ':', 'UTF8')), 'hex') AS fleet
  FROM fleet;

-- name: recover_find_worker
-- The one who has had any of the keys in the list $1.
SELECT coalesce(min(worker_id), 0) AS id FROM worker_key WHERE $1::jsonb ? signing_key;

-- name: recover_signer
SELECT id, device_names FROM worker_fact WHERE id = (SELECT worker_id FROM worker_key WHERE signing_key = $1);

-- name: recover_add_worker
-- With the key $1 and no link, under the owner of the worker $2, or else a new one named $3.
WITH own AS (
    INSERT INTO owner (name) SELECT $3::text WHERE $3 IS NOT NULL AND $2::bigint = 0 RETURNING id
)
INSERT INTO worker (name, link_key, signing_key, hardware, state, approved_by, owner_id)
SELECT 'gone-' || left($1, 12), 'none for ' || $1, $1, '[]', 'retired', $4,
       coalesce((TABLE own), (SELECT owner_id FROM worker WHERE id = $2))
RETURNING id;

-- name: recover_revoke
WITH act AS (
    INSERT INTO operator_act (act, subject, reason, actor, at)
    SELECT 'revoke', name, $2, $3, coalesce($4::timestamptz, now()) FROM worker
     WHERE id = $1 AND state <> 'revoked'
    RETURNING subject
)
UPDATE worker SET state = 'revoked' WHERE name = (TABLE act) RETURNING id;

-- name: recover_approval
WITH act AS (
    INSERT INTO operator_act (act, subject, detail, actor)
    SELECT 'approve', name, 'without a sandbox, as an export has it', $2 FROM worker
     WHERE id = $1 AND NOT unsandboxed
    RETURNING subject
)
UPDATE worker SET unsandboxed = true WHERE name = (TABLE act);

-- name: recover_look
-- What is stored of the rerun that the worker $1 signed as attempt $2, with the nonce $3, for the record $4
-- and the package of $5 and $6. $7 dates the export that has it, by the database's clock; or is null. From a
-- spool, $8 is when its worker finished it. That clock may be wrong, but the last leader's predates the backup.
SELECT coalesce(a.id, 0) AS attempt, a.id IS NOT NULL AND a.signed_id IS NULL AS has_order,
       coalesce((SELECT id FROM rerun WHERE (attempt_id, run_digest) = (a.id, $4::text)), 0) AS rerun,
       coalesce((SELECT package_id FROM job WHERE id = a.job_id), p.id, 0) AS package,
       a.id IS NULL AND (SELECT at < CASE WHEN $8::timestamptz IS NULL THEN $7::timestamptz
                                          ELSE greatest($8, (SELECT renewed_at FROM leader)) END
                           FROM operator_act WHERE id = p.removal_id) IS TRUE AS removed_before,
       EXISTS (SELECT FROM refusal WHERE (worker_id, attempt_id) = ($1, a.id) AND of_attempt) AS was_refused,
       EXISTS (SELECT FROM record WHERE run_digest = $4) AS has_record
  FROM (SELECT) one
  LEFT JOIN (SELECT * FROM attempts_signed($1, $2, $3)
              WHERE run_digests ? $4 OR result_digest IS NOT NULL OR signed_id IS NULL
              ORDER BY run_digests ? $4 DESC LIMIT 1) a ON true
  LEFT JOIN (SELECT id, removal_id FROM package WHERE (problem_digest, solution_digest) = ($5, $6)
              ORDER BY removal_id DESC NULLS FIRST LIMIT 1) p ON true;

-- name: recover_vouch
INSERT INTO vouch (run_digest, package_id, statement, vouched_by, vouched_at)
SELECT $1::text, $2::bigint, $3, $4, $5
 WHERE NOT EXISTS (SELECT FROM vouch WHERE (run_digest, package_id) = ($1, $2));

-- name: recover_campaign
-- The one named $1, or with a null the newest that has the record $2. The reruns of those that were lost go
-- into one without records, so that nothing is run for it.
WITH known AS (
    SELECT coalesce((SELECT id FROM campaign WHERE name = $1),
                    (SELECT max(campaign_id) FROM campaign_record WHERE $1 IS NULL AND run_digest = $2),
                    (SELECT id FROM campaign WHERE name = 'recovered')) AS id
), added AS (
    INSERT INTO campaign (name, target, priority, created_by)
    SELECT 'recovered', 'verified', 0, $3 FROM known WHERE id IS NULL RETURNING id
)
SELECT coalesce((TABLE known), (TABLE added)) AS id;

-- name: recover_lane
WITH added AS (INSERT INTO profile VALUES ($2, $3) ON CONFLICT DO NOTHING),
     made AS (INSERT INTO lane (campaign_id, profile_digest, need, unlike)
              VALUES ($1, $2, $4, '{}') ON CONFLICT DO NOTHING RETURNING id)
TABLE made UNION ALL
SELECT id FROM lane WHERE (campaign_id, profile_digest, need, unlike) = ($1, $2, $4, '{}');

-- name: recover_job
INSERT INTO job (lane_id, package_id, state) VALUES ($1, $2, 'done') RETURNING id;

-- name: recover_attempt
SELECT attempt_remake($1, $2, $3, $4, $5, $6, '[]', $7) AS id;

-- name: recover_result
-- The attempt $1 has a rerun of the record $2, with the binding $3 and the cases $4, so its spool's copy is
-- no longer taken. If it was live, its job is queued, and the leader drops the records that need nothing.
WITH old AS (SELECT * FROM attempt WHERE id = $1),
     member AS (INSERT INTO job_record SELECT job_id, $2::text, $3, $4 FROM old ON CONFLICT DO NOTHING),
     freed AS (DELETE FROM running_record WHERE attempt_id = $1),
     queued AS (UPDATE job SET state = 'queued' WHERE id = (SELECT job_id FROM old WHERE state <> 'ended')),
     asked AS (INSERT INTO review (run_digest, cause) VALUES ($2, 'recover'))
UPDATE attempt
   SET result_digest = coalesce(result_digest, $5), state = 'ended', outcome = coalesce(outcome, 'released'),
       ended_at = coalesce(ended_at, started_at, leased_at),
       signed_id = CASE WHEN outcome IS NULL THEN id ELSE signed_id END,
       detail = coalesce(detail, CASE WHEN outcome IS NULL THEN 'its result came back from an export' END),
       run_digests = CASE WHEN run_digests ? $2 THEN run_digests ELSE run_digests || to_jsonb($2) END
 WHERE id = $1;

-- name: recover_charge
SELECT attempt_charge($1, $2);

-- name: recover_profile_change
-- As an upgrade would have: for the record $2, the profile $3 with the document $4 has replaced that of the
-- attempt $1, which with $5 was wrong.
WITH added AS (INSERT INTO profile VALUES ($3, $4) ON CONFLICT DO NOTHING RETURNING 1)
INSERT INTO profile_change
SELECT lane_id, $2, lane_like(lane_id, $3, '{}'), $5
  FROM job, (SELECT count(*) FROM added) first WHERE id = (SELECT job_id FROM attempt WHERE id = $1)
    ON CONFLICT DO NOTHING;

-- name: recover_pairing
SELECT pairing_recover($1, $2, $3, ARRAY(SELECT jsonb_populate_recordset(NULL::listed_round, $4)), $5)
       AS is_new;

-- name: recover_device
INSERT INTO device AS d (hash, name, first_attempt, measured, trust) VALUES ($1, $2, $3, $4, 'unproven')
    ON CONFLICT (hash) DO UPDATE SET measured = d.measured OR excluded.measured;

-- name: recover_trust
-- $4 lists the kinds of trust, the least first.
WITH raised AS (
    UPDATE device SET trust = $2, proof = $3
     WHERE hash = $1 AND array_position($4::text[], trust) < array_position($4, $2)
    RETURNING hash
)
INSERT INTO review (run_digest, cause) SELECT DISTINCT device_records(hash), 'recover' FROM raised;

-- name: recover_remove
-- The package of the rerun $1, unless a newer export has dealt with that rerun.
WITH own AS (
    SELECT package_id FROM rerun_fact WHERE id = $1 AND valid
), act AS (
    INSERT INTO operator_act (act, subject, reason, actor, at)
    SELECT 'remove', 'package ' || package_id, $2, $3, coalesce($4::timestamptz, now()) FROM own
    RETURNING id
)
UPDATE package SET removal_id = act.id FROM act WHERE package.id = (TABLE own);

-- name: recover_void
WITH act AS (
    INSERT INTO operator_act (act, subject, reason, actor, at)
    SELECT 'void', 'rerun ' || id, $2, $3, coalesce($4::timestamptz, now()) FROM rerun_fact
     WHERE id = $1 AND valid
    RETURNING id
)
INSERT INTO rerun_void SELECT $1, id FROM act RETURNING rerun_id;

-- name: recover_doubt
-- With a solution, it is on the package of the first of its reruns $7 that has that.
WITH known AS (
    SELECT id FROM doubt
     WHERE (kind, cause) = ($1, $2) AND (key = $3 OR worker_id = $4::bigint) AND reruns @> $7::bigint[]
), added AS (
    INSERT INTO doubt (kind, cause, key, worker_id, package_id, reason, reruns)
    SELECT $1, $2, $3, nullif($4, 0),
           (SELECT p.id FROM rerun_fact r JOIN package p ON p.id = r.package_id
             WHERE r.id = ANY ($7) AND p.solution_digest = $5 ORDER BY r.id LIMIT 1), $6, $7
     WHERE NOT EXISTS (TABLE known)
    RETURNING id
)
SELECT id, false AS added FROM known UNION ALL SELECT id, true FROM added;

-- name: recover_lift
WITH act AS (
    INSERT INTO operator_act (act, subject, reason, actor, at)
    SELECT 'lift', id::text, $2, $3, coalesce($4::timestamptz, now()) FROM open_doubt WHERE id = $1
    RETURNING id
)
INSERT INTO doubt_lift SELECT $1, id, (SELECT max(id) FROM rerun) FROM act;
