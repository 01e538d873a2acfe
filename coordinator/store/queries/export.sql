-- name: export_records
-- The records of the campaign $1, those in the list $2, and with $3 all.
SELECT run_digest, level, withdrawn
  FROM record_fact
 WHERE run_digest IN (
       SELECT r.run_digest FROM campaign_record r JOIN campaign c ON c.id = r.campaign_id
        WHERE c.name = $1
        UNION SELECT jsonb_array_elements_text($2) COLLATE "C"
        UNION SELECT run_digest FROM record WHERE $3 AND NOT is_rerun)
 ORDER BY run_digest;

-- name: export_as_of
-- The time of the newest fact that can change what is published, and the name that reruns sign.
SELECT to_char(greatest((SELECT stored_at FROM rerun ORDER BY id DESC LIMIT 1),
                        (SELECT at FROM evidence_event ORDER BY id DESC LIMIT 1),
                        (SELECT max(at) FROM operator_act), (SELECT max(raised_at) FROM doubt),
                        'epoch') AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') AS as_of,
       'sha256:' || encode(sha256(convert_to(salt || ':', 'UTF8')), 'hex') AS fleet
  FROM fleet;

-- name: export_private_names
SELECT name, is_device
  FROM (SELECT name, false FROM worker
         UNION SELECT info ->> 'id', true FROM slot
         UNION SELECT substring(actor FROM '@([^@]+)$'), false
                 FROM (SELECT actor FROM operator_act
                        UNION SELECT vouched_by FROM vouch
                        UNION SELECT approved_by FROM worker
                        UNION SELECT created_by FROM campaign) actors) AS names (name, is_device)
 WHERE name IS NOT NULL;

-- name: export_manifests
-- The records in the list $1, and all that they name.
SELECT kind, metadata, spec
  FROM manifest
 WHERE digest IN (
       SELECT unnest(ARRAY[run_digest, implementation_digest, workload_digest, protocol_digest,
                           environment_digest, operation_digest])
         FROM record_fact
        WHERE run_digest IN (SELECT jsonb_array_elements_text($1)))
 ORDER BY digest;

-- name: export_vouches
SELECT v.run_digest, p.solution_digest, v.statement AS reason, v.vouched_by AS actor,
       v.vouched_at AS at
  FROM vouch v JOIN package p ON p.id = v.package_id
 WHERE v.run_digest IN (SELECT jsonb_array_elements_text($1)) AND p.removal_id IS NULL
 ORDER BY v.id;

-- name: export_device_names
SELECT product, json_agg(device_name ORDER BY device_name COLLATE "C") AS devices
  FROM product_device
 WHERE product IN (SELECT hardware FROM record_fact
                    WHERE run_digest IN (SELECT jsonb_array_elements_text($1)))
 GROUP BY product
 ORDER BY product COLLATE "C";

-- name: export_pages
-- The ids of all reruns of the records in the list $1, and those in the list $3, in lists of $2.
SELECT json_agg(id) AS ids
  FROM (SELECT id, (row_number() OVER (ORDER BY id) - 1) / $2::integer AS page
          FROM (SELECT id FROM rerun WHERE run_digest IN (SELECT jsonb_array_elements_text($1))
                 UNION SELECT jsonb_array_elements_text($3)::bigint) wanted) numbered
 GROUP BY page
 ORDER BY page;

-- name: export_reruns
-- Any other reason than `incomparable` follows from the envelope, and may quote it.
SELECT r.id, r.run_digest, c.name AS campaign, r.worker_id, r.worker, r.signing_key, r.envelope,
       r.verdict, CASE WHEN r.verdict = 'incomparable' THEN r.reason END AS reason, r.other_software,
       w.state = 'revoked' AS revoked, w.unsandboxed AS may_lack_sandbox,
       coalesce(w.owner_id, 0) AS owner_id, r.lapse,
       date_trunc('second', r.stored_at) AS stored_at,
       (SELECT leased_at FROM attempt WHERE id = r.attempt_id) - interval '10 min' AS not_before,
       r.stored_at + interval '10 min' AS not_after, a.actor AS lapsed_by,
       date_trunc('second', a.at) AS lapsed_at, a.reason AS lapse_reason
  FROM rerun_evidence r
  JOIN campaign c ON c.id = r.campaign_id
  JOIN worker w ON w.id = r.worker_id
  LEFT JOIN operator_act a ON a.id = r.lapse_act_id
 WHERE r.id = ANY (ARRAY(SELECT jsonb_array_elements_text($1)::bigint))
 ORDER BY r.id;

-- name: export_devices
-- Those that have rerun a record in the list $1.
SELECT hash AS device, trust, to_json(ARRAY(SELECT unnest(proof) ORDER BY 1)) AS reruns
  FROM device
 WHERE hash IN (SELECT device_hash FROM rerun_fact
                 WHERE run_digest IN (SELECT jsonb_array_elements_text($1)))
 ORDER BY id;

-- name: export_doubts
-- Those that cover a rerun of a record in the list $1, or did until they were lifted.
WITH exported AS MATERIALIZED (
    SELECT DISTINCT device_hash, problem_key, CASE WHEN verdict = 'failed' THEN worker_id END AS failed_on
      FROM rerun_evidence WHERE run_digest IN (SELECT jsonb_array_elements_text($1))
)
SELECT d.id, d.kind, d.cause, d.key, d.worker_id, w.name AS worker, p.solution_digest AS solution,
       d.reason, to_json(d.reruns) AS reruns, a.actor AS lifted_by,
       date_trunc('second', a.at) AS lifted_at, a.reason AS lift_reason
  FROM doubt d
  LEFT JOIN worker w ON w.id = d.worker_id
  LEFT JOIN package p ON p.id = d.package_id
  LEFT JOIN doubt_lift l ON l.doubt_id = d.id
  LEFT JOIN operator_act a ON a.id = l.act_id
 WHERE EXISTS (SELECT FROM exported
                WHERE d.key = device_hash OR d.key = problem_key OR d.worker_id = failed_on)
 ORDER BY d.id;
