-- Devices, inquiries and doubts. Where the parameters are arrays, they are the columns of
-- batch_add_row().

-- name: trust_devices
-- Only the leader changes a row, so it reads each once.
SELECT id, hash, name, first_attempt, measured, trust FROM device WHERE id > $1 ORDER BY id;

-- name: trust_doubts
SELECT kind, cause, key, worker_id, package_id, l.doubt_id IS NOT NULL AS lifted, l.after_rerun
  FROM doubt d LEFT JOIN doubt_lift l ON l.doubt_id = d.id
 ORDER BY d.id;

-- name: inquiries_take
-- At most $1, each with the newest $2 records that bear on it. Half of a problem's are its first,
-- since its newest may all be of one package. A record is pending in a campaign that has merely
-- stopped, too, unless that is cancelled and another has taken the record up.
WITH taken AS (
    DELETE FROM inquiry WHERE id = ANY (ARRAY(SELECT id FROM inquiry ORDER BY id LIMIT $1))
    RETURNING *
)
SELECT t.*,
       (SELECT json_agg(json_build_object(
                   'claimed_ns', (SELECT claimed_ns FROM record WHERE run_digest = n.run_digest),
                   'pending', CASE WHEN t.kind = 'problem' THEN (
                       SELECT bool_or((SELECT state <> 'cancelled' FROM campaign WHERE id = campaign_id)
                                      OR campaign_id = (SELECT max(campaign_id) FROM campaign_record
                                                         WHERE run_digest = n.run_digest))
                         FROM campaign_record WHERE run_digest = n.run_digest AND outcome IS NULL) END,
                   'history', history_of(n.run_digest)))
          FROM ((SELECT run_digest
                   FROM ((SELECT run_digest, attempt_id AS place FROM comparison
                           WHERE t.kind = 'device' AND device_hash = t.key
                           ORDER BY attempt_id DESC LIMIT 3 * $2::integer)
                          UNION ALL
                         (SELECT run_digest, attempt_id FROM comparison
                           WHERE t.kind = 'worker' AND worker_id = t.worker_id
                           ORDER BY attempt_id DESC LIMIT 3 * $2)
                          UNION ALL
                         (SELECT run_digest, id FROM rerun
                           WHERE t.kind = 'problem' AND problem_key BETWEEN t.key AND t.key
                             AND (NOT EXISTS (SELECT FROM pairing) OR
                                  NOT repeats_in_rounds(id, attempt_id, run_digest))
                           ORDER BY problem_key DESC, id DESC LIMIT 2 * $2)) newest
                  GROUP BY 1 ORDER BY max(place) DESC, 1
                  LIMIT CASE t.kind WHEN 'problem' THEN $2 / 2 ELSE $2 END)
                 UNION
                (SELECT run_digest
                   FROM (SELECT run_digest, id FROM rerun
                          WHERE t.kind = 'problem' AND problem_key BETWEEN t.key AND t.key
                            AND (NOT EXISTS (SELECT FROM pairing) OR
                                 NOT repeats_in_rounds(id, attempt_id, run_digest))
                          ORDER BY problem_key, id LIMIT 2 * $2) oldest
                  GROUP BY 1 ORDER BY min(id) LIMIT $2 / 2)) n) AS records,
       CASE WHEN t.stranded THEN probes_for(t.key) END AS probes,
       CASE WHEN t.stranded THEN EXISTS (
            SELECT FROM probe_job
             WHERE device_hash = t.key AND campaign_id = t.campaign_id AND state IN ('queued', 'leased'))
       END AS probing,
       CASE WHEN t.kind IN ('round', 'order') THEN pairing_asked(t.kind, t.campaign_id, t.key) END
           AS pairing
  FROM taken t
 ORDER BY t.id;

-- name: inquiries_add
INSERT INTO inquiry (kind, key, worker_id, campaign_id, stranded)
SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::bigint[]), unnest($4::bigint[]),
       unnest($5::text[])::boolean;

-- name: comparisons_add
INSERT INTO comparison SELECT * FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::text[]);

-- name: devices_set
-- A null proof, and -1 as the number compared, leave those as they are.
WITH given AS (
    SELECT *, ARRAY(SELECT jsonb_array_elements_text(proof::jsonb)::bigint) AS reruns
      FROM unnest($1::text[], $2::text[], $3::bigint[], $4::text[], $5::text[], $6::text[],
                  $7::bigint[], $8::float8[])
           AS n (hash, name, first_attempt, measured, trust, proof, compared, bias)
), changed AS (
    UPDATE device d
       SET measured = n.measured::boolean, trust = n.trust,
           proof = CASE WHEN n.proof IS NULL THEN d.proof ELSE n.reruns END,
           compared = CASE WHEN n.compared < 0 THEN d.compared ELSE n.compared END,
           bias = CASE WHEN n.compared < 0 THEN d.bias WHEN n.compared > 0 THEN n.bias END
      FROM given n WHERE d.hash = n.hash
)
INSERT INTO device (hash, name, first_attempt, measured, trust)
SELECT hash, name, first_attempt, measured::boolean, trust FROM given ON CONFLICT DO NOTHING;

-- name: devices_review
-- They have just been proven.
INSERT INTO review (run_digest, cause)
SELECT DISTINCT device_records(hash), 'proof' FROM unnest($1::text[]) hash;

-- name: job_check_add
-- Gives the campaign $1 a job like $2, with the route $3, for the records in the list $4.
SELECT add_check($1, $2, $3, ARRAY(SELECT jsonb_array_elements_text($4)));

-- name: doubt_add
INSERT INTO doubt (kind, cause, key, worker_id, package_id, reason, reruns)
VALUES ($1, $2, nullif($3, ''), nullif($4::bigint, 0), nullif($5::bigint, 0), $6,
        ARRAY(SELECT jsonb_array_elements_text($7)::bigint ORDER BY 1));

-- name: doubts_list
-- The doubt $1; or with 0 those that stand, and with $2 the lifted ones too.
SELECT id, kind, subject, title, reason, to_json(reruns) AS reruns, raised_at, lifted, lifted_by,
       lifted_at, lift_reason
  FROM reprise.doubts
 WHERE CASE WHEN $1::bigint = 0 THEN $2::boolean OR NOT lifted ELSE id = $1 END
 ORDER BY id;

-- name: doubt_records
SELECT doubt_records(d) AS run_digest FROM doubt d WHERE id = $1;

-- name: doubt_lift
-- The act has just been added.
INSERT INTO doubt_lift VALUES ($1, currval('operator_act_id_seq'), (SELECT max(id) FROM rerun));
